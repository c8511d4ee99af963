package reduction_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

//sluice:kernel
func double(i kernel.Index, x kernel.In[float32], out kernel.Overwrite[float32]) { out[i] = 2 * x[i] }

// BenchmarkCommands runs on the device that SLUICE_DEVICE names, or the fastest.
func BenchmarkCommands(b *testing.B) {
	const n = 1 << 25
	g := sluicetest.Graph(b)
	q := sluicetest.Queue(b, g, device.Fastest())
	x, out := buffer.From(g, rough(n)), buffer.New[float32](g, n)
	sum, counts := buffer.New[float32](g, 1), buffer.New[int32](g, 256)
	measure := func(name string, bytes int64, group queue.Group) {
		run := func(b *testing.B, times int) {
			b.Helper()
			var err error
			for i := 0; i < times && err == nil; i++ {
				err = q.Submit(group)
			}
			if err = errors.Join(err, q.Wait(b.Context())); err != nil {
				b.Fatal(err)
			}
		}
		b.Run(name, func(b *testing.B) {
			run(b, 1)
			b.SetBytes(bytes)
			b.ResetTimer()
			run(b, b.N)
		})
	}
	measure("Sum1024", 4<<10, reduction.Sum(x.Slice(0, 1024), sum, reduction.Accumulate()))
	measure("Sum", 4*n, reduction.Sum(x, sum))
	measure("Dot", 4*n, reduction.Dot(x.Slice(0, n/2), x.Slice(n/2, n), sum))
	measure("Max", 4*n, reduction.Max(x, sum))
	measure("ArgMax", 4*n, reduction.ArgMax(x, buffer.New[reduction.Indexed[float32]](g, 1)))
	measure("MeanVariance", 4*n, reduction.MeanVariance(x, buffer.New[reduction.Moments[float32]](g, 1)))
	measure("Histogram", 4*n, reduction.Histogram(x, -20000, 20000, counts))
	measure("ElementWise", 8*n, Double(n, x, out))
	measure("InclusiveScan", 8*n, reduction.InclusiveScan[reduction.Plus](x, out))
	for _, width := range []int{4, 32, 128, 1024, 8192, n / 128, n / 4} {
		height := n / width
		matrix, shape := x.Window(buffer.Box{Width: width, Height: height}), fmt.Sprint(height, "x", width)
		measure("Rows/"+shape, 4*n, reduction.ReduceAlong[reduction.Plus](matrix, reduction.AxisX, out.Slice(0, height)))
		measure("Columns/"+shape, 4*n, reduction.ReduceAlong[reduction.Plus](matrix, reduction.AxisY, out.Slice(0, width)))
	}
	for _, length := range []int{8, n / 4} {
		offsets := buffer.From(g, table(n/length+1, func(i int) int32 { return int32(i * length) }))
		measure(fmt.Sprint("Segments/", length), 4*n, reduction.ReduceSegments[reduction.Plus](x, offsets, out.Slice(0, n/length)))
	}
}
