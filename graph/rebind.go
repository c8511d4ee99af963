package graph

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/port"
)

// A rebinding says where one replay has what its recording uses. It has each store's moves, in order.
type rebinding map[*store][]move

// A move takes all that is in a span of one store to another offset, in the same store or another.
type move struct {
	from, to *store
	span     interval.Span
	by       int
}

func newMove(r port.Rebind) move {
	return move{r.Old.Store.(*store), r.New.Store.(*store), r.Old.Span, r.New.Span.Lo - r.Old.Span.Lo}
}

func (m move) inverse() move { return move{m.to, m.from, m.span.Moved(m.by), -m.by} }

func newRebinding(rebinds []port.Rebind) rebinding { return collect(rebinds, newMove) }

func collect(rebinds []port.Rebind, moveOf func(port.Rebind) move) (all rebinding) {
	if len(rebinds) > 0 {
		all = rebinding{}
	}
	for _, r := range rebinds {
		m := moveOf(r)
		all[m.from] = append(all[m.from], m)
	}
	for _, moves := range all {
		slices.SortFunc(moves, func(a, b move) int { return cmp.Or(a.span.Lo-b.span.Lo, a.span.Hi-b.span.Hi) })
	}
	return all
}

// stores lists those that are moved, in a fixed order, so that a mistake always gets the same error.
func (all rebinding) stores() []*store {
	if len(all) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Keys(all), func(a, b *store) int { return cmp.Compare(a.id, b.id) })
}

// collision returns a store of which some bytes are moved twice, or nil.
func (all rebinding) collision() *store {
	for _, st := range all.stores() {
		moves := all[st]
		for i := 1; i < len(moves); i++ {
			if a, b := moves[i-1].span, moves[i].span; b.Lo < a.Hi || a == b {
				return st
			}
		}
	}
	return nil
}

// from returns the moves of a store that end at an offset or later.
func (all rebinding) from(st *store, offset int) []move {
	at, _ := slices.BinarySearchFunc(all[st], offset, func(m move, offset int) int { return m.span.Hi - offset })
	return all[st][at:]
}

// of returns the move of a span of a store, and whether it is one of the rebinding's.
func (all rebinding) of(st *store, span interval.Span) (_ move, ok bool) {
	if moves := all.from(st, span.Hi); len(moves) > 0 && moves[0].span.Contains(span) {
		return moves[0], true
	}
	return move{from: st, to: st, span: span}, false
}

// touches reports whether any byte of a use is moved.
func (all rebinding) touches(u use) bool {
	for _, m := range all.from(u.store, u.buffer.Span.Lo) {
		if m.span.Lo >= u.buffer.Span.Hi {
			break
		}
		for range u.buffer.Shape.Within(m.span) {
			return true
		}
	}
	return false
}

// apply points a command's accessors at their places in a replay.
func (all rebinding) apply(cmd *port.Command) {
	for i := range cmd.Accesses {
		a := &cmd.Accesses[i]
		m, _ := all.of(a.Buffer.Store.(*store), a.Buffer.Span)
		if a.Store = m.to; a.Span.Lo != a.Buffer.Span.Lo+m.by { // others may be reading its length
			a.Span = a.Buffer.Span.Moved(m.by)
		}
	}
}

// place returns where a use is in a replay, and whether it is rebound.
func (all rebinding) place(u use) (_ use, rebound bool, err error) {
	switch m, rebound := all.of(u.store, u.buffer.Span); {
	case rebound && m.by%u.buffer.Stride() != 0:
		return u, false, port.Invalidf("the recording sees %v as elements of %d bytes, and the view of %v does not start at one", m.from, u.buffer.Elem, m.to)
	case rebound:
		return use{m.to, u.buffer.Moved(m.by), u.mode}, true, nil
	case all.touches(u):
		return u, false, port.Invalidf("a command of the recording uses %v both inside and outside the view that is rebound", u.store)
	}
	return u, false, nil
}

// rebind returns a replay's rebinding and its uses. It refuses what would make the recorded edges wrong: they hold
// only as long as different bytes stay different.
func (r *recording) rebind(rebinds []port.Rebind, uses []use) (rebinding, []use, error) {
	ambiguous := func(st *store) error { return port.Invalidf("%v would stand for two of the recording's buffers", st) }
	all, targets := newRebinding(rebinds), collect(rebinds, func(r port.Rebind) move { return newMove(r).inverse() })
	if st := all.collision(); st != nil {
		return nil, nil, port.Invalidf("%v is rebound twice", st)
	}
	if st := targets.collision(); st != nil {
		return nil, nil, ambiguous(st)
	}
	for _, u := range r.footprint {
		if all[u.store] == nil {
			uses = append(uses, u)
		}
	}
	var moved []use
	for _, st := range all.stores() {
		var err error
		if uses, moved, err = r.placeViews(st, all, uses, moved); err != nil {
			return nil, nil, err
		}
	}
	if i := slices.IndexFunc(uses, targets.touches); i >= 0 {
		return nil, nil, ambiguous(uses[i].store)
	}
	return all, append(uses, moved...), nil
}

// placeViews appends the recording's uses of a store that is rebound: to one list those that stay, and to another the rest.
func (r *recording) placeViews(st *store, all rebinding, stay, moved []use) (_, _ []use, err error) {
	used, needed := r.stores[st], map[move]bool{}
	if used == nil {
		return nil, nil, port.Invalidf("the recording does not use %v", st)
	}
	for _, view := range used.views {
		u, rebound, err := all.place(view)
		if err == nil && rebound && used.onHost {
			_, err = u.store.memory.Host()
		}
		if err != nil {
			return nil, nil, err
		}
		if m, _ := all.of(st, view.buffer.Span); rebound {
			moved, needed[m] = append(moved, u), true
		} else {
			stay = append(stay, u)
		}
	}
	if len(needed) < len(all[st]) {
		return nil, nil, port.Invalidf("the recording does not use this view of %v", st)
	}
	return stay, moved, nil
}

// bind points the steps at the stores of a replay, unless the last replay had the same.
func (r *recording) bind(rebound rebinding) error {
	changed := !maps.EqualFunc(r.bound, rebound, slices.Equal)
	for st, used := range r.stores {
		if used.onHost && !used.transient {
			memory, err := st.memory.Host()
			if err != nil {
				return err
			}
			changed, used.memory = changed || used.memory != memory, memory
		}
	}
	if r.bound = rebound; !changed {
		return nil
	}
	for _, st := range r.plan.Steps {
		if st.Node.kind != kindChore {
			st.Node.step.bind(st.Node.cmd)
		}
	}
	return nil
}

// bind gives a step a command, pointed at the stores of the replay. In a batch it finds the host's copies
// only if it comes to run, since some may never be needed.
func (st *step) bind(cmd *port.Command) {
	n := st.Node
	st.recording.bound.apply(cmd)
	n.cmd, n.uses = cmd, n.uses[:0]
	if n.noteUses(); cmd.OnHost() && st.batch == nil {
		_ = cmd.Bind() // they have been allocated
	}
}
