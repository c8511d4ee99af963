package graph

import (
	"slices"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/port"
)

// A rebinding says where one replay has what its recording uses.
type rebinding []move

// A move takes all that is in a span of one store to another offset, in the same store or another.
type move struct {
	from, to *store
	span     interval.Span
	by       int
}

func (m move) target() interval.Span { return m.span.Moved(m.by) }

// suits reports whether a buffer's elements are still aligned once it is moved. Only another element type can fail that.
func (m move) suits(b *port.Buffer) bool {
	return m.by%b.Stride() == 0
}

func newRebinding(rebinds []port.Rebind) (all rebinding) {
	for _, r := range rebinds {
		all = append(all, move{r.Old.Store.(*store), r.New.Store.(*store), r.Old.Span, r.New.Span.Lo - r.Old.Span.Lo})
	}
	return all
}

// of returns the move of a span of a store, and whether it is one of the rebinding's.
func (all rebinding) of(st *store, span interval.Span) (_ move, ok bool) {
	for _, m := range all {
		if m.from == st && m.span.Contains(span) {
			return m, true
		}
	}
	return move{from: st, to: st, span: span}, false
}

// moves reports whether any part of a store is rebound.
func (all rebinding) moves(st *store) bool {
	return slices.ContainsFunc(all, func(m move) bool { return m.from == st })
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

// place returns where a use is in a replay, and whether it is rebound. It is an error if only part of it is.
func (all rebinding) place(u use) (_ use, rebound bool, err error) {
	m, rebound := all.of(u.store, u.buffer.Span)
	if rebound {
		return use{m.to, u.buffer.Moved(m.by), u.mode}, true, nil
	}
	for _, m := range all {
		if m.from == u.store && u.overlaps(m.span) {
			return u, false, port.Invalidf("a command of the recording uses %v both inside and outside the view that is rebound", u.store)
		}
	}
	return u, false, nil
}

func (u use) overlaps(span interval.Span) bool {
	for range u.buffer.Shape.Within(span) {
		return true
	}
	return false
}

// rebind returns the uses of a replay. It refuses what would make the recorded edges wrong: they hold
// only as long as different bytes stay different.
func (r *recording) rebind(all rebinding, uses []use) ([]use, error) {
	for _, u := range r.footprint {
		if !all.moves(u.store) {
			uses = append(uses, u)
		}
	}
	var moved []use
	for i, m := range all {
		used, found := r.stores[m.from], false
		if used == nil {
			return nil, port.Invalidf("the recording does not use %v", m.from)
		}
		if err := all[:i].checkApart(m); err != nil {
			return nil, err
		}
		for _, view := range used.views {
			u, rebound, err := all.place(view)
			switch found = found || m.span.Contains(view.buffer.Span); {
			case err != nil:
				return nil, err
			case m.span.Contains(view.buffer.Span) && !m.suits(view.buffer):
				return nil, port.Invalidf("the recording sees %v as elements of %d bytes, and the view of %v does not start at one", m.from, view.buffer.Elem, m.to)
			case all[:i].moves(m.from): // it has been seen to
			case rebound:
				moved = append(moved, u)
			default:
				uses = append(uses, u)
			}
		}
		if !found {
			return nil, port.Invalidf("the recording does not use this view of %v", m.from)
		}
		if used.onHost {
			if _, err := m.to.memory.Host(); err != nil {
				return nil, err
			}
		}
	}
	for _, m := range all {
		if slices.ContainsFunc(uses, func(u use) bool { return u.store == m.to && u.overlaps(m.target()) }) {
			return nil, m.ambiguous()
		}
	}
	return append(uses, moved...), nil
}

// checkApart refuses a move that has bytes in common with an earlier one.
func (all rebinding) checkApart(m move) error {
	for _, earlier := range all {
		if earlier.from == m.from && (earlier.span.Overlaps(m.span) || earlier.span == m.span) {
			return port.Invalidf("%v is rebound twice", m.from)
		}
		if earlier.to == m.to && earlier.target().Overlaps(m.target()) {
			return m.ambiguous()
		}
	}
	return nil
}

func (m move) ambiguous() error {
	return port.Invalidf("%v would stand for two of the recording's buffers", m.to)
}

// bind points the steps at the stores of a replay, unless the last replay had the same.
func (r *recording) bind(rebound rebinding) error {
	changed := !slices.Equal(r.bound, rebound)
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
