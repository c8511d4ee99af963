package interleave

import "testing"

// Verify fails a test if m can break a rule.
func (m Model[S]) Verify(t *testing.T) {
	t.Helper()
	states, violation := m.Explore()
	if violation != nil {
		t.Fatal(violation)
	}
	t.Logf("%d states", states)
}

// Refute fails a test unless the first rule that m is found to break is a given one.
func (m Model[S]) Refute(t *testing.T, rule string) {
	t.Helper()
	switch states, violation := m.Explore(); {
	case violation == nil:
		t.Fatalf("none of %d states breaks the rule that %s", states, rule)
	case violation.Rule != rule:
		t.Fatalf("want a breach of the rule that %s, but %v", rule, violation)
	}
}
