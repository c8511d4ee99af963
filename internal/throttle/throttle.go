// Package throttle is the window that bounds how far a program runs ahead of its devices.
//
// One shared count of the commands in flight would be the hottest memory of the whole
// scheduler. So arrivals and completions are counted on stripes. Submitters draw credit in
// batches, and the stripes are added up only when there is none left to draw. The credit never
// exceeds the room in the window. For a lone submitter it does not exceed the distance to the
// highest count so far either, which makes the peaks exact; with several, they are samples.
//
// Each queue has a [Share] of the window (share.go). Shares are looked at only when the whole is full.
package throttle

import (
	"sync"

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
}

// batch is the most credit that a submitter draws at once.
const batch = 64

// A Window is safe for concurrent use.
type Window struct {
	submitters []submitter
	completers []completer
	keepsNodes bool
	maxBytes   atomic.Int64

	_     hint.CacheLine
	bytes atomic.Int64
	_     hint.CacheLine

	mu      sync.Mutex // guards the rest, and the holds of shares
	base    Bounds
	limit   Bounds // more than base after a stall
	stalled *Share // that it last grew for
	counts  Counts
	credit  int64 // that has yet to be drawn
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
		keepsNodes: c.KeepsNodes, base: c.Bounds,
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

// enterLocked is for a submitter that has run out of credit, or has found too many bytes in flight.
func (w *Window) enterLocked(stripe int) (full bool) {
	if w.credit == 0 || w.bytes.Load() > w.limit.Bytes {
		w.countLocked()
		full = w.counts.InFlight >= w.limit.Commands || w.bytes.Load() > w.limit.Bytes
	}
	s, drawn := &w.submitters[stripe], min(w.credit, batch)
	w.credit -= drawn
	s.granted += drawn
	s.credit.Add(drawn)
	return full
}

// Drop counts a node that has left the graph.
func (w *Window) Drop(stripe int) { w.completers[stripe].dropped.Inc() }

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
	if w.stalled != nil && (c.InFlight <= w.base.Commands/2 && w.bytes.Load() <= w.base.Bytes/2 || w.stalled.usage() == Bounds{}) {
		w.stalled = nil
		w.setLimitLocked(w.base)
	}
	room := w.limit.Commands - 1 - c.InFlight
	if actives < 2 {
		room = min(room, c.PeakInFlight-c.InFlight)
	}
	if actives < 2 && !w.keepsNodes {
		room = min(room, c.PeakNodes-c.Nodes)
	}
	if w.credit = max(room, 0); w.stalled != nil {
		w.credit = 0 // so that each command comes to look
	}
}
