package kmath

import "math"

// This file holds what depends on the layout of a float's bits.

// single reports whether T has the precision of float32. Compilers fold it to a
// constant.
func single[T Float]() bool {
	one := T(1)
	return one+T(0x1p-30) == one
}

// pick returns the one of two constants that is meant for T.
func pick[T Float](for32 float32, for64 float64) T {
	if single[T]() {
		return T(for32)
	}
	return T(for64)
}

func nan[T Float]() T { return T(math.NaN()) }
func inf[T Float]() T { return T(math.Inf(1)) }

// minNormal returns the least positive number that is not subnormal.
func minNormal[T Float]() T { return pick[T](0x1p-126, 0x1p-1022) }

// bias returns the exponent's bias, which is also the greatest exponent.
func bias[T Float]() T { return pick[T](127, 1023) }

// shifter returns a number whose last place is 1. Adding it to a number of less
// than a third its size rounds that number to an integer, and leaves the
// integer in the low bits of the sum, in two's complement. Such a sum is called
// a shifted integer. Subtracting the shifter again gives the integer as a T.
func shifter[T Float]() T { return pick[T](0x1.8p23, 0x1.8p52) }

// isPositiveNormal reports whether x is positive, finite and not subnormal.
func isPositiveNormal[T Float](x T) bool {
	if single[T]() {
		return int32(math.Float32bits(float32(x))+1<<23) >= 2<<23
	}
	return x >= minNormal[T]() && x < inf[T]()
}

// flipSign returns -x if the sign bit of y is set, and x otherwise.
func flipSign[T Float](x, y T) T {
	if single[T]() {
		sign := math.Float32bits(float32(y)) & (1 << 31)
		return T(math.Float32frombits(math.Float32bits(float32(x)) ^ sign))
	}
	sign := math.Float64bits(float64(y)) & (1 << 63)
	return T(math.Float64frombits(math.Float64bits(float64(x)) ^ sign))
}

// flipIfOdd returns -x if the shifted integer t is odd, and x otherwise.
func flipIfOdd[T Float](x, t T) T {
	if single[T]() {
		sign := math.Float32bits(float32(t)) << 31
		return T(math.Float32frombits(math.Float32bits(float32(x)) ^ sign))
	}
	sign := math.Float64bits(float64(t)) << 63
	return T(math.Float64frombits(math.Float64bits(float64(x)) ^ sign))
}

// isOdd reports whether the shifted integer t is odd.
func isOdd[T Float](t T) bool {
	if single[T]() {
		return math.Float32bits(float32(t))&1 != 0
	}
	return flipIfOdd(1, t) < 0 // AVX2 is better at comparing floats than uint64s.
}

// flipIfHalfOdd returns -x if half the shifted integer t, rounded down, is odd,
// and x otherwise.
func flipIfHalfOdd[T Float](x, t T) T {
	if single[T]() {
		return flipSign(x, T(math.Float32frombits(math.Float32bits(float32(t))<<30)))
	}
	return flipSign(x, T(math.Float64frombits(math.Float64bits(float64(t))<<62)))
}

// addExponent returns x·2^t for a shifted integer t. Both x and the result must
// be normal.
func addExponent[T Float](x, t T) T {
	if single[T]() {
		return T(math.Float32frombits(math.Float32bits(float32(x)) + math.Float32bits(float32(t))<<23))
	}
	return T(math.Float64frombits(math.Float64bits(float64(x)) + math.Float64bits(float64(t))<<52))
}

// pow2 returns 2^k for an integer k. The result must be normal.
func pow2[T Float](k T) T {
	t := k + (shifter[T]() + bias[T]())
	if single[T]() {
		return T(math.Float32frombits(math.Float32bits(float32(t)) << 23))
	}
	return T(math.Float64frombits(math.Float64bits(float64(t)) << 52))
}

// ldexp returns x·2^k, rounded once, for x in [1/2, 2] and any integer k. If k
// is NaN, or so large that the result is surely zero or infinite, x is ignored.
func ldexp[T Float](x, k T) T {
	if k < pick[T](-151, -1076) {
		// Some processors are slow to multiply when the product underflows.
		x, k = 0, 0
	}
	half := Floor(k * 0.5)
	y := unfused(x * pow2(half) * pow2(k-half))
	if k > bias[T]()+1 {
		y = inf[T]()
	}
	return nanIf(IsNaN(k), y)
}

// splitNormal returns m in [√½, √2) and the integer k for which x = m·2^k. The
// argument must be positive and normal.
func splitNormal[T Float](x T) (m, k T) {
	m, k, unit := splitScaled(x)
	if single[T]() {
		k = unfused(k * unit)
	}
	return m, k
}

// splitScaled is like splitNormal, but the exponent is k·unit. The unit is a
// constant, so a caller that multiplies k by another saves an operation.
func splitScaled[T Float](x T) (m, k, unit T) {
	if single[T]() {
		const sqrtHalf = 0x3f3504f3
		b := math.Float32bits(float32(x))
		exponent := (b - sqrtHalf) &^ (1<<23 - 1)
		return T(math.Float32frombits(b - exponent)), T(int32(exponent)), 0x1p-23
	}
	const sqrtHalf, one, twoTo52 = 0x3fe6a09e667f3bcd, 1023 << 52, (1023 + 52) << 52
	b := math.Float64bits(float64(x)) + (one - sqrtHalf)
	m = T(math.Float64frombits(b&(1<<52-1) + sqrtHalf))
	return m, T(math.Float64frombits(b>>52|twoTo52) - (1<<52 + 1023)), 1
}

// split is like splitNormal, but x may also be subnormal.
func split[T Float](x T) (m, k T) {
	var offset T
	if x < minNormal[T]() {
		x, offset = x*0x1p64, 64
	}
	m, k = splitNormal(x)
	return m, k - offset
}

// unpack returns the integers m and e for which x = m·2^e. The argument must be
// positive and normal.
func unpack[T Float](x T) (m uint64, e int32) {
	if single[T]() {
		b := math.Float32bits(float32(x))
		return uint64(b&(1<<23-1) | 1<<23), int32(b>>23) - (127 + 23)
	}
	b := math.Float64bits(float64(x))
	return b&(1<<52-1) | 1<<52, int32(b>>52) - (1023 + 52)
}
