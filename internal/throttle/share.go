package throttle

import (
	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/hint"
)

// A Share is one queue's part of a window. It is safe for concurrent use.
//
// A share may have the whole window, less half of what all the others have. So one that is alone
// fills it, a second still finds half a window free, and any number stay within two windows. Beyond
// that a submitter waits only for its own commands.
type Share struct {
	window   *Window
	activity func() Activity
	stripes  []tally
	holding  atomic.Bool // some submitter is being held back

	_         hint.CacheLine
	bytes     atomic.Int64
	countdown atomic.Int64 // while holding: the completions until it is half empty

	released chan struct{} // while holding
	stall    stall
}

type tally struct {
	submitted atomic.Int64
	_         [len(hint.CacheLine{}) - 8]byte
	completed atomic.Int64
	_         [len(hint.CacheLine{}) - 8]byte
}

// NewShare returns an empty share. Its activity is asked for when it is full and not draining.
func (w *Window) NewShare(activity func() Activity) *Share {
	return &Share{window: w, activity: activity, stripes: make([]tally, len(w.submitters))}
}

// Enter counts a command. If it reports that the share is full, the submitter should call
// Wait once its command is on its way.
func (s *Share) Enter(stripe int) (full bool) {
	w := s.window
	s.stripes[stripe].submitted.Inc()
	if w.submitters[stripe].credit.Dec() >= 0 && w.bytes.Load() <= w.maxBytes.Load() {
		return s.holding.Load()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.enterLocked(stripe) && s.fullLocked() || s.holding.Load()
}

// Complete counts a command that is complete, and reports whether that has woken a submitter.
func (s *Share) Complete(stripe int) (woke bool) {
	s.window.completers[stripe].completed.Inc()
	s.stripes[stripe].completed.Inc()
	return s.holding.Load() && s.countdown.Dec() == 0 && s.review()
}

// Charge adds to the bytes in flight, or takes from them, and reports whether that has woken
// a submitter.
func (s *Share) Charge(bytes int64) (woke bool) {
	s.window.bytes.Add(bytes)
	return s.bytes.Add(bytes) <= s.window.maxBytes.Load()/2 && bytes < 0 && s.holding.Load() && s.review()
}

func (s *Share) submitted() (n int64) {
	for i := range s.stripes {
		n += s.stripes[i].submitted.Load()
	}
	return n
}

func (s *Share) completed() (n int64) {
	for i := range s.stripes {
		n += s.stripes[i].completed.Load()
	}
	return n
}

func (s *Share) usage() Bounds { return Bounds{max(s.submitted()-s.completed(), 0), s.bytes.Load()} }

// allowanceLocked returns what the share has, and what it may have by the window's last count.
func (s *Share) allowanceLocked() (has, may Bounds) {
	w := s.window
	has = s.usage()
	may.Commands = w.limit.Commands - max(w.counts.InFlight-has.Commands, 0)/2
	may.Bytes = w.limit.Bytes - max(w.bytes.Load()-has.Bytes, 0)/2
	if may.Commands < 0 || may.Bytes < 0 {
		may.Commands, may.Bytes = 0, max(may.Bytes, 0)
	}
	return has, may
}

func (s *Share) fullLocked() bool {
	has, may := s.allowanceLocked()
	return has.Commands >= max(may.Commands, 1) || has.Bytes > may.Bytes
}

// Wait holds a submitter back until the share is half empty or has stalled, or a channel is closed.
func (s *Share) Wait(cancel <-chan struct{}) {
	s.window.mu.Lock()
	if s.released == nil {
		s.released = make(chan struct{})
		s.holding.Store(true)
		s.reviewLocked()
		s.watchLocked()
	}
	released := s.released
	s.window.mu.Unlock()
	if released != nil {
		select {
		case <-released:
		case <-cancel:
		}
	}
}

func (s *Share) review() (woke bool) {
	s.window.mu.Lock()
	defer s.window.mu.Unlock()
	return s.released != nil && s.reviewLocked()
}

// reviewLocked releases the submitters if the share is half empty. Waking them for each free place
// would cost more than the commands do. Otherwise it restarts the countdown. A completion that
// it races with may be counted twice, which only brings the next review forward.
func (s *Share) reviewLocked() (woke bool) {
	for {
		s.countdown.Store(0)
		s.window.countLocked()
		has, may := s.allowanceLocked()
		excess := has.Commands - may.Commands/2
		if excess <= 0 && has.Bytes <= may.Bytes/2 {
			s.releaseLocked()
			return true
		}
		if excess <= 0 || s.countdown.Add(excess) > 0 { // if only the bytes are too many, Charge will call
			return false
		}
	}
}

func (s *Share) releaseLocked() {
	s.holding.Store(false)
	s.stall.backlog = s.submitted()
	close(s.released)
	if s.released = nil; s.stall.timer != nil {
		s.stall.timer.Stop()
	}
}
