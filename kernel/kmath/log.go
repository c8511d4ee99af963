package kmath

import "math"

const log10Of2 = math.Ln2 / math.Ln10

// Log returns the natural logarithm of x. The error is below 1.5 ulp.
//
// Special cases are:
//
//	Log(+Inf) = +Inf
//	Log(0) = -Inf
//	Log(x < 0) = NaN
//	Log(NaN) = NaN
func Log[T Float](x T) T {
	m, k, unit := splitScaled(x)
	f, u, v := logTerms(m)
	y := FMA(k, unit*math.Ln2, FMA(u, v, f))
	if !isPositiveNormal(x) {
		y = logEdge(x, math.Ln2)
	}
	return y
}

// Log2 returns the binary logarithm of x. The error is below 1.5 ulp. The
// result is exact if x is a power of two. Special cases are as for [Log].
func Log2[T Float](x T) T {
	m, k, unit := splitScaled(x)
	y := FMA(k, unit, logTimes(m, math.Log2E, log2ELo[T]()))
	if !isPositiveNormal(x) {
		y = logEdge(x, 1)
	}
	return y
}

// Log10 returns the decimal logarithm of x. The error is below 1.5 ulp. The
// result is exact if x is a power of ten. Special cases are as for [Log].
func Log10[T Float](x T) T {
	log10ELo := pick[T](math.Log10E-0x1.bcb7b2p-2, math.Log10E-0x1.bcb7b1526e50ep-2)
	log10Of2Lo := pick[T](log10Of2-0x1.344136p-2, log10Of2-0x1.34413509f79ffp-2)
	m, k := splitNormal(x)
	y := FMA(k, log10Of2, FMA(k, log10Of2Lo, logTimes(m, math.Log10E, log10ELo)))
	if !isPositiveNormal(x) {
		y = logEdge(x, log10Of2)
	}
	return y
}

// Log1p returns the natural logarithm of 1+x, which it does accurately even if
// x is near zero. The error is below 1.5 ulp.
//
// Special cases are:
//
//	Log1p(+Inf) = +Inf
//	Log1p(±0) = ±0
//	Log1p(-1) = -Inf
//	Log1p(x < -1) = NaN
//	Log1p(NaN) = NaN
func Log1p[T Float](x T) T {
	x = unfused(x)
	hi := 1 + x
	y := Copysign(logSum(hi, x-(hi-1), 0), x)
	if !isPositiveNormal(hi) {
		y = logLimit(hi)
	}
	return y
}

// logNormal returns log x for a positive, normal x.
func logNormal[T Float](x T) T { return logSplit(splitNormal(x)) }

// logSplit returns log(m·2^k) for m in [√½, √2].
func logSplit[T Float](m, k T) T {
	f, u, v := logTerms(m)
	return FMA(k, math.Ln2, FMA(u, v, f))
}

// logSum returns log((hi+lo)·2^n) for a positive, normal hi.
func logSum[T Float](hi, lo, n T) T {
	m, k := splitNormal(hi)
	k += n
	f, u, v := logTerms(m)
	tail := FMA(u, v, FMA(k, ln2Lo[T](), lo/hi))
	return FMA(k, math.Ln2, f+tail)
}

// logTimes returns (hi+lo)·log m for m in [√½, √2].
func logTimes[T Float](m, hi, lo T) T {
	f, u, v := logTerms(m)
	return FMA(f, hi, FMA(u*v, hi, f*lo))
}

// logTerms returns f, u and v for which log m ≈ f + u·v, for m in [√½, √2]. The
// first is exactly m-1, and the product is less than a fifth of the whole.
func logTerms[T Float](m T) (f, u, v T) {
	f = m - 1
	if single[T]() {
		return f, f * f, logPoly32(f)
	}
	// One division saves a dozen terms: with s = f/(m+1), log m = 2·atanh s, and
	// 2s = f - s·f.
	s := f / (m + 1)
	z := s * s
	return f, s, FMA(z, logPoly64(z), -f)
}

