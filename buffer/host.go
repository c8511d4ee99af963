package buffer

import (
	"context"
	"fmt"
	"slices"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/driver/host"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
)

// A HostAccessor lets ordinary Go code use a buffer. While it is held, later
// commands that conflict with it are accepted but wait. It must be released.
type HostAccessor[T any] struct {
	data     []T
	release  func()
	released atomic.Bool
}

// HostRead waits for the earlier commands that write the buffer, and brings its
// contents to the host for reading. If a failed command has spoiled them, it
// returns that failure.
func (b *Buffer[T]) HostRead(ctx context.Context) (*HostAccessor[T], error) {
	return b.acquire(ctx, port.Read)
}

// HostReadWrite is like [Buffer.HostRead], but waits for earlier readers as well
// and lets the caller change the contents.
func (b *Buffer[T]) HostReadWrite(ctx context.Context) (*HostAccessor[T], error) {
	return b.acquire(ctx, port.ReadWrite)
}

// HostOverwrite is like [Buffer.HostReadWrite] for a caller who will write every
// element. It moves no data, and works on spoiled contents.
func (b *Buffer[T]) HostOverwrite(ctx context.Context) (*HostAccessor[T], error) {
	return b.acquire(ctx, port.Overwrite)
}

// Load returns a copy of the contents, waiting as [Buffer.HostRead] does.
func (b *Buffer[T]) Load(ctx context.Context) ([]T, error) {
	a, err := b.HostRead(ctx)
	if err != nil {
		return nil, err
	}
	defer a.Release()
	if err := host.CheckRoom(len(raw.Bytes(a.data))); err != nil {
		return nil, fmt.Errorf("copying %v: %w", b.port.Store, err)
	}
	return slices.Clone(a.data), nil
}

func (b *Buffer[T]) acquire(ctx context.Context, mode port.Mode) (*HostAccessor[T], error) {
	p := b.inner()
	if p.Err != nil {
		return nil, p.Err
	}
	data, release, err := p.Store.Acquire(ctx, p, mode)
	if err != nil {
		return nil, fmt.Errorf("host access to %v: %w", p.Store, err)
	}
	return &HostAccessor[T]{data: raw.Slice[T](data), release: release}, nil
}

// Slice returns the elements, which may be used until the accessor is released.
// After that it returns nil. Those from [Buffer.HostRead] must not be changed.
func (a *HostAccessor[T]) Slice() []T {
	if a == nil || a.released.Load() {
		return nil
	}
	return a.data
}

// Release lets the waiting commands run. It is safe to repeat.
func (a *HostAccessor[T]) Release() {
	if a != nil && a.release != nil && !a.released.Swap(true) {
		a.release()
	}
}
