package reduction_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

type command[T, R any] = func(reduction.Input[T], *buffer.Buffer[R], ...reduction.Option) queue.Group

// matches compares a command with a plain loop, on views of several lengths that
// start anywhere, with and without the prior value.
func matches[T comparable](r rig, name string, run command[T, T], identity T, op func(a, b T) T, random func() T) {
	r.Helper()
	sizes := []int{0, 1, 2, 3, 10, 255, 257, 1000, 16384, 16385, 65537, 139_000}
	if sluicetest.IsFake(r.q.Device()) {
		sizes = []int{0, 1, 257, 5000}
	}
	values := table(slices.Max(sizes)+2, func(int) T { return random() })
	x := holding(r, values...)
	for i, n := range sizes {
		first, prior, want := i%3, random(), identity
		for _, v := range values[first:][:n] {
			want = op(want, v)
		}
		results := holding(r, prior, prior, prior)
		r.submit(run(x.Slice(first, first+n), results.Slice(0, 1)))
		r.submit(run(x.Slice(first, first+n), results.Slice(1, 2), reduction.Accumulate()))
		expect(r, fmt.Sprintf("%s of %d %T", name, n, want), results, want, op(prior, want), prior)
	}
}

func plus[T reduction.Number](a, b T) T  { return a + b }
func times[T reduction.Number](a, b T) T { return a * b }

func orderMatches[T reduction.Real](r rig, least, greatest T, random func() T) {
	r.Helper()
	matches(r, "Min", reduction.Min[T], greatest, func(a, b T) T { return min(a, b) }, random)
	matches(r, "Max", reduction.Max[T], least, func(a, b T) T { return max(a, b) }, random)
}

func integersMatch[T reduction.Integer](r rig, least, greatest T) {
	r.Helper()
	rng := rand.New(rand.NewPCG(1, 2))
	random := func() T { return T(rng.Uint64()) }
	rare := func() T { return T(rng.Uint64N(5000)/4999) << rng.IntN(64) }
	matches(r, "Sum", reduction.Sum[T], 0, plus, random)
	matches(r, "Product", reduction.Product[T], 1, times, func() T { return random() | 1 })
	matches(r, "And", reduction.And[T], ^T(0), func(a, b T) T { return a & b }, func() T { return ^rare() })
	matches(r, "Or", reduction.Or[T], 0, func(a, b T) T { return a | b }, rare)
	matches(r, "Xor", reduction.Xor[T], 0, func(a, b T) T { return a ^ b }, random)
	orderMatches(r, least, greatest, random)
}

// oneOf picks among values whose sums and products are exact in any order.
func oneOf[T any](values ...T) func() T {
	rng := rand.New(rand.NewPCG(3, 4))
	return func() T { return values[rng.IntN(len(values))] }
}

func floatsMatch[T reduction.Float](r rig) {
	r.Helper()
	matches(r, "Sum", reduction.Sum[T], 0, plus, oneOf[T](-2, 0.5, 3))
	matches(r, "Product", reduction.Product[T], 1, times, oneOf[T](-1, 1))
	rng := rand.New(rand.NewPCG(5, 6))
	orderMatches(r, T(math.Inf(-1)), T(math.Inf(1)), func() T { return T(rng.NormFloat64()) })
}

