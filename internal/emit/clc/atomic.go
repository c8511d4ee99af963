package clc

import (
	"fmt"

	"github.com/sluice/sluice/internal/kir"
)

var atomics = map[kir.Op]string{
	kir.AtomicAdd: "add", kir.AtomicMin: "min", kir.AtomicMax: "max",
	kir.AtomicAnd: "and", kir.AtomicOr: "or", kir.AtomicSwap: "xchg", kir.AtomicCAS: "cmpxchg",
}

func (f *function) atomic(in *kir.Instr) string {
	t, prefix := in.Accessed(), "atomic_"
	if t.Size() == 8 {
		prefix, f.Atomics64 = "atom_", true
	}
	name, space := prefix+atomics[in.Op], map[bool]string{true: "global", false: "local"}[in.Mem.Space.Global()]
	switch {
	case t.IsFloat():
		name = f.helper(name+"_"+space, f.atomicFloat(in, space, prefix+"cmpxchg"), t)
	case t.Size() == 8 && (in.Op == kir.AtomicAnd || in.Op == kir.AtomicOr): // these would need a further extension
		const code = "(volatile %s T *p, T a) { T old = 0, was; while ((was = atom_cmpxchg(p, old, old %s a)) != old) old = was; return old; }"
		name = f.helper(name+"_"+space, fmt.Sprintf(code, space, operators[in.Op.Applies()]), t)
	}
	call := fmt.Sprintf("%s(&%s, %s)", name, f.element(in), f.operands(in.Args[1:]))
	if in.Op == kir.AtomicCAS {
		return fmt.Sprintf("(%s == %s)", call, f.operand(in.Args[1]))
	}
	return call
}

// atomicFloat returns the code of a helper that repeats a compare-and-swap until it succeeds, or would
// change nothing. OpenCL 1.2 has no atomic load, so the first is only there to read.
func (f *function) atomicFloat(in *kir.Instr, space, swap string) string {
	step, changed := &kir.Instr{Op: in.Op.Applies(), Type: in.Type}, "as_T(old) + a"
	if step.Op != kir.Add {
		changed = f.helper(step.Op.String(), f.helperFor(step), step.Type) + "(as_T(old), a)"
	}
	return fmt.Sprintf(`(volatile %s T *p, T a) {
	volatile %[1]s U *bits = (volatile %[1]s U *)p;
	U old = %[2]s(bits, (U)0, (U)0), next, was;
	while ((next = as_U(%[3]s)) != old && (was = %[2]s(bits, old, next)) != old) old = was;
	return as_T(old);
}`, space, swap, changed)
}
