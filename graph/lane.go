package graph

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/hint"
	"github.com/sluice/sluice/internal/port"
)

// A lane is an in-order queue of the driver's, and the commands in flight on it.
// They end as a prefix, when the lane's watcher sees a fence pass.
type lane struct {
	// These are set once.
	device *device
	native driver.Lane
	handle *cleanup.Ref
	index  int
	timed  bool

	issued, done uint64 // positions; only the pump changes issued
	flight       []*node
	quick        bool     // its latest commands took less time than it does to launch them
	fences       []*fence // for the watcher; each stays until it has been waited for
	bell         bell     // the watcher's

	// These are the pump's.
	fresh    []*fence // not yet given to the watcher
	fencedTo uint64
	launches int // since the last fence

	// These are the watcher's, or the pump's while the watcher has no fence.
	traps      map[uint64]driver.Trap // by position, until the command ends
	clock      time.Duration          // the host's minus the device's
	start, end time.Duration          // of the command that is being timed
}

// quickTime is a few launches' worth.
const quickTime = 30 * time.Microsecond

// newLane makes a lane and starts its watcher. It takes the lock.
func (p *pump) newLane(timed bool) (*lane, error) {
	l := &lane{device: p.device, index: len(p.lanes), timed: timed, traps: map[uint64]driver.Trap{}}
	err := retry(p.relieve, func() (err error) {
		l.native, err = p.context.NewLane(timed)
		return err
	})
	if err != nil {
		return nil, err
	}
	l.handle = p.s.native.Add(cleanup.Queue, l.native, p.handle)
	l.bell.init()
	p.s.lock()
	defer p.s.unlock()
	p.lanes = append(p.lanes, l)
	p.s.start(l.watch)
	return l, nil
}

func (l *lane) newFence(native driver.Fence, position uint64) *fence {
	return &fence{position: position, native: native, handle: l.device.s.native.Add(cleanup.Event, native, l.handle)}
}

// watch is the lane's watcher. It is why commands complete and their memory is
// freed even if the program never calls again.
func (l *lane) watch() {
	d, s := l.device, l.device.s
	var ending []*node
	s.lock()
	for len(l.fences) > 0 || !d.stopped {
		if len(l.fences) == 0 {
			d.rest(&l.bell)
			continue
		}
		f := l.fences[0]
		ending = append(ending, l.flight[:min(int(f.position-l.done), len(l.flight))]...)
		s.unlock()
		for _, n := range ending {
			hint.Prefetch(n) // so as to hold the lock for less time later
		}
		ending = emptied(ending)
		start := now()
		err := l.await(f)
		took := now() - start
		s.lock()
		shift(&l.fences)
		l.retire(f.position, took, err)
		if f.handle != nil {
			s.unlockAndYield()
			f.handle.Close()
			s.lock()
		}
	}
	s.unlock()
}

// await waits for a fence, without the lock.
func (l *lane) await(f *fence) error {
	traps, err := f.traps, f.err
	if !f.passed {
		traps, err = f.native.Wait()
	}
	for _, t := range traps {
		if _, known := l.traps[t.Tag]; !known {
			l.traps[t.Tag] = t
		}
	}
	if err != nil {
		return fmt.Errorf("on %s: %w", l.device.info.Name, err)
	}
	if f.starts || f.ends {
		l.readTimes(f)
	}
	return nil
}

// trapError returns the error for a trap of one of a command's launches.
func trapError(c *port.Command, t driver.Trap) error {
	if t.Err != nil {
		return t.Err
	}
	for i := range c.Launches {
		if explain := c.Launches[i].Kernel.(*kernel).explain; explain != nil {
			if err := explain(t); err != nil {
				return err
			}
		}
	}
	if err := port.Traps[t.Code]; err != nil {
		return err
	}
	return fmt.Errorf("the kernel stopped with code %d", t.Code)
}

// readTimes brings a fence's times onto the host's clock. The driver stamped it as
// queued between two readings of ours, which bounds the offset; we move the offset
// no more than those bounds demand, so that a lane's commands stay in order.
func (l *lane) readTimes(f *fence) {
	start, end := now(), now() // the best we have, if the driver will not say
	if !f.passed {
		if queued, from, to, err := f.native.Times(); err == nil && queued > 0 {
			l.clock = min(max(l.clock, f.before-time.Duration(queued)), f.after-time.Duration(queued))
			start, end = l.clock+time.Duration(from), l.clock+time.Duration(to)
		}
	}
	switch {
	case !f.ends:
		l.start = end
	case f.starts:
		l.start, l.end = start, end
	default:
		l.end = end
	}
}

// retire ends the commands up to a position, which took some time to wait for. If the
// driver failed to tell how they went, they all fail.
func (l *lane) retire(position uint64, took time.Duration, err error) {
	d, s := l.device, l.device.s
	if commands := position - l.done; commands > 0 {
		l.quick = took < time.Duration(commands)*quickTime
	}
	var broken *fault
	if d.notice(err); err != nil {
		if broken = d.lost; broken == nil {
			broken = &fault{err: err}
		}
	}
	for len(l.flight) > 0 && l.flight[0].position <= position {
		n := shift(&l.flight)
		if t, ok := l.traps[n.position]; ok {
			if n.err == nil {
				n.err = trapError(n.cmd, t)
			}
			delete(l.traps, n.position)
		}
		if broken != nil {
			n.cause = broken
		}
		if n.timed {
			n.start = min(max(l.start, n.submit), now())
			n.end = min(max(l.end, n.start), now())
		}
		s.deviceWork--
		s.finish(n)
	}
	l.done = position
}
