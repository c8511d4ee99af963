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
// A store is transient if only batches use it, and each of them writes what it uses before it
// reads that. It is private to a replay if nothing else can read it either.

// fuseLocked finds the batches of a recording, and its transient stores.
func (r *recording) fuseLocked() {
	steps, holds := r.plan.Steps, r.plan.Holds((*node).mayBlock)
	for end := len(steps); end > 0; {
		b := r.batchEnding(steps[:end], holds)
		if end -= len(b.members); len(b.members) > 1 {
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

// batchEnding returns the longest batch that ends with the last of some steps, if only that one.
//
// All members wait for what any of them does. So they must be held up by the same tasks, or else
// a task that waits for one of them might never end. In order they always are.
func (r *recording) batchEnding(steps []*plan.Step[*node], holds map[*plan.Step[*node]]*plan.Hold) *batch {
	first := len(steps) - 1
	b := &batch{fusion: fusionOf(steps[first].Node.cmd)}
	for ; b.fusion != nil && first > 0; first-- {
		st, next := steps[first-1], steps[first]
		if st.Node.cmd == nil || !r.queue.inOrder && holds[st] != holds[next] ||
			!b.fusion.Prepend(st.Node.cmd, slices.Contains(next.Predecessors, st)) {
			break
		}
	}
	for _, st := range steps[first:] {
		b.members = append(b.members, st.Node.step)
	}
	return b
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
	if st.batch == nil {
		return false
	}
	definer := st.batch.fusion.Definer(u.buffer)
	return definer != nil && (definer != st.command || !st.replaceable || !u.mode.Keeps())
}

// fusedCommands keeps the commands of a recording's batches, for as long as the same stores are private.
type fusedCommands struct {
	mu       sync.Mutex // is held to compile, and so no running command may want it
	private  map[port.Store]bool
	commands []*port.Command
}

// fuse gives a replay the commands of the batches. That may compile them, and meanwhile the
// replay counts as one that has yet to end, so that closing the recording leaves them alone.
func (r *recording) fuse(replay *port.Replay, rebound rebinding) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.checkLocked(replay); err != nil || len(r.batches) == 0 {
		return err
	}
	r.replays++
	r.mu.Unlock()
	replay.Batches = r.commandsFor(replay, rebound)
	r.mu.Lock()
	r.replays--
	r.forgetLocked()
	return nil
}

// commandsFor returns the command of each batch in a replay, or nil for one that has none.
func (r *recording) commandsFor(replay *port.Replay, rebound rebinding) []*port.Command {
	f := &r.fused
	f.mu.Lock()
	defer f.mu.Unlock()
	isPrivate := func(st *store) bool { return rebound.of(st) == st && st.onlyRecorded() }
	if f.commands == nil || slices.ContainsFunc(r.transients, func(st *store) bool { return isPrivate(st) != f.private[st] }) {
		f.private, f.commands = map[port.Store]bool{}, nil
		for _, st := range r.transients {
			f.private[st] = isPrivate(st)
		}
		for _, b := range r.batches {
			f.commands = append(f.commands, b.command(b.fusion, f.private))
		}
	}
	if len(replay.Replaces) == 0 {
		return f.commands
	}
	with, changed := map[*step]*port.Command{}, map[*batch]bool{}
	for _, replace := range replay.Replaces {
		st := replace.Step.(*step)
		with[st], changed[st.batch] = replace.With, true
	}
	commands := slices.Clone(f.commands)
	for i, b := range r.batches {
		if changed[b] {
			commands[i] = b.command(b.fusionWith(with), f.private)
		}
	}
	return commands
}

// fusionWith returns that of a batch in which some steps are replaced, or nil if they do not fuse.
func (b *batch) fusionWith(replacements map[*step]*port.Command) (f port.Fusion) {
	for _, member := range slices.Backward(b.members) {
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

// command returns that of a fusion, or nil. If a device cannot take it, the members will do.
func (b *batch) command(f port.Fusion, private map[port.Store]bool) *port.Command {
	if f == nil {
		return nil
	}
	cmd, err := f.Command(func(st port.Store) bool { return private[st] })
	if err != nil {
		return nil
	}
	cmd.Name = b.leader.Node.name
	return cmd
}

// onlyRecorded reports whether the program can reach a store only through one recording.
func (st *store) onlyRecorded() bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.closed && st.pins == 1
}
