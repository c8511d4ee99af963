package engine

import (
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/port"
)

// OpenCL leaves it undefined for two queues to use one allocation at once, if either writes,
// even in disjoint parts. So once a replica is used in parts, its users take turns, in the
// order that they become ready. A command's turn lasts until it is in a lane, behind the
// replica's last command. A transfer waits for that command to end, and keeps its turn
// until it has ended itself.

// turns is the state of that for one replica. The engine's lock guards it.
type turns struct {
	inParts bool
	taken   bool
	holder  *Job // if it is a job that has taken it
	last    Ticket
	waiting []contender
}

// A contender is a job or a transfer.
type contender struct {
	job      *Job
	transfer *Transfer
}

func (e *Engine) replicaLocked(b *mem.Buffer) *replica {
	r := e.replicas[b]
	if r == nil {
		r = &replica{buffer: b}
		e.replicas[b] = r
	}
	return r
}

func isImage(a *port.Access) bool { return a.Buffer.Box != nil && a.Buffer.Box.Format != 0 }

// takeTurnsLocked finds a job's replicas, and takes its turn on all of them. If one is taken,
// it takes none and returns false, and the job will be ready again later.
func (e *Engine) takeTurnsLocked(j *Job) bool {
	j.replicas = j.replicas[:0]
	for i := range j.Command.Accesses {
		a := &j.Command.Accesses[i]
		var r *replica
		if a.Span.Len() > 0 && !j.Command.Empty() {
			r = e.replicaLocked(a.Store.Memory())
			r.inParts = r.inParts || a.Span != r.buffer.Whole() || a.Buffer.Box != nil
			if r.taken {
				r.waiting = append(r.waiting, contender{job: j})
				return false
			}
		}
		j.replicas = append(j.replicas, r)
	}
	for _, r := range j.replicas {
		if r != nil && r.inParts {
			r.taken, r.holder, j.After = true, j, append(j.After, r.last)
		}
	}
	return true
}

// endTurnsLocked ends the turns of a job. If it is not ordered, it failed before it could be
// put behind the commands that came before it.
func (e *Engine) endTurnsLocked(j *Job, ordered bool) {
	for _, r := range j.replicas {
		if r == nil || r.holder != j {
			continue
		}
		if ordered {
			r.last = j.Ticket
		}
		e.passTurnLocked(r)
	}
	clear(j.replicas)
}

// passTurnLocked gives up a turn, and lets those who wait try for it.
func (e *Engine) passTurnLocked(r *replica) {
	for r.taken, r.holder = false, nil; !r.taken && len(r.waiting) > 0; {
		if next := shift(&r.waiting); next.job != nil {
			e.readyLocked(next.job)
		} else {
			e.admitLocked(next.transfer)
		}
	}
}

// admitLocked gives a transfer to its mover, as soon as it has its turn.
func (e *Engine) admitLocked(t *Transfer) (woke bool) {
	r := t.replica
	if !r.inParts {
		return t.mover.pushLocked(t)
	}
	if r.taken {
		r.waiting = append(r.waiting, contender{transfer: t})
		return false
	}
	// One that another has made needless must not wait for the commands that use the data.
	data, zeros := t.stale()
	t.hasTurn = len(data)+len(zeros) > 0
	if r.taken = t.hasTurn; t.hasTurn && !r.last.passedLocked() {
		r.last.lane.transfers = append(r.last.lane.transfers, t)
		return false
	}
	return t.mover.pushLocked(t)
}
