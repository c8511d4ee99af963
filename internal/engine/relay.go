package engine

import (
	"fmt"
	"slices"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/hint"
)

// A relay is a goroutine that makes launches for the pump, which meanwhile prepares the next. A
// GPU's driver takes some microseconds over each, and the pump half as long again.
//
// The pump flushes the relay before it uses a lane or a kernel itself. So those still have one caller at a
// time, in the same order, and a job has no fence until its launch is made. If the driver refuses
// that, the job fails as it would by a trap.
type relay struct {
	engine  *Engine
	ring    [8]errand
	started bool
	streak  int // the commands, up to the pump's current one, behind which another was waiting
	_       hint.CacheLine
	given   atomic.Uint32
	work    bell // the relay's
	_       hint.CacheLine
	made    atomic.Uint32
	room    bell // the pump's
}

// A streak of up to this many commands is over before a relay could wake.
const shortStreak = 16

// An errand is a launch, with its own copy of the arguments.
type errand struct {
	job    *Job
	lane   driver.Lane
	launch driver.Launch
	values []byte
}

// follow is told of each command whether another is waiting behind it.
func (r *relay) follow(backlog bool) {
	if backlog {
		r.streak++
	} else {
		r.streak = 0
	}
}

// suits reports whether a job's launch is to be relayed. It must be one that cannot lack memory, since only the
// pump can find more. A driver may put off allocating until the first launch of a kernel, or with a block.
func (r *relay) suits(j *Job) bool {
	return r.streak > shortStreak && r.engine.Spin > 0 && !r.engine.Info.RunsGo &&
		len(j.Command.Launches) == 1 && len(j.Leases) == 0 && j.kernels[0].launched &&
		!slices.ContainsFunc(j.segments, func(s *segment) bool { return s != nil && !s.launched })
}

// note is told of a job that has had its only launch made.
func (*relay) note(j *Job) {
	j.kernels[0].launched = true
	for _, s := range j.segments {
		if s != nil {
			s.launched = true
		}
	}
}

// give has a launch made soon.
func (r *relay) give(j *Job, lane driver.Lane, l *driver.Launch) {
	r.await(uint32(len(r.ring)) - 1)
	next := &r.ring[r.given.Load()%uint32(len(r.ring))]
	args, values := next.launch.Args[:0], next.values[:0]
	args = append(args, l.Args...)
	for i, arg := range args {
		values = append(values, arg.Value...)
		args[i].Value = slices.Clip(values[len(values)-len(arg.Value):])
	}
	*next = errand{j, lane, *l, values}
	next.launch.Args = args
	if r.given.Inc(); !r.started {
		r.started, r.work, r.room = true, newBell(), newBell()
		r.engine.goroutines.Go(r.run)
	}
	r.work.ring()
}

// flush waits until every launch is made.
func (r *relay) flush() { r.await(0) }

// await waits until no more than some launches are left.
func (r *relay) await(left uint32) {
	for r.given.Load()-r.made.Load() > left {
		r.room.wait(r.engine.Spin)
	}
}

// stop ends the goroutine, by giving it an errand with no job.
func (r *relay) stop() {
	if r.started {
		r.give(nil, nil, new(driver.Launch))
	}
}

func (r *relay) run() {
	for made := uint32(0); ; made++ {
		for r.given.Load() == made {
			r.work.wait(r.engine.Spin)
		}
		e := &r.ring[made%uint32(len(r.ring))]
		if e.job == nil {
			return
		}
		if _, err := e.lane.Launch(&e.launch, false); err != nil {
			e.job.refusal = fmt.Errorf("on %s: %w", r.engine.Info.Name, err)
		}
		r.made.Inc()
		r.room.ring()
	}
}
