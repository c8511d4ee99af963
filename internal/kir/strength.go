package kir

import (
	"math/bits"
	"slices"
)

// ReduceStrength sets r.Visit to replace costly integer operations of f by cheaper ones, and reports
// whether there are any. It divides by constants without dividing, and computes in 32 bits where that is
// enough and wanted.
func (r *Rewriter) ReduceStrength(f *Func, wanted func(*Instr) bool) bool {
	narrows := func(in *Instr) bool { return canNarrow(in) && wanted(in) }
	r.Visit = func(in *Instr) *Instr {
		if !narrows(in) && !byConstant(in) {
			return r.Copy(in)
		}
		args, t := r.Values(in.Args), in.Type
		if narrows(in) {
			for i, arg := range args {
				if arg.Type.IsInt() {
					args[i] = r.Convert(I32, arg)
				}
			}
			if t.IsInt() {
				t = I32
			}
		}
		return r.Convert(in.Type, r.Within(in.Range, func() *Instr {
			if byConstant(in) {
				return divide(r.Builder, in.Op, args[0], args[1].Aux)
			}
			return r.Emit(Instr{Op: in.Op, Type: t, Args: args})
		}))
	}
	return Contains(f.Body, func(in *Instr) bool { return narrows(in) || byConstant(in) })
}

// canNarrow reports whether an operation on integers of 64 bits can be done in 32.
func canNarrow(in *Instr) bool {
	if !in.Op.Computes() {
		return false
	}
	wide := func(x *Instr) bool { return x.Type.IsInt() && x.Type.Size() == 8 }
	switch in.Op {
	case OnesCount, LeadingZeros, MulHigh, Bitcast:
		return false
	case Convert:
		return in.Type.IsFloat() && wide(in.Args[0]) && in.Args[0].Fits(I32)
	}
	tooLarge := func(x *Instr) bool { return wide(x) && !x.Fits(I32) }
	return wide(in.Args[len(in.Args)-1]) && !tooLarge(in) && !slices.ContainsFunc(in.Args, tooLarge)
}

// byConstant reports whether in divides an integer by a positive constant.
func byConstant(in *Instr) bool {
	if in.Op != Div && in.Op != Rem {
		return false
	}
	divisor, ok := in.Args[1].Int()
	return ok && divisor > 1
}

// divide returns a quotient or a remainder by a constant, from shifts and products.
func divide(b *Builder, op Op, x *Instr, divisor uint64) *Instr {
	t := x.Type
	if t.Size() < 4 {
		return b.Convert(t, divide(b, op, b.Convert(I32, x), divisor))
	}
	natural := !t.IsSigned() || x.Range.Lo >= 0
	if op == Rem && natural && divisor&(divisor-1) == 0 {
		return b.OpInt(And, x, int64(divisor-1))
	}
	var quotient *Instr
	if natural {
		quotient = b.Convert(t, divideUnsigned(b, b.Convert(t.Unsigned(), x), divisor, x.Range.Lo >= 0 && x.Fits(t.Signed())))
	} else {
		quotient = divideSigned(b, x, divisor)
	}
	if op == Rem {
		return b.Op(Sub, x, b.OpInt(Mul, quotient, int64(divisor)))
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
func divideUnsigned(b *Builder, x *Instr, divisor uint64, spare bool) *Instr {
	width, log := x.Type.Bits(), bits.Len64(divisor-1)
	switch {
	case divisor&(divisor-1) == 0:
		return b.OpInt(Shr, x, int64(log))
	case spare:
		return b.OpInt(Shr, b.OpInt(MulHigh, x, reciprocal(width, log-1, divisor)), int64(log-1))
	}
	high := b.OpInt(MulHigh, x, reciprocal(width, log, divisor))
	return b.OpInt(Shr, b.Op(Add, b.OpInt(Shr, b.Op(Sub, x, high), 1), high), int64(log-1))
}

func divideSigned(b *Builder, x *Instr, divisor uint64) *Instr {
	width, log := x.Type.Bits(), bits.Len64(divisor-1)
	sign := b.OpInt(Shr, x, int64(width-1))
	if divisor == 2 {
		return b.OpInt(Shr, b.Op(Sub, x, sign), 1)
	} else if divisor&(divisor-1) == 0 {
		return b.OpInt(Shr, b.Op(Add, x, b.OpInt(And, sign, int64(divisor-1))), int64(log))
	}
	high := b.Op(Add, b.OpInt(MulHigh, x, reciprocal(width, log-1, divisor)), x)
	return b.Op(Sub, b.OpInt(Shr, high, int64(log-1)), sign)
}
