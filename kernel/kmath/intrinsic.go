package kmath

import (
	"math"
	"unsafe"
)

// The kernel compiler replaces the exported functions of this file with
// instructions. Only plain Go runs their bodies.

// Abs returns x with its sign bit cleared.
func Abs[T Float](x T) T {
	if unsafe.Sizeof(x) == 4 {
		return T(math.Float32frombits(math.Float32bits(float32(x)) &^ (1 << 31)))
	}
	return T(math.Abs(float64(x)))
}

// Ceil returns the least integer that is not less than x. It keeps the sign of
// x, and returns an infinity or NaN for one.
func Ceil[T Float](x T) T { return T(math.Ceil(float64(x))) }

// Floor returns the greatest integer that is not greater than x. It keeps the
// sign of x, and returns an infinity or NaN for one.
func Floor[T Float](x T) T { return T(math.Floor(float64(x))) }

// Trunc returns the integer part of x. It keeps the sign of x, and returns an
// infinity or NaN for one.
func Trunc[T Float](x T) T { return T(math.Trunc(float64(x))) }

// RoundToEven returns the integer nearest to x, and the even one in a tie. It
// keeps the sign of x, and returns an infinity or NaN for one.
func RoundToEven[T Float](x T) T { return T(math.RoundToEven(float64(x))) }

// Sqrt returns the square root of x, correctly rounded.
//
// Special cases are:
//
//	Sqrt(+Inf) = +Inf
//	Sqrt(±0) = ±0
//	Sqrt(x < 0) = NaN
//	Sqrt(NaN) = NaN
func Sqrt[T Float](x T) T {
	// Rounding a square root twice does no harm, because float64 has more than
	// twice the digits of float32.
	return T(math.Sqrt(float64(x)))
}

// FMA returns x*y + z, rounded once.
func FMA[T Float](x, y, z T) T {
	if unsafe.Sizeof(x) == 4 {
		return T(apply(fma32, float32(x), float32(y), float32(z)))
	}
	return T(math.FMA(float64(x), float64(y), float64(z)))
}

// apply calls f. Go's inliner charges less for this than for a direct call,
// which is what lets FMA be inlined, and become one instruction for float64.
func apply(f func(x, y, z float32) float32, x, y, z float32) float32 { return f(x, y, z) }

// fma32 is FMA for float32. The product is exact in float64, but the sum is
// rounded there and again to float32. That goes wrong only if the first
// rounding lands halfway between two float32s, normal or subnormal, and the low
// 28 bits are then zero. Such a sum, if inexact, is moved one step toward the
// true one.
func fma32(x, y, z float32) float32 {
	product, addend := float64(float64(x)*float64(y)), float64(z)
	sum := product + addend
	if b := math.Float64bits(sum); b&(1<<28-1) == 0 {
		part := sum - product
		lost := (product - (sum - part)) + (addend - part)
		switch outward := lost * sum; {
		case outward > 0:
			sum = math.Float64frombits(b + 1)
		case outward < 0:
			sum = math.Float64frombits(b - 1)
		}
	}
	return float32(sum)
}
