package graph

import (
	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/dag"
	"github.com/sluice/sluice/internal/exec"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/hint"
	"github.com/sluice/sluice/internal/port"
)

// A node is a command, or some other thing that commands wait for. Nodes are reused.
//
// Whenever all that a node waits for is met, its new owner calls start if it has not run, and
// finish if it has. Either may make it wait again, and is then called again:
//
//	ran    waits for                                     in
//	false  its dependencies                              Submit
//	false  transfers, or the fate of enqueued commands   start
//	true   commands that it followed to the driver       finish
//	true   the writers of its streams                    finish
//	true   the last steps of a replay                    runReplay
type node struct {
	dag.Vertex[*node]

	// A worker finds in this one cache line all that it has to fetch.
	task exec.Task
	s    *scheduler
	cmd  *port.Command // its owner's
	body hint.Area     // of the command's first pass

	// These are set before the node gets its edges. Others may read them through [ref.Inspect].
	queue   *queue
	name    string
	chore   chore      // of a node of kindChore, unless it is only a join
	replays *recording // of a node of kindReplay
	step    *step      // if it is part of a recording
	trace   *trace     // nil unless it is logged, timed or being debugged
	kind    kind

	// The rest is its owner's.
	ran     bool // it has run or never will, and is on its way to completion
	touched bool // it may have changed its buffers
	stripe  uint8
	pass    int32       // of a host kernel: the one that is running
	order   uint32      // of submission, among its queue's commands for the device
	epoch   fault.Epoch // what the program had been told when it submitted the node
	uses    []use
	bytes   int64 // its share of the window
	signal  *signal
	scratch *scratch // made when it is first needed, and kept for the node's next use
	flight  *flight  // likewise
	next    *node    // in a cascade
	// failure is set by whoever first knows of one, which may be any of a kernel's workers.
	failure  atomic.Pointer[failure]
	printing atomic.Bool // its streams are being written

	fewUses [4]use
}

// A ref names one use of a node, and does not own it.
type ref = dag.Ref[*node]

// A link is a ref that can be the source of an edge, with the node's number in the log.
type link struct {
	ref
	id uint64
}

func (n *node) link() link { return link{n.Ref(), n.trace.number()} }

// A kind says who carries a node out.
type kind uint8

const (
	kindChore  kind = iota // whoever meets its last dependency; it is no command
	kindKernel             // the workers
	kindTask               // a goroutine of its own
	kindDevice             // a device's engine
	kindReplay             // its recording's steps
)

// A chore is a small piece of the scheduler's own work that has to wait its turn in the graph.
type chore interface {
	// run is called when the node's dependencies are met. It must not block. It returns false
	// if it has armed the node again, and then will be called again.
	run(*cascade, *node) (done bool)
	// describe names the node, and says what it is doing if it waits for no other.
	describe() (name, state string)
}

// A use is a node's access to part of a store.
type use struct {
	store  *store
	buffer *port.Buffer
	mode   port.Mode
}

// owner returns the node that the program submitted: n, or the replay that is running it.
func (n *node) owner() *node {
	if n.step != nil {
		return n.step.recording.active.Load()
	}
	return n
}

func (s *scheduler) newNode() *node {
	n := &node{s: s}
	n.Init(n)
	n.uses, n.task.Runner = n.fewUses[:0], (*kernelRun)(n)
	return n
}

// claim starts to fetch a node and its command from the core that used them last.
func (n *node) claim() {
	hint.Of(n).Claim()
	hint.Of(n.cmd).Claim()
}

// resetCommand lets go of the user's closure, accessors and arguments.
func (n *node) resetCommand() {
	if n.cmd == nil || n.cmd.Target == nil {
		return
	}
	for _, r := range n.cmd.Replay.Replaces {
		r.With.Draft.Discard()
	}
	n.cmd.Reset()
}

// resetRun forgets how the node's latest run went.
func (n *node) resetRun() {
	if n.ran, n.touched, n.pass = false, false, 0; n.failed() {
		n.failure.Store(nil)
	}
}

// reset lets go of all that a complete node refers to.
func (n *node) reset() {
	n.resetRun()
	if len(n.uses) > len(n.fewUses) {
		n.uses = n.fewUses[:]
	}
	clear(n.uses)
	n.queue, n.name, n.chore, n.replays, n.trace = nil, "", nil, nil, nil
	n.uses, n.signal, n.bytes = n.uses[:0], nil, 0
}
