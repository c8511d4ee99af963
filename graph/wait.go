package graph

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// A waiter is a goroutine that waits for a queue, a node or room in the window.
type waiter struct {
	runner
	queue *queue // and seq, or
	seq   uint64
	node  ref

	released bool
	idle     bool // it is watching its bell
}

// waiters holds those that no queue or signal does.
type waiters struct {
	free     []*waiter
	draining []*waiter // released as well when nothing is active
	spinning int
}

func (s *scheduler) newWaiter() *waiter {
	if last := len(s.waiters.free) - 1; last >= 0 {
		w := s.waiters.free[last]
		s.waiters.free = s.waiters.free[:last]
		return w
	}
	w := &waiter{runner: runner{pool: &s.pool}}
	w.bell.init()
	return w
}

func (s *scheduler) freeWaiter(w *waiter) {
	w.queue, w.node, w.seq, w.until, w.released = nil, ref{}, 0, 0, false
	if len(s.waiters.free) < 64 {
		s.waiters.free = append(s.waiters.free, w)
	}
}

func (s *scheduler) release(w *waiter) {
	if w.released = true; w.idle {
		s.later(&w.bell)
	}
}

func (s *scheduler) releaseAll(list *[]*waiter) {
	for _, w := range *list {
		s.release(w)
	}
	clear(*list)
	*list = (*list)[:0]
}

func forget(list *[]*waiter, w *waiter) {
	if i := slices.Index(*list, w); i >= 0 {
		*list = slices.Delete(*list, i, i+1)
	}
}

// terms are how a goroutine waits. The zero terms wait for as long as it takes.
type terms struct {
	ctx  context.Context
	done <-chan struct{} // the context's
	task ref             // the host task that the context is from
	// help lets the goroutine run kernels that are known to be short. One of them
	// may end it, with the lock free; so its callers must defer nothing that needs
	// the lock held.
	help  bool
	drain bool // it is enough that nothing is active
}

// termsOf returns the terms of a wait that the program asks for. It runs the
// context's code, so the lock must not be held.
func (s *scheduler) termsOf(ctx context.Context) terms {
	return terms{ctx: ctx, done: ctx.Done(), task: s.taskOf(ctx), help: true}
}

// await blocks until w is released or its context ends. It lets go of the lock
// while it does.
func (s *scheduler) await(t *terms, w *waiter) error {
	if s.settle(); !w.released && t.task.live() {
		if err := selfWait(t.task.node, w); err != nil {
			return err
		}
	}
	for w.until = max(w.seq, w.node.seq); !w.released; {
		switch {
		case isClosed(t.done):
			return s.interrupted(t.ctx, w)
		case t.help && s.pool.claim(&w.runner):
			w.execute(t.done)
		default:
			s.idle(t, w)
		}
	}
	return nil
}

// runCheap has a submitter run a few batches of cheap kernels while they are still in
// its cache, which takes less time than handing them over. It waits for nothing.
func (s *scheduler) runCheap() {
	if s.settle(); s.pool.running > 0 {
		return
	}
	w := s.newWaiter()
	w.until = s.seq
	for batches := 0; batches < 8 && s.pool.claim(&w.runner); batches++ {
		w.execute(nil)
	}
	s.freeWaiter(w)
}

// idle lets go of the lock until w may have been released, or have work to help with.
func (s *scheduler) idle(t *terms, w *waiter) {
	p := &s.pool
	spin := s.spinTime()
	if w.idle = true; spin > 0 && t.help {
		s.waiters.spinning++
		s.unlockAndYield()
		sp, ticket := spinFor(spin), false
		for !ticket && !w.bell.rung() && p.notice.Load()&1 == 0 && sp.turn() {
			ticket = p.take()
		}
		s.lock()
		p.redeem(ticket)
		if s.waiters.spinning--; w.released || sp.now < sp.until {
			w.idle = false
			w.bell.state.Store(bellQuiet)
			return
		}
	}
	s.unlock()
	w.bell.wait(0, t.done)
	s.lock()
	w.idle = false
}

