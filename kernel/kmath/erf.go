package kmath

import "math"

// Erf returns the error function of x. The error is below 2 ulp.
//
// Special cases are:
//
//	Erf(±0) = ±0
//	Erf(±Inf) = ±1
//	Erf(NaN) = NaN
func Erf[T Float](x T) T {
	a := Abs(x)
	var y T
	if a < 1 {
		y = FMA(a, erfPoly(a*a), a)
	} else {
		// The fourth root of erfc needs fewer terms than erfc itself, and unlike
		// its logarithm needs no call of Exp.
		root := erfcRootPoly(atMost(a, pick[T](4, 6)) - 1)
		square := root * root
		y = FMA(-square, square, 1)
	}
	return nanIf(IsNaN(x), flipSign(y, x))
}

// Erfc returns 1 - Erf(x), which it does accurately even if x is large. The
// error is below 4 ulp.
//
// Special cases are:
//
//	Erfc(+Inf) = 0
//	Erfc(-Inf) = 2
//	Erfc(NaN) = NaN
func Erfc[T Float](x T) T {
	a := Abs(x)
	if a < 0.5 {
		return FMA(-x, erfPoly(a*a), 1-unfused(x))
	}
	y := erfcTail(atMost(a, pick[T](10.1, 27.3)))
	if x < 0 {
		y = 2 - y
	}
	return y
}

// erfcTail returns erfc a from a = 1/2 to where it underflows.
func erfcTail[T Float](a T) T {
	square, squareLo := twoProduct(a, a)
	hi, lo := mulWide(square, squareLo, -math.Log2E)
	p, _, k := exp2Wide(hi, FMA(square, -log2ELo[T](), lo))

	c := pick[T](2, 4)
	m, e := splitNormal(FMA(p, erfcPoly((a-c)/(a+c)), p) / FMA(a, 2, 1))
	return ldexp(m, k+e)
}

// erfPoly returns P(z) for erf a ≈ a + a·P(z) on z = a² ≤ 1. The relative error
// is 2^-24.5 in float32 and 2^-56.0 in float64.
func erfPoly[T Float](z T) T {
	if single[T]() {
		p := FMA(z, -0.0005619966, 0.0049149157)
		p = FMA(p, z, -0.026709218)
		p = FMA(p, z, 0.112801135)
		p = FMA(p, z, -0.3761232)
		return FMA(p, z, 0.12837912)
	}
	p := FMA(z, -7.602999167944743e-10, 1.3614711391293643e-8)
	p = FMA(p, z, -1.6183653627214388e-7)
	p = FMA(p, z, 1.6444120213561964e-6)
	p = FMA(p, z, -1.4924464089837098e-5)
	p = FMA(p, z, 0.00012055280452108722)
	p = FMA(p, z, -0.00085483254843498)
	p = FMA(p, z, 0.005223977596732705)
	p = FMA(p, z, -0.026866170641959307)
	p = FMA(p, z, 0.11283791670936952)
	p = FMA(p, z, -0.37612638903183343)
	return FMA(p, z, 0.12837916709551256)
}

// erfcRootPoly returns P(t) for erfc(1+t) ≈ P(t)⁴ on 0 ≤ t ≤ 3 in float32 and
// 0 ≤ t ≤ 5 in float64, beyond which erf rounds to 1. The absolute error of the
// fourth power is 2^-24.2 in float32 and 2^-54.0 in float64.
func erfcRootPoly[T Float](t T) T {
	if single[T]() {
		p := FMA(t, -0.00019274752, 0.0020229206)
		p = FMA(p, t, -0.0065870774)
		p = FMA(p, t, -0.0028326877)
		p = FMA(p, t, 0.05043608)
		p = FMA(p, t, 0.0043963213)
		p = FMA(p, t, -0.41549045)
		return FMA(p, t, 0.62976956)
	}
	p := FMA(t, 2.0345829936568227e-13, -5.921581649110984e-12)
	p = FMA(p, t, 6.692940433369446e-11)
	p = FMA(p, t, -2.931402343954317e-10)
	p = FMA(p, t, -6.723778163929995e-10)
	p = FMA(p, t, 1.2018322993154563e-8)
	p = FMA(p, t, -3.146975920800404e-8)
	p = FMA(p, t, -9.367321914963425e-8)
	p = FMA(p, t, 1.98056004610997e-7)
	p = FMA(p, t, 3.699782857180042e-6)
	p = FMA(p, t, -9.56554195055636e-6)
	p = FMA(p, t, -7.336199867195617e-5)
	p = FMA(p, t, 0.0002960958599031101)
	p = FMA(p, t, 0.0007768016765946753)
	p = FMA(p, t, -0.004930831319224862)
	p = FMA(p, t, -0.0040309792580073955)
	p = FMA(p, t, 0.050890549404779904)
	p = FMA(p, t, 0.004315721727735698)
	p = FMA(p, t, -0.4154853221616477)
	return FMA(p, t, 0.6297695139034098)
}

// erfcPoly returns P(q) for (1+2a)·e^(a²)·erfc a ≈ 1 + P(q), where q is
// (a-c)/(a+c). In float32 c is 2 and 1/2 ≤ a ≤ 10.1, and in float64 c is 4 and
// 1/2 ≤ a ≤ 27.3. The relative error is 2^-25.9 in float32 and 2^-55.0 in
// float64.
func erfcPoly[T Float](q T) T {
	if single[T]() {
		p := FMA(q, -0.0013245217, 0.00095431774)
		p = FMA(p, q, 0.008699034)
		p = FMA(p, q, -0.007951466)
		p = FMA(p, q, -0.054219645)
		p = FMA(p, q, 0.16404325)
		p = FMA(p, q, -0.16603023)
		p = FMA(p, q, -0.09276363)
		return FMA(p, q, 0.27697837)
	}
	p := FMA(q, -8.560736893459455e-9, 7.443915310815577e-8)
	p = FMA(p, q, 5.7010620828137884e-8)
	p = FMA(p, q, -7.825744967828371e-7)
	p = FMA(p, q, 3.1116485657890925e-7)
	p = FMA(p, q, 5.679958744704126e-6)
	p = FMA(p, q, -1.1232160813246137e-5)
	p = FMA(p, q, -2.4386350186493027e-5)
	p = FMA(p, q, 0.00015062535949202324)
	p = FMA(p, q, -0.0001992602313599841)
	p = FMA(p, q, -0.0007577741299010569)
	p = FMA(p, q, 0.005031970590191272)
	p = FMA(p, q, -0.016197733940005097)
	p = FMA(p, q, 0.037167515473623514)
	p = FMA(p, q, -0.06633036582171799)
	p = FMA(p, q, 0.09373283500201324)
	p = FMA(p, q, -0.10103906603591442)
	p = FMA(p, q, 0.06809705425459653)
	p = FMA(p, q, 0.015379652102613479)
	p = FMA(p, q, -0.13962111684056178)
	return FMA(p, q, 0.23299511862555253)
}
