package kmath

// Mod returns x - n·y, where n is x/y rounded toward zero. The result is exact,
// and has the sign of x.
//
// Special cases are:
//
//	Mod(±Inf, y) = NaN
//	Mod(NaN, y) = NaN
//	Mod(x, 0) = NaN
//	Mod(x, ±Inf) = x
//	Mod(x, NaN) = NaN
func Mod[T Float](x, y T) T {
	a, b := Abs(x), Abs(y)
	r := flipSign(modShort(a, b), x)
	if !isShortDivision(a, b) {
		r = modLong(x, b)
	}
	return r
}

// Remainder returns x - n·y, where n is the integer nearest to x/y, and the
// even one in a tie. The result is exact. Special cases are as for [Mod].
func Remainder[T Float](x, y T) T {
	a, b := Abs(x), Abs(y)
	r := flipSign(remainderShort(a, b), x)
	if !isShortDivision(a, b) {
		r = remainderLong(x, b)
	}
	return r
}

// isShortDivision reports whether a and b are finite and a/b is small enough
// for T to hold every integer up to it.
func isShortDivision[T Float](a, b T) bool {
	return a < b*pick[T](0x1p24, 0x1p53) && b < inf[T]()
}

// modShort is Mod for a short division of a ≥ 0 by b > 0.
func modShort[T Float](a, b T) T {
	r := FMA(-Trunc(a/b), b, a)
	if r < 0 { // The quotient was rounded up to an integer.
		r += b
	}
	return r
}

// remainderShort is Remainder for a short division of a ≥ 0 by b > 0.
func remainderShort[T Float](a, b T) T {
	r := FMA(-RoundToEven(a/b), b, a)
	if Abs(r+r) > b { // The quotient was rounded to a tie that it is not.
		r -= flipSign(b, r)
	}
	return r
}

// modLong is Mod for any x and any b that is not negative.
//
//go:noinline
func modLong[T Float](x, b T) T {
	a := Abs(x)
	switch {
	case !isFinite(x) || b == 0 || IsNaN(b):
		return nan[T]()
	case a < b:
		return x
	}
	return flipSign(modShort(shortenDivision(a, b), b), x)
}

// remainderLong is Remainder for any x and any b that is not negative.
//
//go:noinline
func remainderLong[T Float](x, b T) T {
	a := Abs(x)
	switch {
	case !isFinite(x) || b == 0 || IsNaN(b):
		return nan[T]()
	case a < b:
		return x // The division was not short, so b is infinite.
	}
	return flipSign(remainderShort(shortenDivision(a, b), b), x)
}

// shortenDivision subtracts even multiples of b from a until a/b is a short
// division. Both must be positive and finite.
func shortenDivision[T Float](a, b T) T {
	m, _ := split(b)
	for !isShortDivision(a, b) {
		// The divisor is b times a power of two, and at least 2b.
		_, k := split(a)
		a = modShort(a, ldexp(m, k-pick[T](22, 51)))
	}
	return a
}
