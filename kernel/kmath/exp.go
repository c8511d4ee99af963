package kmath

import "math"

// Exp returns e^x. The error is below 2 ulp.
//
// Special cases are:
//
//	Exp(+Inf) = +Inf
//	Exp(-Inf) = 0
//	Exp(NaN) = NaN
func Exp[T Float](x T) T {
	t, k, r := reduceLn2(x)
	r = FMA(k, -ln2Lo[T](), r)
	return scale(FMA(expPoly(r), r, 1), t, k)
}

// Exp2 returns 2^x. The error is below 2 ulp. The result is exact if x is an
// integer and 2^x is representable. Special cases are as for [Exp].
func Exp2[T Float](x T) T {
	t, k, r := reduceInteger(unfused(x))
	return scale(FMA(exp2Poly(r), r, 1), t, k)
}

// Expm1 returns e^x - 1, which it does accurately even if x is near zero. The
// error is below 1.5 ulp.
//
// Special cases are:
//
//	Expm1(+Inf) = +Inf
//	Expm1(±0) = ±0
//	Expm1(-Inf) = -1
//	Expm1(NaN) = NaN
func Expm1[T Float](x T) T {
	_, k, hi := reduceLn2(atMost(atLeast(x, -40), pastOverflow[T]()))
	lo := unfused(k * -ln2Lo[T]())
	r := hi + lo
	tail := FMA(r*r, expm1Poly(r), lo) // e^r = 1 + hi + tail
	k, excess := capExponent(k)
	s := pow2(k)
	y := FMA(s, tail, FMA(s, hi, s-1)) * excess
	return nanIf(IsNaN(x), Copysign(y, x))
}

// pastOverflow returns an x for which even e^x/2 overflows.
func pastOverflow[T Float]() T { return pick[T](90, 711) }

// capExponent writes 2^k as 2^capped·excess, so that a formula in 2^capped
// cannot overflow before its result does. The cap is so high that terms of
// order 1 are lost in the rounding either way.
func capExponent[T Float](k T) (capped, excess T) {
	capped = atMost(k, 60)
	return capped, pow2(k - capped)
}

// reduceLn2 returns the integer k nearest to x/ln 2, the same as a shifted
// integer t, and the exact value of x - k·T(ln 2).
func reduceLn2[T Float](x T) (t, k, r T) {
	t = FMA(x, math.Log2E, shifter[T]())
	k = t - shifter[T]()
	return t, k, FMA(k, -math.Ln2, x)
}

// reduceInteger returns the integer k nearest to x, the same as a shifted
// integer t, and the exact value of x - k.
func reduceInteger[T Float](x T) (t, k, r T) {
	t = x + shifter[T]()
	k = t - shifter[T]()
	return t, k, x - k
}

// scale is ldexp(p, k) with a shortcut, for which it needs k as the shifted
// integer t too.
func scale[T Float](p, t, k T) T {
	y := addExponent(p, t)
	if !staysNormal(k) {
		y = ldexp(p, k)
	}
	return y
}

// staysNormal reports whether p·2^k is normal for every p in [1/2, 2].
func staysNormal[T Float](k T) bool { return Abs(k) < bias[T]()-1 }

// exp2Wide returns p and k for which 2^(hi+lo) = p·2^k, and k as the shifted
// integer t. Before its last rounding p is within a fifth of an ulp, so it is
// exact if the true value is representable.
func exp2Wide[T Float](hi, lo T) (p, t, k T) {
	t, k, r := reduceInteger(hi)
	head, tail := twoFMA(r, math.Ln2, 1)
	tail = FMA(r, FMA(r, exp2WidePoly(r), ln2Lo[T]()), tail)
	tail = FMA(head+tail, lo*math.Ln2, tail)
	return head + tail, t, k
}

