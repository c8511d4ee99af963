package cuda

import (
	"errors"
	"sync"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
	"github.com/sluice/sluice/internal/raw"
)

// A trapSlot is where one launch reports that it has failed. Its threads compete for a word in the
// device's memory, and the winner writes straight to the host's. So a launch that succeeds costs no copy.
type trapSlot struct {
	claim   uintptr
	words   *[driver.TrapWords]uint32
	address uintptr // of the words, for the device
	tag     uint64
	claimed bool // so it needs clearing
	kept    bool // by a graph, from one launch to the next
}

// A trapPool holds a context's slots that no launch has.
type trapPool struct {
	mu       sync.Mutex // guards the rest
	free     []*trapSlot
	releases []func() error
}

const (
	wordSize   = 4
	tableSlots = 8 * driver.MaxUnfenced
)

func (p *trapPool) take(c *context) (*trapSlot, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.free) == 0 {
		if err := p.growLocked(c); err != nil {
			return nil, err
		}
	}
	slot := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	return slot, nil
}

// growLocked adds a table of slots. It clears them on the default stream, which waits for no lane.
func (p *trapPool) growLocked(c *context) error {
	const slotSize = wordSize * driver.TrapWords
	claims, err := c.Alloc(tableSlots * wordSize)
	if err != nil {
		return err
	}
	bytes, unpin, err := c.pin(tableSlots * slotSize)
	if err != nil {
		return errors.Join(err, claims.Release())
	}
	address, err := get[uintptr](c.call, cuMemHostGetDevicePointer, ffi.Addr(&bytes[0]), 0)
	if err == nil {
		err = c.call(cuMemsetD32Async, claims.Native(), 0, tableSlots, 0)
	}
	if err == nil {
		err = lost(c.call(cuStreamSynchronize, 0))
	}
	if err != nil {
		return errors.Join(err, unpin(), claims.Release())
	}
	clear(bytes)
	p.releases = append(p.releases, unpin, claims.Release)
	slots, words := make([]trapSlot, tableSlots), raw.Slice[[driver.TrapWords]uint32](bytes)
	for i := range slots {
		slots[i] = trapSlot{claim: claims.Native() + uintptr(i*wordSize), words: &words[i], address: address + uintptr(i*slotSize)}
		p.free = append(p.free, &slots[i])
	}
	return nil
}

// collect frees the slots of launches that have ended, and returns their traps.
func (p *trapPool) collect(slots []*trapSlot) (traps []driver.Trap) {
	if len(slots) == 0 {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range slots {
		if traps = s.read(traps); !s.kept {
			p.free = append(p.free, s)
		}
	}
	return traps
}

// read appends the slot's trap, if it has one, and clears the host's part of it.
func (s *trapSlot) read(traps []driver.Trap) []driver.Trap {
	if s.words[0] == 0 {
		return traps
	}
	traps = append(traps, driver.Trap{Tag: s.tag, Code: s.words[0], Detail: [driver.TrapWords - 1]uint32(s.words[1:])})
	*s.words, s.claimed = [driver.TrapWords]uint32{}, true
	return traps
}

func (p *trapPool) release() (err error) {
	for _, release := range p.releases {
		err = errors.Join(err, release())
	}
	return err
}

// takeSlot returns a clear slot, which the lane's next fence answers for.
func (l *lane) takeSlot(tag uint64) (*trapSlot, error) {
	slot, err := l.context.traps.take(l.context)
	if err != nil {
		return nil, err
	}
	l.slots = append(l.slots, slot)
	return slot, l.arm(slot, tag)
}

// arm makes a slot ready for the lane's next launch.
func (l *lane) arm(slot *trapSlot, tag uint64) error {
	if slot.tag = tag; slot.claimed {
		if err := l.context.call(cuMemsetD32Async, slot.claim, 0, 1, l.stream); err != nil {
			return err
		}
		slot.claimed = false
	}
	return nil
}
