package graph

import (
	"slices"

	"github.com/sluice/sluice/internal/driver"
)

// A mark is a span of a store that a failed command was to write.
type mark struct {
	span    driver.Span
	fault   *fault
	touched bool // the command had started, so the contents are unknown
}

// stops reports whether the mark keeps n from reading. Data that was not touched
// is good again for whatever is submitted after the failure has been reported.
func (m *mark) stops(n *node) bool { return m.touched || !m.fault.knownTo(n) }

// markOn returns the failure that has spoiled data which n needs, if any.
func markOn(n *node) *fault {
	for i := range n.cmd.Accesses {
		a := &n.cmd.Accesses[i]
		if !a.Mode.Keeps() {
			continue
		}
		for _, m := range a.Store.(*store).marks {
			if m.span.Overlaps(a.Span) && m.stops(n) {
				return m.fault
			}
		}
	}
	return nil
}

// addMarks marks what a failed node was to write.
func (s *scheduler) addMarks(n *node) {
	for st, span := range writes(n) {
		covered := slices.ContainsFunc(st.marks, func(m mark) bool {
			return m.span.Lo <= span.Lo && span.Hi <= m.span.Hi && (m.touched || !n.touched && m.fault == n.cause)
		})
		if covered {
			continue
		}
		st.cutMarks(span, func(m *mark) bool { return n.touched || !m.stops(n) })
		st.marks = append(st.marks, mark{span, n.cause, n.touched})
		s.review(st)
	}
}

// clearMarks removes the marks on what a node has written. It either overwrote
// them or was not stopped by them, and so no later node would be.
func (s *scheduler) clearMarks(n *node) {
	for st, span := range writes(n) {
		if len(st.marks) > 0 {
			st.cutMarks(span, func(*mark) bool { return true })
			s.review(st)
		}
	}
}

// cutMarks takes a span out of the marks that are chosen.
func (st *store) cutMarks(span driver.Span, chosen func(*mark) bool) {
	for i := range len(st.marks) {
		m := &st.marks[i]
		if !m.span.Overlaps(span) || !chosen(m) {
			continue
		}
		after := *m
		after.span.Lo, m.span.Hi = span.Hi, span.Lo
		if after.span.Len() > 0 {
			st.marks = append(st.marks, after)
		}
	}
	st.marks = slices.DeleteFunc(st.marks, func(m mark) bool { return m.span.Len() <= 0 })
}
