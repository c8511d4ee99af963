package kmath

// Cbrt returns the cube root of x. The error is below 0.51 ulp. The result is
// exact if x is a cube.
//
// Special cases are:
//
//	Cbrt(±0) = ±0
//	Cbrt(±Inf) = ±Inf
//	Cbrt(NaN) = NaN
func Cbrt[T Float](x T) T {
	a := Abs(x)
	m, k := split(a)
	t := FMA(k, 1.0/3, shifter[T]())
	w := unfused(m * pow2(FMA(t-shifter[T](), -3, k))) // a = w·8^t

	// The inverse of the root can be refined without dividing.
	r := refineInverseCbrt(w, inverseCbrtPoly(w))
	if !single[T]() {
		r = refineInverseCbrt(w, r)
	}
	rr := r * r
	y := unfused(w * rr)

	// One step of Newton's method, on an exact residual, settles the last place.
	hi, lo := twoProduct(y, y)
	residual := FMA(-y, lo, FMA(-y, hi, w))
	y = flipSign(addExponent(FMA(residual, rr*(1.0/3), y), t), x)
	if !between(0, a, inf[T]()) {
		y = nanIf(IsNaN(x), x)
	}
	return y
}

// refineInverseCbrt triples the correct digits of r, an estimate of w^(-1/3).
// With e = 1 - w·r³, the true value is r·(1 + e/3 + 2e²/9 + ...).
func refineInverseCbrt[T Float](w, r T) T {
	e := FMA(-w*r, r*r, 1)
	return FMA(r*e, FMA(e, 2.0/9, 1.0/3), r)
}

// inverseCbrtPoly approximates w^(-1/3) on √⅛ ≤ w ≤ √8. The relative error is
// 2^-7.1.
func inverseCbrtPoly[T Float](w T) T {
	p := FMA(w, 0.052974988, -0.41557348)
	p = FMA(p, w, 1.2275871)
	p = FMA(p, w, -1.7633336)
	return FMA(p, w, 1.8917956)
}

// Hypot returns Sqrt(p*p + q*q), without overflow or underflow in the squares.
// The error is below 1.5 ulp.
//
// Special cases are:
//
//	Hypot(±Inf, q) = +Inf
//	Hypot(p, ±Inf) = +Inf
//	Hypot(NaN, q) = NaN
//	Hypot(p, NaN) = NaN
func Hypot[T Float](p, q T) T {
	a, b := Abs(p), Abs(q)
	if a < b {
		a, b = b, a
	}
	h := Sqrt(FMA(a, a, b*b))
	if !between(pick[T](0x1p-50, 0x1p-480), h, inf[T]()) {
		large, small := pick[T](0x1p100, 0x1p600), pick[T](0x1p-100, 0x1p-600)
		in, out := large, small
		if a > 1 {
			in, out = small, large
		}
		c, d := a*in, b*in
		h = unfused(Sqrt(FMA(c, c, d*d)) * out)
		h = nanIf(IsNaN(h), h)
		if a == inf[T]() || b == inf[T]() {
			h = inf[T]()
		}
	}
	return h
}
