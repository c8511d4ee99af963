package graph

import "time"

// stallTime is how long a full window waits for a completion before it grows.
const stallTime = 10 * time.Millisecond

// patience is the longest that a submitter is held back for one command. It may be a
// kernel, which should not submit, and which the window is then waiting for.
const patience = 2 * time.Second

// A window bounds the commands in flight, and the bytes that they keep alive.
type window struct {
	bytes       int64
	limit       bounds
	completions uint64        // of the commands up to filledAt
	filledAt    uint64        // the scheduler's seq when the first of blocked arrived
	filledOn    time.Duration // and the time
	blocked     []*waiter     // in order of arrival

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

// progress notes that a command or a step is complete. Only those that filled the
// window count, or the work of other goroutines could hide a stall for ever.
func (w *window) progress(seq uint64) {
	if seq <= w.filledAt {
		w.completions++
	}
}

func (w *window) completed(s *scheduler) {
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
	if w.blocked = append(w.blocked, waiter); len(w.blocked) == 1 {
		w.filledAt, w.filledOn = s.seq, now()
		w.completions++ // a timer that is already set has not seen a whole stallTime of this
	}
	s.timeWindow()
	_ = s.await(&terms{help: true}, waiter) // only a context can fail it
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

// reviewWindow makes room if the commands in flight are waiting for the program
// itself, and lets submitters use any room if they are merely slow. It takes the lock.
func (s *scheduler) reviewWindow() {
	s.lock()
	defer s.unlock()
	w := &s.window
	w.timing = false
	active := s.active()
	switch {
	case !active && w.completions == w.seen:
		s.releaseAll(&s.waiters.draining)
		if len(w.blocked) > 0 {
			w.limit = bounds{grown(w.limit.commands, s.stats.InFlight), grown(w.limit.bytes, w.bytes)}
			s.releaseAll(&w.blocked)
		}
	case active && s.stats.InFlight < w.limit.commands && w.bytes <= w.limit.bytes:
		s.releaseAll(&w.blocked)
	case len(w.blocked) > 0 && now()-w.filledOn > patience:
		s.releaseAll(&w.blocked)
	}
	if len(w.blocked) > 0 || len(s.waiters.draining) > 0 {
		s.timeWindow()
	}
}

// grown doubles a limit that is more than half used, and again until there is room.
func grown[N int | int64](limit, used N) N {
	if used > limit/2 {
		for limit *= 2; used >= limit; {
			limit *= 2
		}
	}
	return limit
}