func TestEveryOperatorMatchesAPlainLoopOnEveryType(t *testing.T) {
	type celsius float32
	cheaply(t, func(r rig) {
		integersMatch[int8](r, math.MinInt8, math.MaxInt8)
		integersMatch[int16](r, math.MinInt16, math.MaxInt16)
		integersMatch[int32](r, math.MinInt32, math.MaxInt32)
		integersMatch[int](r, math.MinInt, math.MaxInt)
		integersMatch[uint8](r, 0, math.MaxUint8)
		integersMatch[uint16](r, 0, math.MaxUint16)
		integersMatch[uint32](r, 0, math.MaxUint32)
		integersMatch[uint64](r, 0, math.MaxUint64)
		floatsMatch[celsius](r)
		floatsMatch[float64](r)
		matches(r, "Sum", reduction.Sum[complex64], 0, plus, oneOf[complex64](1, 2i, -3-1i))
		matches(r, "Product", reduction.Product[complex128], 1, times, oneOf[complex128](1, 1i, -1i))
		mostly := oneOf(append(slices.Repeat([]bool{true}, 999), false)...)
		matches(r, "And", reduction.And[bool], true, func(a, b bool) bool { return a && b }, mostly)
		matches(r, "Or", reduction.Or[bool], false, func(a, b bool) bool { return a || b }, func() bool { return !mostly() })
		matches(r, "Xor", reduction.Xor[bool], false, func(a, b bool) bool { return a != b }, oneOf(true, false))
	})
}

func TestSumsAreRightAtAnySizeAndOffset(t *testing.T) {
	thoroughly(t, func(r rig) { matches(r, "Sum", reduction.Sum[float32], 0, plus, oneOf[float32](-2, 0.5, 3)) })
}

func TestDotRoundsEachProduct(t *testing.T) {
	everywhere(t, func(r rig) {
		// Both products round to the same number, which a fused add would not cancel.
		const a = 1 + 1.0/(1<<12)
		for _, n := range []int{2, 4096} {
			xs, ys, result := make([]float32, n), make([]float32, n), holding[float32](r, 7)
			xs[0], ys[0], xs[n/2], ys[n/2] = a, a, a, -a
			r.submit(reduction.Dot(holding(r, xs...), holding(r, ys...), result))
			expect(r, n, result, 0)
		}
		const n = 100_003
		x, y := table(n+1, func(i int) float32 { return float32(i % 7) }), table(n, func(i int) float32 { return float32(i%5 - 1) })
		want, result := float32(7), holding[float32](r, 7)
		for i := range y {
			want += x[i+1] * y[i]
		}
		r.submit(reduction.Dot(holding(r, x...).Slice(1, n+1), holding(r, y...), result, reduction.Accumulate()))
		expect(r, n, result, want)
	})
}

func specialValuesFollowGo(r rig, run command[float32, float32], op func(a, b float32) float32) {
	r.Helper()
	nan, minusZero := float32(math.NaN()), float32(math.Copysign(0, -1))
	for _, n := range []int{2, 1000, 40_001} {
		for _, pair := range [][2]float32{{1, nan}, {-1, nan}, {nan, nan}, {0, minusZero}, {minusZero, 0}} {
			for _, at := range []int{0, n / 2, n - 1} {
				values, result := slices.Repeat(pair[:1], n), holding[float32](r, 7)
				values[at] = pair[1]
				r.submit(run(holding(r, values...), result))
				if got, want := fmt.Sprint(load(r, result)[0]), fmt.Sprint(op(pair[0], pair[1])); got != want {
					r.Fatalf("%d of %v with %v at %d gave %v, want %v", n, pair[0], pair[1], at, got, want)
				}
			}
		}
	}
}

func TestMinAndMaxTreatNaNAndZeroAsGoDoes(t *testing.T) {
	everywhere(t, func(r rig) {
		specialValuesFollowGo(r, reduction.Max[float32], func(a, b float32) float32 { return max(a, b) })
	})
	cheaply(t, func(r rig) {
		specialValuesFollowGo(r, reduction.Min[float32], func(a, b float32) float32 { return min(a, b) })
	})
}

// grid returns 8 rows of 32, in which an element is 100*row + column, and a
// window of it.
func grid(r rig) (*buffer.Buffer[int32], *buffer.Window[int32]) {
	b := holding(r, table(8*32, func(i int) int32 { return int32(i/32*100 + i%32) })...)
	return b, b.Window(buffer.Box{X: 4, Y: 2, Width: 20, Height: 3, RowPitch: 32})
}

