// Package event lets a program follow one command: wait for it, read its error
// and its times, and make other commands depend on it.
//
// Events come from Queue.SubmitEvent and Graph.NewUserEvent. An event retains
// its queue, so it keeps working after the queue has been closed, and it holds
// nothing else: not its command's buffers, nor the commands before it.
package event

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/port"
)

// An Event stands for the completion of a command. Whoever asked for it must
// release it. A nil or zero Event is complete and has succeeded. All methods
// are safe for concurrent use.
type Event port.Event

func (e *Event) signal() port.Signal { return (*port.Event)(e).Signal() }

// Wait blocks until the command and all that it depends on are complete, and
// returns the command's error. That counts as reporting the error, so the
// queue's Wait will not return it again. If ctx ends first, the command goes
// on, and the error says what it is stuck behind.
func (e *Event) Wait(ctx context.Context) error {
	if s := e.signal(); s != nil {
		return s.Wait(ctx)
	}
	return nil
}

var closed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Done returns a channel that is closed when the command is complete. For a
// recorded command, which never runs by itself, it is closed from the start and
// [Event.Err] says so.
func (e *Event) Done() <-chan struct{} {
	if s := e.signal(); s != nil {
		return s.Done()
	}
	return closed
}

// Err returns the error of a command that has failed or was skipped, and nil if
// it succeeded or is not complete. It does not count as reporting the error.
func (e *Event) Err() (err error) {
	if s := e.signal(); s != nil {
		_, _, err = s.State()
	}
	return err
}

// Status is how far a command has come.
type Status uint8

// The statuses, in order.
const (
	Submitted Status = iota // waiting for its dependencies, or its turn
	Running                 // with a worker or with the device's driver
	Complete                // succeeded, failed or skipped
)

// String returns the status in words.
func (s Status) String() string {
	if s > Complete {
		return fmt.Sprintf("Status(%d)", s)
	}
	return [...]string{"submitted", "running", "complete"}[s]
}

// Status returns the command's status without blocking. Seeing [Complete]
// orders memory as a wait does, but does not count as reporting the error.
func (e *Event) Status() Status {
	s := e.signal()
	if s == nil {
		return Complete
	}
	switch started, complete, _ := s.State(); {
	case complete:
		return Complete
	case started:
		return Running
	}
	return Submitted
}

// Times says when a command was submitted, started and ended. A device's times
// are brought onto the host's clock. Fields may be added.
type Times struct {
	Submit, Start, End time.Time

	_ [0]func() // no unkeyed literals and no ==, so that any field can be added
}

// Times waits as [Event.Wait] does and returns the command's times. Its queue
// must have been made with queue.Profiling.
func (e *Event) Times(ctx context.Context) (t Times, err error) {
	s := e.signal()
	if s == nil {
		return t, port.Invalidf("the zero Event has no times")
	}
	if _, _, _, err = s.Times(); err != nil {
		return t, err
	}
	if err = s.Wait(ctx); err != nil {
		return t, err
	}
	t.Submit, t.Start, t.End, err = s.Times()
	return t, err
}

// Release lets go of the event and its queue. It neither waits for the command
// nor cancels it, and is safe to repeat. Afterwards, waiting for the event or
// depending on it is an error.
func (e *Event) Release() {
	if s := e.signal(); s != nil {
		s.Release()
	}
}
