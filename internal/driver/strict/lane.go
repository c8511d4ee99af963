package strict

import (
	"maps"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/host"
)

// A lane numbers its commands from 1. Each position below counts commands, and
// none is ahead of the one before it.
type lane struct {
	*object
	owner *context
	timed bool
	host  host.Lane // used by the running command alone

	enqueued, flushed, executed int
	observed                    int // known by the caller to be complete
	waited                      int // the position of the last fence waited for

	queue    []command // those not yet started
	running  bool      // a goroutine is working through queue
	after    clock     // what new commands are ordered after, on other lanes
	unfenced int       // launches since the last fence
}

// A clock is a position in each of some lanes.
type clock map[*lane]int

func (c clock) executed() bool {
	for l, position := range c {
		if l.executed < position {
			return false
		}
	}
	return true
}

type command struct {
	after clock
	run   func() // called with the device unlocked
}

func (*lane) Native() (context, device, queue uintptr) { return 0, 0, 0 }

func (l *lane) Release() error { return l.release(func() { delete(l.owner.lanes, l) }) }

func (l *lane) enqueue(c command) {
	l.queue = append(l.queue, c)
	l.enqueued++
	l.usedBy(l, false)
}

// touch notes that the latest command uses m, and reports a race with another lane.
func (l *lane) touch(call string, m *memory, write bool) {
	for other, u := range m.root.uses {
		conflict := u.write
		if write {
			conflict = u.last
		}
		switch {
		case u.last <= other.observed:
			delete(m.root.uses, other)
		case other != l && conflict > max(other.observed, l.after[other]):
			_ = l.device.violate(ErrRace, "%s of %v on %v, and work on %v", call, m, l, other)
		}
	}
	m.usedBy(l, write)
	m.root.usedBy(l, write)
}

// now returns everything that is complete once the latest command is.
func (l *lane) now() clock {
	maps.DeleteFunc(l.after, func(other *lane, position int) bool { return position <= other.observed })
	c := maps.Clone(l.after)
	c[l] = l.enqueued
	return c
}

func (l *lane) flush() {
	l.flushed = l.enqueued
	if !l.running && l.executed < l.flushed {
		l.running = true
		go l.work()
	}
}

// work runs commands until no flushed one is left.
func (l *lane) work() {
	d := l.device
	defer d.lock()()
	for l.executed < l.flushed && !d.lost {
		c := l.queue[0]
		if d.paused || !c.after.executed() {
			d.changed.Wait()
			continue
		}
		l.queue[0], l.queue = command{}, l.queue[1:]
		d.executing++
		d.mu.Unlock()
		c.run()
		d.mu.Lock()
		d.executing--
		l.executed++
		d.changed.Broadcast()
	}
	if d.lost {
		l.queue = nil
	}
	l.running = false
}

// await blocks until the flushed work up to c is complete, which the caller then knows.
func (d *Device) await(call string, c clock) error {
	for !d.lost && !c.executed() {
		d.changed.Wait()
	}
	if d.lost {
		return d.reportLoss(call)
	}
	for l, position := range c {
		l.observed = max(l.observed, position)
	}
	return nil
}

// drain runs the lane until it is empty.
func (l *lane) drain(call string) error {
	l.flush()
	return l.device.await(call, l.now())
}

func (l *lane) Flush() error {
	defer l.device.lock()()
	if err := l.device.enter("Flush", l.object); err != nil {
		return err
	}
	l.device.counts.Flushes++
	l.flush()
	return nil
}

func (l *lane) Finish() ([]driver.Trap, error) {
	defer l.device.lock()()
	if err := l.device.enter("Finish", l.object); err != nil {
		l.owner.drain()
		return nil, err
	}
	l.device.counts.Finishes++
	l.unfenced = 0
	if err := l.drain("Finish"); err != nil {
		return nil, err
	}
	return l.host.Finish()
}
