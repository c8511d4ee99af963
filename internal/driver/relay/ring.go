package relay

import (
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/hint"
)

const (
	// linger is how long anyone polls while nothing happens.
	linger = time.Millisecond
	// grace is how long launches are left to the ring's goroutine, on whose core the
	// driver's memory is.
	grace = 20 * time.Microsecond
)

// A ring holds the launches that have yet to be made. Whoever needs them made and finds
// nobody at it makes them, so nothing waits long for the ring's goroutine to wake.
type ring struct {
	entries [driver.MaxUnfenced]entry

	_       [64]byte
	added   atomic.Uint64
	awake   atomic.Bool // the goroutine is running
	_       [64]byte
	made    atomic.Uint64
	_       [64]byte
	running sync.Mutex // held to make launches
	stopped atomic.Bool
	serving sync.WaitGroup
}

// An entry is a launch, with its own copy of the arguments.
type entry struct {
	lane   *lane
	launch driver.Launch
	values []byte
}

func (r *ring) at(position uint64) *entry { return &r.entries[position%uint64(len(r.entries))] }

// add appends a launch and returns the position after it. Calls must not overlap.
func (r *ring) add(l *lane, launch *driver.Launch) uint64 {
	position := r.added.Load()
	if size := uint64(len(r.entries)); position >= size {
		r.runTo(position - size + 1)
	}
	e := r.at(position)
	args := e.launch.Args[:0]
	args = append(args, launch.Args...)
	e.lane, e.launch, e.values = l, *launch, e.values[:0]
	for i := range args {
		start := len(e.values)
		e.values = append(e.values, args[i].Value...)
		args[i].Value = e.values[start:]
	}
	e.launch.Args = args
	r.added.Store(position + 1)
	if !r.awake.Load() && r.awake.CompareAndSwap(false, true) {
		r.serving.Add(1)
		go func() {
			defer r.serving.Done()
			r.serve()
		}()
	}
	return position + 1
}

// serve makes launches for as long as they keep coming. One that it just misses is made
// when its lane is next flushed, as any launch may be.
func (r *ring) serve() {
	defer r.awake.Store(false)
	for idle := time.Now(); time.Since(idle) < linger && !r.stopped.Load(); hint.Pause(2) {
		if r.made.Load() < r.added.Load() && r.running.TryLock() {
			r.run()
			idle = time.Now()
		}
	}
}

// stop ends the goroutine of a ring that will get no more launches, and waits for it.
func (r *ring) stop() {
	r.stopped.Store(true)
	r.serving.Wait()
}

// runTo returns once the launches before a position have been made.
func (r *ring) runTo(position uint64) {
	for made := r.made.Load(); made < position; made = r.made.Load() {
		for start := time.Now(); r.made.Load() == made; hint.Pause(16) {
			if waited := time.Since(start); waited > linger {
				r.running.Lock()
				r.run()
			} else if (waited > grace || !r.awake.Load()) && r.running.TryLock() {
				r.run()
			}
		}
	}
}

// run makes all the launches, and unlocks r.running.
func (r *ring) run() {
	defer r.running.Unlock()
	for position := r.made.Load(); position < r.added.Load(); position++ {
		e := r.at(position)
		r.lookAhead(position)
		if _, err := e.lane.native.Launch(&e.launch, false); err != nil {
			e.lane.fail(e.launch.Tag, err)
		}
		r.made.Store(position + 1)
	}
}

// lookAhead has the next entries come over from the other core while the driver is busy.
func (r *ring) lookAhead(position uint64) {
	if position+2 < r.added.Load() {
		hint.Prefetch(r.at(position + 2))
		next := r.at(position + 1)
		hint.PrefetchAll(next.launch.Args)
		hint.PrefetchAll(next.values)
	}
}
