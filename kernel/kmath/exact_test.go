package kmath_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/sluice/sluice/kernel/kmath"
)

func expect[T kmath.Float](t *testing.T, name string, got, want T, args ...T) {
	t.Helper()
	if !same(got, want) {
		t.Fatalf("%s%v = %v, want %v", name, args, got, want)
	}
}

// nearest rounds x to T, and reports whether that changed nothing.
func nearest[T kmath.Float](x number) (f T, exact bool) {
	if is32[T]() {
		f, accuracy := x.Float32()
		return T(f), accuracy == big.Exact
	}
	g, accuracy := x.Float64()
	return T(g), accuracy == big.Exact
}

func TestExactFunctionsEqualPackageMath(t *testing.T) {
	bothSizes(t, testExactFunctions[float32], testExactFunctions[float64])
}

func testExactFunctions[T kmath.Float](t *testing.T) {
	for _, f := range functions[T]() {
		if f.ref != nil {
			continue
		}
		r := seeded()
		for range samples(20_000) {
			x, y := f.draw(r)
			expect(t, f.name, f.call(x, y), T(f.std(float64(x), float64(y))), x, y)
		}
	}
}

func TestLdexpAndIlogbEqualPackageMath(t *testing.T) {
	bothSizes(t, testExponents[float32], testExponents[float64])
}

func testExponents[T kmath.Float](t *testing.T) {
	f, r := formatOf[T](), seeded()
	try := func(x T, n int) {
		// The bounds keep math.Ldexp from overflowing an int.
		want := T(math.Ldexp(float64(x), max(-1<<20, min(n, 1<<20))))
		if got := kmath.Ldexp(x, n); !same(got, want) || isNaN(got) && toBits(got) != toBits(T(math.NaN())) {
			t.Fatalf("Ldexp(%v, %d) = %v with the bits %#x, want %v", x, n, got, toBits(got), want)
		}
		if got, want := kmath.Ilogb(x), math.Ilogb(float64(x)); got != want {
			t.Fatalf("Ilogb(%v) = %d, want %d", x, got, want)
		}
	}
	span := f.maxExp - f.minExp
	for _, x := range specials[T]() {
		for n := -span - 2; n <= span+2; n++ {
			try(x, n)
		}
		for _, n := range []int{math.MinInt, math.MinInt32, math.MaxInt32, math.MaxInt} {
			try(x, n)
		}
	}
	for range samples(20_000) {
		// The second result is subnormal, or nearly so, and has to be rounded.
		x := T(drawScaled(r, f.minExp, f.maxExp))
		try(x, r.IntN(2*span)-span)
		try(x, f.minExp-math.Ilogb(float64(x))+r.IntN(f.digits+4)-3)
	}
}

func TestPowersOfTwoAreExact(t *testing.T) {
	bothSizes(t, testPowersOfTwo[float32], testPowersOfTwo[float64])
}

func testPowersOfTwo[T kmath.Float](t *testing.T) {
	f := formatOf[T]()
	for n := f.minExp; n < f.maxExp; n++ {
		k, power := T(n), T(math.Ldexp(1, n))
		expect(t, "Exp2", kmath.Exp2(k), power, k)
		expect(t, "Pow", kmath.Pow(2, k), power, 2, k)
		expect(t, "Pow", kmath.Pow(0.5, -k), power, 0.5, -k)
		expect(t, "Log2", kmath.Log2(power), k, power)
		expect(t, "Logb", kmath.Logb(power), k, power)
	}
}

func TestPowersOfTenAndFactorialsAreExact(t *testing.T) {
	bothSizes(t, testProducts[float32], testProducts[float64])
}

func testProducts[T kmath.Float](t *testing.T) {
	power, factorial := one, one
	for n := T(0); n < 30; n++ {
		if x, ok := nearest[T](power); ok {
			expect(t, "Log10", kmath.Log10(x), n, x)
			expect(t, "Pow", kmath.Pow(10, n), x, 10, n)
		}
		if x, ok := nearest[T](factorial); ok {
			expect(t, "Gamma", kmath.Gamma(n+1), x, n+1)
		}
		power, factorial = mul(power, num(10)), mul(factorial, num(float64(n+1)))
	}
}

func TestPowIsExactWheneverTheResultIsRepresentable(t *testing.T) {
	bothSizes(t, testExactPowers[float32], testExactPowers[float64])
}

// Apart from powers of two, the exact cases are (b^d)^(n/d), where d is a power
// of two and b is an odd integer times a power of two.
func testExactPowers[T kmath.Float](t *testing.T) {
	f, r := formatOf[T](), seeded()
	try := func(b number) {
		var powers []T
		for p := b; p.MinPrec() <= uint(f.digits); p = mul(p, b) {
			x, ok := nearest[T](p)
			if !ok {
				break
			}
			powers = append(powers, x)
		}
		for i, want := range powers {
			for d := 1; d <= len(powers) && (d == 1 || b.Sign() > 0); d *= 2 {
				x, y := powers[d-1], T(i+1)/T(d)
				expect(t, "Pow", kmath.Pow(x, y), want, x, y)
			}
		}
	}
	for b := 3.0; b < 4096; b += 2 {
		try(num(b))
		try(num(-b))
	}
	for range samples(20_000) {
		odd := r.Uint64N(1<<(2+r.IntN(f.digits/2))) | 3
		try(times2To(num(float64(odd)), f.minExp/(1+r.IntN(8))+r.IntN(f.maxExp)))
	}
}

