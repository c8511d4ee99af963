package compare

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/sluice/sluice/bench/internal/chart"
	"github.com/sluice/sluice/bench/internal/stats"
)

// Find returns the section with a name.
func Find(name string) (Section, bool) {
	for _, s := range Sections {
		if s.Name == name {
			return s, true
		}
	}
	return Section{}, false
}

// Table prints the rows for people, and under them why any figure is missing.
func Table(w io.Writer, rows []Row) error {
	var notes []string
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "section\tworkload\tsluice\tbest peer\t\tratio\ttarget\tverdict")
	for _, r := range rows {
		ours, theirs, ratio := "-", "-", "-"
		if r.Device != "" {
			ours = r.Metric.format(r.Sluice)
		}
		if r.Peer != "" {
			theirs, ratio = r.Metric.format(r.Rival), stats.Digits(r.Ratio)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
			r.Section, r.Workload, ours, theirs, r.Peer, ratio, r.target(), r.Verdict)
		for _, note := range r.Notes {
			if note = r.Section + ": " + note; !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintln(w, "\nA ratio is Sluice's figure over the peer's.")
	for _, note := range notes {
		fmt.Fprintln(w, note)
	}
	return nil
}

func (r Row) target() string {
	switch {
	case r.Target == 0:
		return "-"
	case r.Absolute:
		return "≤ " + r.Metric.format(r.Target)
	case r.Metric == Bandwidth:
		return fmt.Sprint("≥ ", r.Target)
	}
	return fmt.Sprintf("≤ %.3g", r.Target)
}

// Chart draws the rows that have a ratio to a peer, as SVG.
func Chart(rows []Row) []byte {
	c := chart.Ratios{
		Title:    "Sluice's speed as a multiple of its peers'",
		Subtitle: "Right of 1×, Sluice is faster than the best peer run beside it. Medians, on a logarithmic scale.",
	}
	for _, r := range rows {
		if r.Ratio <= 0 || r.Section == "costs" {
			continue
		}
		s, _ := Find(r.Section)
		where := fmt.Sprintf("%d workers", r.Workers)
		if r.Section == "gpu" {
			where = r.Device
		}
		bar := chart.Ratio{
			Group: fmt.Sprintf("%s (%s)", cmp.Or(s.Title, r.Section), where), Name: r.Workload,
			Detail:  fmt.Sprintf("%s; %s %s", r.Metric.format(r.Sluice), r.Peer, r.Metric.format(r.Rival)),
			Speedup: r.Metric.speedup(r.Ratio), Missed: r.Verdict == Missed,
		}
		if r.Verdict != Partial {
			bar.Target = r.Metric.speedup(r.Target)
		}
		c.Rows = append(c.Rows, bar)
	}
	return c.SVG()
}
