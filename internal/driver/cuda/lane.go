package cuda

import (
	"errors"

	"github.com/sluice/sluice/internal/driver"
)

// A lane is a stream that does not wait for the default one.
type lane struct {
	context    *context
	stream     uintptr
	events     eventPool
	clock      *clock      // or nil, if the lane is not timed
	slots      []*trapSlot // of the launches since the last fence
	invocation invocation
}

func (c *context) NewLane(timed bool) (driver.Lane, error) {
	const nonBlocking = 1
	stream, err := get[uintptr](c.call, cuStreamCreate, nonBlocking)
	if err != nil {
		return nil, err
	}
	l := &lane{context: c, stream: stream, events: eventPool{context: c, timed: timed}}
	if timed {
		if l.clock, err = l.newClock(); err != nil {
			return nil, errors.Join(err, l.Release())
		}
	}
	return l, nil
}

func (l *lane) Native() (context, device, queue uintptr) {
	return l.context.id, l.context.device.id, l.stream
}

// Within implements driver.Binder.
func (l *lane) Within(task func() error) error { return l.context.within(task) }

func (l *lane) Launch(launch *driver.Launch, signal bool) (driver.Fence, error) {
	if !signal {
		return nil, l.launch(launch)
	}
	f, err := l.newFence()
	if err != nil {
		return nil, err
	}
	if l.clock != nil {
		f.start, err = l.record()
	}
	if err == nil {
		err = l.launch(launch)
	}
	if err == nil {
		err = l.settle(lost(l.signal(f))) // too late to fail as if nothing had been enqueued
	}
	if err != nil {
		return nil, errors.Join(err, f.Release())
	}
	return f, nil
}

func (l *lane) Mark() (driver.Fence, error) {
	f, err := l.newFence()
	if err != nil {
		return nil, err
	}
	if err := l.signal(f); err != nil {
		return nil, errors.Join(err, f.Release())
	}
	return f, nil
}

func (l *lane) After(other driver.Fence) error {
	return l.context.quick(cuStreamWaitEvent, l.stream, other.(*fence).done.id, 0)
}

// Flush has nothing to do. Where the driver holds work back, as on Windows, it starts that when
// the fence is waited for.
func (*lane) Flush() error { return nil }

func (l *lane) Finish() ([]driver.Trap, error) {
	if err := l.drain(); err != nil {
		return nil, err
	}
	traps := l.context.traps.collect(l.slots)
	l.slots = l.slots[:0]
	return traps, nil
}

// drain blocks until the lane is empty. Traps stay pending.
func (l *lane) drain() error { return lost(l.context.quick(cuStreamSynchronize, l.stream)) }

// settle ends work of several calls. If one was refused it waits for the others, so that a failure leaves
// nothing running.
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
	_, err := l.Finish()
	if l.clock != nil {
		l.events.drop(l.clock.event)
	}
	return errors.Join(released(err), l.events.release(), released(l.context.call(cuStreamDestroy, l.stream)))
}
