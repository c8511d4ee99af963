package graph

import (
	"fmt"

	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/invariant"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/throttle"
)

// finish takes a command that has run, or never will. It is called again after each wait,
// until the command can complete.
func (c *cascade) finish(n *node) {
	if n.ran = true; n.kind == kindDevice && !n.settle() {
		return
	}
	if n.touched && n.prints() {
		c.writeStreams(n)
		return
	}
	if b := n.carrier(); b != nil {
		b.share(n)
	}
	switch {
	case n.kind == kindReplay:
		n.endReplay()
	case n.leads():
		n.step.batch.end()
	case n.failed():
		n.report()
	case n.touched:
		n.commit()
	}
	n.logRun()
	c.complete(n)
}

// commit notes the writes of a node that has succeeded. It either overwrote the marks on them
// or was not stopped by them, and so no later node would be.
func (n *node) commit() {
	for _, u := range n.uses {
		if u.mode.Writes() && u.store.marks.Any() {
			u.store.marks.Clear(&u.buffer.Shape)
		}
	}
}

// wrote notes that the only current copy of what a node writes is in one place. On the host that
// counts from just before it runs, and on a device from when it is enqueued.
func (n *node) wrote(at mem.Places) {
	for _, u := range n.uses {
		if u.mode.Writes() && !u.store.memory.OnlyOnHost() {
			u.store.memory.Wrote(&u.buffer.Shape, at)
		}
	}
}

// complete frees what a node owns, and only then lets anyone see that it is complete.
func (c *cascade) complete(n *node) {
	s := c.s
	if invariant.Enabled {
		for _, r := range n.followed() {
			invariant.Check(r.Done(), "a node completes after all that it depends on")
		}
	}
	if n.step != nil {
		c.completeStep(n)
		return
	}
	if n.signal != nil {
		n.signal.settle(n)
	}
	if n.bytes > 0 {
		c.noteWake(n.payer().Charge(-n.bytes))
	}
	if n.kind != kindChore {
		n.resetCommand()
		if s.eager && !n.enqueued() {
			s.window.Drop(c.stripe)
		}
		c.noteWake(n.queue.share.Complete(c.stripe))
	}
	if n.Keep { // for a sweep, which may come at any moment
		if n.kind == kindDevice && n.flight != nil {
			c.noteWake(n.queue.device.Unclaim(&n.flight.Job))
		}
		c.keep(n)
		c.noteWake(n.Close(c.ready))
		return
	}
	n.releaseScratch()
	c.noteWake(n.Close(c.ready))
	c.recycle(n)
}

// payer returns the share of the window that a node's bytes are charged to.
func (n *node) payer() *throttle.Share {
	if f, ok := n.chore.(*freeing); ok {
		return f.payer
	}
	return n.queue.share
}

// A failure is why a node has not succeeded.
type failure struct {
	err     error        // of its own, or else
	cause   *fault.Fault // a failure elsewhere
	skipped bool         // the cause is something that it depends on
}

func (n *node) failed() bool { return n.failure.Load() != nil }

// fail notes an error in running a node, unless that is nil. The first failure counts.
func (n *node) fail(err error) {
	if err != nil {
		n.failure.CompareAndSwap(nil, &failure{err: err})
	}
}

// stop fails a node for a cause that others share, such as a lost device.
func (n *node) stop(cause *fault.Fault) { n.failure.CompareAndSwap(nil, &failure{cause: cause}) }

// skip fails a node because of something that it depends on.
func (n *node) skip(cause *fault.Fault) {
	n.failure.CompareAndSwap(nil, &failure{cause: cause, skipped: true})
}

// report marks what a failed command was to write, and has its queue tell of it. Afterwards
// its failure has both a cause, and the error for its event.
func (n *node) report() {
	ledger, owner, why := &n.s.ledger, n.owner(), n.failure.Load()
	err := &commandError{name: n.label(), site: n.trace.callSite(), skipped: why.skipped, cause: why.err}
	var cause *fault.Fault
	switch {
	case why.err != nil && owner.queue.explains(why.err):
		cause = owner.queue.cancellation
	case why.err != nil:
		cause = fault.New(err)
	default:
		cause = ledger.Renew(why.cause, owner.epoch)
		err.cause = cause.Err
	}
	for _, u := range n.uses {
		if u.mode.Writes() {
			u.store.marks.Add(u.store.memory.Size, &u.buffer.Shape, cause, n.touched)
		}
	}
	ledger.Add(cause, &owner.queue.account, err)
	n.failure.Store(&failure{err: err, cause: cause})
}

// label returns the name of the command that a node is running.
func (n *node) label() string {
	if n.step != nil {
		return n.cmd.Label()
	}
	return n.name
}

// A commandError formats late, because the cause's Error method may be the user's code.
type commandError struct {
	name, site string
	skipped    bool
	cause      error
}

func (e *commandError) Error() string {
	verb := "failed"
	if e.skipped {
		verb = "skipped"
	}
	return fmt.Sprintf("command %q%s %s: %v", e.name, at(e.site), verb, e.cause)
}

func (e *commandError) Is(target error) bool {
	_, byCommand := e.cause.(*commandError)
	return e.skipped && (target == ErrSkipped || target == port.ErrSpoiled && byCommand)
}

func (e *commandError) Unwrap() error { return e.cause }
