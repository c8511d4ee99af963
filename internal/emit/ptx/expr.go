package ptx

import (
	"fmt"
	"math"

	"github.com/sluice/sluice/internal/kir"
)

// Each instruction on floats names its rounding, which keeps the assembler from fusing two.
var (
	floatNames = map[kir.Op]string{
		kir.Add: "add.rn", kir.Sub: "sub.rn", kir.Mul: "mul.rn", kir.Div: "div.rn", kir.Sqrt: "sqrt.rn", kir.FMA: "fma.rn",
	}
	roundings    = map[kir.Op]string{kir.Floor: "rmi", kir.Ceil: "rpi", kir.Trunc: "rzi", kir.RoundEven: "rni"}
	integerNames = map[kir.Op]string{
		kir.Add: "add", kir.Sub: "sub", kir.Mul: "mul.lo", kir.MulHigh: "mul.hi", kir.Min: "min", kir.Max: "max",
	}
)

// expression prints an instruction that computes, and returns its register.
func (p *printer) expression(in *kir.Instr) string {
	switch t := in.Type; {
	case in.Op.Compares():
		return p.compare(in)
	case in.Op == kir.Select:
		x := p.operands(in.Args)
		return p.choose(t, x[0], x[1], x[2])
	case in.Op == kir.Convert:
		return p.convert(t, in.Args[0])
	case in.Op == kir.Bitcast:
		return p.held(in.Args[0])
	case t.IsFloat():
		return p.float(in)
	case in.Op == kir.And, in.Op == kir.Or, in.Op == kir.Xor:
		return p.compute(t, in.Op.String()+"."+bits(t), p.operands(in.Args)...)
	case in.Op == kir.Not:
		return p.wrap(t, p.compute(t, "not."+bits(t), p.operand(in.Args[0])))
	}
	return p.integer(in)
}

func (p *printer) choose(t kir.Type, condition, yes, no string) string {
	if t != kir.Bool {
		return p.compute(t, "selp."+suffix(t), yes, no, condition)
	}
	result := p.copy(t, no)
	p.emit("@"+condition+" mov.pred", result, yes)
	return result
}

func (p *printer) compare(in *kir.Instr) string {
	t, x, test := in.Args[0].Type, p.operands(in.Args), in.Op.String()
	switch {
	case t == kir.Bool && in.Op == kir.Ne:
		return p.compute(t, "xor.pred", x...)
	case t == kir.Bool:
		return p.compute(t, "not.pred", p.compute(t, "xor.pred", x...))
	case t.IsFloat() && in.Op == kir.Ne:
		test = "neu" // which holds for NaN
	}
	return p.compute(kir.Bool, fmt.Sprintf("setp.%s.%s", test, suffix(t)), x...)
}

func (p *printer) float(in *kir.Instr) string {
	t, sign := in.Type, uint64(1)<<(in.Type.Bits()-1)
	switch in.Op {
	case kir.Neg: // PTX's own leaves the sign of a NaN open, as does its abs
		return p.compute(t, "xor."+bits(t), p.held(in.Args[0]), fmt.Sprintf("%#x", sign))
	case kir.Abs:
		return p.compute(t, "and."+bits(t), p.held(in.Args[0]), fmt.Sprintf("%#x", sign-1))
	case kir.Min, kir.Max:
		return p.extremum(in)
	case kir.Floor, kir.Ceil, kir.Trunc, kir.RoundEven:
		return p.compute(t, fmt.Sprintf("cvt.%s.%s.%[2]s", roundings[in.Op], suffix(t)), p.held(in.Args[0]))
	}
	return p.compute(t, floatNames[in.Op]+"."+suffix(t), p.operands(in.Args)...)
}

// extremum is Go's min or max. PTX's own also takes -0 for less than 0, but lets a number win over NaN.
func (p *printer) extremum(in *kir.Instr) string {
	t, x, y := in.Type, p.held(in.Args[0]), p.held(in.Args[1])
	on := func(result kir.Type, name string) string { return p.compute(result, name+"."+suffix(t), x, y) }
	return p.choose(t, on(kir.Bool, "setp.nan"), on(t, floatNames[kir.Add]), on(t, in.Op.String()))
}

