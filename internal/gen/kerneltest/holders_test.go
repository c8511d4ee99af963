package kerneltest

import (
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/kernel"
)

type matrix[T any] struct {
	data []T
	cols int
}

func (m matrix[T]) at(row, col int) T { return m.data[row*m.cols+col] }

func (m *matrix[T]) set(row, col int, v T) { m.data[row*m.cols+col] = v }

func (m matrix[T]) below(row int) matrix[T] {
	m.data = m.data[row*m.cols:]
	return m
}

// A pipe holds a slice that is read-only beside one that is written.
type pipe struct {
	tag      uint8
	from, to []int32
}

type cursor struct {
	*pipe
	moved *int32
}

func (c cursor) move() {
	c.to[0], c.from, c.to = c.from[0], c.from[1:], c.to[1:]
	*c.moved += int32(c.tag)
}

type stack []int32

func (s *stack) pop() (top int32) {
	top, *s = (*s)[len(*s)-1], (*s)[:len(*s)-1]
	return top
}

type tree struct {
	value    int32
	children []tree
}

// A picture has the methods and fields of an image.
type picture struct{ kernel.ImageIn[uint8] }

// smooth swaps two views for as many rounds as it is told.
func smooth(seed, rounds int32) int32 {
	a, b := [2]int32{seed, 1}, [2]int32{}
	now, next := matrix[int32]{a[:], 1}, matrix[int32]{data: b[:], cols: 1}
	for range rounds {
		sum := [1]int32{now.at(0, 0) + now.at(1, 0)}
		own := matrix[int32]{sum[:], 1}
		next.set(0, 0, own.at(0, 0))
		next.set(1, 0, now.at(0, 0))
		now, next = next, now
	}
	return now.at(0, 0)
}

const holderColumns = 12

//sluice:kernel
func holders(i kernel.Index, x kernel.In[int32], out kernel.Out[int32], image kernel.ImageIn[uint8]) {
	in, result := matrix[int32]{x, 2}, matrix[int32]{out, holderColumns}
	result.set(i, 0, in.below(i).at(1, 1)+int32(len(in.data)))
	result.set(i, 1, smooth(x[i], int32(i%4)))

	row := result.below(i).data
	p := pipe{3, x[i:], row[2:]}
	c := cursor{&p, &row[4]}
	c.move()
	c.move()

	pipes := [2]pipe{{from: x, to: row[5:]}, {from: x[1:], to: row[6:]}}
	pipes[i&1].to[0] = pipes[i>>1&1].from[i]

	var parts [3][]int32
	parts[i%3] = x[i:][:2]
	for j, part := range parts {
		row[7] += int32(j * len(part))
	}

	s := stack(x[:i+2])
	row[8] = s.pop() - 2*s.pop()

	leaves := [2]tree{{value: x[i]}, {value: 7}}
	root := tree{1, leaves[:]}
	row[9] = root.children[i&1].value + int32(len(root.children[0].children))

	d := picture{image}
	row[10], row[11] = int32(d.At(i%d.Width, 0)), p.from[0]
}

func testHolders(r rig) {
	const n = 50
	xs, pixels := sequence(2*n+2, func(i int) int32 { return int32(i * i % 101) }), []uint8{4, 5, 6}
	x, image := buffer.Clone(r.g, xs), buffer.ImageOver(buffer.Clone(r.g, pixels), 3, 1, 3)
	out, want := buffer.New[int32](r.g, n*holderColumns), make([]int32, n*holderColumns)
	r.run(Holders(n, x, out, image))
	for i := range n {
		holders(i, xs, want, kernel.ImageIn[uint8]{Data: pixels, Width: 3, Height: 1})
	}
	expect(r, out, want...)
}

//sluice:kernel group=8
func sharedHolders(g kernel.Group, x kernel.In[int32], out kernel.Overwrite[int32]) {
	var a, b [8]int32
	now, next := matrix[int32]{a[:], 4}, matrix[int32]{b[:], 4}
	chosen := pipe{from: x, to: out[g.ID*g.Size:]}
	for i := range g.Items() {
		if now.set(i/4, i%4, x[i]); i == 5 {
			chosen.from = x[g.ID:]
		}
	}
	for range g.ID {
		for i := range g.Items() {
			next.set(i/4, i%4, now.at(1-i/4, i%4)+now.data[(i+1)%8])
		}
		now, next = next, now
	}
	for i := range g.Items() {
		chosen.to[i] = now.data[7-i] + chosen.from[i]
	}
}

func testSharedHolders(r rig) {
	const groups = 4
	x := sequence(8+groups, func(i int) int32 { return int32(i * i) })
	out, want := buffer.New[int32](r.g, 8*groups), make([]int32, 8*groups)
	r.run(SharedHolders(groups, buffer.Clone(r.g, x), out))
	for id := range groups {
		sharedHolders(kernel.Group{ID: id, Count: groups, Size: 8}, x, want)
	}
	expect(r, out, want...)
}

type wrapper[T any] struct{ content T }

func (w *wrapper[T]) open() T { return w.content }

func either(s []int64, whole bool) (m matrix[int64]) {
	if m.data = s; whole {
		return m
	}
	return matrix[int64]{s[1:], 2}
}

//sluice:kernel
func nestedHolders(i kernel.Index, x kernel.In[int64], out kernel.Overwrite[[4]int64]) {
	var r [4]int64
	for j := range 3 {
		m := either(x[j:], i&1 == 0)
		w := wrapper[*matrix[int64]]{&m}
		r[0] += w.open().at(1, 1)
	}
	*wrapper[*int64]{&r[1]}.content = x[i]

	var many [40][]int64 // which is copied in a loop
	for j := range many {
		many[j] = x[j%3:]
	}
	saved := many
	many[i%40] = x[9:]
	r[2] = saved[i%40][0] + 1000*many[i%40][0]

	from, to := [3]matrix[int64]{1: {x, i}}, [3]matrix[int64]{}
	copy(to[i&1:], from[1:])
	r[3] = int64(to[0].cols + len(to[1].data))
	out[i] = r
}

// These cases leave the same kinds of IR as the others, so one device is enough.
func TestHoldersNestAndAreCopiedAsInGo(t *testing.T) {
	r, x := newRig(t, device.Host()), sequence(50, func(i int) int64 { return int64(i * i) })
	out, want := buffer.New[[4]int64](r.g, len(x)), make([][4]int64, len(x))
	r.run(NestedHolders(len(x), buffer.Clone(r.g, x), out))
	for i := range x {
		nestedHolders(i, x, want)
	}
	expect(r, out, want...)
}
