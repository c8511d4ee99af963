package graph

import (
	"cmp"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/internal/port"
)

// Fusion takes two decisions. Which steps become a batch is settled when a recording is finished.
// Which stores their kernel can do without is settled for each replay, since the program may
// close a buffer, rebind one or replace a step at any time.
//
// A store is transient if only fused kernels use it, and each of them writes what it uses before it
// reads that. It is private to a replay if nothing else can read it either.

// fuseLocked finds the batches of a recording, and its transient stores.
func (r *recording) fuseLocked() {
	steps, holds := r.plan.Steps, r.plan.Holds((*node).mayBlock)
	var parts []part
	for end := len(steps); end > 0; end -= len(parts[len(parts)-1].members) {
		parts = append(parts, r.partEnding(steps[:end], holds))
	}
	for slices.Reverse(parts); len(parts) > 0; {
		b := r.join(parts, holds)
		if parts = parts[len(b.parts):]; len(b.members) > 1 {
			r.batches = append(r.batches, b)
		}
	}
	if len(r.batches) == 0 {
		return
	}
	r.addBatchesLocked()
	for _, used := range r.stores {
		used.transient = true
	}
	for _, st := range r.plan.Steps {
		for _, u := range st.Node.uses {
			r.stores[u.store].transient = r.stores[u.store].transient && st.Node.step.isTransient(u)
		}
	}
	for st, used := range r.stores {
		if used.transient {
			r.transients = append(r.transients, st)
		}
	}
}

// mayBlock reports whether a step runs code that may wait for the program.
func (n *node) mayBlock() bool {
	return n.kind == kindTask || n.cmd != nil && (n.cmd.Op == port.OpNative || n.cmd.Prints())
}

// heldAlike reports whether two steps can be in one batch. All members wait for what any of them does. So they
// must be held up by the same tasks, or else a task that waits for one of them might never end. In order they
// always are.
func (r *recording) heldAlike(a, b *plan.Step[*node], holds map[*plan.Step[*node]]*plan.Hold) bool {
	return r.queue.inOrder || holds[a] == holds[b]
}

// A part is consecutive steps that fuse, or one step by itself.
type part struct {
	members []*step
	fusion  port.Fusion // if there are several
}

// partEnding returns the longest part that ends with the last of some steps.
func (r *recording) partEnding(steps []*plan.Step[*node], holds map[*plan.Step[*node]]*plan.Hold) (p part) {
	first := len(steps) - 1
	for fusion := fusionOf(steps[first].Node.cmd); fusion != nil && first > 0; first-- {
		st, next := steps[first-1], steps[first]
		if st.Node.cmd == nil || !r.heldAlike(st, next, holds) || !fusion.Prepend(st.Node.cmd, slices.Contains(next.Predecessors, st)) {
			break
		}
		p.fusion = fusion
	}
	for _, st := range steps[first:] {
		p.members, st.Node.step.fusion = append(p.members, st.Node.step), p.fusion
	}
	return p
}

func fusionOf(cmd *port.Command) port.Fusion {
	if cmd == nil || cmd.Fusible == nil {
		return nil
	}
	return cmd.Fusible.Fusion()
}

// isTransient reports whether a step's use of a store leaves that transient. A step that can be
// replaced is taken at its word, since its replacement may do all that its accessors allow.
func (st *step) isTransient(u use) bool {
	if st.fusion == nil {
		return false
	}
	definer := st.fusion.Definer(u.buffer)
	return definer != nil && (definer != st.command || !st.replaceable || !u.mode.Keeps())
}

// fusedCommands keeps the commands of a recording's batches, for as long as the same stores are private.
type fusedCommands struct {
	mu       sync.Mutex // is held to compile, and so no running command may want it
	private  map[port.Store]bool
	commands []*port.Command
}

// fuseReplayLocked gives a replay the commands of the batches. That may compile them, so it lets go of the
// lock. Meanwhile the replay counts as one that has yet to end, so that closing the recording leaves them alone.
func (r *recording) fuseReplayLocked(replay *port.Replay, rebound rebinding) {
	if len(r.batches) == 0 {
		return
	}
	r.replays++
	r.mu.Unlock()
	replay.Batches = r.commandsFor(replay, rebound)
	r.mu.Lock()
	r.replays--
	r.forgetLocked()
}

// commandsFor returns the command of each batch in a replay, or nil for one that has none.
func (r *recording) commandsFor(replay *port.Replay, rebound rebinding) []*port.Command {
	f := &r.fused
	f.mu.Lock()
	defer f.mu.Unlock()
	isPrivate := func(st *store) bool { return rebound[st] == nil && st.onlyRecorded() }
	if f.commands == nil || slices.ContainsFunc(r.transients, func(st *store) bool { return isPrivate(st) != f.private[st] }) {
		f.private, f.commands = map[port.Store]bool{}, nil
		for _, st := range r.transients {
			f.private[st] = isPrivate(st)
		}
		for _, b := range r.batches {
			f.commands = append(f.commands, b.command(nil, f.private))
		}
	}
	if len(replay.Replaces) == 0 {
		return f.commands
	}
	with, changed := replacements(replay), map[*batch]bool{}
	for st := range with {
		changed[st.batch] = true
	}
	commands := slices.Clone(f.commands)
	for i, b := range r.batches {
		if changed[b] {
			commands[i] = b.command(with, f.private)
		}
	}
	return commands
}

// command returns that of a batch in which some steps may be replaced, or nil. Then the members will do.
func (b *batch) command(replacements map[*step]*port.Command, private map[port.Store]bool) *port.Command {
	commands := make([]*port.Command, len(b.parts))
	for i, p := range b.parts {
		if f := p.fusionWith(replacements); f != nil {
			if cmd, err := f.Command(func(st port.Store) bool { return private[st] }); err == nil {
				commands[i] = cmd
			}
		}
	}
	cmd := commands[0]
	if b.sequence != nil {
		cmd = b.sequenceOf(commands, replacements)
	}
	if cmd != nil {
		cmd.Name = b.leader.Node.name
	}
	return cmd
}

// fusionWith returns that of a part in which some steps may be replaced, or nil if they do not fuse.
func (p part) fusionWith(replacements map[*step]*port.Command) (f port.Fusion) {
	if p.fusion == nil || !slices.ContainsFunc(p.members, func(st *step) bool { return replacements[st] != nil }) {
		return p.fusion
	}
	for _, member := range slices.Backward(p.members) {
		cmd := cmp.Or(replacements[member], member.command)
		if f == nil {
			if f = fusionOf(cmd); f == nil {
				return nil
			}
		} else if !f.Prepend(cmd, true) {
			return nil
		}
	}
	return f
}

// onlyRecorded reports whether the program can reach a store only through one recording.
func (st *store) onlyRecorded() bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.closed && st.pins == 1
}
