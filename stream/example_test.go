package stream_test

import (
	"errors"
	"log"
	"os"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/stream"
)

// A kernel prints through a stream that its command group opens.
func Example() {
	g := graph.New()
	q, err := queue.New(g, device.Host())
	if err != nil {
		log.Fatal(err)
	}
	readings := buffer.Clone(g, []float32{0.5, -2.25, 3})
	warnings := stream.New(os.Stdout)

	check := func(h *queue.Handler) {
		in, out := readings.Read(h), warnings.Open(h)
		h.ParallelFor(queue.Range1(in.Len()), func(c queue.Chunk) {
			for i := c.Lo; i < c.Hi; i++ {
				if value := in.Slice()[i]; value < 0 {
					out.Println("reading", i, "is", value)
				}
			}
		})
	}
	if err := errors.Join(q.Submit(check), g.Close()); err != nil {
		log.Fatal(err)
	}
	// Output: reading 1 is -2.25
}
