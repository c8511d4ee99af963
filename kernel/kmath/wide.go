package kmath

import "math"

// This file holds arithmetic on pairs hi+lo, and the low parts of constants.
// The high part of a constant c is T(c).

func ln2Lo[T Float]() T {
	return pick[T](math.Ln2-0x1.62e43p-1, math.Ln2-0x1.62e42fefa39efp-1)
}

func log2ELo[T Float]() T {
	return pick[T](math.Log2E-0x1.715476p0, math.Log2E-0x1.71547652b82fep0)
}

func halfPiLo[T Float]() T {
	return pick[T](math.Pi/2-0x1.921fb6p0, math.Pi/2-0x1.921fb54442d18p0)
}

// unfused returns x. If x is a product, the conversion forbids Go to fuse it
// with a later sum, which it would otherwise do on some processors and not on
// others.
func unfused[T Float](x T) T {
	return T(x) //nolint:unconvert // The conversion forces a rounding.
}

// fastTwoSum returns a+b exactly. Either |a| ≥ |b|, or a must be a multiple of
// the last place of b.
func fastTwoSum[T Float](a, b T) (hi, lo T) {
	hi = a + b
	return hi, (a - hi) + b
}

// twoProduct returns a·b exactly, unless the low part underflows.
func twoProduct[T Float](a, b T) (hi, lo T) {
	hi = unfused(a * b)
	return hi, FMA(a, b, -hi)
}

// twoFMA returns a·b + c as a pair. The difference c-hi must be exact, as it is
// if c is 0 or at least twice the size of the product.
func twoFMA[T Float](a, b, c T) (hi, lo T) {
	hi = FMA(a, b, c)
	return hi, FMA(a, b, c-hi)
}

// addWide returns the sum of two pairs, of which the first is the larger.
func addWide[T Float](aHi, aLo, bHi, bLo T) (hi, lo T) {
	hi, lo = fastTwoSum(aHi, bHi)
	return hi, lo + (aLo + bLo)
}

// mulWide returns the product of the pair aHi+aLo and b.
func mulWide[T Float](aHi, aLo, b T) (hi, lo T) {
	hi, lo = twoProduct(aHi, b)
	return hi, FMA(aLo, b, lo)
}

// sqrtWide returns the square root of a positive pair.
func sqrtWide[T Float](aHi, aLo T) (hi, lo T) {
	hi = Sqrt(aHi)
	return hi, (FMA(-hi, hi, aHi) + aLo) / (hi + hi)
}
