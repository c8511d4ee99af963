package engine

import (
	"slices"
	"time"

	"github.com/sluice/sluice/internal/driver"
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
	words  []int64     // back the launch's arguments
	staged []staged    // for the current launch
	places []placement // of the current sequence
	value  []byte      // backs a value that has been given an offset
}

// call makes a driver call, twice if memory is short.
func (e *encoder) call(f func() error) error {
	e.pump.relay.flush()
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
	if err := e.beginStreams(); err != nil {
		return err
	}
	if e.job.Sequence != nil {
		return e.sequence()
	}
	if c.Op == port.OpPrefetch {
		return nil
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

func (e *encoder) beginStreams() error {
	for i := range e.job.Command.Scratch {
		if scratch := &e.job.Command.Scratch[i]; scratch.Sink != nil {
			head := scratch.Head[:]
			if err := e.call(func() error { return e.lane.native.Fill(e.job.Leases[i].Memory, driver.Span{Hi: len(head)}, head) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// placeOf returns where the first byte of an access is on the device. That of an empty one is nowhere.
func (e *encoder) placeOf(access int) port.Place {
	s := e.job.segments[access]
	if s == nil {
		return port.Place{}
	}
	return port.Place{Memory: s.block.Memory, Offset: e.job.Command.Accesses[access].Span.Lo - s.span.Lo}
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
	return e.write(func() error { return c.CopyOn(e.lane.native, e.placeOf(c.Dst), e.placeOf(c.Src)) })
}

func (e *encoder) fill() error {
	c := e.job.Command
	at := e.placeOf(c.Dst)
	for run := range c.Accesses[c.Dst].Buffer.Runs(at.Offset) {
		if err := e.write(func() error { return e.lane.native.Fill(at.Memory, run, c.Pattern) }); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) nativeTask() error {
	j := e.job
	places := make([]port.Place, len(j.segments))
	for i := range places {
		places[i] = e.placeOf(i)
	}
	e.pump.relay.flush()
	e.pump.fenceAll() // the task may take its time
	j.Touched = true
	return j.Owner.RunNative(port.NewNative(e.lane.native, j.Command, places))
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
	if !fence && e.pump.relay.suits(j) {
		e.pump.relay.give(j, l.native, &e.launch)
		j.Touched = true
		l.launches++
		return nil
	}
	var native driver.Fence
	var before time.Duration
	err := e.write(func() (err error) {
		if j.Timed {
			before = observe.Now()
		}
		native, err = l.native.Launch(&e.launch, fence)
		return err
	})
	if l.launches++; err != nil {
		return err
	}
	if only {
		e.pump.relay.note(j)
	}
	if !fence {
		return nil
	}
	f := e.pump.flush(l, native, l.issued+1)
	if j.Timed {
		f.starts, f.ends, f.before, f.after = only, true, before, observe.Now()
	}
	return nil
}
