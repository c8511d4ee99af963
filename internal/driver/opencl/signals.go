package opencl

import (
	"sync"
	"time"
)

// Drivers, and the LLVM inside them, install signal handlers as they start and
// compile. These would swallow the program's signals and turn its panics into
// crashes. So such calls run under a hold: the first notes the handlers, and
// the end of each puts back those that a driver replaced.
var signalGuard struct {
	sync.Mutex // guards the rest
	holds      int
	saved      handlers
}

func holdSignals() {
	g := &signalGuard
	g.Lock()
	defer g.Unlock()
	if g.holds++; g.holds == 1 {
		g.saved.save()
	}
}

func releaseSignals() {
	g := &signalGuard
	g.Lock()
	defer g.Unlock()
	g.saved.restore()
	g.holds--
}

// watchSignals is a hold for a call that takes long. Until stop is called it
// keeps putting handlers back, so that a driver has them only for a moment. A
// signal in that moment, which LLVM causes once, still goes to the driver.
func watchSignals() (stop func()) {
	holdSignals()
	done := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		tick := time.NewTicker(2 * time.Millisecond)
		defer tick.Stop()
		for {
			select {
			case <-tick.C:
				holdSignals()
				releaseSignals()
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		wg.Wait()
		releaseSignals()
	}
}

// A signalHold is at most one hold. It passes from a lane to a fence, because
// a driver may compile on its own threads at any time until a launch completes.
type signalHold bool

func (h *signalHold) hold() {
	if !*h {
		*h = true
		holdSignals()
	}
}

func (h *signalHold) release() {
	if *h {
		*h = false
		releaseSignals()
	}
}
