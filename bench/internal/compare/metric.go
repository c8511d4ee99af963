package compare

import (
	"math"

	"github.com/sluice/sluice/bench/internal/stats"
	"github.com/sluice/sluice/bench/internal/workload"
)

// A Metric names a field of a [workload.Result].
type Metric string

// The metrics. Less is better, but for Bandwidth.
const (
	Time        Metric = "ns_per_task"
	Upload      Metric = "upload_ns"
	Download    Metric = "download_ns"
	Granularity Metric = "metg_ns"
	Bandwidth   Metric = "gb_per_s"
	Resident    Metric = "peak_rss_mb"
	Allocations Metric = "allocs_per_task"
)

// of returns a result's figure. One that the result lacks is infinite, which
// makes a metg that was never reached worse than any that was.
func (m Metric) of(r workload.Result) float64 {
	switch {
	case m == Time:
		return r.NsPerTask
	case m == Upload:
		return r.UploadNs
	case m == Download:
		return r.DownloadNs
	case m == Bandwidth:
		return r.GBPerSecond
	case m == Allocations:
		return r.AllocsPerTask
	case m == Resident && r.PeakRSS != nil:
		return *r.PeakRSS
	case m == Granularity && r.Granularity != nil && r.MetgNs != nil:
		return *r.MetgNs
	}
	return math.Inf(1)
}

// asGood reports whether a is at least as good a figure as b.
func (m Metric) asGood(a, b float64) bool {
	if m == Bandwidth {
		return a >= b
	}
	return a <= b
}

// speedup turns a ratio of figures into one where more is better.
func (m Metric) speedup(ratio float64) float64 {
	if m == Bandwidth || ratio == 0 {
		return ratio
	}
	return 1 / ratio
}

func (m Metric) format(x float64) string {
	switch m {
	case Bandwidth:
		return stats.Digits(x) + " GB/s"
	case Resident:
		return stats.Digits(x) + " MiB"
	case Allocations:
		return stats.Digits(x) + " allocs"
	}
	return stats.Time(x)
}
