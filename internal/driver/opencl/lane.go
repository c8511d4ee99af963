package opencl

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
)

// A lane is an in-order command queue.
type lane struct {
	context *context
	queue   uintptr
	timed   bool

	tables  []*trapTable
	batch   batch      // the trap slots given out since the last fence
	signals signalHold // held while a launch since the last fence may compile
	scratch *memory    // for copies that OpenCL cannot do in one step; made on first use

	// Calls take the addresses of these fields, since locals would be allocated.
	global, group [3]int
	origins       [2][3]int
	region        [3]int
	pattern       [maxPattern]byte
}

func (l *lane) Native() (context, device, queue uintptr) {
	return l.context.id, l.context.device.id, l.queue
}

func (l *lane) Launch(launch *driver.Launch, signal bool) (driver.Fence, error) {
	k := launch.Kernel.(*kernel)
	traps, err := k.bind(launch.Args, l)
	if err != nil {
		return nil, err
	}
	if k.isNew(launch) {
		l.signals.hold()
	}
	var f *fence
	var event uintptr
	if signal {
		f = &fence{queue: l.queue}
		// Events are dear, and the read of the traps will have its own.
		if l.timed || !traps && l.batch.empty() {
			event = ffi.Addr(&f.operation)
		}
	}
	l.global, l.group = launch.Global, launch.Group
	err = clEnqueueNDRangeKernel.call(l.queue, k.id, uintptr(launch.Dims), 0, ffi.Addr(&l.global), ffi.Addr(&l.group), 0, 0, event)
	if err != nil {
		return nil, fmt.Errorf("kernel %q: %w", k.name, err)
	}
	if traps {
		l.batch.add(launch.Tag)
	}
	if !signal {
		return nil, nil
	}
	if l.batch.empty() {
		f.done = f.operation
	} else if l.batch.read(l.queue, nonBlocking, ffi.Addr(&f.done)) != nil {
		f.done = 0 // too late to fail, with the kernel enqueued: Wait will read
	}
	return l.handOver(f), nil
}

func (l *lane) Mark() (driver.Fence, error) {
	f := &fence{queue: l.queue}
	var err error
	if l.batch.empty() {
		err = clEnqueueMarkerWithWaitList.call(l.queue, 0, 0, ffi.Addr(&f.done))
	} else {
		err = l.batch.read(l.queue, nonBlocking, ffi.Addr(&f.done))
	}
	if err != nil {
		return nil, err
	}
	f.operation = f.done
	return l.handOver(f), nil
}

// handOver makes f answer for the launches since the previous fence.
func (l *lane) handOver(f *fence) *fence {
	f.batch = l.batch.take()
	f.signals, l.signals = l.signals, false
	return f
}

func (l *lane) After(other driver.Fence) error {
	f := other.(*fence)
	if f.done == 0 {
		return finish(f.queue)
	}
	return clEnqueueBarrierWithWaitList.call(l.queue, 1, ffi.Addr(&f.done), 0)
}

func (l *lane) Flush() error { return clFlush.call(l.queue) }

func (l *lane) Finish() ([]driver.Trap, error) {
	if l.batch.empty() {
		return nil, l.drain()
	}
	defer l.signals.release()
	if err := l.batch.read(l.queue, blocking, 0); err != nil { // which comes after all else
		return nil, l.settle(err)
	}
	b := l.batch.take()
	return b.collect(), nil
}

func finish(queue uintptr) error { return lost(clFinish.call(queue)) }

// drain blocks until the lane is empty. Traps stay pending.
func (l *lane) drain() error {
	defer l.signals.release()
	return finish(l.queue)
}

// settle ends work of several commands. If one was refused it waits for the
// others, so that a failure leaves nothing running.
func (l *lane) settle(err error) error {
	if err == nil {
		return nil
	}
	if fatal := l.drain(); fatal != nil {
		return fatal
	}
	return err
}

func (l *lane) Release() error {
	var err error
	if len(l.tables) > 0 || l.scratch != nil {
		err = l.drain() // the caller cannot know when these were last used
	}
	l.signals.release()
	for _, t := range l.tables {
		err = errors.Join(err, t.release())
	}
	if l.scratch != nil {
		err = errors.Join(err, l.scratch.Release())
	}
	return errors.Join(err, clReleaseCommandQueue.call(l.queue))
}
