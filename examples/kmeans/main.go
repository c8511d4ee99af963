// Kmeans reduces a picture to a few colours.
//
//	kmeans [-device D] [-k N] in.png out.png
//
// It reads a PNG or JPEG file, clusters its colours with array reductions, and
// writes a PNG file with a palette. Every device gives the same picture.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/examples/internal/imagefile"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, stop) }) // then a second interrupt kills
	os.Exit(command(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// command runs the program and returns its exit status.
func command(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet("kmeans", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprintln(stderr, "usage: kmeans [-device D] [-k N] in.png out.png")
		flags.PrintDefaults()
	}
	name := flags.String("device", "", "use `D`: host, cuda, cuda:N, gpu, opencl or opencl:NAME (default: a GPU, else the host)")
	k := flags.Int("k", 16, fmt.Sprintf("keep `N` colours, from 1 to %d", maxColours))
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case flags.NArg() != 2:
		flags.Usage()
		return 2
	case *k < 1 || *k > maxColours:
		fmt.Fprintf(stderr, "kmeans: -k is %d, but a PNG palette has from 1 to %d colours\n", *k, maxColours)
		return 2
	}

	switch err := run(ctx, *name, *k, flags.Arg(0), flags.Arg(1), stdout, stderr); {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "kmeans: interrupted")
		return 130
	default:
		fmt.Fprintln(stderr, "kmeans:", err)
		return 1
	}
}

func run(ctx context.Context, deviceName string, k int, in, out string, stdout, stderr io.Writer) (err error) {
	if sameFile(in, out) {
		return fmt.Errorf("%s is the input, and its colours would be lost: name another output", out)
	}
	g := graph.New()
	defer func() { err = errors.Join(err, g.Shutdown(ctx)) }()
	q, err := openQueue(g, deviceName)
	if err != nil {
		return err
	}
	m, err := imagefile.Read(ctx, in)
	if err != nil {
		return err
	}

	began, status := time.Now(), statusLine(stderr)
	r, err := quantize(ctx, q, m, k, func(r result) { status(fmt.Sprintf("round %d: error %.2f", r.rounds, r.rms)) })
	took := time.Since(began)
	status("")
	if err != nil {
		return err
	}
	if err := imagefile.Write(ctx, out, r.picture); err != nil {
		return err
	}
	fmt.Fprintf(stdout, "device   %v\npicture  %d by %d\ncolours  %d\nrounds   %d\nerror    %.2f (root mean square)\ntime     %.2fs\n",
		q.Device(), m.Rect.Dx(), m.Rect.Dy(), len(r.picture.Palette), r.rounds, r.rms, took.Seconds())
	return nil
}

func openQueue(g *graph.Graph, deviceName string) (*queue.Queue, error) {
	if deviceName == "" {
		return queue.New(g, device.Fastest())
	}
	d, err := device.Find(deviceName)
	if err != nil {
		return nil, err
	}
	return queue.New(g, d)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// statusLine returns a function that rewrites one line, if w is a terminal.
func statusLine(w io.Writer) func(string) {
	if f, ok := w.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) {
		return func(string) {}
	}
	return func(text string) { fmt.Fprintf(w, "\r%-40s\r", text) }
}
