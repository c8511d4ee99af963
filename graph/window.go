package graph

import (
	"context"
	"time"
)

// stallTime is how long a full window waits for a completion before it grows.
const stallTime = 10 * time.Millisecond

// A window bounds the commands in flight, and the bytes that they keep alive.
type window struct {
	bytes       int64
	limit       bounds
	completions uint64
	blocked     []*waiter // in order of arrival

	base   bounds // the limit while nothing is stalled
	timer  *time.Timer
	timing bool
	seen   uint64 // completions, when the timer was set
}

type bounds struct {
	commands int
	bytes    int64
}

func (w *window) init(c config) {
	w.base = bounds{c.windowCommands, c.windowBytes}
	w.limit = w.base
}

// fit lowers the bound on bytes for the sake of a small device.
func (w *window) fit(bytes int64) {
	w.base.bytes = max(min(w.base.bytes, bytes), 1)
	w.limit.bytes = min(w.limit.bytes, w.base.bytes)
}

func (w *window) full(s *scheduler) bool {
	return s.stats.InFlight >= w.limit.commands || w.bytes > w.limit.bytes || len(w.blocked) > 0
}

// halfEmpty is when submitters go on. Waking them for each free place would cost
// more than the commands do.
func (w *window) halfEmpty(s *scheduler, of bounds) bool {
	return s.stats.InFlight <= of.commands/2 && w.bytes <= of.bytes/2
}

func (w *window) completed(s *scheduler) {
	w.completions++
	if len(w.blocked) > 0 && w.halfEmpty(s, w.limit) {
		s.releaseAll(&w.blocked)
	}
	if w.limit != w.base && w.halfEmpty(s, w.base) {
		w.limit = w.base
	}
}

// throttle holds back a submitter, whose own command is in the graph already.
func (s *scheduler) throttle() {
	w, waiter := &s.window, s.newWaiter()
	w.blocked = append(w.blocked, waiter)
	s.timeWindow()
	_ = s.await(context.Background(), waiter) // only a context can fail it
	s.freeWaiter(waiter)
}

// timeWindow makes sure that reviewWindow will be called.
func (s *scheduler) timeWindow() {
	w := &s.window
	if w.timing {
		return
	}
	w.timing, w.seen = true, w.completions
	if w.timer == nil {
		w.timer = time.AfterFunc(stallTime, s.reviewWindow)
	} else {
		w.timer.Reset(stallTime)
	}
}

// reviewWindow lets submitters go on if there is any room, and makes room if the
// commands in flight are waiting for the program itself. It takes the lock.
func (s *scheduler) reviewWindow() {
	s.lock()
	defer s.unlock()
	w := &s.window
	stalled := w.completions == w.seen && !s.active()
	if w.timing = false; stalled {
		s.releaseAll(&s.waiters.draining)
	} else if len(s.waiters.draining) > 0 {
		s.timeWindow()
	}
	if len(w.blocked) == 0 {
		return
	}
	for stalled && s.stats.InFlight >= w.limit.commands {
		w.limit.commands *= 2
	}
	for stalled && w.bytes > w.limit.bytes {
		w.limit.bytes *= 2
	}
	if s.stats.InFlight < w.limit.commands && w.bytes <= w.limit.bytes {
		s.releaseAll(&w.blocked)
	} else {
		s.timeWindow()
	}
}
