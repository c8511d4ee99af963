package clc

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/emit/text"
	"github.com/sluice/sluice/internal/kir"
)

// skipping is the state of printing the body of a work-group kernel.
//
// PoCL miscompiles, or aborts on, many kernels in which a branch passes a barrier by,
// even if all items take it. So no branch does. Every barrier stands at the top level
// of the body or of a loop, and such a loop has one exit, at its head. To jump, the
// group sets the variable skip to the number of its destination. It then hops from one
// stop to the next, running only the barriers and leaving each loop, until a stop
// clears that number.
//
// An item that fails goes to the end of its phase. After the barrier all see that it
// has, and skip the rest. Phases use two places for that news in turn, so that reading
// one needs no barrier of its own.
type skipping struct {
	hop     string // the label of the next stop
	places  map[*kir.Instr]int
	last    int  // place
	reads   bool // code outside the phases reads memory that a phase can write
	inPhase bool
	fails   bool // the current phase can
	traps   bool // some phase can fail
	loops   bool // some loop holds a barrier
	jumps   bool // skip is set otherwise than by a loop's condition

	variables text.Lines // the declarations of the values outside the phases
}

const (
	barrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
	exit    = 1 // the place that no stop clears
)

func holdsBarrier(in *kir.Instr) bool { return kir.Holds([]*kir.Instr{in}, kir.Phase) }

func (f *function) groupBody() {
	head := f.lines
	f.lines, f.skipping = nil, &skipping{hop: f.values.Fresh(), places: make(map[*kir.Instr]int), last: exit, reads: readsShared(f.code.Body)}
	f.list(f.code.Body)
	f.land()
	body := f.lines
	f.lines = slices.Concat(head, f.variables)
	if f.loops && (f.jumps || f.traps) { // or PoCL's optimiser turns jumps back into exits from a loop
		f.lines = append(f.lines, "#ifdef POCL_DEVICE_ADDRESS_BITS", "volatile", "#endif")
	}
	f.lines.Printf("uint skip = 0;")
	f.lines.Printf("uint item = get_local_id(0) + %d * (get_local_id(1) + %d * get_local_id(2));", f.kernel.Group[0], f.kernel.Group[1])
	if f.traps {
		f.lines = append(f.lines, "uint turn = 0;", "if (item == 0) failures[0] = failures[1] = 0;", barrier)
	}
	f.lines = slices.CompactFunc(append(f.lines, body...), func(a, b string) bool { return a == barrier && b == barrier })
}

func (s *skipping) place() int {
	s.last++
	return s.last
}

func (s *skipping) jump(to int) string {
	s.jumps = true
	return fmt.Sprintf("skip = %d; goto %s;", to, s.hop)
}

// fail returns the statements that leave the kernel after a failed check.
func (s *skipping) fail() string {
	if !s.inPhase {
		return s.jump(exit)
	}
	s.fails = true
	return fmt.Sprintf("atomic_max(&failures[turn], 1); goto %s;", s.hop)
}

func (s *skipping) onward() string { return fmt.Sprintf("if (skip) goto %s;", s.hop) }

func arrive(place int) string { return fmt.Sprintf("if (skip == %d) skip = 0;", place) }

// land starts code that runs even while the group skips.
func (f *function) land() {
	if last := len(f.lines) - 1; last >= 0 && f.lines[last] == f.onward() {
		f.lines = f.lines[:last]
	} else {
		f.lines.Printf("%s:;", f.hop)
	}
	f.hop = f.values.Fresh()
}

// stop prints lines that run even while the group skips.
func (f *function) stop(lines ...string) {
	f.land()
	f.lines = append(append(f.lines, lines...), f.onward())
}

// aroundBarriers prints a phase, or a construct that holds one.
func (f *function) aroundBarriers(in *kir.Instr) {
	end := f.place()
	switch f.places[in] = end; in.Op {
	case kir.Phase:
		f.phase(in)
	case kir.Block:
		f.list(in.Body)
		f.stop(arrive(end))
	case kir.If:
		otherwise := f.place()
		f.lines.Printf("if (!%s) { %s }", f.operand(in.Args[0]), f.jump(otherwise))
		if f.list(in.Body); len(in.Else) == 0 {
			f.stop(arrive(otherwise))
			return
		}
		f.lines.Printf("skip = %d;", end)
		f.stop(arrive(otherwise))
		f.list(in.Else)
		f.stop(arrive(end))
	default:
		f.skippingLoop(in, end)
	}
}

func (f *function) skippingLoop(in *kir.Instr, end int) {
	f.loops = true
	counter, body := f.values.Name(in), in.Body
	if in.Op == kir.For {
		f.define(in.Type, counter, f.bare(in.Args[0]))
	}
	f.stop("for (;;) {")
	if in.Op == kir.For {
		f.lines.Printf("if (%s >= %s) skip = %d;", counter, f.operand(in.Args[1]), end)
	} else if i := slices.IndexFunc(body, func(in *kir.Instr) bool { return in.Op.Nests() }); leaves(body[i], in) {
		f.list(body[:i])
		f.lines.Printf("if (%s%s) skip = %d;", map[bool]string{true: "!"}[len(body[i].Body) == 0], f.operand(body[i].Args[0]), end)
		body = body[i+1:]
	}
	f.land()
	f.lines.Printf("if (skip) break;")
	if f.list(body); in.Op == kir.For {
		f.lines.Printf("%s++;", counter)
	}
	f.stop("}", arrive(end))
}

// leaves reports whether in is an If that does nothing but leave a loop.
func leaves(in, loop *kir.Instr) bool {
	inner := slices.Concat(in.Body, in.Else)
	return in.Op == kir.If && len(inner) == 1 && inner[0].Op == kir.Break && inner[0].Args[0] == loop
}

func (f *function) phase(in *kir.Instr) {
	if f.reads {
		f.stop(barrier)
	}
	f.inPhase, f.fails = true, false
	f.lines.Printf("{")
	f.list(in.Body)
	f.lines.Printf("}")
	if f.inPhase = false; f.fails {
		f.traps = true
		f.stop(barrier, fmt.Sprintf("if (failures[turn]) skip = %d;", exit), "turn ^= 1;")
	} else {
		f.stop(barrier)
	}
}

// readsShared reports whether code outside the phases reads memory that they can write. Then a
// phase needs a barrier before it, as well as after.
func readsShared(list []*kir.Instr) bool {
	return slices.ContainsFunc(list, func(in *kir.Instr) bool {
		return in.Op == kir.Load && in.Mem.Space != kir.Private && in.Mem.Writable() ||
			in.Op != kir.Phase && (readsShared(in.Body) || readsShared(in.Else))
	})
}
