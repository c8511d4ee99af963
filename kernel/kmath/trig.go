package kmath

import "math"

// Sin returns the sine of x radians. The error is below 2 ulp.
//
// Special cases are:
//
//	Sin(±0) = ±0
//	Sin(±Inf) = NaN
//	Sin(NaN) = NaN
func Sin[T Float](x T) T {
	// sin(r + kπ) = (-1)^k·sin r.
	t := FMA(x, 1/math.Pi, shifter[T]())
	y := flipIfOdd(sinHalfTurn(subtractPi(x, t-shifter[T]())), t)
	if !isModerate(x) {
		y, _ = sincosHuge(x)
	}
	return y
}

// Cos returns the cosine of x radians. The error is below 2 ulp.
//
// Special cases are:
//
//	Cos(±Inf) = NaN
//	Cos(NaN) = NaN
func Cos[T Float](x T) T {
	// cos(r + (k-½)π) = (-1)^k·sin r.
	a := Abs(x)
	t := FMA(a, 1/math.Pi, 0.5) + shifter[T]()
	y := flipIfOdd(sinHalfTurn(subtractPi(a, t-shifter[T]()-0.5)), t)
	if !isModerate(x) {
		_, y = sincosHuge(x)
	}
	return y
}

// Sincos returns the sine and cosine of x radians, for less work than [Sin] and
// [Cos] together. The error is below 2 ulp. The results may differ from theirs
// in the last places.
//
// Special cases are:
//
//	Sincos(±0) = ±0, 1
//	Sincos(±Inf) = NaN, NaN
//	Sincos(NaN) = NaN, NaN
func Sincos[T Float](x T) (sin, cos T) {
	t, k := nearestQuadrant(x)
	sin, cos = sincosQuadrant(t, subtractPi(x, k))
	if !isModerate(x) {
		sin, cos = sincosHuge(x)
	}
	return sin, cos
}

// Tan returns the tangent of x radians. The error is below 2 ulp.
//
// Special cases are:
//
//	Tan(±0) = ±0
//	Tan(±Inf) = NaN
//	Tan(NaN) = NaN
func Tan[T Float](x T) T {
	y := flipSign(tanQuadrant(reduceModerate(Abs(x))), x)
	if !isModerate(x) {
		y = tanHuge(x)
	}
	return y
}

// sincosHuge is Sincos for an x that is not moderate.
//
//go:noinline
func sincosHuge[T Float](x T) (sin, cos T) {
	if !isFinite(x) {
		return nan[T](), nan[T]()
	}
	t, r, _ := reduceHuge(Abs(x))
	sin, cos = sincosQuadrant(t, r)
	return flipSign(sin, x), cos
}

// tanHuge is Tan for an x that is not moderate.
//
//go:noinline
func tanHuge[T Float](x T) T {
	if !isFinite(x) {
		return nan[T]()
	}
	return flipSign(tanQuadrant(reduceHuge(Abs(x))), x)
}

// sinHalfTurn returns sin r for |r| ≤ π/2. Near the ends the rounding errors
// could carry it past 1. In float32 the polynomial leans the other way, which
// is enough for every float there is. In float64 one more product avoids the
// largest of those errors.
func sinHalfTurn[T Float](r T) T {
	z := r * r
	if single[T]() {
		return FMA(cube(r, z), sinPoly32(z), r)
	}
	return FMA(r, FMA(z, -1.0/6, z*z*sinPoly64(z)), r)
}

// cube returns r·z for z = r², but +0 for -0. Its product with the negative
// coefficient of r³ is then -0, which leaves either zero alone when added to
// it.
func cube[T Float](r, z T) T { return FMA(r, z, 0) }

// sincosQuadrant returns the sine and cosine of r + t·π/2, for |r| ≤ π/4 and a
// shifted integer t.
func sincosQuadrant[T Float](t, r T) (sin, cos T) {
	z := r * r
	sin = FMA(cube(r, z), sinQuadrantPoly(z), r)
	cos = FMA(z, cosQuadrantPoly(z), 1)
	if isOdd(t) {
		sin, cos = cos, -sin
	}
	return flipIfHalfOdd(sin, t), flipIfHalfOdd(cos, t)
}

