package plan

import "testing"

func TestStepsHaveTheSameHoldOnlyBehindTheSameBlockingSteps(t *testing.T) {
	var p Plan[bool]
	add := func(blocks bool, after ...*Step[bool]) *Step[bool] {
		s := &Step[bool]{Node: blocks, Predecessors: after}
		p.Add(s, func(_, _ bool) bool { return false })
		return s
	}
	free, a, b := add(false), add(true), add(true)
	afterA := add(false, free, a)
	afterBoth := add(false, afterA, b)
	again := add(false, afterBoth, b, a)
	holds := p.Holds(func(blocks bool) bool { return blocks })
	if holds[free] != nil || holds[afterA] != holds[a] || holds[again] != holds[afterBoth] {
		t.Error("steps that are held up alike have different holds")
	}
	if holds[a] == nil || holds[a] == holds[b] || holds[afterBoth] == holds[a] || holds[afterBoth] == holds[b] {
		t.Error("steps that are held up differently have one hold")
	}
}
