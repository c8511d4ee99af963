package graph

import (
	"fmt"
	"sync"

	"github.com/google/uuid"
	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/deps"
	"github.com/sluice/sluice/internal/driver/host"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/region"
)

// A recording is a graph of nodes that are never recycled. They get their edges as any command
// does, but from frontiers of the recording's own, and those edges then become a plan.
type recording struct {
	s     *scheduler
	id    uuid.UUID
	queue *queue // takes its commands

	// These are fixed once it is finished.
	stores     map[*store]*storeUse
	footprint  []use // of all its steps, which orders a replay
	transients []*store
	fused      fusedCommands

	active atomic.Pointer[node] // the replay that is running
	bound  rebinding            // of that, or of the last

	mu      sync.Mutex // guards the rest, though a replay may read the plan without it
	plan    plan.Plan[*node]
	batches []*batch
	closed  bool
	last    link // its latest replay
	replays int  // that have yet to end
	run     ref  // its first step, in the replay that is running
	cursor  int  // the steps before this are complete in that replay
}

// A storeUse is what a recording does with one store.
type storeUse struct {
	frontier  deps.Frontier[link] // while it is being recorded
	footprint plan.Footprint      // likewise
	views     map[view]use        // each that its steps use
	onHost    bool
	transient bool // see fuse.go

	memory *host.Memory // that the steps' accessors point at
}

type view struct {
	shape region.Box
	mode  port.Mode
	elem  int
}

// A step is the fixed part of a recorded node. It is also that node's event.
type step struct {
	plan.Step[*node]
	recording   *recording
	command     *port.Command
	batch       *batch                      // that it leads or is a member of
	fusion      port.Fusion                 // of its part, or nil
	trap        error                       // of its launch in a sequence, until it has its turn to fail
	replaceable bool                        // the program has its event
	failure     atomic.Pointer[fault.Fault] // from its latest run
	refs        []ref                       // backs the result of followed
	settledSignal
}

var errRecordedEvent = port.Invalidf("a recorded command runs only in a replay: wait for that")

func (st *step) link() link          { return st.Node.link() }
func (st *step) fault() *fault.Fault { return st.failure.Load() }

// Record implements port.Queue.
func (q *queue) Record() (port.Queue, port.Recording, error) {
	s := q.s
	r := &recording{s: s, id: uuid.New(), queue: s.newQueue(), stores: map[*store]*storeUse{}}
	r.queue.target, r.queue.device, r.queue.name, r.queue.inOrder, r.queue.recording = q.target, q.device, q.name, q.inOrder, r
	r.queue.target.Fuses = !q.unfused
	r.queue.lanes.Init(q.flow.Priority, false)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case q.recording != nil:
		return nil, nil, port.Invalidf("a queue that records cannot start another recording")
	case s.closing.Load():
		return nil, nil, port.ErrGraphClosed
	case q.closed.Load():
		return nil, nil, errQueueClosed
	}
	s.recordings[r] = struct{}{}
	return r.queue, r, nil
}

// add records a command, and returns its event.
func (r *recording) add(n *node, replaceable bool) (port.Signal, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := n.register(); err != nil {
		return nil, err
	}
	for _, u := range n.uses {
		used := r.stores[u.store]
		used.onHost = used.onHost || n.cmd.OnHost()
		used.footprint.Add(u.store.memory.Size, &u.buffer.Shape, u.mode.Writes())
		used.views[view{u.buffer.Shape, u.mode, u.buffer.Elem}] = use{u.store, u.buffer.Moved(0), u.mode}
	}
	st := r.addStepLocked(n)
	st.replaceable = replaceable
	return st, nil
}

// useLocked returns what r does with a store, which it keeps alive from now on. The store is locked too.
func (r *recording) useLocked(st *store) *storeUse {
	u := r.stores[st]
	if u == nil {
		u = &storeUse{views: map[view]use{}}
		r.stores[st] = u
		st.pins++
	}
	return u
}

// addStepLocked adds a node that has its edges to the plan.
func (r *recording) addStepLocked(n *node) *step {
	st := r.newStep(n)
	for _, before := range n.Predecessors() {
		before.Inspect(func(before *node) { st.Predecessors = append(st.Predecessors, &before.step.Step) })
	}
	r.plan.Add(&st.Step, pipelined)
	return st
}

func (r *recording) newStep(n *node) *step {
	st := &step{recording: r, command: n.cmd, settledSignal: settledSignal{errRecordedEvent}}
	st.Node, n.step = n, st
	return st
}

// pipelined reports whether a step may start as soon as one that it follows is enqueued.
func pipelined(from, to *node) bool { return from.kind == kindDevice && to.kind == kindDevice }

// Finish implements port.Recording.
func (r *recording) Finish() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return port.ErrGraphClosed
	}
	r.queue.Close()
	if r.queue.target.Fuses {
		r.fuseLocked()
	}
	for _, st := range r.plan.Steps {
		st.Node.Detach()
		st.Node.Expect(len(st.Predecessors))
		st.Node.Arm()
	}
	for st, used := range r.stores {
		for rect, writes := range used.footprint.All() {
			mode := port.Read
			if writes {
				mode = port.Write
			}
			r.footprint = append(r.footprint, use{st, &port.Buffer{Span: rect.Extent, Shape: rect.Box()}, mode})
		}
		*used = storeUse{views: used.views, onHost: used.onHost, transient: used.transient}
	}
	return r.bind(nil)
}

// Close implements port.Recording. It lets go of the stores, which are freed after any replays
// that use them.
func (r *recording) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	r.closed = true
	r.queue.Close()
	for st := range r.stores {
		st.unpin()
	}
	r.forgetLocked()
	r.s.mu.Lock()
	defer r.s.mu.Unlock()
	delete(r.s.recordings, r)
}

// forgetLocked drops the commands of a closed recording that no replay needs.
func (r *recording) forgetLocked() {
	if !r.closed || r.replays > 0 {
		return
	}
	for _, st := range r.plan.Steps {
		st.Node.resetCommand()
	}
	for _, b := range r.batches {
		if b.sequence != nil {
			r.queue.device.Forget(b.sequence)
		}
	}
	r.plan, r.batches, r.fused.commands = plan.Plan[*node]{}, nil, nil
}

func (r *recording) String() string { return fmt.Sprint("recording ", r.id) }
