package graph

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/port"
)

// rebound returns the store that stands for st in a replay.
func rebound(rebinds []port.Rebind, st port.Store) port.Store {
	for _, r := range rebinds {
		if r.Old.Store == st {
			return r.New.Store
		}
	}
	return st
}

// planReplay gives a replay the accesses of its recording. It needs no lock, since
// the program gets hold of a recording only when it is finished.
func (n *node) planReplay() error {
	c := n.cmd
	r, rebinds := c.Replay.Recording.(*recording), c.Replay.Rebinds
	switch {
	case r.s != n.s:
		return port.Invalidf("the recording belongs to another graph")
	case n.queue.recording != nil:
		return port.Invalidf("a replay cannot be recorded")
	case len(c.Accesses) > 0 || len(c.Scratch) > 0:
		return port.Invalidf("a replay takes its accessors from its recording, and can declare none")
	}
	for i, rebind := range rebinds {
		if err := r.planRebind(rebind, rebinds[:i], rebinds); err != nil {
			return err
		}
	}
	for _, a := range r.accesses {
		a.Store = rebound(rebinds, a.Store)
		c.Accesses = append(c.Accesses, a)
	}
	if n.weight = unknown; r.script != nil {
		n.weight = r.script.weigh()
	}
	return nil
}

// planRebind refuses what would make the recorded edges wrong: they hold only as
// long as different buffers stay different.
func (r *recording) planRebind(rebind port.Rebind, earlier, all []port.Rebind) error {
	old, with := rebind.Old.Store.(*store), rebind.New.Store.(*store)
	u := r.uses[old]
	switch {
	case u == nil:
		return port.Invalidf("the recording does not use %v", old)
	case slices.ContainsFunc(earlier, func(e port.Rebind) bool { return e.Old.Store == old }):
		return port.Invalidf("%v is rebound twice", old)
	case slices.ContainsFunc(earlier, func(e port.Rebind) bool { return e.New.Store == with }),
		with != old && r.uses[with] != nil && rebound(all, with) == with:
		return port.Invalidf("%v would stand for two of the recording's buffers", with)
	case u.onHost:
		_, err := with.Host()
		return err
	}
	return nil
}

// checkReplay is the part of validate that is for replays.
func (s *scheduler) checkReplay(n *node) error {
	replay := &n.cmd.Replay
	r := replay.Recording.(*recording)
	if r.closed {
		return fmt.Errorf("the recording is %w", ErrClosed)
	}
	for _, rebind := range replay.Rebinds {
		if err := s.checkBuffer(rebind.New.Store.(*store), rebind.New); err != nil {
			return err
		}
	}
	for _, replace := range replay.Replaces {
		recorded, ok := replace.Step.(*step)
		if !ok || recorded.recording != r {
			return port.Invalidf("the command to replace is not in the recording")
		}
		if old := recorded.node.handler.Command(); !interchangeable(old, replace.With) {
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
		if a.Buffer.Store != b.Buffer.Store || a.Span != b.Span || a.Mode != b.Mode {
			return false
		}
	}
	return true
}

// startReplay has a recording run as a script, or else starts its roots. The replay
// then completes with its last step.
func (s *scheduler) startReplay(n *node) {
	replay := &n.cmd.Replay
	r := replay.Recording.(*recording)
	if r.detached != s.detached || !slices.Equal(r.rebinds, replay.Rebinds) {
		r.detached, r.rebinds = s.detached, append(r.rebinds[:0], replay.Rebinds...)
		for _, step := range r.steps {
			bind(step.cmd, r.rebinds)
		}
	}
	if s.scripted(n, r) {
		n.weight = unknown // for push to work out
		s.pool.push(n)
		return
	}
	if n.begin(); n.timed {
		n.start = now()
	}
	r.active, r.left = n, len(r.steps)
	for _, replace := range replay.Replaces {
		step := replace.Step.(*step).node
		step.cmd = replace.With
		bind(step.cmd, r.rebinds)
		step.arm()
	}
	if r.left == 0 {
		s.endReplay(r)
	}
	for _, root := range r.roots {
		s.unblock(root)
	}
}

// bind points a step's accessors at the stores of a replay.
func bind(c *port.Command, rebinds []port.Rebind) {
	for i := range c.Accesses {
		a := &c.Accesses[i]
		if a.Store = rebound(rebinds, a.Buffer.Store); c.OnHost() {
			_ = a.Bind() // planRebind has made the allocation that could fail
		}
	}
}

// arm makes a step's node ready for a run of its command.
func (n *node) arm() {
	site := n.site
	n.resetRare()
	n.classify(n.queue)
	if site != "" {
		n.more().site = site
	}
	// Its dependencies on events stay those that it was recorded with.
	if c := n.handler.Command(); !c.Plain() && len(c.After) > 0 {
		n.plain = false
	}
}

// completeStep is the end of complete for a recorded node.
func (s *scheduler) completeStep(n *node) {
	st := n.step
	r, replay := st.recording, st.recording.active
	if s.log.Timed() {
		s.logStep(n)
	}
	st.fault = nil
	if n.special || n.cmd != n.handler.Command() {
		if st.fault = n.cause; n.cause != nil && replay.cause == nil {
			replay.cause, replay.err = n.cause, n.err
		}
		s.returnResources(n)
		n.cmd = n.handler.Command()
		n.arm()
	}
	if r.queue.device != s.host {
		n.succ = append(n.succ[:0], st.edges...)
	}
	n.pending, n.stage, n.weight = st.pending, stageWaiting, unknown
	s.number(n)
	s.window.progress(replay.seq)
	if r.left--; r.left == 0 {
		s.endReplay(r)
	}
}

func (s *scheduler) endReplay(r *recording) {
	n := r.active
	if r.active = nil; n.timed {
		n.end = now()
	}
	n.touched, n.stage = true, stageEnded
	s.due.push(n)
}
