package exec

import (
	"slices"
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/goroutine"
	"github.com/sluice/sluice/internal/hint"
)

// What a mailbox holds when it has no task. One that has a task counts as running.
var parked, spinning, running = (*Task)(nil), new(Task), new(Task)

// fairness is how many tasks a worker runs before it takes one that has been waiting. It is
// prime, so as not to fall in step with a program.
const fairness = 61

// A Worker is one of a pool's goroutines. Only the task that it is running may call its methods.
type Worker struct {
	_       hint.CacheLine
	mailbox atomic.Pointer[Task]
	_       hint.CacheLine

	ID        int // from zero
	pool      *Pool
	goroutine atomic.Uintptr
	alarm     chan struct{}
	next      *Task
	flow      *Flow         // of the task that it is running
	deadline  time.Duration // of its slice
	yield     bool
	ticks     int
	share     Share
	helping   helping
}

// Push hands a task to the pool. The first that a task pushes is the one that its worker runs next.
func (w *Worker) Push(t *Task) {
	if w.next == nil {
		w.next = t
	} else {
		w.offer(t)
	}
}

// offer leaves a task to whichever worker is free first.
func (w *Worker) offer(t *Task) {
	if p := w.pool; !p.mail(t, w.ID+1) {
		p.queues[w.ID].push(t)
		p.wake(1)
	}
}

// Yield says that the task has made a goroutine runnable. The runtime leaves such a goroutine
// waiting for this very core, so the worker steps aside when the task returns.
func (w *Worker) Yield() { w.yield = true }

func (w *Worker) start() {
	w.pool.exited.Go(func() {
		returned := false
		defer func() {
			if w.goroutine.Store(0); !returned {
				w.start()
			}
		}()
		w.goroutine.Store(goroutine.Current())
		w.mailbox.Store(running)
		for t := w.take(); t != nil; t = w.take() {
			w.flow = t.Flow
			t.Run(w)
		}
		returned = true
	})
}

// take returns the next task, or nil when the pool has stopped.
func (w *Worker) take() *Task {
	p, next := w.pool, w.next
	w.next = nil
	if w.ticks++; w.yield {
		if w.yield = false; next != nil {
			w.offer(next)
		}
		return w.rotate(nil)
	}
	if w.overdue() {
		return w.rotate(next)
	}
	if w.ticks%fairness == 0 {
		if t := w.steal(w.ticks / fairness % len(p.queues)); t != nil {
			if next != nil {
				w.offer(next)
			}
			return t
		}
	}
	if next != nil {
		return next
	}
	return w.search()
}

func (w *Worker) search() *Task {
	for p := w.pool; ; {
		if t := w.takeTurn(); t != nil {
			return t
		}
		if t := w.steal(w.ID); t != nil {
			return t
		}
		if t := w.findLoop(); t != nil {
			return t
		}
		if t := w.spin(); t != nil {
			return t
		}
		if p.queued() {
			continue
		}
		if p.stopped.Load() {
			w.mailbox.Store(parked)
			return nil
		}
		w.park()
	}
}

// steal returns a task of the first queue that has any, from a given one on. It moves half
// the rest of another's queue to its own.
func (w *Worker) steal(first int) *Task {
	p := w.pool
	for i := range p.queues {
		if i += first; i >= len(p.queues) {
			i -= len(p.queues)
		}
		if q := &p.queues[i]; q.length.Load() > 0 {
			if t := w.stealFrom(q); t != nil {
				return t
			}
		}
	}
	return nil
}

func (w *Worker) stealFrom(q *queue) *Task {
	var room [32]*Task
	own, loot := &w.pool.queues[w.ID], room[:]
	if q == own {
		loot = room[:1]
	}
	if loot = q.takeHalf(loot); len(loot) == 0 {
		return nil
	}
	if len(loot) > 1 {
		own.push(loot[1:]...)
	}
	if len(loot) > 1 || q.length.Load() > 0 {
		w.pool.wake(1)
	}
	return loot[0]
}

// findLoop returns the task of helping with a posted loop, if there is one.
func (w *Worker) findLoop() *Task {
	for i := range w.pool.workers {
		post := &w.pool.queues[i].post
		if version := post.version.Load(); version&1 != 0 {
			w.helping.post, w.helping.version = post, version
			return &w.helping.task
		}
	}
	return nil
}

// helping is that task.
type helping struct {
	task    Task
	post    *post
	version uint32
}

func (h *helping) Run(w *Worker) { w.help(h.post, h.version) }

// spin waits for mail, until a queue has a task or it is time to park.
func (w *Worker) spin() *Task {
	p := w.pool
	if w.ID >= p.spinners {
		return nil
	}
	w.mailbox.Store(spinning)
	for turn := 1; turn < SpinTurns && (turn%4 != 0 || !p.queued()); turn++ {
		if t := w.mailbox.Load(); t != spinning {
			return t
		}
		hint.Pause(1)
	}
	if w.mailbox.CompareAndSwap(spinning, running) {
		return nil
	}
	return w.mailbox.Load()
}

// park sleeps until a task may have been queued, or the pool has stopped.
func (w *Worker) park() {
	p := w.pool
	w.mailbox.Store(parked)
	defer w.mailbox.Store(running)
	p.mu.Lock()
	p.asleep = append(p.asleep, w)
	p.parked.Inc()
	if p.queued() || p.stopped.Load() {
		p.asleep = slices.Delete(p.asleep, len(p.asleep)-1, len(p.asleep))
		p.parked.Dec()
		p.mu.Unlock()
		return
	}
	p.mu.Unlock()
	<-w.alarm
	w.beginSlice()
}
