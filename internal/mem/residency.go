package mem

import (
	"iter"

	"github.com/sluice/sluice/internal/region"
)

// A residency says which bytes of a buffer are current in each place that has used it. Each
// place has a map of its own, so that a look at one does not pay for what another has cut up.
type residency struct {
	size   int
	places Places
	copies []*placeCopy // the host's is first
}

type placeCopy struct {
	place   Places
	current region.Map[bool]
}

func newResidency(size int, neverWritten bool) *residency {
	r := &residency{size: size}
	r.add(Host).current.Init(size, true)
	r.add(pristine).current.Init(size, neverWritten)
	return r
}

// add returns the copy in a place. A new one is all stale.
func (r *residency) add(place Places) *placeCopy {
	for _, c := range r.copies {
		if c.place == place {
			return c
		}
	}
	c := &placeCopy{place: place}
	c.current.Init(r.size, false)
	r.places, r.copies = r.places|place, append(r.copies, c)
	return c
}

// parts yields those of a rectangle that are current in a place, or else those that are not.
func (r *residency) parts(rect region.Rect, place Places, current bool) iter.Seq[region.Rect] {
	return func(yield func(region.Rect) bool) {
		for part, is := range r.add(place).current.All(rect) {
			if is == current && !yield(part) {
				return
			}
		}
	}
}

// sources returns where the parts of a rectangle that are stale in a place must come from.
func (r *residency) sources(rect region.Rect, at Places) (sources Places) {
	for stale := range r.parts(rect, at, false) {
		for part, onHost := range r.copies[0].current.All(stale) {
			if onHost {
				sources |= Host
			} else {
				sources |= r.holders(part, ^(at | Host))
			}
		}
	}
	return sources
}

// holders returns which of some places have part of a rectangle.
func (r *residency) holders(rect region.Rect, among Places) (places Places) {
	for _, c := range r.copies {
		if c.place&among == 0 {
			continue
		}
		for range r.parts(rect, c.place, true) {
			places |= c.place
			break
		}
	}
	return places
}

// set makes a rectangle current, or stale, in some places.
func (r *residency) set(rect region.Rect, places Places, current bool) {
	for _, c := range r.copies {
		if c.place&places != 0 {
			c.current.Update(rect, func(bool) bool { return current })
		}
	}
}

// uniform returns where every byte is current, or zero if that is not the same for all.
func (r *residency) uniform() (places Places) {
	for _, c := range r.copies {
		current, ok := c.current.Uniform()
		if !ok {
			return 0
		}
		if current {
			places |= c.place
		}
	}
	return places
}
