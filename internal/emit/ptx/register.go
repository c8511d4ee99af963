package ptx

import (
	"fmt"

	"github.com/sluice/sluice/internal/kir"
)

// A class is a kind of register. An integer of 8 or 16 bits is held in 32, extended as its
// type demands.
type class uint8

const (
	predicate class = iota
	word
	double
	classes
)

func classOf(t kir.Type) class {
	switch {
	case t == kir.Bool:
		return predicate
	case t.Size() == 8:
		return double
	}
	return word
}

func (c class) prefix() string { return [...]string{"%p", "%r", "%rd"}[c] }

// bits returns the suffix of an instruction that takes such a register as plain bits.
func (c class) bits() string { return [...]string{"pred", "b32", "b64"}[c] }

func bits(t kir.Type) string { return classOf(t).bits() }

// suffix returns that of an instruction that computes with a type.
func suffix(t kir.Type) string {
	if t == kir.Bool {
		return "pred"
	}
	return fmt.Sprint(letter(t), max(t.Bits(), 32))
}

// stored returns the suffix of an instruction that moves a type to or from memory.
func stored(t kir.Type) string { return fmt.Sprint(letter(t), t.Bits()) }

func letter(t kir.Type) string {
	switch {
	case t.IsFloat():
		return "f"
	case t.IsSigned():
		return "s"
	}
	return "u"
}

// operand returns a register or an immediate.
func (p *printer) operand(in *kir.Instr) string {
	switch t := in.Type; {
	case in.Op != kir.Const:
		return p.values[in]
	case t == kir.Bool:
		return p.compute(t, "setp.ne.u32", fmt.Sprint(in.Aux), "0")
	case t == kir.F32:
		return fmt.Sprintf("0f%08X", in.Aux)
	case t == kir.F64:
		return fmt.Sprintf("0d%016X", in.Aux)
	case t.Size() == 8 && int64(in.Aux) != int64(int32(in.Aux)):
		return fmt.Sprintf("%#x", in.Aux)
	}
	return fmt.Sprint(int64(in.Aux))
}

func (p *printer) operands(list []*kir.Instr) []string {
	operands := make([]string, len(list))
	for i, in := range list {
		operands[i] = p.operand(in)
	}
	return operands
}

// held returns a register that holds a value, for an instruction that takes it as another type.
func (p *printer) held(in *kir.Instr) string {
	if in.Op == kir.Const {
		return p.copy(in.Type, p.operand(in))
	}
	return p.values[in]
}

// wrap returns the value of type t that has the low bits of a register.
func (p *printer) wrap(t kir.Type, x string) string {
	switch {
	case !t.IsInt() || t.Size() >= 4:
		return x
	case t.IsSigned():
		return p.compute(t, "bfe.s32", x, "0", fmt.Sprint(t.Bits()))
	}
	return p.compute(t, "and.b32", x, fmt.Sprint(1<<t.Bits()-1))
}
