package amd64

import (
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

var (
	floatForms = map[kir.Op]family{kir.Add: vadd, kir.Sub: vsub, kir.Mul: vmul, kir.Div: vdiv}
	roundings  = map[kir.Op]int64{kir.RoundEven: 8, kir.Floor: 9, kir.Ceil: 10, kir.Trunc: 11}
	predicates = map[kir.Op]int64{kir.Eq: 0, kir.Ne: 4, kir.Lt: 0x11, kir.Le: 0x12}
)

// floatOp does an operation on floats: on vectors of them, or on one if scalar is 1.
func (c *compiler) floatOp(in *kir.Instr, scalar int, operand func(*kir.Instr) []reg) []reg {
	t := in.Type
	pick := func(f family) *form { return f[scalar][size(t)] }
	switch in.Op {
	case kir.Select:
		return c.selectFloat(in, scalar, operand)
	case kir.FMA:
		return c.fma(in, scalar, operand)
	}
	x, sign := operand(in.Args[0]), uint64(1)<<(t.Bits()-1)
	masks := func(bits uint64) []reg { return slices.Repeat([]reg{c.splat(t, bits)}, len(x)) }
	upper := make([]reg, len(x)) // where a scalar instruction takes the rest of its result from
	if scalar == 1 {
		upper = x
	}
	switch in.Op {
	case kir.Neg:
		return c.each(vpxor, x, masks(sign))
	case kir.Abs:
		return c.each(vpand, x, masks(sign-1))
	case kir.Sqrt:
		return c.each(pick(vsqrt), upper, x)
	case kir.Floor, kir.Ceil, kir.Trunc, kir.RoundEven:
		return c.eachImm(pick(vround), upper, x, roundings[in.Op])
	case kir.Min, kir.Max:
		// The instruction gives its second operand for NaN and for two zeros. Go's result is
		// the union of both orders, and its maximum the negative of the negatives' minimum.
		y := operand(in.Args[1])
		if in.Op == kir.Max {
			x, y = c.each(vpxor, x, masks(sign)), c.each(vpxor, y, masks(sign))
		}
		least := c.each(pick(vmin), x, y)
		if least = c.each(vpor, least, c.each(pick(vmin), least, x)); in.Op == kir.Max {
			return c.each(vpxor, least, masks(sign))
		}
		return least
	}
	return c.each(pick(floatForms[in.Op]), x, operand(in.Args[1]))
}

func (c *compiler) fma(in *kir.Instr, scalar int, operand func(*kir.Instr) []reg) []reg {
	var negated [3]byte
	var args [3][]reg
	for i, arg := range in.Args {
		if arg.Op == kir.Neg && arg.Depth == in.Depth && c.lane == nil {
			negated[i], arg = 1, arg.Args[0]
		}
		args[i] = operand(arg)
	}
	f, results := vfma[negated[0]^negated[1]][negated[2]][scalar][size(in.Type)], make([]reg, len(args[0]))
	for i := range results {
		results[i] = c.emit(inst{form: f, d: c.newReg(true), a: args[0][i], b: args[1][i], c: args[2][i]})
	}
	return results
}

func (c *compiler) selectFloat(in *kir.Instr, scalar int, operand func(*kir.Instr) []reg) []reg {
	t, condition, yes, no := in.Type, in.Args[0], in.Args[1], in.Args[2]
	switch {
	case condition.Op == kir.Lt && condition.Args[0] == yes && condition.Args[1] == no:
		return c.each(vmin[scalar][size(t)], operand(yes), operand(no))
	case condition.Op == kir.Lt && condition.Args[0] == no && condition.Args[1] == yes:
		return c.each(vmax[scalar][size(t)], operand(yes), operand(no))
	case scalar == 0:
		return c.selectVectors(in)
	}
	var mask reg
	if condition.Op.Compares() && condition.Args[0].Type == t {
		mask = c.vecImm(vcmp[1][size(t)], c.scalar(condition.Args[0]), c.scalar(condition.Args[1]), predicates[condition.Op])
	} else {
		mask = c.vec(vfromInt[1], none, c.intImm(neg[1], c.int(load[0], none, c.scalar(condition)), 0))
	}
	return c.blend(t, []reg{mask}, operand(yes), operand(no))
}
