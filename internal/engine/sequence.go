package engine

import (
	"slices"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/port"
)

// A Sequence keeps a driver's graph for a command of many launches that runs again and again, one
// run at a time. Its launches take no view that could need staging. The zero Sequence has no graph yet.
type Sequence struct {
	graph  driver.Graph
	handle *cleanup.Ref

	// The graph stands for a command with this memory.
	command *port.Command
	places  []placement // by access
	leases  []*mem.Block
	kernels []*kernel
}

type placement struct {
	block  *mem.Block
	offset int
}

// HasGraphs reports whether the device gains from a [Sequence].
func (e *Engine) HasGraphs() bool {
	_, ok := e.context.(driver.Grapher)
	return ok
}

// Forget frees the graph of a sequence that will not run again.
func (e *Engine) Forget(s *Sequence) {
	if s.handle != nil {
		e.discard(s.handle.Close)
	}
	*s = Sequence{}
}

// lastLease returns the block that a sequence last had for some scratch, or nil.
func (s *Sequence) lastLease(i int) *mem.Block {
	if s == nil || i < 0 || i >= len(s.leases) {
		return nil
	}
	return s.leases[i]
}

// sequence enqueues the job's launches as a graph. After an error none of them is enqueued.
func (e *encoder) sequence() error {
	j, s, l := e.job, e.job.Sequence, e.lane
	e.places = e.places[:0]
	for i, segment := range j.segments {
		if segment != nil {
			e.places = append(e.places, placement{segment.block, e.placeOf(i).Offset})
		}
	}
	if s.command != j.Command || !slices.Equal(s.places, e.places) || !slices.Equal(s.leases, j.Leases) {
		if err := e.update(s); err != nil {
			return err
		}
	}
	clear(e.places)
	if l.launches+len(s.kernels) > driver.MaxUnfenced {
		e.pump.fence(l, l.issued)
	}
	if err := e.write(func() error { return s.graph.Launch(l.native, tagOf(l.issued+1, 0)) }); err != nil {
		return err
	}
	j.kernels, l.launches = append(j.kernels, s.kernels...), l.launches+len(s.kernels)
	return nil
}

// update makes the graph stand for the job.
func (e *encoder) update(s *Sequence) error {
	j := e.job
	launches := make([]driver.Launch, len(j.Command.Launches))
	for i := range launches {
		if err := e.bind(&j.Command.Launches[i]); err != nil {
			return err
		}
		launches[i], e.launch.Args, e.words, e.value = e.launch, nil, nil, nil
		launches[i].Tag = tagOf(0, i)
	}
	if s.graph == nil {
		s.graph = e.pump.context.(driver.Grapher).NewGraph()
		s.handle = e.pump.Tree.Add(cleanup.Kernel, s.graph, e.pump.handle)
	}
	if err := e.call(func() error { return s.graph.Set(launches) }); err != nil {
		s.command = nil
		return err
	}
	s.command = j.Command
	s.places, s.leases = append(s.places[:0], e.places...), append(s.leases[:0], j.Leases...)
	s.kernels, j.kernels = append(s.kernels[:0], j.kernels...), j.kernels[:0]
	return nil
}
