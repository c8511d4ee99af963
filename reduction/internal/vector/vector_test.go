package vector

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/raw"
)

// same reports whether a and b have the same bits, or are both NaN.
func same[T Real](a, b T) bool {
	return slices.Equal(raw.BytesOf(&a), raw.BytesOf(&b)) || math.IsNaN(float64(a)) && math.IsNaN(float64(b))
}

func inGo[T any](fold func([]T) T, x []T) T {
	defer func(chosen *table) { routines = chosen }(routines)
	routines = new(table)
	return fold(x)
}

// agree runs each fold both ways, at several lengths and alignments. The elements
// on both sides of a slice are random too, so reading one would show.
func agree[T Real](t *testing.T, random func() T, folds map[string]func([]T) T) {
	t.Helper()
	memory, other := make([]T, 1600), make([]T, 1600)
	for i := range memory {
		memory[i], other[i] = random(), random()
	}
	folds["sum"], folds["product"], folds["min"], folds["max"] = Sum[T], Product[T], Min[T], Max[T]
	folds["dot"] = func(x []T) T { return Dot(x, other[3:]) }
	for name, fold := range folds {
		for _, n := range []int{1, 31, 32, 33, 64, 127, 128, 256, 257, 512, 1023, 1500} {
			for offset := range 9 {
				x := memory[1+offset:][:n]
				want := inGo(fold, slices.Clone(x))
				if got := fold(x); !same(got, want) {
					t.Fatalf("%s of %d %T at offset %d = %v, but in Go %v", name, n, want, offset, got, want)
				}
			}
		}
	}
}

func integersAgree[T Integer](t *testing.T, r *rand.Rand) {
	t.Helper()
	rare := func() T { return T(r.Uint64N(300)/299) << r.IntN(8*raw.Size[T]()) }
	for _, random := range []func() T{func() T { return T(r.Uint64()) | 1 }, rare, func() T { return ^rare() }} {
		agree(t, random, map[string]func([]T) T{"and": And[T], "or": Or[T], "xor": Xor[T]})
	}
}

func floatsAgree[T float32 | float64](t *testing.T, r *rand.Rand) {
	t.Helper()
	rarely := func(rare, usual float64) func() T {
		return func() T {
			if r.IntN(400) == 0 {
				return T(rare)
			}
			return T(usual * (1 + r.Float64()/100))
		}
	}
	minusZero := math.Copysign(0, -1)
	for _, random := range []func() T{
		func() T { return T(r.NormFloat64()) },
		rarely(math.NaN(), 1), rarely(math.NaN(), -1), rarely(math.Inf(-1), 1), rarely(minusZero, 0), rarely(0, minusZero),
	} {
		agree(t, random, map[string]func([]T) T{})
	}
}

func TestAssemblyAndGoGiveTheSameBits(t *testing.T) {
	if routines[sum][reflect.Float32] == nil {
		t.Skip("this build or processor has no assembly")
	}
	r := rand.New(rand.NewPCG(1, 2))
	for _, test := range []func(*testing.T, *rand.Rand){
		integersAgree[int8], integersAgree[int16], integersAgree[int32], integersAgree[int64], integersAgree[int],
		integersAgree[uint8], integersAgree[uint16], integersAgree[uint32], integersAgree[uint64], integersAgree[uint],
		floatsAgree[float32], floatsAgree[float64],
	} {
		test(t, r)
	}
}

func TestTwinsCountEveryElementOnce(t *testing.T) {
	for n := range 300 {
		x, signs := make([]float32, n), make([]float64, n)
		for i := range x {
			x[i], signs[i] = float32(i+1), -2
		}
		if got, want := inGo(Sum[float32], x), float32(n*(n+1)/2); got != want {
			t.Fatalf("sum to %d = %v, want %v", n, got, want)
		}
		if got, want := inGo(func(x []float32) float32 { return Dot(x, x) }, x), float32(n*(n+1)*(2*n+1)/6); got != want {
			t.Fatalf("sum of squares to %d = %v, want %v", n, got, want)
		}
		if got, want := inGo(Product[float64], signs), math.Pow(-2, float64(n)); got != want {
			t.Fatalf("product of %d = %v, want %v", n, got, want)
		}
	}
}

func BenchmarkSum(b *testing.B) {
	x := make([]float32, 1024)
	b.SetBytes(int64(4 * len(x)))
	for b.Loop() {
		Sum(x)
	}
}
