package engine

import (
	"slices"
	"time"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/observe"
	"github.com/sluice/sluice/internal/port"
)

// An encoder turns one command at a time into calls on a lane. It is part of the
// pump, and runs without the lock.
type encoder struct {
	pump *pump
	job  *Job
	lane *lane
	err  error // the driver's last

	launch driver.Launch
	words  []int64      // back the launch's arguments
	staged []staged     // for the current launch
	blocks []*mem.Block // of the current sequence
}

// call makes a driver call, twice if memory is short.
func (e *encoder) call(f func() error) error {
	e.err = retry(e.pump.relieve, f)
	return e.err
}

// takeError returns the driver's last error, once.
func (e *encoder) takeError() (err error) {
	err, e.err = e.err, nil
	return err
}

// encode enqueues a job on l, and then a fence if one is wanted. Even after an error some of
// it may be in the lane. It reports whether the lane waits for all that the job must.
func (e *encoder) encode(j *Job, l *lane, fence bool) (ordered bool, err error) {
	e.job, e.lane = j, l
	err = e.waitForOtherLanes()
	if ordered = err == nil; ordered && !j.Command.Empty() {
		err = e.command(fence)
	}
	if position := j.Ticket.position; (fence || err != nil) && l.fencedTo < position {
		before := observe.Now()
		f := e.pump.fence(l, position)
		f.starts, f.ends, f.before, f.after = j.Timed && !j.Touched, j.Timed, before, observe.Now()
	}
	e.job = nil
	return ordered, err
}

// waitForOtherLanes holds each fence that it uses until the command is complete.
func (e *encoder) waitForOtherLanes() error {
	p := e.pump
	for _, other := range p.after {
		f := p.fence(other, other.issued)
		if f.passed {
			continue
		}
		f.handle.Retain()
		e.job.held = append(e.job.held, f.handle)
		if err := e.call(func() error { return e.lane.native.After(f.native) }); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) command(fence bool) error {
	c := e.job.Command
	if err := e.leaseScratch(); err != nil {
		return err
	}
	if e.job.Sequence != nil {
		return e.sequence()
	}
	if c.Op == port.OpKernel {
		return e.launches(fence)
	}
	e.markStart()
	switch c.Op {
	case port.OpCopy:
		return e.copy()
	case port.OpFill:
		return e.fill()
	}
	return e.nativeTask()
}

// markStart notes when a timed command starts, if it is more than one launch.
func (e *encoder) markStart() {
	if e.job.Timed {
		before := observe.Now()
		f := e.pump.fence(e.lane, e.lane.issued)
		f.starts, f.before, f.after = true, before, observe.Now()
	}
}

func (e *encoder) leaseScratch() error {
	j := e.job
	for i := range j.Command.Scratch {
		scratch := &j.Command.Scratch[i]
		b, err := e.lease(scratch.Size)
		if err == nil && scratch.Sink != nil {
			err = e.call(func() error {
				return e.lane.native.Fill(b.Memory, driver.Span{Hi: len(scratch.Head)}, scratch.Head[:])
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// lease gives the job a block until it is released, or nil for no bytes.
func (e *encoder) lease(size int) (b *mem.Block, err error) {
	if size > 0 {
		// A graph need not change if its scratch stays put.
		if b = e.job.Sequence.lastLease(len(e.job.Leases)); !e.pump.pool.Retake(b, size) {
			if b, e.err = e.pump.alloc(size, e.pump.relieve); e.err != nil {
				return nil, e.err
			}
		}
		e.pump.Scratch.Add(b.Size)
	}
	e.job.Leases = append(e.job.Leases, b)
	return b, nil
}

// replica returns that of an access which is not empty, with its block.
func (e *encoder) replica(access int) (*replica, error) {
	r := e.job.replicas[access]
	_, e.err = r.allocate(e.pump.Engine, e.pump.relieve)
	return r, e.err
}

// write makes a call that changes the command's buffers.
func (e *encoder) write(f func() error) error {
	err := e.call(f)
	if err == nil {
		e.job.Touched = true
	}
	return err
}

func (e *encoder) copy() error {
	c := e.job.Command
	dst, err := e.replica(c.Dst)
	if err != nil {
		return err
	}
	src, err := e.replica(c.Src)
	if err != nil {
		return err
	}
	return e.write(func() error { return c.CopyOn(e.lane.native, dst.memory(), src.memory()) })
}

func (e *encoder) fill() error {
	c := e.job.Command
	r, err := e.replica(c.Dst)
	if err != nil {
		return err
	}
	for run := range c.Accesses[c.Dst].Buffer.Runs() {
		if err := e.write(func() error { return e.lane.native.Fill(r.memory(), run, c.Pattern) }); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) nativeTask() error {
	j := e.job
	memory := make([]uintptr, len(j.replicas))
	for i, r := range j.replicas {
		if r != nil {
			if _, err := e.replica(i); err != nil {
				return err
			}
			memory[i] = r.memory().Native()
		}
	}
	e.pump.fenceAll() // the task may take its time
	j.Touched = true
	return j.Owner.RunNative(port.NewNative(e.lane.native, j.Command, memory))
}

func (e *encoder) launches(fence bool) error {
	j, l := e.job, e.lane
	all := j.Command.Launches
	if len(all) > 1 {
		e.markStart()
	}
	for i := range all {
		if err := e.bind(&all[i]); err != nil {
			return err
		}
		copiesBack := slices.ContainsFunc(e.staged, func(s staged) bool { return s.written })
		if len(all) == 1 && copiesBack {
			e.markStart()
		}
		if l.launches >= driver.MaxUnfenced {
			e.pump.fence(l, l.issued)
		}
		if err := e.run(fence && i == len(all)-1 && !copiesBack, len(all) == 1); err != nil {
			return err
		}
		if err := e.unstage(); err != nil {
			return err
		}
	}
	return nil
}

// run enqueues the launch that bind has made, and perhaps its own fence.
func (e *encoder) run(fence, only bool) error {
	j, l := e.job, e.lane
	var native driver.Fence
	var before time.Duration
	err := e.write(func() (err error) {
		if j.Timed {
			before = observe.Now()
		}
		native, err = l.native.Launch(&e.launch, fence)
		return err
	})
	if l.launches++; err != nil || !fence {
		return err
	}
	f := e.pump.flush(l, native, l.issued+1)
	if j.Timed {
		f.starts, f.ends, f.before, f.after = only, true, before, observe.Now()
	}
	return nil
}
