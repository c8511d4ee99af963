package mem

import (
	"errors"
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
	pool   *Pool
}

// Free gives the block back to its driver, once its sub-buffers and images are gone.
func (b *Block) Free() {
	b.Handle.Close()
	b.pool.held.Add(-b.Size)
}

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
	held        Gauge // bytes, in use or kept

	mu     sync.Mutex // guards the rest
	bySize map[int][]*Block
	bytes  int64
	count  int
}

func (p *Pool) limit() int64 { return min(256<<20, p.Info.Memory/4) }

// SizeClass rounds a size up by at most an eighth, so that blocks can be reused.
func (p *Pool) SizeClass(size int) int {
	step := max(64, 1<<bits.Len(uint(size))/16)
	class := (size + step - 1) / step * step
	if p.Exact || int64(class) > min(p.limit(), p.Info.MaxAlloc) {
		return size
	}
	return class
}

// Get returns a block of at least size > 0 bytes, with any contents.
func (p *Pool) Get(size int) (*Block, error) {
	size = p.SizeClass(size)
	if b := p.Take(size, nil); b != nil {
		return b, nil
	}
	return p.allocate(size)
}

func (p *Pool) allocate(size int) (*Block, error) {
	p.allocations.Inc()
	memory, err := p.Context.Alloc(size)
	if err != nil {
		return nil, fmt.Errorf("allocating %d bytes: %w", size, err)
	}
	p.held.Add(size)
	return &Block{memory, p.Tree.Add(cleanup.Buffer, memory, p.Parent), size, p}, nil
}

// Take returns a block of exactly some size that is in the pool, or nil. It prefers a given one, which may be nil.
func (p *Pool) Take(size int, preferred *Block) *Block {
	p.mu.Lock()
	defer p.mu.Unlock()
	if list := p.bySize[size]; preferred != nil {
		if i := slices.Index(list, preferred); i >= 0 {
			list[i], list[len(list)-1] = list[len(list)-1], preferred
		}
	}
	return p.popLocked(size)
}

// A Shortage is by how many bytes a request would pass a limit.
type Shortage int

func (s Shortage) Error() string {
	return fmt.Sprintf("%v: it would pass the limit by %d bytes", driver.ErrOutOfMemory, int(s))
}

func (Shortage) Unwrap() error { return driver.ErrOutOfMemory }

// GetAll returns a block of exactly each size that is not zero, or else none. It frees the blocks that are
// kept if that is what it takes to hold no more than a limit, or to satisfy the driver.
func (p *Pool) GetAll(sizes []int, limit int64) (blocks []*Block, err error) {
	var lacking []int
	var bytes int64
	for _, size := range sizes {
		if b := p.Take(size, nil); b != nil {
			blocks = append(blocks, b)
		} else if size > 0 {
			lacking, bytes = append(lacking, size), bytes+int64(size)
		}
	}
	if s := p.Stats(); s.Held+bytes > limit && len(blocks)+len(lacking) > 0 {
		if s.Held-s.Pooled+bytes <= limit {
			p.Empty()
		}
		if s = p.Stats(); s.Held+bytes > limit {
			err = Shortage(max(s.Held-s.Pooled+bytes-limit, 1))
		}
	}
	for ; len(lacking) > 0 && err == nil; lacking = lacking[1:] {
		var b *Block
		if b, err = p.allocate(lacking[0]); errors.Is(err, driver.ErrOutOfMemory) {
			p.Empty()
			b, err = p.allocate(lacking[0])
		}
		if err == nil {
			blocks = append(blocks, b)
		}
	}
	if err == nil {
		return blocks, nil
	}
	for _, b := range blocks {
		p.Return(b)
	}
	return nil, err
}

// Return is Put for a caller who may block in the driver.
func (p *Pool) Return(b *Block) {
	for _, evicted := range p.Put(b) {
		evicted.Free()
	}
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

// PoolStats is a snapshot of a pool.
type PoolStats struct {
	Held, PeakHeld int64 // bytes that are allocated
	Pooled         int64 // those of them that are kept
	Allocations    int64 // how often the driver has been asked for memory
}

// Stats returns a snapshot.
func (p *Pool) Stats() (s PoolStats) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.Held, s.PeakHeld = p.held.Load()
	s.Pooled, s.Allocations = p.bytes, p.allocations.Load()
	return s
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
