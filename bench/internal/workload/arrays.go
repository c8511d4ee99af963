package workload

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/sluice/sluice/bench/internal/stats"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/reduction"
)

const (
	smallLen  = 1024
	largeLen  = 1 << 27
	uploadLen = 1 << 28 // 1 GiB
)

func (r *runner) reduceSmall(ctx context.Context) (Result, error) {
	data := make([]float32, smallLen)
	for i := 15; i < smallLen; i += 16 {
		data[i] = 1
	}
	// A float32 counts in steps of 64 exactly only so far.
	if r.Tasks > 1<<24 {
		return Result{}, errors.New("the sum of more than 2^24 tasks cannot be checked")
	}
	result, worst, err := r.sums(ctx, data, r.Tasks, true)
	r.wrong = worst != 0
	return result, err
}

// reduceLarge on a GPU gives the mean of 20 sums, as the CUDA peer does, so that
// the latency of one launch does not hide the bandwidth.
func (r *runner) reduceLarge(ctx context.Context) (Result, error) {
	data := make([]float32, cmp.Or(r.elements, largeLen))
	fillUniform(data, 1)
	count := 1
	if r.Device.Info().Kind == device.KindGPU {
		count = 20
	}
	result, worst, err := r.sums(ctx, data, count, false)
	if r.wrong = !(worst <= 1e-3); !math.IsNaN(worst) && !math.IsInf(worst, 0) {
		result.RelErr = new(stats.Round(worst, 10))
	}
	result.Tasks, result.GBPerSecond = 1, bandwidth(data, result)
	return result, err
}

// sums times count sums of data that is already on the device, and the reading
// of the result. It returns the worst relative error too.
func (r *runner) sums(ctx context.Context, data []float32, count int, accumulate bool) (_ Result, worst float64, _ error) {
	want := exactSum(data)
	var options []reduction.Option
	if accumulate {
		want, options = want*float64(count), append(options, reduction.Accumulate())
	}
	x, total := buffer.From(r.graph, data), buffer.New[float32](r.graph, 1)
	run := func() (sample, error) {
		if err := errors.Join(r.queue.Submit(fetch(total, x)), r.queue.Wait(ctx)); err != nil {
			return sample{}, err
		}
		return timed(func() error {
			for range count {
				if err := r.queue.Submit(reduction.Sum(x, total, options...)); err != nil {
					return err
				}
			}
			deviation, err := relativeError(ctx, total, want)
			worst = max(worst, deviation)
			return err
		})
	}
	if _, err := run(); err != nil {
		return Result{}, 0, err
	}
	result, err := repeat(count, run)
	return result, worst, err
}

// upload times a kernel that needs an array which has just changed on the host.
// Each run changes the sum of the array, which the device is then asked for.
func (r *runner) upload(ctx context.Context) (Result, error) {
	if r.Device == device.Host() {
		return Result{}, errors.New("nothing is uploaded to the host: name another device")
	}
	data := make([]float32, cmp.Or(r.elements, uploadLen))
	x, total := buffer.From(r.graph, data), buffer.New[float32](r.graph, 1)
	var scale float32
	run := func() (sample, error) {
		host, err := x.HostOverwrite(ctx)
		if err != nil {
			return sample{}, err
		}
		scale++
		fillUniform(host.Slice(), scale)
		want := exactSum(host.Slice())
		host.Release()

		before := r.graph.Stats().BytesUploaded
		s, err := r.timeToWait(ctx, func() error { return r.queue.Submit(fetch(total, x)) })
		moved := r.graph.Stats().BytesUploaded - before
		if err := errors.Join(err, r.queue.Submit(reduction.Sum(x, total))); err != nil {
			return s, err
		}
		deviation, err := relativeError(ctx, total, want)
		r.wrong = r.wrong || !(deviation <= 1e-5) || moved < 4*int64(len(data))
		return s, err
	}
	if _, err := run(); err != nil {
		return Result{}, err
	}
	result, err := repeat(1, run)
	result.GBPerSecond = bandwidth(data, result)
	return result, err
}

func relativeError(ctx context.Context, total *buffer.Buffer[float32], want float64) (float64, error) {
	got, err := total.Load(ctx)
	if err != nil {
		return 0, err
	}
	return math.Abs(float64(got[0])-want) / want, nil
}

// fillUniform fills data with the peers' numbers from 0 up to 1, times scale.
func fillUniform(data []float32, scale float32) {
	state := uint64(1)
	for i := range data {
		state = state*6364136223846793005 + 1442695040888963407
		data[i] = float32(state>>40) / (1 << 24) * scale
	}
}

func exactSum(data []float32) (sum float64) {
	for _, x := range data {
		sum += float64(x)
	}
	return sum
}

// bandwidth returns the gigabytes per second of tasks that each go through data.
func bandwidth(data []float32, r Result) float64 {
	return stats.Round(4*float64(len(data))/r.NsPerTask, 1)
}
