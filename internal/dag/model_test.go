package dag

import (
	"fmt"
	"testing"

	"github.com/sluice/sluice/internal/interleave"
)

// In these models a step is one atomic operation, or one critical section. No section has
// more than one effect that can be seen without its lock.

const next, blocked, end = interleave.Next, interleave.Blocked, interleave.End

var either = interleave.If

// A flaw is a departure from the real code, which the explorer must find wrong.
type flaw string

const (
	sound           flaw = ""
	oneLook         flaw = "the generation is not checked again under the lock"
	lateGeneration  flaw = "Close starts the next generation after it unlocks"
	eagerCount      flaw = "Follow counts each edge at once"
	signalThenLook  flaw = "Signal reads the count after it has changed it"
	listKept        flaw = "Close leaves its successors listed"
	noWithdrawal    flaw = "a cancelled Wait leaves its bell with the vertex"
	noDrain         flaw = "a Wait that is cancelled too late does not take the ring"
	blindWithdrawal flaw = "a cancelled Wait withdraws whichever bell is there"
)

const (
	neverEarly = "a vertex is not ready before its dependencies are met"
	neverTwice = "a vertex is ready at most once for each Arm"
	atLast     = "a vertex becomes ready"
	truthful   = "Wait reports completion only of what is complete"
)

// edges is a successor that follows sources 0 and 1. Once it is ready it goes round again, to
// follow the next generation of source 0 and to expect a signal.
type edges struct {
	generation, listed, taken   [2]int8
	pending, expected           int8
	armed, ready                int8
	reused, promised, signalled bool
}

func (s *edges) own(ready bool) {
	if ready {
		s.ready++
	}
}

type edgeThread struct {
	interleave.Thread[edges]
	flaw flaw
}

func (t *edgeThread) when(name string, holds func(*edges) bool) {
	t.Add(name, func(s *edges) string { return either(holds(s), next, blocked) })
}

func (t *edgeThread) follow(source int, generation int8, then string) {
	name := fmt.Sprintf("follow %d.%d", source, generation)
	t.Add(name, func(s *edges) string { return either(s.generation[source] != generation, then, next) })
	t.Add(name+": link", func(s *edges) string {
		if s.generation[source] == generation || t.flaw == oneLook {
			s.listed[source]++
			if t.flaw == eagerCount {
				s.pending++
			} else {
				s.expected++
			}
		}
		return then
	})
}

func (t *edgeThread) arm(name string) {
	t.Add(name, func(s *edges) string {
		s.armed++
		s.pending += s.expected
		s.own(s.pending == 0 || s.expected == 0 && t.flaw != eagerCount)
		s.expected = 0
		return next
	})
}

func (t *edgeThread) close(name string, source int) {
	t.Add(name, func(s *edges) string {
		if s.taken[source] = s.listed[source]; t.flaw != listKept {
			s.listed[source] = 0
		}
		if t.flaw != lateGeneration {
			s.generation[source]++
		}
		return next
	})
	if t.flaw == lateGeneration {
		t.Add(name+": next generation", func(s *edges) string { s.generation[source]++; return next })
	}
	t.Add(name+": signal", func(s *edges) string {
		if s.taken[source] > 0 {
			s.taken[source]--
			s.pending--
			s.own(s.pending == 0 && t.flaw != signalThenLook)
			return either(s.taken[source] > 0, name+": signal", next)
		}
		return next
	})
	if t.flaw == signalThenLook {
		t.Add(name+": look", func(s *edges) string { s.own(s.pending == 0 && s.armed > 0); return next })
	}
}

func edgeModel(f flaw) interleave.Model[edges] {
	adder, first, second := edgeThread{flaw: f}, edgeThread{flaw: f}, edgeThread{flaw: f}
	adder.Name, first.Name, second.Name = "adder", "source 0", "source 1"
	// A successor that is never ready holds these up, and the rule for rest then says so.
	adder.Daemon, first.Daemon, second.Daemon = true, true, true

	adder.follow(0, 0, "follow 1.0")
	adder.follow(1, 0, "arm")
	adder.arm("arm")
	adder.when("own it again", func(s *edges) bool { return s.ready > 0 && s.reused })
	adder.follow(0, 1, "expect")
	adder.Add("expect", func(s *edges) string { s.expected, s.promised = s.expected+1, true; return next })
	adder.arm("arm again")

	first.close("close", 0)
	first.Add("reuse", func(s *edges) string { s.reused = true; return next })
	first.when("wait for the successor", func(s *edges) bool { return s.ready > 0 })
	first.close("close again", 0)

	second.close("close", 1)
	second.when("be expected", func(s *edges) bool { return s.promised })
	second.Add("signal", func(s *edges) string {
		s.pending, s.signalled = s.pending-1, true
		s.own(s.pending == 0)
		return next
	})

	return interleave.Model[edges]{
		Threads: []interleave.Thread[edges]{adder.Thread, first.Thread, second.Thread},
		Always: []interleave.Rule[edges]{
			{Name: neverTwice, Holds: func(s *edges) bool { return s.ready <= s.armed }},
			{Name: neverEarly, Holds: func(s *edges) bool {
				return s.generation[0] >= s.ready && (s.ready < 1 || s.generation[1] == 1) && (s.ready < 2 || s.signalled)
			}},
		},
		AtRest: []interleave.Rule[edges]{{Name: atLast, Holds: func(s *edges) bool { return s.ready == 2 && s.pending == 0 }}},
	}
}

