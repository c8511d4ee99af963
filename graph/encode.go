package graph

import (
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

// An encoder turns one command at a time into calls on a lane. It is part of the
// pump, and runs without the lock.
type encoder struct {
	pump *pump
	node *node
	lane *lane
	err  error // the driver's last

	launch driver.Launch
	words  []int64  // back the launch's arguments
	staged []staged // for the current launch
}

// call makes a driver call, twice if memory is short.
func (e *encoder) call(f func() error) error {
	e.err = retry(e.pump.relieve, f)
	return e.err
}

// lost returns, once, an error of the driver's that says the device is lost.
func (e *encoder) lost() error {
	err := e.err
	if e.err = nil; err != nil && errors.Is(err, driver.ErrLost) {
		return err
	}
	return nil
}

// encode enqueues n on l, and then a fence if one is wanted. Even after an error
// some of it may be in the lane.
func (e *encoder) encode(n *node, l *lane, fence bool) error {
	e.node, e.lane = n, l
	position := l.issued + 1
	err := e.waitForOtherLanes()
	if err == nil && !isEmpty(n.cmd) {
		err = e.command(fence)
	}
	if (fence || err != nil) && l.fencedTo < position {
		before := now()
		f := e.pump.fence(l, position)
		f.starts, f.ends, f.before, f.after = n.timed && !n.touched, n.timed, before, now()
	}
	e.node = nil
	return err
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
		e.node.held = append(e.node.held, f.handle)
		if err := e.call(func() error { return e.lane.native.After(f.native) }); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) command(fence bool) error {
	c := e.node.cmd
	if err := e.leaseScratch(); err != nil {
		return err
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
	if e.node.timed {
		before := now()
		f := e.pump.fence(e.lane, e.lane.issued)
		f.starts, f.before, f.after = true, before, now()
	}
}

func (e *encoder) leaseScratch() error {
	n := e.node
	for i := range n.cmd.Scratch {
		scratch := &n.cmd.Scratch[i]
		b, err := e.lease(scratch.Size)
		if err == nil && scratch.Sink != nil {
			err = e.call(func() error {
				return e.lane.native.Fill(b.memory, driver.Span{Hi: len(scratch.Head)}, scratch.Head[:])
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) lease(size int) (b *block, err error) {
	b, e.err = e.pump.lease(e.node, size, e.pump.relieve)
	return b, e.err
}

func (e *encoder) replica(a *port.Access) (r *replica, err error) {
	r, e.err = e.pump.replicaOf(a.Store.(*store), e.pump.relieve)
	return r, e.err
}

// write makes a call that changes the command's buffers.
func (e *encoder) write(f func() error) error {
	err := e.call(f)
	if err == nil {
		e.node.touched = true
	}
	return err
}

func (e *encoder) copy() error {
	c := e.node.cmd
	dst, err := e.replica(&c.Accesses[c.Dst])
	if err != nil {
		return err
	}
	src, err := e.replica(&c.Accesses[c.Src])
	if err != nil {
		return err
	}
	return e.write(func() error { return copyOn(e.lane.native, c, dst.block.memory, src.block.memory) })
}

// copyOn enqueues a copy command, given the memory of its stores.
func copyOn(lane driver.Lane, c *port.Command, dst, src driver.Memory) error {
	return lane.Copy(
		driver.Place{Memory: dst, Offset: c.Accesses[c.Dst].Span.Lo, RowPitch: c.Pitch[0][0], SlicePitch: c.Pitch[0][1]},
		driver.Place{Memory: src, Offset: c.Accesses[c.Src].Span.Lo, RowPitch: c.Pitch[1][0], SlicePitch: c.Pitch[1][1]},
		c.Box)
}

func (e *encoder) fill() error {
	c := e.node.cmd
	a := &c.Accesses[c.Dst]
	r, err := e.replica(a)
	if err != nil {
		return err
	}
	for run := range a.Buffer.Runs() {
		if err := e.write(func() error { return e.lane.native.Fill(r.block.memory, run, c.Pattern) }); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) nativeTask() error {
	n := e.node
	memory := make([]uintptr, len(n.cmd.Accesses))
	for i := range n.cmd.Accesses {
		if a := &n.cmd.Accesses[i]; a.Span.Len() > 0 {
			r, err := e.replica(a)
			if err != nil {
				return err
			}
			memory[i] = r.block.memory.Native()
		}
	}
	e.pump.fenceAll() // the task may take its time
	n.touched = true
	native := port.NewNative(e.lane.native, n.cmd, memory)
	result := make(chan error, 1)
	go protect(func() error { return n.cmd.NativeTask(native) }, func(err error) { result <- err })
	return <-result
}

func (e *encoder) launches(fence bool) error {
	n, l := e.node, e.lane
	all := n.cmd.Launches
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
		if l.launches == driver.MaxUnfenced {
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
	n, l := e.node, e.lane
	var native driver.Fence
	var before time.Duration
	err := e.write(func() (err error) {
		if n.timed {
			before = now()
		}
		native, err = l.native.Launch(&e.launch, fence)
		return err
	})
	if l.launches++; err != nil || !fence {
		return err
	}
	f := e.pump.flush(l, native, l.issued+1)
	if n.timed {
		f.starts, f.ends, f.before, f.after = only, true, before, now()
	}
	return nil
}
