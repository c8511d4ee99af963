package translate

import (
	"go/token"
	"go/types"
	"math"

	"github.com/sluice/sluice/internal/kir"
)

// A complex number is an aggregate, like a struct of two floats. Its products and quotients
// follow Go's compiler step by step, so that they have the bits of a direct call. That
// computes both in float64, whatever the type.

func isComplex(t types.Type) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&types.IsComplex != 0
}

// componentOf returns the type of the real and the imaginary part.
func componentOf(t types.Type) kir.Type {
	if sizeOf(t) == 2*kir.F32.Size() {
		return kir.F32
	}
	return kir.F64
}

// components returns the real and the imaginary part of z, as floats of some type.
func (t *translator) components(z operand, as kir.Type) (re, im *kir.Instr) {
	parts := t.disassemble(z)
	return t.Convert(as, parts[0]), t.Convert(as, parts[1])
}

// complex rounds two floats to the parts of a complex number.
func (t *translator) complex(pos token.Pos, typ types.Type, re, im *kir.Instr) operand {
	return t.assemble(pos, typ, []*kir.Instr{t.Convert(componentOf(typ), re), t.Convert(componentOf(typ), im)})
}

func (t *translator) complexArithmetic(pos token.Pos, op token.Token, x, y operand) operand {
	t.at(pos)
	precision := componentOf(x.typ)
	if op == token.MUL || op == token.QUO {
		precision = kir.F64
	}
	a, b := t.components(x, precision)
	c, d := t.components(y, precision)
	var re, im *kir.Instr
	switch op {
	case token.MUL:
		re, im = t.product(a, b, c, d)
	case token.QUO:
		re, im = t.quotient(a, b, c, d)
	default:
		re, im = t.Op(operators[op], a, c), t.Op(operators[op], b, d)
	}
	return t.complex(pos, x.typ, re, im)
}

// product is (a + bi) * (c + di).
func (t *translator) product(a, b, c, d *kir.Instr) (re, im *kir.Instr) {
	return t.Op(kir.Sub, t.Op(kir.Mul, a, c), t.Op(kir.Mul, b, d)), t.Op(kir.Add, t.Op(kir.Mul, a, d), t.Op(kir.Mul, b, c))
}

// quotient is (a + bi) / (c + di) by Smith's algorithm, which scales by the larger part of
// the divisor. It chooses operands and does not branch, so that lanes stay together.
func (t *translator) quotient(a, b, c, d *kir.Instr) (re, im *kir.Instr) {
	realLarger := t.Op(kir.Le, t.Op(kir.Abs, d), t.Op(kir.Abs, c))
	pick := func(x, y *kir.Instr) *kir.Instr { return t.Op(kir.Select, realLarger, x, y) }
	large, small := pick(c, d), pick(d, c)
	ratio := t.Op(kir.Div, small, large)
	divisor := t.Op(kir.Add, large, t.Op(kir.Mul, ratio, small))
	ar, br := t.Op(kir.Mul, a, ratio), t.Op(kir.Mul, b, ratio)
	re = t.Op(kir.Div, t.Op(kir.Add, pick(a, ar), pick(br, b)), divisor)
	im = t.Op(kir.Div, t.Op(kir.Sub, pick(b, br), pick(ar, a)), divisor)

	result := t.Vars([]*kir.Instr{re, im})
	t.If(t.Op(kir.And, t.Op(kir.Ne, re, re), t.Op(kir.Ne, im, im)), func() { t.recoverQuotient(result, a, b, c, d) }, nil)
	return t.Get(result[0]), t.Get(result[1])
}

// recoverQuotient sets a result that is NaN in both parts to the infinities or the zeros that
// C99 gives, in section G.5.1, for a divisor of zero and for infinite operands.
func (t *translator) recoverQuotient(result []*kir.Instr, a, b, c, d *kir.Instr) {
	float := func(x float64) *kir.Instr { return t.Const(kir.F64, math.Float64bits(x)) }
	zero, one, infinity := float(0), float(1), float(math.Inf(1))
	isInf := func(x *kir.Instr) *kir.Instr { return t.Op(kir.Eq, t.Op(kir.Abs, x), infinity) }
	isFinite := func(x *kir.Instr) *kir.Instr { return t.Op(kir.Lt, t.Op(kir.Abs, x), infinity) }
	direction := func(x *kir.Instr) *kir.Instr { return t.withSign(t.Op(kir.Select, isInf(x), one, zero), x) }
	infiniteAndFinite := func(a, b, c, d *kir.Instr) *kir.Instr {
		return t.Op(kir.And, t.Op(kir.Or, isInf(a), isInf(b)), t.Op(kir.And, isFinite(c), isFinite(d)))
	}
	set := func(scale, re, im *kir.Instr) {
		t.SetAll(result, []*kir.Instr{t.Op(kir.Mul, scale, re), t.Op(kir.Mul, scale, im)})
	}
	t.If(infiniteAndFinite(a, b, c, d), func() {
		re, im := t.product(direction(a), direction(b), c, t.Op(kir.Neg, d))
		set(infinity, re, im)
	}, nil)
	t.If(infiniteAndFinite(c, d, a, b), func() {
		re, im := t.product(a, b, direction(c), t.Op(kir.Neg, direction(d)))
		set(zero, re, im)
	}, nil)
	// This comes last, since it holds for an infinite dividend too.
	t.If(t.Op(kir.And, t.Op(kir.Eq, c, zero), t.Op(kir.Eq, d, zero)), func() { set(t.withSign(infinity, c), a, b) }, nil)
}

// withSign returns a float64 that is not negative, with the sign of another.
func (t *translator) withSign(magnitude, sign *kir.Instr) *kir.Instr {
	cast := func(to kir.Type, x *kir.Instr) *kir.Instr {
		return t.Emit(kir.Instr{Op: kir.Bitcast, Type: to, Args: []*kir.Instr{x}})
	}
	return cast(kir.F64, t.Op(kir.Or, cast(kir.U64, magnitude), t.OpInt(kir.And, cast(kir.U64, sign), math.MinInt64)))
}
