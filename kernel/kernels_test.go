package kernel_test

import (
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/kmath"
)

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

//sluice:kernel
func saxpy(i kernel.Index, a float32, x kernel.In[float32], y kernel.InOut[float32]) {
	y[i] += a * x[i]
}

//sluice:kernel
func hypot[T float32 | float64](i kernel.Index, x, y kernel.In[T], out kernel.Overwrite[T]) {
	out[i] = kmath.Hypot(x[i], y[i])
}

const tile = 16

// product sets c to a times b, for matrices of n by n.
//
//sluice:kernel group=tile,tile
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
