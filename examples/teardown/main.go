// Command teardown loads, runs and unloads a small model 100 times, closing
// everything in the worst order, and shows that nothing is left.
//
// Usage:
//
//	teardown [-device D]
//
// The order is root to leaf, which corrupts some drivers' heaps: the queue before
// its events, a buffer before its views, and those before the images over them,
// all while kernels that use them are running or yet to run.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
)

const rounds = 100

func main() {
	name := flag.String("device", "", "the `device`: host, gpu, opencl or opencl:NAME (default: a GPU, or else the host)")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "usage: teardown [-device D]")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	d, err := device.Find(*name)
	if err == nil {
		err = run(ctx, d, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "teardown:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, d device.Device, w io.Writer) error {
	fmt.Fprintf(w, "device:     %s\n", d)
	g, file := graph.New(), newModelFile()
	for round := range rounds {
		if err := errors.Join(ctx.Err(), cycle(ctx, g, d, file, round%tokens)); err != nil {
			return errors.Join(fmt.Errorf("round %d: %w", round+1, err), g.Close())
		}
	}
	// The graph would close what is open, so look before it does.
	open := g.Stats()
	if err := g.Close(); err != nil {
		return err
	}
	left := g.Stats()
	fmt.Fprintf(w, "rounds:     %d, with %d commands and every answer right\n", rounds, left.Submitted)
	fmt.Fprintf(w, "unloaded:   %d buffers and %d handles held just before the graph closed\n", open.Buffers, open.Handles)
	fmt.Fprintf(w, "left alive: %d (%d nodes, %d buffers, %d handles, %d native objects, %d bytes of scratch)\n",
		left.Live(), left.Nodes, left.Buffers, left.Handles, left.NativeObjects, left.ScratchBytes)
	if left.Live() != 0 {
		return errors.New("something is left")
	}
	fmt.Fprintln(w, "nothing is left")
	return nil
}

// cycle loads the model, starts it on a token, unloads it, and only then waits
// for the answer.
func cycle(ctx context.Context, g *graph.Graph, d device.Device, file modelFile, token int) (err error) {
	q, err := queue.New(g, d)
	if err != nil {
		return err
	}
	m, answer := load(g, file), buffer.New[float32](g, dim)
	defer func() { err = errors.Join(err, answer.Close()) }()

	// The gate holds back the later kernels, so that however fast the device is,
	// some start after all that they use has been closed.
	gate, open := g.NewUserEvent()
	events, err := m.infer(q, token, gate, answer)
	gate.Release()
	err = errors.Join(err, q.Close(), m.unload())
	open(nil)

	for _, e := range events {
		if err == nil {
			err = e.Wait(ctx)
		}
		e.Release()
	}
	if err != nil {
		return err
	}
	got, err := answer.Load(ctx)
	if err != nil {
		return err
	}
	return file.check(token, got)
}
