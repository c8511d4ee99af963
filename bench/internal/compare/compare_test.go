package compare

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/bench/internal/workload"
)

// figures gives each subject's figure in each round. One that has none fails.
type figures map[string][]float64

// play runs comparisons on made-up figures, and also returns who was launched.
func play(t *testing.T, rounds int, f figures, comparisons ...comparison) (rows []Row, order []string) {
	t.Helper()
	launched := map[trial]int{}
	launch := func(_ context.Context, trial trial) (workload.Result, error) {
		name, _, _ := strings.Cut(trial.name(), " ")
		order = append(order, name)
		switch {
		case trial.subject == gpu:
			return workload.Result{}, errNoDevice
		case f[name] == nil:
			return workload.Result{}, errors.New("broken")
		}
		x := f[name][launched[trial]]
		launched[trial]++
		return workload.Result{Device: "host", NsPerTask: x, GBPerSecond: x, PeakRSS: &x}, nil
	}
	rows, err := run(t.Context(), Config{Rounds: rounds, Log: io.Discard}, []Section{{"host", "", comparisons}}, launch)
	if err != nil {
		t.Fatal(err)
	}
	return rows, order
}

func one(s subject, m Metric, target float64, peers ...string) comparison {
	return versus(s, 0, []string{"chain"}, m, target, peers...)[0]
}

func TestSluiceIsJudgedAgainstTheBestRival(t *testing.T) {
	f := figures{"sluice": {100}, "a": {50}, "b": {200}}
	for _, c := range []struct {
		comparison
		verdict Verdict
		ratio   float64
	}{
		{one(host, Time, 1, "b"), Met, 0.5},
		{one(host, Time, 1, "a", "b"), Missed, 2},
		{one(host, Time, 2, "b", "a"), Met, 2},
		{one(host, Bandwidth, 0.95, "a"), Met, 2},
		{one(host, Bandwidth, 0.95, "a", "b"), Missed, 0.5},
		{one(host, Time, 0, "a"), Measured, 2},
		{one(host, Resident, 100), Met, 0},
		{one(host, Resident, 99), Missed, 0},
		{one(host, Time, 1, "b", "missing"), Partial, 0.5},
		{one(host, Time, 1, "a", "missing"), Missed, 2},
		{one(host, Time, 1, "missing"), Skipped, 0},
		{one(gpu, Time, 1, "a"), Skipped, 0},
		{one(host, Granularity, 1, "a"), Missed, 0},
		{one(subject{peer: "missing"}, Time, 1, "a"), Failed, 0},
	} {
		if rows, _ := play(t, 1, f, c.comparison); rows[0].Verdict != c.verdict || rows[0].Ratio != c.ratio {
			t.Errorf("%+v: got %+v", c, rows[0])
		}
	}
}

func TestRoundsAlternateShareTrialsAndGiveMedians(t *testing.T) {
	rows, order := play(t, 3, figures{"sluice": {10, 900, 20}, "a": {40, 1, 80}}, one(host, Time, 1, "a"), one(host, Resident, 32))
	if want := []string{"sluice", "a", "a", "sluice", "sluice", "a"}; !slices.Equal(order, want) {
		t.Errorf("ran %v, want %v", order, want)
	}
	if r := rows[0]; r.Sluice != 20 || r.Rival != 40 {
		t.Errorf("got %+v", r)
	}
}

func TestAMissingPeerIsTriedOnceAndNamed(t *testing.T) {
	rows, order := play(t, 2, figures{"sluice": {1, 1}}, one(host, Time, 1, "missing"))
	var table strings.Builder
	if NewTable(&table).Print(rows[0]); len(order) != 3 || !strings.Contains(table.String(), "missing: broken") {
		t.Errorf("ran %v and printed %s", order, &table)
	}
}

func TestARowIsReportedBeforeTheNextRuns(t *testing.T) {
	var events []string
	launch := func(_ context.Context, trial trial) (workload.Result, error) {
		events = append(events, trial.name())
		return workload.Result{NsPerTask: 1, Forms: map[string]float64{"plain": 2, "tuned": 1}}, nil
	}
	config := Config{Rounds: 1, Log: io.Discard, Report: func(r Row) { events = append(events, r.Notes[len(r.Notes)-1]) }}
	if _, err := run(t.Context(), config, []Section{{"host", "", versusOnePass(host, 0, 1, "a")}}, launch); err != nil {
		t.Fatal(err)
	}
	const row = "a is the fastest of: plain 2.00 ns, tuned 1.00 ns"
	if want := []string{"sluice steps", "a", row, "sluice steps-sum", row}; !slices.Equal(events, want) {
		t.Errorf("got %q, want %q", events, want)
	}
}

func TestTheChartIsXMLWhateverTheNames(t *testing.T) {
	rows, _ := play(t, 1, figures{"sluice": {100}, "<a&b>": {400}}, one(host, Time, 1, "<a&b>"))
	var svg struct {
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal(Chart(rows), &svg); err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(svg.Texts, "4.00×") || !slices.Contains(svg.Texts, "100 ns; <a&b> 400 ns") {
		t.Errorf("the chart says %q", svg.Texts)
	}
}

func TestEverySectionNamesRealWorkloads(t *testing.T) {
	for _, s := range Sections {
		for _, c := range s.comparisons {
			if _, ok := workload.Find(c.sluice.workload); !ok {
				t.Errorf("%s: no workload %q", s.Name, c.sluice.workload)
			}
		}
	}
}
