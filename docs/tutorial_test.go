package docs_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
	"github.com/sluice/sluice/stream"
)

//go:generate go tool sluice gen

//sluice:kernel
func diffuse(i kernel.Index, rate float32, from kernel.In[float32], to kernel.Overwrite[float32]) {
	left, right := from[max(i-1, 0)], from[min(i+1, len(from)-1)]
	to[i] = from[i] + rate*(left-2*from[i]+right)
}

//sluice:kernel
func warn(i kernel.Index, limit float32, heat kernel.In[float32], out stream.Printer) {
	if heat[i] > limit {
		out.Println("cell", i, "is at", heat[i])
	}
}

func Example_tutorial() {
	if err := simulate(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// hottest: 24
	// cell 4 is at 24
	// [0 4 16 24]
	// [2.40625 7.25 13.5625 16.625 13.5625 7.25 2.40625]
}

func simulate(ctx context.Context) (err error) {
	g := graph.New()
	defer func() { err = errors.Join(err, g.Close()) }()
	q, err := queue.New(g, device.Fastest())
	if err != nil {
		return err
	}

	const n = 9
	heat, next := buffer.New[float32](g, n, buffer.Name("heat")), buffer.New[float32](g, n, buffer.Name("next"))
	hottest := buffer.New[float32](g, 1, buffer.Name("hottest"))
	for _, group := range []queue.Group{
		buffer.Fill(heat.Slice(4, 5), 64),
		Diffuse(n, 0.25, heat, next),
		Diffuse(n, 0.25, next, heat),
		reduction.Max(heat, hottest),
	} {
		if err := q.Submit(group); err != nil {
			return err
		}
	}

	reported, err := q.SubmitEvent(func(h *queue.Handler) {
		h.Name("report")
		value := hottest.Read(h)
		h.HostTask(func(context.Context) error {
			_, err := fmt.Println("hottest:", value.Slice()[0])
			return err
		})
	})
	if err != nil {
		return err
	}
	defer reported.Release()

	out := stream.New(os.Stdout)
	err = q.Submit(func(h *queue.Handler) {
		h.DependsOn(reported)
		Warn(n, 20, heat, out)(h)
	})
	if err := errors.Join(err, q.Wait(ctx)); err != nil {
		return err
	}

	left, err := heat.Slice(1, 5).HostRead(ctx)
	if err != nil {
		return err
	}
	fmt.Println(left.Slice())
	left.Release()

	return repeat(ctx, q, heat, next)
}

func repeat(ctx context.Context, q *queue.Queue, heat, next *buffer.Buffer[float32]) error {
	n := heat.Len()
	var step *event.Event
	recording, err := q.Record(func(q *queue.Queue) (err error) {
		step, err = q.SubmitEvent(Diffuse(n, 0.25, heat, next))
		return err
	})
	if err != nil {
		return err
	}
	swapped := []queue.ReplayOption{buffer.Rebind(heat, next), buffer.Rebind(next, heat)}
	slower := queue.Replace(step, Diffuse(n, 0.125, heat, next))
	err = errors.Join(
		q.Submit(recording.Replay()),
		q.Submit(recording.Replay(swapped...)),
		q.Submit(recording.Replay(slower)),
		recording.Close(),
	)
	if err != nil {
		return err
	}
	cells, err := next.Slice(1, 8).Load(ctx)
	fmt.Println(cells)
	return err
}

// The examples below are quoted by other pages.

func Example_writeBack() {
	if err := writeBack(); err != nil {
		log.Fatal(err)
	}
	// Output: [7 7 3]
}

func writeBack() (err error) {
	g := graph.New()
	defer func() { err = errors.Join(err, g.Close()) }() // frees the queue, and anything else that is left
	q, err := queue.New(g, device.Fastest())
	if err != nil {
		return err
	}
	data := []int32{1, 2, 3}
	b := buffer.From(g, data) // data is on loan to the buffer from here on
	if err := q.Submit(buffer.Fill(b.Slice(0, 2), 7)); err != nil {
		return err
	}
	if err := b.Close(); err != nil { // waits for the fill, and brings data up to date
		return err
	}
	fmt.Println(data) // [7 7 3]
	return nil
}

func Example_failure() {
	g := graph.New()
	q, err := queue.New(g, device.Host())
	if err != nil {
		log.Fatal(err)
	}
	input, output := buffer.New[int32](g, 4), buffer.New[int32](g, 4)
	load := func(h *queue.Handler) {
		h.Name("load")
		input.Overwrite(h)
		h.HostTask(func(context.Context) error { return errors.New("no such file") })
	}
	if err := errors.Join(q.Submit(load), q.Submit(buffer.Copy(output, input))); err != nil {
		log.Fatal(err) // not reached: both commands are valid
	}
	fmt.Println(q.Wait(context.Background())) // command "load" failed: no such file
	fmt.Println(g.Close())                    // <nil>: the failure has been reported
	// Output:
	// command "load" failed: no such file
	// <nil>
}
