package graph

import (
	"time"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/port"
)

// A kind says who carries a node out.
type kind uint8

const (
	kindEmpty    kind = iota // nobody: it only keeps its place in the order
	kindHost                 // the worker pool
	kindDevice               // a device's pump
	kindTask                 // a goroutine of its own
	kindReplay               // its recording's steps
	kindUser                 // outside work; this and the rest are not commands
	kindAccessor             // the holder of a host accessor
	kindTransfer             // a device's mover
	kindFree                 // the scheduler, which frees a store after its last use
)

// A stage is how far a node has come. See advance.
type stage uint8

const (
	stageWaiting  stage = iota // for its dependencies, and then for its data
	stageOrdered               // for its turn on a buffer that it shares with others
	stageReady                 // for its executor
	stageStarted               // running on the host, or being enqueued
	stageEnqueued              // with a driver, and no longer in the graph
	stageEnded                 // for the commands before it, and for its streams
)

// A node is a command, or some other thing that commands can wait for. Nodes are
// pooled. The fields that a plain host kernel needs come first.
type node struct {
	// seq numbers nodes in order of submission, and is zero once the node is
	// complete. So it is also the generation that a ref checks.
	seq     uint64
	succ    []*node // the nodes that count this one in their pending
	pending int32
	kind    kind
	stage   stage
	// plain is set for a host kernel, copy or fill that nothing but a store can
	// complicate: it names no event, prints nothing and is not timed.
	plain   bool
	costly  bool   // it is counted in workerPool.costly
	special bool   // some field of rare is in use
	covered int32  // how many of pending are in the batch with this stamp
	stamp   uint32 // see workerPool.claimSuccessors
	weight  time.Duration
	link    *node // in a fifo or a nodeStack

	queue      *queue
	prev, next *node         // among the queue's incomplete nodes, oldest first
	cmd        *port.Command // in handler, unless a replay has replaced it
	step       *step         // if the node is part of a recording
	few        [3]*node      // backs succ

	passes   [1]port.Pass // back the command's slices
	handler  port.Handler
	accesses [4]port.Access
	s        *scheduler
	rare
}

// rare is the state of a node that a plain host kernel leaves alone. Write to it
// through node.more.
type rare struct {
	signal *signal
	site   string // the line that made it, in debug mode
	bytes  int64  // its share of the window

	err     error  // what went wrong in running it; its executor sets this
	cause   *fault // or the failure elsewhere that stops it
	skipped bool   // cause is a command that it depends on
	touched bool   // it may have changed its buffers
	drained bool   // its streams have been written out

	leases []*block       // its scratch, by index, and then any staging memory
	held   []*cleanup.Ref // other native objects that it uses

	device *device
	behind []ref // its dependencies that were with the device, and so gave no edge
	// Taking turns on a store orders only the running of nodes, not their completion.
	turns     []*node // are to it as succ is
	offDevice bool    // its turn is over
	beside    []ref   // are to it as behind is
	lane      *lane
	position  uint64 // in the lane

	timed              bool
	submit, start, end time.Duration
	worker             int
	job                *job
	accessor           *accessor
	transfer           *transfer
	store              *store // to free
}

// more returns the rare fields, for writing. Only the node's executor may call it
// without the lock, and only if the node is special already.
func (n *node) more() *rare {
	if !n.special {
		n.special = true
	}
	return &n.rare
}

// A ref names one use of a pooled node, and does not own it.
type ref struct {
	node *node
	seq  uint64
}

func (n *node) ref() ref { return ref{n, n.seq} }

// live reports whether the node is not yet complete.
func (r ref) live() bool { return r.node != nil && r.node.seq == r.seq }

// owner returns the node that the program submitted: n, or the replay it is in.
func (n *node) owner() *node {
	if n.step != nil && n.step.recording.active != nil {
		return n.step.recording.active
	}
	return n
}

func (n *node) isCommand() bool { return n.kind < kindUser }

func (s *scheduler) newNode() *node {
	n := &node{s: s}
	n.succ, n.cmd = n.few[:0], n.handler.Command()
	n.cmd.Init(n, n.accesses[:0], n.passes[:0])
	return n
}

// takeNode returns a blank node.
func (s *scheduler) takeNode() *node {
	if n := s.free.pop(); n != nil {
		return n
	}
	return s.newNode()
}

// recycle returns a complete node to the pool, which holds a few windows' worth.
func (s *scheduler) recycle(n *node) {
	n.reset()
	if s.free.len < 2*s.config.windowCommands {
		s.free.push(n)
	}
}

// reset lets go of all that the node refers to. It needs no lock.
func (n *node) reset() {
	n.resetCommand()
	if cap(n.succ) > 128 {
		n.succ = n.few[:0]
	}
	n.succ, n.queue, n.stage = emptied(n.succ), nil, stageWaiting
	n.resetRare()
}

func (n *node) resetCommand() {
	if !n.cmd.Plain() {
		for _, r := range n.cmd.Replay.Replaces {
			r.With.Draft.Discard()
		}
	}
	if cap(n.cmd.Accesses) != len(n.accesses) {
		clear(n.accesses[:]) // the command outgrew them
	}
	n.cmd.Reset()
}

func (n *node) resetRare() {
	if n.special {
		n.special = false
		n.rare = rare{behind: n.behind, beside: n.beside, turns: n.turns, leases: n.leases, held: n.held, job: n.job}
	}
}

// emptied clears a list for reuse. A pointer left in it could keep alive a node that
// the pool has dropped, and through that node all the rest.
func emptied[T any](list []T) []T {
	var zero T
	for i := 0; i < len(list); i++ { // a range would become a call, and most lists hold one
		list[i] = zero
	}
	return list[:0]
}

// A fifo is a queue of nodes through their link.
type fifo struct {
	head, tail *node
	len        int
}

func (f *fifo) push(n *node) {
	if f.len++; f.head == nil {
		f.head = n
	} else {
		f.tail.link = n
	}
	f.tail = n
}

func (f *fifo) pop() *node {
	n := f.head
	if n != nil {
		f.head, n.link = n.link, nil
		f.len--
	}
	return n
}

// A nodeStack is a stack of nodes through their link.
type nodeStack struct {
	top *node
	len int
}

func (st *nodeStack) push(n *node) {
	st.top, n.link = n, st.top
	st.len++
}

func (st *nodeStack) pop() *node {
	n := st.top
	if n != nil {
		st.top, n.link = n.link, nil
		st.len--
	}
	return n
}
