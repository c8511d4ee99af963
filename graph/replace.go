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
	var users map[*store][]user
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
		if users == nil {
			users = r.usersLocked(replacements(replay), rebound)
		}
		if other := unordered(st, uses[first:], users); other != nil {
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

// A user is one use by a step.
type user struct {
	use
	step *step
}

// usersLocked returns the uses that each store has in a replay.
func (r *recording) usersLocked(with map[*step]*port.Command, rebound rebinding) map[*store][]user {
	users := map[*store][]user{}
	for _, st := range r.plan.Steps {
		cmd := cmp.Or(with[st.Node.step], st.Node.step.command)
		for i := 0; cmd != nil && i < len(cmd.Accesses); i++ {
			b := cmd.Accesses[i].Buffer
			u, _, _ := rebound.place(use{b.Store.(*store), b, cmd.Accesses[i].Mode})
			users[u.store] = append(users[u.store], user{u, st.Node.step})
		}
	}
	return users
}

// unordered returns a step that conflicts with some uses of another, and runs neither before nor after it.
func unordered(st *step, uses []use, users map[*store][]user) *step {
	var before, after map[*plan.Step[*node]]bool
	for _, u := range uses {
		for _, other := range users[u.store] {
			them := &other.step.Step
			if other.step == st || !u.conflicts(other.use) || slices.Contains(st.Predecessors, them) || slices.Contains(them.Predecessors, &st.Step) {
				continue
			}
			if before == nil {
				before = reach(&st.Step, func(s *plan.Step[*node]) []*plan.Step[*node] { return s.Predecessors })
				after = reach(&st.Step, func(s *plan.Step[*node]) []*plan.Step[*node] { return slices.Concat(s.Early, s.Late) })
			}
			if !before[them] && !after[them] {
				return other.step
			}
		}
	}
	return nil
}

// reach returns all that some edges lead to from a start.
func reach[T comparable](start T, edges func(T) []T) map[T]bool {
	seen := map[T]bool{}
	for stack := []T{start}; len(stack) > 0; {
		at := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; !seen[at] {
			seen[at], stack = true, append(stack, edges(at)...)
		}
	}
	return seen
}

func (u use) conflicts(o use) bool {
	return (u.mode.Writes() || o.mode.Writes()) && u.buffer.Shape.Overlaps(&o.buffer.Shape)
}
