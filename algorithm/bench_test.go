package algorithm_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/algorithm"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

func draw[T any](n int, next func() T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = next()
	}
	return values
}

func normal() float32 { return float32(rand.NormFloat64()) }

// measure times some commands, after one run that builds their kernels and moves their data.
func measure(b *testing.B, q *queue.Queue, groups ...queue.Group) {
	b.Helper()
	run := func() {
		sluicetest.Submit(b, q, groups...)
		if err := q.Wait(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
	run()
	for b.Loop() {
		run()
	}
}

// Each time includes that of copying the unsorted keys.
func BenchmarkSort(b *testing.B) {
	for _, n := range []int{1 << 6, 1 << 10, 1 << 16, 1 << 24} {
		benchmarkSort(b, n, rand.Uint32)
		benchmarkSort(b, n, normal)
		benchmarkSort(b, n, rand.Uint64)
	}
}

func benchmarkSort[K reduction.Real](b *testing.B, n int, next func() K) {
	b.Run(fmt.Sprintf("%T/%d", next(), n), func(b *testing.B) {
		unsorted := draw(n, next)
		g := sluicetest.Graph(b)
		q := sluicetest.Queue(b, g, device.Fastest())
		source, keys, values := buffer.Clone(g, unsorted), buffer.New[K](g, n), buffer.New[int32](g, n)
		b.Run("Sort", func(b *testing.B) { measure(b, q, buffer.Copy(keys, source), algorithm.Sort(keys)) })
		b.Run("SortPairs", func(b *testing.B) { measure(b, q, buffer.Copy(keys, source), algorithm.SortPairs(keys, values)) })
		b.Run("slices", func(b *testing.B) {
			keys := make([]K, n)
			for b.Loop() {
				copy(keys, unsorted)
				slices.Sort(keys)
			}
		})
	})
}

func BenchmarkTopK(b *testing.B) {
	const n = 1 << 25
	g := sluicetest.Graph(b)
	q := sluicetest.Queue(b, g, device.Fastest())
	x := buffer.Clone(g, draw(n, normal))
	b.Run("Sum", func(b *testing.B) { measure(b, q, reduction.Sum(x, buffer.New[float32](g, 1))) })
	for _, c := range []struct{ width, k int }{
		{n, 1}, {n, 10}, {n, 1000}, {n, n / 100}, {1 << 15, 50}, {1 << 10, 5}, {64, 2}, {4, 1}, {4, 2},
	} {
		rows := n / c.width
		b.Run(fmt.Sprintf("%dx%d/k=%d", rows, c.width, c.k), func(b *testing.B) {
			result := buffer.New[reduction.Indexed[float32]](g, rows*c.k)
			measure(b, q, algorithm.TopK(x.Window(buffer.Box{Width: c.width, Height: rows}), c.k, result))
			if err := result.Close(); err != nil {
				b.Fatal(err)
			}
		})
	}
}
