package graph

import (
	"time"

	"go.uber.org/atomic"
)

// When goroutines submit flat out, the scheduler's memory spends its time moving between
// their cores, and together they do a tenth of what one does alone. So they take turns:
// one that finds the lock held stands back for as long as another keeps up a high rate.
type crowding struct {
	_       cacheLine
	waiting atomic.Int32    // submitters that have found the lock held
	until   atomic.Duration // before this time, even one on its own stands back
	_       cacheLine
	laps    atomic.Int64 // counts submits, by the lap
	_       cacheLine
}

const (
	lap = 4 // submits
	// lapTime is a lap at a rate that keeps the lock busy.
	lapTime = 8 * time.Microsecond
	// turnTime is the longest that a submitter stands back.
	turnTime = 500 * time.Microsecond
)

// count takes the number of submits so far.
func (c *crowding) count(submits int64) {
	if submits%lap == 0 {
		c.laps.Store(submits / lap)
	}
}

// lockToSubmit is lock for a submitter.
func (s *scheduler) lockToSubmit() {
	if !s.mu.TryLock() {
		c := &s.crowding
		if c.waiting.Inc() > 1 || now() < c.until.Load() {
			c.standBack()
		}
		s.acquire()
		c.waiting.Dec()
	}
	s.catchUp()
}

func (c *crowding) standBack() {
	sp := spinFor(turnTime)
	for laps := c.laps.Load(); ; {
		for until := sp.now + lapTime; sp.now < until; {
			if !sp.turn() {
				return
			}
		}
		was := laps
		if laps = c.laps.Load(); laps == was {
			return
		}
		c.until.Store(sp.now + turnTime)
	}
}
