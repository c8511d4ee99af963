package reduction_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

// boxes has shapes for each way in which a row is dealt out, with gaps and without.
var boxes = []buffer.Box{
	{Width: 0, Height: 3, Depth: 2},
	{Width: 3, Height: 0, Depth: 2},
	{Width: 1, Height: 1, Depth: 1},
	{Width: 4, Height: 4100, Depth: 1},
	{Width: 5, Height: 4096, Depth: 1},
	{Width: 33, Height: 5, Depth: 3},
	{X: 1, Width: 1, Height: 150, Depth: 1, RowPitch: 3},
	{X: 2, Y: 1, Width: 5, Height: 70, Depth: 3, RowPitch: 9, SlicePitch: 700},
	{Width: 600, Height: 19, Depth: 1},
	{Width: 3, Height: 2, Depth: 77},
	{X: 3, Width: 8301, Height: 2, Depth: 1, RowPitch: 8400},
}

const boxRoom = 20_500

// lines returns the elements of a box that belong to each result.
func lines[T any](values []T, b buffer.Box, axis reduction.Axis) [][]T {
	rowPitch := max(b.RowPitch, b.X+b.Width)
	slicePitch, size := max(b.SlicePitch, (b.Y+b.Height)*rowPitch), [...]int{b.Width, b.Height, b.Depth, 0}
	if size[axis] = 1; axis == reduction.AllAxes {
		size = [...]int{1, 1, 1, 0}
	}
	all := make([][]T, size[0]*size[1]*size[2])
	for z := range b.Depth {
		for y := range b.Height {
			for x := range b.Width {
				i := x%size[0] + size[0]*(y%size[1]+size[1]*(z%size[2]))
				all[i] = append(all[i], values[b.X+x+(b.Y+y)*rowPitch+(b.Z+z)*slicePitch])
			}
		}
	}
	return all
}

func eachLine[T, A comparable](r rig, values []T, options []reduction.Option, prior A,
	command func(reduction.Input[T], reduction.Axis, *buffer.Buffer[A], ...reduction.Option) queue.Group, want func([]T) A,
) {
	r.Helper()
	x := holding(r, values...).Slice(1, len(values))
	for _, box := range boxes {
		for axis := range reduction.AllAxes + 1 {
			all := lines(values[1:], box, axis)
			result := holding(r, slices.Repeat([]A{prior}, len(all)+2)...)
			r.submit(command(x.Window(box), axis, result.Slice(1, len(all)+1), options...))
			wanted := table(len(all), func(i int) A { return want(all[i]) })
			expect(r, fmt.Sprintf("%+v along %d", box, axis), result, slices.Concat([]A{prior}, wanted, []A{prior})...)
		}
	}
}

func random[T any](n int, next func(*rand.Rand) T) []T {
	rng := rand.New(rand.NewPCG(7, uint64(n)))
	return table(n, func(int) T { return next(rng) })
}

func total[A reduction.Real, T reduction.Real](line []T) (sum A) {
	for _, v := range line {
		sum += A(v)
	}
	return sum
}

func TestAnAxisIsSummedIntoAWiderType(t *testing.T) {
	cheaply(t, func(r rig) {
		values := random(boxRoom, func(rng *rand.Rand) int8 { return int8(rng.Int()) })
		eachLine(r, values, nil, -7, reduction.ReduceAlong[reduction.Plus, int8, int], total[int, int8])
		if !sluicetest.IsFake(r.q.Device()) {
			eachLine(r, values, []reduction.Option{reduction.Accumulate()}, 7, reduction.ReduceAlong[reduction.Plus, int8, int],
				func(line []int8) int { return 7 + total[int](line) })
		}
	})
}

func TestAnIndexCountsAlongTheAxis(t *testing.T) {
	type found = reduction.Indexed[float32]
	cheaply(t, func(r rig) {
		values := random(boxRoom, func(rng *rand.Rand) float32 { return float32(rng.IntN(500)) })
		eachLine(r, values, nil, found{}, reduction.ReduceAlong[reduction.ArgMaximum, float32, found], func(line []float32) found {
			if len(line) == 0 {
				return found{Index: -1}
			}
			return found{slices.Index(line, slices.Max(line)), slices.Max(line)}
		})
	})
}

