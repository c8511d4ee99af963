package graph

import (
	"context"
	"runtime"
	"sync"

	"github.com/google/uuid"
	"go.uber.org/atomic"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/dag"
	"github.com/sluice/sluice/internal/driver/host"
	"github.com/sluice/sluice/internal/exec"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/observe"
	"github.com/sluice/sluice/internal/throttle"
)

// Every command takes the same path, which these files follow in order:
//
//  1. submit.go: its group fills in a node, and the node gets its edges.
//  2. start.go: its dependencies are met. It is skipped, or gets its memory and its data.
//  3. kernel.go, task.go or device.go: it runs on the workers, on a goroutine, or on a device.
//  4. finish.go: its outcome is recorded, what it owns is freed, and its successors go on.
//
// A node has one owner at a time: first its submitter, and then whoever met its last
// dependency (see package dag). So no lock guards it, and host kernels share none on that path.
// Events, scratch, host tasks and each device have a lock of their own, held for a few steps.
//
// The locks are taken in this order: scheduler.joining, recording.mu, queue.mu, a queue's
// stripes, stores by id, scheduler.mu, and then those inside other packages. None of these is
// held for the user's code or a driver's call.

// A scheduler implements port.Scheduler.
type scheduler struct {
	// These are set once.
	config   config
	eager    bool // the strategy frees nodes as they pass
	stripes  int  // into which submitters spread what they all change
	pool     *exec.Pool
	workers  []cascade // by worker
	window   *throttle.Window
	internal *queue       // has the nodes that are not commands
	log      *observe.Log // nil unless traced
	context  context.Context
	cancel   context.CancelCauseFunc // of host tasks

	// These change seldom, and every command reads them.
	closing atomic.Bool // set under mu
	several atomic.Bool // it has had more than one queue
	aborted atomic.Pointer[fault.Fault]
	devices devices
	ledger  fault.Ledger

	// These are safe for concurrent use.
	cascades   sync.Pool // of *cascade, for goroutines that are not workers
	bells      sync.Pool // of *dag.Bell
	stock      stock
	userCode   userCode
	waits      waits
	finished   []stripe // the nodes that a strategy keeps, until a sweep
	hostMemory mem.Pool // scratch
	scratch    mem.Gauge
	handles    cleanup.Tree // queues, events and host accessors
	native     cleanup.Tree // drivers' objects
	uploaded   atomic.Int64
	downloaded atomic.Int64
	ids        atomic.Uint64 // of nodes, if there is a log
	bloated    atomic.Bool   // toTrim is not empty
	closer     closer

	hearing  sync.RWMutex // read-locked by waits for queues, so that they hear of failures before the teardown does
	sweeping sync.Mutex   // held to sweep, so that the teardown's is the last

	joining sync.Mutex // guards joined
	joined  link       // follows all the commands before the last call of join

	mu         sync.Mutex // guards the rest
	queues     map[*queue]struct{}
	busy       map[*queue]struct{} // open, and with a command since the last call of join
	tails      []link              // likewise, the last nodes of queues that have been closed
	stores     map[*store]struct{} // not yet freed
	toTrim     map[trimmer]struct{}
	unawaited  []*writeBack // of closes that would have waited for themselves
	recordings map[*recording]struct{}
	made       struct{ queues, stores int }
}

// maxStripes is the bits in queue.used.
const maxStripes = 32

func newScheduler(c config) *scheduler {
	s := &scheduler{
		config: c, eager: c.strategy.Eager(), stripes: min(runtime.GOMAXPROCS(0), maxStripes),
		queues: map[*queue]struct{}{}, busy: map[*queue]struct{}{},
		stores: map[*store]struct{}{}, toTrim: map[trimmer]struct{}{}, recordings: map[*recording]struct{}{},
	}
	s.pool = exec.New(c.workers, s.stripes)
	s.finished = make([]stripe, s.stripes)
	s.initCascades()
	s.window = throttle.New(throttle.Config{Bounds: c.window, Stripes: s.stripes, KeepsNodes: !s.eager})
	s.internal = s.newQueue()
	s.internal.share = s.window.NewShare(s.activity)
	s.log = observe.New("graph "+uuid.NewString(), c.trace, c.dot, c.traceFile)
	s.context, s.cancel = context.WithCancelCause(context.Background())
	s.hostMemory = mem.Pool{Context: host.Context{}, Info: host.Device{}.Info(), Tree: &s.native, Exact: c.debug}
	s.bells.New = func() any { return dag.NewBell() }
	s.closer.done = make(chan struct{})
	return s
}

// activity says whether anything will complete without the program's help.
func (s *scheduler) activity() throttle.Activity {
	if s.pool.Busy() {
		return throttle.Working
	}
	for _, d := range s.devices.all() {
		if d.Working() {
			return throttle.Working
		}
	}
	if s.userCode.running.Load() > 0 {
		return throttle.InTask
	}
	return throttle.Idle
}
