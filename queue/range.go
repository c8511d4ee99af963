package queue

import "github.com/sluice/sluice/internal/port"

// A Range is the index space of a kernel, in one to three dimensions. The first,
// x, varies fastest, as in OpenCL. An empty range runs nothing but keeps its
// place in the graph; a negative one is an error at submit.
type Range port.Range

// Range1 returns the indices from 0 up to n.
func Range1(n int) Range { return Range(port.NewRange(1, n, 1, 1)) }

// Range2 returns a two-dimensional range.
func Range2(width, height int) Range { return Range(port.NewRange(2, width, height, 1)) }

// Range3 returns a three-dimensional range.
func Range3(width, height, depth int) Range { return Range(port.NewRange(3, width, height, depth)) }

// InGroups returns r divided into work-groups: sets of items that run together on a device, share
// local memory and can wait for each other. Give one size for each dimension, which must divide the
// range's size there. Without InGroups, Sluice chooses the sizes.
func (r Range) InGroups(size ...int) Range { return Range(port.Range(r).WithGroup(size)) }

// Size returns the number of items in each dimension, and 1 for those r lacks.
func (r Range) Size() (width, height, depth int) {
	size := (*port.Range)(&r).Size()
	return size[0], size[1], size[2]
}

// A Chunk is the part of a range that one call of a host kernel works on: the
// items with x from Lo up to Hi, in the row at Y and Z. It is never empty.
type Chunk struct {
	Lo, Hi int
	Y, Z   int
}
