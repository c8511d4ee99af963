package graph

import (
	"fmt"

	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/internal/port"
)

// A replay is a command that uses all that its recording does. When it starts, it sets off the
// roots of the plan, and then waits for the sinks. In between, steps take the same path as any
// command. Each arms itself for the next replay as it completes.

var errRecordingClosed = fmt.Errorf("the recording is %w", ErrClosed)

// registerReplay is register for a replay.
func (n *node) registerReplay() error {
	replay := &n.cmd.Replay
	r := replay.Recording.(*recording)
	switch {
	case r.s != n.s:
		return port.Invalidf("the recording belongs to another graph")
	case n.queue.recording != nil:
		return port.Invalidf("a replay cannot be recorded")
	case len(n.cmd.Accesses) > 0 || len(n.cmd.Scratch) > 0:
		return port.Invalidf("a replay takes its accessors from its recording, and can declare none")
	}
	rebound, uses, err := r.rebind(replay.Rebinds, n.uses)
	if err != nil {
		return err
	}
	n.uses = uses
	for _, rebind := range replay.Rebinds { // these use no bytes, but must be open
		n.uses = append(n.uses, use{rebind.New.Store.(*store), &port.Buffer{Store: rebind.New.Store, Parent: rebind.New}, port.Read})
	}
	n.replays = r

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return errRecordingClosed
	}
	replaced, err := r.replaceLocked(replay, rebound)
	if err != nil {
		return err
	}
	// Which kernels can be fused was settled for the recorded views.
	if n.uses = append(n.uses, replaced...); len(replaced) > 0 {
		replay.Batches = make([]*port.Command, len(r.batches))
	} else if r.fuseReplayLocked(replay, rebound); r.closed {
		return errRecordingClosed
	}
	if err := n.register(); err != nil {
		return err
	}
	r.last = n.link()
	r.replays++
	return nil
}

// runReplay starts a replay whose dependencies are met, among which is the replay before it.
func (c *cascade) runReplay(n *node) {
	r, replay := n.replays, &n.cmd.Replay
	if n.fail(r.bind(newRebinding(replay.Rebinds))); n.failed() {
		c.finish(n)
		return
	}
	for _, replace := range replay.Replaces {
		replace.Step.(*step).bind(replace.With)
	}
	for i, cmd := range replay.Batches {
		r.batches[i].begin(cmd)
	}
	n.begin()
	n.touched, n.ran = true, true

	r.mu.Lock()
	steps, roots, sinks := r.plan.Steps, r.plan.Roots, r.plan.Sinks
	if r.cursor = 0; len(steps) > 0 {
		r.run = steps[0].Node.Ref()
	}
	r.active.Store(n)
	r.mu.Unlock()
	c.s.logSteps(steps)
	if flow := n.task.Flow; len(steps) > 0 && steps[0].Node.task.Flow != flow {
		for _, st := range steps {
			st.Node.task.Flow = flow
		}
	}

	n.Expect(sinks)
	if n.Arm() {
		c.ready(n)
	}
	for _, root := range roots {
		c.ready(root.Node)
	}
}

// completeStep is complete for a recorded node. It leaves the node as the next replay must find it.
func (c *cascade) completeStep(n *node) {
	st, replay := n.step, n.owner()
	early := st.Early
	if n.enqueued() {
		early = nil
	}
	if failure := n.failure.Load(); failure != nil {
		st.failure.Store(failure.cause)
		replay.failure.CompareAndSwap(nil, failure)
	} else if st.failure.Load() != nil {
		st.failure.Store(nil)
	}
	n.releaseScratch()
	n.resetRun()
	if n.cmd != st.command {
		n.cmd, n.uses = st.command, n.uses[:0]
		n.noteUses()
	}
	n.Expect(len(st.Predecessors))
	n.Arm()
	c.noteWake(n.Close(c.ready))

	c.signalSteps(early)
	c.signalSteps(st.Late)
	if st.Sink() {
		c.signal(replay)
	}
}

func (c *cascade) signalSteps(steps []*plan.Step[*node]) {
	for _, st := range steps {
		c.signal(st.Node)
	}
}

// endReplay takes a replay whose steps are complete, or that has been skipped.
func (n *node) endReplay() {
	if n.failed() && !n.touched { // or else one of its steps has reported
		n.report()
	}
	n.trace.stop()
	r := n.replays
	r.mu.Lock()
	defer r.mu.Unlock()
	r.active.Store(nil)
	r.replays--
	r.forgetLocked()
}

// followed returns a running step's predecessors, as they are in this replay.
func (st *step) followed() []ref {
	self := st.Node.Ref()
	st.refs = st.refs[:0]
	for _, before := range st.Predecessors {
		st.refs = append(st.refs, self.Peer(&before.Node.Vertex))
	}
	return st.refs
}

// successors calls f with what follows a step that is not complete, its replay included.
func (st *step) successors(f func(ref)) {
	self := st.Node.Ref()
	for _, list := range [...][]*plan.Step[*node]{st.Early, st.Late} {
		for _, next := range list {
			f(self.Peer(&next.Node.Vertex))
		}
	}
	f(st.Node.owner().Ref())
}

// unfinished returns the first step that a replay has yet to complete, or else the replay.
func (r *recording) unfinished(replay ref) ref {
	r.mu.Lock()
	defer r.mu.Unlock()
	if active := r.active.Load(); active == nil || active.Ref() != replay {
		return replay
	}
	for ; r.cursor < len(r.plan.Steps); r.cursor++ {
		if step := r.run.Peer(&r.plan.Steps[r.cursor].Node.Vertex); !step.Done() {
			return step
		}
	}
	return replay
}
