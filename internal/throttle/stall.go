package throttle

import (
	"runtime/metrics"
	"time"
)

// A full window may be waiting for the very submitter that it holds back, and must then grow
// or deadlock. This file decides when. It grows only while nothing completes.

// Activity is what the commands in flight are doing.
type Activity uint8

// The activities, from the least likely to end by itself to the most.
const (
	Idle    Activity = iota // they wait for a user event or a host accessor
	InTask                  // they wait for the program's own code, which may be blocked or busy
	Working                 // a kernel or a transfer is under way
)

const (
	// tick is how often a full window is looked at.
	tick = 10 * time.Millisecond
	// taskPatience is how long a task has to end, before it is taken to be blocked.
	taskPatience = time.Second
	// patience is the longest that a submitter is held back for one command.
	patience = 2 * time.Second
)

// A stall is what the window knows of its progress while it is holding submitters back.
type stall struct {
	timer     *time.Timer
	heldSince time.Time
	completed int64     // the count at the last look
	quiet     time.Time // when a look first found that count unchanged, or zero
	// slowTasks is set once a task has ended by itself after a quiet spell. It shows that
	// this backlog's tasks take their time, and lasts until the backlog has drained.
	slowTasks bool
	backlog   int64 // the count of submitted commands, when submitters were last let go
}

// watchLocked starts the looks at a window that may have begun to hold submitters back.
func (w *Window) watchLocked() {
	s := &w.stall
	if w.released == nil {
		return
	}
	s.slowTasks = s.slowTasks && w.counts.Completed < s.backlog
	if s.heldSince = time.Now(); s.completed != w.counts.Completed {
		s.completed, s.quiet = w.counts.Completed, time.Time{}
	}
	if s.timer == nil {
		s.timer = time.AfterFunc(tick, w.look)
	} else {
		s.timer.Reset(tick)
	}
}

func (w *Window) look() {
	submitted, activity := w.Counts().Submitted, w.activity()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.released == nil {
		return
	}
	w.countLocked()
	if w.counts.Submitted != submitted { // the answer says nothing of the commands that have come since
		activity = Working
	}
	s := &w.stall
	progress := s.completed != w.counts.Completed
	switch {
	case progress:
		s.slowTasks = s.slowTasks || !s.quiet.IsZero()
		s.completed, s.quiet = w.counts.Completed, time.Time{}
	case s.quiet.IsZero() && activity != Working:
		s.quiet = time.Now()
	}
	if !progress && w.fullLocked() && w.stalledLocked(activity) {
		w.setLimitLocked(Bounds{grown(w.limit.Commands, w.counts.InFlight+1), grown(w.limit.Bytes, w.bytes.Load())})
		if !alone() { // a task may be busy after all, so it gets its time again
			s.quiet = time.Now()
		}
	}
	if !w.fullLocked() || since(s.heldSince) >= patience {
		w.releaseLocked()
	} else {
		s.timer.Reset(tick)
	}
}

// stalledLocked reports whether a window in which nothing completes should grow.
//
// Nothing tells a task that is blocked from one that is slow, so a task gets time to end.
// The one exception risks little memory: more commands, but not more bytes, are let in at
// once if no goroutine of the process is running, and no task has yet proved to be slow.
func (w *Window) stalledLocked(activity Activity) bool {
	if activity != InTask {
		return activity == Idle
	}
	return since(w.stall.quiet) >= taskPatience || !w.stall.slowTasks && w.bytes.Load() <= w.limit.Bytes && alone()
}

// alone reports whether the caller is the only goroutine that can run.
func alone() bool {
	samples := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()+samples[1].Value.Uint64() <= 1
}

// grown doubles a limit until it is at least what is needed.
func grown(limit, needed int64) int64 {
	for limit < needed {
		limit *= 2
	}
	return limit
}
