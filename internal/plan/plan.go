// Package plan is what a recording is turned into: steps with fixed edges, and the bytes
// that they use between them. A replay then has only to start the roots and await the sinks.
package plan

import (
	"iter"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/region"
)

// A Step is the place of one node of type N in a plan. It does not change once it is built.
type Step[N any] struct {
	Node         N
	Predecessors []*Step[N]
	// Early is the successors that may start when the step is enqueued, and Late is those
	// that must wait for it to complete.
	Early, Late []*Step[N]
}

// Sink reports whether no step follows s.
func (s *Step[N]) Sink() bool { return len(s.Early)+len(s.Late) == 0 }

// A Plan is a graph of steps. The zero Plan is empty.
type Plan[N any] struct {
	Steps []*Step[N] // each after its predecessors
	Roots []*Step[N]
	Sinks int
}

// Add appends a step whose predecessors are in the plan. It follows early those for which
// pipelined returns true.
func (p *Plan[N]) Add(s *Step[N], pipelined func(from, to N) bool) {
	p.Steps = append(p.Steps, s)
	p.Sinks++
	if len(s.Predecessors) == 0 {
		p.Roots = append(p.Roots, s)
	}
	for _, before := range s.Predecessors {
		if before.Sink() {
			p.Sinks--
		}
		if pipelined(before.Node, s.Node) {
			before.Early = append(before.Early, s)
		} else {
			before.Late = append(before.Late, s)
		}
	}
}

// A Footprint is the bytes of one buffer that some steps read and write. It must not be copied.
type Footprint struct {
	size  int
	usage region.Map[usage]
}

type usage uint8

const (
	unused usage = iota
	read
	written
)

// Add notes a use of a box, in a buffer of some size.
func (f *Footprint) Add(size int, box *region.Box, writes bool) {
	least := read
	if writes {
		least = written
	}
	for r := range box.Rects() {
		if f.size == 0 {
			f.size = size
			f.usage.Init(size, unused)
		}
		f.usage.Update(r, func(u usage) usage { return max(u, least) })
	}
}

// All yields the bytes as few rectangles, and whether each is written.
func (f *Footprint) All() iter.Seq2[region.Rect, bool] {
	return func(yield func(region.Rect, bool) bool) {
		if f.size == 0 {
			return
		}
		for r, u := range f.usage.All(region.Of(interval.Span{Hi: f.size})) {
			if u != unused && !yield(r, u == written) {
				return
			}
		}
	}
}
