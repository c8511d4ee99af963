package engine

import (
	"errors"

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

func (e *Engine) alloc(size int, reclaim func()) (b *mem.Block, err error) {
	err = retry(reclaim, func() (err error) {
		b, err = e.pool.Get(size)
		return err
	})
	return b, err
}

// reclaim frees all the memory that it can. It lets the commands that are with the driver
// end, since they may hold scratch and closed buffers, and then empties the pool. The pump
// must fence its lanes before it calls this.
func (e *Engine) reclaim() {
	e.mu.Lock()
	for _, l := range e.lanes {
		for issued := l.issued; l.done < issued; {
			e.retired.Wait()
		}
	}
	e.mu.Unlock()
	e.freeGarbage()
	e.pool.Empty()
}

// Free frees the device's copy of a buffer that nothing uses any more.
func (e *Engine) Free(b *mem.Buffer) {
	e.mu.Lock()
	r := e.replicas[b]
	delete(e.replicas, b)
	e.mu.Unlock()
	if r != nil {
		e.discard(func() { r.free(&e.pool) })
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
