// Package interval maps each byte of a buffer to a value, in runs.
package interval

import (
	"iter"

	"github.com/tidwall/btree"
)

// A Span is the positions from Lo up to, but not including, Hi.
type Span struct{ Lo, Hi int }

// Len returns the number of positions in s.
func (s Span) Len() int { return s.Hi - s.Lo }

// Overlaps reports whether some position is in both s and t.
func (s Span) Overlaps(t Span) bool { return max(s.Lo, t.Lo) < min(s.Hi, t.Hi) }

// Contains reports whether t lies within s.
func (s Span) Contains(t Span) bool { return s.Lo <= t.Lo && t.Hi <= s.Hi }

// Moved returns s at another position.
func (s Span) Moved(by int) Span { return Span{s.Lo + by, s.Hi + by} }

// Intersect returns the positions that are in both s and t, which overlap.
func (s Span) Intersect(t Span) Span { return Span{max(s.Lo, t.Lo), min(s.Hi, t.Hi)} }

// A Map gives a value to every position from zero up to its size. While there is
// one run it costs O(1); otherwise a span costs O(log n) and the runs in it.
// Spans passed to it are not empty. It must not be copied.
type Map[V any] struct {
	first run[V]
	index *btree.Map[int, *run[V]] // every run but the first, by its start
}

type run[V any] struct {
	value V
	span  Span
	next  *run[V]
}

// Init makes m a single run.
func (m *Map[V]) Init(size int, value V) {
	*m = Map[V]{first: run[V]{value: value, span: Span{Hi: size}}}
}

// Only returns the value of all positions if there is one run, and otherwise nil.
func (m *Map[V]) Only() *V {
	if m.first.next != nil {
		return nil
	}
	return &m.first.value
}

// find returns the run that holds a position, or the last run.
func (m *Map[V]) find(at int) *run[V] {
	found := &m.first
	if at >= found.span.Hi && m.index != nil {
		m.index.Descend(at, func(_ int, r *run[V]) bool {
			found = r
			return false
		})
	}
	return found
}

// All yields the runs that overlap s, clipped to it. A change to a value applies
// to its whole run, so call [Map.Cut] first.
func (m *Map[V]) All(s Span) iter.Seq2[Span, *V] {
	return func(yield func(Span, *V) bool) {
		for r := m.find(s.Lo); r != nil && r.span.Lo < s.Hi; r = r.next {
			if !yield(r.span.Intersect(s), &r.value) {
				return
			}
		}
	}
}

// Cut splits the runs that cross an end of s. The later part's value is made by
// clone, or is a plain copy if that is nil.
func (m *Map[V]) Cut(s Span, clone func(*V) V) {
	for _, at := range [...]int{s.Lo, s.Hi} {
		r := m.find(at)
		if at == r.span.Lo || at >= r.span.Hi {
			continue
		}
		rest := &run[V]{value: r.value, span: Span{Lo: at, Hi: r.span.Hi}, next: r.next}
		if clone != nil {
			rest.value = clone(&r.value)
		}
		r.span.Hi, r.next = at, rest
		if m.index == nil {
			m.index = new(btree.Map[int, *run[V]])
		}
		m.index.Set(at, rest)
	}
}

// Merge joins neighbouring runs that overlap s where same says that they may be.
// The earlier value stays.
func (m *Map[V]) Merge(s Span, same func(a, b *V) bool) {
	for r := m.find(s.Lo); r.next != nil && r.next.span.Lo < s.Hi; {
		if next := r.next; same(&r.value, &next.value) {
			r.span.Hi, r.next = next.span.Hi, next.next
			m.index.Delete(next.span.Lo)
		} else {
			r = next
		}
	}
}

// Update replaces each value in s with what change makes of it, and keeps the
// runs as few as they can be.
func Update[V comparable](m *Map[V], s Span, change func(V) V) {
	m.Cut(s, nil)
	for _, v := range m.All(s) {
		*v = change(*v)
	}
	m.Merge(Span{Lo: s.Lo - 1, Hi: s.Hi + 1}, func(a, b *V) bool { return *a == *b })
}
