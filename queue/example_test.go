package queue_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
)

// A command group declares what it reads and writes, and then the one thing to do.
func Example() {
	g := graph.New()
	q, err := queue.New(g, device.Host())
	if err != nil {
		log.Fatal(err)
	}
	squares := buffer.New[int](g, 5)

	compute := func(h *queue.Handler) {
		out := squares.Overwrite(h)
		h.ParallelFor(queue.Range1(out.Len()), func(c queue.Chunk) {
			for s, i := out.Slice(), c.Lo; i < c.Hi; i++ {
				s[i] = i * i
			}
		})
	}
	report := func(h *queue.Handler) {
		in := squares.Read(h)
		h.HostTask(func(context.Context) error {
			_, err := fmt.Println(in.Slice())
			return err
		})
	}
	if err := errors.Join(q.Submit(compute), q.Submit(report), g.Close()); err != nil {
		log.Fatal(err)
	}
	// Output: [0 1 4 9 16]
}

// Commands are recorded once and replayed as one. A replay can swap a command for
// another with the same accessors, and a buffer for another of the same length.
func ExampleQueue_Record() {
	g := graph.New()
	q, err := queue.New(g, device.Host())
	if err != nil {
		log.Fatal(err)
	}
	first, second := make([]int32, 2), make([]int32, 2)
	x, y, other := buffer.New[int32](g, 2), buffer.From(g, first), buffer.From(g, second)

	var fill *event.Event
	recording, err := q.Record(func(q *queue.Queue) (err error) {
		if fill, err = q.SubmitEvent(buffer.Fill(x, 1)); err != nil {
			return err
		}
		return q.Submit(buffer.Copy(y, x))
	})
	if err != nil {
		log.Fatal(err)
	}
	err = errors.Join(
		q.Submit(recording.Replay()),
		q.Submit(recording.Replay(queue.Replace(fill, buffer.Fill(x, 2)), buffer.Rebind(y, other))),
		g.Close(),
	)
	fmt.Println(first, second, err)
	// Output: [1 1] [2 2] <nil>
}
