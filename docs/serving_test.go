package docs_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

func score(ctx context.Context, g *graph.Graph, weights *buffer.Buffer[float32], features []float32) (_ float32, err error) {
	q, err := queue.New(g, device.Fastest(), queue.Context(ctx))
	if err != nil {
		return 0, err
	}
	x, result := buffer.Clone(g, features), buffer.New[float32](g, 1)
	defer func() { err = errors.Join(err, x.Close(), result.Close(), q.Close()) }()
	if err := cmp.Or(q.Submit(reduction.Dot(weights, x, result)), q.Wait(ctx)); err != nil {
		return 0, err
	}
	got, err := result.Load(ctx)
	if err != nil {
		return 0, err
	}
	return got[0], nil
}

func total(ctx context.Context, mapped []byte) (_ []float32, err error) {
	g := graph.New(graph.DeviceMemory(1 << 20))
	defer func() { err = errors.Join(err, g.Close()) }()
	q, err := queue.New(g, device.Fastest())
	if err != nil {
		return nil, err
	}
	file := buffer.From(g, mapped, buffer.ReadOnly()) // close this, or the graph, before you unmap
	data := buffer.As[float32](file)
	sum := buffer.New[float32](g, 1)
	const part = 32 << 10 // elements, which take an eighth of the cap
	for lo := 0; lo < data.Len(); lo += part {
		view := data.Slice(lo, min(lo+part, data.Len()))
		if err := q.Submit(reduction.Sum(view, sum, reduction.Accumulate())); err != nil {
			return nil, err
		}
	}
	return sum.Load(ctx)
}

func Example_serving() {
	g := graph.New()
	fmt.Println(score(context.Background(), g, buffer.From(g, []float32{1, 2}, buffer.ReadOnly()), []float32{3, 4}))
	fmt.Println(total(context.Background(), slices.Repeat([]byte{0, 0, 0x80, 0x3f}, 1<<20)))
	if err := g.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 11 <nil>
	// [1.048576e+06] <nil>
}
