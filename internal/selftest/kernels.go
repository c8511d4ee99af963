package selftest

import "github.com/sluice/sluice/kernel"

//go:generate go tool sluice gen

//sluice:kernel
func collatz(i kernel.Index, x kernel.InOut[int32]) { x[i] = steps(x[i]) }

// steps counts those that take n to 1. Neighbouring items branch differently in it.
func steps(n int32) (count int32) {
	for ; n > 1; count++ {
		if n%2 == 0 {
			n /= 2
		} else {
			n = 3*n + 1
		}
	}
	return count
}

//sluice:kernel
func paint(at kernel.Index2, m kernel.ImageOverwrite[float32]) {
	m.Set(at.X, at.Y, float32(at.Y*m.Width+at.X))
}

const groupSize = 32

// mirror reverses the elements of each work-group, through local memory.
//
//sluice:kernel group=groupSize
func mirror(g kernel.Group, x kernel.InOut[int32]) {
	var shared [groupSize]int32
	for it := range g.Items() {
		shared[it] = x[g.ID*groupSize+it]
	}
	for it := range g.Items() {
		x[g.ID*groupSize+it] = shared[groupSize-1-it]
	}
}
