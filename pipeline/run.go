package pipeline

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// grace is how long a pipeline that has to stop waits for what it cannot
// interrupt: an iterator, or a command on a device.
const grace = 500 * time.Millisecond

// maxWorkers keeps a number that is meant as "no bound" from being allocated.
const maxWorkers = 1 << 16

// A run is one pass over a pipeline's source.
//
// Its steps pass packets to each other under one lock. The user's code runs outside it: the source on a goroutine,
// each stage on those of its workers, and all the rest on the caller's. To stop, a run lets its items flow on with no
// work done on them, so that each leaves by the same way as ever.
type run struct {
	settings
	outlets  map[any]any // *Pipeline[T] to *outlet[T]
	sections []*section  // the source's is first
	batchers []flusher
	closers  []func() error
	feed     func() // runs the source
	meters   *meters
	workers  sync.WaitGroup
	// delivered is when the caller was done with its last result, or zero if it has waited since. That saves
	// reading the clock again, which is a quarter of the cost of an item.
	delivered time.Duration

	ctx       context.Context // for the stages: ends when the run stops
	sourceCtx context.Context // also ends when an item's failure will stop the run
	drainCtx  context.Context // for commands: ends a grace after the caller's context

	cancel, cancelSource, cancelDrain context.CancelFunc

	mu      *sync.Mutex // guards the rest, and all steps, sections and items
	changed sync.Cond   // wakes the caller
	items   int         // in flight
	// busy counts the goroutines that will pass a packet on without the caller's help. If there is
	// none, and the caller has nothing to do either, only a batch that is not full can be holding things up.
	busy       int
	litter     []*item // that are to be cleaned up after, and then retired
	spare      []*item // that have been retired
	feeding    bool    // the source has yet to return
	failing    bool    // a failure is on its way to end the run
	stopped    bool
	over       bool // the caller has gone
	sourceErr  error
	cleanupErr error
}

// A flusher is a batcher of any type.
type flusher interface{ flush() bool }

func newRun(ctx context.Context, s settings) *run {
	r := &run{settings: s, outlets: map[any]any{}, mu: new(sync.Mutex)}
	r.changed.L, r.meters = r.mu, newMeters(r.mu)
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.sourceCtx, r.cancelSource = context.WithCancel(r.ctx)
	r.drainCtx, r.cancelDrain = outlive(ctx, grace)
	return r
}

// unlocked lets go of the lock for a call.
func (r *run) unlocked(f func()) {
	r.mu.Unlock()
	defer r.mu.Lock()
	f()
}

// unblock sends on a batch that is holding things up, and reports whether there was one.
func (r *run) unblock() bool {
	return r.busy == 0 && slices.ContainsFunc(r.batchers, flusher.flush) ||
		slices.ContainsFunc(r.sections, func(s *section) bool { return s.stalled() && slices.ContainsFunc(s.batchers, flusher.flush) })
}

func (r *run) signal() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.changed.Signal()
}

// consume runs a pipeline that has been opened, and stops it.
func consume[T any](ctx context.Context, r *run, from *outlet[T], yield func(T) bool) (err error) {
	results := inbox[T]{ordered: !r.unordered}
	from.connect(func(p packet[T]) {
		if r.stopped {
			r.release(p.item)
		} else if results.put(p); results.peek() != nil {
			r.changed.Signal()
		}
	})
	for _, s := range r.sections {
		if r.inFlight > 0 {
			s.limit = r.inFlight
		}
	}
	defer context.AfterFunc(ctx, r.signal)()
	r.mu.Lock()
	defer r.mu.Unlock()
	defer func() {
		for results.ordered = false; results.peek() != nil; {
			r.release(results.take().item)
		}
		if left := r.stop(); left != nil {
			err = errors.Join(err, left)
		}
	}()
	r.feeding, r.busy = true, 1
	go r.feed()

	for {
		switch {
		case ctx.Err() != nil:
			return ended(ctx)
		case len(r.litter) > 0:
			if r.cleanUp(); r.cleanupErr != nil {
				return nil
			}
		case results.peek() != nil:
			if more, err := deliver(r, results.take(), yield); !more {
				return err
			}
		case r.items == 0 && !r.feeding:
			return r.sourceErr
		case !r.unblock():
			r.delivered = 0
			r.changed.Wait()
		}
	}
}

// deliver gives the caller a result or a failure, and reports whether the run goes on.
func deliver[T any](r *run, p packet[T], yield func(T) bool) (more bool, err error) {
	defer r.release(p.item)
	began := r.delivered
	switch f := p.failure; {
	case f != nil && f.fatal:
		return false, f.errors(nil, p.item)[0]
	case f != nil:
		for _, e := range f.errors(nil, p.item) {
			r.unlocked(func() { r.skip(e) })
		}
	case p.made:
		p.deliver()
		r.unlocked(func() {
			if began == 0 {
				began = now()
			}
			more = yield(p.value)
			r.delivered = now()
		})
		r.meters.results.add(r.delivered-began, nil)
		return more, nil
	}
	return true, nil
}

// stop ends the run, waits for its items and its goroutines, and closes what it opened.
func (r *run) stop() error {
	r.stopped = true
	r.cancel()
	for _, s := range r.sections {
		s.wake()
	}
	for _, b := range r.batchers {
		b.flush()
	}
	patient := true
	if r.iterates {
		defer time.AfterFunc(grace, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			patient = false
			r.changed.Signal()
		}).Stop()
	}
	for r.cleanUp(); r.items > 0 || r.feeding && patient; r.cleanUp() {
		r.changed.Wait()
	}
	r.over = true
	var err error
	r.unlocked(func() { err = r.close() })
	return errors.Join(r.cleanupErr, err)
}

// close ends a run that has no items.
func (r *run) close() error {
	r.cancel()
	defer r.cancelDrain()
	var errs []error
	for _, closer := range r.closers {
		errs = append(errs, closer())
	}
	r.workers.Wait()
	return errors.Join(errs...)
}
