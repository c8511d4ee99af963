package engine

import (
	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/hint"
)

// A bell wakes one goroutine, which then looks under the lock to see why. A ring is never
// lost, but may be stale.
type bell struct {
	state atomic.Int32
	wake  chan struct{}
}

const (
	quiet = iota
	rung
	awaited // the goroutine is asleep
)

func newBell() bell { return bell{wake: make(chan struct{}, 1)} }

// ring reports whether it has woken the goroutine.
func (b *bell) ring() (woke bool) {
	if woke = b.state.Swap(rung) == awaited; woke {
		b.wake <- struct{}{}
	}
	return woke
}

// wait spins for some turns and then sleeps, until the bell rings.
func (b *bell) wait(turns int) {
	for ; turns > 0 && b.state.Load() != rung; turns-- {
		hint.Pause(1)
	}
	if b.state.CompareAndSwap(quiet, awaited) {
		<-b.wake
	}
	b.state.Store(quiet)
}
