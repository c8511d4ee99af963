package loops

import (
	"slices"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

// These kernels suit vectors badly: they gather, or their items part ways. Each peer is
// the kernel's own body in a loop.

//sluice:kernel name=newSparse
func sparse(i kernel.Index, starts, columns kernel.In[int32], values, x kernel.In[float64], y kernel.Overwrite[float64]) {
	var sum float64
	for k := starts[i]; k < starts[i+1]; k++ {
		sum += values[k] * x[columns[k]]
	}
	y[i] = sum
}

// The matrix has rows of 4 to 19 entries, near its diagonal.
func sparseWork(g *graph.Graph, side int) work {
	n, starts, columns := side*side/16, []int32{0}, []int32(nil)
	offsets := random[int32](1, 20*n, 2000)
	for i, length := range random[int32](2, n, 16) {
		for range 4 + length {
			columns = append(columns, (int32(i)+offsets[len(columns)])%int32(n))
		}
		starts = append(starts, int32(len(columns)))
	}
	values, x := random[float64](3, len(columns), 1), random[float64](4, n, 1)
	return onGoroutines(g, n, n, 1e-12,
		func(y *buffer.Buffer[float64]) queue.Group {
			return newSparse(n, buffer.From(g, starts), buffer.From(g, columns), buffer.From(g, values), buffer.From(g, x), y)
		},
		func(lo, hi int, y []float64) {
			for i := lo; i < hi; i++ {
				sparse(i, starts, columns, values, x, y)
			}
		})
}

//sluice:kernel name=newMandelbrot
func mandelbrot(p kernel.Index2, side int, out kernel.Overwrite[int32]) {
	cx, cy := float64(p.X)/float64(side)*3-2, float64(p.Y)/float64(side)*3-1.5
	var x, y float64
	n := 0
	for ; n < 100 && float64(x*x)+float64(y*y) < 4; n++ {
		x, y = float64(x*x)-float64(y*y)+cx, float64(2*x*y)+cy
	}
	out[p.Y*side+p.X] = int32(n)
}

func mandelbrotWork(g *graph.Graph, side int) work {
	side /= 2
	return onGoroutines(g, side, side*side, 0,
		func(out *buffer.Buffer[int32]) queue.Group { return newMandelbrot(side, side, side, out) },
		func(lo, hi int, out []int32) {
			for y := lo; y < hi; y++ {
				for x := range side {
					mandelbrot(kernel.Index2{X: x, Y: y}, side, out)
				}
			}
		})
}

//sluice:kernel name=newTranspose
func transpose(p kernel.Index2, side int, in kernel.In[float32], out kernel.Overwrite[float32]) {
	out[p.Y*side+p.X] = in[p.X*side+p.Y]
}

func transposeWork(g *graph.Graph, side int) work {
	side -= side / 32 // or every row would fall in one set of the cache
	in := random[float32](1, side*side, 1)
	return onGoroutines(g, side, side*side, 0,
		func(out *vector) queue.Group { return newTranspose(side, side, side, buffer.From(g, in), out) },
		func(lo, hi int, out []float32) {
			for y := lo; y < hi; y++ {
				for x := range side {
					transpose(kernel.Index2{X: x, Y: y}, side, in, out)
				}
			}
		})
}

// search finds the place of a key in a sorted table.
//
//sluice:kernel name=newSearch
func search(i kernel.Index, table, keys kernel.In[float32], out kernel.Overwrite[int32]) {
	lo, hi, key := 0, len(table), keys[i]
	for lo < hi {
		if middle := (lo + hi) / 2; table[middle] < key {
			lo = middle + 1
		} else {
			hi = middle
		}
	}
	out[i] = int32(lo)
}

func searchWork(g *graph.Graph, side int) work {
	n := side * side / 16
	table, keys := slices.Sorted(slices.Values(random[float32](1, n, 1))), random[float32](2, n, 1)
	return onGoroutines(g, n, n, 0,
		func(out *buffer.Buffer[int32]) queue.Group {
			return newSearch(n, buffer.From(g, table), buffer.From(g, keys), out)
		},
		func(lo, hi int, out []int32) {
			for i := lo; i < hi; i++ {
				search(i, table, keys, out)
			}
		})
}

//sluice:kernel name=newLuma
func luma(i kernel.Index, rgb kernel.In[uint8], out kernel.Overwrite[uint8]) {
	out[i] = uint8((299*uint32(rgb[3*i]) + 587*uint32(rgb[3*i+1]) + 114*uint32(rgb[3*i+2])) / 1000)
}

func lumaWork(g *graph.Graph, side int) work {
	n := side * side
	rgb := random[uint8](1, 3*n, 256)
	return onGoroutines(g, n, n, 0,
		func(out *buffer.Buffer[uint8]) queue.Group { return newLuma(n, buffer.From(g, rgb), out) },
		func(lo, hi int, out []uint8) {
			for i := lo; i < hi; i++ {
				luma(i, rgb, out)
			}
		})
}

//sluice:kernel name=newCollatz
func collatz(i kernel.Index, out kernel.Overwrite[int32]) {
	var steps int32
	for n := i + 1; n != 1; steps++ {
		if n%2 == 0 {
			n /= 2
		} else {
			n = 3*n + 1
		}
	}
	out[i] = steps
}

func collatzWork(g *graph.Graph, side int) work {
	n := side * side / 64
	return onGoroutines(g, n, n, 0,
		func(out *buffer.Buffer[int32]) queue.Group { return newCollatz(n, out) },
		func(lo, hi int, out []int32) {
			for i := lo; i < hi; i++ {
				collatz(i, out)
			}
		})
}

//sluice:kernel name=newRowSums
func rowSums(i kernel.Index, width int, in kernel.In[int32], out kernel.Overwrite[int32]) {
	var sum int32
	for _, v := range in[i*width:][:width] {
		sum += v
	}
	out[i] = sum
}

func rowSumsWork(g *graph.Graph, side int) work {
	in := random[int32](1, side*side, 1000)
	return onGoroutines(g, side, side, 0,
		func(out *buffer.Buffer[int32]) queue.Group { return newRowSums(side, side, buffer.From(g, in), out) },
		func(lo, hi int, out []int32) {
			for i := lo; i < hi; i++ {
				rowSums(i, side, in, out)
			}
		})
}
