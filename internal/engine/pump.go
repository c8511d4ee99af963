package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

// A fence and its flush can cost several launches, so commands share one: the last
// of a burst gets it, or one that somebody waits for, or every so many.
const commandsPerFence = driver.MaxUnfenced

// maxLanes bounds the lanes for commands on a device, of each sort: timed or not.
const maxLanes = 4

// A pump is the goroutine that hands commands to the driver, in the order that they become
// ready. It alone uses the device's kernels and lanes, and no lock guards its own fields.
type pump struct {
	*Engine
	unfenced int     // commands since all lanes were last fenced
	after    []*lane // the other lanes that the current command must wait for
	fenced   []*lane // those with fences that their watchers have not been given
	relieve  func()  // reclaims memory
	woke     bool    // it has made a goroutine runnable since it last rested
	encoder  encoder
}

func (p *pump) run() {
	p.encoder.pump = p
	p.relieve = func() {
		p.fenceAll()
		p.reclaim()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.stopped {
		switch {
		case p.unfenced >= commandsPerFence || p.unfenced > 0 && len(p.ready) == 0:
			p.unlocked(p.fenceAll)
		case len(p.garbage) > 0:
			p.unlocked(p.freeGarbage)
		case len(p.ready) > 0:
			p.issuing = shift(&p.ready)
			p.issueLocked(p.issuing)
			p.issuing = nil
		case p.woke:
			p.woke = false
			p.unlocked(func() { stepAside(true) })
		default:
			p.restLocked(&p.bell)
		}
	}
}

// unlocked lets go of the lock for a call.
func (e *Engine) unlocked(f func()) {
	e.mu.Unlock()
	defer e.mu.Lock()
	f()
}

// issueLocked enqueues one command, and lets go of the lock while it does.
func (p *pump) issueLocked(j *Job) {
	j.After, j.Lost, p.inNativeTask = j.After[:0], p.lost, j.Command.NativeTask != nil
	if j.Lost != nil || !j.Owner.Issuing() {
		p.abandonLocked(j)
		return
	}
	if !p.takeTurnsLocked(j) {
		return
	}
	l, more := p.chooseLocked(j), len(p.ready) > 0

	p.mu.Unlock()
	ordered := false
	if l == nil {
		l, j.Err = p.newLane(j.Timed)
	}
	if l != nil {
		j.Ticket, j.Queue.last = Ticket{l, l.issued + 1}, l
		ordered, j.Err = p.encoder.encode(j, l, p.wantsFence(j, more))
	}
	if j.Err != nil {
		j.Err = fmt.Errorf("on %s: %w", p.Info.Name, j.Err)
	} else if j.Owner.Enqueued() {
		p.woke = true
	}
	p.mu.Lock()

	if errors.Is(p.encoder.takeError(), driver.ErrLost) {
		p.noticeLocked(j.Err)
		j.Err, j.Lost = nil, p.lost // one failure, with all the others that it stops
	}
	p.endTurnsLocked(j, ordered)
	if l == nil {
		p.abandonLocked(j)
		return
	}
	l.issued++
	l.flight = append(l.flight, j)
	p.running++
	if l.fencedTo < l.issued || p.unfenced > 0 {
		p.unfenced++
	}
	p.publishLocked()
}

// abandonLocked ends a command that never reached a lane.
func (p *pump) abandonLocked(j *Job) {
	p.unlocked(func() { p.woke = j.Owner.Ended() || p.woke })
}

// chooseLocked returns the lane for a job, or nil for a new one, and notes in p.after which
// others it must wait for. A wait between lanes doubles the cost of a launch, so a command
// joins its dependencies, on the lowest of their lanes so that a graph that is all connected
// ends up on one. Otherwise it takes an idle lane, unless it is small or there is none. Then it
// takes its queue's last.
func (p *pump) chooseLocked(j *Job) (best *lane) {
	p.after = p.after[:0]
	for _, t := range j.After {
		if t.passedLocked() || slices.Contains(p.after, t.lane) {
			continue
		}
		p.after = append(p.after, t.lane)
		if t.lane.timed == j.Timed && (best == nil || t.lane.index < best.index) {
			best = t.lane
		}
	}
	if best != nil {
		p.after = slices.DeleteFunc(p.after, func(l *lane) bool { return l == best })
		return best
	}
	if last := j.Queue.last; last != nil && last.timed == j.Timed && IsSmall(j.Command) {
		return last
	}
	count := 0
	for _, l := range p.lanes {
		if l.timed != j.Timed {
			continue
		}
		if len(l.flight) == 0 {
			return l
		}
		if count++; best == nil || l == j.Queue.last {
			best = l
		}
	}
	if count < maxLanes {
		return nil
	}
	return best
}

// IsSmall reports whether a command has too few items for the device to gain more from
// overlapping it than the driver loses by changing lanes.
func IsSmall(c *port.Command) bool {
	const fewest = 256
	items := 0
	for i := range c.Launches {
		global := c.Launches[i].Global
		items += global[0] * global[1] * global[2]
	}
	return len(c.Launches) > 0 && items < fewest
}

// wantsFence reports whether a job needs a fence of its own: it is timed, or something on
// the host waits for it while other commands follow. The last of a burst gets one when the
// pump runs dry.
func (p *pump) wantsFence(j *Job, more bool) bool {
	if j.Timed || p.unfenced == commandsPerFence-1 {
		return true
	}
	followed, watched := j.Owner.Awaited()
	return (followed || more) && watched
}
