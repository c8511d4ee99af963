package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/sluice/sluice/bench/internal/chart"
	"github.com/sluice/sluice/bench/internal/compare"
	"github.com/sluice/sluice/bench/internal/loops"
	"github.com/sluice/sluice/bench/internal/stats"
)

func runLoops(ctx context.Context, c *call) (err error) {
	asJSON, rounds := c.jsonFlag(), c.Int("rounds", 7, "take the median of this `number` of turns")
	chartFile := c.chartFlag()
	side := c.Int("side", loops.Side, "use a square of elements with this `side`, a multiple of 64")
	if err := c.parse(0, math.MaxInt); err != nil {
		return err
	}
	if *rounds < 1 {
		return c.misuse("-rounds must be at least 1")
	}
	if *side < 64 || *side > 4096 || *side%64 != 0 {
		return c.misuse("-side must be a multiple of 64, up to 4096")
	}
	chosen := loops.Kernels
	if c.NArg() > 0 {
		chosen = nil
	}
	for _, name := range c.Args() {
		i := slices.IndexFunc(loops.Kernels, func(k loops.Kernel) bool { return k.Name == name })
		if i < 0 {
			return c.misuse("unknown kernel %q", name)
		}
		chosen = append(chosen, loops.Kernels[i])
	}
	config := loops.Config{Side: *side, Rounds: *rounds, Round: 100 * time.Millisecond}
	if config.C, err = loops.BuildC(ctx); err != nil {
		fmt.Fprintln(c.stderr, "bench loops: leaving out the peers in C:", err)
	} else {
		defer func() { err = errors.Join(err, config.C.Close()) }()
	}
	var rows []loops.Row
	for _, k := range chosen {
		row, err := k.Measure(ctx, config)
		if err != nil {
			return fmt.Errorf("%s: %w", k.Name, err)
		}
		rows = append(rows, row)
	}
	if *chartFile != "" {
		err = os.WriteFile(*chartFile, chartLoops(rows), 0o666)
	}
	if *asJSON {
		return errors.Join(err, printJSON(c.stdout, rows...))
	}
	return errors.Join(err, printLoops(c, rows))
}

func chartLoops(rows []loops.Row) []byte {
	c := chart.Ratios{
		Title:    fmt.Sprintf("The speed of Go kernels on %d cores, as a multiple of their peers'", runtime.GOMAXPROCS(0)),
		Subtitle: "Right of 1×, Sluice is faster. Medians of one launch and the wait for it, on a logarithmic scale.",
	}
	for _, r := range rows {
		if r.PeerNs > 0 {
			c.Rows = append(c.Rows, chart.Ratio{
				Group: "Beside " + r.Peer, Name: r.Kernel, Detail: stats.Time(r.Ns) + " against " + stats.Time(r.PeerNs),
				Speedup: 1 / r.Ratio, Target: 1 / r.Target, Missed: r.Ratio > r.Target,
			})
		}
	}
	return c.SVG()
}

func printLoops(c *call, rows []loops.Row) error {
	fmt.Fprintf(c.stdout, "One launch and the wait for it, on %d cores. A ratio is Sluice's time over the peer's.\n\n", runtime.GOMAXPROCS(0))
	table := tabwriter.NewWriter(c.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "kernel\tSluice\tpeer\t\tratio\ttarget\tverdict\tfirst launch")
	for _, r := range rows {
		verdict := compare.Met
		if r.PeerNs == 0 {
			verdict = compare.Skipped
		} else if r.Ratio > r.Target {
			verdict = compare.Missed
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%.2f\t≤ %v\t%s\t+%s\n",
			r.Kernel, stats.Time(r.Ns), r.Peer, stats.Time(r.PeerNs), r.Ratio, r.Target, verdict, stats.Time(max(r.Compiled, 0)))
	}
	return table.Flush()
}
