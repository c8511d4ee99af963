// Package interleave lets a test check a small model of a protocol in every order that its
// threads can run. Memory is sequentially consistent, as Go's atomics and locks make it.
package interleave

import (
	"fmt"
	"slices"
	"strings"
)

// A Step is one atomic action on a state. Do returns the name of the thread's next step, or
// [Next], [Blocked] or [End]. Neighbours with the same name are alternatives, and all are tried.
type Step[S any] struct {
	Name string
	Do   func(*S) (next string)
}

// What a step may return in place of a name.
const (
	Next    = "(next)"    // the step below, or the end if there is none
	Blocked = "(blocked)" // the step cannot be taken now, and its changes are dropped
	End     = "(end)"
)

// If returns one of two steps' names.
func If(condition bool, then, otherwise string) string {
	if condition {
		return then
	}
	return otherwise
}

// A Thread starts at its first step. Unless it is a daemon, it must not stay blocked for ever.
type Thread[S any] struct {
	Name   string
	Daemon bool
	Steps  []Step[S]
}

// Add appends a step.
func (t *Thread[S]) Add(name string, do func(*S) string) {
	t.Steps = append(t.Steps, Step[S]{name, do})
}

// A Rule is something that must be true of a state.
type Rule[S any] struct {
	Name  string
	Holds func(*S) bool
}

// A Model is up to 8 threads, of up to 255 steps each, that share a state.
type Model[S comparable] struct {
	Start   S
	Threads []Thread[S]
	Always  []Rule[S]
	AtRest  []Rule[S] // for states in which no thread can move
}

// Ends is the name of the rule that every thread but a daemon comes to its end.
const Ends = "every thread ends"

// A Violation is a broken rule, and a shortest run that breaks it.
type Violation struct {
	Rule  string
	Trace []string
}

func (v *Violation) String() string {
	return fmt.Sprintf("it is not so that %s, after:\n\t%s", v.Rule, strings.Join(v.Trace, "\n\t"))
}

// A state is the model's own, and the step that each thread is at.
type state[S comparable] struct {
	shared S
	at     [8]uint8
}

// A visit is a state, and the move that first reached it.
type visit[S comparable] struct {
	state[S]
	from         int
	thread, step uint8
}

// Explore visits the states that m can reach, breadth first, until one breaks a rule. It does
// not look for runs that go on for ever.
func (m Model[S]) Explore() (states int, _ *Violation) {
	visits := []visit[S]{{state: state[S]{shared: m.Start}}}
	seen := map[state[S]]bool{visits[0].state: true}
	var now, next state[S]
	for i := 0; i < len(visits); i++ {
		now = visits[i].state
		moved, stuck := false, false
		for t := range m.Threads {
			thread := &m.Threads[t]
			first := int(now.at[t])
			stuck = stuck || first < len(thread.Steps) && !thread.Daemon
			for step, end := first, thread.below(first); step < end; step++ {
				next = now
				name := thread.Steps[step].Do(&next.shared)
				if name == Blocked {
					continue
				}
				moved, next.at[t] = true, uint8(thread.find(name, end))
				if !seen[next] {
					seen[next], visits = true, append(visits, visit[S]{next, i, uint8(t), uint8(step)})
				}
			}
		}
		rule := broken(m.Always, &now.shared)
		if rule == "" && !moved {
			rule = If(stuck, Ends, broken(m.AtRest, &now.shared))
		}
		if rule != "" {
			return len(visits), &Violation{rule, m.trace(visits, i)}
		}
	}
	return len(visits), nil
}

// below returns the step that follows one and its alternatives.
func (t *Thread[S]) below(step int) int {
	end := step
	for end < len(t.Steps) && t.Steps[end].Name == t.Steps[step].Name {
		end++
	}
	return end
}

func (t *Thread[S]) find(name string, below int) int {
	switch name {
	case Next:
		return below
	case End:
		return len(t.Steps)
	}
	for i := range t.Steps {
		if t.Steps[i].Name == name {
			return i
		}
	}
	panic(fmt.Sprintf("interleave: %s has no step %q", t.Name, name))
}

func broken[S any](rules []Rule[S], s *S) string {
	for _, rule := range rules {
		if !rule.Holds(s) {
			return rule.Name
		}
	}
	return ""
}

func (m Model[S]) trace(visits []visit[S], last int) (trace []string) {
	for i := last; i > 0; i = visits[i].from {
		thread := m.Threads[visits[i].thread]
		trace = append(trace, thread.Name+": "+thread.Steps[visits[i].step].Name)
	}
	slices.Reverse(trace)
	return trace
}
