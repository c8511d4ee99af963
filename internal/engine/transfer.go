package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/observe"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/region"
)

// A Transfer brings a box of a buffer up to date, on the device or from it. Whatever has
// been brought by the time that it runs, it leaves out. Nothing may write the box meanwhile, and
// the box of an upload must be claimed.
type Transfer struct {
	Buffer   *mem.Buffer
	Box      *region.Box
	Download bool
	Queue    *Queue          // whose transfers go one at a time, or nil
	Cancel   <-chan struct{} // once this is closed, it may end with its work undone
	// Done is called last, and reports whether it has made a goroutine runnable.
	Done func(*Transfer) (woke bool)

	// These are the results.
	Err           error
	Moved, Zeroed int // bytes
	Start, End    time.Duration

	mover   *mover
	line    *transferLine
	rest    driver.Span // in which it has yet to look
	segment *segment    // that it is at
	hasTurn bool        // there
	evicts  bool
}

func (t *Transfer) String() string {
	switch {
	case t.evicts:
		return fmt.Sprintf("eviction of %v", t.Buffer)
	case t.Download:
		return fmt.Sprintf("download of %v", t.Buffer)
	case t.Moved == 0 && t.Zeroed > 0:
		return fmt.Sprintf("zeroing of %v", t.Buffer)
	}
	return fmt.Sprintf("upload of %v", t.Buffer)
}

func (t *Transfer) stale(s *segment) (data, zeros []region.Rect) {
	return t.Buffer.Stale(t.Box, s.span, t.mover.from, t.mover.to)
}

// Move starts a transfer, and reports whether that has woken a goroutine.
func (e *Engine) Move(t *Transfer) (woke bool) {
	if t.mover, t.rest = &e.up, t.Box.Extent(); t.Download {
		t.mover = &e.down
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return t.mover.pushLocked(t, t.Queue)
}

// run does a transfer's work in its present segment.
func (t *Transfer) run(e *Engine) {
	if t.Start == 0 {
		t.Start = observe.Now()
	}
	var err error
	if s := t.segment; t.evicts {
		err = t.Buffer.Evict(s.span, e.Place, func(host []byte, data []region.Rect) error { return t.copy(e, host, data) })
	} else if data, zeros := t.stale(s); !cancelled(t.Cancel) {
		err = t.update(e, data, zeros)
	}
	if t.End = observe.Now(); err != nil {
		t.Err = fmt.Errorf("%v on %s: %w", t, e.Info.Name, err)
	}
}

func (t *Transfer) update(e *Engine, data, zeros []region.Rect) error {
	if err := t.zero(e, zeros); err != nil || len(data) == 0 {
		return err
	}
	host, err := t.Buffer.Host()
	if err != nil {
		return err
	}
	return t.copy(e, host.Bytes, data)
}

func (t *Transfer) zero(e *Engine, parts []region.Rect) error {
	spans, bytes := t.segment.spansOf(parts)
	if bytes == 0 {
		return nil
	}
	err := e.withLane(e.reclaim, func(lane driver.Lane) error { return zero(lane, t.segment.block.Memory, spans) })
	if err == nil {
		t.Buffer.Arrived(parts, t.mover.to)
		t.Zeroed += bytes
	}
	return err
}

func (t *Transfer) copy(e *Engine, host []byte, parts []region.Rect) (err error) {
	s := t.segment
	spans, bytes := s.spansOf(parts)
	data := host[s.span.Lo:s.span.Hi]
	if t.Download {
		err = e.withLane(e.emptyPool, func(lane driver.Lane) error { return lane.Read(s.block.Memory, data, spans) })
	} else {
		err = e.withLane(e.reclaim, func(lane driver.Lane) error { return lane.Write(s.block.Memory, data, spans) })
	}
	if err == nil {
		t.Buffer.Arrived(parts, t.mover.to)
		t.Moved += bytes
	}
	return err
}

// spansOf returns the rows of some disjoint rectangles as they lie in the block: in order, and joined where they meet.
func (s *segment) spansOf(rects []region.Rect) (joined []driver.Span, bytes int) {
	var rows []driver.Span
	for _, r := range rects {
		rows = slices.AppendSeq(rows, r.Runs())
	}
	slices.SortFunc(rows, func(a, b driver.Span) int { return a.Lo - b.Lo })
	joined = rows[:0]
	for _, row := range rows {
		row = s.local(row)
		if last := len(joined) - 1; last >= 0 && joined[last].Hi == row.Lo {
			joined[last].Hi = row.Hi
		} else {
			joined = append(joined, row)
		}
		bytes += row.Len()
	}
	return joined, bytes
}

func zero(lane driver.Lane, memory driver.Memory, spans []driver.Span) (err error) {
	var zeros [16]byte
	for _, span := range spans {
		width := len(zeros)
		for (span.Lo|span.Hi)%width != 0 {
			width /= 2
		}
		if err = lane.Fill(memory, span, zeros[:width]); err != nil {
			break
		}
	}
	if _, finishErr := lane.Finish(); err == nil {
		return finishErr
	}
	return err
}

// withLane calls f with a lane that nothing else is using, and that f must leave empty.
func (e *Engine) withLane(reclaim func(), f func(driver.Lane) error) error {
	var lane driver.Lane
	e.mu.Lock()
	lost := e.lost
	if last := len(e.spareLanes) - 1; last >= 0 && lost == nil {
		lane, e.spareLanes = e.spareLanes[last], e.spareLanes[:last]
	}
	e.mu.Unlock()
	if lost != nil {
		return lost.Err
	}
	err := retry(reclaim, func() error {
		if lane == nil {
			made, err := e.context.NewLane(false)
			if err != nil {
				return err
			}
			lane = made
			e.Tree.Add(cleanup.Queue, lane, e.handle)
		}
		return f(lane)
	})
	if lane != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.spareLanes = append(e.spareLanes, lane)
	}
	return err
}

// ReadStream returns the used part of a stream's memory, of some size, once its job has ended.
// Most commands print little, so it reads the start in the hope that that is all.
func (e *Engine) ReadStream(b *mem.Block, size int, sink port.Sink) (data []byte, err error) {
	e.reading.Lock()
	defer e.reading.Unlock()
	read := func(end int) error {
		span := []driver.Span{{Lo: len(data), Hi: end}}
		data = append(data, make([]byte, end-len(data))...)
		return e.withLane(e.drain, func(lane driver.Lane) error { return lane.Read(b.Memory, data, span) })
	}
	if err := read(min(size, 1024)); err != nil {
		return nil, err
	}
	if used := min(sink.Used(data), size); used > len(data) {
		err = read(used)
	}
	return data, err
}
