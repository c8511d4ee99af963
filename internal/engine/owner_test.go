package engine_test

import (
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/port"
)

// A job is its own engine.Owner, and records what it is told.
type job struct {
	engine.Job
	rig       *rig
	follows   []*job // These must have been enqueued before it is issued.
	abandoned bool
	watched   bool

	claimed chan struct{} // if it only claims

	calls   []string
	ticket  engine.Ticket
	err     error
	lost    *fault.Fault
	touched bool
	ended   chan struct{}
}

func (j *job) Claimed() (woke bool) {
	switch {
	case j.claimed != nil:
		close(j.claimed)
	case j.Err != nil || j.Lost != nil:
		j.Ended()
	default:
		j.rig.Submit(&j.Job)
	}
	return false
}

func (j *job) Issuing() bool {
	for _, before := range j.follows {
		j.After = append(j.After, before.ticket)
	}
	return !j.abandoned
}

func (j *job) Awaited() (followed, watched bool) { return false, j.watched }

func (j *job) RunNative(n port.Native) error { return j.Command.NativeTask(n) }

func (j *job) Enqueued() (woke bool) {
	j.calls, j.ticket = append(j.calls, "Enqueued"), j.Ticket
	for _, a := range j.Command.Accesses {
		if a.Mode.Writes() {
			a.Store.Memory().Wrote(&a.Buffer.Shape, j.rig.Place)
		}
	}
	return false
}

func (j *job) Ended() (woke bool) {
	j.calls, j.err, j.lost, j.touched = append(j.calls, "Ended"), j.Err, j.Lost, j.Touched
	j.rig.Release(&j.Job)
	close(j.ended)
	return true
}
