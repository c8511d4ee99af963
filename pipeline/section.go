package pipeline

import (
	"math"
	"sync"
)

// A section is a stretch of a pipeline in which items keep their identity. One begins at the source, at each
// Expand and at each Batch. The run's lock guards it.
type section struct {
	run  *run
	made int // items so far
	last int // items after this one are not wanted

	// The section of batches has no bound of its own, since they keep their members alive.
	outer     *section
	weight    int                     // how many items of the bounded section one of its own may hold
	unbatches []func(*item, *failure) // take the outer section's items that join no batch

	items, limit int
	room         sync.Cond
	working      int       // goroutines that have its items, or batches of them
	batchers     []flusher // likewise
	starved      bool      // the goroutine that makes items is waiting for room
}

func (r *run) newSection(outer *section, weight int) *section {
	s := &section{run: r, last: math.MaxInt, outer: outer, weight: weight, limit: 1}
	s.room.L = r.mu
	r.sections = append(r.sections, s)
	return s
}

// bounded returns the section whose bound applies.
func (s *section) bounded() *section {
	for s.outer != nil {
		s = s.outer
	}
	return s
}

// begin counts a goroutine that works on one of the section's items.
func (s *section) begin() {
	s.run.busy++
	s.bounded().working++
}

func (s *section) end() {
	s.bounded().working--
	s.bounded().rest()
}

// rest notes that a goroutine is no longer busy.
func (s *section) rest() {
	r := s.run
	if r.busy--; r.busy == 0 && len(r.batchers) > 0 || s.stalled() {
		r.changed.Signal()
	}
}

// stalled reports whether only a batch that is not full can make room in a section, if the caller has nothing to do.
func (s *section) stalled() bool { return len(s.batchers) > 0 && s.starved && s.working == 0 }

// reserve raises the default bound on items in flight, for the sake of a step that holds some.
func (s *section) reserve(items int) {
	bounded := s.bounded()
	bounded.limit = min(bounded.limit+times(items, s.weight), math.MaxInt32)
}

// times multiplies two counts, without overflow.
func times(a, b int) int {
	return int(min(int64(min(a, math.MaxInt32))*int64(min(b, math.MaxInt32)), math.MaxInt32/2))
}

func (s *section) newItem() *item {
	r := s.run
	if len(r.spare) == 0 {
		r.spare = append(r.spare, new(item))
	}
	it := r.spare[len(r.spare)-1]
	r.spare, it.section, it.seq, it.refs = r.spare[:len(r.spare)-1], s, s.made, 1
	s.made, s.items, r.items = s.made+1, s.items+1, r.items+1
	return it
}

// wanted reports whether there is any use in working on an item.
func (s *section) wanted(seq int) bool { return seq <= s.last && !s.run.stopped }

// awaitRoom blocks a busy goroutine until another item may be in flight, and reports whether that is wanted.
func (s *section) awaitRoom() bool {
	for s.items >= s.limit && s.wanted(s.made) {
		s.starved = true
		for s.rest(); s.starved; {
			s.room.Wait()
		}
	}
	return s.wanted(s.made)
}

func (s *section) leave() {
	s.items--
	s.wake()
}

func (s *section) wake() {
	if s.starved {
		s.starved = false
		s.run.busy++
		s.room.Signal()
	}
}

// stopAfter gives up the items after one that failed. Those before it go on, so that what the caller
// sees does not depend on timing.
func (s *section) stopAfter(seq int) {
	r := s.run
	s.last, r.failing = min(s.last, seq), true
	s.wake()
	r.cancelSource()
	for _, b := range r.batchers {
		b.flush()
	}
}
