// Package region has the geometry of views and windows: which bytes of a buffer they
// name, whether two of them meet, and a map from those bytes to values. A rectangle
// costs the same however many rows it has.
package region

import (
	"iter"

	"github.com/sluice/sluice/internal/interval"
)

// A Rect is one or more rows of bytes, evenly spaced. It is never empty.
type Rect struct {
	// Extent runs from the first byte to the last, gaps included.
	Extent interval.Span
	// Width is the length of a row. Pitch is the distance from one row to the next,
	// which is more than that, or zero if there is only one row.
	Width, Pitch int
}

// Of returns a span that is not empty as a rectangle.
func Of(s interval.Span) Rect { return Rect{Extent: s, Width: s.Len()} }

// Rows returns some rows of a width, of which the first starts at lo.
func Rows(lo, width, rows, pitch int) Rect {
	extent := interval.Span{Lo: lo, Hi: lo + (rows-1)*pitch + width}
	if rows == 1 || width == pitch {
		return Of(extent)
	}
	return Rect{extent, width, pitch}
}

// Dense reports whether r has no gaps.
func (r Rect) Dense() bool { return r.Pitch == 0 }

// Runs yields the rows in order.
func (r Rect) Runs() iter.Seq[interval.Span] {
	return func(yield func(interval.Span) bool) {
		for lo := r.Extent.Lo; lo < r.Extent.Hi; lo += max(r.Pitch, r.Width) {
			if !yield(interval.Span{Lo: lo, Hi: lo + r.Width}) {
				return
			}
		}
	}
}

// Overlaps reports whether some byte is in both r and o. It takes constant time unless
// both have gaps and their pitches differ.
func (r Rect) Overlaps(o Rect) bool {
	switch {
	case !r.Extent.Overlaps(o.Extent):
		return false
	case r.Dense():
		return o.Dense() || o.sharesColumns(r)
	case o.Dense() || o.Pitch == r.Pitch:
		return r.sharesColumns(o)
	}
	for run := range r.Runs() {
		if o.Overlaps(Of(run)) {
			return true
		}
	}
	return false
}

// sharesColumns reports whether the first row of o would meet r if the rows of r went on
// for ever in both directions.
func (r Rect) sharesColumns(o Rect) bool {
	column := ((o.Extent.Lo-r.Extent.Lo)%r.Pitch + r.Pitch) % r.Pitch
	return column < r.Width || column+o.Width > r.Pitch
}

// A Box is a stack of rectangles of one shape, evenly spaced. The zero Box is empty.
type Box struct {
	first        Rect
	count, pitch int
}

// BoxOf returns a span, which may be empty, as a box.
func BoxOf(s interval.Span) Box { return Box{first: Of(s), count: min(s.Len(), 1)} }

// Box returns r as a box.
func (r Rect) Box() Box { return Box{first: r, count: 1} }

// NewBox returns the box that starts at lo, and whose size is in bytes, rows and slices.
// It has one rectangle for each slice only if it has gaps between both rows and slices.
func NewBox(lo int, size [3]int, rowPitch, slicePitch int) Box {
	width, rows, slices := size[0], size[1], size[2]
	if width*rows*slices == 0 {
		return Box{}
	}
	switch slice := Rows(lo, width, rows, rowPitch); {
	case slices == 1 || slicePitch == rows*rowPitch:
		return Box{first: Rows(lo, width, rows*slices, rowPitch), count: 1}
	case slice.Dense():
		return Box{first: Rows(lo, slice.Width, slices, slicePitch), count: 1}
	default:
		return Box{slice, slices, slicePitch}
	}
}

// Len returns the number of rectangles.
func (b *Box) Len() int { return b.count }

// Rect returns one of them.
func (b *Box) Rect(i int) Rect {
	shift := i * b.pitch
	return Rect{interval.Span{Lo: b.first.Extent.Lo + shift, Hi: b.first.Extent.Hi + shift}, b.first.Width, b.first.Pitch}
}

// Extent runs from the first byte to the last, gaps included.
func (b *Box) Extent() interval.Span {
	if b.count == 0 {
		return interval.Span{}
	}
	return interval.Span{Lo: b.first.Extent.Lo, Hi: b.Rect(b.count - 1).Extent.Hi}
}

// Moved returns b at another offset.
func (b *Box) Moved(by int) Box {
	moved := *b
	if b.count > 0 {
		moved.first.Extent = b.first.Extent.Moved(by)
	}
	return moved
}

// Within yields what lies in a span of each rectangle. One that crosses an end of it comes row by row.
func (b *Box) Within(s interval.Span) iter.Seq[Rect] {
	return func(yield func(Rect) bool) {
		for r := range b.Rects() {
			if s.Contains(r.Extent) {
				if !yield(r) {
					return
				}
				continue
			}
			for run := range r.Runs() {
				if run.Overlaps(s) && !yield(Of(run.Intersect(s))) {
					return
				}
			}
		}
	}
}

// Rects yields the rectangles in order.
func (b *Box) Rects() iter.Seq[Rect] {
	return func(yield func(Rect) bool) {
		for i := range b.count {
			if !yield(b.Rect(i)) {
				return
			}
		}
	}
}

// Overlaps reports whether some byte is in both b and o.
func (b *Box) Overlaps(o *Box) bool {
	for i, j := 0, 0; i < b.count && j < o.count; {
		switch ours, theirs := b.Rect(i), o.Rect(j); {
		case ours.Overlaps(theirs):
			return true
		case ours.Extent.Hi < theirs.Extent.Hi:
			i++
		default:
			j++
		}
	}
	return false
}
