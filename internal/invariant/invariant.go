// Package invariant asserts what the scheduler's code takes for granted. The checks
// are on under the race detector or the build tag "invariants", and otherwise cost nothing.
package invariant

// Check panics unless a rule holds. Guard a condition that is costly with [Enabled].
func Check(holds bool, rule string) {
	if Enabled && !holds {
		panic("sluice: broken invariant: " + rule)
	}
}
