// Edges finds the edges in a folder of pictures.
//
//	edges [-device D] IN_DIR OUT_DIR
//
// Each PNG or JPEG file goes through a blur, the Sobel operator and a scaling
// that makes its strongest edge white, and is written as OUT_DIR/NAME.png. A file
// that cannot be read is named and skipped, and the exit status is then 1.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/pipeline"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After an interrupt, files get a moment to be finished. Then another one kills.
	context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, stop) })
	os.Exit(command(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// command runs the program and returns its exit status.
func command(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet("edges", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprintln(stderr, "usage: edges [-device D] IN_DIR OUT_DIR")
		flags.PrintDefaults()
	}
	var names []string
	flags.Func("device", "use `D`: host, cuda, cuda:N, gpu, opencl, opencl:NAME, or all for every OpenCL device (default: a GPU, else the host)\n"+
		"repeat it, or use commas, for several; a name given twice means two devices of that name",
		func(list string) error {
			names = append(names, strings.Split(list, ",")...)
			return nil
		})
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case flags.NArg() != 2:
		flags.Usage()
		return 2
	}

	switch err := run(ctx, names, flags.Arg(0), flags.Arg(1), stdout, stderr); {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "edges: interrupted")
		return 130
	default:
		fmt.Fprintln(stderr, "edges:", err)
		return 1
	}
}

func run(ctx context.Context, deviceNames []string, inDir, outDir string, stdout, stderr io.Writer) (err error) {
	devices, err := findDevices(deviceNames)
	if err != nil {
		return err
	}
	files, err := prepare(inDir, outDir, stderr)
	if err != nil {
		return err
	}
	g := graph.New()
	defer func() { err = errors.Join(err, g.Shutdown(ctx)) }()

	bar, began, skipped := newBar(len(files), stderr), time.Now(), 0
	source := pipeline.From(g, slices.Values(files), pipeline.SkipFailed(func(e *pipeline.ItemError) {
		skipped++
		_ = bar.Clear() // the bar's errors are the terminal's, here and below
		fmt.Fprintln(stderr, "edges: skipped", describe(files[e.Index], e))
		_ = bar.Add(1)
	}))
	decoded := pipeline.Host(source, "decode", decode)
	found := pipeline.Device(decoded, "edges", findEdges, pipeline.On(devices...))
	written := pipeline.Host(found, "encode", encode)

	counts := map[device.Device]int{}
	for d, err := range written.All(ctx) {
		if err != nil {
			_ = bar.Clear()
			return err
		}
		counts[d]++
		_ = bar.Add(1)
	}

	fmt.Fprintf(stdout, "wrote %d of %d pictures in %.2fs\n", len(files)-skipped, len(files), time.Since(began).Seconds())
	for _, d := range devices {
		fmt.Fprintf(stdout, "  %d on %v\n", counts[d], d)
	}
	fmt.Fprintf(stdout, "\n%v\n", written.Stats())
	if skipped > 0 {
		return fmt.Errorf("%d of %d files were skipped", skipped, len(files))
	}
	return nil
}

// describe names a file once, with why it failed.
func describe(f file, e *pipeline.ItemError) string {
	return f.in + ": " + strings.TrimPrefix(e.Err.Error(), f.in+": ")
}

// newBar returns a progress bar that shows only on a terminal.
func newBar(total int, w io.Writer) *progressbar.ProgressBar {
	f, ok := w.(*os.File)
	return progressbar.NewOptions(total,
		progressbar.OptionSetVisibility(ok && term.IsTerminal(int(f.Fd()))),
		progressbar.OptionSetWriter(w),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionThrottle(50*time.Millisecond),
		progressbar.OptionShowCount(),
		progressbar.OptionClearOnFinish(),
	)
}
