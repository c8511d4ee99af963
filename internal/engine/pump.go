package engine

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/driver"
)

// A fence and its flush can cost several launches, so commands share one: the last
// of a burst gets it, or one that somebody waits for, or every so many.
const commandsPerFence = driver.MaxUnfenced

// A pump is the goroutine that hands commands to the driver, from each queue in
// turn. It alone uses the device's kernels and lanes, and no lock guards its own fields.
type pump struct {
	*Engine
	unfenced int     // commands since all lanes were last fenced
	after    []*lane // the other lanes that the current command must wait for
	fenced   []*lane // those with fences that their watchers have not been given
	relieve  func()  // reclaims memory
	woke     bool    // it has made a goroutine runnable since it last rested
	encoder  encoder
	relay    relay
}

func (p *pump) run() {
	p.encoder.pump, p.relay.engine = p, p.Engine
	defer p.relay.stop()
	p.relieve = func() {
		p.fenceAll()
		p.reclaim()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.stopped {
		switch {
		case p.unfenced >= commandsPerFence || p.unfenced > 0 && p.ready.Len() == 0:
			p.unlocked(p.fenceAll)
		case len(p.garbage) > 0:
			p.unlocked(p.freeGarbage)
		case p.ready.Len() > 0:
			p.issuing = p.ready.Pop()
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
	q := j.Queue
	depth := p.depthLocked(q)
	if q.flying >= depth && !cancelled(j.Cancel) { // it has been outranked since its last command
		p.ready.PushFront(&q.jobs, j)
		p.ready.Hold(&q.jobs)
		return
	}
	j.After, j.Lost, p.inNativeTask = j.After[:0], p.lost, j.Command.NativeTask != nil
	if j.Lost != nil || !j.Owner.Issuing() {
		p.abandonLocked(j)
		return
	}
	if !p.takeTurnsLocked(j) {
		return
	}
	if j.issuedLocked(); depth <= pacedDepth {
		p.pager.wakeLocked()
	}
	l, more := p.chooseLocked(j), p.ready.Len() > 0
	paces := depth == pacedDepth && q.flying%2 == 1 // so that half of them can end while the others run

	p.mu.Unlock()
	ordered := false
	if l == nil {
		l, j.Err = p.newLane(j.Timed)
	}
	if l != nil {
		j.Ticket = Ticket{l, l.issued + 1, q}
		followed, watched := j.Owner.Awaited()
		p.relay.follow(followed || more)
		// The last of a burst needs no fence here, since it gets one when the pump runs dry.
		fence := paces || j.Timed || p.unfenced == commandsPerFence-1 || watched && (followed || more)
		ordered, j.Err = p.encoder.encode(j, l, fence)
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
	l.flight, l.owner, q.last = append(l.flight, j), q, l
	p.takeOffLocked(q)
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
