package graph_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

// These run on the device that SLUICE_DEVICE names.

func ok(b *testing.B, errs ...error) {
	if err := errors.Join(errs...); err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

// saturate keeps a queue's window full of kernels of a millisecond, in four chains, until it is stopped.
func saturate(b *testing.B, g *graph.Graph, d device.Device) (stop func()) {
	q, n := st.Queue(b, g, d), 1<<20
	var data [4]*st.Ints
	for range 4 {
		for i := range data {
			ok(b, data[i].Close())
			data[i] = buffer.New[int32](g, n)
		}
		var began time.Time
		for round := range 44 {
			if round == 4 {
				ok(b, q.Wait(b.Context()))
				began = time.Now()
			}
			st.Submit(b, q, st.UpdateInGo(n, data[round%4], 3, 1))
		}
		ok(b, q.Wait(b.Context()))
		n = int(float64(n) * float64(40*time.Millisecond) / float64(time.Since(began)))
	}
	ctx, cancel := context.WithCancel(b.Context())
	var feeder sync.WaitGroup
	feeder.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			if err := q.Submit(st.UpdateInGo(data[i%4].Len(), data[i%4], 3, 1)); err != nil {
				b.Error(err)
			}
		}
	})
	return func() {
		cancel()
		feeder.Wait()
	}
}

// BenchmarkASmallRequest times one that opens a queue, uploads 4 bytes, runs a kernel and reads the result. It is
// timed from when it is due, so the wait for a core counts too.
func BenchmarkASmallRequest(b *testing.B) {
	for _, name := range []string{"idle", "saturated"} {
		b.Run(name, func(b *testing.B) {
			g, d := st.Graph(b), device.Fastest()
			request := func() {
				q, x := st.Queue(b, g, d, queue.Context(b.Context())), buffer.Clone(g, []int32{1})
				st.Submit(b, q, st.UpdateInGo(1, x, 2, 1))
				got, err := x.Load(b.Context())
				ok(b, err, q.Wait(b.Context()), q.Close(), x.Close())
				st.Equal(b, "the answer", got[0], 3)
			}
			if request(); name == "saturated" {
				defer saturate(b, g, d)()
			}
			var times []time.Duration
			for b.Loop() {
				due := time.Now().Add(2*time.Millisecond + time.Duration(len(times)*137%1000)*time.Microsecond)
				time.Sleep(time.Until(due))
				request()
				times = append(times, time.Since(due))
			}
			slices.Sort(times)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(times[len(times)/2].Seconds()*1e3, "median-ms")
			b.ReportMetric(times[len(times)*99/100].Seconds()*1e3, "p99-ms")
		})
	}
}

// BenchmarkAPassOverFourTimesTheCap sums each of 32 views. The peer only uploads them, by turns into the same
// allocations, straight through the driver.
func BenchmarkAPassOverFourTimesTheCap(b *testing.B) {
	const limit, views = 128 << 20, 32
	const n = limit / views
	d, data := device.Fastest(), slices.Repeat([]int32{1}, views*n)
	if d == device.Host() {
		b.Skip("the host has no memory of its own")
	}
	b.Run("sluice", func(b *testing.B) {
		g := st.Graph(b, graph.DeviceMemory(limit))
		q, x, sums := st.Queue(b, g, d), buffer.From(g, data, buffer.ReadOnly()), buffer.New[int32](g, views)
		pass := func() {
			for i := range views {
				st.Submit(b, q, reduction.Sum(x.Slice(i*n, (i+1)*n), sums.Slice(i, i+1)))
			}
			got, err := sums.Load(b.Context())
			ok(b, err)
			st.Same(b, "the sums", got, slices.Repeat([]int32{n}, views))
		}
		for pass(); b.Loop(); {
			pass()
		}
		b.ReportMetric(float64(g.Stats().BytesUploaded)/float64((b.N+1)*4*len(data)), "uploaded")
	})
	b.Run("transfer", func(b *testing.B) {
		drv, _ := port.Device(d).Driver()
		context, err := drv.Open()
		ok(b, err)
		defer func() { ok(b, context.Release()) }()
		lane, err := context.NewLane(false)
		ok(b, err)
		defer func() { ok(b, lane.Release()) }()
		var blocks [limit / (4 * n)]driver.Memory
		for i := range blocks {
			blocks[i], err = context.Alloc(4 * n)
			ok(b, err)
			defer func() { ok(b, blocks[i].Release()) }()
		}
		pass := func() {
			for i := range views {
				ok(b, lane.Write(blocks[i%len(blocks)], raw.Bytes(data[i*n:][:n]), []driver.Span{{Hi: 4 * n}}))
			}
		}
		for pass(); b.Loop(); {
			pass()
		}
	})
}
