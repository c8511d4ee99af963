package spmd

import (
	"math/bits"
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// reduceStrength makes r replace costly integer operations of f by cheaper ones, and
// reports whether there are any.
func reduceStrength(r *kir.Rewriter, f *kir.Func, shapes *Shapes) bool {
	r.Visit = func(in *kir.Instr) *kir.Instr {
		if !narrows(in, shapes) && !byConstant(in) {
			return r.Copy(in)
		}
		args, t := r.Values(in.Args), in.Type
		if narrows(in, shapes) {
			for i, arg := range args {
				if arg.Type.IsInt() {
					args[i] = r.Convert(kir.I32, arg)
				}
			}
			if t.IsInt() {
				t = kir.I32
			}
		}
		return r.Convert(in.Type, r.Within(in.Range, func() *kir.Instr {
			if byConstant(in) {
				return divide(r.Builder, in.Op, args[0], args[1].Aux)
			}
			return r.Emit(kir.Instr{Op: in.Op, Type: t, Args: args})
		}))
	}
	return kir.Contains(f.Body, func(in *kir.Instr) bool { return narrows(in, shapes) || byConstant(in) })
}

// narrows reports whether a varying operation on integers of 64 bits can be done in 32,
// and so in half as many vectors.
func narrows(in *kir.Instr, shapes *Shapes) bool {
	if !in.Op.Computes() || !shapes.Shape(in).Varying {
		return false
	}
	wide := func(x *kir.Instr) bool { return x.Type.IsInt() && x.Type.Size() == 8 }
	switch in.Op {
	case kir.OnesCount, kir.LeadingZeros, kir.MulHigh, kir.Bitcast:
		return false
	case kir.Convert:
		return in.Type.IsFloat() && wide(in.Args[0]) && in.Args[0].Fits(kir.I32)
	}
	tooLarge := func(x *kir.Instr) bool { return wide(x) && !x.Fits(kir.I32) }
	return wide(in.Args[len(in.Args)-1]) && !tooLarge(in) && !slices.ContainsFunc(in.Args, tooLarge)
}

// byConstant reports whether in divides an integer by a positive constant.
func byConstant(in *kir.Instr) bool {
	if in.Op != kir.Div && in.Op != kir.Rem {
		return false
	}
	divisor, ok := in.Args[1].Int()
	return ok && divisor > 1
}

// divide returns a quotient or a remainder by a constant, from shifts and products.
func divide(b *kir.Builder, op kir.Op, x *kir.Instr, divisor uint64) *kir.Instr {
	t := x.Type
	if t.Size() < 4 {
		return b.Convert(t, divide(b, op, b.Convert(kir.I32, x), divisor))
	}
	natural := !t.IsSigned() || x.Range.Lo >= 0
	if op == kir.Rem && natural && divisor&(divisor-1) == 0 {
		return b.OpInt(kir.And, x, int64(divisor-1))
	}
	var quotient *kir.Instr
	if natural {
		quotient = b.Convert(t, divideUnsigned(b, b.Convert(t.Unsigned(), x), divisor, x.Range.Lo >= 0 && x.Fits(t.Signed())))
	} else {
		quotient = divideSigned(b, x, divisor)
	}
	if op == kir.Rem {
		return b.Op(kir.Sub, x, b.OpInt(kir.Mul, quotient, int64(divisor)))
	}
	return quotient
}

// reciprocal returns the low bits of 2 to the power of width+shift, over the divisor, rounded up.
func reciprocal(width, shift int, divisor uint64) int64 {
	high, low := uint64(0), uint64(1)<<(width+shift)
	if width+shift >= 64 {
		high = 1 << (width + shift - 64) % divisor
	}
	quotient, _ := bits.Div64(high, low, divisor)
	return int64(quotient + 1)
}

// divideUnsigned follows Granlund and Montgomery, "Division by Invariant Integers using
// Multiplication". The multiplier needs one bit more than x has, so it fits if x has one to spare.
func divideUnsigned(b *kir.Builder, x *kir.Instr, divisor uint64, spare bool) *kir.Instr {
	width, log := x.Type.Bits(), bits.Len64(divisor-1)
	switch {
	case divisor&(divisor-1) == 0:
		return b.OpInt(kir.Shr, x, int64(log))
	case spare:
		return b.OpInt(kir.Shr, b.OpInt(kir.MulHigh, x, reciprocal(width, log-1, divisor)), int64(log-1))
	}
	high := b.OpInt(kir.MulHigh, x, reciprocal(width, log, divisor))
	return b.OpInt(kir.Shr, b.Op(kir.Add, b.OpInt(kir.Shr, b.Op(kir.Sub, x, high), 1), high), int64(log-1))
}

func divideSigned(b *kir.Builder, x *kir.Instr, divisor uint64) *kir.Instr {
	width, log := x.Type.Bits(), bits.Len64(divisor-1)
	sign := b.OpInt(kir.Shr, x, int64(width-1))
	if divisor == 2 {
		return b.OpInt(kir.Shr, b.Op(kir.Sub, x, sign), 1)
	} else if divisor&(divisor-1) == 0 {
		return b.OpInt(kir.Shr, b.Op(kir.Add, x, b.OpInt(kir.And, sign, int64(divisor-1))), int64(log))
	}
	high := b.Op(kir.Add, b.OpInt(kir.MulHigh, x, reciprocal(width, log-1, divisor)), x)
	return b.Op(kir.Sub, b.OpInt(kir.Shr, high, int64(log-1)), sign)
}
