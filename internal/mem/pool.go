package mem

import (
	"fmt"
	"math/bits"
	"slices"
	"sync"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
)

// A Block is one allocation on a device.
type Block struct {
	Memory driver.Memory
	Handle *cleanup.Ref
	Size   int
}

// Free gives the block back to its driver, once its sub-buffers and images are gone.
func (b *Block) Free() { b.Handle.Close() }

// maxPooled bounds the blocks in a pool: some drivers slow down as objects pile up.
const maxPooled = 4096

// A Pool allocates on one device, and keeps freed blocks for reuse up to a limit. Its
// exported fields are set once, and it is safe for concurrent use.
type Pool struct {
	Context driver.Context
	Info    *driver.Info
	Tree    *cleanup.Tree
	Parent  *cleanup.Ref // the context's
	// Exact turns off the rounding of sizes, for the sake of tools that check bounds.
	Exact bool

	allocations atomic.Int64

	mu     sync.Mutex // guards the rest
	bySize map[int][]*Block
	bytes  int64
	count  int
}

func (p *Pool) limit() int64 { return min(256<<20, p.Info.Memory/4) }

// sizeClass rounds a size up by at most an eighth, so that blocks can be reused.
func (p *Pool) sizeClass(size int) int {
	step := max(64, 1<<bits.Len(uint(size))/16)
	class := (size + step - 1) / step * step
	if p.Exact || int64(class) > min(p.limit(), p.Info.MaxAlloc) {
		return size
	}
	return class
}

// Get returns a block of at least size > 0 bytes, with any contents.
func (p *Pool) Get(size int) (*Block, error) {
	size = p.sizeClass(size)
	p.mu.Lock()
	b := p.popLocked(size)
	p.mu.Unlock()
	if b != nil {
		return b, nil
	}
	p.allocations.Inc()
	memory, err := p.Context.Alloc(size)
	if err != nil {
		return nil, fmt.Errorf("allocating %d bytes: %w", size, err)
	}
	return &Block{memory, p.Tree.Add(cleanup.Buffer, memory, p.Parent), size}, nil
}

// Retake takes a given block, which may be nil, if it is in the pool and is what Get could return.
func (p *Pool) Retake(b *Block, size int) bool {
	if b == nil || b.Size != p.sizeClass(size) {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	list := p.bySize[b.Size]
	i := slices.Index(list, b)
	if i >= 0 {
		list[i], list[len(list)-1] = list[len(list)-1], b
		p.popLocked(b.Size)
	}
	return i >= 0
}

func (p *Pool) popLocked(size int) *Block {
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

// Put takes a block that nothing uses. It returns those that no longer fit, to be freed.
func (p *Pool) Put(b *Block) (evicted []*Block) {
	if int64(b.Size) > p.limit() {
		return []*Block{b}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	evicted = p.evictLocked(p.limit()-int64(b.Size), maxPooled-1)
	if p.bySize == nil {
		p.bySize = map[int][]*Block{}
	}
	p.bySize[b.Size] = append(p.bySize[b.Size], b)
	p.bytes, p.count = p.bytes+int64(b.Size), p.count+1
	return evicted
}

// evictLocked removes blocks, of sizes in no set order, down to the given bounds.
func (p *Pool) evictLocked(bytes int64, count int) (evicted []*Block) {
	over := func() bool { return p.bytes > bytes || p.count > count }
	if !over() {
		return nil
	}
	for size := range p.bySize {
		for over() && len(p.bySize[size]) > 0 {
			evicted = append(evicted, p.popLocked(size))
		}
		if !over() {
			break
		}
		delete(p.bySize, size)
	}
	return evicted
}

// Empty frees all the blocks that are kept.
func (p *Pool) Empty() {
	p.mu.Lock()
	all := p.evictLocked(0, 0)
	p.mu.Unlock()
	for _, b := range all {
		b.Free()
	}
}

// Stats returns the bytes that are kept, and how often the driver has been asked for memory.
func (p *Pool) Stats() (pooled, allocations int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.bytes, p.allocations.Load()
}

// A Gauge is a quantity and its peak, safe for concurrent use.
type Gauge struct{ now, peak atomic.Int64 }

// Add changes the quantity.
func (g *Gauge) Add(n int) {
	now := g.now.Add(int64(n))
	for peak := g.peak.Load(); now > peak && !g.peak.CompareAndSwap(peak, now); {
		peak = g.peak.Load()
	}
}

// Load returns the quantity and its peak.
func (g *Gauge) Load() (now, peak int64) { return g.now.Load(), g.peak.Load() }
