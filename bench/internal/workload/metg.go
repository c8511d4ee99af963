package workload

import (
	"context"
	"fmt"
	"math"
	"runtime"

	"github.com/sluice/sluice/bench/internal/stats"
)

// A point is the stencil measured with tasks of one length.
type point struct {
	Result
	taskNs, efficiency float64
}

func (p point) efficient() bool { return p.efficiency >= 0.5 }

// metg finds the minimum effective task granularity.
func (r *runner) metg(ctx context.Context) (Result, error) {
	if _, err := r.runJob(ctx, newJob(stencil, 100*width, 1), eager); err != nil {
		return Result{}, err
	}
	iterationNs := spinCost()
	best, err := search(func(taskNs float64) (point, error) { return r.point(ctx, taskNs, iterationNs) })
	best.Granularity = &Granularity{Efficiency: stats.Round(best.efficiency, 3)}
	if best.efficient() {
		best.MetgNs = new(math.Round(best.taskNs))
	}
	return best.Result, err
}

// point measures the stencil, sized for 20 ms on all the workers.
func (r *runner) point(ctx context.Context, taskNs, iterationNs float64) (p point, err error) {
	workers := float64(runtime.GOMAXPROCS(0))
	tasks := min(r.Tasks, max(10*width, int(20e6*workers/taskNs)))
	j := newJob(stencil, tasks, int64(math.Round(taskNs/iterationNs)))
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

// sink keeps the compiler from dropping the loop that spinCost times.
var sink int64

// spinCost returns the nanoseconds that one iteration of mix takes.
func spinCost() float64 {
	const iterations = 4_000_000
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var ns [repetitions]float64
	for i := range ns {
		start := threadTime()
		sink = mix(sink, 1, 1, iterations)
		ns[i] = float64(threadTime()-start) / iterations
	}
	return stats.Median(ns[:])
}
