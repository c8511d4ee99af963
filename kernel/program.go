package kernel

import (
	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/queue"
)

// convention is the latest calling convention of generated kernels. Committed code
// depends on each for good. Version 1 is in legacy.go; version 2 is package abi.
const convention = 2

// A run is a launch of a generated program, as the host's workers share it.
type run struct {
	call   compiled.Call
	grid   compiled.Grid
	native bool
}

// do runs some of its units.
func (r *run) do(lo, hi int) error {
	runner := compiled.Runner{Call: &r.call}
	runner.Start(r.grid, r.native)
	err := runner.Run(lo, hi, nil)
	if runner.Stop(); err != nil {
		return port.Fault{Err: err}
	}
	return nil
}

// planProgram checks a launch of a generated program. If the program's own Go is to run,
// it also fills in the run.
func (d *definition) planProgram(c *port.Command, r *port.Range, args arguments, run *run) error {
	k, err := d.program.Load()
	if err != nil {
		return err
	}
	info := c.Target.Info
	var proven compiled.Checks
	if !d.hasHost { // package reduction has a range of its own, and its own way to walk it
		call := &run.call
		call.Kernel, call.Args = k, args
		call.Size[0], call.Size[1], call.Size[2] = (*queue.Range)(r).Size()
		if err := call.Vet(c); err != nil {
			return err
		}
		if info.RunsGo {
			run.grid, run.native = k.Grid(&call.Size, info.Units), info.Kind == driver.Host
			pass := &c.Passes[len(c.Passes)-1]
			pass.Units, pass.Grain = run.grid.Units(), int32(k.LeastUnits(run.grid))
		} else {
			proven = d.program.Prove(call)
		}
	}
	if info.Kind == driver.Host {
		return nil
	}
	source := d.program.Source(k, info.Dialect, proven)
	if err := (needs{source.Float64, source.Atomics64, source.FMA64}).check(info); err != nil {
		return err
	}
	if info.RunsGo {
		return d.addLaunch(c, &source.Entry, r, args, footing{each: 1})
	}
	if err := checkLocal(source.Local, info); err != nil { // some compilers would refuse it less clearly
		return err
	}
	if err := checkGroup(k.Group, k.Dims, info, info.MaxGroup); err != nil { // likewise
		return err
	}
	return d.addLaunch(c, &source.Entry, r, args, footing{source.Each, source.Private})
}

func checkLocal(bytes int, info *driver.Info) error {
	if bytes > info.LocalMemory {
		return port.Unsupportedf("the kernel needs %d bytes of local memory, and %s has %d", bytes, info.Name, info.LocalMemory)
	}
	return nil
}

// Drivers do not say how much private memory they can give, and some crash beyond it.
// That of a processor puts a whole work-group's on one thread's stack, and that of a
// GPU sets an item's aside for every item that could run at once.
const (
	maxPrivateForGroup = 1 << 20
	maxPrivateForItem  = 128 << 10
)

// groupLimit returns the most items in a work-group, if each needs some private memory.
func groupLimit(private int, device *driver.Info, kernel *driver.KernelInfo) (int, error) {
	limit, most := kernel.MaxGroup, maxPrivateForItem
	if device.Kind == driver.CPU {
		limit, most = min(limit, maxPrivateForGroup/max(private, 1)), maxPrivateForGroup
	}
	if private > most {
		return 0, port.Unsupportedf("each item needs %d bytes for its arrays, and on %s can have %d: use a buffer", private, device.Name, most)
	}
	return limit, nil
}
