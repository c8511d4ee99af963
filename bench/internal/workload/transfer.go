package workload

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/sluice/sluice/bench/internal/stats"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/example/forkjoin"
)

// transfer times a Go slice on its way to the device and back, again and again. Each
// side adds one to every element, untimed, so the result shows that all of it moved.
func (r *runner) transfer(ctx context.Context) (Result, error) {
	if r.Device == device.Host() {
		return Result{}, errors.New("nothing is transferred to the host: name another device")
	}
	data := make([]float32, cmp.Or(r.elements, uploadLen))
	forkjoin.For(runtime.GOMAXPROCS(0), len(data), func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			data[i] = element(i)
		}
	})
	x, unused := buffer.From(r.graph, data), buffer.New[float32](r.graph, 1)
	var ups, downs []time.Duration
	run := func() (sample, error) {
		up, err := r.timeToWait(ctx, func() error { return r.queue.Submit(fetch(unused, x)) })
		if err := errors.Join(err, r.queue.Submit(addOne(x.Len(), x)), r.queue.Wait(ctx)); err != nil {
			return sample{}, err
		}
		var host *buffer.HostAccessor[float32]
		down, err := timed(func() (err error) {
			host, err = x.HostReadWrite(ctx)
			return err
		})
		if err != nil {
			return sample{}, err
		}
		defer host.Release()
		back := host.Slice()
		forkjoin.For(runtime.GOMAXPROCS(0), len(back), func(_, lo, hi int) {
			for i := lo; i < hi; i++ {
				back[i]++
			}
		})
		ups, downs = append(ups, up.elapsed), append(downs, down.elapsed)
		return sample{up.elapsed + down.elapsed, up.allocs + down.allocs}, nil
	}
	if _, err := run(); err != nil {
		return Result{}, err
	}
	result, err := repeat(1, run)
	if err != nil {
		return Result{}, err
	}
	result.UploadNs, result.DownloadNs = float64(stats.Median(ups[1:])), float64(stats.Median(downs[1:]))
	return result, r.expect(ctx, x, func(i int) float32 { return element(i) + 2*(1+repetitions) })
}
