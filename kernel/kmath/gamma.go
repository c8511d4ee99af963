package kmath

import "math"

// Gamma returns the gamma function of x. The error is below 4 ulp. The result
// is exact if x is an integer and (x-1)! is representable.
//
// Special cases are:
//
//	Gamma(+Inf) = +Inf
//	Gamma(+0) = +Inf
//	Gamma(-0) = -Inf
//	Gamma(x) = NaN for integer x < 0
//	Gamma(-Inf) = NaN
//	Gamma(NaN) = NaN
func Gamma[T Float](x T) T {
	x = unfused(x)
	var y T
	if Abs(x) < 8 {
		y = gammaByRecurrence(x)
	} else {
		y = gammaByStirling(x)
	}
	if x == 0 {
		y = 1 / x
	}
	return nanIf(IsNaN(x) || x < 0 && x == Floor(x), y)
}

// gammaByRecurrence returns Γ(x) for a small x, by stepping to Γ(1+f) with
// |f| ≤ 1/2. Every factor on the way is exact.
func gammaByRecurrence[T Float](x T) T {
	n := RoundToEven(x)
	f := x - n
	g := unfused(f * inverseGammaPoly(f)) // 1/Γ(1+f) = 1 + g

	factor := x
	if n > 0 {
		factor = f + 1
	}
	hi, lo := T(1), T(0)
	for steps := Abs(n - 1); steps > 0; steps-- {
		hi, lo = mulWide(hi, lo, factor)
		factor++
	}
	if n > 0 {
		return (hi + lo) / (1 + g)
	}
	return 1 / (hi + FMA(hi, g, FMA(lo, g, lo)))
}

// gammaByStirling returns Γ(x) for |x| ≥ 8. For positive x, Stirling's series
// is
//
//	log₂ Γ(x) = x·(log₂|x| - log₂ e) - (log₂|x|)/2 + log₂ √(2π) + P(1/x²)/x.
//
// For negative x the reflection formula shows that the same expression is the
// logarithm of 2·sin(πx)·Γ(x).
func gammaByStirling[T Float](x T) T {
	const logRoot2Pi = 1.3257480647361593990216396475540036675
	logRoot2PiLo := pick[T](logRoot2Pi-0x1.53643ap0, logRoot2Pi-0x1.536439a4c6efcp0)

	a := atMost(Abs(x), 200) // Beyond this the result is infinite or zero.
	v := flipSign(a, x)
	log, logLo := log2Wide(splitNormal(a))
	hi, lo := addWide(log, logLo, -math.Log2E, -log2ELo[T]())
	hi, lo = mulWide(hi, lo, v)
	hi, lo = addWide(hi, lo, unfused(log*-0.5), unfused(logLo*-0.5))
	hi, lo = addWide(hi, lo, logRoot2Pi, logRoot2PiLo)
	w := 1 / v
	hi, lo = addWide(hi, lo, unfused(w*stirlingPoly(w*w)), 0)
	p, _, k := exp2Wide(hi, lo)

	sin := T(1)
	if x < 0 {
		sin = sinPi(x)
		m, e := splitNormal(Abs(sin))
		p, k = p/m, k-e-1
	}
	return flipSign(ldexp(p, k), sin)
}

// sinPi returns sin(πx) for |x| ≥ 2.
func sinPi[T Float](x T) T {
	x = FMA(Trunc(x*0.5), -2, x)
	t, _, r := reduceInteger(x + x)
	sin, _ := sincosQuadrant(t, FMA(r, math.Pi/2, r*halfPiLo[T]()))
	return sin
}

// inverseGammaPoly returns P(f) for 1/Γ(1+f) ≈ 1 + f·P(f) on |f| ≤ 1/2. The
// relative error is 2^-28.3 in float32 and 2^-56.4 in float64.
func inverseGammaPoly[T Float](f T) T {
	if single[T]() {
		p := FMA(f, -0.0010585685, 0.0071027256)
		p = FMA(p, f, -0.009652042)
		p = FMA(p, f, -0.042178307)
		p = FMA(p, f, 0.16654193)
		p = FMA(p, f, -0.042003676)
		p = FMA(p, f, -0.6558782)
		return FMA(p, f, 0.5772157)
	}
	p := FMA(f, -2.0066160681321383e-7, 1.1381245001159064e-6)
	p = FMA(p, f, -1.2524768423554012e-6)
	p = FMA(p, f, -2.01366817604582e-5)
	p = FMA(p, f, 0.00012805069097145905)
	p = FMA(p, f, -0.0002152413346374595)
	p = FMA(p, f, -0.0011651676379929958)
	p = FMA(p, f, 0.00721894321274283)
	p = FMA(p, f, -0.009621971525098878)
	p = FMA(p, f, -0.042197734553812316)
	p = FMA(p, f, 0.16653861138221246)
	p = FMA(p, f, -0.04200263503413349)
	p = FMA(p, f, -0.6558780715202531)
	return FMA(p, f, 0.5772156649015331)
}

// stirlingPoly returns P(z) for the series of gammaByStirling, where z = 1/x²,
// on 8 ≤ x ≤ 200. The absolute error of the series is 2^-28.7 in float32 and
// 2^-58.0 in float64.
func stirlingPoly[T Float](z T) T {
	if single[T]() {
		return FMA(z, -0.003985059, 0.1202245)
	}
	p := FMA(z, -0.0023555559329111147, 0.001206716085711639)
	p = FMA(p, z, -0.0008586766621332717)
	p = FMA(p, z, 0.001144995747587231)
	p = FMA(p, z, -0.004007486224078798)
	return FMA(p, z, 0.12022458674074661)
}
