package deps

import (
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/region"
)

// A hull sums up some rectangles, well enough to tell if another meets none or all.
type hull struct {
	extents
	columns  extents // if the rectangles share a pitch
	pitch    int     // or mixed
	minWidth int
}

const mixed = -1

// extents bounds some spans. The outer span runs from their first start to their last
// end. The inner runs from their last start to their first end, and so may be reversed.
type extents struct{ outer, inner interval.Span }

func (e extents) union(o extents) extents {
	return extents{
		interval.Span{Lo: min(e.outer.Lo, o.outer.Lo), Hi: max(e.outer.Hi, o.outer.Hi)},
		interval.Span{Lo: max(e.inner.Lo, o.inner.Lo), Hi: min(e.inner.Hi, o.inner.Hi)},
	}
}

func (e extents) meets(lo, hi int) (some, all bool) {
	return lo < e.outer.Hi && hi > e.outer.Lo, lo < e.inner.Hi && hi > e.inner.Lo
}

func hullOf(r region.Rect) hull {
	h := hull{extents: extents{r.Extent, r.Extent}, pitch: r.Pitch, minWidth: r.Width}
	if !r.Dense() {
		x := r.Extent.Lo % r.Pitch
		columns := interval.Span{Lo: x, Hi: x + r.Width}
		h.columns = extents{columns, columns}
	}
	return h
}

func (h hull) union(o hull) hull {
	if h.pitch != o.pitch {
		h.pitch = mixed
	}
	return hull{h.extents.union(o.extents), h.columns.union(o.columns), h.pitch, min(h.minWidth, o.minWidth)}
}

// meets reports whether r may overlap some of the rectangles, and whether it surely
// overlaps them all.
func (h *hull) meets(r region.Rect) (some, all bool) {
	some, all = h.extents.meets(r.Extent.Lo, r.Extent.Hi)
	switch {
	case !some:
		return false, false
	case h.pitch == 0: // a span that is as long as a pitch cannot hide in a gap
		return r.Overlaps(region.Of(h.outer)), all && h.minWidth >= r.Pitch
	case h.pitch == mixed || !r.Dense() && r.Pitch != h.pitch:
		return true, false
	case r.Width >= h.pitch:
		return true, all
	}
	var someColumns, allColumns bool
	x := r.Extent.Lo % h.pitch
	for _, lo := range [...]int{x - h.pitch, x, x + h.pitch} { // either may wrap around
		some, all := h.columns.meets(lo, lo+r.Width)
		someColumns, allColumns = someColumns || some, allColumns || all
	}
	return someColumns, all && allColumns
}
