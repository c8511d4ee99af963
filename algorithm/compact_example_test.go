package algorithm_test

import (
	"errors"

	"github.com/sluice/sluice/algorithm"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
)

type above struct{ limit float32 }

func (a above) Keep(v float32) bool { return v > a.limit }

func ExampleCompact() {
	onHost(func(g *graph.Graph, q *queue.Queue) error {
		x := buffer.From(g, []float32{3, 1, 4, 1, 5})
		kept, count := buffer.New[float32](g, x.Len()), buffer.New[int](g, 1)
		err := q.Submit(algorithm.Compact(x, above{2}, kept, count)) // 3 of them: 3 4 5
		return errors.Join(err, show(count), show(kept.Slice(0, 3)))
	})
	// Output:
	// [3]
	// [3 4 5]
}

func ExamplePartition() {
	onHost(func(g *graph.Graph, q *queue.Queue) error {
		x := buffer.From(g, []float32{3, 1, 4, 2, 5})
		parted, count := buffer.New[float32](g, x.Len()), buffer.New[int](g, 1)
		err := q.Submit(algorithm.Partition(x, above{2}, parted, count))
		return errors.Join(err, show(count), show(parted))
	})
	// Output:
	// [3]
	// [3 4 5 1 2]
}
