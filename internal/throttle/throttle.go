// Package throttle is the window that bounds how far a program runs ahead of its devices.
//
// One shared count of the commands in flight would be the hottest memory of the whole
// scheduler. So arrivals and completions are counted on stripes. Submitters draw credit in
// batches, and the stripes are added up only when there is none left to draw. The credit never
// exceeds the room in the window. For a lone submitter it does not exceed the distance to the
// highest count so far either, which makes the peaks exact; with several, they are samples.
package throttle

import (
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/hint"
)

// Bounds limits the commands in flight, and the bytes that only they keep alive.
type Bounds struct{ Commands, Bytes int64 }

// Counts is a snapshot of a window. Nodes is the commands that are still in the graph.
type Counts struct {
	Submitted, Completed   int64
	InFlight, PeakInFlight int64
	Nodes, PeakNodes       int64
}

// Config describes a window.
type Config struct {
	Bounds
	Stripes int
	// KeepsNodes says that nodes leave only in bursts, with a call of Counts before each.
	// Their peak is then known without holding back credit for it.
	KeepsNodes bool
	// Activity is asked when a full window is not draining.
	Activity func() Activity
}

// batch is the most credit that a submitter draws at once.
const batch = 64

// A Window is safe for concurrent use.
type Window struct {
	submitters []submitter
	completers []completer
	keepsNodes bool
	activity   func() Activity
	holding    atomic.Bool // some submitter is being held back
	maxBytes   atomic.Int64

	_         hint.CacheLine
	bytes     atomic.Int64
	_         hint.CacheLine
	countdown atomic.Int64 // while holding: the completions until the window is half empty
	_         hint.CacheLine

	mu       sync.Mutex // guards the rest
	base     Bounds
	limit    Bounds // more than base after a stall
	counts   Counts
	credit   int64         // that has yet to be drawn
	released chan struct{} // while holding
	stall    stall
}

type submitter struct {
	credit  atomic.Int64
	granted int64 // since the last count; guarded by Window.mu
	_       hint.CacheLine
}

type completer struct {
	completed, dropped atomic.Int64
	_                  hint.CacheLine
}

// New returns an empty window.
func New(c Config) *Window {
	w := &Window{
		submitters: make([]submitter, c.Stripes), completers: make([]completer, c.Stripes),
		keepsNodes: c.KeepsNodes, activity: c.Activity, base: c.Bounds,
	}
	w.setLimitLocked(c.Bounds)
	return w
}

func (w *Window) setLimitLocked(limit Bounds) {
	w.limit = limit
	w.maxBytes.Store(limit.Bytes)
}

// Fit lowers the bound on bytes, for the sake of a small device.
func (w *Window) Fit(bytes int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.base.Bytes = max(min(w.base.Bytes, bytes), 1)
	w.setLimitLocked(Bounds{w.limit.Commands, min(w.limit.Bytes, w.base.Bytes)})
}

