package graph

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/dag"
	"github.com/sluice/sluice/internal/exec"
	"github.com/sluice/sluice/internal/port"
)

// Every wait is for one node: that of an event, of a host accessor, or a join. A waiter runs
// no kernel, so it always honours its context.

var errNilContext = port.Invalidf("the context is nil")

// Wait implements port.Queue.
func (q *queue) Wait(ctx context.Context) error {
	q.s.hearing.RLock()
	defer q.s.hearing.RUnlock()
	switch {
	case q.recording != nil:
		return port.Invalidf("a queue that records runs nothing to wait for")
	case ctx == nil:
		return errNilContext
	case q.closed.Load():
		return errQueueClosed
	}
	if err := q.await(ctx, q.join().ref); err != nil {
		return err
	}
	return q.s.ledger.Report(&q.account)
}

// wait is Graph.Wait.
func (s *scheduler) wait(ctx context.Context) error {
	s.hearing.RLock()
	defer s.hearing.RUnlock()
	switch {
	case ctx == nil:
		return errNilContext
	case s.closing.Load():
		return port.ErrGraphClosed
	}
	if caller := s.caller(ctx); !caller.Done() {
		return fmt.Errorf("%w: %s is waiting for its graph", ErrDeadlock, describe(caller))
	}
	if err := s.internal.await(ctx, s.join().ref); err != nil {
		return err
	}
	return s.ledger.ReportAll()
}

// await is a wait that the program has asked for, and what comes after one.
func (q *queue) await(ctx context.Context, target ref) error {
	s := q.s
	err := s.await(ctx, target)
	if err != nil {
		target = ref{}
	}
	q.afterWait(target)
	s.trim()
	s.log.Flush(ctx)
	return err
}

// await blocks until a node is complete, its context ends, or it is found to wait for itself.
func (s *scheduler) await(ctx context.Context, target ref) error {
	if target.Done() {
		return nil
	}
	ended := ctx.Done()
	if turns := s.spinTurns(); turns > 0 && !isClosed(ended) && s.pool.Watch(turns, target.Done) {
		return nil
	}
	if caller := s.caller(ctx); !caller.Done() {
		edge := s.waits.add(caller, target)
		defer s.waits.remove(edge)
		select {
		case <-target.Chan():
		case <-ended:
		case <-edge.refused:
			return fmt.Errorf("%w: %s is waiting for %s", ErrDeadlock, describe(caller), describe(target))
		}
	}
	bell := s.bells.Get().(*dag.Bell)
	defer s.bells.Put(bell)
	if target.Wait(bell, ended) {
		return nil
	}
	return s.interrupted(ctx, target)
}

// spinTurns returns how long a waiter should poll. That is not at all if the user's code, or a
// device that is the processor, could use its core.
func (s *scheduler) spinTurns() int {
	turns := exec.SpinTurns
	for _, d := range s.devices.all() {
		if turns = d.Spin; turns == 0 {
			break
		}
	}
	if s.userCode.running.Load() > 0 {
		return 0
	}
	return turns
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// interrupted returns the error of a wait whose context has ended, or nil if its target is
// complete after all.
func (s *scheduler) interrupted(ctx context.Context, target ref) error {
	if stuck := explain(target); !target.Done() {
		return stuckError(ctx, stuck)
	}
	return nil
}

// stuckError matches both the context's error and its cause.
func stuckError(ctx context.Context, stuck string) error {
	if cause := context.Cause(ctx); cause != ctx.Err() { //nolint:errorlint // only to say it once
		return fmt.Errorf("%w (%w) while waiting for %s", ctx.Err(), cause, stuck)
	}
	return fmt.Errorf("%w while waiting for %s", ctx.Err(), stuck)
}
