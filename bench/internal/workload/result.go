package workload

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/bench/internal/stats"
)

// A Result is the line of JSON that Sluice and every peer print.
// See bench/peers/README.md for its fields.
type Result struct {
	Peer      string   `json:"peer"`
	Workload  string   `json:"workload"`
	Tasks     int      `json:"tasks"`
	NsPerTask float64  `json:"ns_per_task"`
	PeakRSS   *float64 `json:"peak_rss_mb"` // nil where the system does not say
	OK        bool     `json:"ok"`
	NsMin     float64  `json:"ns_min"`
	NsMax     float64  `json:"ns_max"`

	GBPerSecond float64  `json:"gb_per_s,omitempty"`
	RelErr      *float64 `json:"rel_err,omitempty"`
	UploadNs    float64  `json:"upload_ns,omitempty"`
	DownloadNs  float64  `json:"download_ns,omitempty"`
	*Granularity
	// Forms holds the time per task of each way in which a peer did the work. The
	// other figures are those of the fastest.
	Forms map[string]float64 `json:"forms,omitempty"`

	// AllocsPerTask counts the whole process's allocations on the Go heap while
	// the clock ran.
	AllocsPerTask float64 `json:"allocs_per_task"`
	Device        string  `json:"device"`
	Error         string  `json:"error,omitempty"` // why a peer gave no figures
}

// Granularity is what metg finds.
type Granularity struct {
	MetgNs     *float64 `json:"metg_ns"` // nil if no task was long enough
	Efficiency float64  `json:"efficiency"`
}

// repetitions is the number of timed runs behind a figure.
const repetitions = 5

// A sample is the cost of one run.
type sample struct {
	elapsed time.Duration
	allocs  uint64
}

// timed measures one call of run.
func timed(run func() error) (sample, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := time.Now()
	err := run()
	elapsed := time.Since(start)
	runtime.ReadMemStats(&after)
	return sample{elapsed, after.Mallocs - before.Mallocs}, err
}

// repeat summarises the runs of some number of tasks.
func repeat(tasks int, run func() (sample, error)) (Result, error) {
	var ns [repetitions]float64
	var allocs uint64
	for i := range ns {
		s, err := run()
		if err != nil {
			return Result{}, err
		}
		ns[i] = stats.Round(float64(s.elapsed)/float64(tasks), 1)
		allocs += s.allocs
	}
	return Result{
		Tasks: tasks, NsPerTask: stats.Median(ns[:]), NsMin: slices.Min(ns[:]), NsMax: slices.Max(ns[:]),
		AllocsPerTask: stats.Round(float64(allocs)/repetitions/float64(tasks), 5),
	}, nil
}

// peakRSS returns the most memory that the process has had resident, in MiB.
func peakRSS() *float64 {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return nil
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return nil
	}
	return new(stats.Round(kib/1024, 1))
}
