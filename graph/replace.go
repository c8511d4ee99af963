package graph

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/internal/port"
)

// replaceLocked returns the uses that a replay's replacements have and its recording has not. It refuses
// a replacement for which the recorded edges would not do.
func (r *recording) replaceLocked(replay *port.Replay, rebound rebinding) (uses []use, err error) {
	var with map[*step]*port.Command
	for _, replace := range replay.Replaces {
		recorded, ok := replace.Step.(*step)
		if !ok || recorded.recording != r {
			return nil, port.Invalidf("the command to replace is not in the recording")
		}
		if old := recorded.command; !interchangeable(old, replace.With) {
			return nil, port.Invalidf("the replacement for %q must be a %v with as many accessors, in the same modes, and name no event", old.Label(), old.Op)
		}
	}
	for _, replace := range replay.Replaces {
		st, first := replace.Step.(*step), len(uses)
		if uses, err = st.appendNewUses(uses, replace.With, rebound); err != nil {
			return nil, err
		}
		if len(uses) == first {
			continue
		}
		if with == nil {
			with = replacements(replay)
		}
		if other := r.unorderedLocked(st, uses[first:], with, rebound); other != nil {
			return nil, port.Invalidf("the replacement for %q would share data with %q, and the recording does not order the two",
				st.command.Label(), other.command.Label())
		}
	}
	return uses, nil
}

func replacements(replay *port.Replay) map[*step]*port.Command {
	with := map[*step]*port.Command{}
	for _, replace := range replay.Replaces {
		with[replace.Step.(*step)] = replace.With
	}
	return with
}

func interchangeable(old, with *port.Command) bool {
	if old.Op != with.Op || len(with.After) > 0 || len(old.Accesses) != len(with.Accesses) {
		return false
	}
	for i := range old.Accesses {
		if old.Accesses[i].Mode != with.Accesses[i].Mode {
			return false
		}
	}
	return true
}

// appendNewUses appends those in which a replacement differs from a step. The buffers that it names must be open.
func (st *step) appendNewUses(uses []use, with *port.Command, rebound rebinding) ([]use, error) {
	for i := range with.Accesses {
		// A running replay may be changing the other fields of the step's.
		old, a := st.command.Accesses[i].Buffer, &with.Accesses[i]
		if old.Store == a.Buffer.Store && old.Shape == a.Buffer.Shape {
			continue
		}
		u, _, err := rebound.place(use{a.Buffer.Store.(*store), a.Buffer, a.Mode})
		if err == nil && with.OnHost() {
			_, err = u.store.memory.Host()
		}
		if err != nil {
			return nil, err
		}
		uses = append(uses, u)
	}
	return uses, nil
}

// unorderedLocked returns a step that conflicts with some uses of another, and runs neither before nor after it.
func (r *recording) unorderedLocked(st *step, uses []use, with map[*step]*port.Command, rebound rebinding) *step {
	before, after := map[*plan.Step[*node]]bool{&st.Step: true}, map[*plan.Step[*node]]bool{&st.Step: true}
	for _, other := range slices.Backward(r.plan.Steps) {
		for _, p := range other.Predecessors {
			before[p] = before[p] || before[other]
		}
	}
	for _, other := range r.plan.Steps {
		after[other] = after[other] || slices.ContainsFunc(other.Predecessors, func(p *plan.Step[*node]) bool { return after[p] })
		cmd := cmp.Or(with[other.Node.step], other.Node.step.command)
		if before[other] || after[other] || cmd == nil {
			continue
		}
		for i := range cmd.Accesses {
			b := cmd.Accesses[i].Buffer
			theirs, _, _ := rebound.place(use{b.Store.(*store), b, cmd.Accesses[i].Mode})
			if slices.ContainsFunc(uses, theirs.conflicts) {
				return other.Node.step
			}
		}
	}
	return nil
}

func (u use) conflicts(o use) bool {
	return u.store == o.store && (u.mode.Writes() || o.mode.Writes()) && u.buffer.Shape.Overlaps(&o.buffer.Shape)
}