func TestInEveryOrderASuccessorIsReadyOnceAndOnTime(t *testing.T) { edgeModel(sound).Verify(t) }

func TestFlawsInTheEdgesAreFound(t *testing.T) {
	for f, rule := range map[flaw]string{
		oneLook:        atLast,
		lateGeneration: atLast,
		eagerCount:     neverTwice,
		signalThenLook: neverTwice,
		listKept:       neverEarly,
	} {
		t.Run(string(f), func(t *testing.T) { edgeModel(f).Refute(t, rule) })
	}
}

// waits is a vertex that completes twice, and two goroutines that wait for both generations,
// each with one bell. The first wait of one of them can be cancelled.
type waits struct {
	generation        int8
	watchers, taken   watching
	rung              [2]bool // each waiter's bell
	onRest            [2]bool // the waiter listens to the shared channel, and not to its bell
	restClosed        [2]bool // of each generation
	reused, cancelled bool
	lied              bool
}

type watching struct {
	first int8 // one more than the number of a waiter, or zero
	rest  bool
}

func addWait(t *interleave.Thread[waits], f flaw, id, generation int8, cancellable bool) {
	name := fmt.Sprint("wait for ", generation)
	returned := name + ": return"
	done := func(s *waits) bool { return s.generation != generation }
	receive := func(s *waits) string {
		if s.onRest[id] && !s.restClosed[generation] || !s.onRest[id] && !s.rung[id] {
			return blocked
		}
		s.rung[id], s.lied = s.rung[id] && s.onRest[id], s.lied || !done(s)
		return returned
	}
	t.Add(name, func(s *waits) string { return either(done(s), returned, next) })
	t.Add(name+": register", func(s *waits) string {
		if done(s) && f != oneLook {
			return returned
		}
		if s.onRest[id] = s.watchers.first != 0; s.onRest[id] {
			s.watchers.rest = true
		} else {
			s.watchers.first = id + 1
		}
		return next
	})
	if cancellable {
		tooLate := either(f == noDrain, returned, name+": receive")
		t.Add(name+": select", receive)
		t.Add(name+": select", func(s *waits) string { return either(s.cancelled, next, blocked) })
		t.Add(name+": look", func(s *waits) string { return either(done(s), tooLate, next) })
		t.Add(name+": withdraw", func(s *waits) string {
			if done(s) {
				return tooLate
			}
			if s.watchers.first == id+1 && f != noWithdrawal || f == blindWithdrawal {
				s.watchers.first = 0
			}
			return returned
		})
	}
	t.Add(name+": receive", receive)
	t.Add(returned, func(s *waits) string { return either(generation == 1, end, either(s.reused, next, blocked)) })
}

func waitModel(f flaw) interleave.Model[waits] {
	threads := []interleave.Thread[waits]{{Name: "impatient"}, {Name: "patient"}, {Name: "owner"}, {Name: "canceller"}}
	for generation := range int8(2) {
		addWait(&threads[0], f, 0, generation, generation == 0)
		addWait(&threads[1], f, 1, generation, false)
		owner, name := &threads[2], fmt.Sprint("close ", generation)
		owner.Add(name, func(s *waits) string {
			s.taken, s.watchers, s.generation = s.watchers, watching{}, s.generation+1
			return next
		})
		owner.Add(name+": ring", func(s *waits) string {
			if id := s.taken.first - 1; id >= 0 {
				if s.rung[id] {
					return blocked
				}
				s.rung[id] = true
			}
			return next
		})
		owner.Add(name+": close the channel", func(s *waits) string {
			s.restClosed[generation], s.taken, s.reused = s.taken.rest, watching{}, true
			return next
		})
	}
	threads[3].Add("cancel", func(s *waits) string { s.cancelled = true; return end })
	return interleave.Model[waits]{
		Threads: threads,
		Always:  []interleave.Rule[waits]{{Name: truthful, Holds: func(s *waits) bool { return !s.lied }}},
	}
}

func TestInEveryOrderAWaiterIsWokenAndNotBeforeTime(t *testing.T) { waitModel(sound).Verify(t) }

func TestFlawsInWaitingAreFound(t *testing.T) {
	for f, rule := range map[flaw]string{
		oneLook:         interleave.Ends,
		blindWithdrawal: interleave.Ends,
		noWithdrawal:    truthful,
		noDrain:         truthful,
	} {
		t.Run(string(f), func(t *testing.T) { waitModel(f).Refute(t, rule) })
	}
}