func TestPowOfOneAndOneHalfAreIdentityAndSqrt(t *testing.T) {
	bothSizes(t, testSimplePowers[float32], testSimplePowers[float64])
}

func testSimplePowers[T kmath.Float](t *testing.T) {
	r := seeded()
	for range samples(50_000) {
		x := drawNear[T](r, 1, math.Sqrt2, 2)
		expect(t, "Pow", kmath.Pow(x, 1), x, x, 1)
		if a := kmath.Abs(x); a > 0 {
			expect(t, "Pow", kmath.Pow(a, 0.5), kmath.Sqrt(a), a, 0.5)
		}
	}
}

func TestRootsOfCubesAndOfPythagoreanSumsAreExact(t *testing.T) {
	bothSizes(t, testRoots[float32], testRoots[float64])
}

func testRoots[T kmath.Float](t *testing.T) {
	f, r := formatOf[T](), seeded()
	for range samples(20_000) {
		root := math.Ldexp(math.Round(drawScaled(r, 0, f.digits/3+1)), f.minExp/3+r.IntN((f.maxExp-f.minExp)/3))
		if cube, ok := nearest[T](mul(num(root), mul(num(root), num(root)))); ok {
			expect(t, "Cbrt", kmath.Cbrt(cube), T(root), cube)
		}

		// Euclid's formula gives sides whose squares are exact.
		m, n := 1+r.IntN(1<<(f.digits/4-1)), r.IntN(1<<(f.digits/4-1))
		e := f.minExp + r.IntN(f.maxExp-f.minExp-f.digits/2)
		side := func(length int) T { return T(math.Ldexp(float64(length), e)) }
		p, q := side(m*m-n*n), side(2*m*n)
		expect(t, "Hypot", kmath.Hypot(p, q), side(m*m+n*n), p, q)
	}
}

func TestSineAndCosineReachOneAndNeverPassIt(t *testing.T) {
	bothSizes(t, testPeaks[float32], testPeaks[float64])
}

func testPeaks[T kmath.Float](t *testing.T) {
	expect(t, "Sin", kmath.Sin(T(math.Pi/2)), 1, math.Pi/2)
	expect(t, "Cos", kmath.Cos(T(math.Pi)), -1, math.Pi)
	r, digits := seeded(), formatOf[T]().digits
	for range samples(100_000) {
		x := T(float64(r.IntN(8))*(math.Pi/2) + drawScaled(r, -digits/2-4, -digits/2+2))
		if sin, cos := kmath.Sin(x), kmath.Cos(x); kmath.Abs(sin) > 1 || kmath.Abs(cos) > 1 {
			t.Fatalf("the sine and cosine of %v are %v and %v", x, sin, cos)
		}
	}
}

func TestFMARoundsOnce(t *testing.T) {
	bothSizes(t, testFMA[float32], testFMA[float64])
}

func testFMA[T kmath.Float](t *testing.T) {
	f, r := formatOf[T](), seeded()
	try := func(x, y, z T) {
		if !isOrdinary(float64(x)) || !isOrdinary(float64(y)) || !isOrdinary(float64(z)) {
			expect(t, "FMA", kmath.FMA(x, y, z), T(math.FMA(float64(x), float64(y), float64(z))), x, y, z)
			return
		}
		sum := fresh().SetPrec(5000).Add(mul(num(float64(x)), num(float64(y))), num(float64(z)))
		want, _ := nearest[T](sum)
		expect(t, "FMA", kmath.FMA(x, y, z), want, x, y, z)
	}
	for _, x := range specials[T]() {
		for _, y := range specials[T]() {
			for _, z := range specials[T]() {
				try(x, y, z)
			}
		}
	}
	for range samples(20_000) {
		x, y := drawPair[T](r)
		try(x, y, -x*y)
		try(x, y, x*y*T(drawScaled(r, -2*f.digits, f.digits)))

		// This product is so nearly half an ulp of z that a sum with twice the
		// digits would be rounded to a tie. Half the time z is subnormal.
		z := T(drawScaled(r, f.minExp, []int{f.minExp + f.digits, f.maxExp}[r.IntN(2)]))
		_, e := math.Frexp(float64(z))
		e = f.ulpExponent(e) - 1
		d := math.Ldexp(float64(1+r.IntN(16)), 1-f.digits)
		try(T(math.Ldexp(1+d, e/2)), T(math.Ldexp(1-d, e-e/2)), z)

		// This product is itself a tie, which only a far smaller z breaks.
		try(3, T(1+r.Float64()/3), T(drawScaled(r, f.minExp, -2*f.digits)))
	}
}
