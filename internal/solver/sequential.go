package solver

import (
	"context"
	"slices"
)

// SolveSequentially runs the same iteration in plain Go, on this goroutine and
// without Sluice. It is the measure for [Problem.Solve], in answer and in speed.
func (p *Problem) SolveSequentially(ctx context.Context) (Solution, error) {
	scale, n := p.scale, len(p.scale)
	x, product := make([]float64, n), make([]float64, n)
	r, direction := slices.Repeat([]float64{1}, n)[:n], slices.Clone(scale)[:n]
	s := p.start()
	for s.Status == running {
		if err := ctx.Err(); err != nil {
			return Solution{}, err
		}
		p.a.Multiply(product, direction)
		var curvature float64
		for i, d := range direction {
			curvature += d * product[i]
		}
		var next norms
		alpha := s.Norms.RZ / curvature
		for i, d := range direction {
			x[i] += alpha * d
			r[i] -= alpha * product[i]
			next.RR += r[i] * r[i]
			next.RZ += r[i] * r[i] * scale[i]
		}
		s = after(s, curvature, next)
		for i, d := range direction {
			direction[i] = scale[i]*r[i] + s.Beta*d
		}
	}
	if err := p.failure(s); err != nil {
		return Solution{}, err
	}
	return Solution{X: x, Progress: p.progress(s)}, nil
}
