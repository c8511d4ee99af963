// Package prefix turns counts into offsets, as a step of a ready-made command.
package prefix

import (
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

// A run is the counts that one item adds up. A long run saves passes, and a short one keeps more
// of a GPU busy.
const (
	longRun  = 4096
	shortRun = 64
)

// Sum adds the passes that replace each int of some scratch by the sum of those before it.
func Sum(h *queue.Handler, counts port.Ref) {
	c := pass.Open(h)
	if c == nil {
		return
	}
	run := shortRun
	if kind := c.Target.Info.Kind; kind == driver.Host || kind == driver.CPU {
		run = longRun
	}
	runs := pass.CeilDiv(counts.Len()/raw.Size[int](), run)
	starts := counts // A single run starts at zero, and does not read this.
	if runs > 1 {
		starts = pass.Scratch[int](h, runs)
		pass.Add(h, totalRunsKernel, queue.Range1(runs), totalRunsArgs{run, pass.Reader[int](counts), pass.Writer[int](starts)})
		Sum(h, starts)
	}
	pass.Add(h, scanRunsKernel, queue.Range1(runs), scanRunsArgs{run, pass.Writer[int](counts), pass.Reader[int](starts)})
}

// totalRuns adds up each run of counts.
//
//sluice:kernel name=newTotalRuns unchecked
func totalRuns(i kernel.Index, run int, counts kernel.In[int], totals kernel.Out[int]) {
	total := 0
	for _, count := range counts[i*run : min(i*run+run, len(counts))] {
		total += count
	}
	totals[i] = total
}

// scanRuns replaces each run of counts by its prefix sums, given the sum of the runs before it.
//
//sluice:kernel name=newScanRuns unchecked
func scanRuns(i kernel.Index, run int, counts kernel.InOut[int], starts kernel.In[int]) {
	sum := 0
	if i > 0 {
		sum = starts[i]
	}
	mine := counts[i*run : min(i*run+run, len(counts))]
	for j, count := range mine {
		mine[j] = sum
		sum += count
	}
}
