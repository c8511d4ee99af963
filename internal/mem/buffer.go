// Package mem knows where data is. A [Buffer] has the host's copy of some bytes, and the
// record of where each of them is current. A [Pool] allocates on one device.
//
// The record says what is true and never what is planned: it changes when a transfer has
// ended, or a write has been done or enqueued. So a command that is skipped, or that runs out
// of memory, leaves it right.
package mem

import (
	"fmt"
	"slices"
	"sync"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/driver/host"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/internal/region"
)

// Places is a set of memories.
type Places uint64

const (
	// pristine says that nothing was ever written, so that zeros can stand in for an upload.
	pristine Places = 1 << iota
	// Host is the process's own memory.
	Host

	// MaxDevices is how many other places there are.
	MaxDevices = 62
)

// Device returns the place of the device with a number, from 1.
func Device(number int) Places { return Host << number }

// A Buffer is the contents of a buffer and its views. It is safe for concurrent use.
type Buffer struct {
	host      atomic.Pointer[host.Memory]
	residency atomic.Pointer[residency] // nil until a device uses the buffer
	// uniform is where every byte is current, if that is the same for all, and otherwise
	// zero. It changes under mu.
	uniform atomic.Uint64

	ID        uint64 // only to sort by
	Size      int
	Name      string
	mu        sync.Mutex  // held to allocate, and guards the residency
	evictions []*eviction // guarded by mu
}

var buffers atomic.Uint64

// Init makes b a number of zero bytes, or else gives it the caller's memory.
func (b *Buffer) Init(size int, caller []byte, name string) {
	if b.ID, b.Size, b.Name = buffers.Inc(), size, name; len(caller) == size {
		b.host.Store(&host.Memory{Bytes: caller})
	}
}

func (b *Buffer) String() string { return fmt.Sprintf("buffer %q", b.Name) }

// Whole returns the span of all of b.
func (b *Buffer) Whole() interval.Span { return interval.Span{Hi: b.Size} }

// Host returns the host's copy, current or not, allocating it if need be.
func (b *Buffer) Host() (*host.Memory, error) {
	if m := b.host.Load(); m != nil {
		return m, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.allocateLocked()
}

func (b *Buffer) allocateLocked() (*host.Memory, error) {
	if b.host.Load() == nil {
		m, err := host.Alloc(b.Size)
		if err != nil {
			return nil, fmt.Errorf("%v: %w", b, err)
		}
		b.host.Store(m)
	}
	return b.host.Load(), nil
}

// Aligned reports whether the host's copy starts at a multiple of some bytes. One of our own suits any type.
func (b *Buffer) Aligned(bytes int) bool {
	m := b.host.Load()
	return m == nil || len(m.Bytes) == 0 || raw.Address(m.Bytes)%uintptr(bytes) == 0
}

// Detach moves the host's copy out of the caller's memory, which nothing is using. If that
// fails, b has lost its contents.
func (b *Buffer) Detach() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.awaitEvictionsLocked(new(region.BoxOf(b.Whole())))
	old := b.host.Swap(nil)
	own, err := b.allocateLocked()
	if err == nil {
		copy(own.Bytes, old.Bytes)
	}
	return err
}

var freed = new(host.Memory)

// Free drops the host's copy, and the record of the others.
func (b *Buffer) Free() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.host.Store(freed)
	b.uniform.Store(0)
	b.residency.Store(nil)
}

// Freed reports whether Free has been called.
func (b *Buffer) Freed() bool { return b.host.Load() == freed }

// OnlyOnHost reports whether no device has used b. The host's copy is then current.
func (b *Buffer) OnlyOnHost() bool { return b.residency.Load() == nil }

// Use notes that a box is about to be used in a place. It returns the places from which
// stale parts of it must come first, if its contents are needed. Those parts are on the
// host, or else on one device only.
func (b *Buffer) Use(box *region.Box, at Places, contents bool) (sources Places) {
	if at == Host && b.OnlyOnHost() || Places(b.uniform.Load())&at != 0 || b.Size == 0 {
		return 0
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.OnlyOnHost() {
		b.residency.Store(newResidency(b.Size, b.host.Load() == nil))
	}
	r := b.residency.Load()
	if r.add(at); !contents {
		return 0
	}
	for rect := range box.Rects() {
		sources |= r.sources(rect, at)
	}
	return sources
}

// Stale returns the parts of a box, within a span, that are current in one place and not in another.
// Those that have never been written come apart, as zeros.
func (b *Buffer) Stale(box *region.Box, within interval.Span, from, to Places) (data, zeros []region.Rect) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.staleLocked(box, within, from, to)
}

func (b *Buffer) staleLocked(box *region.Box, within interval.Span, from, to Places) (data, zeros []region.Rect) {
	r := b.residency.Load()
	if r == nil {
		return nil, nil
	}
	for rect := range box.Within(within) {
		for stale := range r.parts(rect, to, false) {
			for part := range r.parts(stale, from, true) {
				data = slices.AppendSeq(data, r.parts(part, pristine, false))
				zeros = slices.AppendSeq(zeros, r.parts(part, pristine, true))
			}
		}
	}
	return data, zeros
}

// Arrived notes that parts which Stale returned have been copied to a place.
func (b *Buffer) Arrived(parts []region.Rect, to Places) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.residency.Load()
	if r == nil {
		return
	}
	for _, part := range parts {
		r.set(part, to, true)
	}
	b.uniform.Store(uint64(r.uniform()))
}

// Wrote notes that the only current copy of a box is in one place, after a call of Use. The host calls it
// before it writes. It waits for any eviction that is writing to the box.
func (b *Buffer) Wrote(box *region.Box, at Places) {
	if b.OnlyOnHost() || Places(b.uniform.Load()) == at {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.awaitEvictionsLocked(box)
	r := b.residency.Load()
	r.add(at)
	for rect := range box.Rects() {
		r.set(rect, at, true)
		r.set(rect, ^at, false)
	}
	b.uniform.Store(uint64(r.uniform()))
}
