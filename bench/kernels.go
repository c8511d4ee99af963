package main

import (
	"context"
	"fmt"
	"text/tabwriter"

	"github.com/sluice/sluice/bench/internal/compare"
	"github.com/sluice/sluice/bench/internal/kernels"
	"github.com/sluice/sluice/bench/internal/stats"
	"github.com/sluice/sluice/device"
)

// kernelTarget is the share of a hand-written kernel's speed that a generated one
// should reach.
const kernelTarget = 0.9

func runKernels(ctx context.Context, c *call) error {
	name, asJSON := c.deviceFlag(), c.jsonFlag()
	side := c.Int("side", 0, "work on about `N`×N elements; a multiple of 256 (default: 2048, and 8192 on a GPU)")
	if err := c.parse(0, 0); err != nil {
		return err
	}
	if *side < 0 || *side > 16384 || *side%256 != 0 {
		return c.misuse("-side must be a multiple of 256 up to 16384")
	}
	d, err := device.Find(*name)
	if err != nil {
		return err
	}
	switch {
	case *side != 0:
	case d.Info().Kind == device.KindGPU:
		*side = 8192
	default:
		*side = 2048
	}
	rows, err := kernels.Run(ctx, d, *side)
	if err != nil {
		return err
	}
	if *asJSON {
		return printJSON(c.stdout, rows...)
	}
	fmt.Fprintf(c.stdout, "One launch on %s. A ratio is the generated kernel's speed over the other's.\n\n", d)
	table := tabwriter.NewWriter(c.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "kernel\titems\tby hand\tgenerated\tratio\ttarget\tverdict")
	for _, r := range rows {
		verdict := compare.Met
		if r.Ratio < kernelTarget {
			verdict = compare.Missed
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%.3f\t≥ %v\t%s\n",
			r.Kernel, r.Items, stats.Time(r.HandNs), stats.Time(r.GeneratedNs), r.Ratio, kernelTarget, verdict)
	}
	return table.Flush()
}
