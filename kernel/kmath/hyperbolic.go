package kmath

import "math"

// Sinh returns the hyperbolic sine of x. The error is below 2 ulp.
//
// Special cases are:
//
//	Sinh(±0) = ±0
//	Sinh(±Inf) = ±Inf
//	Sinh(NaN) = NaN
func Sinh[T Float](x T) T {
	up, down, r, excess := reduceHyperbolic(Abs(x))
	sinh, sinhLo := fastTwoSum(up, -down)
	cosh, z := up+down, r*r
	y := FMA(cosh, r, sinh) + FMA(z, hyperbolicTail(sinh, cosh, r, z), sinhLo)
	return nanIf(IsNaN(x), flipSign(y*excess, x))
}

// Cosh returns the hyperbolic cosine of x. The error is below 1.5 ulp.
//
// Special cases are:
//
//	Cosh(±0) = 1
//	Cosh(±Inf) = +Inf
//	Cosh(NaN) = NaN
func Cosh[T Float](x T) T {
	up, down, r, excess := reduceHyperbolic(Abs(x))
	sinh, cosh, z := up-down, up+down, r*r
	y := up + FMA(sinh, r, FMA(z, hyperbolicTail(cosh, sinh, r, z), down))
	return nanIf(IsNaN(x), unfused(y*excess))
}

// reduceHyperbolic writes a ≥ 0 as k·ln 2 + r. It returns r, and two numbers
// whose difference and sum, times excess, are the hyperbolic sine and cosine of
// k·ln 2.
func reduceHyperbolic[T Float](a T) (up, down, r, excess T) {
	_, k, r := reduceLn2(atMost(a, pastOverflow[T]()))
	r = FMA(k, -ln2Lo[T](), r)
	k, excess = capExponent(k)
	return pow2(k - 1), pow2(-1 - k), r, excess
}

// hyperbolicTail returns the t for which u·cosh r + v·sinh r = u + v·r + z·t,
// where z = r².
func hyperbolicTail[T Float](u, v, r, z T) T {
	return FMA(u, coshPoly(z), v*r*sinhPoly(z))
}

// Tanh returns the hyperbolic tangent of x. The error is below 2 ulp.
//
// Special cases are:
//
//	Tanh(±0) = ±0
//	Tanh(±Inf) = ±1
//	Tanh(NaN) = NaN
func Tanh[T Float](x T) T {
	// With a = k·ln 2 + r and y = tanh r, e^(2a) = 4^k·(1+y)/(1-y). The slope of
	// tanh falls so fast that the low part of ln 2 is not needed.
	a := atMost(Abs(x), 20)
	k := Floor(a * math.Log2E)
	r := FMA(k, -math.Ln2, a)
	z := r * r
	y := FMA(r*z, tanhPoly(z), r)
	if k > 0 {
		s, d := pow2(k+k), 1-y
		y = FMA(d/(FMA(s, y, s)+d), -2, 1)
	}
	return nanIf(IsNaN(x), flipSign(y, x))
}

// Asinh returns the inverse hyperbolic sine of x. The error is below 1.5 ulp.
//
// Special cases are:
//
//	Asinh(±0) = ±0
//	Asinh(±Inf) = ±Inf
//	Asinh(NaN) = NaN
func Asinh[T Float](x T) T {
	a := Abs(x)
	hi, lo := twoFMA(a, a, 1)
	root, rootLo := sqrtWide(hi, lo)
	hi, lo = addWide(root, rootLo, a, 0)
	y := flipSign(logOfSumWithRoot(a, hi, lo), x)
	if !between(negligibleSquare[T](), a, inf[T]()) {
		y = nanIf(IsNaN(x), x)
	}
	return y
}

// Acosh returns the inverse hyperbolic cosine of x. The error is below 1.5 ulp.
//
// Special cases are:
//
//	Acosh(+Inf) = +Inf
//	Acosh(x) = NaN if x < 1
//	Acosh(NaN) = NaN
func Acosh[T Float](x T) T {
	a := Abs(x)
	hi, lo := twoProduct(a, a)
	root, rootLo := sqrtWide(hi-1, lo)
	hi, lo = addWide(a, 0, root, rootLo)
	y := logOfSumWithRoot(a, hi, lo)
	if !between(1, x, inf[T]()) {
		y = nanUnless(x >= 1, a-1)
	}
	return y
}

