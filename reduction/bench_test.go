package reduction_test

import (
	"errors"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

// BenchmarkCommands runs on the device that SLUICE_DEVICE names, or the best.
func BenchmarkCommands(b *testing.B) {
	const n = 1 << 25
	g := sluicetest.Graph(b)
	q := sluicetest.Queue(b, g, device.Best())
	x, out := buffer.From(g, rough(n)), buffer.New[float32](g, n)
	sum, parts, counts := buffer.New[float32](g, 1), buffer.New[float32](g, 4), buffer.New[int32](g, 256)
	for _, c := range []struct {
		name  string
		bytes int64
		group queue.Group
	}{
		{"Sum1024", 4 << 10, reduction.Sum(x.Slice(0, 1024), sum, reduction.Accumulate())},
		{"Sum", 4 * n, reduction.Sum(x, sum)},
		{"Dot", 4 * n, reduction.Dot(x.Slice(0, n/2), x.Slice(n/2, n), sum)},
		{"Max", 4 * n, reduction.Max(x, sum)},
		{"ArgMax", 4 * n, reduction.ArgMax(x, buffer.New[reduction.Indexed[float32]](g, 1))},
		{"MeanVariance", 4 * n, reduction.MeanVariance(x, buffer.New[reduction.Moments[float32]](g, 1))},
		{"Histogram", 4 * n, reduction.Histogram(x, -20000, 20000, counts)},
		{"InclusiveScan", 8 * n, reduction.InclusiveScan[reduction.Plus](x, out)},
		{"InKernel", 4 * n, func(h *queue.Handler) {
			spreadDef.Launch(h, queue.Range1(n), spreadArgs{x.Read(h)}, reduction.Into(h, sum), reduction.Into(h, parts))
		}},
	} {
		run := func(b *testing.B, times int) {
			b.Helper()
			var err error
			for i := 0; i < times && err == nil; i++ {
				err = q.Submit(c.group)
			}
			if err = errors.Join(err, q.Wait(b.Context())); err != nil {
				b.Fatal(err)
			}
		}
		b.Run(c.name, func(b *testing.B) {
			run(b, 1)
			b.SetBytes(c.bytes)
			b.ReportAllocs()
			b.ResetTimer()
			run(b, b.N)
		})
	}
}
