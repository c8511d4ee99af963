package compare

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/sluice/sluice/bench/internal/workload"
)

// Config says how to run comparisons.
type Config struct {
	Script  string // the path of the peers' script
	Self    string // the path of the bench program
	Workers int
	Rounds  int
	Tasks   int           // if not 0, replaces every trial's own number
	Timeout time.Duration // bounds each trial
	Log     io.Writer     // gets a line for each process
	Report  func(Row)     // if not nil, gets each row as soon as its last round is over
}

// Run runs the sections' trials, each in a process of its own, and returns a row
// for each comparison. It builds the peers that it can and does without the
// rest. The only error is that of ctx.
func Run(ctx context.Context, config Config, sections []Section) ([]Row, error) {
	p := &processes{Config: config, built: map[string]error{}}
	return run(ctx, config, sections, p.run)
}

// A launcher runs a trial once.
type launcher func(context.Context, trial) (workload.Result, error)

func run(ctx context.Context, config Config, sections []Section, launch launcher) ([]Row, error) {
	var rows []Row
	outcomes := map[trial]outcome{}
	for round := range config.Rounds {
		for _, s := range sections {
			for _, c := range s.comparisons {
				for _, t := range c.order(round) {
					o := outcomes[t]
					if o.err != nil || len(o.results) > round || outcomes[c.sluice].err != nil {
						continue
					}
					result, err := launch(ctx, t)
					if ctx.Err() != nil {
						return nil, ctx.Err()
					}
					outcomes[t] = outcome{append(o.results, result), err}
					fmt.Fprintf(config.Log, "round %d of %d, %s %s: %s\n",
						round+1, config.Rounds, s.Name, c.sluice.workload, c.describe(t, result, err))
				}
				if round < config.Rounds-1 {
					continue
				}
				row := c.judge(outcomes)
				row.Section, row.Workers = s.Name, config.Workers
				if rows = append(rows, row); config.Report != nil {
					config.Report(row)
				}
			}
		}
	}
	return rows, nil
}

// order returns the trials of a round. Sluice goes first and last in turn, so
// that a machine whose speed drifts favours nobody.
func (c comparison) order(round int) []trial {
	trials := append([]trial{c.sluice}, c.rivals...)
	if round%2 == 1 {
		slices.Reverse(trials)
	}
	return trials
}

func (c comparison) describe(t trial, result workload.Result, err error) string {
	if err != nil {
		return fmt.Sprintf("%s: %v", t.name(), err)
	}
	return t.name() + " " + c.metric.format(c.metric.of(result))
}
