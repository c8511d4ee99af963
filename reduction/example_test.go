package reduction_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

// onHost calls example with a queue, and closes its graph.
func onHost(example func(*graph.Graph, *queue.Queue) error) {
	g := graph.New()
	q, err := queue.New(g, device.Host())
	if err == nil {
		err = example(g, q)
	}
	if err := errors.Join(err, g.Close()); err != nil {
		log.Fatal(err)
	}
}

// show prints a buffer.
func show[T any](b *buffer.Buffer[T]) error {
	values, err := b.Load(context.Background())
	fmt.Println(values)
	return err
}

func Example() {
	onHost(func(g *graph.Graph, q *queue.Queue) error {
		x := buffer.From(g, []float32{3, 1, 4, 1, 5})
		sum := buffer.New[float32](g, 1)
		least := buffer.New[reduction.Indexed[float32]](g, 1)
		err := errors.Join(
			q.Submit(reduction.Sum(x, sum)),                            // 14
			q.Submit(reduction.Dot(x, x, sum, reduction.Accumulate())), // 14 + 52
			q.Submit(reduction.ArgMin(x, least)),                       // index 1, value 1
			q.Submit(reduction.InclusiveScan[reduction.Plus](x, x)),    // 3 4 8 9 14
		)
		return errors.Join(err, show(sum), show(least), show(x))
	})
	// Output:
	// [66]
	// [{1 1}]
	// [3 4 8 9 14]
}

type sale struct{ Shop, Cents int32 }

type takings struct{ Sales, Cents int64 }

// gcd is a custom operator.
type gcd struct{}

func (gcd) Identity() int32 { return 0 }

func (gcd) Combine(a, b int32) int32 {
	for b > 0 {
		if a >= b {
			a -= b
		} else {
			a, b = b, a
		}
	}
	return a
}

//sluice:kernel name=newAudit
func audit(i kernel.Index, sales kernel.In[sale],
	shops *reduction.Array[takings, reduction.Plus], coin *reduction.Var[int32, gcd],
) {
	s := sales[i]
	shops.Combine(int(s.Shop), takings{1, int64(s.Cents)})
	coin.Combine(s.Cents)
}

func Example_goKernel() {
	onHost(func(g *graph.Graph, q *queue.Queue) error {
		sales := buffer.From(g, []sale{{0, 250}, {1, 100}, {0, 75}})
		shops, coin := buffer.New[takings](g, 2), buffer.New[int32](g, 1)
		err := q.Submit(newAudit(sales.Len(), sales, shops, coin, reduction.AccumulateInto(shops)))
		return errors.Join(err, show(shops), show(coin))
	})
	// Output:
	// [{2 325} {1 100}]
	// [25]
}

func ExampleParallelFor() {
	onHost(func(g *graph.Graph, q *queue.Queue) error {
		words := []string{"a", "closure", "can", "use", "any", "Go", "value"}
		longest := buffer.New[int](g, 1)
		err := q.Submit(func(h *queue.Handler) {
			reduction.ParallelFor(h, queue.Range1(len(words)), func(r *reduction.Var[int, reduction.Maximum], c queue.Chunk) {
				for _, word := range words[c.Lo:c.Hi] {
					r.Combine(len(word))
				}
			}, reduction.Into(h, longest))
		})
		return errors.Join(err, show(longest))
	})
	// Output: [7]
}

type squaresArgs struct{ x buffer.Reader[float32] }

type sum32 = reduction.Var[float32, reduction.Plus]

var squares = reduction.Define(reduction.Spec[squaresArgs, sum32]{
	Name: "squares",
	Host: func(a *squaresArgs, sum *sum32, c queue.Chunk) {
		for _, v := range a.x.Slice()[c.Lo:c.Hi] {
			sum.Combine(v * v)
		}
	},
	OpenCL: `
#pragma sluice reducer(sum, float)
kernel void squares(global const float *x, SLUICE_REDUCERS) {
	SLUICE_BEGIN
		sum_combine(sum, x[sluice_x] * x[sluice_x]);
	SLUICE_END
}`,
})

func ExampleDefine() {
	onHost(func(g *graph.Graph, q *queue.Queue) error {
		x, sum := buffer.From(g, []float32{3, 4}), buffer.New[float32](g, 1)
		err := q.Submit(func(h *queue.Handler) {
			squares.Launch(h, queue.Range1(x.Len()), squaresArgs{x.Read(h)}, reduction.Into(h, sum))
		})
		return errors.Join(err, show(sum))
	})
	// Output: [25]
}

func ExampleReduceAlong() {
	onHost(func(g *graph.Graph, q *queue.Queue) error {
		matrix := buffer.From(g, []uint8{
			200, 100, 3,
			250, 5, 60,
		}).Window(buffer.Box{Width: 3, Height: 2})
		rows, columns := buffer.New[int](g, 2), buffer.New[reduction.Indexed[uint8]](g, 3)
		err := errors.Join(
			q.Submit(reduction.ReduceAlong[reduction.Plus](matrix, reduction.AxisX, rows)),          // 303 315
			q.Submit(reduction.ReduceAlong[reduction.ArgMaximum](matrix, reduction.AxisY, columns)), // rows 1, 0 and 1
		)
		return errors.Join(err, show(rows), show(columns))
	})
	// Output:
	// [303 315]
	// [{1 250} {0 100} {1 60}]
}

type extent struct {
	Least, Greatest float32
	Squares         float64
}

// measure finds three results in one pass.
type measure struct{}

func (measure) From(v float32, _ int) extent { return extent{v, v, float64(v) * float64(v)} }

func (measure) Combine(a, b extent) extent {
	return extent{min(a.Least, b.Least), max(a.Greatest, b.Greatest), a.Squares + b.Squares}
}

func (measure) Identity() extent { return extent{Least: math.MaxFloat32, Greatest: -math.MaxFloat32} }

func ExampleReduceAlong_severalResults() {
	onHost(func(g *graph.Graph, q *queue.Queue) error {
		x, result := buffer.From(g, []float32{3, -1, 4}), buffer.New[extent](g, 1)
		err := q.Submit(reduction.ReduceAlong[measure](x, reduction.AllAxes, result))
		return errors.Join(err, show(result))
	})
	// Output: [{-1 4 26}]
}

func ExampleReduceSegments() {
	onHost(func(g *graph.Graph, q *queue.Queue) error {
		x, offsets := buffer.From(g, []float32{1, 2, 3, 4, 5}), buffer.From(g, []int32{0, 2, 2, 5})
		sums := buffer.New[float32](g, 3)
		err := q.Submit(reduction.ReduceSegments[reduction.Plus](x, offsets, sums)) // 3 0 12
		return errors.Join(err, show(sums))
	})
	// Output: [3 0 12]
}

func ExampleReduceByKey() {
	onHost(func(g *graph.Graph, q *queue.Queue) error {
		shops, cents := buffer.From(g, []int32{2, 2, 7, 7, 7}), buffer.From(g, []int32{10, 20, 1, 2, 3})
		unique, totals, count := buffer.New[int32](g, 5), buffer.New[int64](g, 5), buffer.New[int](g, 1)
		err := q.Submit(reduction.ReduceByKey[reduction.Plus](shops, cents, unique, totals, count)) // 2 runs: 30 for shop 2, and 6 for shop 7
		return errors.Join(err, show(count), show(unique.Slice(0, 2)), show(totals.Slice(0, 2)))
	})
	// Output:
	// [2]
	// [2 7]
	// [30 6]
}
