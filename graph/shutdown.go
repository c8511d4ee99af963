package graph

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/port"
)

// A closer is the state of a graph's teardown.
type closer struct {
	done    chan struct{}       // closed when all is freed
	err     atomic.Error        // for the first caller to see done
	awaited atomic.Pointer[ref] // what teardown is waiting for
}

// shutdown is Graph.Shutdown.
func (s *scheduler) shutdown(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	if caller := s.caller(ctx); !caller.Done() {
		return fmt.Errorf("%w: %s is closing its graph", ErrDeadlock, describe(caller))
	}
	s.mu.Lock()
	first := !s.closing.Swap(true)
	s.mu.Unlock()
	if first {
		s.breakHolds()
		last := s.join().ref
		s.closer.awaited.Store(&last)
		go s.teardown(last)
	}

	select {
	case <-s.closer.done:
	case <-ctx.Done():
		if !isClosed(s.closer.done) {
			return s.abort(ctx)
		}
	}
	return s.closer.err.Swap(nil)
}

// keys returns those of one of the scheduler's sets.
func keys[K comparable](s *scheduler, set map[K]struct{}) []K {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(set))
}

// breakHolds ends the nodes that only the program could, and fails what they held. The internal
// queue still lists them all, since nothing joins it before the teardown.
func (s *scheduler) breakHolds() {
	for _, q := range keys(s, s.queues) { // a submit that did not see closing has ended after this
		q.lock(0, true)
		q.unlock(0, true)
	}
	type hold struct {
		ref
		chore chore
	}
	var holds []hold
	s.internal.lock(0, true)
	for i := range s.internal.stripes {
		for _, l := range s.internal.stripes[i].nodes {
			l.Inspect(func(n *node) { holds = append(holds, hold{l.ref, n.chore}) })
		}
	}
	s.internal.unlock(0, true)

	why := func(c chore) error {
		name, state := c.describe()
		return fmt.Errorf("%w, and %s %s", port.ErrGraphClosed, name, state)
	}
	skipped := map[ref]bool{}
	for _, h := range holds {
		switch c := h.chore.(type) {
		case *userEvent:
			c.settle(why(c))
		case *accessor:
			c.revoke(fault.New(why(c)), skipped)
		}
	}
}

// revoke takes back an accessor that is held. Its holder may still be using the memory, so not
// even an overwrite behind it may run.
func (a *accessor) revoke(cause *fault.Fault, seen map[ref]bool) {
	a.store.mu.Lock()
	isHeld := a.state == held
	if isHeld {
		skipDownstream(a.hold.Ref(), cause, seen)
	}
	a.store.mu.Unlock()
	if isHeld {
		a.release()
	}
}

// skipDownstream fails the commands that cannot complete until a node has, but for those seen before.
func skipDownstream(from ref, cause *fault.Fault, seen map[ref]bool) {
	for stack := []ref{from}; len(stack) > 0; {
		r := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[r] {
			continue
		}
		seen[r] = true
		r.Inspect(func(n *node) {
			if n.kind != kindChore {
				n.skip(cause)
			}
		})
		successors(r, func(next ref) { stack = append(stack, next) })
	}
}

// abort has the commands that have not started skipped, and kernels stop at the end of their
// current chunks. It returns the error of a Shutdown whose context has ended.
func (s *scheduler) abort(ctx context.Context) error {
	stuck := "the graph's teardown"
	if awaited := s.closer.awaited.Load(); awaited != nil && !awaited.Done() {
		stuck = explain(*awaited)
	}
	cause := fmt.Errorf("%w: its shutdown ended with %w", port.ErrGraphClosed, context.Cause(ctx))
	s.aborted.CompareAndSwap(nil, fault.New(cause))
	s.cancel(cause)
	return stuckError(ctx, stuck)
}

// teardown frees everything once the last command has ended, on a goroutine of its own so
// that Shutdown can stop waiting for it.
func (s *scheduler) teardown(last ref) {
	<-last.Chan()
	for _, r := range keys(s, s.recordings) {
		r.Close()
	}
	s.mu.Lock()
	writeBacks := s.unawaited
	s.mu.Unlock()
	for _, st := range keys(s, s.stores) {
		if w, _ := st.close(true); w != nil { // only a held accessor is refused
			writeBacks = append(writeBacks, w)
		}
	}
	chores := s.internal.join().ref
	s.closer.awaited.Store(&chores)
	<-chores.Chan()

	s.hearing.Lock()
	for _, q := range keys(s, s.queues) {
		q.Close()
	}
	var errs []error
	for _, w := range writeBacks {
		// A failure that nobody has been told of is about to be reported by itself.
		if w.err != nil && !w.claimed.Load() && (w.spoiled == nil || s.ledger.Known(w.spoiled, s.ledger.Epoch())) {
			errs = append(errs, fmt.Errorf("writing back %v: %w", w.store, w.err))
		}
	}
	errs = slices.Insert(errs, 0, s.ledger.ReportAll())
	s.hearing.Unlock()
	s.sweep(ref{})

	s.userCode.goroutines.Wait()
	s.pool.Stop()
	s.devices.stop()
	s.hostMemory.Empty()
	clear(s.workers)
	errs = append(errs, s.handles.Close(cleanup.HostAccessor, cleanup.Event), s.native.Close(), s.log.Close())
	s.cancel(port.ErrGraphClosed)
	s.closer.err.Store(errors.Join(errs...))
	close(s.closer.done)
}
