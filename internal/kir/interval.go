package kir

import (
	"math"
	"math/bits"
)

// An Interval is the integers from Lo to Hi, both included. A U64 counts as the
// I64 that has its bits.
type Interval struct{ Lo, Hi int64 }

// Whole returns the interval of all values of a type.
func Whole(t Type) Interval {
	switch {
	case t == Bool:
		return Interval{0, 1}
	case !t.IsInt() || t.Size() == 8:
		return Interval{math.MinInt64, math.MaxInt64}
	case t.IsSigned():
		return Interval{-1 << (t.Bits() - 1), 1<<(t.Bits()-1) - 1}
	}
	return Interval{0, 1<<t.Bits() - 1}
}

// Has reports whether n is in r.
func (r Interval) Has(n int64) bool { return r.Lo <= n && n <= r.Hi }

// Within reports whether all of r lies from lo to hi.
func (r Interval) Within(lo, hi int64) bool { return lo <= r.Lo && r.Hi <= hi }

// Meet returns what two intervals of one value have in common. If that is nothing, the
// value is never computed, and r will do.
func (r Interval) Meet(other Interval) Interval {
	if both := (Interval{max(r.Lo, other.Lo), min(r.Hi, other.Hi)}); both.Lo <= both.Hi {
		return both
	}
	return r
}

// Fits reports whether every value of an integer is also a value of type t.
func (in *Instr) Fits(t Type) bool {
	whole := Whole(t)
	return in.Range.Within(whole.Lo, whole.Hi) && (in.Range.Lo >= 0 || (in.Type == U64) == (t == U64))
}

// Bound returns an interval that holds the result of an instruction that
// [Op.Computes], given intervals that hold its operands.
func Bound(in *Instr, args [3]Interval) Interval {
	whole := Whole(in.Type)
	if r, ok := bound(in, args); ok && r.Within(whole.Lo, whole.Hi) {
		return r
	}
	return whole
}

func bound(in *Instr, args [3]Interval) (r Interval, ok bool) {
	x, y := args[0], args[1]
	if in.Op == Select {
		return Interval{min(y.Lo, args[2].Lo), max(y.Hi, args[2].Hi)}, true
	}
	from := in.Args[0].Type
	if !from.IsInt() {
		return r, false
	}
	// Unless this holds, the intervals' order is not that of the values.
	ordered := from != U64 || x.Lo >= 0 && y.Lo >= 0
	switch in.Op {
	case Convert:
		return x, in.Type.IsInt()
	case Add:
		return corners(x, y, add)
	case Sub:
		return corners(x, y, subtract)
	case Neg:
		return corners(Interval{}, x, subtract)
	case Mul:
		return corners(x, y, multiply)
	case Min:
		return Interval{min(x.Lo, y.Lo), min(x.Hi, y.Hi)}, ordered
	case Max:
		return Interval{max(x.Lo, y.Lo), max(x.Hi, y.Hi)}, ordered
	case Div, Rem:
		return boundDivision(in.Op, x, y, ordered)
	case Shl, Shr:
		return boundShift(in.Op, x, y, ordered)
	case And, Or, Xor:
		return boundBits(in.Op, x, y)
	case OnesCount, LeadingZeros:
		return Interval{0, int64(from.Bits())}, true
	case Eq, Ne, Lt, Le:
		return boundComparison(in.Op, x, y), ordered
	}
	return r, false
}

// corners bounds a function that is monotonic in each operand, unless it overflows.
func corners(x, y Interval, f func(a, b int64) (int64, bool)) (Interval, bool) {
	a, okA := f(x.Lo, y.Lo)
	b, okB := f(x.Lo, y.Hi)
	c, okC := f(x.Hi, y.Lo)
	d, okD := f(x.Hi, y.Hi)
	return Interval{min(a, b, c, d), max(a, b, c, d)}, okA && okB && okC && okD
}

func add(a, b int64) (int64, bool)      { return a + b, (a+b > a) == (b > 0) }
func subtract(a, b int64) (int64, bool) { return a - b, (a-b < a) == (b > 0) }
func multiply(a, b int64) (int64, bool) { return a * b, mulHigh(I64, a, b) == a*b>>63 }

func boundDivision(op Op, x, y Interval, ordered bool) (Interval, bool) {
	switch {
	case op == Div && ordered && y.Lo >= 0 && y.Hi > 0:
		return corners(x, Interval{max(y.Lo, 1), y.Hi}, func(a, b int64) (int64, bool) { return a / b, true })
	case op == Div:
		return Interval{-x.Hi, x.Hi}, x.Lo >= 0
	case y.Lo >= 0 && y.Hi > 0 && !ordered:
		return Interval{0, y.Hi - 1}, true
	case y.Lo >= 0 && y.Hi > 0:
		return Interval{max(min(x.Lo, 0), 1-y.Hi), min(max(x.Hi, 0), y.Hi-1)}, true
	}
	return Interval{0, x.Hi}, x.Lo >= 0
}

func boundShift(op Op, x, count Interval, ordered bool) (Interval, bool) {
	switch {
	case count.Lo < 0:
		return x, false
	case op == Shl && count.Hi < 63:
		return corners(x, Interval{1 << count.Lo, 1 << count.Hi}, multiply)
	case op == Shl:
		return x, false
	case ordered:
		return corners(x, count, func(a, b int64) (int64, bool) { return a >> b, true })
	}
	return Interval{0, int64(uint64(math.MaxUint64) >> count.Lo)}, count.Lo > 0
}

func boundBits(op Op, x, y Interval) (Interval, bool) {
	switch {
	case op != And:
		return Interval{0, 1<<bits.Len64(uint64(x.Hi|y.Hi)) - 1}, x.Lo >= 0 && y.Lo >= 0
	case x.Lo >= 0 && y.Lo >= 0:
		return Interval{0, min(x.Hi, y.Hi)}, true
	case x.Lo >= 0:
		return Interval{0, x.Hi}, true
	}
	return Interval{0, y.Hi}, y.Lo >= 0
}

func boundComparison(op Op, x, y Interval) Interval {
	var always, never bool
	switch apart := x.Hi < y.Lo || y.Hi < x.Lo; op {
	case Eq:
		never = apart
	case Ne:
		always = apart
	case Lt:
		always, never = x.Hi < y.Lo, x.Lo >= y.Hi
	case Le:
		always, never = x.Hi <= y.Lo, x.Lo > y.Hi
	}
	switch {
	case always:
		return Interval{1, 1}
	case never:
		return Interval{0, 0}
	}
	return Interval{0, 1}
}

// Passes reports whether a check cannot fail, given intervals that hold its operands.
func Passes(check Op, x, y Interval) bool {
	switch check {
	case CheckIndex:
		return x.Lo >= 0 && x.Hi < y.Lo
	case CheckSlice:
		return x.Lo >= 0 && x.Hi <= y.Lo
	case CheckDivide:
		return !x.Has(0)
	}
	return x.Lo >= 0
}
