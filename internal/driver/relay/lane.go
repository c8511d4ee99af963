package relay

import (
	"cmp"
	"errors"

	"github.com/sluice/sluice/internal/driver"
)

// A lane keeps its order by catching up with its launches before it does anything else.
type lane struct {
	context *Context
	native  driver.Lane

	last             uint64        // the ring's position after the lane's latest launch
	launches, before int           // since the last fence, and up to it from the one before
	failed           []driver.Trap // since the last fence; the ring's until it has caught up
	lost             error         // likewise the ring's; every later fence reports it
}

// fail notes the error of a launch that the ring has made.
func (l *lane) fail(tag uint64, err error) {
	if errors.Is(err, driver.ErrLost) {
		l.lost = cmp.Or(l.lost, err)
		return
	}
	l.failed = append(l.failed, driver.Trap{Tag: tag, Err: err})
}

// caughtUp returns the driver's lane, once it has had all its launches.
func (l *lane) caughtUp() driver.Lane {
	l.context.ring.runTo(l.last)
	return l.native
}

func (l *lane) Launch(launch *driver.Launch, signal bool) (driver.Fence, error) {
	c := l.context
	c.mu.Lock()
	defer c.mu.Unlock()
	l.launches++
	inBurst := max(l.launches, l.before) >= c.burst
	if inBurst && !signal && c.routine(launch) {
		l.last = c.ring.add(l, launch)
		return nil, nil
	}
	c.ring.runTo(c.ring.added.Load()) // another lane may be using the kernel
	f, err := l.native.Launch(launch, signal)
	if err != nil {
		return nil, err
	}
	if inBurst {
		c.prove(launch)
	}
	if signal {
		f = l.report(f)
	}
	return f, nil
}

// A fence is one that has failed launches to report.
type fence struct {
	driver.Fence
	failed []driver.Trap
	lost   error
}

func (f *fence) Wait() ([]driver.Trap, error) {
	traps, err := f.Fence.Wait()
	return append(f.failed, traps...), cmp.Or(f.lost, err)
}

func (l *lane) report(f driver.Fence) driver.Fence {
	if failed := l.fenced(); failed != nil || l.lost != nil {
		return &fence{f, failed, l.lost}
	}
	return f
}

// fenced notes a fence, and returns the failures that it must report.
func (l *lane) fenced() (failed []driver.Trap) {
	if l.launches > 0 {
		l.before, l.launches = l.launches, 0
	}
	failed, l.failed = l.failed, nil
	return failed
}

func (l *lane) Mark() (driver.Fence, error) {
	f, err := l.caughtUp().Mark()
	if err != nil {
		return nil, err
	}
	return l.report(f), nil
}

func (l *lane) Finish() ([]driver.Trap, error) {
	traps, err := l.caughtUp().Finish()
	return append(l.fenced(), traps...), cmp.Or(l.lost, err)
}

func (l *lane) After(f driver.Fence) error {
	if ours, ok := f.(*fence); ok {
		f = ours.Fence
	}
	return l.caughtUp().After(f)
}

func (l *lane) Copy(dst, src driver.Place, size [3]int) error {
	return l.caughtUp().Copy(dst, src, size)
}

func (l *lane) Fill(dst driver.Memory, span driver.Span, pattern []byte) error {
	return l.caughtUp().Fill(dst, span, pattern)
}

func (l *lane) Write(dst driver.Memory, host []byte, spans []driver.Span) error {
	return l.caughtUp().Write(dst, host, spans)
}

func (l *lane) Read(src driver.Memory, host []byte, spans []driver.Span) error {
	return l.caughtUp().Read(src, host, spans)
}

func (l *lane) Native() (context, device, queue uintptr) { return l.caughtUp().Native() }
func (l *lane) Flush() error                             { return l.caughtUp().Flush() }
func (l *lane) Release() error                           { return l.caughtUp().Release() }
