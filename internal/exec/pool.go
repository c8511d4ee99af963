// Package exec is the pool of workers that runs the host's kernels.
//
// A worker is running a task, spinning or parked. A task that becomes ready goes to the
// first of these that will take it:
//
//  1. The worker that made it ready, to run next. That takes no synchronisation at all.
//  2. The mailbox of a spinning worker. Each spins on a cache line of its own, so a
//     hand-over is one compare-and-swap and disturbs nobody else.
//  3. A queue, of which each worker and each core of submitters has one. Workers steal from them.
//
// A task may go on to split a loop among the workers that have nothing else to do (loop.go).
// Tasks of different flows share the workers by turns (slice.go).
//
// No wake-up is lost, by the protocol of Go's own scheduler. Whoever queues a task then looks
// for a parked worker, and wakes it. A worker first announces that it is parking, and then
// looks at the queues once more. So one of the two sees the other.
//
// Spinning is counted in turns and not timed, so that it ends under a fake clock too.
package exec

import (
	"runtime"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/goroutine"
	"github.com/sluice/sluice/internal/hint"
)

// A Runner is something for a worker to do. It must not block. If it ends its goroutine,
// the worker goes on in another.
type Runner interface{ Run(*Worker) }

// A Task is a Runner with an address, which a mailbox can hold.
type Task struct {
	Runner
	Flow *Flow // or nil
}

// MaxWorkers bounds the size of a pool.
const MaxWorkers = 1024

// SpinTurns is how long a worker spins: some tens of microseconds, which is about what it
// costs to park a thread and wake it.
const SpinTurns = 2000

// A Pool is a fixed number of workers, each started when it is first needed.
type Pool struct {
	workers []Worker
	queues  []queue // the workers', and then the submitters'
	// spinners is how many of the workers may spin, which is at most one for each core.
	spinners int
	loops    sync.Pool // of *loop
	began    time.Time
	slicing  atomic.Bool

	_       hint.CacheLine
	turns   turns
	_       hint.CacheLine
	parked  atomic.Int32 // the length of asleep, plus the workers not yet started
	stopped atomic.Bool
	_       hint.CacheLine
	watcher atomic.Int32 // the state of Watch
	_       hint.CacheLine

	mu      sync.Mutex // guards asleep and started
	asleep  []*Worker
	started int
	exited  sync.WaitGroup
}

// The states of Watch.
const (
	unwatched = iota
	watching  // a goroutine is spinning there
	owing     // and a wake-up has been left to it
)

// New returns a pool of 1 to [MaxWorkers] workers, with a queue for each of some stripes
// of submitters.
func New(workers, stripes int) *Pool {
	p := &Pool{workers: make([]Worker, workers), queues: make([]queue, workers+stripes), began: time.Now()}
	if cores := min(runtime.GOMAXPROCS(0), runtime.NumCPU()); cores > 1 {
		p.spinners = min(workers, cores)
	}
	for i := range p.workers {
		w := &p.workers[i]
		w.ID, w.pool, w.helping.task.Runner = i, p, &w.helping
	}
	p.loops.New = func() any {
		l := &loop{parts: make([]part, workers)}
		l.resume.Runner = (*resuming)(l)
		return l
	}
	p.parked.Store(int32(workers))
	return p
}

// Submit hands a task to the pool. Goroutines that submit at once do best with different stripes.
func (p *Pool) Submit(t *Task, stripe int) {
	if !p.mail(t, 2*stripe) {
		p.queues[len(p.workers)+stripe].push(t)
		p.wake(1)
	}
}

// mail gives a task to the first spinning worker from a given one on, if there is any.
func (p *Pool) mail(t *Task, first int) (sent bool) {
	if first >= p.spinners {
		first = 0
	}
	for _, workers := range [...][]Worker{p.workers[first:p.spinners], p.workers[:first]} {
		for i := range workers {
			if box := &workers[i].mailbox; box.Load() == spinning && box.CompareAndSwap(spinning, t) {
				return true
			}
		}
	}
	return false
}

// wake rouses up to n parked workers, after a task has been queued. It leaves one of them
// to a goroutine in Watch, which has a core to give it, unless that owes one already.
func (p *Pool) wake(n int) {
	if p.parked.Load() == 0 {
		return
	}
	if n > 0 && p.watcher.Load() == watching && p.watcher.CompareAndSwap(watching, owing) {
		n--
	}
	for ; n > 0 && p.wakeOne(); n-- {
		continue
	}
}

func (p *Pool) wakeOne() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch last := len(p.asleep) - 1; {
	case last >= 0:
		p.asleep[last].alarm <- struct{}{}
		p.asleep = p.asleep[:last]
	case p.started < len(p.workers) && !p.stopped.Load():
		w := &p.workers[p.started]
		p.started++
		w.alarm = make(chan struct{}, 1)
		w.start()
	default:
		return false
	}
	p.parked.Dec()
	return true
}

// queued reports whether some queue has work.
func (p *Pool) queued() bool {
	for i := range p.queues {
		if p.queues[i].hasWork() {
			return true
		}
	}
	return p.turns.length.Load() > 0
}

// backlogged reports whether some queue has a task.
func (p *Pool) backlogged() bool {
	for i := range p.queues {
		if p.queues[i].length.Load() > 0 {
			return true
		}
	}
	return p.turns.length.Load() > 0
}

// Watch spins for up to some turns until done returns true, and reports whether it has. It
// is for a goroutine that is about to park. It gives up as soon as a task is waiting for a
// core, and at once if another goroutine is watching.
//
// It gives its core up to a loop too, but later the more workers there are. One more of them
// then gains little, and to park and be woken would cost the watcher more than a short loop takes.
func (p *Pool) Watch(turns int, done func() bool) bool {
	if p.spinners == 0 || !p.watcher.CompareAndSwap(unwatched, watching) {
		return done()
	}
	const turnsPerWorker = 64
	patience := (p.spinners - 2) * turnsPerWorker
	for turn := 0; turn < turns && !done(); turn++ {
		if turn%8 == 0 && p.queued() && (turn >= patience || p.backlogged()) {
			break
		}
		hint.Pause(1)
	}
	p.watcher.Store(unwatched)
	if p.queued() {
		p.wake(1)
	}
	return done()
}

// Busy reports whether a task is running or about to.
func (p *Pool) Busy() bool {
	for i := range p.workers {
		if state := p.workers[i].mailbox.Load(); state != spinning && state != parked {
			return true
		}
	}
	return p.queued()
}

// Self returns the worker that is calling, or nil.
func (p *Pool) Self() *Worker {
	self := goroutine.Current()
	for i := range p.workers {
		if w := &p.workers[i]; w.goroutine.Load() == self {
			return w
		}
	}
	return nil
}

// Stop ends the workers of a pool that will get no more tasks, and waits for them.
func (p *Pool) Stop() {
	p.stopped.Store(true)
	for p.wakeOne() {
		continue
	}
	p.exited.Wait()
}
