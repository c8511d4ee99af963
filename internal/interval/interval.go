// Package interval maps each byte of a buffer to a value, in runs.
package interval

import (
	"iter"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/internal/driver"
)

// A Map gives a value to every position from zero up to its size. While there is
// one run it costs O(1); otherwise a span costs O(log n) and the runs in it.
// Spans passed to it are not empty. It must not be copied.
type Map[V any] struct {
	first run[V]
	index *btree.Map[int, *run[V]] // every run but the first, by its start
}

type run[V any] struct {
	value V
	span  driver.Span
	next  *run[V]
}

// Init makes m a single run.
func (m *Map[V]) Init(size int, value V) {
	*m = Map[V]{first: run[V]{value: value, span: driver.Span{Hi: size}}}
}

// Only returns the value if s is exactly the first run, as it is for a whole
// buffer that has no views in use, and otherwise nil.
func (m *Map[V]) Only(s driver.Span) *V {
	if m.first.span != s {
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
func (m *Map[V]) All(s driver.Span) iter.Seq2[driver.Span, *V] {
	return func(yield func(driver.Span, *V) bool) {
		for r := m.find(s.Lo); r != nil && r.span.Lo < s.Hi; r = r.next {
			if !yield(driver.Span{Lo: max(r.span.Lo, s.Lo), Hi: min(r.span.Hi, s.Hi)}, &r.value) {
				return
			}
		}
	}
}

// Cut splits the runs that cross an end of s. The later part's value is made by
// clone, or is a plain copy if that is nil.
func (m *Map[V]) Cut(s driver.Span, clone func(*V) V) {
	for _, at := range [...]int{s.Lo, s.Hi} {
		r := m.find(at)
		if at == r.span.Lo || at >= r.span.Hi {
			continue
		}
		rest := &run[V]{value: r.value, span: driver.Span{Lo: at, Hi: r.span.Hi}, next: r.next}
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
func (m *Map[V]) Merge(s driver.Span, same func(a, b *V) bool) {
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
func Update[V comparable](m *Map[V], s driver.Span, change func(V) V) {
	if v := m.Only(s); v != nil && m.first.next == nil {
		*v = change(*v)
		return
	}
	m.Cut(s, nil)
	for _, v := range m.All(s) {
		*v = change(*v)
	}
	m.Merge(driver.Span{Lo: s.Lo - 1, Hi: s.Hi + 1}, func(a, b *V) bool { return *a == *b })
}
