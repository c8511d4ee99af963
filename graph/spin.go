package graph

import (
	"runtime"
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/hint"
	"github.com/sluice/sluice/internal/observe"
)

// Waking a sleeping thread takes longer than most commands do, so whoever runs
// out of work spins for a moment first.
const (
	spinTime   = 50 * time.Microsecond
	yieldEvery = 40 * time.Microsecond // a yield can cost a system call, to wake a thread
)

var multicore = runtime.NumCPU() > 1

// now returns the time on the monotonic clock that traces use.
func now() time.Duration { return time.Since(observe.Epoch) }

// A spinner paces a loop that polls.
type spinner struct{ now, yielded, until time.Duration }

func spinFor(d time.Duration) spinner {
	t := now()
	if !multicore {
		d = 0
	}
	return spinner{now: t, yielded: t, until: t + d}
}

// turn passes a moment and reports whether there is time left. Now and then it
// lets other goroutines run, since one of them may be the one that we wait for.
func (sp *spinner) turn() bool {
	hint.Pause(2)
	if sp.now = now(); sp.now-sp.yielded > yieldEvery {
		runtime.Gosched()
		sp.yielded = now()
	}
	return sp.now < sp.until
}

// A bell wakes one goroutine, which then looks under the lock to see why. A ring
// is never lost, but may be stale.
type bell struct {
	state atomic.Int32
	wake  chan struct{}
}

const (
	bellQuiet = iota
	bellRung
	bellAwaited // the goroutine is asleep
)

func (b *bell) init() { b.wake = make(chan struct{}, 1) }

// act rings the bell.
func (b *bell) act() bool {
	asleep := b.state.Swap(bellRung) == bellAwaited
	if asleep {
		b.wake <- struct{}{}
	}
	return asleep
}

func (b *bell) rung() bool { return b.state.Load() == bellRung }

// wait spins for a time and then sleeps, until the bell rings or done is closed.
func (b *bell) wait(poll time.Duration, done <-chan struct{}) {
	if poll > 0 && !b.rung() {
		for sp := spinFor(poll); !b.rung() && sp.turn(); {
			continue
		}
	}
	if b.state.CompareAndSwap(bellQuiet, bellAwaited) {
		select {
		case <-b.wake:
		case <-done:
			if !b.state.CompareAndSwap(bellAwaited, bellQuiet) {
				<-b.wake
			}
		}
	}
	b.state.Store(bellQuiet)
}
