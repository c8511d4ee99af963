package strategies

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/sluice/sluice/bench/internal/chart"
	"github.com/sluice/sluice/bench/internal/stats"
)

// A column is one figure of a row.
type column struct {
	name    string
	value   func(Row) float64
	format  func(float64) string
	charted bool
}

var columns = []column{
	{"per task", func(r Row) float64 { return r.NsPerTask }, stats.Time, true},
	{"submit", func(r Row) float64 { return r.SubmitNs }, stats.Time, false},
	{"median wait", func(r Row) float64 { return r.WaitMedianNs }, stats.Time, false},
	{"p99 wait", func(r Row) float64 { return r.WaitP99Ns }, stats.Time, true},
	{"total", func(r Row) float64 { return r.TotalNs }, stats.Time, false},
	{"peak nodes", func(r Row) float64 { return float64(r.PeakLiveNodes) }, whole, true},
	{"peak in flight", func(r Row) float64 { return float64(r.PeakInFlight) }, whole, false},
	{"peak scratch", func(r Row) float64 { return float64(r.PeakScratchBytes) }, stats.Bytes, true},
	{"peak heap", func(r Row) float64 { return float64(r.PeakHeapBytes) }, stats.Bytes, false},
	{"live heap", func(r Row) float64 { return float64(r.LiveHeapBytes) }, stats.Bytes, true},
	{"leaked", func(r Row) float64 { return float64(r.Leaked) }, whole, false},
}

func whole(x float64) string { return fmt.Sprintf("%.0f", x) }

func setting(r Row) string {
	return fmt.Sprintf("%d tasks on %s, in %d bursts, each followed by a wait and by %d single tasks with a wait each.",
		r.Tasks, r.Device, phases, singles)
}

// Table prints the rows of [Run] for people.
func Table(w io.Writer, rows []Row) error {
	fmt.Fprintf(w, "%s\n\n", setting(rows[0]))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "workload\tstrategy")
	for _, c := range columns {
		fmt.Fprint(table, "\t", c.name)
	}
	for _, r := range rows {
		fmt.Fprintf(table, "\n%s\t%s", r.Workload, r.Strategy)
		for _, c := range columns {
			fmt.Fprint(table, "\t", c.format(c.value(r)))
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}

// Chart draws the rows of [Run] as SVG.
func Chart(rows []Row) []byte {
	g := chart.Grid{Title: "Cleanup strategies: shorter is better, and each cell has its own scale", Subtitle: setting(rows[0])}
	for _, s := range all {
		g.Series = append(g.Series, s.String())
	}
	charted := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return !c.charted })
	for _, c := range charted {
		g.Columns = append(g.Columns, c.name)
	}
	for group := range slices.Chunk(rows, len(all)) {
		row := chart.GridRow{Name: group[0].Workload}
		for _, c := range charted {
			var cell []chart.Bar
			for _, r := range group {
				cell = append(cell, chart.Bar{Value: c.value(r), Label: c.format(c.value(r))})
			}
			row.Cells = append(row.Cells, cell)
		}
		g.Rows = append(g.Rows, row)
	}
	return g.SVG()
}
