package reduction_test

import (
	"context"
	"errors"
	"fmt"
	"log"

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