// scale returns a multiple of a register. The assembler does not make a shift of a product of 64 bits.
func (p *printer) scale(t kir.Type, x string, factor int64) string {
	if factor > 0 && factor&(factor-1) == 0 {
		return p.compute(t, "shl."+bits(t), x, fmt.Sprint(math.Ilogb(float64(factor))))
	}
	return p.compute(t, "mul.lo."+suffix(t), x, fmt.Sprint(factor))
}

func (p *printer) integer(in *kir.Instr) string {
	t, x := in.Type, p.operands(in.Args)
	switch in.Op {
	case kir.Neg:
		return p.negate(t, x[0])
	case kir.Mul:
		if factor := in.Args[1]; factor.IsPowerOfTwo() {
			return p.wrap(t, p.scale(t, x[0], int64(factor.Aux)))
		}
	case kir.Shl:
		return p.wrap(t, p.compute(t, "shl."+bits(t), x[0], p.count(in.Args[1])))
	case kir.Shr:
		return p.compute(t, "shr."+suffix(t), x[0], p.count(in.Args[1]))
	case kir.Div, kir.Rem:
		return p.divide(in, x[0], x[1])
	case kir.OnesCount:
		return p.widen(t, p.compute(kir.U32, "popc."+bits(t), x[0]))
	case kir.LeadingZeros:
		zeros := p.compute(kir.U32, "clz."+bits(t), x[0])
		if t.Size() < 4 {
			return p.compute(t, "sub.u32", zeros, fmt.Sprint(32-t.Bits()))
		}
		return p.widen(t, zeros)
	}
	return p.wrap(t, p.compute(t, integerNames[in.Op]+"."+suffix(t), x...))
}

func (p *printer) negate(t kir.Type, x string) string {
	return p.wrap(t, p.compute(t, "sub."+suffix(t), "0", x))
}

func (p *printer) widen(t kir.Type, x string) string {
	if t.Size() < 8 {
		return x
	}
	return p.compute(t, "cvt.u64.u32", x)
}

// count returns that of a shift. PTX takes 32 bits of it, and clamps those as Go does.
func (p *printer) count(n *kir.Instr) string {
	switch {
	case n.Op == kir.Const:
		return fmt.Sprint(min(n.Aux, 64))
	case n.Type.Size() < 8:
		return p.operand(n)
	case n.Fits(kir.U32):
		return p.convert(kir.U32, n)
	}
	return p.compute(kir.U32, "cvt.u32.u64", p.compute(kir.U64, "min.u64", p.operand(n), "64"))
}

func (p *printer) divide(in *kir.Instr, x, y string) string {
	t := in.Type
	result := p.compute(t, in.Op.String()+"."+suffix(t), x, y)
	if !t.IsSigned() || !in.Args[1].Range.Has(-1) {
		return result
	}
	byMinusOne := "0" // the least integer has no negative, and PTX leaves that case open
	if in.Op == kir.Div {
		byMinusOne = p.negate(t, x)
	}
	return p.choose(t, p.compute(kir.Bool, "setp.eq."+suffix(t), y, "-1"), byMinusOne, result)
}

// convert saturates a float that is out of an integer's range, as package clc does.
func (p *printer) convert(to kir.Type, in *kir.Instr) string {
	from, x := in.Type, p.held(in)
	cvt := func(rounding string, to kir.Type) string {
		return p.compute(to, fmt.Sprintf("cvt%s.%s.%s", rounding, suffix(to), suffix(from)), x)
	}
	switch {
	case to == from:
		return x
	case to == kir.F64 && from == kir.F32:
		return cvt("", to)
	case to.IsFloat():
		return cvt(".rn", to)
	case from.IsFloat() && to == kir.U32:
		return p.compute(to, "cvt.u32.u64", cvt(".rzi", kir.I64))
	case from.IsFloat() && to.Size() < 4:
		return p.wrap(to, cvt(".rzi", kir.I32))
	case from.IsFloat():
		return cvt(".rzi", to)
	case classOf(to) != classOf(from):
		x = cvt("", to)
	}
	return p.wrap(to, x)
}