// A profile is several results at once. It weighs each element by its index.
type profile struct {
	Least, Greatest int16
	Odd             bool
	Moment          int
}

type profiler struct{}

func (profiler) Identity() profile { return profile{Least: math.MaxInt16, Greatest: math.MinInt16} }

func (profiler) From(v int16, i int) profile { return profile{v, v, v&1 != 0, int(v) * i} }

func (profiler) Combine(a, b profile) profile {
	return profile{min(a.Least, b.Least), max(a.Greatest, b.Greatest), a.Odd != b.Odd, a.Moment + b.Moment}
}

func profileOf(line []int16, first int) profile {
	var op profiler
	p := op.Identity()
	for i, v := range line {
		p = op.Combine(p, op.From(v, first+i))
	}
	return p
}

func TestAnOperatorInGoAloneGivesSeveralResultsOnEveryDevice(t *testing.T) {
	everywhere(t, func(r rig) {
		values := random(boxRoom, func(rng *rand.Rand) int16 { return int16(rng.Int()) })
		eachLine(r, values, nil, profile{}, reduction.ReduceAlong[profiler, int16, profile], func(line []int16) profile { return profileOf(line, 0) })
	})
}

// divisor finds the greatest common one of 60 over each element. Its Combine would never end on a zero.
type divisor struct{}

func (divisor) Identity() int32 { return 60 }

func (divisor) From(v int32, _ int) int32 { return 60 / v }

func (divisor) Combine(a, b int32) int32 {
	for a != b {
		a, b = min(a, b), max(a, b)-min(a, b)
	}
	return a
}

func TestAFailureInOnePassDoesNotHangTheNext(t *testing.T) {
	cheaply(t, func(r rig) {
		values, result := slices.Repeat([]int32{5}, 1000), holding[int32](r, 0)
		values[500] = 0
		r.submit(reduction.ReduceAlong[divisor](holding(r, values...), reduction.AllAxes, result))
		if err := r.q.Wait(r.Context()); !errors.Is(err, kernel.ErrDivide) {
			r.Errorf("got %v", err)
		}
		_ = result.Discard() // it is spoiled
	})
}

func TestFoldsHaveTheSameBitsOnEveryDevice(t *testing.T) {
	values := rough(boxRoom)
	values[0] = 1e9 // an origin from which the first run's variance has few bits
	results := func(r rig) (sums []float32, moments []reduction.Moments[float32]) {
		x, all := holding(r, values...), buffer.New[reduction.Moments[float32]](r.g, 101)
		matrix, out := x.Window(buffer.Box{Width: 120, Height: 100}), buffer.New[float32](r.g, 223)
		r.submit(reduction.ReduceAlong[reduction.Plus](matrix, reduction.AxisX, out.Slice(0, 100)))
		r.submit(reduction.ReduceAlong[reduction.Plus](matrix, reduction.AxisY, out.Slice(100, 220)))
		r.submit(reduction.ReduceSegments[reduction.Plus](x, holding[int32](r, 1, 5, 70, 11_111), out.Slice(220, 223)))
		r.submit(reduction.ReduceAlong[reduction.Pooled](matrix, reduction.AxisX, all.Slice(0, 100)))
		r.submit(reduction.MeanVariance(x, all.Slice(100, 101)))
		r.submit(reduction.MeanVariance(x.Slice(0, 40), all.Slice(100, 101), reduction.Accumulate()))
		return load(r, out), load(r, all)
	}
	sums, moments := results(newRig(t, device.Host()))
	everywhere(t, func(r rig) {
		if gotSums, gotMoments := results(r); !slices.Equal(gotSums, sums) || !slices.Equal(gotMoments, moments) {
			r.Errorf("got %v and %v, and on the host %v and %v", gotSums, gotMoments, sums, moments)
		}
	})
}

func TestAVarianceThatFitsIsFoundThoughThatOfAPartDoesNot(t *testing.T) {
	cheaply(t, func(r rig) {
		const n, outlier = 10_000, 1e21
		for _, at := range []int{0, 4321} {
			values, result := make([]float32, n), buffer.New[reduction.Moments[float32]](r.g, 1)
			values[at] = outlier
			r.submit(reduction.MeanVariance(holding(r, values...), result))
			got := load(r, result)[0]
			if math.Abs(float64(got.Mean)/(outlier/n)-1) > 1e-5 || math.Abs(float64(got.Variance)/(outlier*outlier*(n-1)/n/n)-1) > 1e-5 {
				r.Errorf("with the outlier at %d, got %+v", at, got)
			}
		}
	})
}

