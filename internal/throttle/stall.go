package throttle

import (
	"runtime/metrics"
	"time"
)

// A full share may be waiting for the very submitter that it holds back, and the window must then
// grow or deadlock. This file decides when. It grows only while nothing of the share completes.

// Activity is what a share's commands are doing.
type Activity uint8

// The activities, from the least likely to end by itself to the most.
const (
	Idle    Activity = iota // they wait for a user event or a host accessor
	InTask                  // they wait for the program's own code, which may be blocked or busy
	Aside                   // some wait for the program, while the graph works on others
	Working                 // a kernel or a transfer is under way
)

const (
	// tick is how often a full share is looked at.
	tick = 10 * time.Millisecond
	// taskPatience is how long a task has to end, before it is taken to be blocked.
	taskPatience = time.Second
	// patience is the longest that a submitter is held back for one command.
	patience = 2 * time.Second
)

// A stall is what a share knows of its progress while it is holding submitters back.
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

// watchLocked starts the looks at a share that may have begun to hold submitters back.
func (s *Share) watchLocked() {
	if s.released == nil {
		return
	}
	st, completed := &s.stall, s.completed()
	st.slowTasks = st.slowTasks && completed < st.backlog
	if st.heldSince = time.Now(); st.completed != completed {
		st.completed, st.quiet = completed, time.Time{}
	}
	if st.timer == nil {
		st.timer = time.AfterFunc(tick, s.look)
	} else {
		st.timer.Reset(tick)
	}
}

func (s *Share) look() {
	w, submitted, activity := s.window, s.submitted(), s.activity()
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.released == nil {
		return
	}
	w.countLocked()
	if s.submitted() != submitted { // the answer says nothing of the commands that have come since
		activity = Working
	}
	st, completed := &s.stall, s.completed()
	progress := st.completed != completed
	switch {
	case progress:
		st.slowTasks = st.slowTasks || !st.quiet.IsZero()
		st.completed, st.quiet = completed, time.Time{}
	case st.quiet.IsZero() && activity != Working:
		st.quiet = time.Now()
	}
	if !progress && s.fullLocked() && s.stalledLocked(activity) {
		w.stalled = s
		w.setLimitLocked(Bounds{grown(w.limit.Commands, w.counts.InFlight+1), grown(w.limit.Bytes, w.bytes.Load())})
		if activity == Aside || !alone() { // a task may be busy after all, so it gets its time again
			st.quiet = time.Now()
		}
	}
	if !s.fullLocked() || since(st.heldSince) >= patience {
		s.releaseLocked()
	} else {
		st.timer.Reset(tick)
	}
}

// stalledLocked reports whether the window should grow for a share in which nothing completes.
//
// Nothing tells a task that is blocked from one that is slow, so a task gets time to end.
// The one exception risks little memory: more commands, but not more bytes, are let in at
// once if no goroutine of the process is running, and no task has yet proved to be slow.
func (s *Share) stalledLocked(activity Activity) bool {
	if activity == Idle || activity == Working {
		return activity == Idle
	}
	w := s.window
	return since(s.stall.quiet) >= taskPatience || activity == InTask && !s.stall.slowTasks && w.bytes.Load() <= w.limit.Bytes && alone()
}

// since is [time.Since] for an instant that may be zero, which counts as now.
func since(t time.Time) time.Duration {
	if t.IsZero() {
		return 0
	}
	return time.Since(t)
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
