package opencl

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/driver"
)

// A discrete device reaches pinned memory many times faster than Go memory,
// and faster than one core can copy. So a large transfer is cut into pieces,
// which several workers copy through stages of their own.
const (
	minStaged  = 512 << 10 // bytes in a span worth staging
	minPiece   = 256 << 10
	maxPiece   = 2 << 20
	maxWorkers = 8              // of one transfer
	maxStages  = 2 * maxWorkers // of a context: an upload and a download at full speed
)

// A stage is pinned memory in two halves: a worker copies to or from one while
// the device has the other.
type stage struct {
	memory *pinned
	halves [2]half
}

type half struct {
	bytes  []byte
	piece  driver.Span // what it holds
	event  uintptr     // of the device's move, or zero when the half is free
	status status
}

// A stagePool makes stages as they are needed, and keeps them.
type stagePool struct {
	mu   sync.Mutex // guards idle and made
	idle []*stage
	made int
}

// take returns a stage, or nil if none can be had without waiting.
func (p *stagePool) take(c *context) *stage {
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
	memory, err := c.pin(2 * maxPiece)
	if err != nil {
		return nil // the transfer is slower, but does not fail
	}
	p.made++
	return &stage{memory, [2]half{{bytes: memory.bytes[:maxPiece]}, {bytes: memory.bytes[maxPiece:]}}}
}

func (p *stagePool) put(stages []*stage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, stages...)
}

func (p *stagePool) release() (err error) {
	for _, s := range p.idle {
		err = errors.Join(err, s.memory.release())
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

// staged moves spans through as many stages as it can get and use.
func (t transfer) staged(c *context, spans []driver.Span) error {
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	work := cut(spans, workers)
	var stages []*stage
	for range min(workers, (len(work.spans)+1)/2) {
		s := c.stages.take(c)
		if s == nil {
			break
		}
		stages = append(stages, s)
	}
	if stages == nil {
		return t.direct(spans...)
	}
	defer c.stages.put(stages)
	errs := make([]error, len(stages))
	var wg sync.WaitGroup
	for i := 1; i < len(stages); i++ {
		wg.Go(func() { errs[i] = t.pump(stages[i], work) })
	}
	errs[0] = t.pump(stages[0], work)
	wg.Wait()
	return errors.Join(errs...)
}

// pump moves pieces through a stage until none is left, and leaves it free.
func (t transfer) pump(s *stage, work *pieces) (err error) {
	turn := 0
	for ; err == nil; turn ^= 1 {
		h := &s.halves[turn]
		if err = t.complete(h); err != nil {
			break
		}
		piece, ok := work.next()
		if !ok {
			break
		}
		err = t.start(h, piece)
	}
	return errors.Join(err, t.complete(&s.halves[turn]), t.complete(&s.halves[turn^1]))
}

// start gives a free half to the device.
func (t transfer) start(h *half, piece driver.Span) error {
	h.piece = piece
	if t.enqueue == clEnqueueWriteBuffer {
		copy(h.bytes, t.host[piece.Lo:piece.Hi])
	}
	if err := t.move(piece, h.bytes, nonBlocking, addr(&h.event)); err != nil {
		h.event = 0
		return err
	}
	return clFlush.call(t.queue)
}

// complete takes a half back from the device, if it has it.
func (t transfer) complete(h *half) error {
	if h.event == 0 {
		return nil
	}
	err := lost(await(&h.event, &h.status))
	if err == nil && t.enqueue == clEnqueueReadBuffer {
		copy(t.host[h.piece.Lo:h.piece.Hi], h.bytes)
	}
	err = errors.Join(err, clReleaseEvent.call(h.event))
	h.event = 0
	return err
}
