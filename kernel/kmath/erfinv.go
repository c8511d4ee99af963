package kmath

import "math"

// Erfinv returns the inverse of [Erf] at x. The error is below 2.5 ulp.
//
// Special cases are:
//
//	Erfinv(±0) = ±0
//	Erfinv(±1) = ±Inf
//	Erfinv(x) = NaN if x < -1 or x > 1
//	Erfinv(NaN) = NaN
func Erfinv[T Float](x T) T {
	return inverseErf(x, 1-Abs(x), FMA(-x, x, 1))
}

// Erfcinv returns the inverse of [Erfc] at x. Unlike math.Erfcinv, it is
// accurate even if x is near zero. The error is below 3 ulp.
//
// Special cases are:
//
//	Erfcinv(0) = +Inf
//	Erfcinv(2) = -Inf
//	Erfcinv(x) = NaN if x < 0 or x > 2
//	Erfcinv(NaN) = NaN
func Erfcinv[T Float](x T) T {
	x = unfused(x)
	return inverseErf(1-x, atMost(x, 2-x), FMA(-x, x, x+x))
}

// inverseErf returns the inverse of erf at x. It also takes 1-|x| and 1-x²,
// which the caller knows more precisely than x can tell.
func inverseErf[T Float](x, complement, squareComplement T) T {
	a := Abs(x)
	y := flipSign(FMA(a, erfinvPoly(-logNormal(squareComplement)), a), x)
	if !between(0x1p-8, squareComplement, 2) {
		y = erfcinvTail(complement)
		if complement == 0 {
			y = inf[T]()
		}
		y = nanUnless(complement >= 0, flipSign(y, x))
	}
	return y
}

// erfcinvTail returns the inverse of erfc at a positive x below 1/500. With
// g(y) = e^(y²)·erfc y, it solves
//
//	log g(y) - y² = log x
//
// by Newton's method. It starts from g(y) ≈ 1/(y·√π), which gives y to 7 bits.
func erfcinvTail[T Float](x T) T {
	target := logSplit(split(x))
	y := Sqrt(FMA(logNormal(target*-math.Pi), -0.5, -target))
	for steps := pick[T](2, 3); steps > 0; steps-- {
		c := pick[T](2, 4)
		g := (1 + erfcPoly((y-c)/(y+c))) / FMA(y, 2, 1)
		y = FMA(logNormal(g)-FMA(y, y, target), g*(math.SqrtPi/2), y)
	}
	return y
}

// erfinvPoly returns P(w) for erfinv x ≈ x + x·P(w), where w = -log(1-x²), on
// w ≤ 8·ln 2. The relative error is 2^-25.5 in float32 and 2^-56.0 in float64.
func erfinvPoly[T Float](w T) T {
	if single[T]() {
		p := FMA(w, -7.249539e-9, 1.8706262e-7)
		p = FMA(p, w, -1.6661971e-6)
		p = FMA(p, w, 2.4644853e-6)
		p = FMA(p, w, 4.8865386e-5)
		p = FMA(p, w, -0.0001345671)
		p = FMA(p, w, -0.0023278156)
		p = FMA(p, w, 0.011545732)
		p = FMA(p, w, 0.23201431)
		return FMA(p, w, -0.11377309)
	}
	p := FMA(w, -3.7384912697175227e-20, 2.185299008146826e-18)
	p = FMA(p, w, -5.696189502667787e-17)
	p = FMA(p, w, 8.540067056028473e-16)
	p = FMA(p, w, -7.773274858447676e-15)
	p = FMA(p, w, 3.883155539650369e-14)
	p = FMA(p, w, -3.1526160508869024e-14)
	p = FMA(p, w, -8.300552452029381e-13)
	p = FMA(p, w, 4.2785650198847046e-12)
	p = FMA(p, w, -3.776803593087474e-12)
	p = FMA(p, w, 2.98919958475114e-11)
	p = FMA(p, w, -6.231461257358472e-10)
	p = FMA(p, w, 9.159040424912586e-10)
	p = FMA(p, w, 2.2591671097949784e-8)
	p = FMA(p, w, -3.710334447979095e-8)
	p = FMA(p, w, -1.012690974496085e-6)
	p = FMA(p, w, 2.020059847781518e-6)
	p = FMA(p, w, 4.661141445231262e-5)
	p = FMA(p, w, -0.0001280432879572115)
	p = FMA(p, w, -0.0023351016425429676)
	p = FMA(p, w, 0.011549342038343428)
	p = FMA(p, w, 0.23201366653465227)
	return FMA(p, w, -0.11377307454724198)
}