// logEdge returns c·log₂ x for an x that is not positive and normal.
func logEdge[T Float](x, c T) T {
	y := logLimit(x)
	if between(0, x, minNormal[T]()) {
		y = logSubnormal(x, c)
	}
	return y
}

// logLimit returns the logarithm of an x that is not positive and finite.
func logLimit[T Float](x T) T {
	y := nanIf(x != inf[T](), x)
	if x == 0 {
		y = -inf[T]()
	}
	return y
}

// logSubnormal returns c·log₂ x for a positive, subnormal x.
//
//go:noinline
func logSubnormal[T Float](x, c T) T {
	m, k := split(x)
	return FMA(k, c, logTimes(m, c*math.Log2E, 0))
}

// log2Wide returns log₂(m·2^k) for m in [√½, √2], with a relative error near
// 2^-34 in float32 and 2^-63 in float64. It sums the series
//
//	log₂ m = s·(c₁ + c₃z + z²·P(z)), with s = (m-1)/(m+1) and z = s²,
//
// and keeps the rounding errors of all but the last term.
func log2Wide[T Float](m, k T) (hi, lo T) {
	const c1 = 2 * math.Log2E
	c3 := pick[T](0.9617967, 0.9617966939259756)

	f := m - 1
	inverse := 1 / (m + 1)
	s := unfused(f * inverse)
	sLo := FMA(-s, f, FMA(s, -2, f)) * inverse

	z, zLo := twoProduct(s, s)
	g, gLo := twoFMA(z, log2WidePoly(z), c3)
	h, hLo := twoFMA(z, g, c1)
	hLo = FMA(z, gLo, FMA(zLo, g, hLo+unfused(2*log2ELo[T]())))

	slope := FMA(h, 3, -2*c1) // This is close to the derivative of s·h.
	hi, lo = twoFMA(s, h, k)
	return hi, FMA(sLo, slope, FMA(s, hLo, lo))
}

// logWide returns log x for a positive, finite x, as precisely as log2Wide.
func logWide[T Float](x T) (hi, lo T) {
	log2, log2Lo := log2Wide(split(x))
	hi, lo = mulWide(log2, log2Lo, math.Ln2)
	return hi, FMA(log2, ln2Lo[T](), lo)
}

// logPoly32 returns P(f) for log(1+f) ≈ f + f²·P(f) on √½ ≤ 1+f ≤ √2. The
// relative error is 2^-24.9.
func logPoly32[T Float](f T) T {
	p := FMA(f, 0.08738798, -0.14307722)
	p = FMA(p, f, 0.14916354)
	p = FMA(p, f, -0.16570313)
	p = FMA(p, f, 0.1996224)
	p = FMA(p, f, -0.25001776)
	p = FMA(p, f, 0.33333945)
	return FMA(p, f, -0.4999999)
}

// logPoly64 returns P(z) for 2·atanh s ≈ 2s + s·z·P(z) on z = s² ≤ 0.02944. The
// relative error is 2^-59.4.
func logPoly64[T Float](z T) T {
	p := FMA(z, 0.14795642823356142, 0.15314083975707793)
	p = FMA(p, z, 0.18183562881507653)
	p = FMA(p, z, 0.22222198604555457)
	p = FMA(p, z, 0.2857142874203204)
	p = FMA(p, z, 0.3999999999941663)
	return FMA(p, z, 0.6666666666666734)
}

// log2WidePoly returns P(z) for the series of log2Wide on z ≤ 0.02944. It was
// fitted together with c₃, and the relative error of the series is 2^-36.3 in
// float32 and 2^-66.5 in float64.
func log2WidePoly[T Float](z T) T {
	if single[T]() {
		p := FMA(z, 0.33648837, 0.4119273)
		return FMA(p, z, 0.5770788)
	}
	p := FMA(z, 0.19091346421365085, 0.19119103643205962)
	p = FMA(p, z, 0.221987176348251)
	p = FMA(p, z, 0.2623076186178223)
	p = FMA(p, z, 0.3205989034675931)
	p = FMA(p, z, 0.41219858308250334)
	return FMA(p, z, 0.5770780163556545)
}
