// Package workload runs the workloads of bench/peers on Sluice, and measures them
// as bench.h there does, so that the figures can be compared.
package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
)

// A Workload is something to time.
type Workload struct {
	Name, Summary string

	tasks      int // by default
	replayable bool
	measure    measurement
}

type measurement func(*runner, context.Context) (Result, error)

// All lists the workloads.
var All = []Workload{
	{"chain", "every task adds to one cell", 100_000, true, cells(chain, eager)},
	{"spread", "tasks add to 1024 cells in turn", 100_000, true, cells(spread, eager)},
	{"readers", "rounds of one writer and 64 readers", 100_000, true, cells(readers, eager)},
	{"stencil", "each task reads three cells of the step before", 100_000, true, cells(stencil, eager)},
	{"roundtrip", "submit one task and wait for it", 20_000, true, cells(roundtrip, eager)},
	{"metg", "the shortest stencil task that keeps the workers half busy", 100_000, true, metg(stencilWidth)},
	{"metg-64", "the same, with rows of 64 tasks in place of 16", 100_000, true, metg(64)},
	{"metg-256", "the same, with rows of 256", 100_000, true, metg(256)},
	{"reduce-small", "each task adds the sum of 1024 float32 to one result", 10_000, false, (*runner).reduceSmall},
	{"reduce-large", "the sum of 2^27 float32", 1, false, (*runner).reduceLarge},
	{"upload", "1 GiB from a Go slice to the device", 1, false, (*runner).upload},
	{"transfer", "1 GiB from a Go slice to the device and back, repeatedly", 1, false, (*runner).transfer},
	{"ripple", "replays of 1,000 kernels whose items read their neighbours", 10_000, false, (*runner).ripple},
	{"saxpy", "y += a*x on 2^27 float32", 20, false, (*runner).saxpy},
	{"jacobi", "a five-point stencil on 2^27 float32", 20, false, (*runner).jacobi},
	{"steps", "replays of seven element-wise kernels and one that sums, on 2^27 float32", 20, false, steps(byReducer)},
	{"steps-sum", "the same, closing with reduction.Sum", 20, false, steps(bySum)},
	{"sum", "reduction.Sum of 2^27 float32 that are on the device", 20, false, summing(bySum).measurement()},
	{"reducer", "the same sum, by a kernel with a reducer", 20, false, summing(byReducer).measurement()},
	{"argmax", "the greatest of those numbers, and its index", 20, false, argMax.measurement()},
	{"variance", "their mean and variance", 20, false, variance.measurement()},
	{"histogram", "their counts in 256 bins", 20, false, histogram.measurement()},
	{"scan", "their running sums", 20, false, scan.measurement()},
	{"compact", "the half of them that are below a limit, in order", 20, false, compaction.measurement()},
	{"sort", "a copy of them, sorted", 5, false, sorting.measurement()},
	{"cg-file", "the solver of examples/cg, on the file that the variable MATRIX names", 1, false, (*runner).solveFile},
	{"cg-poisson", "the same, on a Poisson problem with a million rows", 1, false, (*runner).solvePoisson},
	{"events", "chain, with an event made and released for each task", 100_000, false, cells(chain, withEvents)},
	{"host-tasks", "chain, as host tasks", 100_000, false, cells(chain, asHostTasks)},
	{"goroutines", "chain without Sluice, as a goroutine and a channel for each task", 100_000, false, cells(chain, onGoroutines)},
	{"submitters", "spread, from 8 goroutines at once", 100_000, false, cells(spread, concurrently)},
}

// Find returns the workload with a name.
func Find(name string) (Workload, bool) {
	for _, w := range All {
		if w.Name == name {
			return w, true
		}
	}
	return Workload{}, false
}

// Config says how to run a workload.
type Config struct {
	Device device.Device
	Tasks  int       // 0 means the workload's own number
	Replay bool      // time the second replay of a recording of the tasks
	Log    io.Writer // if not nil, gets metg's efficiency curve
	Matrix string    // the file that cg-file solves

	elements int // if not 0, replaces the length of a large array
	side     int // if not 0, replaces that of the Poisson problem's grid
}

// A runner runs one workload, any number of times, on one graph.
type runner struct {
	Config
	graph *graph.Graph
	queue *queue.Queue
	wrong bool // some run gave the wrong answer
}

// Run measures the workload. A wrong answer is not an error: see [Result.OK].
func (w Workload) Run(ctx context.Context, config Config) (_ Result, err error) {
	if config.Tasks < 0 {
		return Result{}, fmt.Errorf("there cannot be %d tasks", config.Tasks)
	}
	if config.Replay && !w.replayable {
		return Result{}, fmt.Errorf("%s has no replayed form", w.Name)
	}
	config.Tasks = cmp.Or(config.Tasks, w.tasks)
	r := &runner{Config: config, graph: graph.New()}
	defer func() { err = errors.Join(err, r.graph.Close()) }()
	var options []queue.Option
	if config.Replay { // which measures the cost of a task, so each must run as one, as the peers' do
		options = append(options, queue.NoFusion())
	}
	if r.queue, err = queue.New(r.graph, config.Device, options...); err != nil {
		return Result{}, err
	}
	result, err := w.measure(r, ctx)
	if err != nil {
		return Result{}, err
	}
	result.Peer, result.Workload, result.Device = "sluice", w.Name, config.Device.String()
	if config.Replay {
		result.Peer = "sluice-replay"
	}
	result.OK, result.PeakRSS = !r.wrong, peakRSS()
	return result, nil
}