// Enter counts a command. If it reports that the window is full, the submitter should call
// Wait once its command is on its way.
func (w *Window) Enter(stripe int) (full bool) {
	if w.submitters[stripe].credit.Dec() >= 0 && w.bytes.Load() <= w.maxBytes.Load() {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.credit == 0 || w.bytes.Load() > w.limit.Bytes {
		w.countLocked()
		full = w.fullLocked() || w.holding.Load()
	}
	s, drawn := &w.submitters[stripe], min(w.credit, batch)
	w.credit -= drawn
	s.granted += drawn
	s.credit.Add(drawn)
	return full
}

// Complete counts a command that is complete, and reports whether that has woken a submitter.
func (w *Window) Complete(stripe int) (woke bool) {
	w.completers[stripe].completed.Inc()
	return w.holding.Load() && w.countdown.Dec() == 0 && w.review()
}

// Drop counts a node that has left the graph.
func (w *Window) Drop(stripe int) { w.completers[stripe].dropped.Inc() }

// Charge adds to the bytes in flight, or takes from them, and reports whether that has woken
// a submitter.
func (w *Window) Charge(bytes int64) (woke bool) {
	return w.bytes.Add(bytes) <= w.maxBytes.Load()/2 && bytes < 0 && w.holding.Load() && w.review()
}

// Counts adds up the stripes.
func (w *Window) Counts() Counts {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.countLocked()
	return w.counts
}

// countLocked takes back all credit, brings the counts up to date, and sets out new credit.
func (w *Window) countLocked() {
	c, actives := &w.counts, int64(0)
	for i := range w.submitters {
		s := &w.submitters[i]
		if s.granted == 0 && s.credit.Load() == 0 {
			continue
		}
		if used := s.granted - s.credit.Swap(0); used > 0 {
			c.Submitted, actives = c.Submitted+used, actives+1
		}
		s.granted = 0
	}
	var dropped int64
	c.Completed = 0
	for i := range w.completers {
		c.Completed += w.completers[i].completed.Load()
		dropped += w.completers[i].dropped.Load()
	}
	// A command may have come and gone since its stripe was counted.
	c.InFlight, c.Nodes = max(c.Submitted-c.Completed, 0), max(c.Submitted-dropped, 0)
	c.PeakInFlight, c.PeakNodes = max(c.PeakInFlight, c.InFlight, min(actives, 1)), max(c.PeakNodes, c.Nodes, min(actives, 1))
	if w.limit != w.base && w.halfEmptyLocked(w.base) {
		w.setLimitLocked(w.base)
	}
	room := w.limit.Commands - 1 - c.InFlight
	if actives < 2 {
		room = min(room, c.PeakInFlight-c.InFlight)
	}
	if actives < 2 && !w.keepsNodes {
		room = min(room, c.PeakNodes-c.Nodes)
	}
	if w.credit = max(room, 0); w.holding.Load() || w.limit != w.base {
		w.credit = 0 // so that each command comes to look
	}
}

func (w *Window) fullLocked() bool {
	return w.counts.InFlight >= w.limit.Commands || w.bytes.Load() > w.limit.Bytes
}

// halfEmptyLocked is when submitters go on. Waking them for each free place would cost more
// than the commands do.
func (w *Window) halfEmptyLocked(of Bounds) bool {
	return w.counts.InFlight <= of.Commands/2 && w.bytes.Load() <= of.Bytes/2
}

// Wait holds a submitter back until the window is half empty, or has stalled.
func (w *Window) Wait() {
	w.mu.Lock()
	if w.released == nil {
		w.released = make(chan struct{})
		w.holding.Store(true)
		w.reviewLocked()
		w.watchLocked()
	}
	released := w.released
	w.mu.Unlock()
	if released != nil {
		<-released
	}
}

func (w *Window) review() (woke bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.released != nil && w.reviewLocked()
}

// reviewLocked releases the submitters, or else restarts the countdown. A completion that
// it races with may be counted twice, which only brings the next review forward.
func (w *Window) reviewLocked() (woke bool) {
	for {
		w.countdown.Store(0)
		w.countLocked()
		if w.halfEmptyLocked(w.limit) {
			w.releaseLocked()
			return true
		}
		// If only the bytes are too many, Charge will call.
		if excess := w.counts.InFlight - w.limit.Commands/2; excess <= 0 || w.countdown.Add(excess) > 0 {
			return false
		}
	}
}

func (w *Window) releaseLocked() {
	w.holding.Store(false)
	w.stall.backlog = w.counts.Submitted
	close(w.released)
	w.released = nil
}

// Stop ends the timer of a window that is empty for good.
func (w *Window) Stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stall.timer != nil {
		w.stall.timer.Stop()
	}
}

// since is [time.Since] for an instant that may be zero, which counts as now.
func since(t time.Time) time.Duration {
	if t.IsZero() {
		return 0
	}
	return time.Since(t)
}