// expPoly returns P(r) for e^r ≈ 1 + r·P(r) on |r| ≤ 0.3468. The error is
// 1.07 ulp of e^r in float32 and 0.03 ulp in float64.
func expPoly[T Float](r T) T {
	if single[T]() {
		p := FMA(r, 0.008262657, 0.041898556)
		p = FMA(p, r, 0.16668174)
		p = FMA(p, r, 0.49999145)
		return FMA(p, r, 0.99999946)
	}
	p := FMA(r, 2.4969205099905236e-8, 2.762913047116779e-7)
	p = FMA(p, r, 2.7557690586372256e-6)
	p = FMA(p, r, 2.4801496666389573e-5)
	p = FMA(p, r, 0.0001984126938062807)
	p = FMA(p, r, 0.0013888888939610697)
	p = FMA(p, r, 0.008333333333558048)
	p = FMA(p, r, 0.04166666666654871)
	p = FMA(p, r, 0.16666666666666302)
	p = FMA(p, r, 0.5000000000000008)
	return FMA(p, r, 1)
}

// exp2Poly returns P(r) for 2^r ≈ 1 + r·P(r) on |r| ≤ 1/2. The error is
// 1.06 ulp of 2^r in float32 and 0.03 ulp in float64.
func exp2Poly[T Float](r T) T {
	if single[T]() {
		p := FMA(r, 0.0013224551, 0.009671721)
		p = FMA(p, r, 0.05550896)
		p = FMA(p, r, 0.24022238)
		return FMA(p, r, 0.6931468)
	}
	p := FMA(r, 4.4084931839519036e-10, 7.073094704705212e-9)
	p = FMA(p, r, 1.0178401732595539e-7)
	p = FMA(p, r, 1.3215439600397853e-6)
	p = FMA(p, r, 1.5252732912362393e-5)
	p = FMA(p, r, 0.00015403530447758465)
	p = FMA(p, r, 0.0013333558147532185)
	p = FMA(p, r, 0.009618129107602067)
	p = FMA(p, r, 0.05550410866481583)
	p = FMA(p, r, 0.2402265069591011)
	return FMA(p, r, 0.6931471805599454)
}

// expm1Poly returns P(r) for e^r - 1 ≈ r + r²·P(r) on |r| ≤ 0.3468. The
// relative error is 2^-26.1 in float32 and 2^-55.5 in float64.
func expm1Poly[T Float](r T) T {
	if single[T]() {
		p := FMA(r, 0.0013870657, 0.008366262)
		p = FMA(p, r, 0.041667435)
		p = FMA(p, r, 0.16666546)
		return FMA(p, r, 0.49999997)
	}
	p := FMA(r, 2.5063250963607052e-8, 2.7625939330930634e-7)
	p = FMA(p, r, 2.75573722555293e-6)
	p = FMA(p, r, 2.48015054916774e-5)
	p = FMA(p, r, 0.00019841269766802993)
	p = FMA(p, r, 0.0013888888931476685)
	p = FMA(p, r, 0.008333333333361885)
	p = FMA(p, r, 0.04166666666657608)
	p = FMA(p, r, 0.16666666666666646)
	return FMA(p, r, 0.5000000000000006)
}

// exp2WidePoly returns P(r) for 2^r ≈ 1 + r·ln 2 + r²·P(r) on |r| ≤ 1/2. The
// relative error is 2^-28.2 in float32 and 2^-57.9 in float64.
func exp2WidePoly[T Float](r T) T {
	if single[T]() {
		p := FMA(r, 0.0001532438, 0.0013390033)
		p = FMA(p, r, 0.0096185105)
		p = FMA(p, r, 0.055503625)
		return FMA(p, r, 0.24022648)
	}
	p := FMA(r, 4.4363135893055706e-10, 7.07357560259292e-9)
	p = FMA(p, r, 1.017818454885685e-7)
	p = FMA(p, r, 1.3215436632146094e-6)
	p = FMA(p, r, 1.5252733547233036e-5)
	p = FMA(p, r, 0.0001540353045401695)
	p = FMA(p, r, 0.0013333558146685612)
	p = FMA(p, r, 0.009618129107597026)
	p = FMA(p, r, 0.05550410866482074)
	return FMA(p, r, 0.24022650695910122)
}
