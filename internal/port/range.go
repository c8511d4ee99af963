package port

import (
	"math"
	"slices"
)

// Range is the struct under queue.Range.
type Range struct {
	size  [3]int
	group [3]int32 // zeros if unset
	dims  int8
	bad   bool // the group does not fit this struct, or the dimensions
}

// NewRange returns an index space. Sizes beyond dims are 1.
func NewRange(dims int8, x, y, z int) Range { return Range{size: [3]int{x, y, z}, dims: dims} }

// WithGroup returns r with a work-group size.
func (r Range) WithGroup(size []int) Range {
	r.group, r.bad = [3]int32{1, 1, 1}, len(size) != int(r.dims)
	for d, n := range size[:min(len(size), 3)] {
		r.group[d], r.bad = int32(n), r.bad || n < 1 || n > math.MaxInt32
	}
	return r
}

// Dims returns the number of dimensions.
func (r *Range) Dims() int { return int(r.dims) }

// Size returns the items in each dimension.
func (r *Range) Size() [3]int { return r.size }

// Group returns the work-group size, if one was set.
func (r *Range) Group() (size [3]int, ok bool) {
	return [3]int{int(r.group[0]), int(r.group[1]), int(r.group[2])}, r.group[0] != 0
}

// Items returns the number of items, or what is wrong with r.
func (r *Range) Items() (int, error) {
	if r.dims == 1 && r.size[0] >= 0 && r.group[0] == 0 && !r.bad {
		return r.size[0], nil
	}
	return r.check()
}

func (r *Range) check() (int, error) {
	if r.dims == 0 {
		return 0, Invalidf("the zero Range has no dimensions: use Range1, Range2 or Range3")
	}
	if r.bad {
		return 0, Invalidf("a work-group needs one positive size for each of the range's %d dimensions", r.dims)
	}
	size := r.Size()
	items := 1
	for d, n := range size {
		switch {
		case n < 0:
			return 0, Invalidf("range %v is negative", r.shown(size))
		case n > 0 && items > math.MaxInt/n:
			return 0, Invalidf("range %v has more items than an int can count", r.shown(size))
		case r.group[d] != 0 && n%int(r.group[d]) != 0:
			group, _ := r.Group()
			return 0, Invalidf("range %v is not a multiple of work-group %v", r.shown(size), r.shown(group))
		}
		items *= n
	}
	return items, nil
}

// shown returns a size for an error. It is a copy, so that only errors allocate.
func (r *Range) shown(size [3]int) []int { return slices.Clone(size[:r.dims]) }

// Row returns the first run of items along x among those numbered lo up to hi.
func (r *Range) Row(lo, hi int) (x0, x1, y, z int) {
	if r.dims == 1 {
		return lo, hi, 0, 0
	}
	row, x := lo/r.size[0], lo%r.size[0]
	return x, min(r.size[0], x+hi-lo), row % r.size[1], row / r.size[1]
}
