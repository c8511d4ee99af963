// Package staging moves large spans between Go memory and a discrete device.
//
// Such a device reaches pinned memory many times faster than Go memory, and faster than one
// core can copy. So a transfer is cut into pieces, which several workers copy through stages
// of their own.
package staging

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/driver"
)

// Least is the fewest bytes in a span that is worth staging.
const Least = 512 << 10

const (
	minPiece   = 256 << 10
	maxPiece   = 2 << 20
	maxWorkers = 14             // of one transfer
	maxStages  = 2 * maxWorkers // of a pool: an upload and a download at full speed
)

// A Link is one transfer's way to or from a device. It is safe for concurrent use.
type Link interface {
	// Pin returns new memory that the device reaches directly.
	Pin(size int) (bytes []byte, release func() error, err error)
	// Start begins to move a piece of the device's memory to or from b. If wait is not nil, it
	// must be called, even after an error.
	Start(piece driver.Span, b []byte) (wait func() error, err error)
}

// A stage is pinned memory in two halves: a worker copies to or from one while
// the device has the other.
type stage struct {
	halves  [2]half
	release func() error
}

type half struct {
	bytes []byte
	piece driver.Span  // what it holds
	wait  func() error // for the device's move, or nil when the half is free
}

// A Pool makes a context's stages as they are needed, and keeps them. The zero Pool is empty.
type Pool struct {
	mu   sync.Mutex // guards idle and made
	idle []*stage
	made int
}

// take returns a stage, or nil if none can be had without waiting.
func (p *Pool) take(link Link) *stage {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.idle); n > 0 {
		s := p.idle[n-1]
		p.idle = p.idle[:n-1]
		return s
	}
	if p.made == maxStages {
		return nil
	}
	bytes, release, err := link.Pin(2 * maxPiece)
	if err != nil {
		return nil // the transfer is slower, but does not fail
	}
	p.made++
	return &stage{[2]half{{bytes: bytes[:maxPiece]}, {bytes: bytes[maxPiece:]}}, release}
}

func (p *Pool) put(stages []*stage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, stages...)
}

// Release frees the stages, once no transfer is running.
func (p *Pool) Release() (err error) {
	for _, s := range p.idle {
		err = errors.Join(err, s.release())
	}
	return err
}

// pieces hands out the parts of a transfer to its workers.
type pieces struct {
	spans []driver.Span
	taken atomic.Int64
}

// cut sizes the pieces so that each worker gets two or more, if it can.
func cut(spans []driver.Span, workers int) *pieces {
	total := 0
	for _, s := range spans {
		total += s.Len()
	}
	size := min(max(total/(2*workers)/minPiece, 1)*minPiece, maxPiece)
	p := new(pieces)
	for _, s := range spans {
		for lo := s.Lo; lo < s.Hi; lo += size {
			p.spans = append(p.spans, driver.Span{Lo: lo, Hi: min(lo+size, s.Hi)})
		}
	}
	return p
}

func (p *pieces) next() (driver.Span, bool) {
	if i := int(p.taken.Add(1)) - 1; i < len(p.spans) {
		return p.spans[i], true
	}
	return driver.Span{}, false
}

type transfer struct {
	Link
	*pieces
	host   []byte
	upload bool
}

// Move moves spans of host through as many stages as it can get and use, and waits for them.
func (p *Pool) Move(link Link, host []byte, spans []driver.Span, upload bool) error {
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	t := transfer{link, cut(spans, workers), host, upload}
	var stages []*stage
	for range min(workers, (len(t.spans)+1)/2) {
		s := p.take(link)
		if s == nil {
			break
		}
		stages = append(stages, s)
	}
	if stages == nil {
		return t.direct(spans)
	}
	defer p.put(stages)
	errs := make([]error, len(stages))
	var wg sync.WaitGroup
	for i := 1; i < len(stages); i++ {
		wg.Go(func() { errs[i] = t.pump(stages[i]) })
	}
	errs[0] = t.pump(stages[0])
	wg.Wait()
	return errors.Join(errs...)
}

// direct moves spans straight to or from Go memory.
func (t transfer) direct(spans []driver.Span) error {
	for _, s := range spans {
		wait, err := t.Start(s, t.host[s.Lo:s.Hi])
		if wait != nil {
			err = errors.Join(err, wait())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// pump moves pieces through a stage until none is left, and leaves it free.
func (t transfer) pump(s *stage) (err error) {
	turn := 0
	for ; err == nil; turn ^= 1 {
		h := &s.halves[turn]
		if err = t.complete(h); err != nil {
			break
		}
		var ok bool
		if h.piece, ok = t.next(); !ok {
			break
		}
		if t.upload {
			copy(h.bytes, t.host[h.piece.Lo:h.piece.Hi])
		}
		h.wait, err = t.Start(h.piece, h.bytes)
	}
	return errors.Join(err, t.complete(&s.halves[turn]), t.complete(&s.halves[turn^1]))
}

// complete takes a half back from the device, if it has it.
func (t transfer) complete(h *half) error {
	if h.wait == nil {
		return nil
	}
	err := h.wait()
	if h.wait = nil; err == nil && !t.upload {
		copy(t.host[h.piece.Lo:h.piece.Hi], h.bytes)
	}
	return err
}
