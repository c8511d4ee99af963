package clc

import (
	"fmt"
	"go/ast"
	"slices"
)

// skipping is the state of translating control flow around barriers.
//
// PoCL miscompiles, or aborts on, many kernels in which a branch passes a
// barrier by, even if all items take it. So no branch does. Every barrier stands
// at the top level of the body or of a loop, and such a loop has one exit, at
// its head. To jump, the group sets the variable skip to the number of its
// destination. It then hops from one stop to the next, running only the barriers
// and leaving each loop, until a stop clears that number. None clears the code of
// a trap, which the body returns.
type skipping struct {
	hop      string // the label of the next stop
	barriers int
	places   int
	exit     int  // the destination of return
	loops    bool // some loop holds a barrier
	jumps    bool // skip is set otherwise than by a loop's condition
}

// firstPlace is above every code of a trap.
const firstPlace = 100

// place returns a new destination.
func (s *skipping) place() int {
	s.places++
	return firstPlace + s.places - 1
}

func (s *skipping) jump(to any) string {
	s.jumps = true
	return fmt.Sprintf("skip = %v; goto %s;", to, s.hop)
}

func (s *skipping) onward() string { return fmt.Sprintf("if (skip) goto %s;", s.hop) }

func arrive(place int) string { return fmt.Sprintf("if (skip == %d) skip = 0;", place) }

// declareSkip hides the variable from PoCL's optimiser if that would turn jumps
// back into more exits from a loop. Other drivers keep it in a register.
func (f *function) declareSkip() {
	if g := f.phases; g.loops && (g.jumps || g.traps) {
		f.lines = append(f.lines, "#ifdef POCL_DEVICE_ADDRESS_BITS", "volatile", "#endif")
	}
	f.emit("uint skip = 0;")
}

// holdsBarrier reports whether an earlier pass found a barrier in s.
func (f *function) holdsBarrier(s ast.Stmt) bool { return f.phases != nil && f.phases.holders[s] }

// land starts code that runs even while the group skips.
func (f *function) land() {
	if last := len(f.lines) - 1; last >= 0 && f.lines[last] == f.phases.onward() {
		f.lines = f.lines[:last]
	} else {
		f.emit("%s:;", f.phases.hop)
	}
	f.phases.hop = f.fresh("hop")
}

// stop emits lines that run even while the group skips.
func (f *function) stop(lines ...string) {
	f.land()
	f.lines = append(append(f.lines, lines...), f.phases.onward())
	if slices.Contains(lines, barrier) {
		f.phases.barriers++
	}
}

// skippingIf translates an if statement that holds a barrier, but for its init.
func (f *function) skippingIf(s *ast.IfStmt) {
	g := f.phases
	condition, otherwise := bare(f.expr(s.Cond).c), g.place()
	f.emit("if (!(%s)) { %s }", condition, g.jump(otherwise))
	f.block(s.Body.List)
	if s.Else == nil {
		f.stop(arrive(otherwise))
		return
	}
	end := g.place()
	f.emit("skip = %d;", end)
	f.stop(arrive(otherwise))
	f.labeled(s.Else, "")
	f.stop(arrive(end))
}

// skippingSwitch translates the clauses of a switch that holds a barrier.
func (f *function) skippingSwitch(s *ast.SwitchStmt, t *target, chosen string) {
	places, unmatched := make([]int, len(s.Body.List)), t.endPlace
	for i, clause := range s.Body.List {
		if places[i] = f.phases.place(); clause.(*ast.CaseClause).List == nil {
			unmatched = places[i]
		}
	}
	f.phases.jumps = true
	f.emit("skip = %s < 0 ? %d : %d + %[1]s;", chosen, unmatched, places[0])
	for i, clause := range s.Body.List {
		f.stop(arrive(places[i]))
		body := clause.(*ast.CaseClause).Body
		if f.block(body); !fallsThrough(body) {
			f.emit("skip = %d;", t.endPlace)
		}
	}
	f.stop(arrive(t.endPlace))
}

// skippingLoop translates a loop that holds a barrier. The condition may be "".
func (f *function) skippingLoop(t *target, condition func() string, body, post func()) {
	f.phases.loops = true
	f.stop("for (;;) {")
	if c := condition(); c != "" {
		f.emit("if (!(%s)) skip = %d;", c, t.endPlace)
	}
	f.land()
	f.emit("if (skip) break;")
	if body(); t.continued {
		f.stop(arrive(t.nextPlace))
	}
	post()
	f.stop("}", arrive(t.endPlace))
}
