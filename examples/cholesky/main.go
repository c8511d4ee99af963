// Cholesky factors a symmetric matrix in place, as a graph of tasks on its tiles.
//
//	cholesky [-device D] [-n N] [-tile SIDE] [-shift S]
//
// The matrix is the covariance of N points on a line, plus S on its diagonal. A shift of -1
// makes it indefinite, which shows how a task's error stops the tasks behind it. Set
// SLUICE_TRACE to a file's name to see how the steps overlap.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
)

// maxRows makes a matrix of 1 GiB.
const maxRows = 16384

type options struct {
	device  string
	n, tile int
	shift   float64
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt kills
	os.Exit(command(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// command runs the program and returns its exit status.
func command(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var o options
	flags := flag.NewFlagSet("cholesky", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&o.device, "device", "host", "use `D`: host, cuda, cuda:N, gpu, opencl or opencl:NAME")
	flags.IntVar(&o.n, "n", 2000, fmt.Sprintf("factor a matrix of `N` rows, from 1 to %d", maxRows))
	flags.IntVar(&o.tile, "tile", 128, "cut it into tiles of this `SIDE`")
	flags.Float64Var(&o.shift, "shift", 1, "add `S` to its diagonal")
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case flags.NArg() > 0:
		fmt.Fprintf(stderr, "cholesky: it takes only flags, and %q is none\n", flags.Arg(0))
		return 2
	case o.n < 1 || o.n > maxRows:
		fmt.Fprintf(stderr, "cholesky: -n is %d, but must be from 1 to %d\n", o.n, maxRows)
		return 2
	case o.tile < 1 || o.n/o.tile > 512:
		fmt.Fprintf(stderr, "cholesky: -tile is %d, but must be positive and cut a row into at most 512 tiles\n", o.tile)
		return 2
	}
	switch err := run(ctx, o, stdout); {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "cholesky: interrupted")
		return 130
	default:
		fmt.Fprintln(stderr, "cholesky:", err)
		return 1
	}
}

func run(ctx context.Context, o options, stdout io.Writer) error {
	d, err := device.Find(o.device)
	if err != nil {
		return err
	}
	a := covariance(o.n, o.shift)
	u := slices.Clone(a)
	start := time.Now()
	tasks, err := factorOn(ctx, d, u, o.n, min(o.tile, o.n))
	if err != nil {
		return err
	}
	took := time.Since(start)
	fmt.Fprintf(stdout, "%d tasks on %v took %v, at %.1f GFLOP/s\n", tasks, d, took.Round(time.Microsecond),
		math.Pow(float64(o.n), 3)/3/float64(took))
	fmt.Fprintf(stdout, "UᵀU differs from the matrix by %.1e\n", residual(a, u, o.n))
	return nil
}

// factorOn factors a matrix of n rows in place, and returns how many tasks that took.
func factorOn(ctx context.Context, d device.Device, a []float32, n, tile int) (tasks int64, err error) {
	g := graph.New()
	defer context.AfterFunc(ctx, func() { _ = g.Shutdown(ctx) })() // which also stops the submitting
	defer func() {
		if closeErr := g.Close(); err == nil { // or else it says that the result is spoiled
			err = closeErr
		}
	}()
	host, hostErr := queue.New(g, device.Host())
	q, deviceErr := queue.New(g, d)
	if err := errors.Join(hostErr, deviceErr); err != nil {
		return 0, err
	}
	if err := newMatrix(buffer.From(g, a), n, tile).factor(host, q); err != nil {
		return 0, err
	}
	return g.Stats().Submitted, g.Wait(ctx)
}

// covariance returns a matrix whose elements fall off with their distance from the diagonal.
func covariance(n int, shift float64) []float32 {
	a := make([]float32, n*n)
	for i := range a {
		distance := float64(i/n-i%n) / 16
		if a[i] = float32(1 / (1 + distance*distance)); distance == 0 {
			a[i] += float32(shift)
		}
	}
	return a
}

// residual returns the largest error in UᵀUx = ax, where x is all ones, over the largest
// element of ax.
func residual(a, u []float32, n int) float64 {
	product := make([]float64, n)
	for k := range n {
		row, sum := u[k*n+k:(k+1)*n], 0.0
		for _, element := range row {
			sum += float64(element)
		}
		for x, element := range row {
			product[k+x] += float64(element) * sum
		}
	}
	var worst, largest float64
	for y := range n {
		var want float64
		for _, element := range a[y*n:][:n] {
			want += float64(element)
		}
		worst, largest = max(worst, math.Abs(product[y]-want)), max(largest, math.Abs(want))
	}
	return worst / largest
}
