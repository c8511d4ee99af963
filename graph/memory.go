package graph

import (
	"fmt"
	"math/bits"
	"sync"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/host"
)

// A block is one allocation on a device.
type block struct {
	subs   subs
	device *device
	memory driver.Memory
	handle *cleanup.Ref
	size   int
}

func (b *block) free() { b.handle.Close() }

// A memoryPool keeps freed blocks for reuse, up to a limit. It has its own lock.
type memoryPool struct {
	limit int64 // set once

	mu     sync.Mutex
	bySize map[int][]*block
	bytes  int64
	count  int
}

// maxPooled bounds the blocks in a pool: some drivers slow down as objects pile up.
const maxPooled = 4096

func (p *memoryPool) take(size int) *block {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pop(size)
}

func (p *memoryPool) pop(size int) *block {
	list := p.bySize[size]
	if len(list) == 0 {
		return nil
	}
	last := len(list) - 1
	b := list[last]
	list[last], p.bySize[size] = nil, list[:last]
	p.bytes, p.count = p.bytes-int64(size), p.count-1
	return b
}

// put adds a block, and returns those that no longer fit.
func (p *memoryPool) put(b *block) (evicted []*block) {
	if int64(b.size) > p.limit {
		return []*block{b}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	evicted = p.evict(p.limit-int64(b.size), maxPooled-1)
	if p.bySize == nil {
		p.bySize = map[int][]*block{}
	}
	p.bySize[b.size] = append(p.bySize[b.size], b)
	p.bytes, p.count = p.bytes+int64(b.size), p.count+1
	return evicted
}

// evict removes blocks, of sizes in no set order, down to the given bounds.
func (p *memoryPool) evict(bytes int64, count int) (evicted []*block) {
	over := func() bool { return p.bytes > bytes || p.count > count }
	if !over() {
		return nil
	}
	for size := range p.bySize {
		for over() && len(p.bySize[size]) > 0 {
			evicted = append(evicted, p.pop(size))
		}
	}
	return evicted
}

func (p *memoryPool) empty() []*block {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.evict(0, 0)
}

func (p *memoryPool) size() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.bytes
}

// sizeClass rounds a size up by at most an eighth, so that blocks can be reused.
// In debug mode sizes are exact, for the sake of tools that check bounds.
func (d *device) sizeClass(size int) int {
	step := max(64, 1<<bits.Len(uint(size))/16)
	class := (size + step - 1) / step * step
	if d.s.config.debug || int64(class) > min(d.pool.limit, d.info.MaxAlloc) {
		return size
	}
	return class
}

// alloc returns at least size > 0 bytes. It needs no lock, but reclaim may take it.
func (d *device) alloc(size int, reclaim func()) (*block, error) {
	size = d.sizeClass(size)
	if b := d.pool.take(size); b != nil {
		return b, nil
	}
	b := &block{device: d, size: size}
	err := retry(reclaim, func() (err error) {
		d.allocations.Inc()
		b.memory, err = d.context.Alloc(size)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("allocating %d bytes: %w", size, err)
	}
	b.handle = d.s.native.Add(cleanup.Buffer, b.memory, d.handle)
	return b, nil
}

// recycle pools a block that nothing uses any more.
func (d *device) recycle(b *block) {
	for _, evicted := range d.pool.put(b) {
		d.discard(evicted)
	}
}

// lease gives n a block until it is complete. Only n's executor calls it.
func (d *device) lease(n *node, size int, reclaim func()) (b *block, err error) {
	if size > 0 {
		if b, err = d.alloc(size, reclaim); err != nil {
			return nil, err
		}
		d.s.scratch.add(int64(b.size))
	}
	n.leases = append(n.leases, b)
	return b, nil
}

// leaseOnHost gives a node that runs on the host its scratch. Only its executor
// calls it.
func (s *scheduler) leaseOnHost(n *node) error {
	for i := range n.cmd.Scratch {
		scratch := &n.cmd.Scratch[i]
		b, err := s.host.lease(n, scratch.Size, func() {})
		if err != nil {
			return err
		}
		if b != nil {
			scratch.Data = host.Bytes(b.memory)[:scratch.Size]
		}
		if scratch.Sink != nil {
			copy(scratch.Data, scratch.Head[:])
		}
	}
	return nil
}
