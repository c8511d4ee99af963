package graph

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/observe"
	"github.com/sluice/sluice/internal/port"
)

// A signal is the state of an event. Its handle is a child of its queue's, which
// is how an event retains its queue; nothing leads from the queue to it but the
// node, while that is incomplete.
type signal struct {
	// These are set once.
	queue      *queue
	name, site string
	node       ref
	handle     *cleanup.Ref

	waiters []*waiter
	done    chan struct{} // made when asked for

	started, completed, released atomic.Bool

	// These are set before completed.
	fault              *fault
	err                error
	submit, start, end time.Duration
}

var errEventReleased = fmt.Errorf("the event is %w: it has been released", ErrClosed)

func newSignal(n *node) *signal { return &signal{queue: n.queue, name: n.cmd.Label(), site: n.site} }

func (sig *signal) attach(n *node) {
	sig.node = n.ref()
	sig.handle = n.s.handles.Add(cleanup.Event, (*eventHandle)(sig), sig.queue.handle)
}

// An eventHandle is a signal as the tree of handles sees it.
type eventHandle signal

func (*eventHandle) Release() error { return nil }

func (h *eventHandle) String() string {
	if h.queue == h.queue.s.internal {
		return "user event" + at(h.site)
	}
	return fmt.Sprintf("event of command %q on queue %v%s", h.name, h.queue, at(h.site))
}

func (sig *signal) complete(n *node) {
	if sig.fault, sig.err = n.cause, n.err; n.timed {
		if n.end == 0 { // it had nothing to run, or did not return
			n.end = now()
		}
		sig.submit, sig.start, sig.end = n.submit, cmp.Or(n.start, n.end), n.end
	}
	sig.completed.Store(true)
	if n.s.releaseAll(&sig.waiters); sig.done != nil {
		n.s.later(closeDone(sig.done))
	}
}

type closeDone chan struct{}

func (c closeDone) act() bool {
	close(c)
	return true
}

// Wait implements port.Signal.
func (sig *signal) Wait(ctx context.Context) (err error) {
	if ctx == nil {
		return errNilContext
	}
	if sig.released.Load() {
		return errEventReleased
	}
	s := sig.queue.s
	t := s.termsOf(ctx)
	s.lock()
	if !sig.completed.Load() {
		w := s.newWaiter()
		w.node, sig.waiters = sig.node, append(sig.waiters, w)
		if err = s.await(&t, w); err != nil {
			forget(&sig.waiters, w)
		}
		s.freeWaiter(w)
	}
	if err == nil && sig.fault != nil {
		err = sig.err
		s.reportOne(sig.fault, sig.queue)
	}
	s.endWait(sig.queue)
	return err
}

var alreadyDone = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

// Done implements port.Signal.
func (sig *signal) Done() <-chan struct{} {
	s := sig.queue.s
	s.lock()
	defer s.unlock()
	if sig.completed.Load() {
		return alreadyDone
	}
	if sig.done == nil {
		sig.done = make(chan struct{})
	}
	return sig.done
}

// State implements port.Signal. It needs no lock.
func (sig *signal) State() (started, complete bool, err error) {
	if sig.completed.Load() {
		return true, true, sig.err
	}
	return sig.started.Load(), false, nil
}

// Times implements port.Signal. It needs no lock.
func (sig *signal) Times() (submit, start, end time.Time, err error) {
	if !sig.queue.profiling {
		return submit, start, end, port.Invalidf("only the events of a queue made with queue.Profiling have times")
	}
	if sig.completed.Load() {
		submit, start, end = observe.Epoch.Add(sig.submit), observe.Epoch.Add(sig.start), observe.Epoch.Add(sig.end)
	}
	return submit, start, end, nil
}

// Release implements port.Signal. It needs no lock.
func (sig *signal) Release() {
	sig.released.Store(true)
	sig.handle.Close()
}

// newUserEvent takes the lock.
func (s *scheduler) newUserEvent() (port.Signal, func(error)) {
	sig := &signal{queue: s.internal}
	if s.config.debug {
		sig.site = callSite()
	}
	s.lock()
	defer s.unlock()
	if s.closing {
		return settledSignal{errGraphClosed}, func(error) {}
	}
	n := s.takeNode()
	n.more().signal, n.site, n.stage = sig, sig.site, stageStarted
	s.admitInternal(n, kindUser)
	return sig, func(err error) {
		s.lock()
		defer s.unlock()
		if sig.node.live() {
			s.setUserEvent(n, err)
		}
	}
}

// setUserEvent reports an error only through the commands that it skips.
func (s *scheduler) setUserEvent(n *node, err error) {
	if err != nil {
		n.err, n.cause = err, &fault{err: err}
	}
	s.complete(n)
}

// A settledSignal is an event that is of no command, and only gives an error.
type settledSignal struct{ err error }

func (s settledSignal) Wait(context.Context) error                 { return s.err }
func (settledSignal) Done() <-chan struct{}                        { return alreadyDone }
func (s settledSignal) State() (started, complete bool, err error) { return true, true, s.err }
func (s settledSignal) Times() (submit, start, end time.Time, err error) {
	return submit, start, end, s.err
}
func (settledSignal) Release() {}

// checkEvent returns why a command on q cannot depend on an event.
func (s *scheduler) checkEvent(q *queue, after port.Signal) error {
	switch after := after.(type) {
	case *step:
		if after.recording != q.recording {
			return port.Invalidf("the event of a recorded command means nothing outside its recording")
		}
	case *signal:
		switch {
		case q.recording != nil:
			return port.Invalidf("a recorded command cannot depend on an event from outside: let the replay do that")
		case after.queue.s != s:
			return port.Invalidf("an event belongs to another graph")
		case after.released.Load():
			return errEventReleased
		}
	case settledSignal:
		return after.err
	}
	return nil
}

// nodeOf returns the node of an event that has passed checkEvent.
func nodeOf(after port.Signal) ref {
	if recorded, ok := after.(*step); ok {
		return recorded.node.ref()
	}
	return after.(*signal).node
}

// faultOf returns how the command of such an event has failed, if it has.
func faultOf(after port.Signal) *fault {
	if recorded, ok := after.(*step); ok {
		return recorded.fault
	}
	return after.(*signal).fault
}
