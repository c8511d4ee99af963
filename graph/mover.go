package graph

import (
	"fmt"
	"sync"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
)

// A transfer brings the stale spans of a store up to date in one place.
type transfer struct {
	store  *store
	mover  *mover
	spans  []driver.Span // sorted
	zero   bool          // the spans are pristine
	wanted *node
}

func (t *transfer) String() string {
	switch {
	case t.mover.download:
		return fmt.Sprintf("download of %v", t.store)
	case t.zero:
		return fmt.Sprintf("zeroing of %v", t.store)
	}
	return fmt.Sprintf("upload of %v", t.store)
}

// A mover does a device's transfers in one direction, on a lane and a goroutine of
// its own, so that they overlap kernels and the other direction. Its calls block,
// so no driver ever holds Go memory that we are not waiting for.
type mover struct {
	device   *device
	download bool
	ready    fifo
	running  bool // the goroutine has been started
	bell     bell

	mu   sync.Mutex // guards lane, which streams share
	lane driver.Lane
}

// to returns where the mover's data goes.
func (m *mover) to() places {
	if m.download {
		return onHost
	}
	return m.device.bit
}

func (m *mover) push(n *node) {
	s := m.device.s
	n.stage = stageReady
	m.ready.push(n)
	s.deviceWork++
	if !m.running {
		m.running = true
		s.start(m.run)
	}
	s.later(&m.bell)
}

func (m *mover) run() {
	d, s := m.device, m.device.s
	s.lock()
	defer s.unlock()
	for !d.stopped {
		n := m.ready.pop()
		if n == nil {
			d.rest(&m.bell)
			continue
		}
		n.stage = stageStarted
		err := d.lostError()
		s.unlock()
		start := now()
		if err == nil {
			err = m.move(n.transfer)
		}
		end := now()
		if err != nil {
			err = fmt.Errorf("%v on %s: %w", n.transfer, d.info.Name, err)
		}
		s.lock()
		n.start, n.end = start, end
		d.notice(err)
		s.deviceWork--
		s.transferred(n, err)
		s.settle()
	}
}

// move needs no lock.
func (m *mover) move(t *transfer) error {
	d := m.device
	r, err := d.replicaOf(t.store, d.reclaim)
	if err != nil {
		return err
	}
	if t.zero {
		return m.use(func(lane driver.Lane) error { return zero(lane, r.block.memory, t.spans) })
	}
	host, err := t.store.Host()
	if err != nil {
		return err
	}
	return m.use(func(lane driver.Lane) error {
		if m.download {
			return lane.Read(r.block.memory, host, t.spans)
		}
		return lane.Write(r.block.memory, host, t.spans)
	})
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

// use calls f with the lane. It needs no lock.
func (m *mover) use(f func(driver.Lane) error) error {
	d := m.device
	m.mu.Lock()
	defer m.mu.Unlock()
	return retry(d.reclaim, func() error {
		if m.lane == nil {
			lane, err := d.context.NewLane(false)
			if err != nil {
				return err
			}
			d.s.native.Add(cleanup.Queue, lane, d.handle)
			m.lane = lane
		}
		return f(m.lane)
	})
}
