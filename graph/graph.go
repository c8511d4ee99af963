// Package graph is the scheduler, and the owner of everything else.
//
// A [Graph] derives the dependencies between the commands of its queues from the
// buffers they use, runs each when it may, and moves data where it is needed.
// A command's node leaves the graph once the command is enqueued to its device;
// what the device may still touch is freed when the command completes. Closing
// the graph frees whatever is left, from leaf to root.
package graph

import (
	"context"
	"errors"

	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/internal/port"
)

// Errors to match with [errors.Is].
var (
	// ErrInvalid means that a call or a command broke a rule of the API.
	ErrInvalid = port.ErrInvalid
	// ErrClosed means that something was used after it was closed or released,
	// or that a command could not run because its graph was closing.
	ErrClosed = port.ErrClosed
	// ErrPanic means that a kernel, task, writer or command group panicked. The
	// text holds the stack, and a value that is an error is wrapped too.
	ErrPanic = port.ErrPanic
	// ErrSkipped means that a command depended on one that failed, whose error
	// is wrapped too.
	ErrSkipped = errors.New("skipped")
	// ErrDeadlock means that a host task began a wait that needed it to end, by
	// itself or through other tasks that are waiting.
	ErrDeadlock = errors.New("a host task would wait for itself")
)

// A Graph schedules commands and owns their queues, buffers and devices. It is
// safe for concurrent use, and must be closed.
type Graph port.Graph

// New returns an empty graph. It starts no goroutine until there is work.
func New(options ...Option) *Graph { return (*Graph)(port.NewGraph(newScheduler(configure(options)))) }

func (g *Graph) scheduler() (*scheduler, error) {
	s, err := (*port.Graph)(g).Scheduler()
	if err != nil {
		return nil, err
	}
	return s.(*scheduler), nil
}

// Wait blocks until every command submitted before the call is complete, and
// returns the failures that nobody has been told of yet, other than those of an open
// queue that has a context. If ctx ends first, the commands go on,
// and the error says what they are stuck behind.
func (g *Graph) Wait(ctx context.Context) error {
	s, err := g.scheduler()
	if err != nil {
		return err
	}
	return s.wait(ctx)
}

// NewUserEvent returns an event that outside work completes, by calling set.
// Commands that depend on it wait until then, and are skipped if set is given an
// error. Only the first call of set counts. The event must be released, which
// can come before set.
func (g *Graph) NewUserEvent() (e *event.Event, set func(error)) {
	s, err := g.scheduler()
	if err != nil {
		return (*event.Event)(port.NewEvent(settledSignal{err})), func(error) {}
	}
	signal, set := s.newUserEvent()
	return (*event.Event)(port.NewEvent(signal)), set
}

// Stats returns what the graph holds and has done. It works after Close as well.
func (g *Graph) Stats() Stats {
	s, err := g.scheduler()
	if err != nil {
		return Stats{}
	}
	return s.statistics()
}

// Close refuses new work, and fails what could otherwise wait for ever: unset
// user events, and commands behind host accessors that are still held. It waits
// for the other commands, writes back the buffers that are still open, and frees
// everything.
//
// It returns the failures that nobody has been told of, and a
// [*cleanup.LeakError] for events and host accessors that were never released.
// Further calls wait for the first and return nil. A command cannot close its own
// graph, and gets [ErrDeadlock].
func (g *Graph) Close() error { return g.Shutdown(context.Background()) }

// Shutdown is like [Graph.Close] until ctx ends. Then it cancels the contexts of
// host tasks, skips the commands that have not started, gives up the write-backs
// that have not, and returns an error that says what it was stuck behind.
//
// It frees nothing that is in use: teardown goes on when the running commands
// end, and until then they may use memory given to buffer.From. A later Close
// waits for that.
func (g *Graph) Shutdown(ctx context.Context) error {
	s, err := g.scheduler()
	if err != nil {
		return err
	}
	return s.shutdown(ctx)
}
