package engine

import (
	"github.com/sluice/sluice/internal/fair"
	"github.com/sluice/sluice/internal/mem"
)

// maxMoving bounds the transfers that are under way in one direction.
const maxMoving = 8

// A mover does a device's transfers in one direction, on lanes and goroutines of its own, so that
// they overlap kernels and the other direction. Its calls block, so no driver ever holds Go memory
// that we are not waiting for. A queue has one transfer under way at a time, and queues take turns.
// The engine's lock guards it.
type mover struct {
	engine   *Engine
	from, to mem.Places

	ready   fair.Queue[*Transfer]
	lines   map[*Queue]*transferLine
	started int     // goroutines
	idle    []*bell // of those that rest
}

type transferLine struct {
	fair.Line[*Transfer]
	transfers int // in it, or under way
}

func (m *mover) init(e *Engine, from, to mem.Places) {
	m.engine, m.from, m.to, m.lines = e, from, to, map[*Queue]*transferLine{}
}

func (m *mover) pushLocked(t *Transfer) (woke bool) {
	if t.line = m.lines[t.Queue]; t.line == nil {
		if t.line = new(transferLine); t.Queue != nil {
			t.line.Priority, m.lines[t.Queue] = t.Queue.jobs.Priority, t.line
		}
	}
	m.ready.Push(&t.line.Line, t)
	m.engine.running++
	t.line.transfers++
	return t.line.transfers == 1 && m.wakeLocked()
}

func (m *mover) wakeLocked() (woke bool) {
	if last := len(m.idle) - 1; last >= 0 {
		b := m.idle[last]
		m.idle = m.idle[:last]
		return b.ring()
	}
	if m.started == maxMoving {
		return false
	}
	m.started++
	m.engine.goroutines.Go(m.run)
	return true
}

func (m *mover) run() {
	e, bell := m.engine, newBell()
	e.mu.Lock()
	defer e.mu.Unlock()
	for m.ready.Len() > 0 || !e.stopped {
		if m.ready.Len() > 0 {
			m.serveLocked(m.ready.Pop())
			continue
		}
		m.idle = append(m.idle, &bell)
		e.restLocked(&bell)
	}
}

// serveLocked takes a transfer through one segment, and lets go of the lock while it does.
func (m *mover) serveLocked(t *Transfer) {
	e, line, s := m.engine, t.line, t.segment
	if m.ready.Hold(&line.Line); s != nil {
		e.unlocked(func() { t.run(e) })
		if e.noticeLocked(t.Err); t.evicts {
			e.pager.evictedLocked(t)
		}
		t.rest.Lo = s.span.Hi
		e.passTurnLocked(s)
	}
	if s != nil && e.staleSegmentLocked(t) != nil {
		e.admitLocked(t)
	} else {
		more := line.transfers > 1
		e.unlocked(func() { stepAside(t.Done(t) && !more) })
	}
	m.ready.Resume(&line.Line)
	if line.transfers--; line.transfers == 0 {
		delete(m.lines, t.Queue)
	}
	e.running--
}
