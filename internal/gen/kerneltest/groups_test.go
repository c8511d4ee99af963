package kerneltest

import (
	"sync/atomic"

	"github.com/sluice/sluice/kernel"
)

// totals stores each group's sum, largest element and count of odd elements.
//
//sluice:kernel group=32
func totals(g kernel.Group, x kernel.In[int32], out kernel.Overwrite[[3]int32]) {
	var tree [32]int32
	var odd int32
	for i := range g.Items() {
		if at := g.ID*g.Size + i; at < len(x) {
			tree[i] = x[at]
		}
		if tree[i]%2 == 0 {
			continue
		}
		atomic.AddInt32(&odd, 1)
	}
	largest := tree[0]
	for _, v := range tree {
		largest = max(largest, v)
	}
	for step := g.Size / 2; step > 0; step /= 2 {
		for i := range g.Items() {
			if i < step {
				tree[i] += tree[i+step]
			}
		}
	}
	tree[0] += int32(g.Count)
	out[g.ID] = [3]int32{tree[0], largest, odd}
}

// settle repeats a phase until the item at index last says that it is done.
//
//sluice:kernel group=2,2,2
func settle(g kernel.Group3, last int, rounds kernel.InOut[int32]) {
	done := false
	for !done {
		for it := range g.Items() {
			if it == (kernel.Index3{X: 1, Y: 1, Z: 1}) {
				rounds[last+g.ID.Z]++
				done = rounds[last+g.ID.Z] == 3
			}
		}
	}
}

// scan has phases under branches, and slices of local memory that change places.
//
//sluice:kernel group=8
func scan(g kernel.Group, x kernel.InOut[int64]) {
	if g.ID == 1 {
		return
	}
	var a, b [8]int64
	var progress vec
	from, to, mine := a[:], b[:], x[g.ID*8:][:8]
	for i := range g.Items() {
		from[i] = mine[i]
	}
	for d := 1; d < 8; d *= 2 {
		for i := range g.Items() {
			if to[i] = from[i]; i >= d {
				to[i] += from[i-d]
			}
		}
		from, to = to, from
		if progress.grow(sum(from)); progress.x%3 == 0 {
			break
		}
		if g.ID == 2 {
			for i := range g.Items() {
				from[i]++
			}
		}
	}
	for i := range g.Items() {
		mine[i] = from[i] + progress.x
	}
}
