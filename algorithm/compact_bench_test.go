package algorithm_test

import (
	"testing"

	"github.com/sluice/sluice/algorithm"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
)

func BenchmarkCompact(b *testing.B) {
	const n = 1 << 25
	values, g := draw(n, normal), sluicetest.Graph(b)
	x, out, count := buffer.Clone(g, values), buffer.New[float32](g, n), buffer.New[int](g, 1)
	b.Run("Compact", func(b *testing.B) {
		measure(b, sluicetest.Queue(b, g, device.Fastest()), algorithm.Compact(x, above{0}, out, count))
	})
	b.Run("loop", func(b *testing.B) {
		kept := make([]float32, n)
		for b.Loop() {
			kept = kept[:0]
			for _, v := range values {
				if (above{0}).Keep(v) {
					kept = append(kept, v)
				}
			}
		}
	})
}
