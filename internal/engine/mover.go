package engine

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/observe"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/region"
)

// A Transfer brings a box of a buffer up to date, on the device or from it. Whatever has
// been brought by the time that it runs, it leaves out. Nothing may write the box meanwhile.
type Transfer struct {
	Buffer   *mem.Buffer
	Box      *region.Box
	Download bool
	// Done is called last, and reports whether it has made a goroutine runnable.
	Done func(*Transfer) (woke bool)

	// These are the results.
	Err           error
	Moved, Zeroed int // bytes
	Start, End    time.Duration

	mover   *mover
	replica *replica
	hasTurn bool
}

func (t *Transfer) String() string {
	switch {
	case t.Download:
		return fmt.Sprintf("download of %v", t.Buffer)
	case t.Moved == 0 && t.Zeroed > 0:
		return fmt.Sprintf("zeroing of %v", t.Buffer)
	}
	return fmt.Sprintf("upload of %v", t.Buffer)
}

func (t *Transfer) stale() (data, zeros []region.Rect) {
	return t.Buffer.Stale(t.Box, t.mover.from, t.mover.to)
}

// Move starts a transfer, and reports whether that has woken a goroutine.
func (e *Engine) Move(t *Transfer) (woke bool) {
	if t.mover = &e.up; t.Download {
		t.mover = &e.down
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	t.replica = e.replicaLocked(t.Buffer)
	if r := t.replica; !r.inParts { // commands may be using whatever it leaves out
		stale := slices.Concat(t.stale())
		r.inParts = len(stale) > 0 && stale[0].Width < t.Buffer.Size
	}
	return e.admitLocked(t)
}

// A mover does a device's transfers in one direction, on a lane and a goroutine of its own,
// so that they overlap kernels and the other direction. Its calls block, so no driver ever
// holds Go memory that we are not waiting for.
type mover struct {
	engine   *Engine
	from, to mem.Places
	bell     bell

	ready   []*Transfer // guarded by the engine's lock
	started bool        // likewise

	mu   sync.Mutex // guards lane, which streams share
	lane driver.Lane
}

func (m *mover) init(e *Engine, from, to mem.Places) {
	m.engine, m.from, m.to, m.bell = e, from, to, newBell()
}

func (m *mover) pushLocked(t *Transfer) (woke bool) {
	m.ready = append(m.ready, t)
	m.engine.running++
	if m.started {
		return m.bell.ring()
	}
	m.started = true
	m.engine.goroutines.Go(m.run)
	return true
}

func (m *mover) run() {
	e := m.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	for !e.stopped {
		if len(m.ready) == 0 {
			e.restLocked(&m.bell)
			continue
		}
		t := shift(&m.ready)
		e.unlocked(func() { m.transfer(t) })
		e.noticeLocked(t.Err)
		if t.hasTurn {
			e.passTurnLocked(t.replica)
		}
		more := len(m.ready) > 0
		e.unlocked(func() { stepAside(t.Done(t) && !more) })
		e.running--
	}
}

func (m *mover) transfer(t *Transfer) {
	t.Start = observe.Now()
	if err := m.move(t); err != nil {
		t.Err = fmt.Errorf("%v on %s: %w", t, m.engine.Info.Name, err)
	}
	t.End = observe.Now()
}

func (m *mover) move(t *Transfer) error {
	e := m.engine
	data, zeros := t.stale()
	if len(data)+len(zeros) == 0 {
		return nil
	}
	if lost := e.Lost(); lost != nil {
		return lost.Err
	}
	block, err := t.replica.allocate(e, e.reclaim)
	if err != nil {
		return err
	}
	if spans, bytes := spansOf(zeros); bytes > 0 {
		if err := m.use(func(lane driver.Lane) error { return zero(lane, block.Memory, spans) }); err != nil {
			return err
		}
		t.Buffer.Arrived(zeros, m.to)
		t.Zeroed = bytes
	}
	spans, bytes := spansOf(data)
	if bytes == 0 {
		return nil
	}
	host, err := t.Buffer.Host()
	if err != nil {
		return err
	}
	err = m.use(func(lane driver.Lane) error {
		if t.Download {
			return lane.Read(block.Memory, host.Bytes, spans)
		}
		return lane.Write(block.Memory, host.Bytes, spans)
	})
	if err == nil {
		t.Buffer.Arrived(data, m.to)
		t.Moved = bytes
	}
	return err
}

// spansOf returns the rows of some disjoint rectangles in order, joined where they meet.
func spansOf(rects []region.Rect) (joined []driver.Span, bytes int) {
	var rows []driver.Span
	for _, r := range rects {
		rows = slices.AppendSeq(rows, r.Runs())
	}
	slices.SortFunc(rows, func(a, b driver.Span) int { return a.Lo - b.Lo })
	joined = rows[:0]
	for _, row := range rows {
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

// use calls f with the lane.
func (m *mover) use(f func(driver.Lane) error) error {
	e := m.engine
	m.mu.Lock()
	defer m.mu.Unlock()
	return retry(e.reclaim, func() error {
		if m.lane == nil {
			lane, err := e.context.NewLane(false)
			if err != nil {
				return err
			}
			e.Tree.Add(cleanup.Queue, lane, e.handle)
			m.lane = lane
		}
		return f(m.lane)
	})
}

// ReadStream returns the used part of a stream's memory, of some size, once its job has ended.
// Most commands print little, so it reads the start in the hope that that is all.
func (e *Engine) ReadStream(b *mem.Block, size int, sink port.Sink) (data []byte, err error) {
	read := func(end int) error {
		span := []driver.Span{{Lo: len(data), Hi: end}}
		data = append(data, make([]byte, end-len(data))...)
		return e.down.use(func(lane driver.Lane) error { return lane.Read(b.Memory, data, span) })
	}
	if err := read(min(size, 1024)); err != nil {
		return nil, err
	}
	if used := min(sink.Used(data), size); used > len(data) {
		err = read(used)
	}
	return data, err
}
