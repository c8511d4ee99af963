package kmath_test

import (
	"math"
	"math/big"
	"sync"
)

// This file computes the functions with math/big, by textbook series that share
// nothing with the package. The results are good to more than 80 bits.

const (
	precision = 160
	// piPrecision is enough to reduce the greatest float64.
	piPrecision = 1024 + 2*precision
)

type number = *big.Float

func fresh() number            { return new(big.Float).SetPrec(precision) }
func num(x float64) number     { return fresh().SetFloat64(x) }
func add(x, y number) number   { return fresh().Add(x, y) }
func sub(x, y number) number   { return fresh().Sub(x, y) }
func mul(x, y number) number   { return fresh().Mul(x, y) }
func quo(x, y number) number   { return fresh().Quo(x, y) }
func neg(x number) number      { return fresh().Neg(x) }
func abs(x number) number      { return fresh().Abs(x) }
func sqrt(x number) number     { return fresh().Sqrt(x) }
func exponent(x number) int    { return x.MantExp(nil) }
func rounded(x number) float64 { f, _ := x.Float64(); return f }

func times2To(x number, n int) number { return new(big.Float).SetMantExp(x, n) }

func withSignOf(x, sign number) number {
	if sign.Signbit() {
		return neg(x)
	}
	return x
}

var (
	one  = num(1)
	two  = num(2)
	ln2  = times2To(arcSeries(quo(one, num(3)), 1), 1)
	ln10 = bigLog(num(10))
	pi   = sync.OnceValue(func() number { // by Machin's formula
		atanOfInverse := func(n float64) number {
			return arcSeries(fresh().SetPrec(piPrecision).Quo(one, num(n)), -1)
		}
		a := times2To(atanOfInverse(5), 4)
		return a.Sub(a, times2To(atanOfInverse(239), 2))
	})
)

// series sums, at the precision of the first term, a series in which term n is
// term n-1 times x·p/q, where ratio(n) gives p and q.
func series(first, x number, ratio func(n int64) (p, q int64)) number {
	sum, term, factor := new(big.Float).Copy(first), new(big.Float).Copy(first), new(big.Float)
	for n := int64(1); term.Sign() != 0 && exponent(term) > exponent(sum)-int(sum.Prec()); n++ {
		p, q := ratio(n)
		term.Mul(term, x).Mul(term, factor.SetInt64(p)).Quo(term, factor.SetInt64(q))
		sum.Add(sum, term)
	}
	return sum
}

// arcSeries returns atanh x if sign is 1, and atan x if it is -1, for a small x.
func arcSeries(x number, sign int64) number {
	return series(x, new(big.Float).Mul(x, x), func(n int64) (p, q int64) { return sign * (2*n - 1), 2*n + 1 })
}

func bigExpm1(x number) number {
	if math.Abs(rounded(x)) > 0.5 {
		return sub(bigExp(x), one)
	}
	return series(x, x, func(n int64) (p, q int64) { return 1, n + 1 })
}

func bigExp(x number) number {
	if f := rounded(x); math.Abs(f) > 5000 { // This is far out of every float's range.
		x = num(math.Copysign(5000, f))
	}
	k := math.Round(rounded(x) / math.Ln2)
	return times2To(add(one, bigExpm1(sub(x, mul(num(k), ln2)))), int(k))
}

func bigLog1p(x number) number {
	if math.Abs(rounded(x)) > 0.5 {
		return bigLog(add(one, x))
	}
	return times2To(arcSeries(quo(x, add(two, x)), 1), 1)
}

func bigLog(x number) number {
	k := exponent(mul(x, num(0.7)))
	m := times2To(x, -k)
	return add(mul(num(float64(k)), ln2), times2To(arcSeries(quo(sub(m, one), add(m, one)), 1), 1))
}

func bigExp2(x number) number  { return bigExp(mul(x, ln2)) }
func bigLog2(x number) number  { return quo(bigLog(x), ln2) }
func bigLog10(x number) number { return quo(bigLog(x), ln10) }
func bigCbrt(x number) number  { return withSignOf(bigExp(quo(bigLog(abs(x)), num(3))), x) }

func bigHypot(x, y number) number { return sqrt(add(mul(x, x), mul(y, y))) }

func bigPow(x, y number) number {
	z := bigExp(mul(y, bigLog(abs(x))))
	if math.Mod(rounded(y), 2) != 0 {
		return withSignOf(z, x)
	}
	return z
}

// sinOfSum returns sin(x + offset·π).
func sinOfSum(x number, offset float64) number {
	turns := fresh().SetPrec(piPrecision).Quo(x, pi())
	return sinPi(turns.Add(turns, num(offset)))
}

func sinPi(x number) number {
	nearest := fresh().SetPrec(piPrecision).Add(x, withSignOf(num(0.5), x))
	n, _ := nearest.Int(nil)
	r := mul(sub(x, nearest.SetInt(n)), pi())
	if n.Bit(0) != 0 {
		r.Neg(r)
	}
	return series(r, mul(r, r), func(n int64) (p, q int64) { return -1, 2 * n * (2*n + 1) })
}

