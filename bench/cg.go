package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"text/tabwriter"
	"time"

	"github.com/sluice/sluice/bench/internal/stats"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/example/solver"
	"github.com/sluice/sluice/internal/example/sparse"
	"github.com/sluice/sluice/queue"
)

// A solverRow is one solver on one matrix.
type solverRow struct {
	Solver     string  `json:"solver"`
	Device     string  `json:"device"`
	Matrix     string  `json:"matrix"`
	Rows       int     `json:"rows"`
	Iterations int     `json:"iterations"`
	Residual   float64 `json:"true_residual"`
	// Ns is the median time from the matrix in Go's memory to x there. FirstNs is
	// that of the run before those, which builds the kernels.
	Ns      float64 `json:"ns"`
	FirstNs float64 `json:"first_ns"`
	Speedup float64 `json:"speedup"` // over the sequential solver
}

func runSolvers(ctx context.Context, c *call) error {
	name, asJSON := c.deviceFlag(), c.jsonFlag()
	grid := c.Int("grid", 100, "with no matrix, the `points` on a side of the Poisson problem")
	rounds := c.Int("rounds", 3, "after a first run, take the median of this `number`")
	if err := c.parse(0, 1); err != nil {
		return err
	}
	if *rounds < 1 {
		return c.misuse("-rounds must be at least 1")
	}
	d, err := device.Find(*name)
	if err != nil {
		return err
	}
	var a *sparse.Matrix
	matrix := filepath.Base(c.Arg(0))
	if c.NArg() == 0 {
		matrix = fmt.Sprintf("poisson-%d", *grid)
		a, err = sparse.Poisson(*grid)
	} else {
		a, err = sparse.ReadFile(ctx, c.Arg(0))
	}
	if err != nil {
		return err
	}
	g := graph.New()
	rows, err := timeSolvers(ctx, g, d, a, *rounds)
	if err = errors.Join(err, g.Close()); err != nil {
		return err
	}
	for i := range rows {
		rows[i].Matrix, rows[i].Rows, rows[i].Speedup = matrix, a.Rows(), stats.Round(rows[0].Ns/rows[i].Ns, 3)
	}
	if *asJSON {
		return printJSON(c.stdout, rows...)
	}
	fmt.Fprintf(c.stdout, "%s: %d rows, %d non-zeros. Times include moving the data.\n\n", matrix, a.Rows(), len(a.Values))
	table := tabwriter.NewWriter(c.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "solver\tdevice\titerations\ttrue residual\tfirst run\ttime\tper iteration\tspeed-up")
	for _, r := range rows {
		fmt.Fprintf(table, "%s\t%s\t%d\t%.2e\t%s\t%s\t%s\t%.2f\n", r.Solver, r.Device, r.Iterations, r.Residual,
			stats.Time(r.FirstNs), stats.Time(r.Ns), stats.Time(r.Ns/float64(r.Iterations)), r.Speedup)
	}
	return table.Flush()
}

// timeSolvers runs the solvers in plain Go and Sluice's in turn.
func timeSolvers(ctx context.Context, g *graph.Graph, d device.Device, a *sparse.Matrix, rounds int) ([]solverRow, error) {
	problem, err := solver.NewProblem(a)
	if err != nil {
		return nil, err
	}
	q, err := queue.New(g, d)
	if err != nil {
		return nil, err
	}
	rows := []solverRow{
		{Solver: "sequential", Device: "one goroutine"},
		{Solver: "goroutines", Device: "one for each core"},
		{Solver: "sluice", Device: d.String()},
	}
	solvers := []func() (solver.Solution, error){
		func() (solver.Solution, error) { return problem.SolveInGo(ctx, 1) },
		func() (solver.Solution, error) { return problem.SolveInGo(ctx, runtime.GOMAXPROCS(0)) },
		func() (solver.Solution, error) { return problem.Solve(ctx, q, nil) },
	}
	ns := make([][]float64, len(rows))
	for range 1 + rounds {
		for i, solve := range solvers {
			start := time.Now()
			solution, err := solve()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", rows[i].Solver, err)
			}
			ns[i] = append(ns[i], float64(time.Since(start)))
			rows[i].Iterations, rows[i].Residual = solution.Iterations, problem.Residual(solution.X)
		}
	}
	for i := range rows {
		rows[i].FirstNs, rows[i].Ns = ns[i][0], stats.Median(ns[i][1:])
	}
	return rows, nil
}
