package ptxsim

import "math"

var integerRoundings = map[string]func(float64) float64{
	".rni": math.RoundToEven, ".rzi": math.Trunc, ".rmi": math.Floor, ".rpi": math.Ceil,
}

// defineConversions adds cvt. An integer result is extended to 64 bits,
// because its register may be wider than its type.
func defineConversions(tb table) {
	define := func(rounding string, to, from scalar, eval evaluator) {
		tb.define("cvt"+rounding+to.String(), from, []scalar{to, from}, eval)
	}
	integers := []scalar{u8, u16, u32, u64, s8, s16, s32, s64}
	for _, to := range integers {
		for _, from := range integers {
			define("", to, from, func(a, _, _ uint64) uint64 { return to.extend(from.extend(a)) })
		}
	}
	for _, f := range []scalar{f32, f64} {
		for _, i := range integers {
			define(".rn", f, i, func(a, _, _ uint64) uint64 { return toFloat(f, i, a) })
		}
		for name, round := range integerRoundings {
			define(name, f, f, func(a, _, _ uint64) uint64 { return f.round(round(f.float(a))) })
			for _, i := range integers {
				define(name, i, f, func(a, _, _ uint64) uint64 { return toInteger(i, f, round(f.float(a))) })
			}
		}
	}
	define("", f64, f32, func(a, _, _ uint64) uint64 { return f64.round(f32.float(a)) })
	define(".rn", f32, f64, func(a, _, _ uint64) uint64 { return f32.round(f64.float(a)) })
}

// toFloat converts an integer with a single rounding.
func toFloat(to, from scalar, v uint64) uint64 {
	v = from.extend(v)
	negative := from.kind == 's' && int64(v) < 0
	if negative {
		v = -v
	}
	// Fold the bits that float64 would drop into the lowest one that it keeps.
	const dropped = 1<<11 - 1
	if to == f32 && v >= 1<<53 && v&dropped != 0 {
		v = v&^dropped | 1<<11
	}
	return to.round(float64(v)) | truth(negative)<<(to.bits-1)
}

// toInteger converts a whole number, clamping it to the range of the result.
func toInteger(to, from scalar, x float64) uint64 {
	top := uint64(1) << (to.bits - 1)
	switch {
	case math.IsNaN(x):
		if from == f32 && to.bits < 64 {
			return 0
		}
		return to.extend(top)
	case to.kind == 's':
		if x >= float64(top) {
			return top - 1
		}
		return uint64(int64(max(x, -float64(top))))
	case x >= 2*float64(top):
		return 2*top - 1
	}
	return uint64(max(x, 0))
}
