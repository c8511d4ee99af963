package workload

import (
	"cmp"
	"context"
	"errors"

	"github.com/sluice/sluice/internal/example/solver"
	"github.com/sluice/sluice/internal/example/sparse"
)

const poissonSide = 100

func (r *runner) solvePoisson(ctx context.Context) (Result, error) {
	a, err := sparse.Poisson(cmp.Or(r.side, poissonSide))
	if err != nil {
		return Result{}, err
	}
	return r.solve(ctx, a)
}

func (r *runner) solveFile(ctx context.Context) (Result, error) {
	if r.Matrix == "" {
		return Result{}, errors.New("there is no matrix: set MATRIX to a Matrix Market file")
	}
	a, err := sparse.ReadFile(ctx, r.Matrix)
	if err != nil {
		return Result{}, err
	}
	return r.solve(ctx, a)
}

// solve times the solver of examples/cg, from the matrix in Go's memory to x there.
// A task is an iteration, since the order of a peer's sums changes how many it needs.
func (r *runner) solve(ctx context.Context, a *sparse.Matrix) (Result, error) {
	problem, err := solver.NewProblem(a)
	if err != nil {
		return Result{}, err
	}
	first, err := problem.Solve(ctx, r.queue, nil)
	if err != nil {
		return Result{}, err
	}
	return repeat(first.Iterations, func() (sample, error) {
		var solution solver.Solution
		s, err := timed(func() (err error) {
			solution, err = problem.Solve(ctx, r.queue, nil)
			return err
		})
		if err != nil {
			return s, err
		}
		r.wrong = r.wrong || solution.Iterations != first.Iterations || !(problem.Residual(solution.X) <= 100*solver.Tolerance)
		return s, nil
	})
}
