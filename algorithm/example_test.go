package algorithm_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"

	"github.com/sluice/sluice/algorithm"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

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

func ExampleSort() {
	onHost(func(g *graph.Graph, q *queue.Queue) error {
		x := buffer.From(g, []float64{3, -1, math.NaN(), 2})
		err := q.Submit(algorithm.Sort(x)) // NaN -1 2 3
		return errors.Join(err, show(x))
	})
	// Output: [NaN -1 2 3]
}

func ExampleSortPairs() {
	onHost(func(g *graph.Graph, q *queue.Queue) error {
		type point struct{ X, Y float32 }
		cells := buffer.From(g, []uint16{7, 2, 7, 2})
		points := buffer.From(g, []point{{7, 0}, {2, 1}, {7, 2}, {2, 3}})
		err := q.Submit(algorithm.SortPairs(cells, points)) // {2 1} {2 3} {7 0} {7 2}
		return errors.Join(err, show(cells), show(points))
	})
	// Output:
	// [2 2 7 7]
	// [{2 1} {2 3} {7 0} {7 2}]
}

func ExampleTopK() {
	onHost(func(g *graph.Graph, q *queue.Queue) error {
		scores := buffer.From(g, []float32{
			1, 9, 4, 9,
			8, 2, 6, 5,
		})
		rows := scores.Window(buffer.Box{Width: 4, Height: 2})
		best := buffer.New[reduction.Indexed[float32]](g, 2*2)
		err := q.Submit(algorithm.TopK(rows, 2, best)) // {1 9} {3 9}, and then {0 8} {2 6}
		return errors.Join(err, show(best))
	})
	// Output: [{1 9} {3 9} {0 8} {2 6}]
}

func ExampleBottomK() {
	onHost(func(g *graph.Graph, q *queue.Queue) error {
		profits := buffer.From(g, []int32{5, -20, 3, -7, 12})
		worst := buffer.New[reduction.Indexed[int32]](g, 2)
		err := q.Submit(algorithm.BottomK(profits, 2, worst))
		return errors.Join(err, show(worst))
	})
	// Output: [{1 -20} {3 -7}]
}
