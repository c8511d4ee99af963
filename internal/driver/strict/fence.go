package strict

import "github.com/sluice/sluice/internal/driver"

type fence struct {
	*object
	lane   *lane
	at     clock
	host   driver.Fence // set by the fence's command
	waited bool
}

// signal enqueues run, and returns a fence behind it.
func (l *lane) signal(run func() (driver.Fence, error)) *fence {
	f := &fence{object: l.device.newObject(fenceKind, l.object), lane: l}
	l.enqueue(command{run: func() { f.host, _ = run() }}) // valid work never fails on the host
	f.at = l.now()
	f.usedBy(l, false)
	l.unfenced = 0
	return f
}

func (l *lane) Mark() (driver.Fence, error) {
	defer l.device.lock()()
	if err := l.device.enter("Mark", l.object); err != nil {
		return nil, err
	}
	return l.signal(l.host.Mark), nil
}

func (l *lane) After(other driver.Fence) error {
	d := l.device
	defer d.lock()()
	if err := d.enter("After", l.object, baseOf(other)); err != nil {
		return err
	}
	f := other.(*fence)
	if f.lane == l {
		return d.violate(ErrInvalid, "After on %v for its own %v", l, f)
	}
	f.needFlush("After")
	l.enqueue(command{after: f.at, run: func() {}})
	f.usedBy(l, false)
	for earlier, position := range f.at {
		l.after[earlier] = max(l.after[earlier], position)
	}
	return nil
}

// needFlush reports a fence on which a real driver might hang, and flushes it.
func (f *fence) needFlush(call string) {
	if f.at[f.lane] > f.lane.flushed {
		_ = f.device.violate(ErrUnflushed, "%s for %v of %v", call, f, f.lane)
		f.lane.flush()
	}
}

func (f *fence) Wait() ([]driver.Trap, error) {
	d, l := f.device, f.lane
	defer d.lock()()
	if err := d.enter("Wait", f.object); err != nil {
		l.owner.drain()
		return nil, err
	}
	f.needFlush("Wait")
	if f.at[l] <= l.waited {
		_ = d.violate(ErrInvalid, "Wait for %v twice, or after a later fence of %v", f, l)
	}
	l.waited = max(l.waited, f.at[l])
	if err := d.await("Wait", f.at); err != nil {
		return nil, err
	}
	f.waited = true
	return f.host.Wait()
}

func (f *fence) Times() (queued, start, end int64, err error) {
	d := f.device
	defer d.lock()()
	if err := d.enter("Times", f.object); err != nil {
		return 0, 0, 0, err
	}
	if !f.waited || !f.lane.timed {
		return 0, 0, 0, d.violate(ErrInvalid, "Times of %v before Wait, or on a lane that is not timed", f)
	}
	return f.host.Times()
}
