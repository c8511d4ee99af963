package graph

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/internal/port"
)

// On a device with graphs of its own, consecutive parts become one batch, whose command has all their
// launches. Each launch still fails by itself. A batch is kept to what one fence covers, so that the
// steps of one can complete while the device runs the next.

// hasSequences reports whether a recording may join its parts. A drawing or a timeline is to show each kernel.
func (r *recording) hasSequences() bool {
	return r.queue.device != nil && r.queue.device.HasGraphs() && r.s.log == nil
}

// join returns the batch of the first of some parts, and of as many more as can follow it.
func (r *recording) join(parts []part, holds map[*plan.Step[*node]]*plan.Hold) *batch {
	b := &batch{parts: parts[:1], members: slices.Clone(parts[0].members)}
	if !r.hasSequences() || !parts[0].sequential() {
		return b
	}
	inside, launches := map[*plan.Step[*node]]bool{}, parts[0].launches()
	for i, p := range parts[1:] {
		for _, member := range parts[i].members {
			inside[&member.Step] = true
		}
		if !p.sequential() || !r.heldAlike(&b.members[0].Step, &p.members[0].Step, holds) || !p.follows(inside) {
			break
		}
		if launches += p.launches(); launches > driver.MaxUnfenced {
			break
		}
		b.parts, b.members, b.sequence = parts[:i+2], append(b.members, p.members...), cmp.Or(b.sequence, new(engine.Sequence))
	}
	return b
}

func (p part) sequential() bool {
	return !slices.ContainsFunc(p.members, func(st *step) bool { return !st.command.Sequential() })
}

// launches counts those of a part, which are those of its last step even if it is fused.
func (p part) launches() int { return len(p.members[len(p.members)-1].command.Launches) }

// follows reports whether a part would share a lane with some steps even if it were submitted by itself.
func (p part) follows(steps map[*plan.Step[*node]]bool) bool {
	return slices.ContainsFunc(p.members, func(st *step) bool {
		return engine.IsSmall(st.command) || slices.ContainsFunc(st.Predecessors, func(before *plan.Step[*node]) bool { return steps[before] })
	})
}

// sequenceOf returns the command of a batch of several parts, or nil. A part that has no command of its own
// gives those of its steps.
func (b *batch) sequenceOf(commands []*port.Command, replacements map[*step]*port.Command) *port.Command {
	var s port.Sequence
	first := 0
	for i, p := range b.parts {
		own := commands[i : i+1]
		if commands[i] == nil {
			own = nil
			for _, member := range p.members {
				own = append(own, cmp.Or(replacements[member], member.command))
			}
		}
		for j, cmd := range own {
			if !cmd.Sequential() {
				return nil
			}
			s.Append(cmd, first+j)
		}
		first += len(p.members)
	}
	cmd, err := s.Command()
	if err != nil || len(cmd.Launches) > driver.MaxUnfenced {
		return nil
	}
	return cmd
}

// blame notes the error of each member whose launch has failed.
func (b *batch) blame(traps []engine.Trap) {
	for _, t := range traps {
		if member := b.members[b.leader.Node.cmd.Launches[t.Launch].Step]; member.trap == nil {
			member.trap = t.Err
		}
	}
}
