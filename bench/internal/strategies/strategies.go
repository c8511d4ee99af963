// Package strategies compares the cleanup strategies.
//
// Every workload is run as the same program: ten phases, each a tenth of the
// tasks. A phase submits nearly all of its tasks in one burst and waits, and then
// submits its last nine one at a time, with a wait after each. So there are 100
// waits however many tasks there are. The median is a wait for one task, and the
// 99th percentile is a wait after a burst, where whatever a strategy put off is
// paid for.
//
// The heap is measured in a run of its own, since that stops the program to collect garbage.
package strategies

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/sluice/sluice/bench/internal/stats"
	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
)

const (
	phases      = 10
	singles     = 9 // at the end of each phase
	repetitions = 3

	// MinTasks gives each wait a task.
	MinTasks = phases * (1 + singles)
	// MaxTasks is as far as the float32 that checks them can count.
	MaxTasks = 1<<24 - 1
)

var all = []cleanup.Strategy{cleanup.AfterEnqueue(), cleanup.FinishedSubgraph(), cleanup.FinishBeforeRelease()}

// A Row is one strategy on one workload. Its costs are medians of three runs,
// its peaks the highest of them, and its latencies are of all their waits.
type Row struct {
	Strategy string `json:"strategy"`
	Workload string `json:"workload"`
	Device   string `json:"device"`
	Tasks    int    `json:"tasks"`

	NsPerTask float64 `json:"ns_per_task"`
	// SubmitNs is the time for each task outside the waits. It includes that for
	// which a full window, or the strategy, held the program back.
	SubmitNs     float64 `json:"submit_ns"`
	WaitMedianNs float64 `json:"wait_median_ns"`
	WaitP99Ns    float64 `json:"wait_p99_ns"`
	TotalNs      float64 `json:"total_ns"`

	PeakLiveNodes    int   `json:"peak_live_nodes"`
	PeakInFlight     int   `json:"peak_in_flight"`
	PeakScratchBytes int64 `json:"peak_scratch_bytes"`
	// PeakHeapBytes is the growth of the Go heap, garbage included.
	PeakHeapBytes int64 `json:"peak_heap_bytes"`
	// LiveHeapBytes is the growth of what the garbage collector finds alive, between the
	// last task of a burst and its wait.
	LiveHeapBytes int64 `json:"live_heap_bytes"`
	// Leaked counts what the graphs reported or still held once closed.
	Leaked int `json:"leaked"`
}

// Run measures each strategy on each workload. A wrong answer is an error.
func Run(ctx context.Context, d device.Device, tasks int) ([]Row, error) {
	if tasks < MinTasks || tasks > MaxTasks {
		return nil, fmt.Errorf("there can be from %d to %d tasks, not %d", MinTasks, MaxTasks, tasks)
	}
	var rows []Row
	for _, w := range workloads {
		// The strategies take turns, so that a machine whose speed drifts favours none.
		runs := make([][]sample, len(all))
		for range repetitions {
			for i, strategy := range all {
				s, err := measure(ctx, d, strategy, w, tasks, false)
				if err != nil {
					return nil, fmt.Errorf("%s under %s: %w", w.name, strategy, err)
				}
				runs[i] = append(runs[i], s)
			}
		}
		for i, strategy := range all {
			collected, err := measure(ctx, d, strategy, w, tasks, true)
			if err != nil {
				return nil, fmt.Errorf("%s under %s: %w", w.name, strategy, err)
			}
			row := Row{Strategy: strategy.String(), Workload: w.name, Device: d.String(), Tasks: tasks, LiveHeapBytes: collected.live}
			rows = append(rows, summarise(row, runs[i]))
		}
	}
	return rows, nil
}

// A sample is one run of the program.
type sample struct {
	total  time.Duration
	waits  []time.Duration
	heap   int64
	live   int64 // if the run collects garbage
	closed graph.Stats
	leaks  int
}

func summarise(row Row, runs []sample) Row {
	var totals, submits, waits []time.Duration
	for _, s := range runs {
		submit := s.total
		for _, wait := range s.waits {
			submit -= wait
		}
		totals, submits, waits = append(totals, s.total), append(submits, submit), append(waits, s.waits...)
		row.PeakLiveNodes = max(row.PeakLiveNodes, s.closed.PeakNodes)
		row.PeakInFlight = max(row.PeakInFlight, s.closed.PeakInFlight)
		row.PeakScratchBytes = max(row.PeakScratchBytes, s.closed.PeakScratchBytes)
		row.PeakHeapBytes = max(row.PeakHeapBytes, s.heap)
		row.Leaked += s.leaks + s.closed.Live()
	}
	row.TotalNs = float64(stats.Median(totals))
	row.NsPerTask = stats.Round(row.TotalNs/float64(row.Tasks), 1)
	row.SubmitNs = stats.Round(float64(stats.Median(submits))/float64(row.Tasks), 1)
	row.WaitMedianNs, row.WaitP99Ns = float64(stats.Median(waits)), float64(stats.Quantile(waits, 0.99))
	return row
}

// measure runs the program in a graph of its own.
func measure(ctx context.Context, d device.Device, strategy cleanup.Strategy, w workload, tasks int, collect bool) (sample, error) {
	g := graph.New(graph.Cleanup(strategy))
	s, err := program(ctx, g, d, w, tasks, collect)
	closeErr := g.Close()
	if leak, ok := errors.AsType[*cleanup.LeakError](closeErr); ok {
		s.leaks, closeErr = len(leak.Leaks), nil
	}
	s.closed = g.Stats()
	return s, errors.Join(err, closeErr)
}

func program(ctx context.Context, g *graph.Graph, d device.Device, w workload, tasks int, collect bool) (s sample, _ error) {
	q, err := queue.New(g, d)
	if err != nil {
		return s, err
	}
	// An untimed task builds the kernels and moves the data.
	submit, done := w.start(q)
	if err := errors.Join(submit(), q.Wait(ctx)); err != nil {
		return s, err
	}

	s.waits = make([]time.Duration, 0, MinTasks)
	heap, start := watchHeap(), time.Now()
	for _, burst := range bursts(tasks) {
		for i := burst - 1; i >= 0; i-- {
			if err := submit(); err != nil {
				return s, err
			}
			if i%1024 == 1 { // often in a long burst, and near its end
				s.heap = max(s.heap, heap())
			}
		}
		if collect && burst > 1 {
			collectGarbage()
			s.live = max(s.live, heap())
		}
		began := time.Now()
		if err := q.Wait(ctx); err != nil {
			return s, err
		}
		s.waits = append(s.waits, time.Since(began))
	}
	s.total, s.heap = time.Since(start), max(s.heap, heap())

	n, err := done(ctx)
	if err == nil && n != tasks+1 {
		err = fmt.Errorf("%d tasks had their effect, not %d", n, tasks+1)
	}
	return s, err
}

// bursts returns the number of tasks before each wait.
func bursts(tasks int) []int {
	var list []int
	for phase := range phases {
		list = append(list, (phase+1)*tasks/phases-phase*tasks/phases-singles)
		for range singles {
			list = append(list, 1)
		}
	}
	return list
}

// watchHeap clears the heap of earlier runs, and returns a function that says
// how much it has grown since.
func watchHeap() (growth func() int64) {
	reading := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	size := func() int64 {
		metrics.Read(reading)
		return int64(reading[0].Value.Uint64())
	}
	collectGarbage()
	base := size()
	return func() int64 { return size() - base }
}

func collectGarbage() {
	runtime.GC()
	runtime.GC() // a sync.Pool outlasts one
}
