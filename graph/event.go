package graph

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/observe"
	"github.com/sluice/sluice/internal/port"
)

// A source is an event that a command has been allowed to depend on.
type source interface {
	link() link
	// fault returns how its command has failed, if that is complete and has.
	fault() *fault.Fault
}

// A signal is the state of an event. Its handle is a child of its queue's, which is how an
// event retains its queue; nothing leads from the queue to it but its node, until that completes.
type signal struct {
	// These are set once.
	queue  *queue
	name   string
	node   link
	trace  *trace
	handle *cleanup.Ref

	started, released atomic.Bool
	failure           *failure // set before the node completes
}

var errEventReleased = fmt.Errorf("the event is %w: it has been released", ErrClosed)

func (n *node) newSignal() *signal {
	n.signal = &signal{queue: n.queue, name: n.name, node: n.link(), trace: n.trace}
	n.signal.handle = n.s.handles.Add(cleanup.Event, (*eventHandle)(n.signal), n.queue.handle)
	return n.signal
}

// An eventHandle is a signal as the tree of handles sees it.
type eventHandle signal

func (*eventHandle) Release() error { return nil }

func (h *eventHandle) String() string {
	if h.queue == h.queue.s.internal {
		return "user event" + at(h.trace.callSite())
	}
	return fmt.Sprintf("event of command %q on queue %v%s", h.name, h.queue, at(h.trace.callSite()))
}

// begin notes that a node is about to run on the host.
func (n *node) begin() {
	n.announce()
	n.trace.begin()
}

// announce tells a node's event, if it has one, that it is running.
func (n *node) announce() {
	if n.signal != nil {
		n.signal.started.Store(true)
	}
}

// settle takes the outcome of a node that is about to complete.
func (sig *signal) settle(n *node) {
	sig.failure = n.failure.Load()
	if t := n.trace; t.timed() { // it may have had nothing to run
		t.end = cmp.Or(t.end, observe.Now())
		t.start = cmp.Or(t.start, t.end)
	}
}

func (sig *signal) link() link { return sig.node }

func (sig *signal) fault() *fault.Fault {
	if !sig.node.Done() || sig.failure == nil {
		return nil
	}
	return sig.failure.cause
}

// Wait implements port.Signal.
func (sig *signal) Wait(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	if sig.released.Load() {
		return errEventReleased
	}
	if err := sig.queue.await(ctx, sig.node.ref); err != nil || sig.failure == nil {
		return err
	}
	sig.queue.s.ledger.Heard(sig.failure.cause, &sig.queue.account)
	return sig.failure.err
}

// Done implements port.Signal.
func (sig *signal) Done() <-chan struct{} { return sig.node.Chan() }

// State implements port.Signal.
func (sig *signal) State() (started, complete bool, err error) {
	if !sig.node.Done() {
		return sig.started.Load(), false, nil
	}
	if sig.failure != nil {
		err = sig.failure.err
	}
	return true, true, err
}

// Times implements port.Signal.
func (sig *signal) Times() (submit, start, end time.Time, err error) {
	if !sig.queue.profiling {
		return submit, start, end, port.Invalidf("only the events of a queue made with queue.Profiling have times")
	}
	if t := sig.trace; sig.node.Done() {
		submit, start, end = observe.Epoch.Add(t.submit), observe.Epoch.Add(t.start), observe.Epoch.Add(t.end)
	}
	return submit, start, end, nil
}

// Release implements port.Signal.
func (sig *signal) Release() {
	sig.released.Store(true)
	sig.handle.Close()
}

// checkEvent returns why a command on q cannot depend on an event.
func (q *queue) checkEvent(after port.Signal) error {
	switch after := after.(type) {
	case *step:
		if after.recording != q.recording {
			return port.Invalidf("the event of a recorded command means nothing outside its recording")
		}
	case *signal:
		switch {
		case q.recording != nil:
			return port.Invalidf("a recorded command cannot depend on an event from outside: let the replay do that")
		case after.queue.s != q.s:
			return port.Invalidf("an event belongs to another graph")
		case after.released.Load():
			return errEventReleased
		}
	case settledSignal:
		return after.err
	}
	return nil
}

// A userEvent is the chore of a node that outside work completes.
type userEvent struct {
	node *node
	site string
	set  atomic.Bool
}

func (s *scheduler) newUserEvent() (port.Signal, func(error)) {
	u := new(userEvent)
	n := s.internal.newChore(u)
	n.trace = s.newTrace(false)
	u.node, u.site = n, n.trace.callSite()
	stripe := n.stripe
	s.internal.lock(stripe, false)
	defer s.internal.unlock(stripe, false)
	if s.closing.Load() {
		return settledSignal{port.ErrGraphClosed}, func(error) {}
	}
	n.logNode()
	sig := n.newSignal()
	n.Expect(1)
	n.Arm()
	s.internal.listLocked(n)
	return sig, u.settle
}

// settle completes the event. An error is reported only through the commands that it skips.
func (u *userEvent) settle(err error) {
	if u.set.Swap(true) {
		return
	}
	n := u.node
	if err != nil {
		n.failure.Store(&failure{err: err, cause: fault.New(err)})
	}
	if n.Signal() {
		n.s.advance(n)
	}
}

func (*userEvent) run(*cascade, *node) bool { return true }

func (u *userEvent) describe() (name, state string) {
	return "a user event" + at(u.site), "has not been set"
}

// A settledSignal is an event that is of no command, and only gives an error.
type settledSignal struct{ err error }

func (s settledSignal) Wait(context.Context) error                 { return s.err }
func (settledSignal) Done() <-chan struct{}                        { return ref{}.Chan() }
func (s settledSignal) State() (started, complete bool, err error) { return true, true, s.err }
func (s settledSignal) Times() (submit, start, end time.Time, err error) {
	return submit, start, end, s.err
}
func (settledSignal) Release() {}
