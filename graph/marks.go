package graph

import "github.com/sluice/sluice/internal/interval"

// A mark is on the bytes of a store that a failed command was to write. The zero
// mark is none.
type mark struct {
	fault   *fault
	touched bool // the command had started, so the contents are unknown
}

// stops reports whether the mark keeps n from reading. Data that was not touched
// is good again for whatever is submitted after the failure has been reported.
func (m mark) stops(n *node) bool { return m.fault != nil && (m.touched || !m.fault.knownTo(n)) }

// markOn returns the failure that has spoiled data which n needs, if any.
func markOn(n *node) *fault {
	for i := range n.cmd.Accesses {
		a := &n.cmd.Accesses[i]
		marks := a.Store.(*store).marks
		if marks == nil || !a.Mode.Keeps() || a.Span.Len() == 0 {
			continue
		}
		for _, m := range marks.All(a.Span) {
			if m.stops(n) {
				return m.fault
			}
		}
	}
	return nil
}

// addMarks marks what a failed node was to write. Its mark replaces any but a worse one.
func (s *scheduler) addMarks(n *node) {
	for st, span := range writes(n) {
		if st.marks == nil {
			st.marks = new(interval.Map[mark])
			st.marks.Init(st.size, mark{})
			s.review(st)
		}
		interval.Update(st.marks, span, func(old mark) mark {
			if old.touched && !n.touched {
				return old
			}
			return mark{n.cause, n.touched}
		})
	}
}

// clearMarks removes the marks on what a node has written. It either overwrote
// them or was not stopped by them, and so no later node would be.
func (s *scheduler) clearMarks(n *node) {
	for st, span := range writes(n) {
		if st.marks == nil {
			continue
		}
		interval.Update(st.marks, span, func(mark) mark { return mark{} })
		if m := st.marks.Only(st.whole()); m != nil && m.fault == nil {
			st.marks = nil
			s.review(st)
		}
	}
}
