package mem

import (
	"slices"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/region"
)

// An eviction writes to the host's copy in no order with any command. That is safe, because it writes only what
// is stale there, which nobody reads. Whoever is about to overwrite that waits for it, in [Buffer.Wrote].
type eviction struct {
	parts []region.Rect
	done  chan struct{}
}

// Evict ends a device's copy of a span. First it calls download with the host's copy and the parts that only
// the device has, if there are any, and that must call [Buffer.Arrived]. The buffer may be freed meanwhile.
// If download fails, the device keeps its copy.
func (b *Buffer) Evict(span interval.Span, from Places, download func(host []byte, parts []region.Rect) error) (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if parts, _ := b.staleLocked(new(region.BoxOf(span)), span, from, Host); len(parts) > 0 {
		host, failed := b.allocateLocked()
		if failed != nil {
			return failed
		}
		e := &eviction{parts, make(chan struct{})}
		b.evictions = append(b.evictions, e)
		b.mu.Unlock()
		err = download(host.Bytes, parts)
		b.mu.Lock()
		b.evictions = slices.DeleteFunc(b.evictions, func(other *eviction) bool { return other == e })
		close(e.done)
	}
	if r := b.residency.Load(); r != nil && err == nil {
		r.set(region.Of(span), from, false)
		b.uniform.Store(uint64(r.uniform()))
	}
	return err
}

// awaitEvictionsLocked lets go of the lock until no eviction is writing to a box.
func (b *Buffer) awaitEvictionsLocked(box *region.Box) {
	writes := func(e *eviction) bool {
		return slices.ContainsFunc(e.parts, func(part region.Rect) bool { return box.Overlaps(new(part.Box())) })
	}
	for i := slices.IndexFunc(b.evictions, writes); i >= 0; i = slices.IndexFunc(b.evictions, writes) {
		done := b.evictions[i].done
		b.mu.Unlock()
		<-done
		b.mu.Lock()
	}
}
