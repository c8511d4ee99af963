package queue

import (
	"reflect"
	"sync"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

// SingleTask runs task once, as a kernel on the host device. Like any kernel it
// runs on a fixed pool of workers and must not block; see [Handler.HostTask].
// For other devices, use package kernel.
func (h *Handler) SingleTask(task func()) {
	if body := h.closure(Range1(1), reflect.ValueOf(task)); body != nil {
		body.single = task
	}
}

// ParallelFor runs kernel on the host device, with chunks that cover the range
// once between them. Chunks run concurrently, in any order, and must not block.
// For other devices, use package kernel.
func (h *Handler) ParallelFor(r Range, kernel func(Chunk)) {
	if body := h.closure(r, reflect.ValueOf(kernel)); body != nil {
		body.parallel = kernel
	}
}

// closure is the body of a kernel that is a Go closure.
type closure struct {
	single   func()
	parallel func(Chunk)
	space    port.Range
}

var closures = sync.Pool{New: func() any { return new(closure) }}

// costs holds estimates by the address of a closure's code, which is all that
// identifies it. A collision only makes an estimate worse.
var costs [509]port.Cost

func (h *Handler) closure(r Range, code reflect.Value) *closure {
	c := h.begin(port.OpKernel, code.IsNil())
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
	cost := &costs[code.Pointer()%uintptr(len(costs))]
	pass := c.AddPass(items, cost)
	body, ok := pass.Body.(*closure)
	if !ok {
		body = closures.Get().(*closure)
		pass.Replace(body)
	}
	pass.Closure, body.space = true, space
	return body
}

func (b *closure) Run(lo, hi int) {
	if b.single != nil {
		b.single()
		return
	}
	for lo < hi {
		var c Chunk
		c.Lo, c.Hi, c.Y, c.Z = b.space.Row(lo, hi)
		b.parallel(c)
		lo += c.Hi - c.Lo
	}
}

func (b *closure) Clear()   { b.single, b.parallel = nil, nil }
func (b *closure) Recycle() { closures.Put(b) }
