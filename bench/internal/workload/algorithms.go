package workload

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/sluice/sluice/algorithm"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

// A pass is a workload that reads a large array of numbers in no order, which is already on the device.
type pass[R any] struct {
	length   int // of the result, or zero if that is as long as the array
	commands func(r *runner, x *vector, result *buffer.Buffer[R]) []queue.Group
	right    func(x []float32, result []R) bool
}

func (p pass[R]) measurement() measurement {
	return func(r *runner, ctx context.Context) (Result, error) {
		n := cmp.Or(r.elements, largeLen)
		x, result := buffer.New[float32](r.graph, n), buffer.New[R](r.graph, cmp.Or(p.length, n))
		if err := r.queue.Submit(setScattered(n, x)); err != nil {
			return Result{}, err
		}
		times, err := r.submissions(ctx, r.Tasks, 1, p.commands(r, x, result)...)
		if err != nil {
			return Result{}, err
		}
		input, inputErr := x.Load(ctx)
		output, outputErr := result.Load(ctx)
		if err := errors.Join(inputErr, outputErr); err != nil {
			return Result{}, err
		}
		r.wrong = !p.right(input, output)
		return times, nil
	}
}

func near(got float32, want float64) bool { return math.Abs(float64(got)-want) <= 1e-3*want }

func summing(sum step) pass[float32] {
	return pass[float32]{
		length:   1,
		commands: func(_ *runner, x, total *vector) []queue.Group { return []queue.Group{sum(x, total)} },
		right:    func(x, total []float32) bool { return near(total[0], exactSum(x)) },
	}
}

type (
	indexed = reduction.Indexed[float32]
	moments = reduction.Moments[float32]
)

var argMax = pass[indexed]{
	length: 1,
	commands: func(_ *runner, x *vector, best *buffer.Buffer[indexed]) []queue.Group {
		return []queue.Group{reduction.ArgMax(x, best)}
	},
	right: func(x []float32, best []indexed) bool { return best[0].Index == slices.Index(x, slices.Max(x)) },
}

var variance = pass[moments]{
	length: 1,
	commands: func(_ *runner, x *vector, m *buffer.Buffer[moments]) []queue.Group {
		return []queue.Group{reduction.MeanVariance(x, m)}
	},
	right: func(x []float32, m []moments) bool {
		mean, squares := exactSum(x)/float64(len(x)), 0.0
		for _, v := range x {
			squares += (float64(v) - mean) * (float64(v) - mean)
		}
		return near(m[0].Mean, mean) && near(m[0].Variance, squares/float64(len(x)))
	},
}

const bins = 256

var histogram = pass[int32]{
	length: bins,
	commands: func(_ *runner, x *vector, counts *buffer.Buffer[int32]) []queue.Group {
		return []queue.Group{reduction.Histogram(x, 0, 1, counts)}
	},
	right: func(x []float32, counts []int32) bool {
		want := make([]int32, bins)
		for _, v := range x {
			want[uint8(v*bins)]++
		}
		return slices.Equal(counts, want)
	},
}

var scan = pass[float32]{
	commands: func(_ *runner, x, sums *vector) []queue.Group {
		return []queue.Group{reduction.InclusiveScan[reduction.Plus](x, sums)}
	},
	right: func(x, sums []float32) bool {
		sum := 0.0
		return slices.EqualFunc(x, sums, func(v, prefix float32) bool {
			sum += float64(v)
			return near(prefix, sum)
		})
	},
}

var compaction = pass[float32]{
	commands: func(r *runner, x, kept *vector) []queue.Group {
		return []queue.Group{algorithm.Compact(x, below{0.5}, kept, buffer.New[int](r.graph, 1))}
	},
	right: func(x, kept []float32) bool {
		want := slices.DeleteFunc(x, func(v float32) bool { return v >= 0.5 })
		return slices.Equal(kept[:len(want)], want)
	},
}

// Sort works in place, so each task includes a copy of the keys, which the peer does not need.
var sorting = pass[float32]{
	commands: func(_ *runner, x, keys *vector) []queue.Group {
		return []queue.Group{buffer.Copy(keys, x), algorithm.Sort(keys)}
	},
	right: func(x, keys []float32) bool { return slices.IsSorted(keys) && exactSum(keys) == exactSum(x) },
}
