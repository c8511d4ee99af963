package engine

import (
	"slices"

	"github.com/sluice/sluice/internal/fair"
)

// OpenCL leaves it undefined for two queues to use one allocation at once, if either writes,
// even in disjoint parts. So once a segment is used in parts, its users take turns, in the
// order that they become ready. A command's turn lasts until it is in a lane, behind the
// commands that it conflicts with in that sense. A transfer waits for those to end, and keeps its
// turn until it has ended itself. Transfers take turns with each other on any segment.

// turns is the state of that for one segment. The engine's lock guards it.
type turns struct {
	inParts bool
	taken   bool
	holder  *Job     // if it is a job that has taken it
	wrote   Ticket   // the last command that writes
	read    []Ticket // the last since then on each lane
	waiting []contender
}

// A contender is a job or a transfer.
type contender struct {
	job      *Job
	transfer *Transfer
}

// conflicts appends the commands that a use must come after.
func (t *turns) conflicts(list []Ticket, writes bool) []Ticket {
	if list = append(list, t.wrote); writes {
		return append(list, t.read...)
	}
	return list
}

// takeTurnsLocked takes a job's turn on all its segments. If one is taken, it takes none and
// returns false, and the job will be ready again later.
func (e *Engine) takeTurnsLocked(j *Job) bool {
	for i, s := range j.segments {
		if s == nil {
			continue
		}
		a := &j.Command.Accesses[i]
		if s.inParts = s.inParts || a.Span != s.span || a.Buffer.Box != nil; s.inParts && s.taken {
			s.waiting = append(s.waiting, contender{job: j})
			return false
		}
	}
	for i, s := range j.segments {
		if s != nil && s.inParts {
			s.taken, s.holder, j.After = true, j, s.conflicts(j.After, j.Command.Accesses[i].Mode.Writes())
			j.writes = append(j.writes, j.Command.Accesses[i].Mode.Writes())
		} else {
			j.writes = append(j.writes, false)
		}
	}
	return true
}

// endTurnsLocked ends the turns of a job. If it is not ordered, it failed before it could be
// put behind the commands that came before it.
func (e *Engine) endTurnsLocked(j *Job, ordered bool) {
	for i, s := range j.segments {
		switch {
		case s == nil || s.holder != j || !ordered:
		case j.writes[i]:
			s.wrote, s.read = j.Ticket, s.read[:0]
		default:
			s.read = append(slices.DeleteFunc(s.read, func(t Ticket) bool { return t.lane == j.Ticket.lane }), j.Ticket)
		}
	}
	for _, s := range j.segments {
		if s != nil && s.holder == j {
			e.passTurnLocked(s)
		}
	}
	j.writes = j.writes[:0]
}

// passTurnLocked gives up a turn, and lets those who wait try for it.
func (e *Engine) passTurnLocked(s *segment) {
	for s.taken, s.holder = false, nil; !s.taken && len(s.waiting) > 0; {
		if next := fair.Shift(&s.waiting); next.job != nil {
			e.readyLocked(next.job)
		} else {
			e.admitLocked(next.transfer)
		}
	}
	if s.pins == 0 && s.use != nil {
		e.pager.wakeLocked()
	}
}

// admitLocked gives a transfer that has waited for its turn back to its mover, unless it has to wait again. It has
// had its place in its queue's line already, and others may now be waiting for it.
func (e *Engine) admitLocked(t *Transfer) (woke bool) {
	return e.takeTurnLocked(t) && t.mover.pushLocked(t, nil)
}

// takeTurnLocked reports whether a transfer can run now, in the next segment that it has anything to do in, or
// has nothing left to do. If not, it is waiting for its turn there, or has that and is waiting for commands to end.
func (e *Engine) takeTurnLocked(t *Transfer) bool {
	if !t.hasTurn {
		if !t.evicts {
			t.segment = e.staleSegmentLocked(t)
		}
		switch s := t.segment; {
		case s == nil:
			return true
		case s.taken:
			s.waiting = append(s.waiting, contender{transfer: t})
			return false
		}
		t.hasTurn, t.segment.taken = true, true
	}
	var few [4]Ticket
	for _, before := range t.segment.conflicts(few[:0], !t.Download) {
		if !before.passedLocked() {
			before.lane.transfers = append(before.lane.transfers, t)
			return false
		}
	}
	return true
}

// staleSegmentLocked returns the first that a transfer has yet to move something of, or nil.
func (e *Engine) staleSegmentLocked(t *Transfer) *segment {
	if t.Err != nil || t.rest.Len() <= 0 {
		return nil
	}
	for _, s := range e.replicas[t.Buffer].overlapping(t.rest) {
		if stale := slices.Concat(t.stale(s)); len(stale) > 0 {
			s.inParts = s.inParts || stale[0].Width < s.span.Len() // commands may be using whatever it leaves out
			return s
		}
	}
	return nil
}
