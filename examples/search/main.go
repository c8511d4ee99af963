// Search serves the exact nearest neighbours of vectors, by Euclidean distance.
//
//	search [-device D] [-listen 127.0.0.1:8080] [-memory MiB] [FILE.fvecs]
//
// It maps the file, or makes vectors if there is none, and prints its URL. A POST of
// {"vector": [...], "k": 10} to that returns {"ids": [...], "distances": [...]}, the nearest first.
// Requests that come together share one pass over the vectors, which need not fit the device.
// An interrupt stops it once the requests that it has taken are answered.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
)

const (
	backlog = 1024
	// Without a file there are this many vectors, of this many numbers.
	madeCount, madeDimensions = 100_000, 128
)

type options struct {
	device, listen, file string
	memory               int64 // MiB
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt kills
	os.Exit(command(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// command runs the program and returns its exit status.
func command(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var o options
	flags := flag.NewFlagSet("search", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&o.device, "device", "", "use `D`: host, cuda, cuda:N, gpu, opencl or opencl:NAME (default: a GPU, else the host)")
	flags.StringVar(&o.listen, "listen", "127.0.0.1:8080", "listen at this `ADDRESS`; port 0 is any that is free")
	flags.Int64Var(&o.memory, "memory", 0, "take at most this many `MiB` of the device (default: all that it has)")
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case flags.NArg() > 1:
		fmt.Fprintf(stderr, "search: it takes one file, after the flags, and %q follows that\n", flags.Arg(1))
		return 2
	case o.memory < 0 || o.memory > 1<<40:
		fmt.Fprintf(stderr, "search: -memory cannot be %d\n", o.memory)
		return 2
	}
	o.file = flags.Arg(0)
	if err := run(ctx, o, stdout); err != nil {
		fmt.Fprintln(stderr, "search:", err)
		return 1
	}
	return 0
}

func run(ctx context.Context, o options, stdout io.Writer) (err error) {
	d, err := findDevice(o.device)
	if err != nil {
		return err
	}
	var v vectors
	if o.file == "" {
		v = makeVectors(madeCount, madeDimensions)
	} else {
		var unmap func() error
		if v, unmap, err = mapVectors(o.file); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, unmap()) }()
	}
	memory := d.Info().Memory
	if o.memory > 0 {
		memory = min(memory, o.memory<<20)
	}
	g := graph.New(graph.DeviceMemory(memory))
	defer func() { err = errors.Join(err, g.Close()) }()
	x, err := newIndex(g, d, v, memory)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.listen)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	// The first search compiles the kernels, and uploads what fits.
	if _, err := x.search(context.Background(), [][]float32{make([]float32, v.dimensions)}, 10); err != nil {
		return err
	}
	fmt.Fprintf(stdout, "searching %d vectors of %d numbers on %v at http://%v/search\n", v.count(), v.dimensions, d, listener.Addr())
	return serve(ctx, x, listener)
}

func findDevice(name string) (device.Device, error) {
	if name == "" {
		return device.Fastest(), nil
	}
	return device.Find(name)
}

// serve answers requests until ctx ends, and then those that it has taken.
func serve(ctx context.Context, x *index, listener net.Listener) error {
	requests := make(chan *request, backlog)
	server := &http.Server{Handler: newHandler(x.dimensions, requests), ReadTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	listening, searching := make(chan error, 1), make(chan error, 1)
	go func() { listening <- server.Serve(listener) }()
	go func() { searching <- x.serve(requests) }()
	var err error
	select {
	case <-ctx.Done():
	case err = <-listening:
	case err = <-searching:
		return errors.Join(err, server.Close())
	}
	err = errors.Join(err, server.Shutdown(context.WithoutCancel(ctx)))
	close(requests)
	return errors.Join(err, <-searching)
}
