package graph

import (
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/port"
)

// A recording is a graph of nodes that are never recycled. Their edges are worked
// out once, as they are recorded, and each re-arms itself when it completes; so a
// replay only has to start the roots.
type recording struct {
	s     *scheduler
	id    uuid.UUID
	queue *queue // takes its commands

	// These are fixed once it is finished.
	steps    []*node
	roots    []*node
	uses     map[*store]*use
	stores   []*store      // the keys of uses, in order of first use
	script   *script       // nil if its steps need more than a worker
	accesses []port.Access // the union of its steps', which orders a replay

	closed bool
	last   ref   // its latest replay
	active *node // the replay that is running
	left   int   // its steps that are not complete

	// What its steps' accessors point at.
	rebinds  []port.Rebind
	detached int
}

// A use is what a recording does with one store.
type use struct {
	hazards hazards // while it is being recorded
	modes   interval.Map[port.Mode]
	onHost  bool
}

// A step is the fixed part of a recorded node. It is also that node's event.
type step struct {
	settledSignal
	recording *recording
	node      *node
	edges     []*node
	pending   int32
	fault     *fault // from its latest run
}

var errRecordedEvent = port.Invalidf("a recorded command runs only in a replay: wait for that")

// Record implements port.Queue. It takes the lock.
func (q *queue) Record() (port.Queue, port.Recording, error) {
	s := q.s
	r := &recording{s: s, id: uuid.New(), uses: map[*store]*use{}}
	r.queue = &queue{s: s, target: q.target, device: q.device, name: q.name, inOrder: q.inOrder, recording: r}
	s.lock()
	defer s.unlock()
	switch {
	case q.recording != nil:
		return nil, nil, port.Invalidf("a queue that records cannot start another recording")
	case s.closing:
		return nil, nil, errGraphClosed
	case q.closed:
		return nil, nil, errQueueClosed
	}
	r.detached = s.detached
	s.recordings[r] = struct{}{}
	return r.queue, r, nil
}

// use returns what r does with a store, which it keeps alive from now on.
func (r *recording) use(st *store) *use {
	u := r.uses[st]
	if u == nil {
		u = new(use)
		u.hazards.Init(st.size, users{})
		u.modes.Init(st.size, 0)
		r.uses[st], r.stores = u, append(r.stores, st)
		st.pins++
	}
	return u
}

// add records a node, and returns its event.
func (r *recording) add(n *node) *step {
	n.step = &step{settledSignal: settledSignal{errRecordedEvent}, recording: r, node: n}
	r.steps = append(r.steps, n)
	r.s.number(n)
	r.s.link(n)
	for i := range n.cmd.Accesses {
		a := &n.cmd.Accesses[i]
		u := r.use(a.Store.(*store))
		u.onHost = u.onHost || n.cmd.OnHost()
		if a.Span.Len() > 0 {
			interval.Update(&u.modes, a.Span, func(m port.Mode) port.Mode { return max(m, min(a.Mode, port.Write)) })
		}
	}
	return n.step
}

// Finish implements port.Recording. It takes the lock.
func (r *recording) Finish() error {
	s := r.s
	s.lock()
	defer s.unlock()
	if r.closed {
		return errGraphClosed
	}
	r.queue.closed, r.script = true, newScript(r.steps)
	for _, n := range r.steps {
		n.step.edges, n.step.pending = n.succ, n.pending
		if n.succ = slices.Clip(n.succ); r.queue.device != s.host {
			n.succ = slices.Clone(n.succ) // being enqueued uses them up
		}
		if n.pending == 0 {
			r.roots = append(r.roots, n)
		}
	}
	for _, st := range r.stores {
		u := r.uses[st]
		u.hazards = hazards{}
		for span, mode := range u.modes.All(st.whole()) {
			if *mode != 0 {
				r.accesses = append(r.accesses, port.Access{Store: st, Span: span, Mode: *mode})
			}
		}
	}
	return nil
}

// Close implements port.Recording. It takes the lock.
func (r *recording) Close() {
	r.s.lock()
	defer r.s.unlock()
	r.close()
}

// close lets go of the stores, which are freed after any replays that use them.
func (r *recording) close() {
	if r.closed {
		return
	}
	r.closed, r.queue.closed = true, true
	delete(r.s.recordings, r)
	for _, st := range r.stores {
		r.s.unpin(st)
	}
	if !r.last.live() {
		r.forget()
	}
}

// forget drops the steps of a closed recording that no replay needs.
func (r *recording) forget() {
	for _, n := range r.steps {
		n.reset()
	}
	if r.script != nil {
		r.script.lines = nil
	}
	r.steps, r.roots, r.rebinds, r.queue.head, r.queue.tail = nil, nil, nil, nil, nil
}

func (r *recording) String() string { return fmt.Sprint("recording ", r.id) }
