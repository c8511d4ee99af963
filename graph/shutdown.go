package graph

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/cleanup"
)

// A closer is the state of a graph's teardown.
type closer struct {
	aborted *fault        // set when a Shutdown has run out of time
	done    chan struct{} // closed when all is freed
	err     error         // for the first caller to see done
}

// shutdown is Graph.Shutdown. It takes the lock.
func (s *scheduler) shutdown(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	task := s.taskOf(ctx)
	s.lock()
	if task.live() {
		defer s.unlock()
		return fmt.Errorf("%w: %s is closing its graph", ErrDeadlock, describe(task.node))
	}
	if !s.closing {
		s.closing = true
		s.breakHolds()
		s.later(spawn(s.teardown))
	}
	s.unlock()

	select {
	case <-s.closer.done:
	case <-ctx.Done():
		if !isClosed(s.closer.done) {
			return s.abort(ctx)
		}
	}
	s.lock()
	defer s.unlock()
	err := s.closer.err
	s.closer.err = nil
	return err
}

// breakHolds ends the nodes that only the program could, and fails what they held.
func (s *scheduler) breakHolds() {
	var holds []*node
	for n := s.internal.head; n != nil; n = n.next {
		if n.kind == kindUser || n.kind == kindAccessor && n.touched {
			holds = append(holds, n)
		}
	}
	for _, n := range holds {
		cause := &fault{err: fmt.Errorf("%w, and %s %s", errGraphClosed, describe(n), state(n))}
		if n.kind == kindUser {
			s.setUserEvent(n, cause.err)
			continue
		}
		// Its holder may still be using the memory, so not even an overwrite may run.
		for behind := range downstream(n) {
			if behind.isCommand() && !behind.failed() {
				behind.skip(cause)
			}
		}
		s.releaseAccessor(n.accessor)
	}
}

// abort cancels what can be, and returns the error of a Shutdown whose context has
// ended. It takes the lock.
func (s *scheduler) abort(ctx context.Context) error {
	cause := fmt.Errorf("%w: its shutdown ended with %w", errGraphClosed, context.Cause(ctx))
	s.lock()
	stuck := "the graph's teardown"
	var oldest *node
	for n := range s.incomplete() {
		if oldest == nil || n.seq < oldest.seq {
			oldest = n
		}
	}
	if oldest != nil {
		stuck = s.explain(oldest)
	}
	if s.closer.aborted == nil {
		s.closer.aborted = &fault{err: cause}
		s.irregular++
		s.recall()
	}
	s.unlock()
	s.cancel(cause)
	return stuckError(ctx, stuck)
}

// recall skips the commands that are ready but have not started, and stops shared
// kernels at the end of their current chunks.
func (s *scheduler) recall() {
	p := &s.pool
	p.revoke(p.stamp)
	for p.ready.len > 0 {
		s.dispatch(p.pop())
	}
	for _, d := range s.devices {
		for d.ready.len > 0 {
			s.deviceWork--
			s.dispatch(d.ready.pop())
		}
	}
	for _, n := range p.jobs {
		if j := n.job; j.chunksLeft() > 0 && !n.failed() {
			n.cause = s.closer.aborted
			j.next.Store(int64(j.units))
		}
	}
}

// teardown frees everything once the commands have ended, on a goroutine of its own
// so that Shutdown can stop waiting for it.
func (s *scheduler) teardown() {
	var t terms // with no context, no wait here can fail
	s.lock()
	_ = s.awaitAll(&t)
	for r := range s.recordings {
		r.close()
	}
	stores := slices.Collect(maps.Keys(s.stores))
	s.unlock()

	var errs []error
	for _, st := range stores {
		errs = append(errs, s.closeLeftover(st))
	}

	s.lock()
	for s.internal.head != nil {
		_ = s.awaitQueue(&t, s.internal, s.seq)
	}
	errs = append([]error{s.report(nil)}, errs...)
	s.unlock()
	s.internal.collector.Sweep()

	s.stopGoroutines()
	errs = append(errs, s.handles.Close(cleanup.HostAccessor, cleanup.Event), s.native.Close(), s.log.Close())
	s.cancel(errGraphClosed)

	s.lock()
	s.closer.err = errors.Join(errs...)
	s.free = nodeStack{}
	s.unlock()
	close(s.closer.done)
}

// closeLeftover closes a store that the program has left open. It takes the lock.
func (s *scheduler) closeLeftover(st *store) error {
	spoiled, err := st.close(true)
	s.lock()
	untold := spoiled != nil && spoiled.told() == 0
	s.unlock()
	if err == nil || untold { // teardown is about to report it
		return nil
	}
	return fmt.Errorf("writing back %v: %w", st, err)
}

// stopGoroutines ends the graph's goroutines and waits for them. It takes the lock.
func (s *scheduler) stopGoroutines() {
	s.lock()
	for q := range s.queues {
		q.closed = true
		s.retireQueue(q)
	}
	if s.window.timer != nil {
		s.window.timer.Stop()
	}
	s.pool.stop()
	for _, d := range s.devices {
		d.stop()
	}
	s.unlock()
	s.goroutines.Wait()
	for _, d := range s.devices {
		d.freeGarbage()
		d.pool.empty()
	}
}
