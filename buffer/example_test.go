package buffer_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
)

// A buffer over a slice has it until it is closed. Commands on views that do not
// overlap are free to run together.
func Example() {
	g := graph.New()
	q, err := queue.New(g, device.Best())
	if err != nil {
		log.Fatal(err)
	}
	data := []int32{1, 2, 3, 4, 5, 6}
	b := buffer.From(g, data)
	err = errors.Join(
		q.Submit(buffer.Fill(b.Slice(0, 2), 0)),
		q.Submit(buffer.Copy(b.Slice(4, 6), b.Slice(2, 4))),
		b.Close(), // waits, and writes back
	)
	fmt.Println(data, err, g.Close())
	// Output: [0 0 3 4 3 4] <nil> <nil>
}

// A window is a rectangle of a buffer that is laid out in rows.
func ExampleBuffer_Window() {
	g := graph.New()
	q, err := queue.New(g, device.Best())
	if err != nil {
		log.Fatal(err)
	}
	grid := buffer.Clone(g, []int32{
		11, 12, 13, 14,
		21, 22, 23, 24,
		31, 32, 33, 34,
	})
	corner := grid.Window(buffer.Box{X: 2, Y: 1, Width: 2, Height: 2, RowPitch: 4})
	tile := buffer.New[int32](g, 4)
	if err := q.Submit(buffer.Copy(tile, corner)); err != nil {
		log.Fatal(err)
	}
	values, err := tile.Load(context.Background())
	fmt.Println(values, err, g.Close())
	// Output: [23 24 33 34] <nil> <nil>
}
