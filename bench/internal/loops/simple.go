package loops

import (
	"math"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/kmath"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

// These kernels have their peers in openmp.c.txt. Like all here, they are written as a
// user would write them, and keep their checks.

//sluice:kernel name=newAxpy
func axpy(i kernel.Index, a float32, x, y kernel.In[float32], out kernel.Overwrite[float32]) {
	out[i] = a*x[i] + y[i]
}

//sluice:kernel name=newStencil
func stencil(p kernel.Index2, w, h int, in kernel.In[float32], out kernel.Out[float32]) {
	if p.X == 0 || p.Y == 0 || p.X == w-1 || p.Y == h-1 {
		return
	}
	i := p.Y*w + p.X
	out[i] = 0.25 * (in[i-1] + in[i+1] + in[i-w] + in[i+w])
}

//sluice:kernel name=newPolynomial
func polynomial(i kernel.Index, x kernel.In[float32], out kernel.Overwrite[float32]) {
	var p float32
	for k := range 32 {
		p = p*x[i] + 1/float32(k+1)
	}
	out[i] = p
}

// newton finds a reciprocal square root.
//
//sluice:kernel name=newNewton
func newton(i kernel.Index, x kernel.In[float32], out kernel.Overwrite[float32]) {
	r := float32(1)
	for range 12 {
		r *= 1.5 - 0.5*(x[i]+0.5)*r*r
	}
	out[i] = r
}

//sluice:kernel name=newGaussian
func gaussian(i kernel.Index, x kernel.In[float32], out kernel.Overwrite[float32]) {
	out[i] = 0.4 * kmath.Exp(-8*x[i]*x[i])
}

//sluice:kernel name=newWave
func wave(i kernel.Index, x kernel.In[float32], out kernel.Overwrite[float32]) {
	out[i] = x[i] * kmath.Sin(100*x[i])
}

//sluice:kernel name=newSoftplus
func softplus(i kernel.Index, x kernel.In[float32], out kernel.Overwrite[float32]) {
	out[i] = float32(math.Log(1 + math.Exp(8*float64(x[i])-4)))
}

//sluice:kernel name=newDot
func dot(i kernel.Index, x, y kernel.In[float32], sum *reduction.Var[float32, reduction.Plus]) {
	sum.Combine(x[i] * y[i])
}

//sluice:kernel name=newHistogram
func histogram(i kernel.Index, x kernel.In[float32], counts *reduction.Array[int32, reduction.Plus]) {
	counts.Combine(int(x[i]*float32(counts.Len())), 1)
}

type vector = buffer.Buffer[float32]

// forC returns the work for a command on the two inputs that the C program reads.
func forC[T number](g *graph.Graph, side, results int, command func(x, y *vector, out *buffer.Buffer[T]) queue.Group) work {
	x, y, out := random[float32](1, side*side, 1), random[float32](2, side*side, 1), buffer.New[T](g, results)
	return work{command: command(buffer.From(g, x), buffer.From(g, y), out), result: resultIn(out), tolerance: 1e-4, inputs: [][]float32{x, y}}
}

func mapWork(kernel func(n int, x, out *vector) queue.Group) func(*graph.Graph, int) work {
	return func(g *graph.Graph, side int) work {
		return forC(g, side, side*side, func(x, _, out *vector) queue.Group { return kernel(x.Len(), x, out) })
	}
}

func axpyWork(g *graph.Graph, side int) work {
	return forC(g, side, side*side, func(x, y, out *vector) queue.Group { return newAxpy(x.Len(), 0.5, x, y, out) })
}

func stencilWork(g *graph.Graph, side int) work {
	return forC(g, side, side*side, func(x, _, out *vector) queue.Group { return newStencil(side, side, side, side, x, out) })
}

func dotWork(g *graph.Graph, side int) work {
	return forC(g, side, 1, func(x, y, out *vector) queue.Group { return newDot(x.Len(), x, y, out) })
}

func sumWork(g *graph.Graph, side int) work {
	return forC(g, side, 1, func(x, _, out *vector) queue.Group { return reduction.Sum(x, out) })
}

func histogramWork(bins int) func(*graph.Graph, int) work {
	return func(g *graph.Graph, side int) work {
		w := forC(g, side, bins, func(x, _ *vector, out *buffer.Buffer[int32]) queue.Group { return newHistogram(x.Len(), x, out) })
		w.tolerance = 0
		return w
	}
}
