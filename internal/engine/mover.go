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
	queue     *Queue
	transfers int // in it, or under way
}

func (m *mover) init(e *Engine, from, to mem.Places) {
	m.engine, m.from, m.to, m.lines = e, from, to, map[*Queue]*transferLine{}
}

// pushLocked puts a transfer in the line of a queue, or for nil in one of its own.
func (m *mover) pushLocked(t *Transfer, q *Queue) (woke bool) {
	if t.line = m.lines[q]; t.line == nil {
		if t.line = (&transferLine{queue: q}); q != nil {
			t.line.Priority, m.lines[q] = q.jobs.Priority, t.line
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

// serveLocked takes a transfer as far as it can go, and lets go of the lock while it does.
func (m *mover) serveLocked(t *Transfer) {
	e, line := m.engine, t.line
	m.ready.Hold(&line.Line)
	for e.takeTurnLocked(t) {
		s := t.segment
		if s == nil {
			more := line.transfers > 1
			e.unlocked(func() { stepAside(t.Done(t) && !more) })
			break
		}
		e.unlocked(func() { t.run(e) })
		if e.noticeLocked(t.Err); t.evicts {
			e.pager.evictedLocked(t)
		}
		t.rest.Lo, t.segment, t.hasTurn = s.span.Hi, nil, false
		e.passTurnLocked(s)
	}
	m.ready.Resume(&line.Line)
	if line.transfers--; line.transfers == 0 {
		delete(m.lines, line.queue)
	}
	e.running--
}
