package kir

import (
	"math"
	"math/bits"

	"github.com/sluice/sluice/kernel/kmath"
)

// Eval returns the bits of an instruction that [Op.Computes], given those of its
// operands. It reports false where the result is undefined or depends on the device.
func Eval(in *Instr, args [3]uint64) (result uint64, ok bool) {
	from := in.Args[0].Type
	switch {
	case in.Op == Select:
		return args[2-args[0]], true
	case in.Op == Bitcast:
		return args[0], true
	case in.Op == Convert:
		return convert(in.Type, from, args[0])
	case in.Op.Compares():
		return compare(in.Op, from, args[0], args[1]), true
	case from.IsFloat():
		return evalFloat(in.Op, from, args), true
	case (in.Op == Div || in.Op == Rem) && args[1] == 0:
		return 0, false
	case from.IsSigned():
		return from.Wrap(uint64(evalInt(in.Op, from, int64(args[0]), int64(args[1])))), true
	}
	return from.Wrap(evalInt(in.Op, from, args[0], args[1])), true
}

func evalInt[T int64 | uint64](op Op, t Type, x, y T) T {
	switch op {
	case Add:
		return x + y
	case Sub:
		return x - y
	case Mul:
		return x * y
	case Div:
		return x / y
	case Rem:
		return x % y
	case And:
		return x & y
	case Or:
		return x | y
	case Xor:
		return x ^ y
	case Shl:
		return x << uint64(y)
	case Shr:
		return x >> uint64(y)
	case Min:
		return min(x, y)
	case Max:
		return max(x, y)
	case Neg:
		return -x
	case Not:
		return ^x
	case OnesCount:
		return T(bits.OnesCount64(uint64(x)))
	case LeadingZeros:
		return T(t.Bits() - bits.Len64(uint64(x)))
	}
	return mulHigh(t, x, y)
}

func mulHigh[T int64 | uint64](t Type, x, y T) T {
	if t.Size() < 8 {
		return x * y >> t.Bits()
	}
	unsigned, _ := bits.Mul64(uint64(x), uint64(y))
	high := T(unsigned)
	if x < 0 {
		high -= y
	}
	if y < 0 {
		high -= x
	}
	return high
}

// evalFloat works in float64, which has enough bits that rounding again to
// float32 does no harm to any operation but FMA.
func evalFloat(op Op, t Type, args [3]uint64) uint64 {
	x, y, z, sign := t.Float(args[0]), t.Float(args[1]), t.Float(args[2]), uint64(1)<<(t.Bits()-1)
	switch op {
	case Neg:
		return args[0] ^ sign
	case Abs:
		return args[0] &^ sign
	case Add:
		x += y
	case Sub:
		x -= y
	case Mul:
		x *= y
	case Div:
		x /= y
	case Min:
		x = min(x, y)
	case Max:
		x = max(x, y)
	case Sqrt:
		x = math.Sqrt(x)
	case Floor:
		x = math.Floor(x)
	case Ceil:
		x = math.Ceil(x)
	case Trunc:
		x = math.Trunc(x)
	case RoundEven:
		x = math.RoundToEven(x)
	case FMA:
		if t == F32 {
			return t.FloatBits(float64(kmath.FMA(float32(x), float32(y), float32(z))))
		}
		x = math.FMA(x, y, z)
	}
	return t.FloatBits(x)
}

func compare(op Op, t Type, x, y uint64) uint64 {
	less, equal := x < y, x == y
	switch {
	case t.IsFloat():
		less, equal = t.Float(x) < t.Float(y), t.Float(x) == t.Float(y)
	case t.IsSigned():
		less = int64(x) < int64(y)
	}
	if op == Eq && equal || op == Ne && !equal || op == Lt && less || op == Le && (less || equal) {
		return 1
	}
	return 0
}

func convert(to, from Type, x uint64) (uint64, bool) {
	switch {
	case from.IsFloat() && to.IsFloat():
		return to.FloatBits(from.Float(x)), true
	case from.IsFloat():
		whole := math.Trunc(from.Float(x))
		fits := math.Abs(whole) < 1<<63 && (whole >= 0 || to.IsSigned()) && Whole(to).Has(int64(whole))
		return uint64(int64(whole)), fits
	case to.IsInt():
		return to.Wrap(x), true
	case from.IsSigned():
		return toFloat(to, int64(x)), true
	}
	return toFloat(to, x), true
}

func toFloat[T int64 | uint64](t Type, x T) uint64 {
	if t == F32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(float64(x))
}