func TestAWindowIsReducedWithoutItsGaps(t *testing.T) {
	everywhere(t, func(r rig) {
		b, w := grid(r)
		results := holding[int32](r, -1, -1, -1, -1, -1, -1)
		r.submit(reduction.Sum(w, results.Slice(3, 4)))
		cuboid := buffer.Box{X: 1, Y: 1, Width: 2, Height: 2, Depth: 2, RowPitch: 32, SlicePitch: 128}
		r.submit(reduction.Sum(b.Window(cuboid), results.Slice(1, 2)))
		r.submit(reduction.Sum(b.Window(buffer.Box{Width: 5}), results.Slice(4, 5)))
		expect(r, "sums", results, -1, 2*(100+200+500+600)+4*3, -1, 18810, 0, -1)
	})
	cheaply(t, func(r rig) {
		b, w := grid(r)
		results, at := holding[int32](r, -1, -1, -1, -1, -1), buffer.New[reduction.Indexed[int32]](r.g, 1)
		ones := b.Window(buffer.Box{Width: 20, Height: 3, RowPitch: 32})
		r.submit(reduction.Min(w, results.Slice(0, 1)))
		r.submit(reduction.Max(w, results.Slice(1, 2)))
		r.submit(buffer.Fill(b.Slice(0, 64), 1))
		r.submit(reduction.Dot(b.Slice(0, 60), w, results.Slice(2, 3)))
		r.submit(reduction.ArgMax(w, at))
		r.submit(buffer.Fill(b.Slice(64, 96), 1))
		r.submit(reduction.Dot(w, ones, results.Slice(3, 4)))
		expect(r, "results", results, 204, 423, 18810, 18810-4270+20, -1)
		expect(r, "ArgMax", at, reduction.Indexed[int32]{Index: 59, Value: 423})
	})
}

func TestArgMinAndArgMaxPickTheFirstOfEquals(t *testing.T) {
	test := func(run command[float32, reduction.Indexed[float32]], sign float32) func(rig) {
		return func(r rig) {
			nan, inf := float32(math.NaN()), float32(math.Inf(1))
			for _, pair := range [][2]float32{{3, 2}, {-inf, nan}, {0, float32(math.Copysign(0, -1))}, {inf, inf}} {
				for _, at := range [][]int{{0, 7}, {4999, 5000, 49_999}, {49_999}} {
					values, result := slices.Repeat([]float32{sign * pair[0]}, 50_000), buffer.New[reduction.Indexed[float32]](r.g, 1)
					for _, i := range at {
						values[i] = sign * pair[1]
					}
					want := reduction.Indexed[float32]{Index: at[0], Value: sign * pair[1]}
					if pair[0] == inf {
						want.Index = 0
					}
					r.submit(run(holding(r, values...), result))
					if got := load(r, result)[0]; fmt.Sprint(got) != fmt.Sprint(want) {
						r.Fatalf("%v at %v among %v: got %v", want.Value, at, sign*pair[0], got)
					}
					r.submit(run(holding[float32](r), result))
					expect(r, "nothing", result, reduction.Indexed[float32]{Index: -1})
				}
			}
		}
	}
	everywhere(t, test(reduction.ArgMin[float32], 1))
	cheaply(t, test(reduction.ArgMax[float32], -1))
}

func TestVarianceSurvivesALargeMean(t *testing.T) {
	everywhere(t, func(r rig) {
		const n = 100_000
		x := holding(r, table(n, func(i int) float64 { return 1e9 + float64(i) })...)
		result := holding(r, reduction.Moments[float64]{Count: 5, Mean: 5})
		r.submit(reduction.MeanVariance(x.Slice(0, 777), result))
		r.submit(reduction.MeanVariance(x.Slice(777, n), result, reduction.Accumulate()))
		got := load(r, result)[0]
		if got.Count != n || !(math.Abs(got.Mean-(1e9+(n-1)/2.0)) < 1e-4) || !(math.Abs(got.Variance/((n*n-1)/12.0)-1) < 1e-9) {
			r.Errorf("moments = %+v", got)
		}
		r.submit(reduction.MeanVariance(x.Slice(0, 0), result))
		expect(r, "nothing", result, reduction.Moments[float64]{})
	})
}

