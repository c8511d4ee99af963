// Command cg solves A x = b, with b all ones, by the conjugate gradient method.
//
// Usage:
//
//	cg [-device D] [-out x.mtx] [matrix.mtx]
//
// A is a symmetric positive definite matrix in a Matrix Market file or, with no
// file, a 3-D Poisson problem. The file may end in .gz, .bz2 or .tar.gz, and entries
// that repeat are summed. The kernels, and the loop that records and replays them,
// are in the module's internal/example/solver, which the benchmarks share.
package main

import (
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/example/solver"
	"github.com/sluice/sluice/internal/example/sparse"
	"github.com/sluice/sluice/queue"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// A job is what the command line asks for.
type job struct {
	device, in, out     string
	grid, maxIterations int
	stdout, stderr      io.Writer
}

// run returns the exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	j := job{stdout: stdout, stderr: stderr}
	flags := flag.NewFlagSet("cg", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&j.device, "device", "", "the `device`: host, cuda, cuda:N, gpu, opencl or opencl:NAME (default: a GPU, or else the host)")
	flags.StringVar(&j.out, "out", "", "write x to `file`, as a Matrix Market array")
	flags.IntVar(&j.grid, "grid", 80, "with no matrix, the `points` on a side of the Poisson problem")
	flags.IntVar(&j.maxIterations, "max-iterations", 0, "give up after this `number` (default: 1000 and 10 a row, up to 50000)")
	flags.Usage = func() {
		fmt.Fprintln(stderr, "usage: cg [-device D] [-out x.mtx] [matrix.mtx]")
		flags.PrintDefaults()
	}
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case flags.NArg() > 1:
		fmt.Fprintf(stderr, "cg: unexpected %q: flags come first, and then at most one matrix\n", flags.Arg(1))
		return 2
	case flags.NArg() == 1 && flags.Arg(0) == "":
		fmt.Fprintln(stderr, "cg: the name of the matrix is empty")
		return 2
	case j.maxIterations < 0:
		fmt.Fprintln(stderr, "cg: -max-iterations cannot be negative")
		return 2
	}
	j.in = flags.Arg(0)

	switch err := j.run(ctx); {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "cg: interrupted")
		return 130
	default:
		fmt.Fprintln(stderr, "cg:", err)
		return 1
	}
}

func findDevice(name string) (device.Device, error) {
	if name != "" {
		return device.Find(name)
	}
	d := device.Fastest()
	return d, d.Err()
}

func (j *job) run(ctx context.Context) error {
	d, err := findDevice(j.device)
	if err != nil {
		return err
	}
	if err := checkOutput(j.out, j.in); err != nil {
		return err
	}
	problem, err := j.load(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(j.stdout, "device:        %s\n", d)

	g, start := graph.New(), time.Now()
	solution, err := j.solve(ctx, g, d, problem)
	elapsed := time.Since(start)
	if err = errors.Join(err, g.Close()); err != nil {
		return err
	}
	residual := problem.Residual(solution.X)
	fmt.Fprintf(j.stdout, "iterations:    %d\n", solution.Iterations)
	fmt.Fprintf(j.stdout, "true residual: %.2e\n", residual)
	fmt.Fprintf(j.stdout, "time:          %v\n", elapsed.Round(10*time.Microsecond))
	fmt.Fprintf(j.stdout, "left alive:    %d\n", g.Stats().Live())
	if err := j.judge(solution.Estimate, residual); err != nil || j.out == "" {
		return err
	}
	return writeFile(ctx, j.out, func(w io.Writer) error {
		if !strings.EqualFold(filepath.Ext(j.out), ".gz") {
			return sparse.WriteVector(w, solution.X)
		}
		packer := gzip.NewWriter(w)
		return errors.Join(sparse.WriteVector(packer, solution.X), packer.Close())
	})
}

func (j *job) load(ctx context.Context) (*solver.Problem, error) {
	var a *sparse.Matrix
	var err error
	name := j.in
	if name == "" {
		name = fmt.Sprintf("Poisson on %d×%[1]d×%[1]d points", j.grid)
		a, err = sparse.Poisson(j.grid)
	} else {
		a, err = sparse.ReadFile(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	problem, err := solver.NewProblem(a)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if problem.Asymmetry > 1e-12 { // which is more than float64's rounding
		fmt.Fprintf(j.stderr, "cg: %s is symmetric only to within %.1e, as if rounded to float32; solving it as it stands\n", name, problem.Asymmetry)
	}
	if j.maxIterations > 0 {
		problem.MaxIterations = j.maxIterations
	}
	fmt.Fprintf(j.stdout, "matrix:        %s, %d rows, %d non-zeros\n", name, a.Rows(), len(a.Values))
	return problem, nil
}

func (j *job) solve(ctx context.Context, g *graph.Graph, d device.Device, problem *solver.Problem) (solver.Solution, error) {
	q, err := queue.New(g, d)
	if err != nil {
		return solver.Solution{}, err
	}
	bar := newProgressBar(j.stderr)
	defer bar.clear()
	return problem.Solve(ctx, q, bar.show)
}

// judge says so if rounding has kept the true residual above the tolerance, and
// refuses an x for which it is far above.
func (j *job) judge(estimate, residual float64) error {
	const farAbove = 1e4 * solver.Tolerance
	if !(residual <= farAbove) {
		return fmt.Errorf("no convergence: the true residual is %.2g, so the matrix is too ill-conditioned for float64", residual)
	}
	if residual > solver.Tolerance {
		fmt.Fprintf(j.stderr, "cg: the iteration's own residual reached %.2e, but rounding has left the true one above %.0e\n",
			estimate, solver.Tolerance)
	}
	return nil
}
