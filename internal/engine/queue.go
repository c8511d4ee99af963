package engine

import (
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/fair"
)

// What has gone to the driver can be neither taken back nor overtaken. So a queue that may be
// cancelled, or that another outranks, is paced: only a few of its commands are there at once. While
// commands of a higher priority are there too, it has just one, and rests after each.
const (
	pacedDepth = 4
	// restFactor is how many times as long a queue rests as its last command took.
	restFactor = 4
)

// A Queue is what an engine remembers of one of a program's queues. The engine's lock guards it.
type Queue struct {
	jobs        fair.Line[*Job] // that are ready for the pump
	cancellable bool
	last        *lane
	flying      int       // its commands in lanes
	since       time.Time // it has had some, if it is outranked
	rest        *time.Timer

	claims  []*Job // that wait for the pager, in order
	ahead   int    // its claims that have been granted, and wait for the pump
	loading int    // its claims that got a new segment
}

// Init is called before a queue's first use.
func (q *Queue) Init(priority fair.Priority, cancellable bool) {
	q.jobs.Priority, q.cancellable = priority, cancellable
}

// byRank counts something for each priority.
type byRank [fair.Ranks]int

func (c *byRank) of(q *Queue) *int { return &c[q.jobs.Priority.Rank()] }

// above reports whether there is any of a higher priority than a queue's.
func (c *byRank) above(q *Queue) bool {
	return slices.ContainsFunc(c[:q.jobs.Priority.Rank()], func(n int) bool { return n > 0 })
}

// Attach counts a queue that has been opened.
func (e *Engine) Attach(q *Queue) {
	e.mu.Lock()
	defer e.mu.Unlock()
	*e.open.of(q)++
	e.queues++
}

// Detach counts a queue that has been closed.
func (e *Engine) Detach(q *Queue) {
	e.mu.Lock()
	defer e.mu.Unlock()
	*e.open.of(q)--
}

// depthLocked returns how many of a queue's commands may be with the driver.
func (e *Engine) depthLocked(q *Queue) int {
	switch {
	case q.rest != nil:
		return 0
	case e.flying.above(q):
		return 1
	case q.cancellable || e.open.above(q):
		return pacedDepth
	}
	return math.MaxInt
}

// paceLocked lets the pump have a queue's commands only while it may issue one.
func (e *Engine) paceLocked(q *Queue) {
	if q.flying < e.depthLocked(q) {
		e.ready.Resume(&q.jobs)
	} else {
		e.ready.Hold(&q.jobs)
	}
}

// takeOffLocked counts a command that has gone to a lane.
func (e *Engine) takeOffLocked(q *Queue) {
	if q.flying++; q.flying == 1 {
		if q.since = (time.Time{}); e.flying.above(q) {
			q.since = time.Now()
		}
	}
	*e.flying.of(q)++
	e.paceLocked(q)
}

// landLocked counts a command that has ended, and lets the queues go on that were waiting for that.
func (e *Engine) landLocked(q *Queue) {
	q.flying--
	*e.flying.of(q)--
	if q.flying == 0 && !q.since.IsZero() && e.flying.above(q) {
		e.resting = append(e.resting, q)
		q.rest = time.AfterFunc(restFactor*time.Since(q.since), func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.rouseLocked(func(other *Queue) bool { return other == q })
			e.wakePumpLocked()
		})
	}
	if e.paceLocked(q); *e.flying.of(q) == 0 {
		e.rouseLocked(func(other *Queue) bool { return !e.flying.above(other) })
	}
}

// rouseLocked ends the rests of some queues.
func (e *Engine) rouseLocked(which func(*Queue) bool) {
	e.resting = slices.DeleteFunc(e.resting, func(q *Queue) bool {
		if which(q) {
			q.rest.Stop()
			q.rest = nil
			e.ready.Resume(&q.jobs)
		}
		return q.rest == nil
	})
}

func cancelled(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
