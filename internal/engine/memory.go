package engine

import (
	"errors"
	"math"
	"slices"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/mem"
)

// retry makes a driver call, and if memory is short, reclaims some and makes it once more.
func retry(reclaim func(), call func() error) error {
	err := call()
	if err != nil && errors.Is(err, driver.ErrOutOfMemory) {
		reclaim()
		err = call()
	}
	return err
}

// emptyPool is all the relief that a download gets, since commands that are ending may be waiting for it.
func (e *Engine) emptyPool() {
	e.freeGarbage()
	e.pool.Empty()
}

// drain frees the memory that holds no data. It lets the commands that are with the driver
// end, since they may hold scratch and closed buffers, and then empties the pool. The pump
// must fence its lanes before it calls this.
func (e *Engine) drain() {
	e.mu.Lock()
	for _, l := range e.lanes {
		for issued := l.issued; l.done < issued; {
			e.retired.Wait()
		}
	}
	e.mu.Unlock()
	e.emptyPool()
}

// reclaim is drain, and evicts all that is idle too. It is for the calls that find a device full
// although its allocations have succeeded.
func (e *Engine) reclaim() {
	e.drain()
	e.mu.Lock()
	if !e.stopped {
		e.pager.evictOldestLocked(math.MaxInt, nil)
	}
	for e.pager.evicting > 0 {
		e.retired.Wait()
	}
	e.mu.Unlock()
	e.emptyPool()
}

// Free frees what the device has of a buffer that has been freed.
func (e *Engine) Free(b *mem.Buffer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if r := e.replicas[b]; r != nil {
		for _, s := range slices.Backward(slices.Clone(r.segments)) {
			if !s.leaving {
				e.removeSegmentLocked(s)
			}
		}
		e.pager.wakeLocked()
	}
}

// putLocked gives the pool some blocks, of which any may be nil.
func (e *Engine) putLocked(blocks ...*mem.Block) {
	for _, b := range blocks {
		if b != nil {
			for _, evicted := range e.pool.Put(b) {
				e.discardLocked(evicted.Free)
			}
		}
	}
}

// discard leaves a release to the pump. It can block in a driver, which must not happen
// to a goroutine that has a context to honour.
func (e *Engine) discard(free func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.discardLocked(free)
}

func (e *Engine) discardLocked(free func()) {
	e.garbage = append(e.garbage, free)
	e.wakePumpLocked()
}

func (e *Engine) freeGarbage() {
	e.freeing.Lock()
	defer e.freeing.Unlock()
	e.mu.Lock()
	all := e.garbage
	e.garbage = nil
	e.mu.Unlock()
	for _, free := range all {
		free()
	}
}

// MemoryStats is what an engine has allocated.
type MemoryStats struct {
	mem.PoolStats
	Evictions int64
}

// MemoryStats returns a snapshot.
func (e *Engine) MemoryStats() MemoryStats {
	e.mu.Lock()
	defer e.mu.Unlock()
	return MemoryStats{e.pool.Stats(), e.pager.evictions}
}

// MaxSpan returns the most bytes that one access may span.
func (e *Engine) MaxSpan() int64 { return min(e.limit, e.Info.MaxAlloc) }
