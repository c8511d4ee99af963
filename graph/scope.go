package graph

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/fault"
)

// A scope is the context of a queue. The zero scope is that of a queue which has none.
type scope struct {
	context      context.Context
	ended        <-chan struct{}
	cancellation *fault.Fault // with which its commands are skipped
}

func newScope(ctx context.Context, q *queue) scope {
	if ctx == nil {
		return scope{}
	}
	return scope{ctx, ctx.Done(), fault.New(endedError{ctx, q})}
}

func (s *scope) hasEnded() bool { return s.ended != nil && isClosed(s.ended) }

// explains reports whether the error of a command says only that the scope has ended.
func (s *scope) explains(err error) bool {
	return s.hasEnded() && (errors.Is(err, s.context.Err()) || errors.Is(err, context.Cause(s.context)))
}

// An endedError is the error of a context, and matches its cause too. It is seen only once that has ended.
type endedError struct {
	ctx   context.Context
	queue *queue
}

func (e endedError) Error() string {
	return fmt.Sprintf("the context of %q has ended: %v", e.queue.name, context.Cause(e.ctx))
}

func (e endedError) Unwrap() []error { return []error{e.ctx.Err(), context.Cause(e.ctx)} }

// interruption returns why a command that has not started is no longer wanted, or nil.
func (n *node) interruption() *fault.Fault {
	if aborted := n.s.aborted.Load(); aborted != nil {
		return aborted
	}
	if q := n.owner().queue; q.hasEnded() {
		return q.cancellation
	}
	return nil
}

// taskContext returns the context of a host task, which ends with its queue's and with the graph.
// Call done when the task has returned.
func (n *node) taskContext() (ctx context.Context, done func()) {
	s, own := n.s, n.owner().queue.context
	if own == nil {
		return &taskContext{s.context, s, n.Ref()}, func() {}
	}
	own, cancel := context.WithCancelCause(own)
	stop := context.AfterFunc(s.context, func() { cancel(context.Cause(s.context)) })
	return &taskContext{own, s, n.Ref()}, func() {
		stop()
		cancel(nil)
	}
}