func bigSin(x number) number { return sinOfSum(x, 0) }
func bigCos(x number) number { return sinOfSum(x, 0.5) }
func bigTan(x number) number { return quo(bigSin(x), bigCos(x)) }

func bigAtan2(y, x number) number {
	if x.Sign() < 0 {
		return sub(withSignOf(pi(), y), bigAtan2(y, neg(x)))
	}
	for range 3 { // Each step halves the angle.
		x = add(x, bigHypot(x, y))
	}
	return times2To(arcSeries(quo(y, x), -1), 3)
}

func bigAtan(x number) number { return bigAtan2(x, one) }
func bigAsin(x number) number { return bigAtan2(x, sqrt(sub(one, mul(x, x)))) }
func bigAcos(x number) number { return bigAtan2(sqrt(sub(one, mul(x, x))), x) }

func bigSinh(x number) number  { return quo(sub(bigExpm1(x), bigExpm1(neg(x))), two) }
func bigCosh(x number) number  { return quo(add(bigExp(x), bigExp(neg(x))), two) }
func bigTanh(x number) number  { e := bigExpm1(add(x, x)); return quo(e, add(e, two)) }
func bigAcosh(x number) number { return bigLog(add(x, sqrt(sub(mul(x, x), one)))) }
func bigAtanh(x number) number { return quo(sub(bigLog1p(x), bigLog1p(neg(x))), two) }

func bigAsinh(x number) number {
	return withSignOf(bigLog1p(add(abs(x), quo(mul(x, x), add(one, bigHypot(x, one))))), x)
}

// gaussian returns e^(-x²)/√π.
func gaussian(x number) number { return quo(bigExp(neg(mul(x, x))), sqrt(pi())) }

func bigErf(x number) number {
	if math.Abs(rounded(x)) > 5 {
		return withSignOf(sub(one, bigErfc(abs(x))), x)
	}
	return mul(gaussian(x), series(add(x, x), mul(x, x), func(n int64) (p, q int64) { return 2, 2*n + 1 }))
}

func bigErfc(x number) number {
	if rounded(x) <= 5 {
		return sub(one, bigErf(x))
	}
	if rounded(x) > 50 {
		x = num(50)
	}
	fraction := x // Laplace's continued fraction
	for n := 50.0; n > 0; n-- {
		fraction = add(x, quo(num(n/2), fraction))
	}
	return quo(gaussian(x), fraction)
}

func bigErfinv(x number) number {
	if math.Abs(rounded(x)) > 0.5 {
		return withSignOf(bigErfcinv(sub(one, abs(x))), x)
	}
	return newton(math.Erfinv(rounded(x)), func(y number) number { return quo(sub(x, bigErf(y)), mul(two, gaussian(y))) })
}

func bigErfcinv(x number) number {
	switch f := rounded(x); {
	case f == 0:
		return num(math.Inf(1))
	case f > 0.5:
		return bigErfinv(sub(one, x))
	}
	return newton(erfcinv(rounded(x)), func(y number) number { // This solves log erfc y = log x.
		tail := bigErfc(y)
		return quo(mul(bigLog(quo(tail, x)), tail), mul(two, gaussian(y)))
	})
}

// newton adds steps to a guess until one is so small that the next would be lost.
func newton(guess float64, step func(number) number) number {
	for y := num(guess); ; {
		d := step(y)
		if y = add(y, d); d.Sign() == 0 || exponent(d) < exponent(y)-45 {
			return y
		}
	}
}

func bigGamma(x number) number {
	if x.Sign() < 0 {
		return quo(pi(), mul(sinPi(x), bigGamma(sub(one, x))))
	}
	product := one
	for ; rounded(x) < 40.5; x = add(x, one) {
		product = mul(product, x)
	}
	return quo(bigExp(stirling(x)), product)
}

// nearlyOne is 1 but for the error that bigGamma makes near every small integer.
// Dividing by it keeps the logarithm accurate at its zeros, 1 and 2.
var nearlyOne = bigGamma(one)

func bigLgamma(x number) number {
	switch {
	case x.Sign() < 0 && x.IsInt():
		return num(math.Inf(1))
	case x.Sign() < 0:
		return sub(bigLog(quo(pi(), abs(sinPi(x)))), bigLgamma(sub(one, x)))
	case rounded(x) < 40.5:
		return bigLog(quo(bigGamma(x), nearlyOne))
	}
	return stirling(x)
}

// stirling returns log Γ(x) for an x above 40.
func stirling(x number) number {
	log := add(sub(mul(sub(x, num(0.5)), bigLog(x)), x), quo(bigLog(mul(two, pi())), two))
	bernoulli := [][2]float64{{1, 6}, {-1, 30}, {1, 42}, {-1, 30}, {5, 66}, {-691, 2730}, {7, 6}}
	power := x
	for i, b := range bernoulli {
		n := float64(2*i + 2)
		log = add(log, quo(num(b[0]), mul(num(b[1]*n*(n-1)), power)))
		power = mul(power, mul(x, x))
	}
	return log
}
