package graph

import (
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/hint"
	"github.com/sluice/sluice/internal/observe"
	"github.com/sluice/sluice/internal/port"
)

// A flight is a node's stay on a device. It implements engine.Owner.
//
// When the command is enqueued, the node leaves the graph: its command goes back to the pool,
// with its accessors and arguments, and its edges to the device's other commands are dropped.
// What stays until it completes is the job, the node's uses, and its edges to the host.
type flight struct {
	engine.Job
	node     *node
	enqueued bool
	// behind is the commands that it followed to the driver, and that may complete after it
	// has ended. Those that simply come before it in its lane are not among them.
	behind []ref
	events []port.Signal // that its command named

	// The pump writes these, and reads them for the commands that follow.
	ticket engine.Ticket
	late   bool // it may complete some time after it has ended
}

// takeFlight returns the node's, which is made when it is first needed.
func (n *node) takeFlight() *flight {
	if n.flight == nil {
		n.flight = &flight{node: n}
		n.flight.Owner = n.flight
	}
	return n.flight
}

// job fills in what the engine must know of a node's command, if that has yet to be done.
func (n *node) job() (_ *engine.Job, first bool) {
	f, owner := n.takeFlight(), n.owner()
	if f.Command != nil {
		return &f.Job, false
	}
	f.Command, f.Queue, f.Timed = n.cmd, &n.queue.lanes, n.trace.timed()
	f.Order, f.Cancel = uint64(owner.order)<<32|uint64(n.order), owner.queue.ended
	if owner.queue.device == n.queue.device {
		f.Queue = &owner.queue.lanes
	}
	if n.leads() && !n.cmd.Empty() {
		f.Sequence = n.step.batch.sequence
	}
	return &f.Job, true
}

// claim reports whether a node has its memory on its device, needs none or has failed. If not, it is waiting for that.
func (c *cascade) claim(n *node) bool {
	if n.kind != kindDevice || n.failed() {
		return true
	}
	j, first := n.job()
	if !first {
		return true
	}
	granted, woke := n.queue.device.Claim(j)
	if c.noteWake(woke); granted {
		return true
	}
	n.Expect(1)
	return n.Arm()
}

// Claimed implements engine.Owner.
func (f *flight) Claimed() (woke bool) {
	n := f.node
	switch n.fail(f.Err); {
	case f.Lost != nil:
		n.stop(f.Lost)
	case isClosed(f.Cancel):
		n.skip(n.interruption())
	}
	return n.Signal() && n.s.advance(n)
}

func (c *cascade) sendToDevice(n *node) {
	j, _ := n.job()
	n.noteStreams()
	c.noteWake(n.queue.device.Submit(j))
}

// followed returns the nodes that one which is not yet enqueued depends on.
func (n *node) followed() []ref {
	if n.step != nil {
		return n.step.followed()
	}
	return n.Predecessors()
}

// events returns those that a command named.
func (n *node) events() []port.Signal {
	switch {
	case n.step != nil:
		return n.step.command.After // not those of a command that replaces it
	case n.cmd != nil:
		return n.cmd.After
	}
	return n.flight.events
}

// Issuing implements engine.Owner.
func (f *flight) Issuing() bool {
	n := f.node
	if cause := n.interruption(); cause != nil {
		n.skip(cause)
		return false
	}
	for _, r := range n.followed() {
		r.Inspect(func(before *node) { f.After = append(f.After, before.flight.ticket) })
	}
	n.announce()
	return true
}

// Awaited implements engine.Owner. The first few commands that follow are the pump's next, so
// it starts to fetch them from their submitter's core.
func (f *flight) Awaited() (followed, watched bool) {
	n := f.node
	watched = n.signal != nil || n.prints()
	if n.leads() && !n.cmd.Empty() {
		return n.step.batch.followed, n.step.batch.watched
	}
	if n.step != nil {
		return len(n.step.Early) > 0, watched || len(n.step.Late) > 0
	}
	const fetched = 3
	followers := 0
	n.Ref().Successors(func(next *node, unmet int) {
		if next.Device != n.Device {
			_, frees := next.chore.(*freeing)
			watched = watched || unmet == 1 && !frees
		} else if followers++; followers <= fetched {
			next.claim()
			next.body.Fetch()
			hint.Of(next.flight).Claim()
		}
	})
	return followers > 0, watched
}

// RunNative implements engine.Owner.
func (f *flight) RunNative(native port.Native) error {
	n, code := f.node, &f.node.s.userCode
	code.running.Inc()
	defer code.running.Dec()
	return port.Isolate(func() error {
		code.enter(n)
		defer code.leave()
		return n.cmd.NativeTask(native)
	})
}

// Enqueued implements engine.Owner.
func (f *flight) Enqueued() (woke bool) {
	n := f.node
	c, d := n.s.borrow(), n.queue.device
	if f.Touched {
		n.wrote(d.Place)
	}
	for _, r := range n.followed() {
		r.Inspect(func(before *node) {
			if before.flight.late || before.flight.ticket.Lane() != f.Ticket.Lane() {
				f.behind = append(f.behind, r)
			}
		})
	}
	f.enqueued, f.ticket, f.late = true, f.Ticket, len(f.behind) > 0 || n.prints()
	if n.leads() {
		n.step.batch.carried = f.Touched
	}
	if n.step != nil {
		c.signalSteps(n.step.Early)
		return c.end()
	}
	if n.s.eager {
		if !d.Info.RunsGo { // such a device has yet to run the command's own code
			c.dropCommand(n)
		}
		n.s.window.Drop(c.stripe)
	}
	n.Enqueue(c.ready)
	return c.end()
}

// dropCommand takes away the command of a node that is enqueued.
func (c *cascade) dropCommand(n *node) {
	f := n.flight
	f.events = append(f.events, n.cmd.After...)
	n.resetCommand()
	c.commands.Put(&c.s.stock.commands, n.cmd)
	n.cmd, n.body, f.Command = nil, hint.Area{}, nil
}

// Ended implements engine.Owner.
func (f *flight) Ended() (woke bool) {
	n := f.node
	if n.fail(f.Err); f.Lost != nil {
		n.stop(f.Lost)
	}
	if t := n.trace; t.timed() && f.Ticket.Lane() > 0 {
		t.start = min(max(f.Start, t.submit), observe.Now())
		t.end = min(max(f.End, t.start), observe.Now())
	}
	n.touched, n.ran = f.Touched, true
	return n.s.advance(n)
}

// enqueued reports whether a device has accepted the node's command.
func (n *node) enqueued() bool { return n.kind == kindDevice && n.flight != nil && n.flight.enqueued }

// settle reports whether all that a device's command depends on is complete. If not, the node
// is waiting for that. One that went to the driver before their fate was known now shares it.
func (n *node) settle() bool {
	if !n.enqueued() {
		return n.await(n.followed())
	}
	if !n.await(n.flight.behind) {
		return false
	}
	if cause := n.spoiler(); cause != nil {
		n.skip(cause)
	}
	return true
}

// await puts back the edges from some commands that met them by being enqueued. It reports
// whether those are all complete. If not, the node is waiting for that.
func (n *node) await(enqueued []ref) bool {
	s := n.s
	if n.Await(enqueued); n.Arm() {
		return true
	}
	s.waits.recheck()
	return false
}

// land ends a flight, whose job has ended or never began.
func (f *flight) land() {
	f.node.queue.device.Release(&f.Job)
	clear(f.behind)
	clear(f.events)
	f.enqueued, f.behind, f.events = false, f.behind[:0], f.events[:0]
}
