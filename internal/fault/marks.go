package fault

import (
	"sync"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/region"
)

// Marks says which bytes of a buffer a failed command was to write. The zero Marks has
// none, and is safe for concurrent use.
type Marks struct {
	marks atomic.Pointer[region.Map[mark]] // nil while there are none; changes under mu
	mu    sync.Mutex                       // guards the map, and sound
	// sound is the last box in which Find has found nothing, unless a mark has been added since.
	sound struct {
		box   region.Box
		since Epoch
	}
}

type mark struct {
	fault   *Fault
	touched bool // the command had started, so the contents are unknown
}

// Any reports whether some byte is marked.
func (m *Marks) Any() bool { return m.marks.Load() != nil }

// Find returns a fault that keeps a command of some epoch from reading a box, or nil. Data
// that was not touched is good again once the program has been told of the failure.
func (m *Marks) Find(box *region.Box, l *Ledger, at Epoch) *Fault {
	m.mu.Lock()
	defer m.mu.Unlock()
	marks := m.marks.Load()
	if marks == nil || m.sound.box == *box && m.sound.since <= at {
		return nil
	}
	for r := range box.Rects() {
		for _, mark := range marks.All(r) {
			if mark.fault != nil && (mark.touched || !l.Known(mark.fault, at)) {
				return mark.fault
			}
		}
	}
	m.sound.box, m.sound.since = *box, at
	return nil
}

// Add marks a box of a buffer of some size. The new mark replaces any but a worse one.
func (m *Marks) Add(size int, box *region.Box, f *Fault, touched bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sound.box = region.Box{}
	for r := range box.Rects() {
		if !m.Any() {
			marks := new(region.Map[mark])
			marks.Init(size, mark{})
			m.marks.Store(marks)
		}
		m.marks.Load().Update(r, func(old mark) mark {
			if old.touched && !touched {
				return old
			}
			return mark{f, touched}
		})
	}
}

// Reset removes all the marks.
func (m *Marks) Reset() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.marks.Store(nil)
}

// Clear removes the marks of a box that has been written.
func (m *Marks) Clear(box *region.Box) {
	m.mu.Lock()
	defer m.mu.Unlock()
	marks := m.marks.Load()
	if marks == nil {
		return
	}
	for r := range box.Rects() {
		marks.Update(r, func(mark) mark { return mark{} })
	}
	if all, ok := marks.Uniform(); ok && all.fault == nil {
		m.marks.Store(nil)
	}
}