func constantsHaveNoVariance[T reduction.Float](r rig, values ...T) {
	r.Helper()
	result := buffer.New[reduction.Moments[T]](r.g, 1)
	for _, v := range values {
		for _, n := range []int{1, 9, 1000, 20_011} {
			r.submit(reduction.MeanVariance(holding(r, slices.Repeat([]T{v}, n)...), result))
			expect(r, v, result, reduction.Moments[T]{Count: n, Mean: v})
		}
	}
}

func TestMomentsThatFitAreFoundThoughASumOrASquareDoesNot(t *testing.T) {
	everywhere(t, func(r rig) {
		constantsHaveNoVariance[float32](r, 0.1, 1e30, -math.MaxFloat32)
		constantsHaveNoVariance(r, 0.1, 1e200, 1e-200, -math.MaxFloat64)
		result := buffer.New[reduction.Moments[float64]](r.g, 1)
		for size, variance := range map[float64]float64{0x1p511: 0x1p1022, 0x1.8p511: 0x1.2p1023, math.MaxFloat64: math.Inf(1)} {
			for _, n := range []int{1, 3000} {
				r.submit(reduction.MeanVariance(holding(r, slices.Repeat([]float64{size, -size}, n)...), result))
				if got := load(r, result)[0]; !(math.Abs(got.Mean) < size*1e-12) || got.Variance != variance && !(math.Abs(got.Variance/variance-1) < 1e-12) {
					r.Errorf("%d pairs of ±%v have the moments %+v, want the variance %v", n, size, got, variance)
				}
			}
		}
	})
}

func TestAHistogramHasEqualBinsAndIncludesBothEnds(t *testing.T) {
	cheaply(t, func(r rig) {
		counts := holding[int32](r, 9, 9, 9, 9)
		floats := holding(r, -1.5, -1, -0.5, 0, 0.99, 1, 2.9, 3, 3.1, float32(math.NaN()), float32(math.Inf(1)))
		r.submit(reduction.Histogram(floats, -1, 3, counts))
		expect(r, "floats", counts, 2, 2, 1, 2)
		r.submit(reduction.Histogram(holding(r, math.MinInt, -1, 0, 1, math.MaxInt), math.MinInt, math.MaxInt, counts, reduction.Accumulate()))
		expect(r, "all of int", counts, 3, 3, 3, 3)

		tenths := buffer.New[int32](r.g, 10)
		r.submit(reduction.Histogram(holding(r, table(101, func(i int) int32 { return int32(i) })...), 0, 100, tenths))
		expect(r, "101 integers", tenths, 11, 10, 10, 10, 10, 10, 10, 10, 10, 10)
		r.submit(reduction.Histogram(holding(r, table(101, func(i int) float64 { return float64(i) })...), 0, 100, tenths))
		expect(r, "a width of 100", tenths, 10, 10, 10, 10, 10, 10, 10, 10, 10, 11)
	})
	everywhere(t, func(r rig) {
		values := table(70_000, func(i int) int16 { return int16(i*i%20_011 - 5000) })
		x := holding(r, values...)
		for _, bins := range []int{1, 7, 256, 10_000} {
			want, counts := make([]int64, bins), buffer.New[int64](r.g, bins)
			for _, v := range values {
				if v >= -100 && v < 9900 {
					want[(int(v)+100)*bins/10_000]++
				}
			}
			r.submit(reduction.Histogram(x, -100, 9899, counts))
			expect(r, bins, counts, want...)
		}
	})
}
