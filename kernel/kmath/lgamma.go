package kmath

import "math"

// Lgamma returns the natural logarithm of |Γ(x)|, and the sign of Γ(x), which is
// 1 or -1. The error is below 2 ulp. The exception is near the function's zeros
// below -2: a result there that is less than 1 in size is within 2 ulp of 1,
// rather than of itself.
//
// Special cases, in which the sign is 1, are:
//
//	Lgamma(±Inf) = ±Inf
//	Lgamma(±0) = +Inf
//	Lgamma(x) = +Inf for integer x < 0
//	Lgamma(NaN) = NaN
func Lgamma[T Float](x T) (lgamma T, sign int) {
	x = unfused(x)
	if Abs(x) < 8 {
		lgamma = lgammaByRecurrence(x)
	} else {
		lgamma = lgammaByStirling(x)
	}
	whole := Floor(x)
	if x <= 0 && x == whole || !isFinite(lgamma) {
		lgamma = inf[T]()
	}
	if !isFinite(x) {
		lgamma = nanIf(IsNaN(x), x)
	}
	sign = 1
	if x < 0 && x != whole && Floor(whole*0.5) != whole*0.5 {
		sign = -1
	}
	return lgamma, sign
}

// lgammaByRecurrence returns log|Γ(x)| for a small x, by stepping to Γ(2+f) with
// |f| ≤ 1/2. It works in pairs, because the logarithms of Γ(2+f) and of the
// factors on the way can nearly cancel.
func lgammaByRecurrence[T Float](x T) T {
	n := RoundToEven(x)
	f := x - n

	factor, steps := f+2, n-2
	if n < 2 {
		factor, steps = x, 1-n
	}
	hi, lo := T(1), T(0)
	for ; steps > 0; steps-- {
		hi, lo = mulWide(hi, lo, factor)
		factor++
	}
	if n < 2 {
		// The last factor is 1+f, which is the only one that may not fit in a T.
		product, productLo := twoFMA(hi, f, hi)
		hi, lo = product, productLo+FMA(lo, f, lo)
	}
	log, logLo := logWide(Abs(hi))
	logLo += lo / hi
	if n < 2 {
		log, logLo = -log, -logLo
	}
	hi, lo = lgammaNearTwo(f)
	return (hi + log) + (lo + logLo)
}

// lgammaNearTwo returns log Γ(2+f) for |f| ≤ 1/2.
func lgammaNearTwo[T Float](f T) (hi, lo T) {
	const slope = 0.4227843350984671393934879099175975689578 // 1 - γ
	hi, lo = twoFMA(f, lgammaPoly(f), slope)
	return mulWide(hi, lo+pick[T](slope-0x1.b0ee6p-2, slope-0x1.b0ee6072093cep-2), f)
}

// lgammaByStirling returns log|Γ(x)| for |x| ≥ 8, from the series of
// gammaByStirling. If that overflows, the result is infinite or NaN.
func lgammaByStirling[T Float](x T) T {
	const logRoot2Pi = 0.9189385332046727417803297364056176398614
	logRoot2PiLo := pick[T](logRoot2Pi-0x1.d67f1cp-1, logRoot2Pi-0x1.d67f1c864beb5p-1)

	log, logLo := logWide(Abs(x))
	hi, lo := mulWide(log-1, logLo, x)
	hi, lo = addWide(hi, lo, unfused(log*-0.5), unfused(logLo*-0.5))
	hi, lo = addWide(hi, lo, logRoot2Pi, logRoot2PiLo)
	w := 1 / x
	lo = FMA(w*math.Ln2, stirlingPoly(w*w), lo)
	if x < 0 {
		log, logLo = logWide(2 * Abs(sinPi(x)))
		hi, lo = hi-log, lo-logLo
	}
	return hi + lo
}

// lgammaPoly returns P(f) for log Γ(2+f) ≈ (1-γ)·f + f²·P(f) on |f| ≤ 1/2. The
// error, relative to the lesser of |log Γ(2+f)| and |log Γ(1+f)|, is 2^-27.9 in
// float32 and 2^-56.0 in float64.
func lgammaPoly[T Float](f T) T {
	if single[T]() {
		p := FMA(f, -0.00025731316, 0.00056777394)
		p = FMA(p, f, -0.001184162)
		p = FMA(p, f, 0.0028801968)
		p = FMA(p, f, -0.007386419)
		p = FMA(p, f, 0.020581404)
		p = FMA(p, f, -0.06735227)
		return FMA(p, f, 0.32246703)
	}
	p := FMA(f, 2.847876205088468e-7, -5.823237128753459e-7)
	p = FMA(p, f, 9.134894108951781e-7)
	p = FMA(p, f, -1.9731865077871493e-6)
	p = FMA(p, f, 4.387645014958302e-6)
	p = FMA(p, f, -9.45670578732549e-6)
	p = FMA(p, f, 2.0504889888500876e-5)
	p = FMA(p, f, -4.492365105951944e-5)
	p = FMA(p, f, 9.945776890855839e-5)
	p = FMA(p, f, -0.00022315498437064892)
	p = FMA(p, f, 0.0005096695080486466)
	p = FMA(p, f, -0.001192753900770565)
	p = FMA(p, f, 0.0028905103313340745)
	p = FMA(p, f, -0.007385551028930511)
	p = FMA(p, f, 0.020580808427775064)
	p = FMA(p, f, -0.06735230105319603)
	return FMA(p, f, 0.32246703342411326)
}
