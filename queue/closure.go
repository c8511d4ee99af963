package queue

import (
	"sync"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/hint"
	"github.com/sluice/sluice/internal/port"
)

// SingleTask runs task once, as a kernel on the host device. Like any kernel it
// runs on a fixed pool of workers and must not block; see [Handler.HostTask].
// For other devices, use package kernel.
func (h *Handler) SingleTask(task func()) {
	if body := h.closure(Range1(1), task == nil); body != nil {
		body.single = task
	}
}

// TrySingleTask is like [Handler.SingleTask] for a task that can fail. An error fails
// the command, which skips those that need its results, and a wait returns it.
func (h *Handler) TrySingleTask(task func() error) {
	if body := h.closure(Range1(1), task == nil); body != nil {
		body.trySingle = task
	}
}

// ParallelFor runs kernel on the host device, with chunks that cover the range
// once between them. Chunks run concurrently, in any order, and must not block.
// For other devices, use package kernel.
func (h *Handler) ParallelFor(r Range, kernel func(Chunk)) {
	if body := h.closure(r, kernel == nil); body != nil {
		body.parallel = kernel
	}
}

// TryParallelFor is like [Handler.ParallelFor] for a kernel that can fail. The first
// error fails the command, and chunks that have not started by then may never run.
func (h *Handler) TryParallelFor(r Range, kernel func(Chunk) error) {
	if body := h.closure(r, kernel == nil); body != nil {
		body.tryParallel = kernel
	}
}

// closure is the body of a kernel that is a Go closure. One of its functions is set.
type closure struct {
	single      func()
	trySingle   func() error
	parallel    func(Chunk)
	tryParallel func(Chunk) error
	space       port.Range
}

var closures = sync.Pool{New: func() any { return new(closure) }}

func (h *Handler) closure(r Range, isNil bool) *closure {
	c := h.begin(port.OpKernel, isNil)
	if c == nil {
		return nil
	}
	if info := c.Target.Info; info.Kind != driver.Host {
		c.Fail(port.Unsupportedf("a Go closure runs only on the host, not on %s: use a kernel or a host task", info.Name))
		return nil
	}
	space := port.Range(r)
	items, err := space.Items()
	if err != nil {
		c.Fail(err)
		return nil
	}
	pass := c.AddPass(items)
	body, ok := pass.Body.(*closure)
	if !ok {
		body = closures.Get().(*closure)
		pass.Replace(body, hint.Of(body))
	}
	pass.Closure, body.space = true, space
	return body
}

func (b *closure) Run(lo, hi int) (err error) {
	switch {
	case b.single != nil:
		b.single()
		return nil
	case b.trySingle != nil:
		return b.trySingle()
	}
	for lo < hi && err == nil {
		var c Chunk
		if c.Lo, c.Hi, c.Y, c.Z = b.space.Row(lo, hi); b.parallel != nil {
			b.parallel(c)
		} else {
			err = b.tryParallel(c)
		}
		lo += c.Hi - c.Lo
	}
	return err
}

func (b *closure) Clear()   { b.single, b.trySingle, b.parallel, b.tryParallel = nil, nil, nil, nil }
func (b *closure) Recycle() { closures.Put(b) }
