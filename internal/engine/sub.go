package engine

import (
	"maps"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/driver"
)

// subs are the spans of a segment's sub-buffers that the driver has not yet released. They
// are kept only where the driver needs them disjoint.
type subs struct {
	mu    sync.Mutex
	spans []driver.Span
}

func (s *subs) overlap(span driver.Span) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.spans, span.Overlaps)
}

// track returns the object to release in place of a new sub-buffer.
func (s *subs) track(memory driver.Memory, span driver.Span) driver.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spans = append(s.spans, span)
	return trackedSub{memory, s, span}
}

type trackedSub struct {
	memory driver.Memory
	subs   *subs
	span   driver.Span
}

func (t trackedSub) Release() error {
	err := t.memory.Release()
	t.subs.mu.Lock()
	defer t.subs.mu.Unlock()
	t.subs.spans = slices.DeleteFunc(t.subs.spans, func(s driver.Span) bool { return s == t.span })
	return err
}

// roomForSub reports whether a span has a sub-buffer or can be given one. It lets go of
// any that are in the way, which are gone at once unless a command still holds them.
func (s *segment) roomForSub(span driver.Span) bool {
	if _, ok := s.children[childKey{span: span}]; ok || !s.subs.overlap(span) {
		return true
	}
	maps.DeleteFunc(s.children, func(key childKey, c child) bool {
		if key.span.Overlaps(span) {
			c.handle.Close()
		}
		return key.span.Overlaps(span)
	})
	return !s.subs.overlap(span)
}
