package ptxsim

import "math"

// float returns the value of a float of type t.
func (t scalar) float(v uint64) float64 {
	if t.bits == 32 {
		return float64(math.Float32frombits(uint32(v)))
	}
	return math.Float64frombits(v)
}

// round returns the bits of the float of type t that is nearest to x.
func (t scalar) round(x float64) uint64 {
	if t.bits == 32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// The outcomes of comparing two floats. A comparison is a set of them.
const (
	less = 1 << iota
	equal
	greater
	unordered
)

var floatComparisons = map[string]uint64{
	"eq": equal, "equ": equal | unordered,
	"ne": less | greater, "neu": less | greater | unordered,
	"lt": less, "ltu": less | unordered,
	"le": less | equal, "leu": less | equal | unordered,
	"gt": greater, "gtu": greater | unordered,
	"ge": greater | equal, "geu": greater | equal | unordered,
	"num": less | equal | greater, "nan": unordered,
}

// defineFloats adds the instructions on t. It computes f32 results in float64,
// which has more than twice the digits, so rounding twice changes no sum,
// product, quotient or root.
func defineFloats(tb table, t scalar) {
	unary, binary, sign := []scalar{t, t}, []scalar{t, t, t}, uint64(1)<<(t.bits-1)
	tb.define("add.rn", t, binary, func(a, b, _ uint64) uint64 { return t.round(t.float(a) + t.float(b)) })
	tb.define("sub.rn", t, binary, func(a, b, _ uint64) uint64 { return t.round(t.float(a) - t.float(b)) })
	tb.define("mul.rn", t, binary, func(a, b, _ uint64) uint64 { return t.round(t.float(a) * t.float(b)) })
	tb.define("div.rn", t, binary, func(a, b, _ uint64) uint64 { return t.round(t.float(a) / t.float(b)) })
	tb.define("rcp.rn", t, unary, func(a, _, _ uint64) uint64 { return t.round(1 / t.float(a)) })
	tb.define("sqrt.rn", t, unary, func(a, _, _ uint64) uint64 { return t.round(math.Sqrt(t.float(a))) })
	tb.define("fma.rn", t, []scalar{t, t, t, t}, func(a, b, c uint64) uint64 {
		if t.bits == 32 {
			return t.round(sumToOdd(t.float(a)*t.float(b), t.float(c))) // The product is exact.
		}
		return t.round(math.FMA(t.float(a), t.float(b), t.float(c)))
	})
	tb.define("neg", t, unary, func(a, _, _ uint64) uint64 { return a ^ sign })
	tb.define("abs", t, unary, func(a, _, _ uint64) uint64 { return a &^ sign })
	// The sign comes from the first operand, unlike in C and Go.
	tb.define("copysign", t, binary, func(a, b, _ uint64) uint64 { return a&sign | b&^sign })

	for name, choose := range map[string]func(x, y float64) float64{"min": math.Min, "max": math.Max} {
		tb.define(name, t, binary, func(a, b, _ uint64) uint64 {
			x, y := t.float(a), t.float(b)
			switch {
			case math.IsNaN(x):
				return b
			case math.IsNaN(y):
				return a
			}
			return t.round(choose(x, y))
		})
	}
	for name, outcomes := range floatComparisons {
		tb.define("setp."+name, t, []scalar{pred, t, t}, func(a, b, _ uint64) uint64 {
			x, y := t.float(a), t.float(b)
			outcome := truth(x < y)*less | truth(x == y)*equal | truth(x > y)*greater
			if outcome == 0 {
				outcome = unordered
			}
			return truth(outcome&outcomes != 0)
		})
	}
}

// sumToOdd returns x+y, rounded to the neighbor with an odd last digit if it
// is not exact. Rounding that to float32 equals rounding the exact sum.
func sumToOdd(x, y float64) float64 {
	sum := x + y
	z := sum - x
	lost := (x - (sum - z)) + (y - z) // This is Knuth's two-sum.
	if lost == 0 || math.IsNaN(lost) || math.Float64bits(sum)&1 != 0 {
		return sum
	}
	return math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
}
