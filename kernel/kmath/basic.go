package kmath

import "math"

// IsNaN reports whether f is not a number.
func IsNaN[T Float](f T) bool {
	return f != f //nolint:gocritic // Only NaN differs from itself.
}

// nanIf returns the package's one NaN if undefined is true, and x otherwise.
func nanIf[T Float](undefined bool, x T) T {
	if undefined {
		x = nan[T]()
	}
	return x
}

// nanUnless is the opposite of nanIf, for comparisons that a NaN must fail.
func nanUnless[T Float](defined bool, x T) T { return nanIf(!defined, x) }

// between reports whether lo < x < hi, which is false if x is NaN.
func between[T Float](lo, x, hi T) bool { return lo < x && x < hi }

// isFinite reports whether x is neither infinite nor NaN.
func isFinite[T Float](x T) bool { return Abs(x) < inf[T]() }

// IsInf reports whether f is +Inf if sign > 0, whether it is -Inf if sign < 0,
// and whether it is either if sign == 0.
func IsInf[T Float](f T, sign int) bool {
	return sign >= 0 && f == inf[T]() || sign <= 0 && f == -inf[T]()
}

// Signbit reports whether the sign bit of x is set, as it is for -0.
func Signbit[T Float](x T) bool {
	if single[T]() {
		return int32(math.Float32bits(float32(x))) < 0
	}
	return flipSign(1, x) < 0
}

// Copysign returns f with the sign bit of sign.
func Copysign[T Float](f, sign T) T { return flipSign(flipSign(f, f), sign) }

// Round returns the integer nearest to x, and the one farther from zero in a
// tie. It keeps the sign of x, and returns an infinity or NaN for one.
func Round[T Float](x T) T {
	// Adding a full half would carry the number just below 1/2 up to 1.
	almostHalf := pick[T](0.5-0x1p-25, 0.5-0x1p-54)
	return nanIf(IsNaN(x), Trunc(unfused(x)+flipSign(almostHalf, x)))
}

// Modf returns the integer and fractional parts of f. Their sum is f, and both
// have its sign.
//
// Special cases are:
//
//	Modf(±Inf) = ±Inf, NaN
//	Modf(NaN) = NaN, NaN
func Modf[T Float](f T) (integer, fractional T) {
	integer = Trunc(f)
	return nanIf(IsNaN(f), integer), nanUnless(isFinite(f), Copysign(unfused(f)-integer, f))
}

// Dim returns x-y if that is positive, and otherwise 0.
//
// Special cases are:
//
//	Dim(+Inf, +Inf) = NaN
//	Dim(-Inf, -Inf) = NaN
//	Dim(x, NaN) = Dim(NaN, x) = NaN
func Dim[T Float](x, y T) T {
	d := unfused(x) - unfused(y)
	if d <= 0 {
		d = 0
	}
	return nanIf(IsNaN(d), d)
}

// Max returns the greater of x and y. Unlike the built-in max, it prefers +Inf
// to NaN.
//
// Special cases are:
//
//	Max(x, +Inf) = Max(+Inf, x) = +Inf
//	Max(x, NaN) = Max(NaN, x) = NaN
//	Max(+0, ±0) = Max(±0, +0) = +0
//	Max(-0, -0) = -0
func Max[T Float](x, y T) T {
	z := max(x, y)
	if IsNaN(z) {
		z = nanIf(x != inf[T]() && y != inf[T](), inf[T]())
	}
	return z
}

// Min returns the lesser of x and y. Unlike the built-in min, it prefers -Inf
// to NaN.
//
// Special cases are:
//
//	Min(x, -Inf) = Min(-Inf, x) = -Inf
//	Min(x, NaN) = Min(NaN, x) = NaN
//	Min(-0, ±0) = Min(±0, -0) = -0
func Min[T Float](x, y T) T {
	z := min(x, y)
	if IsNaN(z) {
		z = nanIf(x != -inf[T]() && y != -inf[T](), -inf[T]())
	}
	return z
}

// atMost returns the lesser of x and limit, or x if that is NaN. It is one
// instruction, where the built-in min is several.
func atMost[T Float](x, limit T) T {
	if x > limit {
		x = limit
	}
	return x
}

// atLeast returns the greater of x and limit, or x if that is NaN.
func atLeast[T Float](x, limit T) T {
	if x < limit {
		x = limit
	}
	return x
}
