package kmath_test

import (
	"math"
	"slices"
	"testing"

	"github.com/sluice/sluice/kernel/kmath"
)

// specials returns the numbers that package math names in its special cases, the
// edges of T's range, and some plain numbers to pair them with, in both signs.
func specials[T kmath.Float]() []T {
	f := formatOf[T]()
	inf := toBits(T(math.Inf(1)))
	xs := []T{
		0, 0.25, 0.5, fromBits[T](toBits(T(0.5)) - 1), 1, 1.5, 2, 2.5, 3, 4, 1000, 1001, 1e30,
		fromBits[T](1), T(math.Ldexp(1, f.minExp+f.digits-1)), fromBits[T](inf - 1),
		T(math.Ldexp(1, f.digits)) - 1, T(math.Ldexp(1, f.digits-1)) - 0.5,
		fromBits[T](inf), T(math.NaN()), fromBits[T](inf + 5), fromBits[T](toBits(T(math.NaN())) + 0x1234),
	}
	for _, x := range slices.Clone(xs) {
		xs = append(xs, fromBits[T](toBits(x)|toBits(T(math.Copysign(0, -1)))))
	}
	return xs
}

// eachSpecial calls try with every special argument, or pair of them, of f.
func eachSpecial[T kmath.Float](f function[T], try func(x, y T)) {
	for _, x := range specials[T]() {
		if f.unary {
			try(x, 0)
			continue
		}
		for _, y := range specials[T]() {
			try(x, y)
		}
	}
}

func TestSpecialCasesAreThoseOfPackageMath(t *testing.T) {
	bothSizes(t, testSpecialCases[float32], testSpecialCases[float64])
}

func testSpecialCases[T kmath.Float](t *testing.T) {
	for _, f := range functions[T]() {
		eachSpecial(f, func(x, y T) {
			got, want := f.call(x, y), T(f.std(float64(x), float64(y)))
			ordinary := isOrdinary(float64(x)) && (f.unary || isOrdinary(float64(y)))
			if f.ref != nil && ordinary && isOrdinary(float64(want)) {
				measure := bigError[T]
				if f.isAbsolute(float64(x), float64(want)) {
					measure = absoluteError[T]
				}
				if err := measure(got, f.ref(num(float64(x)), num(float64(y)))); err >= f.bound {
					t.Errorf("%s(%v, %v) = %v, which is off by %v ulp", f.name, x, y, got, err)
				}
			} else if !same(got, want) {
				t.Errorf("%s(%v, %v) = %v, want %v", f.name, x, y, got, want)
			}
		})
	}
}

// hasDeviceNaN reports whether the function's NaNs are not promised to be
// T(math.NaN()).
func hasDeviceNaN(name string) bool {
	return slices.Contains([]string{"Abs", "Copysign", "Ceil", "Floor", "Trunc", "RoundToEven", "Sqrt"}, name)
}

func TestEveryNaNIsTheSameNaN(t *testing.T) {
	bothSizes(t, testNaNs[float32], testNaNs[float64])
}

func testNaNs[T kmath.Float](t *testing.T) {
	for _, f := range functions[T]() {
		if hasDeviceNaN(f.name) {
			continue
		}
		eachSpecial(f, func(x, y T) {
			if got := f.call(x, y); isNaN(got) && toBits(got) != toBits(T(math.NaN())) {
				t.Errorf("%s(%v, %v) has the bits %#x", f.name, x, y, toBits(got))
			}
		})
	}
}

func TestAbsAndCopysignChangeOnlyTheSignBit(t *testing.T) {
	bothSizes(t, testSignBit[float32], testSignBit[float64])
}

func testSignBit[T kmath.Float](t *testing.T) {
	sign := toBits(T(math.Copysign(0, -1)))
	for _, x := range specials[T]() {
		if got, want := toBits(kmath.Abs(x)), toBits(x)&^sign; got != want {
			t.Errorf("Abs(%#x) = %#x, want %#x", toBits(x), got, want)
		}
		for _, y := range specials[T]() {
			if got, want := toBits(kmath.Copysign(x, y)), toBits(x)&^sign|toBits(y)&sign; got != want {
				t.Errorf("Copysign(%#x, %#x) = %#x, want %#x", toBits(x), toBits(y), got, want)
			}
		}
	}
}

func TestPredicatesAgreeWithPackageMath(t *testing.T) {
	bothSizes(t, testPredicates[float32], testPredicates[float64])
}

func testPredicates[T kmath.Float](t *testing.T) {
	for _, x := range specials[T]() {
		if got := kmath.IsNaN(x); got != math.IsNaN(float64(x)) {
			t.Errorf("IsNaN(%v) = %v", x, got)
		}
		if got := kmath.Signbit(x); got != math.Signbit(float64(x)) {
			t.Errorf("Signbit(%v) = %v", x, got)
		}
		for sign := -2; sign <= 2; sign++ {
			if got := kmath.IsInf(x, sign); got != math.IsInf(float64(x), sign) {
				t.Errorf("IsInf(%v, %d) = %v", x, sign, got)
			}
		}
	}
}