// spinTime returns how long a waiter should poll. That is not at all if a worker or
// a device could use its core.
func (s *scheduler) spinTime() (spin time.Duration) {
	p := &s.pool
	if p.hasWork() || p.running+s.waiters.spinning >= p.size {
		return 0
	}
	if p.running > 0 {
		return spinTime
	}
	for _, d := range s.devices {
		if s.deviceWork > 0 {
			spin = max(spin, d.spin)
		}
	}
	return spin
}

// awaitQueue waits until q's nodes up to seq are complete.
func (s *scheduler) awaitQueue(t *terms, q *queue, seq uint64) error {
	if s.settle(); q.reached(seq) || t.drain && s.drained() {
		return nil
	}
	w := s.newWaiter()
	// Often the caller can do all that is left, and nobody need know that it waits.
	for w.until = seq; t.help && !t.task.live() && s.pool.allCheap() && !isClosed(t.done) && s.pool.claim(&w.runner); {
		if w.execute(t.done); q.reached(seq) {
			s.freeWaiter(w)
			return nil
		}
	}
	w.queue, w.seq = q, seq
	at := len(q.waiters)
	for at > 0 && q.waiters[at-1].seq > seq {
		at--
	}
	q.waiters = slices.Insert(q.waiters, at, w)
	if t.drain {
		s.waiters.draining = append(s.waiters.draining, w)
		s.timeWindow()
	}
	err := s.await(t, w)
	if err != nil || t.drain {
		forget(&q.waiters, w)
		forget(&s.waiters.draining, w)
	}
	s.freeWaiter(w)
	return err
}

// awaitAll is awaitQueue for all commands so far.
func (s *scheduler) awaitAll(t *terms) error {
	var few [8]*queue
	busy, seq := few[:0], s.seq
	for q := range s.queues {
		if q.head != nil {
			busy = append(busy, q)
		}
	}
	for _, q := range busy {
		if err := s.awaitQueue(t, q, seq); err != nil {
			return err
		}
	}
	return nil
}

// wait is Graph.Wait. It takes the lock.
func (s *scheduler) wait(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	t := s.termsOf(ctx)
	s.lock()
	var err error
	switch {
	case s.closing:
		err = errGraphClosed
	case t.task.live():
		err = fmt.Errorf("%w: %s is waiting for its graph", ErrDeadlock, describe(t.task.node))
	default:
		if err = s.awaitAll(&t); err == nil {
			err = s.report(nil)
		}
	}
	s.endWait(s.internal)
	return err
}

// endWait lets go of the lock at the end of a wait that the program asked for.
func (s *scheduler) endWait(q *queue) {
	s.unlock()
	s.config.strategy.AfterWait(&q.collector)
	s.log.Flush()
}

// interrupted returns the error of a wait whose context has ended, or nil if it is
// released after all.
func (s *scheduler) interrupted(ctx context.Context, w *waiter) error {
	stuck := s.explain(w.target())
	s.unlock()
	err := stuckError(ctx, stuck)
	s.lock()
	if w.released {
		return nil
	}
	return err
}

// stuckError matches both the context's error and its cause. It needs the lock free.
func stuckError(ctx context.Context, stuck string) error {
	if cause := context.Cause(ctx); cause != ctx.Err() { //nolint:errorlint // only to say it once
		return fmt.Errorf("%w (%w) while waiting for %s", ctx.Err(), cause, stuck)
	}
	return fmt.Errorf("%w while waiting for %s", ctx.Err(), stuck)
}

// target returns a node that w is waiting for.
func (w *waiter) target() *node {
	if w.queue != nil {
		return w.queue.head
	}
	return w.node.node
}

// selfWait returns an error if w cannot be released until a host task has ended.
func selfWait(task *node, w *waiter) error {
	for n := range downstream(task) {
		if n == w.node.node || n.queue == w.queue && n.seq <= w.seq {
			return fmt.Errorf("%w: %s is waiting for %s", ErrDeadlock, describe(task), describe(n))
		}
	}
	return nil
}
