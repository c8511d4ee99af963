// Package relay makes a driver's routine launches on a goroutine of their own.
//
// A launch on a GPU takes microseconds, and leaves the processor's caches cold for
// whatever its caller does next. With a core to spare, the caller can prepare each
// launch of a burst while the one before it is being made.
package relay

import (
	"sync"

	"github.com/sluice/sluice/internal/driver"
)

const (
	// burst is how many launches between two fences make it worth waking a goroutine.
	burst = 16
	// maxProven bounds the record of what has been launched, which keeps it reachable.
	maxProven = 4096
)

// A Context is a driver's context whose lanes may return from Launch before the driver
// has been called. If that call then fails, the lane's next fence reports it as a trap,
// or as its own error if the device is lost.
type Context struct {
	driver.Context
	burst int

	mu sync.Mutex // held to launch
	// A launch is routine if all its parts have been in one that worked. Drivers compile
	// and allocate at the first use, and the caller must hear at once if that fails.
	proven map[part]struct{}
	ring   ring
}

// A part of a launch is a kernel with its work-group size, or a buffer.
type part struct {
	object driver.Object
	group  [3]int
}

// New returns c with its launches relayed.
func New(c driver.Context) *Context {
	return &Context{Context: c, burst: burst, proven: map[part]struct{}{}}
}

// NewLane implements driver.Context.
func (c *Context) NewLane(timed bool) (driver.Lane, error) {
	native, err := c.Context.NewLane(timed)
	if err != nil {
		return nil, err
	}
	return &lane{context: c, native: native}, nil
}

// Release implements driver.Context.
func (c *Context) Release() error {
	c.ring.stop()
	return c.Context.Release()
}

func (c *Context) routine(l *driver.Launch) bool {
	_, ok := c.proven[part{l.Kernel, l.Group}]
	for i := 0; ok && i < len(l.Args); i++ {
		if memory := l.Args[i].Memory; memory != nil {
			_, ok = c.proven[part{object: memory}]
		}
	}
	return ok
}

func (c *Context) prove(l *driver.Launch) {
	if len(c.proven) > maxProven {
		clear(c.proven)
	}
	c.proven[part{l.Kernel, l.Group}] = struct{}{}
	for i := range l.Args {
		if memory := l.Args[i].Memory; memory != nil {
			c.proven[part{object: memory}] = struct{}{}
		}
	}
}
