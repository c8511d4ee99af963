package compare

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sluice/sluice/bench/internal/stats"
	"github.com/sluice/sluice/bench/internal/workload"
)

// A Verdict says how a row stands to its target.
type Verdict string

// The verdicts.
const (
	Met      Verdict = "met"
	Missed   Verdict = "missed"
	Partial  Verdict = "partial"  // met against the rivals that ran, but some did not
	Measured Verdict = "measured" // there is no target
	Skipped  Verdict = "skipped"  // there was no device, no rival, or no way to measure
	Failed   Verdict = "failed"   // Sluice gave an error or a wrong answer
)

// A Row is the outcome of one comparison. Its figures are medians of the rounds.
type Row struct {
	Section  string  `json:"section"`
	Workload string  `json:"workload"`
	Metric   Metric  `json:"metric"`
	Device   string  `json:"device,omitempty"`
	Workers  int     `json:"workers"`
	Sluice   float64 `json:"sluice"`
	// Peer is the best of the rivals, Rival its figure, and Ratio Sluice over that.
	Peer  string  `json:"peer,omitempty"`
	Rival float64 `json:"peer_value,omitempty"`
	Ratio float64 `json:"ratio,omitempty"`
	// Target bounds the ratio or, if Absolute, Sluice's own figure.
	Target   float64 `json:"target,omitempty"`
	Absolute bool    `json:"absolute,omitempty"`
	Verdict  Verdict `json:"verdict"`
	// Rounds holds every figure behind the medians.
	Rounds map[string][]float64 `json:"rounds,omitempty"`
	Notes  []string             `json:"notes,omitempty"`
}

// An outcome is what the rounds of a trial gave.
type outcome struct {
	results []workload.Result
	err     error // ended the trial
}

// median returns a trial's figure, or notes in the row why there is none.
func (row *Row) median(name string, o outcome) (float64, bool) {
	if o.err != nil {
		row.Notes = append(row.Notes, fmt.Sprintf("%s: %v", name, o.err))
	}
	if o.err != nil || len(o.results) == 0 {
		return 0, false
	}
	var figures []float64
	for _, r := range o.results {
		x := row.Metric.of(r)
		if math.IsInf(x, 0) {
			row.Notes = append(row.Notes, fmt.Sprintf("%s: a round gave no %s", name, row.Metric))
		} else {
			row.Rounds[name] = append(row.Rounds[name], x)
		}
		figures = append(figures, min(x, math.MaxFloat64))
	}
	if forms := o.results[len(o.results)-1].Forms; len(forms) > 1 {
		row.Notes = append(row.Notes, name+" is the fastest of: "+describeForms(forms))
	}
	median := stats.Median(figures)
	return median, median < math.MaxFloat32
}

func describeForms(forms map[string]float64) string {
	var list []string
	for _, form := range slices.Sorted(maps.Keys(forms)) {
		list = append(list, form+" "+stats.Time(forms[form]))
	}
	return strings.Join(list, ", ")
}

func (c comparison) judge(outcomes map[trial]outcome) Row {
	row := Row{
		Workload: c.sluice.workload, Metric: c.metric, Target: c.target, Absolute: len(c.rivals) == 0,
		Rounds: map[string][]float64{},
	}
	ours := outcomes[c.sluice]
	figure, ok := row.median("sluice", ours)
	if !ok {
		row.Verdict = c.withoutFigure(ours.err)
		return row
	}
	row.Sluice, row.Device = figure, ours.results[0].Device

	complete := true
	for _, t := range c.rivals {
		rival, ok := row.median(t.name(), outcomes[t])
		if ok && (row.Peer == "" || c.metric.asGood(rival, row.Rival)) {
			row.Peer, row.Rival = t.name(), rival
			figure = row.Sluice / rival
			row.Ratio = stats.Round(figure, 4)
		}
		complete = complete && ok
	}
	switch {
	case !row.Absolute && row.Peer == "":
		row.Verdict = Skipped
	case c.target == 0:
		row.Verdict = Measured
	case !c.metric.asGood(figure, c.target):
		row.Verdict = Missed
	case !complete:
		row.Verdict = Partial
	default:
		row.Verdict = Met
	}
	return row
}

// withoutFigure returns the verdict when Sluice has no figure, and its trial
// ended with err.
func (c comparison) withoutFigure(err error) Verdict {
	switch {
	case err != nil && !errors.Is(err, errNoDevice):
		return Failed
	case err == nil && c.metric == Granularity && c.target != 0:
		return Missed // no task was long enough
	}
	return Skipped
}
