package deps

import (
	"slices"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/region"
)

// A search finds what one access conflicts with.
type search[N comparable] struct {
	rect   region.Rect
	effect Effect
	graph  Graph[N]
	// since is when the very same rectangle was last written. That writer depends on all
	// older conflicts, so they need no edges.
	since uint64
	// writersSince is later, if the rectangle has been read since then and the access only
	// writes. It follows those readers, and they follow the older writers.
	writersSince uint64
	steps        int
}

// latest returns the time of the last access in t of a kind that conflicts, or zero.
func (s *search[N]) latest(t *tree[N]) uint64 {
	if s.effect.writes() {
		return t.used
	}
	return t.written
}

func (s *search[N]) visit(t *tree[N]) {
	if s.steps++; s.latest(t) < max(s.since, 1) {
		return
	}
	if t.branch == nil {
		if t.rect == s.rect || t.rect.Overlaps(s.rect) {
			s.visitRecord(t)
		}
		return
	}
	switch some, all := t.hull.meets(s.rect); {
	case all && t.records > maxEdges && !s.replaces(t.hull.outer):
		if join, ok := s.join(t); ok {
			s.graph.Edge(join, s.effect.afterWrite(), t.hull.outer.Intersect(s.rect.Extent))
		}
	case some:
		s.visit(t.children[0])
		s.visit(t.children[1])
	}
}

// replaces reports whether the access will drop the records within an extent. No later
// access could then share a join of them.
func (s *search[N]) replaces(extent interval.Span) bool {
	return s.effect.writes() && s.rect.Dense() && contains(s.rect.Extent, extent)
}

func (s *search[N]) visitRecord(t *tree[N]) {
	if s.effect.writes() {
		if t.rect != s.rect && !s.replaces(t.rect.Extent) {
			s.joinReaders(t)
		}
		s.steps += len(t.readers)
	}
	t.conflicts(s.effect, s.writersSince, t.rect.Extent.Intersect(s.rect.Extent), s.graph)
}

// conflicts gives g the edges from a record's users to an access that shares some bytes with it.
func (t *tree[N]) conflicts(e Effect, since uint64, bytes interval.Span, g Graph[N]) {
	if t.written >= max(since, 1) && (e.reads() || len(t.readers) == 0) { // or else the readers follow it
		g.Edge(t.writer, e.afterWrite(), bytes)
	}
	if e.writes() {
		for _, reader := range t.readers {
			g.Edge(reader, WriteAfterRead, bytes)
		}
	}
}

// joinReaders puts one join in the place of a record's many readers.
func (s *search[N]) joinReaders(t *tree[N]) {
	if len(t.readers) <= maxEdges {
		return
	}
	if t.readers = slices.DeleteFunc(t.readers, s.graph.Forgettable); len(t.readers) > 1 {
		t.readers = []N{s.graph.Join(t.readers)}
	}
}

// join returns one node that stands for all the conflicts in a subtree, if any is left.
func (s *search[N]) join(t *tree[N]) (node N, ok bool) {
	cached := &t.writers
	if s.effect.writes() {
		cached = &t.users
	}
	if !cached.current {
		nodes := slices.DeleteFunc(s.gather(s.gather(nil, t.children[0]), t.children[1]), s.graph.Forgettable)
		*cached = join[N]{current: true, exists: len(nodes) > 0}
		if len(nodes) == 1 {
			cached.node = nodes[0]
		} else if len(nodes) > 1 {
			cached.node = s.graph.Join(nodes)
		}
	}
	return cached.node, cached.exists
}

// gather appends the nodes that stand for the conflicts in a subtree.
func (s *search[N]) gather(nodes []N, t *tree[N]) []N {
	switch s.steps++; {
	case s.latest(t) == 0:
		return nodes
	case t.branch != nil && t.records <= maxEdges:
		return s.gather(s.gather(nodes, t.children[0]), t.children[1])
	case t.branch != nil:
		if join, ok := s.join(t); ok {
			return append(nodes, join)
		}
		return nodes
	case s.effect.writes() && len(t.readers) > 0:
		s.joinReaders(t)
		nodes = append(nodes, t.readers...)
	}
	if t.written > 0 {
		nodes = append(nodes, t.writer)
	}
	return nodes
}
