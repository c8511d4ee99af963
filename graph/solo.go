package graph

import (
	"time"

	"github.com/sluice/sluice/internal/port"
)

// soloTime is the longest that kernels run solo, and so untimed, at a stretch.
const soloTime = 2 * time.Millisecond

// A solo is a kernel that its submitter runs without adding it to the graph. In a long
// streak of cheap kernels, one that finds the graph empty has nothing to wait for, and
// will have ended before anything can depend on it.
//
// Nobody can tell: whoever takes the lock meanwhile first adds it to the graph, just
// as its submitter would have.
type solo struct {
	node   *node // being run, or nil
	streak int   // the commands in a row that could have been solos
	timer  *time.Timer
	timing bool
}

// startSolo reports whether n, which is valid, is to run solo.
func (s *scheduler) startSolo(n *node) bool {
	so := &s.solo
	if n.special || n.weight > s.pool.cheap || s.trouble(n) || s.log != nil {
		so.streak = 0
		return false
	}
	if so.streak++; so.streak == maxBatch && !so.timing {
		s.timeStreak()
	}
	if so.streak < maxBatch || s.stats.InFlight > 0 || s.internal.head != nil {
		return false
	}
	so.node = n
	return true
}

// timeStreak ends the streak in a while. Its kernels may have become costly, which
// only the pool will find out.
func (s *scheduler) timeStreak() {
	if s.solo.timing = true; s.solo.timer != nil {
		s.solo.timer.Reset(soloTime)
		return
	}
	s.solo.timer = time.AfterFunc(soloTime, func() {
		s.lock()
		defer s.unlock()
		s.solo.streak, s.solo.timing = 0, false
	})
}

// runSolo lets go of the lock, and runs n.
func (s *scheduler) runSolo(n *node) {
	s.mu.Unlock() // nothing has changed that unlock would act on
	returned := false
	defer func() {
		if !returned {
			s.endSolo(n, port.Recovered(recover()))
		}
	}()
	err := runWhole(n.cmd)
	returned = true
	s.endSolo(n, err)
}

// endSolo takes the lock.
func (s *scheduler) endSolo(n *node, err error) {
	s.acquire()
	if s.solo.node == n && err == nil && s.eager {
		s.solo.node = nil
		s.stats.Submitted++
		s.mu.Unlock()
		n.Discard()
		return
	}
	if s.solo.node == n {
		s.adopt()
	}
	if err != nil {
		n.more().err, n.touched = err, true
	}
	s.pool.running--
	s.finish(n)
	spare := s.free.pop()
	s.unlock()
	s.restock(spare)
}

// adopt adds the solo to the graph, as a node that is running.
func (s *scheduler) adopt() {
	n := s.solo.node
	s.solo.node, n.stage = nil, stageStarted
	s.pool.running++
	s.admit(n)
}
