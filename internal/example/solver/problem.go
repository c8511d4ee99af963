package solver

import (
	"fmt"
	"math"

	"github.com/sluice/sluice/internal/example/sparse"
)

// Tolerance is the relative residual at which the iteration stops.
const Tolerance = 1e-8

// A Problem is A x = b, where b is all ones. It can be solved many times, but
// one at a time: a solver lends its arrays to a graph.
type Problem struct {
	// MaxIterations is where the solver gives up.
	MaxIterations int
	// Asymmetry is the largest relative difference between mirrored elements of A.
	Asymmetry float64

	a     *sparse.Matrix
	scale []float64 // the inverse of the diagonal
	trace float64   // the sum of that
}

// NewProblem returns the problem for a matrix, which must not change afterwards.
// It refuses one that is plainly not symmetric and positive definite.
func NewProblem(a *sparse.Matrix) (*Problem, error) {
	asymmetry, err := a.Asymmetry()
	if err != nil {
		return nil, err
	}
	// Exact arithmetic needs one iteration for each row at most.
	p := &Problem{MaxIterations: min(1000+10*a.Rows(), 50_000), Asymmetry: asymmetry, a: a, scale: make([]float64, a.Rows())}
	for i := range p.scale {
		diagonal := a.At(i, i)
		if diagonal <= 0 {
			return nil, fmt.Errorf("the matrix is not positive definite: diagonal element (%d, %[1]d) is %g", i+1, diagonal)
		}
		p.scale[i] = 1 / diagonal
		p.trace += p.scale[i]
	}
	return p, nil
}

// Progress is how far the solver has come.
type Progress struct {
	Iterations int
	// Estimate is the relative residual that the iteration carries along. Rounding
	// can leave it below the true one: see [Problem.Residual].
	Estimate float64
}

// A Solution is where the iteration converged.
type Solution struct {
	X []float64
	Progress
}

// Residual returns the true relative residual of x, |b - A x| / |b|.
func (p *Problem) Residual(x []float64) float64 {
	product := make([]float64, len(x))
	p.a.Multiply(product, 0, x)
	var sum float64
	for _, y := range product {
		sum += (1 - y) * (1 - y)
	}
	return math.Sqrt(sum / float64(len(x)))
}

// start returns the state where x is zero, the residual is b, and so the first
// direction is p.scale.
func (p *Problem) start() state {
	first := norms{RR: float64(len(p.scale)), RZ: p.trace}
	// RZ grows at most by the condition number, and float64 can make nothing of one
	// that is past 1e20.
	return state{Norms: first, Goal: Tolerance * Tolerance * first.RR, Ceiling: 1e20 * first.RZ, Limit: p.MaxIterations}
}

func (p *Problem) progress(s state) Progress {
	return Progress{Iterations: s.Iterations, Estimate: math.Sqrt(s.Norms.RR / float64(len(p.scale)))}
}

// failure returns why a solver that has stopped did not converge, or nil.
func (p *Problem) failure(s state) error {
	switch s.Status {
	case exhausted:
		return fmt.Errorf("no convergence in %d iterations: the residual is still %.2g", s.Iterations, p.progress(s).Estimate)
	case indefinite:
		return fmt.Errorf("no convergence: the matrix is not positive definite, as iteration %d shows", s.Iterations)
	case diverged:
		return fmt.Errorf("no convergence: the residual has grown to %.2g in %d iterations, so the matrix is singular or nearly so",
			p.progress(s).Estimate, s.Iterations)
	case overflowed:
		return fmt.Errorf("no convergence: iteration %d overflowed float64; rescale the matrix", s.Iterations)
	}
	return nil
}