// tanQuadrant returns the tangent of hi + lo + t·π/2, for |hi| ≤ π/4 and a
// shifted integer t.
func tanQuadrant[T Float](t, hi, lo T) T {
	z := hi * hi
	y, yLo := fastTwoSum(hi, FMA(hi*z, tanPoly(z), FMA(lo, z, lo)))
	if isOdd(t) {
		// A step of Newton's method corrects -1/y for its rounding and for yLo.
		q := -1 / y
		y = FMA(q, FMA(q, yLo, FMA(q, y, 1)), q)
	}
	return y
}

// The intervals below are a little wider than π/2 and π/4, because the multiple
// of π to subtract is chosen in rounded arithmetic.

// sinPoly32 returns P(z) for (1 - 0.14·2^-24·(2r/π)⁸)·sin r ≈ r + r·z·P(z),
// where z = r², on |r| ≤ π/2 + 0.012. The relative error is 2^-27.1.
func sinPoly32[T Float](z T) T {
	p := FMA(z, 2.6047321e-6, -0.00019809342)
	p = FMA(p, z, 0.008333066)
	return FMA(p, z, -0.1666666)
}

// sinPoly64 returns P(z) for sin r ≈ r - r·z·T(1/6) + r·z²·P(z), where z = r²,
// on |r| ≤ π/2 + 0.0001. The relative error is 2^-61.5.
func sinPoly64[T Float](z T) T {
	p := FMA(z, 2.7214197022053108e-15, -7.643019378512747e-13)
	p = FMA(p, z, 1.605894100242737e-10)
	p = FMA(p, z, -2.5052106904424008e-8)
	p = FMA(p, z, 2.7557319211569486e-6)
	p = FMA(p, z, -0.0001984126984121248)
	return FMA(p, z, 0.008333333333333207)
}

// sinQuadrantPoly returns P(z) for sin r ≈ r + r·z·P(z), where z = r², on
// |r| ≤ π/4 + 0.008 in float32 and π/4 + 0.0001 in float64. The relative error
// is 2^-27.8 in float32 and 2^-57.8 in float64.
func sinQuadrantPoly[T Float](z T) T {
	if single[T]() {
		p := FMA(z, -0.00019507883, 0.008332106)
		return FMA(p, z, -0.16666654)
	}
	p := FMA(z, 1.589543349742077e-10, -2.505073439193109e-8)
	p = FMA(p, z, 2.75573135385251e-6)
	p = FMA(p, z, -0.00019841269829358541)
	p = FMA(p, z, 0.00833333333332184)
	return FMA(p, z, -0.1666666666666663)
}

// cosQuadrantPoly returns P(z) for cos r ≈ 1 + z·P(z) on the same interval. The
// relative error is 2^-24.5 in float32 and 2^-53.8 in float64.
func cosQuadrantPoly[T Float](z T) T {
	if single[T]() {
		p := FMA(z, -0.0013585922, 0.04165534)
		return FMA(p, z, -0.49999878)
	}
	p := FMA(z, 2.0630477295007277e-9, -2.755523971740039e-7)
	p = FMA(p, z, 2.4801578632507077e-5)
	p = FMA(p, z, -0.0013888888870544156)
	p = FMA(p, z, 0.041666666666487266)
	return FMA(p, z, -0.4999999999999941)
}

// tanPoly returns P(z) for tan r ≈ r + r·z·P(z) on the same interval. The
// relative error is 2^-25.5 in float32 and 2^-56.2 in float64.
func tanPoly[T Float](z T) T {
	if single[T]() {
		p := FMA(z, 0.009600618, 0.0027589875)
		p = FMA(p, z, 0.024653267)
		p = FMA(p, z, 0.05334936)
		p = FMA(p, z, 0.13339539)
		return FMA(p, z, 0.3333313)
	}
	p := FMA(z, 2.087180256570817e-5, -4.491187517667354e-5)
	p = FMA(p, z, 8.951733316917766e-5)
	p = FMA(p, z, -2.6456363911981267e-5)
	p = FMA(p, z, 0.00013657489760036967)
	p = FMA(p, z, 0.00022235612534160152)
	p = FMA(p, z, 0.0005950726566759378)
	p = FMA(p, z, 0.001454756118479248)
	p = FMA(p, z, 0.003592289378033967)
	p = FMA(p, z, 0.008863219131566607)
	p = FMA(p, z, 0.021869489611294143)
	p = FMA(p, z, 0.05396825392657307)
	p = FMA(p, z, 0.1333333333341482)
	return FMA(p, z, 0.33333333333332776)
}
