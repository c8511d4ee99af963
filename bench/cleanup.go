package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/sluice/sluice/bench/internal/strategies"
	"github.com/sluice/sluice/device"
)

func runCleanup(ctx context.Context, c *call) error {
	name, asJSON, chartFile := c.deviceFlag(), c.jsonFlag(), c.chartFlag()
	tasks := c.Int("tasks", 20_000, "the `number` of tasks")
	if err := c.parse(0, 0); err != nil {
		return err
	}
	d, err := device.Find(*name)
	if err != nil {
		return err
	}
	rows, err := strategies.Run(ctx, d, *tasks)
	if err != nil {
		return err
	}
	if *asJSON {
		err = printJSON(c.stdout, rows...)
	} else {
		err = strategies.Table(c.stdout, rows)
	}
	if *chartFile != "" {
		err = errors.Join(err, os.WriteFile(*chartFile, strategies.Chart(rows), 0o666))
	}
	if slices.ContainsFunc(rows, func(r strategies.Row) bool { return r.Leaked > 0 }) {
		err = errors.Join(err, errors.New("something leaked"))
	}
	return err
}
