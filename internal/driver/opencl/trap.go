package opencl

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
	"github.com/sluice/sluice/internal/raw"
)

const (
	wordSize   = 4
	slotSize   = wordSize * driver.TrapWords
	tableSlots = 8 * driver.MaxUnfenced
)

// A trapTable is an array of trap slots on the device, and its mirror on the
// host. A lane gives the slots out in order, and starts a table again only
// when every fence has seen its share. So a slot is known to be zero, and
// needs clearing only after a kernel has really trapped.
type trapTable struct {
	device *memory
	mirror *pinned
	tags   [tableSlots]uint64
	unseen atomic.Int32 // batches that belong to fences
	dirty  atomic.Bool  // some slot may not be zero
}

func (c *context) newTrapTable() (*trapTable, error) {
	device, err := c.buffer(memReadWrite, tableSlots*slotSize)
	if err != nil {
		return nil, err
	}
	mirror, err := c.pin(tableSlots * slotSize)
	if err != nil {
		return nil, errors.Join(err, device.Release())
	}
	t := &trapTable{device: device, mirror: mirror}
	t.dirty.Store(true)
	return t, nil
}

func (t *trapTable) release() error { return errors.Join(t.mirror.release(), t.device.Release()) }

// reserveSlot makes l.batch.hi a slot that is free and zero.
func (l *lane) reserveSlot() error {
	switch b := &l.batch; {
	case b.table != nil && b.lo+driver.MaxUnfenced <= tableSlots && b.hi < tableSlots:
		return nil
	case !b.empty():
		return fmt.Errorf("more than %d launches without a fence", driver.MaxUnfenced)
	}
	t, err := l.idleTable()
	if err != nil {
		return err
	}
	if t.dirty.Load() {
		if err := l.fillAligned(t.device.id, 0, tableSlots*slotSize, make([]byte, wordSize)); err != nil {
			return err
		}
		t.dirty.Store(false)
	}
	l.batch = batch{table: t}
	return nil
}

func (l *lane) idleTable() (*trapTable, error) {
	for _, t := range l.tables {
		if t.unseen.Load() == 0 {
			return t, nil
		}
	}
	t, err := l.context.newTrapTable()
	if err == nil {
		l.tables = append(l.tables, t)
	}
	return t, err
}

// A batch is the slots of the launches between two fences.
type batch struct {
	table  *trapTable
	lo, hi int
}

func (b *batch) empty() bool { return b.lo == b.hi }

func (b *batch) add(tag uint64) {
	b.table.tags[b.hi] = tag
	b.hi++
}

// read enqueues copying the slots to the mirror.
func (b *batch) read(queue, block, event uintptr) error {
	lo, hi := uintptr(b.lo*slotSize), uintptr(b.hi*slotSize)
	return clEnqueueReadBuffer.call(queue, b.table.device.id, block, lo, hi-lo, ffi.Addr(&b.table.mirror.bytes[lo]), 0, 0, event)
}

// take moves the slots to a new batch, which must be collected or abandoned.
func (b *batch) take() batch {
	if b.empty() {
		return batch{}
	}
	taken := *b
	b.lo = b.hi
	b.table.unseen.Add(1)
	return taken
}

// collect returns the traps of a batch that has been read, and frees its slots.
func (b *batch) collect() []driver.Trap {
	if b.empty() {
		return nil
	}
	var traps []driver.Trap
	slots := raw.Slice[[driver.TrapWords]uint32](b.table.mirror.bytes)
	for i := b.lo; i < b.hi; i++ {
		if code := slots[i][0]; code != 0 {
			traps = append(traps, driver.Trap{Tag: b.table.tags[i], Code: code, Detail: [driver.TrapWords - 1]uint32(slots[i][1:])})
		}
	}
	b.free(traps != nil)
	return traps
}

// abandon frees the slots unseen, unless they have been collected.
func (b *batch) abandon() {
	if !b.empty() {
		b.free(true)
	}
}

func (b *batch) free(dirty bool) {
	if dirty {
		b.table.dirty.Store(true)
	}
	b.table.unseen.Add(-1)
	*b = batch{}
}
