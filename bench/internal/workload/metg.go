package workload

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"

	"github.com/sluice/sluice/bench/internal/stats"
	"github.com/sluice/sluice/buffer"
)

// A point is the stencil measured with tasks of one length.
type point struct {
	Result
	taskNs, efficiency float64
}

func (p point) efficient() bool { return p.efficiency >= 0.5 }

// metg returns the search for the minimum effective task granularity of a stencil.
func metg(width int) measurement {
	return func(r *runner, ctx context.Context) (Result, error) { return r.metg(ctx, width) }
}

func (r *runner) metg(ctx context.Context, width int) (Result, error) {
	if _, err := r.runJob(ctx, newJob(stencil, 100*width, width, 1), eager); err != nil {
		return Result{}, err
	}
	iterationNs, err := r.spinCost(ctx)
	if err != nil {
		return Result{}, err
	}
	best, err := search(func(taskNs float64) (point, error) { return r.point(ctx, width, taskNs, iterationNs) })
	best.Granularity = &Granularity{Efficiency: stats.Round(best.efficiency, 3)}
	if best.efficient() {
		best.MetgNs = new(math.Round(best.taskNs))
	}
	return best.Result, err
}

// point measures the stencil, sized for 20 ms on all the workers.
func (r *runner) point(ctx context.Context, width int, taskNs, iterationNs float64) (p point, err error) {
	workers := float64(runtime.GOMAXPROCS(0))
	tasks := min(r.Tasks, max(10*width, int(20e6*workers/taskNs)))
	j := newJob(stencil, tasks, width, int64(math.Round(taskNs/iterationNs)))
	if p.Result, err = repeat(j.tasks, func() (sample, error) { return r.runJob(ctx, j, eager) }); err != nil {
		return p, err
	}
	p.taskNs = float64(j.spin) * iterationNs
	p.efficiency = p.taskNs / workers / p.NsPerTask
	if r.Log != nil {
		fmt.Fprintf(r.Log, "%8.0f ns x %6d: efficiency %.2f\n", p.taskNs, p.Tasks, p.efficiency)
	}
	return p, nil
}

// search halves the task until two points in a row are inefficient, and then
// bisects. It returns the shortest efficient point, or else the longest tried.
func search(measure func(taskNs float64) (point, error)) (best point, err error) {
	const longest = 512e3
	for ns, misses := longest, 0; ns > 10 && misses < 2; ns /= 2 {
		p, err := measure(ns)
		if err != nil {
			return best, err
		}
		if misses++; p.efficient() {
			misses = 0
		}
		if p.efficient() || ns == longest {
			best = p
		}
	}
	low := best.taskNs / 2
	for i := 0; i < 3 && best.efficient(); i++ {
		switch p, err := measure(math.Sqrt(low * best.taskNs)); {
		case err != nil:
			return best, err
		case p.efficient():
			best = p
		default:
			low = p.taskNs
		}
	}
	return best, nil
}

// spinCost returns the nanoseconds that one iteration takes in the kernel itself. It takes the
// least of some runs, since a larger figure would flatter the efficiency.
func (r *runner) spinCost(ctx context.Context) (float64, error) {
	const iterations = 4_000_000
	out, in := buffer.New[int64](r.graph, 1), buffer.New[int64](r.graph, 1)
	result, err := repeat(1, func() (sample, error) {
		return r.timeToWait(ctx, func() error { return r.queue.Submit(mix3(out, in, in, in, iterations)) })
	})
	return result.NsMin / iterations, errors.Join(err, out.Close(), in.Close())
}
