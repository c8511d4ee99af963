package graph

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
)

// A replica is a store's memory on one device.
type replica struct {
	block *block
	// children holds the sub-buffers and images that kernels have needed. It is
	// the pump's, until the store is freed.
	children map[childKey]child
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

// replicaOf returns a store's memory on d, allocating it if need be. It needs no
// lock, but reclaim may take it.
func (d *device) replicaOf(st *store, reclaim func()) (*replica, error) {
	if r := st.replicaOn(d, nil); r != nil {
		return r, nil
	}
	b, err := d.alloc(st.size, reclaim)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", st, err)
	}
	r := st.replicaOn(d, b)
	if r.block != b { // the pump and a mover both came first
		b.free()
	}
	return r, nil
}

// replicaOn returns the replica on d. If there is none it makes one of b, or
// returns nil if b is.
func (st *store) replicaOn(d *device, b *block) *replica {
	st.mu.Lock()
	defer st.mu.Unlock()
	for _, r := range st.replicas {
		if r.block.device == d {
			return r
		}
	}
	if b == nil {
		return nil
	}
	r := &replica{block: b}
	st.replicas = append(st.replicas, r)
	return r
}

// freeReplica frees what a freed store had on d. It needs no lock.
func (d *device) freeReplica(st *store) {
	r := st.replicaOn(d, nil)
	if r == nil {
		return
	}
	st.mu.Lock()
	st.replicas = slices.DeleteFunc(st.replicas, func(other *replica) bool { return other == r })
	st.mu.Unlock()
	r.dropChildren()
	for _, evicted := range d.pool.put(r.block) {
		evicted.free()
	}
}

func (r *replica) dropChildren() {
	for _, c := range r.children {
		c.handle.Close()
	}
	clear(r.children)
}

// child returns a sub-buffer or image, which create makes if it is new, and holds
// it for n.
func (r *replica) child(n *node, key childKey, create func() (child, error)) (child, error) {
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
	n.held = append(n.held, c.handle)
	return c, nil
}
