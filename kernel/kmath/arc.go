package kmath

import "math"

// Asin returns the arcsine of x, in radians. The error is below 1.5 ulp.
//
// Special cases are:
//
//	Asin(±0) = ±0
//	Asin(x) = NaN if x < -1 or x > 1
//	Asin(NaN) = NaN
func Asin[T Float](x T) T {
	a := Abs(x)
	n, w, z := T(0), a, a*a
	if a > 0.5 {
		// asin a = π/2 - 2·asin √((1-a)/2).
		z = FMA(a, -0.5, 0.5)
		n, w = 1, -2*Sqrt(z)
	}
	return nanUnless(a <= 1, flipSign(asinSum(n, w, z), x))
}

// Acos returns the arccosine of x, in radians. The error is below 1.5 ulp.
//
// Special cases are:
//
//	Acos(x) = NaN if x < -1 or x > 1
//	Acos(NaN) = NaN
func Acos[T Float](x T) T {
	a := Abs(x)
	n, w, z := T(1), -unfused(x), a*a
	if a > 0.5 {
		// acos a = 2·asin √((1-a)/2), and acos -a = π - acos a.
		z = FMA(a, -0.5, 0.5)
		n, w = 1-flipSign(1, x), flipSign(2*Sqrt(z), x)
	}
	return nanUnless(a <= 1, asinSum(n, w, z))
}

// asinSum returns n·π/2 + c·asin s, given w = c·s and z = s² ≤ 1/4.
func asinSum[T Float](n, w, z T) T {
	hi, lo := fastTwoSum(unfused(n*(math.Pi/2)), w)
	return hi + FMA(w*z, asinPoly(z), FMA(n, halfPiLo[T](), lo))
}

// Atan returns the arctangent of x, in radians. The error is below 2 ulp.
//
// Special cases are:
//
//	Atan(±0) = ±0
//	Atan(±Inf) = ±Pi/2
//	Atan(NaN) = NaN
func Atan[T Float](x T) T {
	n, q := T(0), Abs(x)
	if q > 1 {
		n, q = 1, -1/q
	}
	return nanIf(IsNaN(x), flipSign(addQuadrants(n, atanUnit(q)), x))
}

// Atan2 returns the angle of the point (x, y), in radians from -Pi to Pi. The
// error is below 2 ulp.
//
// Special cases are, in order:
//
//	Atan2(y, NaN) = NaN
//	Atan2(NaN, x) = NaN
//	Atan2(±0, x >= +0) = ±0
//	Atan2(±0, x <= -0) = ±Pi
//	Atan2(y > 0, 0) = +Pi/2
//	Atan2(y < 0, 0) = -Pi/2
//	Atan2(±Inf, +Inf) = ±Pi/4
//	Atan2(±Inf, -Inf) = ±3Pi/4
//	Atan2(y, +Inf) = 0 with the sign of y
//	Atan2(y, -Inf) = Pi with the sign of y
//	Atan2(±Inf, x) = ±Pi/2
func Atan2[T Float](y, x T) T {
	// The angle of (x, |y|) is measured from the nearest axis.
	b := Abs(y)
	n, rise, run := 1-flipSign(1, x), b, x
	if b > Abs(x) {
		n, rise, run = 1, -x, b
	}
	q := rise / run
	angle := flipSign(addQuadrants(n, atanUnit(q)), y)
	if IsNaN(q) {
		var slant T
		if b > 0 {
			slant = flipSign(math.Pi/4, x)
		}
		angle = nanIf(IsNaN(x) || IsNaN(y), flipSign(addQuadrants(n, slant), y))
	}
	return angle
}

// atanUnit returns atan q for |q| ≤ 1.
func atanUnit[T Float](q T) T {
	z := q * q
	return FMA(q*z, atanPoly(z), q)
}

// addQuadrants returns n·π/2 + angle, rounded once, for n = 0, 1 or 2.
func addQuadrants[T Float](n, angle T) T {
	// The exact product u·v is π/2 to within 2^-42 in float32 and 2^-63 in float64.
	u := pick[T](0x1.0ef078p0, 0x1.3741ba0dd06e8p0)
	v := pick[T](0x1.7bf37ep0, 0x1.4abc54d9575efp0)
	return FMA(n*u, v, angle)
}

// asinPoly returns P(z) for asin s ≈ s + s·z·P(z) on z = s² ≤ 1/4. The relative
// error is 2^-27.6 in float32 and 2^-55.9 in float64.
func asinPoly[T Float](z T) T {
	if single[T]() {
		p := FMA(z, 0.0421584, 0.024184741)
		p = FMA(p, z, 0.045469154)
		p = FMA(p, z, 0.074953094)
		return FMA(p, z, 0.16666752)
	}
	p := FMA(z, 0.03191425277608104, -0.016227089746891292)
	p = FMA(p, z, 0.019530033949924225)
	p = FMA(p, z, 0.00652734464692944)
	p = FMA(p, z, 0.012169353457328176)
	p = FMA(p, z, 0.013885214543266461)
	p = FMA(p, z, 0.0173597068043934)
	p = FMA(p, z, 0.022371757920888198)
	p = FMA(p, z, 0.030381959142095943)
	p = FMA(p, z, 0.0446428568282115)
	p = FMA(p, z, 0.07500000000337145)
	return FMA(p, z, 0.16666666666665408)
}

// atanPoly returns P(z) for atan q ≈ q + q·z·P(z) on z = q² ≤ 1. The relative
// error is 2^-25.8 in float32 and 2^-57.5 in float64.
func atanPoly[T Float](z T) T {
	if single[T]() {
		p := FMA(z, 0.0029193931, -0.016363103)
		p = FMA(p, z, 0.043204635)
		p = FMA(p, z, -0.07551656)
		p = FMA(p, z, 0.106657684)
		p = FMA(p, z, -0.14211002)
		p = FMA(p, z, 0.19993767)
		return FMA(p, z, -0.33333153)
	}
	p := FMA(z, 1.3229951436724898e-5, -0.0001522106566971874)
	p = FMA(p, z, 0.000831557402455792)
	p = FMA(p, z, -0.002885603511092682)
	p = FMA(p, z, 0.007197873667839726)
	p = FMA(p, z, -0.013902559608905551)
	p = FMA(p, z, 0.02198705430284528)
	p = FMA(p, z, -0.029905723664810323)
	p = FMA(p, z, 0.03664314179208783)
	p = FMA(p, z, -0.04219242528504678)
	p = FMA(p, z, 0.047223479068808215)
	p = FMA(p, z, -0.05253526633300848)
	p = FMA(p, z, 0.058805297724602454)
	p = FMA(p, z, -0.06666404417072072)
	p = FMA(p, z, 0.07692279888127332)
	p = FMA(p, z, -0.09090907007730901)
	p = FMA(p, z, 0.11111111007338266)
	p = FMA(p, z, -0.14285714282587972)
	p = FMA(p, z, 0.19999999999951748)
	return FMA(p, z, -0.3333333333333307)
}
