package kmath

import "math"

// Frexp returns a fraction and an exponent for which f = frac·2^exp, with
// 1/2 ≤ |frac| < 1.
//
// Special cases are:
//
//	Frexp(±0) = ±0, 0
//	Frexp(±Inf) = ±Inf, 0
//	Frexp(NaN) = NaN, 0
func Frexp[T Float](f T) (frac T, exp int) {
	a := Abs(f)
	m, k := split(a)
	if m >= 1 {
		m, k = unfused(m*0.5), k+1
	}
	if !between(0, a, inf[T]()) {
		m, k = a, 0
	}
	return nanIf(IsNaN(f), flipSign(m, f)), int(int32(k))
}

// Ldexp returns frac·2^exp, and so undoes [Frexp]. The result is exact unless it
// overflows or is subnormal, and is then correctly rounded.
//
// Special cases are:
//
//	Ldexp(±0, exp) = ±0
//	Ldexp(±Inf, exp) = ±Inf
//	Ldexp(NaN, exp) = NaN
func Ldexp[T Float](frac T, exp int) T {
	const limit = 1 << 12 // This takes any float out of range.
	a := Abs(frac)
	m, k := split(a)
	y := ldexp(m, k+T(int32(max(-limit, min(exp, limit)))))
	if !between(0, a, inf[T]()) {
		y = a
	}
	return nanIf(IsNaN(frac), flipSign(y, frac))
}

// Logb returns the binary exponent of x, which is log₂|x| rounded down.
//
// Special cases are:
//
//	Logb(±Inf) = +Inf
//	Logb(0) = -Inf
//	Logb(NaN) = NaN
func Logb[T Float](x T) T {
	a := Abs(x)
	m, k := split(a)
	if m < 1 {
		k--
	}
	if !between(0, a, inf[T]()) {
		k = logLimit(a)
	}
	return k
}

// Ilogb is [Logb] with an integer for its result.
//
// Special cases are:
//
//	Ilogb(±Inf) = math.MaxInt32
//	Ilogb(0) = math.MinInt32
//	Ilogb(NaN) = math.MaxInt32
func Ilogb[T Float](x T) int {
	_, exp := Frexp(x)
	switch {
	case x == 0:
		return math.MinInt32
	case !isFinite(x):
		return math.MaxInt32
	}
	return exp - 1
}
