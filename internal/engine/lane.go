package engine

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/fair"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/observe"
)

// A lane is an in-order queue of the driver's, and the commands in flight on it.
// They end as a prefix, when the lane's watcher sees a fence pass.
type lane struct {
	// These are set once.
	engine *Engine
	native driver.Lane
	handle *cleanup.Ref
	index  int
	timed  bool

	// The engine's lock guards these. Only the pump changes issued.
	// Commands up to the position passed are off the device, and those up to done have been told so.
	issued, passed, done uint64
	flight               []*Job
	owner                *Queue      // of its last command
	fences               []*fence    // for the watcher
	transfers            []*Transfer // that wait for a command here to end
	bell                 bell        // the watcher's

	// These are the pump's.
	fresh    []*fence // not yet given to the watcher
	fencedTo uint64
	launches int // since the last fence

	// These are the watcher's.
	ending     []*Job
	traps      map[uint64][]driver.Trap // by position, until the command ends
	clock      time.Duration            // the host's minus the device's
	start, end time.Duration            // of the command that is being timed
}

// newLane makes a lane and starts its watcher.
func (p *pump) newLane(timed bool) (*lane, error) {
	l := &lane{engine: p.Engine, index: len(p.lanes), timed: timed, bell: newBell(), traps: map[uint64][]driver.Trap{}}
	err := retry(p.relieve, func() (err error) {
		l.native, err = p.context.NewLane(timed)
		return err
	})
	if err != nil {
		return nil, err
	}
	l.handle = p.Tree.Add(cleanup.Queue, l.native, p.handle)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lanes = append(p.lanes, l)
	p.goroutines.Go(l.watch)
	return l, nil
}

// watch is the lane's watcher. It is why commands complete and their memory is freed even
// if the program never calls again.
func (l *lane) watch() {
	e := l.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	for len(l.fences) > 0 || !e.stopped {
		if len(l.fences) == 0 {
			e.restLocked(&l.bell)
			continue
		}
		f := fair.Shift(&l.fences)
		e.unlocked(func() {
			stepAside(l.retire(f.position, l.await(f)))
			f.handle.Close()
		})
	}
}

// await waits for a fence.
func (l *lane) await(f *fence) error {
	traps, err := f.traps, f.err
	if !f.passed {
		traps, err = f.native.Wait()
	}
	for _, t := range traps {
		l.traps[t.Tag>>launchBits] = append(l.traps[t.Tag>>launchBits], t)
	}
	if err != nil {
		return fmt.Errorf("on %s: %w", l.engine.Info.Name, err)
	}
	if f.starts || f.ends {
		l.readTimes(f)
	}
	return nil
}

// readTimes brings a fence's times onto the host's clock. The driver stamped it as
// queued between two readings of ours, which bounds the offset; we move the offset
// no more than those bounds demand, so that a lane's commands stay in order.
func (l *lane) readTimes(f *fence) {
	start, end := observe.Now(), observe.Now() // the best we have, if the driver will not say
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

// retire ends the commands up to a position. If the driver failed to tell how they went,
// they all fail.
func (l *lane) retire(position uint64, err error) (woke bool) {
	e := l.engine
	e.mu.Lock()
	var broken *fault.Fault
	if e.noticeLocked(err); err != nil {
		broken = cmp.Or(e.lost, fault.New(err))
	}
	for len(l.flight) > 0 && l.flight[0].Ticket.position <= position {
		j := fair.Shift(&l.flight)
		l.ending = append(l.ending, j)
		if e.noticeLocked(j.refusal); errors.Is(j.refusal, driver.ErrLost) {
			j.Lost = e.lost
		} else if j.refusal != nil {
			j.Err = j.refusal
		}
		e.landLocked(j.Queue)
		for len(j.held) > 0 { // before the end of the job lets a buffer's memory be used again
			e.discardLocked(fair.Shift(&j.held).Drop)
		}
	}
	l.passed = position
	transfers := l.transfers
	l.transfers = nil
	for _, t := range transfers {
		woke = e.admitLocked(t) || woke
	}
	if e.ready.Len() > 0 {
		woke = e.wakePumpLocked() || woke
	}
	e.mu.Unlock()

	for _, j := range l.ending {
		if traps, ok := l.traps[j.Ticket.position]; ok {
			j.trapped(traps)
			delete(l.traps, j.Ticket.position)
		}
		j.Lost, j.Start, j.End = cmp.Or(j.Lost, broken), l.start, l.end
		woke = j.Owner.Ended() || woke
	}
	clear(l.ending)

	e.mu.Lock()
	defer e.mu.Unlock()
	e.running -= len(l.ending)
	l.ending, l.done = l.ending[:0], position
	e.retired.Broadcast()
	return woke
}
