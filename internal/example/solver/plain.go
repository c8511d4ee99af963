package solver

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/example/forkjoin"
)

// SolveInGo runs the same iteration in plain Go, on some number of goroutines and
// without Sluice. It is the measure for [Problem.Solve], in answer and in speed.
func (p *Problem) SolveInGo(ctx context.Context, goroutines int) (Solution, error) {
	n := len(p.scale)
	w := vectors{
		scale: p.scale, x: make([]float64, n), product: make([]float64, n),
		r: slices.Repeat([]float64{1}, n), direction: slices.Clone(p.scale),
	}
	curvatures, shares := make([]float64, goroutines), make([]norms, goroutines)
	s := p.start()
	for s.Status == running {
		if err := ctx.Err(); err != nil {
			return Solution{}, err
		}
		forkjoin.For(goroutines, n, func(share, lo, hi int) {
			p.a.Multiply(w.product[lo:hi], lo, w.direction)
			curvatures[share] = w.curvature(lo, hi)
		})
		var curvature float64
		for _, c := range curvatures {
			curvature += c
		}
		forkjoin.For(goroutines, n, func(share, lo, hi int) { shares[share] = w.descend(lo, hi, s.Norms.RZ/curvature) })
		var next norms
		for _, share := range shares {
			next.RR, next.RZ = next.RR+share.RR, next.RZ+share.RZ
		}
		s = after(s, curvature, next)
		forkjoin.For(goroutines, n, func(_, lo, hi int) { w.turn(lo, hi, s.Beta) })
	}
	if err := p.failure(s); err != nil {
		return Solution{}, err
	}
	return Solution{X: w.x, Progress: p.progress(s)}, nil
}

// The methods of vectors do what the kernels do, for the rows from lo up to hi.
type vectors struct{ scale, x, r, direction, product []float64 }

func (w *vectors) curvature(lo, hi int) (sum float64) {
	product := w.product[lo:hi]
	for i, d := range w.direction[lo:hi] {
		sum += d * product[i]
	}
	return sum
}

func (w *vectors) descend(lo, hi int, alpha float64) (next norms) {
	scale, x, r, product := w.scale[lo:hi], w.x[lo:hi], w.r[lo:hi], w.product[lo:hi]
	for i, d := range w.direction[lo:hi] {
		x[i] += alpha * d
		r[i] -= alpha * product[i]
		next.RR += r[i] * r[i]
		next.RZ += r[i] * r[i] * scale[i]
	}
	return next
}

func (w *vectors) turn(lo, hi int, beta float64) {
	scale, r, direction := w.scale[lo:hi], w.r[lo:hi], w.direction[lo:hi]
	for i, d := range direction {
		direction[i] = scale[i]*r[i] + beta*d
	}
}
