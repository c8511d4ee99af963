package kmath

// Pow returns x^y. The error is below 1.5 ulp. The result is exact whenever x^y
// is representable, and for x > 0 Pow(x, 0.5) is Sqrt(x).
//
// Special cases are, in order:
//
//	Pow(x, ±0) = 1 for any x
//	Pow(1, y) = 1 for any y
//	Pow(x, 1) = x for any x
//	Pow(NaN, y) = NaN
//	Pow(x, NaN) = NaN
//	Pow(±0, y) = ±Inf for y an odd integer < 0
//	Pow(±0, y) = +Inf for any other y < 0
//	Pow(±0, y) = ±0 for y an odd integer > 0
//	Pow(±0, y) = +0 for any other y > 0
//	Pow(-1, ±Inf) = 1
//	Pow(x, +Inf) = +Inf for |x| > 1
//	Pow(x, -Inf) = +0 for |x| > 1
//	Pow(x, +Inf) = +0 for |x| < 1
//	Pow(x, -Inf) = +Inf for |x| < 1
//	Pow(+Inf, y) = +Inf for y > 0
//	Pow(+Inf, y) = +0 for y < 0
//	Pow(-Inf, y) = Pow(-0, -y)
//	Pow(x, y) = NaN for finite x < 0 and finite non-integer y
func Pow[T Float](x, y T) T {
	m, e := splitNormal(Abs(x))
	p, t, k := powParts(m, e, y)
	z := addExponent(p, t)
	if !isPositiveNormal(x) || !staysNormal(k) || y == 0.5 {
		z = powSign(x, y, powMagnitude(Abs(x), y, p, k))
	}
	return z
}

// powParts returns (m·2^e)^y in the form that exp2Wide does.
func powParts[T Float](m, e, y T) (p, t, k T) {
	hi, lo := log2Wide(m, e)
	return exp2Wide(mulWide(hi, lo, y))
}

// powMagnitude returns a^y for any a ≥ 0, given that it is p·2^k if a is
// normal.
func powMagnitude[T Float](a, y, p, k T) T {
	if !isPositiveNormal(a) {
		k = unfused(y * logLimit(a))
	}
	z := ldexp(p, k)
	if between(0, a, minNormal[T]()) {
		z = powSubnormal(a, y)
	}
	if y == 0.5 && a >= 0 {
		z = Sqrt(a)
	}
	if y == 0 || a == 1 {
		z = 1
	}
	return z
}

// powSign returns x^y, given that |x|^y is z.
func powSign[T Float](x, y, z T) T {
	if Signbit(x) && !IsNaN(z) {
		whole, half := Trunc(y) == y, y*0.5
		if whole && Trunc(half) != half {
			z = -z
		}
		z = nanIf(!whole && between(-inf[T](), x, 0), z)
	}
	return z
}

// powSubnormal returns a^y for a positive, subnormal a.
//
//go:noinline
func powSubnormal[T Float](a, y T) T {
	m, e := split(a)
	p, _, k := powParts(m, e, y)
	return ldexp(p, k)
}
