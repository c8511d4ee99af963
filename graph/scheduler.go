package graph

import (
	"context"
	"runtime"
	"sync"

	"github.com/google/uuid"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/hint"
	"github.com/sluice/sluice/internal/observe"
)

// The scheduler is a state machine under one short lock. A goroutine takes the
// lock, reports what has happened (a submit, a batch run, a fence passed), and
// unlock works out all that follows from it. What cannot be done under the lock
// (user code, driver calls, waking others) is queued as actions, which unlock
// carries out after letting go.
//
// A node's life is in advance.go. Its dependencies come from hazard.go, its data
// from residency.go, and it runs in workers.go, solo.go or pump.go.
//
// Lock order: store.closing, then store.mu or device.building or mover.mu, then
// device.freeing, then the scheduler's lock, then the locks inside memoryPool and
// cleanup.Tree. Unless a comment says otherwise, the scheduler's lock guards every
// mutable field in this package, and a method of scheduler needs it held.
type scheduler struct {
	mu      sync.Mutex
	seq     uint64 // the last number given to a node
	due     fifo   // nodes whose dependencies have just been met
	actions []action
	free    nodeStack
	window  window
	// irregular counts the stores with failure marks or copies on a device, and
	// one for an aborted graph. While it is zero, a host kernel needs no checks.
	irregular int
	closing   bool
	stats     Stats
	solo      solo
	pool      workerPool

	queues     map[*queue]struct{} // open, or with commands left
	internal   *queue              // holds the nodes that are not commands
	stores     map[*store]struct{} // not yet freed
	recordings map[*recording]struct{}
	devices    []*device // by their bit in a residency
	deviceWork int       // commands and transfers that a device has yet to finish
	printing   int       // commands whose streams are being written
	finished   nodeStack // kept for a strategy that is not eager
	waiters    waiters
	failures   failures
	closer     closer
	detached   int // counts the stores that have left their caller's memory
	names      struct{ queues, stores int }

	// The rest is set once, or safe for concurrent use.
	crowding   crowding
	config     config
	id         uuid.UUID
	eager      bool
	drafts     sync.Pool // of *node, to describe commands in
	host       *device
	log        *observe.Log // nil unless traced
	handles    cleanup.Tree // queues, events and host accessors
	native     cleanup.Tree // drivers' objects
	scratch    gauge
	tasks      context.Context // of host tasks
	cancel     context.CancelCauseFunc
	goroutines sync.WaitGroup // ours, and callers who are inside a driver
	opening    sync.Mutex     // held to open a device
	opened     map[driver.Device]*device
}

// cacheLine keeps what one core writes away from what another reads.
type cacheLine [64]byte

func newScheduler(c config) *scheduler {
	s := &scheduler{
		config: c, id: uuid.New(), eager: c.strategy.Eager(),
		queues: map[*queue]struct{}{}, stores: map[*store]struct{}{}, recordings: map[*recording]struct{}{},
		opened: map[driver.Device]*device{},
	}
	s.drafts.New = func() any { return s.newNode() }
	s.tasks, s.cancel = context.WithCancelCause(context.Background())
	s.internal = &queue{s: s}
	s.internal.collector.q = s.internal
	s.window.init(c)
	s.openHost()
	s.pool.s, s.pool.size, s.pool.cheap = s, c.workers, cheapTime(c.workers)
	s.closer.done = make(chan struct{})
	s.log = observe.New("graph "+s.id.String(), c.trace, c.dot, c.traceFile)
	return s
}

// lock gives its caller a graph that holds every incomplete command.
func (s *scheduler) lock() {
	if !s.mu.TryLock() {
		s.acquire()
	}
	s.catchUp()
}

// catchUp adds to the graph any solo that is running. Whoever takes the lock must call it.
func (s *scheduler) catchUp() {
	if s.solo.node != nil {
		s.solo.streak = -16 * maxBatch // its submitter has company, and batches suit that better
		s.adopt()
	}
}

// acquire spins before it sleeps: the lock is held for far less time than it takes
// to park a goroutine and wake it.
func (s *scheduler) acquire() {
	if s.mu.TryLock() {
		return
	}
	for try := 0; try < 64 && multicore; try++ {
		hint.Pause(1 << min(try/2, 6))
		if s.mu.TryLock() {
			return
		}
	}
	s.mu.Lock()
}

// An action is work that has been decided under the lock, and is done after it.
// It must not block. It reports whether it has made a goroutine runnable.
type action interface{ act() (readied bool) }

func (s *scheduler) later(a action) { s.actions = append(s.actions, a) }

// unlock draws the consequences of what was done under the lock, and lets go. It
// reports whether that has made a goroutine runnable.
func (s *scheduler) unlock() (readied bool) {
	s.settle()
	s.pool.advertise()
	if len(s.waiters.draining) > 0 && s.drained() {
		s.releaseAll(&s.waiters.draining)
	}
	if len(s.actions) > 0 {
		return s.unlockAndAct()
	}
	s.mu.Unlock()
	return false
}

func (s *scheduler) unlockAndAct() (readied bool) {
	var few [8]action
	actions := append(few[:0], s.actions...)
	s.actions = emptied(s.actions)
	s.mu.Unlock()
	for _, a := range actions {
		readied = a.act() || readied
	}
	return readied
}

// unlockAndYield is unlock for a goroutine with nothing pressing to do. One that it
// has woken can start on this thread long before a sleeping thread could take it.
func (s *scheduler) unlockAndYield() {
	if s.unlock() {
		runtime.Gosched()
	}
}

// active reports whether a kernel or a transfer is running or about to. If not,
// nothing will complete until some code of the user's moves.
func (s *scheduler) active() bool {
	work := s.deviceWork
	for _, d := range s.devices {
		if d.inNativeTask {
			work -= d.ready.len + 1
		}
	}
	return work > 0 || s.pool.running > 0 || s.pool.hasWork()
}

// drained reports whether there is nothing for a drain to wait for. The writers of
// streams may block, so they get only until the window's timer fires.
func (s *scheduler) drained() bool { return s.printing == 0 && !s.active() }

// enter admits a caller who is about to use a driver, and who must then call
// s.goroutines.Done. It takes the lock.
func (s *scheduler) enter() error {
	s.lock()
	defer s.unlock()
	if s.closing {
		return errGraphClosed
	}
	s.goroutines.Add(1)
	return nil
}

// spawn is the action of starting one of the graph's goroutines.
type spawn func()

func (f spawn) act() bool {
	go f()
	return true
}

// start runs f on a goroutine that teardown waits for.
func (s *scheduler) start(f func()) {
	s.goroutines.Add(1)
	s.later(spawn(func() {
		defer s.goroutines.Done()
		f()
	}))
}