// logOfSumWithRoot returns log(a + √(a²±1)). The pair is that sum, unless a is
// so large that 2a will do, as it is long before a² overflows.
func logOfSumWithRoot[T Float](a, hi, lo T) T {
	var n T
	if a > 1/negligibleSquare[T]() {
		hi, lo, n = a, 0, 1
	}
	return logSum(hi, lo, n)
}

// negligibleSquare returns a number whose square is lost when added to 1.
func negligibleSquare[T Float]() T { return pick[T](0x1p-12, 0x1p-27) }

// Atanh returns the inverse hyperbolic tangent of x. The error is below
// 1.5 ulp.
//
// Special cases are:
//
//	Atanh(±0) = ±0
//	Atanh(±1) = ±Inf
//	Atanh(x) = NaN if x < -1 or x > 1
//	Atanh(NaN) = NaN
func Atanh[T Float](x T) T {
	// atanh a = log((1+a)/(1-a))/2.
	a := Abs(x)
	n, nLo := fastTwoSum(1, a)
	d, dLo := fastTwoSum(1, -a)
	inverse := 1 / d
	q := unfused(n * inverse)
	qLo := FMA(-q, dLo, FMA(-q, d, n)+nLo) * inverse
	y := flipSign(logSum(q, qLo, 0)*0.5, x)
	if !between(negligibleSquare[T](), a, 1) {
		y = nanUnless(a <= 1, x)
		if a == 1 {
			y = flipSign(inf[T](), x)
		}
	}
	return y
}

// sinhPoly returns P(z) for (sinh r)/r ≈ 1 + z·P(z) on z = r² ≤ 0.3468². The
// absolute error is 2^-26.1 in float32 and 2^-61.6 in float64.
func sinhPoly[T Float](z T) T {
	if single[T]() {
		return FMA(z, 0.008366546, 0.16666543)
	}
	p := FMA(z, 2.5109318756129645e-8, 2.7557243455109526e-6)
	p = FMA(p, z, 0.000198412698868147)
	p = FMA(p, z, 0.008333333333321386)
	return FMA(p, z, 0.16666666666666677)
}

// coshPoly returns P(z) for cosh r ≈ 1 + z·P(z) on z = r² ≤ 0.3468². The
// absolute error is 2^-33.2 in float32 and 2^-57.9 in float64.
func coshPoly[T Float](z T) T {
	if single[T]() {
		p := FMA(z, 0.0013935429, 0.04166646)
		return FMA(p, z, 0.5)
	}
	p := FMA(z, 2.7631809882311407e-7, 2.4801488506804722e-5)
	p = FMA(p, z, 0.0013888888948355394)
	p = FMA(p, z, 0.04166666666651047)
	return FMA(p, z, 0.5000000000000013)
}

// tanhPoly returns P(z) for tanh r ≈ r + r·z·P(z) on z = r² ≤ 0.6932². The
// relative error is 2^-26.1 in float32 and 2^-57.6 in float64.
func tanhPoly[T Float](z T) T {
	if single[T]() {
		p := FMA(z, -0.0051915916, 0.020148853)
		p = FMA(p, z, -0.053579755)
		p = FMA(p, z, 0.1332941)
		return FMA(p, z, -0.33333203)
	}
	p := FMA(z, 4.900132046248587e-6, -2.7345264365519493e-5)
	p = FMA(p, z, 8.84620721862082e-5)
	p = FMA(p, z, -0.0002350727642123507)
	p = FMA(p, z, 0.0005886818661589859)
	p = FMA(p, z, -0.0014555242086461678)
	p = FMA(p, z, 0.0035920788170555403)
	p = FMA(p, z, -0.008863230291014962)
	p = FMA(p, z, 0.021869488179645548)
	p = FMA(p, z, -0.05396825395399157)
	p = FMA(p, z, 0.13333333333304645)
	return FMA(p, z, -0.3333333333333313)
}
