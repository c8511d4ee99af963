// Package deps finds the dependencies between commands: accesses in, edges out.
//
// Each buffer has a [Frontier], which remembers for each rectangle in use its last writer
// and its readers since. A new access depends on those whose rectangles overlap its own,
// unless both only read. Rectangles are never cut up. One that a later write covers only
// in part stays as it is, which is harmless: that write depends on its users anyway.
//
// The records are the leaves of a tree (tree.go). When an access overlaps all of a large
// subtree, it gets one edge from a join of that subtree, which later accesses share. So n
// writers followed by n readers need edges in proportion to n, and not to n².
package deps

import (
	"slices"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/region"
)

// A Graph takes the edges of one new command. N names a node.
type Graph[N any] interface {
	// Edge makes the command depend on an earlier node, which may be complete.
	Edge(from N, hazard Hazard, bytes interval.Span)
	// Join returns a new node that is complete when all of some others are.
	Join(nodes []N) N
	// Forgettable reports whether an edge from a node would be of no use.
	Forgettable(node N) bool
}

// A Hazard is the reason for an edge.
type Hazard uint8

// The hazards.
const (
	ReadAfterWrite Hazard = iota
	WriteAfterWrite
	WriteAfterRead
)

// An Effect is what an access does: it reads, or writes, or both.
type Effect uint8

// The parts of an effect.
const (
	Reads Effect = 1 << iota
	Writes
)

func (e Effect) reads() bool  { return e&Reads != 0 }
func (e Effect) writes() bool { return e&Writes != 0 }

// afterWrite returns the hazard of following a write.
func (e Effect) afterWrite() Hazard {
	if e.reads() {
		return ReadAfterWrite
	}
	return WriteAfterWrite
}

const (
	// maxEdges is the most records, or readers, that get an edge each in place of a join.
	maxEdges = 16
	// slack is how many entries a frontier gains, at least, from one sweep to the next.
	slack = 64
)

// A Frontier is the accesses to one buffer that a later one may conflict with. The zero
// Frontier is empty. It is not safe for concurrent use.
//
// A command calls Conflicts for all its accesses before it calls Record for any, so that
// it never finds itself.
type Frontier[N comparable] struct {
	root    *tree[N]
	tiles   map[region.Rect]*tree[N] // all the records, if the frontier is tiled (tiling.go)
	clock   uint64                   // counts the accesses recorded
	entries int                      // records and readers, or more
	swept   int                      // entries, after the last sweep
	steps   int                      // subtrees visited, for tests of growth
}

// Conflicts gives g an edge from each earlier access that conflicts with one to a box, or
// from something that depends on it.
func (f *Frontier[N]) Conflicts(box *region.Box, e Effect, g Graph[N]) {
	for i := 0; i < box.Len() && f.root != nil; i++ {
		r := box.Rect(i)
		if f.root.isRecordOf(r) {
			f.root.conflicts(e, 0, r.Extent, g)
			continue
		}
		if tile := f.tile(r); tile != nil {
			tile.conflicts(e, 0, r.Extent, g)
		}
		if f.tiles != nil {
			continue
		}
		s := search[N]{rect: r, effect: e, graph: g}
		if own := f.root.find(r); own != nil {
			if s.since, s.writersSince = own.written, own.written; !e.reads() {
				s.writersSince = own.used
			}
		}
		s.visit(f.root)
		f.steps += s.steps
	}
}

// Record notes that a node accesses a box.
func (f *Frontier[N]) Record(box *region.Box, e Effect, node N, g Graph[N]) {
	if f.entries > 2*f.swept+slack {
		f.sweepAll(g.Forgettable, f.tiles == nil || len(f.tiles) > maxTiles)
	}
	f.clock++
	for i := range box.Len() {
		record := f.root
		if r := box.Rect(i); record == nil || !record.isRecordOf(r) {
			if record = f.tile(r); record == nil {
				record = f.insert(r, e)
			}
		}
		record.used = f.clock
		switch last := len(record.readers) - 1; {
		case e.writes():
			if record.writer, record.written = node, f.clock; last >= 0 {
				f.entries -= len(record.readers)
				record.readers = trimmed(record.readers, 0)
			}
		case last < 0 || record.readers[last] != node:
			f.entries++
			record.readers = append(record.readers, node)
		}
	}
}

// insert returns the record of a rectangle. A write drops the records that it covers.
func (f *Frontier[N]) insert(r region.Rect, e Effect) (record *tree[N]) {
	if e.writes() && r.Dense() && f.tiles == nil {
		f.root = f.root.dropCovered(r)
	}
	if f.root, record = f.root.insert(r, e, f.clock); record.used == 0 {
		f.entries++
	}
	if f.tiles != nil {
		f.tiles[r] = record
	}
	return record
}

// Len bounds the number of nodes that f remembers.
func (f *Frontier[N]) Len() int { return f.entries }

// Sweep forgets the nodes that it may. Record does so too, each time that f has doubled.
func (f *Frontier[N]) Sweep(forgettable func(N) bool) { f.sweepAll(forgettable, true) }

func (f *Frontier[N]) sweepAll(forgettable func(N) bool, dropIdle bool) {
	inParts := f.root.size() > 1
	f.entries = 0
	f.root = f.sweep(f.root, forgettable, dropIdle)
	if f.swept = f.entries; dropIdle && inParts {
		f.retile()
	}
}

func (f *Frontier[N]) sweep(t *tree[N], forgettable func(N) bool, dropIdle bool) *tree[N] {
	if f.steps++; t == nil {
		return nil
	}
	if t.branch != nil {
		return t.regrow(f.sweep(t.children[0], forgettable, dropIdle), f.sweep(t.children[1], forgettable, dropIdle))
	}
	t.readers = slices.DeleteFunc(t.readers, forgettable)
	t.readers = trimmed(t.readers, len(t.readers))
	if dropIdle && t != f.root && len(t.readers) == 0 && (t.written == 0 || forgettable(t.writer)) {
		return nil
	}
	f.entries += 1 + len(t.readers)
	return t
}

// trimmed returns the first n of a list, in new memory if the old is far too large.
func trimmed[N any](list []N, n int) []N {
	if cap(list) > 4*n+64*slack {
		return append([]N(nil), list[:n]...)
	}
	clear(list[n:])
	return list[:n]
}
