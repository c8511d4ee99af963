package compare

import (
	"cmp"
	"fmt"
	"io"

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

// A Table prints rows for people, one at a time, so its columns have fixed widths.
type Table struct {
	w     io.Writer
	notes map[string]bool // those printed so far
}

const tableLine = "%-14s  %-14s  %-14s  %-11s %-19s  %-6s  %-16s  %s\n"

// NewTable prints the heading of a table.
func NewTable(w io.Writer) *Table {
	fmt.Fprint(w, "A ratio is Sluice's figure over the peer's.\n\n")
	fmt.Fprintf(w, tableLine, "section", "workload", "sluice", "best peer", "", "ratio", "target", "verdict")
	return &Table{w: w, notes: map[string]bool{}}
}

// Print prints a row, and under it the notes that are new in its section.
func (t *Table) Print(r Row) {
	ours, theirs, ratio := "-", "-", "-"
	if r.Device != "" {
		ours = r.Metric.format(r.Sluice)
	}
	if r.Peer != "" {
		theirs, ratio = r.Metric.format(r.Rival), stats.Digits(r.Ratio)
	}
	fmt.Fprintf(t.w, tableLine, r.Section, r.name(), ours, theirs, r.Peer, ratio, r.target(), r.Verdict)
	for _, note := range r.Notes {
		if key := r.Section + ": " + note; !t.notes[key] {
			t.notes[key] = true
			fmt.Fprintln(t.w, "   ", note)
		}
	}
}

// name tells apart the rows that time two parts of one workload.
func (r Row) name() string {
	switch r.Metric {
	case Upload:
		return r.Workload + ", up"
	case Download:
		return r.Workload + ", down"
	}
	return r.Workload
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
		if s.onGPU() {
			where = r.Device
		}
		bar := chart.Ratio{
			Group: fmt.Sprintf("%s (%s)", cmp.Or(s.Title, r.Section), where), Name: r.name(),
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
