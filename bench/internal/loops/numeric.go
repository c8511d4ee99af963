package loops

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

// onGoroutines returns the work for a command whose peer computes items from lo up to hi.
func onGoroutines[T number](g *graph.Graph, items, results int, tolerance float64,
	command func(out *buffer.Buffer[T]) queue.Group, loop func(lo, hi int, out []T),
) work {
	out, want := buffer.New[T](g, results), make([]T, results)
	return work{
		command: command(out), result: resultIn(out), tolerance: tolerance,
		peer:     func() { parallel(items, func(lo, hi int) { loop(lo, hi, want) }) },
		expected: func() []float64 { return widen(want) },
	}
}

type body struct{ X, Y, Z, Mass float32 }

// attract finds the acceleration of one body.
//
//sluice:kernel name=newAttract
func attract(i kernel.Index, bodies kernel.In[body], out kernel.Overwrite[float32]) {
	p := bodies[i]
	var ax, ay, az float32
	for _, q := range bodies {
		dx, dy, dz := q.X-p.X, q.Y-p.Y, q.Z-p.Z
		d := dx*dx + dy*dy + dz*dz + 0.01
		pull := q.Mass / (d * float32(math.Sqrt(float64(d))))
		ax, ay, az = ax+pull*dx, ay+pull*dy, az+pull*dz
	}
	out[3*i], out[3*i+1], out[3*i+2] = ax, ay, az
}

func bodiesWork(g *graph.Graph, side int) work {
	bodies, x := make([]body, 2*side), random[float32](1, 8*side, 1)
	for i := range bodies {
		bodies[i] = body{x[4*i], x[4*i+1], x[4*i+2], x[4*i+3]}
	}
	shared := buffer.From(g, bodies)
	return onGoroutines(g, len(bodies), 3*len(bodies), 1e-5,
		func(out *vector) queue.Group { return newAttract(len(bodies), shared, out) },
		func(lo, hi int, out []float32) {
			for i := lo; i < hi; i++ {
				attract(i, bodies, out)
			}
		})
}

// uniform steps a SplitMix64 generator, and returns a number between 0 and 1.
func uniform(state *uint64) float64 {
	*state += 0x9e3779b97f4a7c15
	z := (*state ^ *state>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return (float64((z^z>>31)>>11) + 0.5) * 0x1p-53
}

// payoff returns that of a call option on the mean price along one random path.
func payoff(path int) float64 {
	const steps = 16
	state, price, mean := uint64(path)<<20, 100.0, 0.0
	for range steps {
		normal := math.Sqrt(-2*math.Log(uniform(&state))) * math.Cos(2*math.Pi*uniform(&state))
		price *= math.Exp(0.03/steps + 0.05*normal)
		mean += price / steps
	}
	return max(mean-100, 0)
}

//sluice:kernel name=newOption
func option(i kernel.Index, sum *reduction.Var[float64, reduction.Plus]) { sum.Combine(payoff(i)) }

func optionWork(g *graph.Graph, side int) work {
	paths, lock := side*side/64, new(sync.Mutex)
	total, out := 0.0, buffer.New[float64](g, 1)
	share := func(lo, hi int) {
		var sum float64
		for i := lo; i < hi; i++ {
			sum += payoff(i)
		}
		lock.Lock()
		defer lock.Unlock()
		total += sum
	}
	return work{
		command: newOption(paths, out), result: resultIn(out), tolerance: 1e-10,
		peer:     func() { total = 0; parallel(paths, share) },
		expected: func() []float64 { return []float64{total} },
	}
}

const softmaxGroup = 64

// softmax gives each row of n elements to a work-group.
//
//sluice:kernel name=newSoftmax group=softmaxGroup
func softmax(g kernel.Group, n int, in kernel.In[float32], out kernel.Overwrite[float32]) {
	x, y := in[g.ID*n:][:n], out[g.ID*n:][:n]
	var partial [softmaxGroup]float32
	for it := range g.Items() {
		m := float32(-math.MaxFloat32)
		for j := it; j < n; j += g.Size {
			m = max(m, x[j])
		}
		partial[it] = m
	}
	for step := g.Size / 2; step > 0; step /= 2 {
		for it := range g.Items() {
			if it < step {
				partial[it] = max(partial[it], partial[it+step])
			}
		}
	}
	largest := partial[0]
	for it := range g.Items() {
		var sum float32
		for j := it; j < n; j += g.Size {
			y[j] = float32(math.Exp(float64(x[j] - largest)))
			sum += y[j]
		}
		partial[it] = sum
	}
	var total float32
	for _, sum := range partial {
		total += sum
	}
	for it := range g.Items() {
		for j := it; j < n; j += g.Size {
			y[j] /= total
		}
	}
}

// The peer takes three plain passes over each row, which suits it better than phases would.
func softmaxWork(g *graph.Graph, side int) work {
	in := random[float32](1, side*side, 20)
	shared := buffer.From(g, in)
	return onGoroutines(g, side, side*side, 1e-5,
		func(out *vector) queue.Group { return newSoftmax(side, side, shared, out) },
		func(lo, hi int, out []float32) {
			for row := lo; row < hi; row++ {
				x, y := in[row*side:][:side], out[row*side:][:side]
				largest, total := x[0], float32(0)
				for _, v := range x {
					if v > largest {
						largest = v
					}
				}
				for j, v := range x {
					y[j] = float32(math.Exp(float64(v - largest)))
					total += y[j]
				}
				for j := range y {
					y[j] /= total
				}
			}
		})
}

const tile = 16

// product is the manual's.
//
//sluice:kernel name=newProduct group=tile,tile
func product(g kernel.Group2, n int, a, b kernel.In[float32], c kernel.Overwrite[float32]) {
	var ta, tb, sum [tile][tile]float32
	left, top := g.ID.X*tile, g.ID.Y*tile
	for k := 0; k < n; k += tile {
		for it := range g.Items() {
			ta[it.Y][it.X] = element(a, n, top+it.Y, k+it.X)
			tb[it.Y][it.X] = element(b, n, k+it.Y, left+it.X)
		}
		for it := range g.Items() {
			var s float32
			for j := range tile {
				s += ta[it.Y][j] * tb[j][it.X]
			}
			sum[it.Y][it.X] += s
		}
	}
	for it := range g.Items() {
		if row, column := top+it.Y, left+it.X; row < n && column < n {
			c[row*n+column] = sum[it.Y][it.X]
		}
	}
}

func element(m []float32, n, row, column int) float32 {
	if row < n && column < n {
		return m[row*n+column]
	}
	return 0
}

func productWork(g *graph.Graph, side int) work {
	n := side / 2
	a, b, want, c := random[float32](1, n*n, 1), random[float32](2, n*n, 1), make([]float32, n*n), buffer.New[float32](g, n*n)
	return work{
		command: newProduct(n/tile, n/tile, n, buffer.From(g, a), buffer.From(g, b), c), result: resultIn(c), tolerance: 1e-5,
		peer:     func() { gonum.Implementation{}.Sgemm(blas.NoTrans, blas.NoTrans, n, n, n, 1, a, n, b, n, 0, want, n) },
		expected: func() []float64 { return widen(want) },
	}
}