func TestSegmentsMayHaveAnyLengths(t *testing.T) {
	everywhere(t, func(r rig) {
		for _, offsets := range [][]uint32{{0}, {0, 0, 0}, {0, 1, 1, 31, 32, 64, 97, 1024, 1025, 3000, 40_000, 40_003}, {5, 32 * 32 * 33}} {
			n := int(offsets[len(offsets)-1])
			values := random(n, func(rng *rand.Rand) int16 { return int16(rng.Int()) })
			want := table(len(offsets)-1, func(i int) profile { return profileOf(values[offsets[i]:offsets[i+1]], int(offsets[i])) })
			x, result := holding(r, append([]int16{9}, values...)...).Slice(1, n+1), buffer.New[profile](r.g, len(want))
			r.submit(reduction.ReduceSegments[profiler](x, holding(r, offsets...), result))
			expect(r, offsets, result, want...)
			r.submit(reduction.ReduceSegments[profiler](x, holding(r, offsets...), result, reduction.Accumulate()))
			expect(r, offsets, result, table(len(want), func(i int) profile { return profiler{}.Combine(want[i], want[i]) })...)
		}
		for want, offsets := range map[string][]uint32{"bound 4 is not from 0 to 3": {0, 2, 4}, "bound 2 is not from 0 to 1": {0, 2, 1}} {
			result := buffer.New[profile](r.g, 2)
			r.submit(reduction.ReduceSegments[profiler](holding[int16](r, 1, 2, 3), holding(r, offsets...), result))
			if err := r.q.Wait(r.Context()); !errors.Is(err, kernel.ErrIndex) || !strings.Contains(err.Error(), "the offsets of the segments: item 1: ") ||
				!strings.Contains(err.Error(), want) {
				r.Errorf("the offsets %v gave %v", offsets, err)
			}
			_ = result.Discard() // it is spoiled
		}
	})
}

func TestEqualKeysThatStandTogetherAreReduced(t *testing.T) {
	everywhere(t, func(r rig) {
		for _, n := range []int{0, 1, 64, 3001} {
			keys := random(n, func(rng *rand.Rand) float32 { return float32(math.Log(float64(rng.IntN(n)*rng.IntN(3) - 1))) }) // some are NaN
			slices.Sort(keys)
			values := random(n, func(rng *rand.Rand) int8 { return int8(rng.Int()) })
			wantKeys, want, runs := slices.Repeat([]float32{7}, n), make([]int, n), 0
			for i, key := range keys {
				if i == 0 || math.Float32bits(key) != math.Float32bits(keys[i-1]) {
					wantKeys[runs] = key
					runs++
				}
				want[runs-1] += int(values[i])
			}
			unique, sums, count := holding(r, slices.Repeat([]float32{7}, n)...), buffer.New[int](r.g, n), holding(r, -1)
			r.submit(reduction.ReduceByKey[reduction.Plus](holding(r, keys...), holding(r, values...), unique, sums, count))
			expect(r, n, count, runs)
			expect(r, n, sums, want...)
			if got := load(r, unique); slices.Compare(got, wantKeys) != 0 {
				r.Errorf("the keys are %v, want %v", got, wantKeys)
			}
		}
	})
}

func TestAResultThatLacksSomeValuesOfTheInputIsRefused(t *testing.T) {
	cheaply(t, func(r rig) {
		for name, command := range map[string]queue.Group{
			"int8 as uint64":  reduction.ReduceAlong[reduction.Maximum](holding[int8](r, -1, 1), reduction.AllAxes, buffer.New[uint64](r.g, 1)),
			"uint32 as int32": reduction.ReduceAlong[reduction.Maximum](holding[uint32](r, 1<<31, 1), reduction.AllAxes, buffer.New[int32](r.g, 1)),
		} {
			if err := r.q.Submit(command); !errors.Is(err, graph.ErrInvalid) {
				r.Errorf("%s gave %v", name, err)
			}
		}
	})
}
