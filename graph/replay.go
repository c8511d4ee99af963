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
	rebound, err := r.checkRebinds(replay.Rebinds)
	if err != nil {
		return err
	}
	for _, u := range r.footprint {
		u.store = rebound.of(u.store)
		n.uses = append(n.uses, u)
	}
	for _, rebind := range replay.Rebinds { // these use no bytes, but must be open
		n.uses = append(n.uses, use{rebind.New.Store.(*store), &port.Buffer{Store: rebind.New.Store}, port.Read})
	}
	n.replays = r
	if err := r.fuse(replay, rebound); err != nil {
		return err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return errRecordingClosed
	}
	if err := n.register(); err != nil {
		return err
	}
	r.last = n.link()
	r.replays++
	return nil
}

// rebinding maps a recording's stores to those that stand for them in one replay.
type rebinding map[*store]*store

func newRebinding(rebinds []port.Rebind) (m rebinding) {
	if len(rebinds) > 0 {
		m = rebinding{}
	}
	for _, r := range rebinds {
		m[r.Old.Store.(*store)] = r.New.Store.(*store)
	}
	return m
}

func (m rebinding) of(st *store) *store {
	if with := m[st]; with != nil {
		return with
	}
	return st
}

func (m rebinding) apply(cmd *port.Command) {
	for i := range cmd.Accesses {
		a := &cmd.Accesses[i]
		a.Store = m.of(a.Buffer.Store.(*store))
	}
}

// checkRebinds refuses what would make the recorded edges wrong: they hold only as long as
// different buffers stay different.
func (r *recording) checkRebinds(rebinds []port.Rebind) (rebinding, error) {
	if len(rebinds) == 0 {
		return nil, nil
	}
	all, olds, news := newRebinding(rebinds), map[*store]bool{}, map[*store]bool{}
	for _, rebind := range rebinds {
		old, with := rebind.Old.Store.(*store), rebind.New.Store.(*store)
		switch used := r.stores[old]; {
		case used == nil:
			return nil, port.Invalidf("the recording does not use %v", old)
		case olds[old]:
			return nil, port.Invalidf("%v is rebound twice", old)
		case news[with], with != old && r.stores[with] != nil && all.of(with) == with:
			return nil, port.Invalidf("%v would stand for two of the recording's buffers", with)
		case used.onHost:
			if _, err := with.memory.Host(); err != nil {
				return nil, err
			}
		}
		olds[old], news[with] = true, true
	}
	return all, nil
}

// checkLocked refuses a replay if the recording is closed, or a replacement does not fit it.
func (r *recording) checkLocked(replay *port.Replay) error {
	if r.closed {
		return errRecordingClosed
	}
	for _, replace := range replay.Replaces {
		recorded, ok := replace.Step.(*step)
		if !ok || recorded.recording != r {
			return port.Invalidf("the command to replace is not in the recording")
		}
		if old := recorded.command; !interchangeable(old, replace.With) {
			return port.Invalidf("the replacement for %q must be a %v with the same accessors, and name no event", old.Label(), old.Op)
		}
	}
	return nil
}

func interchangeable(old, with *port.Command) bool {
	if old.Op != with.Op || len(with.After) > 0 || len(old.Accesses) != len(with.Accesses) {
		return false
	}
	for i := range old.Accesses {
		// A running replay may be changing the other fields.
		a, b := &old.Accesses[i], &with.Accesses[i]
		if a.Buffer.Store != b.Buffer.Store || a.Buffer.Shape != b.Buffer.Shape || a.Mode != b.Mode {
			return false
		}
	}
	return true
}

// runReplay starts a replay whose dependencies are met, among which is the replay before it.
func (c *cascade) runReplay(n *node) {
	r, replay := n.replays, &n.cmd.Replay
	rebound := newRebinding(replay.Rebinds)
	if n.fail(r.bind(rebound)); n.failed() {
		c.finish(n)
		return
	}
	for _, replace := range replay.Replaces {
		st := replace.Step.(*step)
		st.Node.cmd = replace.With
		st.bind(rebound)
	}
	for i, cmd := range replay.Batches {
		r.batches[i].begin(cmd, rebound)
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

	n.Expect(sinks)
	if n.Arm() {
		c.ready(n)
	}
	for _, root := range roots {
		c.ready(root.Node)
	}
}

// bind points the steps at the stores of a replay, unless the last replay had the same.
func (r *recording) bind(rebound rebinding) error {
	changed := false
	for st, used := range r.stores {
		st = rebound.of(st)
		if used.onHost && !used.transient {
			memory, err := st.memory.Host()
			if err != nil {
				return err
			}
			changed, used.memory = changed || used.memory != memory, memory
		}
		changed, used.bound = changed || used.bound != st, st
	}
	if !changed {
		return nil
	}
	for _, st := range r.plan.Steps {
		n := st.Node
		for i := range n.uses {
			n.uses[i].store = rebound.of(n.uses[i].buffer.Store.(*store))
		}
		if n.kind != kindChore {
			n.step.bind(rebound)
		}
	}
	return nil
}

// bind points a step's command at the stores of a replay. In a batch it finds the host's copies
// only if it comes to run, since some may never be needed.
func (st *step) bind(rebound rebinding) {
	cmd := st.Node.cmd
	if rebound.apply(cmd); cmd.OnHost() && st.batch == nil {
		_ = cmd.Bind() // they have been allocated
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
	n.cmd = st.command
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
