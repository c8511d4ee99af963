package ptx

import (
	"fmt"

	"github.com/sluice/sluice/internal/kir"
)

var atomics = map[kir.Op]string{
	kir.AtomicAdd: "add.u", kir.AtomicAnd: "and.b", kir.AtomicOr: "or.b", kir.AtomicSwap: "exch.b", kir.AtomicCAS: "cas.b",
}

func (p *printer) atomic(in *kir.Instr, address string) string {
	t := in.Accessed()
	if t.IsFloat() {
		return p.atomicFloat(in, address)
	}
	operands := p.operands(in.Args[1:])
	old := p.compute(t, atom(in, atomics[in.Op]), append([]string{address}, operands...)...)
	if in.Op == kir.AtomicCAS {
		return p.compute(kir.Bool, "setp.eq."+suffix(t), old, operands[0])
	}
	return old
}

// atom returns the name of an instruction that does something to the memory of an atomic operation.
func atom(in *kir.Instr, what string) string {
	return fmt.Sprintf("atom.%s.%s%d", space(in.Mem), what, in.Accessed().Bits())
}

// The hardware's atomic addition of float32 flushes denormals to zero. With an addend of at least
// this size that changes nothing: a denormal is below half its last place, and no sum is one.
const leastNativeAddend = 0x1p-101

// atomicFloat repeats a compare-and-swap until it succeeds, or would change nothing. It leaves
// additions of float32 to the hardware where it can, since that is far faster when threads contend.
func (p *printer) atomicFloat(in *kir.Instr, address string) string {
	t, x := in.Type, p.held(in.Args[1])
	old, top, end := p.register(t), p.label(), p.label()
	if in.Op == kir.AtomicAdd && t == kir.F32 {
		slow, magnitude := p.label(), p.float(&kir.Instr{Op: kir.Abs, Type: t, Args: in.Args[1:]})
		p.emit("@"+p.compute(kir.Bool, "setp.lt.f32", magnitude, fmt.Sprintf("0f%08X", t.FloatBits(leastNativeAddend)))+" bra", slow)
		p.emit(atom(in, "add.f"), old, address, x)
		p.emit("bra", end)
		p.place(slow)
	}
	same := func(x, y string) string { return p.compute(kir.Bool, "setp.eq."+suffix(t.Unsigned()), x, y) }
	p.emit(atom(in, "or.b"), old, address, "0")
	p.place(top)
	p.values[in] = old
	changed := p.float(&kir.Instr{Op: in.Op.Applies(), Type: t, Args: []*kir.Instr{in, in.Args[1]}})
	p.emit("@"+same(changed, old)+" bra", end)
	was := p.compute(t, atom(in, "cas.b"), address, old, changed)
	stored := same(was, old)
	p.emit("mov."+bits(t), old, was)
	p.emit("@!"+stored+" bra", top)
	p.place(end)
	return old
}
