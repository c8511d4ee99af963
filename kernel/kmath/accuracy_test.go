package kmath_test

import (
	"math"
	"testing"

	"github.com/sluice/sluice/kernel/kmath"
)

// ulpExponent returns n such that the last place of a number in [2^(e-1), 2^e)
// is 2^n.
func (f format) ulpExponent(e int) int { return max(min(e, f.maxExp)-f.digits, f.minExp) }

// bigError returns the distance in ulp from want to got. Every number that is too
// large for T, infinity included, counts as the first such power of two.
func bigError[T kmath.Float](got T, want number) float64 {
	if isNaN(got) || math.Signbit(float64(got)) != want.Signbit() {
		return math.Inf(1)
	}
	f := formatOf[T]()
	capped := func(x number) number {
		if x.IsInf() || exponent(x) > f.maxExp {
			return times2To(one, f.maxExp)
		}
		return abs(x)
	}
	last := f.ulpExponent(exponent(want))
	if want.Sign() == 0 {
		last = f.minExp
	}
	return math.Abs(rounded(times2To(sub(capped(num(float64(got))), capped(want)), -last)))
}

// error32 is bigError for a float32, when a float64 is true enough.
func error32(got float32, want float64) float64 {
	switch {
	case isNaN(got) && isNaN(want):
		return 0
	case isNaN(got) || isNaN(want) || math.Signbit(float64(got)) != math.Signbit(want):
		return math.Inf(1)
	}
	g, w := min(math.Abs(float64(got)), 0x1p128), min(math.Abs(want), 0x1p128)
	last := formatOf[float32]().ulpExponent(int(math.Float64bits(w)>>52) - 1022)
	return math.Abs(g-w) * math.Float64frombits(uint64(1023-last)<<52)
}

// isAbsolute reports whether the error at x is counted in ulp of 1, as the
// documentation of Lgamma allows.
func (f function[T]) isAbsolute(x, want float64) bool {
	return f.name == "Lgamma" && x < -2 && math.Abs(want) < 1
}

// absoluteError returns the distance from want to got, in ulp of 1.
func absoluteError[T kmath.Float](got T, want number) float64 {
	return math.Abs(rounded(times2To(sub(num(float64(got)), want), formatOf[T]().digits-1)))
}

// worstCase is the greatest error seen, and its arguments.
type worstCase struct{ err, x, y float64 }

func (w *worstCase) see(err, x, y float64) {
	if err > w.err {
		*w = worstCase{err, x, y}
	}
}

func (w *worstCase) check(t *testing.T, bound float64) {
	t.Helper()
	t.Logf("%.3f ulp at %v, %v", w.err, w.x, w.y)
	if w.err >= bound {
		t.Errorf("the error is not below %v ulp", bound)
	}
}

// eachInexact runs a parallel subtest for each function that has an error bound.
func eachInexact[T kmath.Float](t *testing.T, test func(*testing.T, function[T])) {
	t.Parallel()
	for _, f := range functions[T]() {
		if f.ref != nil {
			t.Run(f.name, func(t *testing.T) {
				t.Parallel()
				test(t, f)
			})
		}
	}
}

func isOrdinary(x float64) bool { return x != 0 && !isNaN(x) && !math.IsInf(x, 0) }

func TestFloat64ErrorsAreWithinTheStatedBounds(t *testing.T) {
	eachInexact(t, func(t *testing.T, f function[float64]) {
		var worst worstCase
		r := seeded()
		for range samples(2000) {
			x, y := f.draw(r)
			if !isOrdinary(x) || !f.unary && !isOrdinary(y) {
				continue
			}
			got, std := f.call(x, y), f.std(x, y)
			switch {
			case isNaN(std), math.IsInf(std, 0) && math.Abs(x) == 1: // x is out of the domain, or a pole.
				if !same(got, std) {
					t.Fatalf("at %v, %v got %v, want %v", x, y, got, std)
				}
			case f.isAbsolute(x, std):
				worst.see(absoluteError(got, f.ref(num(x), num(y))), x, y)
			default:
				worst.see(bigError(got, f.ref(num(x), num(y))), x, y)
			}
		}
		worst.check(t, f.bound)
	})
}

func TestFloat32ErrorsAreWithinTheStatedBounds(t *testing.T) {
	eachInexact(t, func(t *testing.T, f function[float32]) {
		var worst worstCase
		try := func(x, y float32) {
			got, want := f.call(x, y), f.std(float64(x), float64(y))
			err := error32(got, want)
			if f.isAbsolute(float64(x), want) {
				err = absoluteError(got, num(want))
			}
			worst.see(err, float64(x), float64(y))
		}
		if *long && f.unary {
			for b := range uint64(1 << 32) {
				try(fromBits[float32](b), 0)
			}
		} else {
			r := seeded()
			for range samples(200_000) {
				try(f.draw(r))
			}
		}
		worst.check(t, f.bound)
	})
}
