package graph

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/observe"
	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/internal/port"
)

// A batch is consecutive steps of a recording, its members, whose work one command can do.
//
// That command is run by a step of its own, the leader. The leader waits for all that the members
// wait for outside the batch, and they wait for the leader and for each other. They stay in the
// plan, so each keeps its name, its event, its failure, its marks and its successors.
//
// If the leader's command has run, the members are carried: they go through their turns without
// running, and share its outcome. Otherwise they run as any step does. That is so if a replay has
// no command for the batch, if some member would be skipped, or if the command could not start.
// The leader itself never reports a failure.
type batch struct {
	leader   *step
	members  []*step
	parts    []part           // the members again
	sequence *engine.Sequence // if there are several parts
	// followed and watched are as for engine.Owner, of the members together.
	followed, watched bool

	// The leader sets these in each replay, before it lets the members go on.
	carried bool
	outcome *failure
}

// leads reports whether a node is the leader of a batch.
func (n *node) leads() bool {
	return n.step != nil && n.step.batch != nil && n.step.batch.leader == n.step
}

// carrier returns the batch whose leader has done a node's work in this replay, or nil.
func (n *node) carrier() *batch {
	if n.step == nil || n.step.batch == nil || n.leads() || !n.step.batch.carried {
		return nil
	}
	return n.step.batch
}

// addBatchesLocked gives each of r.batches its leader, and makes the plan again with those in it.
func (r *recording) addBatchesLocked() {
	for _, b := range r.batches {
		for _, member := range b.members {
			member.batch = b
		}
	}
	steps := r.plan.Steps
	r.plan = plan.Plan[*node]{}
	for _, st := range steps {
		st.Early, st.Late = nil, nil
		if b := st.Node.step.batch; b != nil && b.leader == nil {
			r.addLeaderLocked(b)
		}
		r.plan.Add(st, pipelined)
	}
	for _, b := range r.batches {
		for _, member := range b.members {
			b.followed = b.followed || slices.ContainsFunc(member.Early, b.excludes)
			b.watched = b.watched || len(member.Late) > 0
		}
	}
}

func (b *batch) excludes(st *plan.Step[*node]) bool { return st.Node.step.batch != b }

// addLeaderLocked adds a step whose own command is empty, and moves the members' edges to it.
func (r *recording) addLeaderLocked(b *batch) {
	first, n := b.members[0].Node, r.s.newNode()
	n.queue, n.kind, n.Device, n.trace = r.queue, first.kind, first.Device, r.s.newTrace(false)
	n.cmd, n.order = port.NewCommand(), first.order
	n.cmd.Begin(&r.queue.target, n)
	b.leader = r.newStep(n)
	b.leader.batch = b

	var names []string
	known := map[*plan.Step[*node]]bool{}
	for _, member := range b.members {
		names = append(names, member.Node.name)
		for _, before := range member.Predecessors {
			if b.excludes(before) && !known[before] {
				known[before], b.leader.Predecessors = true, append(b.leader.Predecessors, before)
			}
		}
		member.Predecessors = append(slices.DeleteFunc(member.Predecessors, b.excludes), &b.leader.Step)
	}
	r.plan.Add(&b.leader.Step, pipelined)

	if n.name = "fused: " + strings.Join(names, ", "); b.sequence != nil {
		n.name = names[0] + " to " + names[len(names)-1]
	}
	n.cmd.Name = n.name
	n.logNode()
	for _, member := range b.members {
		member.Node.logReason(n.link(), observe.Fused)
	}
}

// begin gives the leader its command for a replay, or nil.
func (b *batch) begin(cmd *port.Command) {
	if b.carried, b.outcome = false, nil; cmd != nil {
		b.leader.bind(cmd)
	}
}

// spoiler returns a failure that would skip some member.
func (b *batch) spoiler() *fault.Fault {
	for _, member := range b.members {
		if f := member.Node.spoiler(); f != nil {
			return f
		}
	}
	return nil
}

// end takes the outcome of a leader that is about to complete.
func (b *batch) end() {
	n := b.leader.Node
	if !n.enqueued() { // or else the members have been told, and have gone on
		b.carried = n.touched
	}
	if f := n.failure.Swap(nil); f != nil && !f.skipped { // each member will find its own spoiler
		b.outcome = f
	}
	if n.flight != nil {
		b.blame(n.flight.Traps)
	}
}

// carry takes a member's turn to run. On a device it has the leader's place in a lane, so the
// steps that follow it can be enqueued at once.
func (c *cascade) carry(n *node, b *batch) {
	if n.kind == kindDevice && b.leader.Node.enqueued() {
		f, led := n.takeFlight(), b.leader.Node.flight
		f.enqueued, f.ticket, f.late, f.behind = true, led.ticket, led.late, append(f.behind, n.followed()...)
		c.signalSteps(n.step.Early)
	}
	c.finish(n)
}

// share gives a carried member its part in the outcome, once the members before it have theirs.
// An error of the whole is that of the first. The others fail with it too, unless they are skipped for it.
func (b *batch) share(n *node) {
	n.touched = true
	trap := n.step.trap
	n.step.trap = nil
	switch f := b.outcome; {
	case f == nil && b.sequence == nil:
	case f == nil:
		if cause := n.spoiler(); cause != nil {
			n.skip(cause)
		}
		n.fail(trap)
	case f.err == nil || n.step == b.members[0]:
		n.failure.Store(f)
	default:
		if cause := n.spoiler(); cause != nil {
			n.skip(cause)
			n.touched = n.kind == kindDevice
		}
		n.fail(f.err)
	}
}
