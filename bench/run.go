package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/pprof"

	"github.com/sluice/sluice/bench/internal/workload"
	"github.com/sluice/sluice/device"
)

func runWorkload(ctx context.Context, c *call) (err error) {
	config := workload.Config{Matrix: os.Getenv("MATRIX")}
	name := c.deviceFlag()
	c.IntVar(&config.Tasks, "tasks", 0, "the `number` of tasks (default: the workload's own)")
	c.BoolVar(&config.Replay, "replay", false, "record the tasks, and time the second replay")
	profile := c.String("cpuprofile", "", "write a CPU profile to `file`")
	c.notes = "workloads:\n"
	for _, w := range workload.All {
		c.notes += fmt.Sprintf("  %-13s %s\n", w.Name, w.Summary)
	}
	if err := c.parse(1, 1); err != nil {
		return err
	}
	w, ok := workload.Find(c.Arg(0))
	if !ok {
		return c.misuse("unknown workload %q", c.Arg(0))
	}
	if config.Device, err = device.Find(*name); err != nil {
		return err
	}
	if os.Getenv("VERBOSE") != "" {
		config.Log = c.stderr
	}
	if *profile != "" {
		stop, failure := startProfile(*profile)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, stop()) }()
	}

	result, err := w.Run(ctx, config)
	if err != nil {
		return err
	}
	if err := printJSON(c.stdout, result); err != nil || result.OK {
		return err
	}
	return errors.New("the results differ from those of a sequential run")
}

func startProfile(name string) (stop func() error, err error) {
	f, err := os.Create(name)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(f); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return func() error {
		pprof.StopCPUProfile()
		return f.Close()
	}, nil
}
