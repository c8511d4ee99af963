package engine

import (
	"fmt"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/mem"
)

// A replica is a buffer's memory on one device.
type replica struct {
	buffer *mem.Buffer
	turns
	block atomic.Pointer[mem.Block] // nil until it is first needed
	// children holds the sub-buffers and images that kernels have needed. It is
	// the pump's, until the buffer is freed.
	children map[childKey]child
	subs     subs
}

// maxChildren bounds a replica's children. Beyond it they are all let go, and last
// only as long as the commands that use them.
const maxChildren = 256

type childKey struct {
	span  driver.Span
	image driver.Image // zero for a sub-buffer
}

type child struct {
	memory driver.Memory
	handle *cleanup.Ref
}

// allocate returns the replica's block, which it gets if need be.
func (r *replica) allocate(e *Engine, reclaim func()) (*mem.Block, error) {
	if b := r.block.Load(); b != nil {
		return b, nil
	}
	b, err := e.alloc(r.buffer.Size, reclaim)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", r.buffer, err)
	}
	if !r.block.CompareAndSwap(nil, b) { // the pump and a mover both came first
		b.Free()
	}
	return r.block.Load(), nil
}

// memory returns that of a replica that has its block.
func (r *replica) memory() driver.Memory { return r.block.Load().Memory }

func (r *replica) free(pool *mem.Pool) {
	r.dropChildren()
	if b := r.block.Load(); b != nil {
		for _, evicted := range pool.Put(b) {
			evicted.Free()
		}
	}
}

func (r *replica) dropChildren() {
	for _, c := range r.children {
		c.handle.Close()
	}
	clear(r.children)
}

// child returns a sub-buffer or image, which create makes if it is new, and holds
// it for a job.
func (r *replica) child(j *Job, key childKey, create func() (child, error)) (child, error) {
	c, ok := r.children[key]
	if !ok {
		var err error
		if c, err = create(); err != nil {
			return c, err
		}
		if r.children == nil {
			r.children = map[childKey]child{}
		} else if len(r.children) >= maxChildren {
			r.dropChildren()
		}
		r.children[key] = c
	}
	c.handle.Retain()
	j.held = append(j.held, c.handle)
	return c, nil
}
