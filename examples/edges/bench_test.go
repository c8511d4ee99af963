package main

import (
	"image"
	"runtime"
	"slices"
	"testing"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/example/forkjoin"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/pipeline"
)

// BenchmarkEdges times one picture at a time through the pipeline's device stage, and
// through the same functions on goroutines.
func BenchmarkEdges(b *testing.B) {
	const w, h = 1920, 1080
	original := noise(w, h)
	got, want := image.NewGray(original.Rect), make([]uint8, w*h)
	find := edgesOnGoroutines(w, h)
	find(original.Pix, want)

	b.Run("sluice", func(b *testing.B) {
		pictures := func(yield func(picture) bool) {
			for range b.N {
				m := &image.Gray{Pix: slices.Clone(original.Pix), Stride: w, Rect: original.Rect}
				if got = m; !yield(picture{grey: m}) {
					return
				}
			}
		}
		source := pipeline.From(sluicetest.Graph(b), pictures, pipeline.InFlight(1))
		if err := pipeline.Device(source, "edges", findEdges, pipeline.On(device.Host())).Run(b.Context()); err != nil {
			b.Fatal(err)
		}
		sluicetest.Same(b, "pixels", got.Pix, want)
	})
	b.Run("goroutines", func(b *testing.B) {
		for b.Loop() {
			pixels := slices.Clone(original.Pix)
			find(pixels, pixels)
		}
	})
}

// edgesOnGoroutines returns a function that does what findEdges does, for pictures of one size.
func edgesOnGoroutines(w, h int) func(in, out []uint8) {
	cores := runtime.GOMAXPROCS(0)
	rows, blurred := make([]uint16, w*h), make([]uint16, w*h)
	strength, strongest := make([]float32, w*h), make([]float32, cores)
	byRow := func(do func(share, y int)) {
		forkjoin.For(cores, h, func(share, lo, hi int) {
			for y := lo; y < hi; y++ {
				do(share, y)
			}
		})
	}
	return func(in, out []uint8) {
		byRow(func(_, y int) {
			for x := range w {
				blurRows(kernel.Index2{X: x, Y: y}, w, h, in, rows)
			}
		})
		byRow(func(_, y int) {
			for x := range w {
				blurColumns(kernel.Index2{X: x, Y: y}, w, h, rows, blurred)
			}
		})
		clear(strongest)
		byRow(func(share, y int) {
			for x := range w {
				sobel(kernel.Index2{X: x, Y: y}, w, h, blurred, strength)
			}
			strongest[share] = max(strongest[share], slices.Max(strength[y*w:][:w]))
		})
		strongest[0] = slices.Max(strongest)
		byRow(func(_, y int) {
			for i := y * w; i < (y+1)*w; i++ {
				normalise(i, strength, strongest, out)
			}
		})
	}
}
