package graph_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
)

// A graph orders commands by the buffers that they use. Closing it waits for them,
// writes the results back and frees everything.
func Example() {
	g := graph.New()
	q, err := queue.New(g, device.Host())
	if err != nil {
		log.Fatal(err)
	}
	result := make([]int32, 4)
	x, y := buffer.New[int32](g, 4), buffer.From(g, result)
	err = errors.Join(
		q.Submit(buffer.Fill(x, 7)),
		q.Submit(buffer.Copy(y, x)), // reads x, so it runs second
		g.Close(),
	)
	fmt.Println(result, err, g.Stats().Live())
	// Output: [7 7 7 7] <nil> 0
}

// A failure stops the commands that need its results, and no others.
func ExampleGraph_Wait() {
	ctx := context.Background()
	g := graph.New()
	q, err := queue.New(g, device.Host())
	if err != nil {
		log.Fatal(err)
	}
	input, output, other := buffer.New[int32](g, 1), buffer.New[int32](g, 1), buffer.New[int32](g, 1)
	load := func(h *queue.Handler) {
		h.Name("load")
		input.Overwrite(h)
		h.HostTask(func(context.Context) error { return io.ErrUnexpectedEOF })
	}
	err = errors.Join(q.Submit(load), q.Submit(buffer.Copy(output, input)), q.Submit(buffer.Fill(other, 1)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(g.Wait(ctx))
	fmt.Println(other.Load(ctx))
	fmt.Println(g.Close())
	// Output:
	// command "load" failed: unexpected EOF
	// [1] <nil>
	// <nil>
}
