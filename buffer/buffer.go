// Package buffer holds the data that commands work on: typed buffers, views of
// them, pitched windows and images.
//
// A buffer belongs to a graph and to no device. Commands reach it through
// accessors, which is how the graph learns their order, and the ranges that a
// command needs move to its device by themselves.
//
// Constructors return no error. A buffer, view, window or image that could not
// be made carries the reason, which its Err method and any use of it return.
//
// An accessor is a command's declaration that it reads or writes a buffer. A host accessor gives
// ordinary Go code the same access. When a command fails, the elements that it was to write are
// spoiled: commands that need them are skipped, and reading them returns the failure, until they are
// overwritten.
package buffer

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"

	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
)

// A Buffer is a fixed number of elements, or a view of part of another Buffer.
// T must hold no Go pointers. It is safe for concurrent use.
type Buffer[T any] struct {
	_    [0]T
	port port.Buffer
}

// An Option configures a buffer.
type Option struct{ apply func(*port.StoreConfig) }

// Name names the buffer in errors and traces.
func Name(name string) Option { return Option{func(c *port.StoreConfig) { c.Name = name }} }

// ReadOnly makes a buffer that nothing may write: a command or a host accessor that would is refused.
// With [From], it is for memory that must not be written, such as a mapped file. Sluice then never copies that
// memory on the host, and the caller may go on reading it. Once the buffer is closed the memory may be
// unmapped, and so a replay that would still use it is refused.
func ReadOnly() Option { return Option{func(c *port.StoreConfig) { c.ReadOnly = true }} }

func configure(options []Option) port.StoreConfig {
	if len(options) == 0 {
		return port.StoreConfig{} // without the allocation below
	}
	c := new(port.StoreConfig)
	for _, o := range options {
		if o.apply != nil {
			o.apply(c)
		}
	}
	return *c
}

// New returns a buffer of n zero elements. It takes memory only on the devices
// that use it.
func New[T any](g *graph.Graph, n int, options ...Option) *Buffer[T] {
	return create[T](g, n, nil, options)
}

// From returns a buffer that starts as data and owns that memory until it is
// closed. Then data holds the buffer's latest contents. Until then the caller
// may touch it only through a host accessor. Open buffers may share memory only where
// none of them writes it: a command or a new buffer that breaks that rule is refused.
func From[T any](g *graph.Graph, data []T, options ...Option) *Buffer[T] {
	return create(g, len(data), data, options)
}

// Clone returns a buffer that starts as a copy of data, which it never writes.
func Clone[T any](g *graph.Graph, data []T, options ...Option) *Buffer[T] {
	b := New[T](g, len(data), options...)
	if b.port.Err == nil {
		memory, err := b.port.Store.Memory().Host()
		if err != nil {
			return failed[T](errors.Join(err, b.Close()))
		}
		copy(memory.Bytes, raw.Bytes(data))
	}
	return b
}

func create[T any](g *graph.Graph, n int, data []T, options []Option) *Buffer[T] {
	s, err := (*port.Graph)(g).Scheduler()
	if err != nil {
		return failed[T](err)
	}
	if err := raw.Check(reflect.TypeFor[T]()); err != nil {
		return failed[T](port.Invalidf("buffer element %w", err))
	}
	if n < 0 || n > math.MaxInt/2/raw.Size[T]() {
		return failed[T](port.Invalidf("a buffer cannot have %d elements of type %v", n, reflect.TypeFor[T]()))
	}
	size := n * raw.Size[T]()
	store, err := s.NewStore(size, raw.Bytes(data), configure(options))
	if err != nil {
		return failed[T](err)
	}
	b := &Buffer[T]{port: port.Part(store, nil, driver.Span{Hi: size})}
	if b.port.Elem = raw.Size[T](); data == nil {
		runtime.AddCleanup(b, port.Store.Abandon, store)
	}
	return b
}

func failed[T any](err error) *Buffer[T] { return &Buffer[T]{port: port.Buffer{Err: err}} }

var missing = port.Buffer{Err: port.Invalidf("a buffer, window or image is nil, or was not made by package buffer")}

// region implements [Region].
func (b *Buffer[T]) region() (*port.Buffer, [0]T) {
	if b == nil {
		return &missing, [0]T{}
	}
	return made(&b.port), [0]T{}
}

// made returns p, unless it is a zero value.
func made(p *port.Buffer) *port.Buffer {
	if p.Store == nil && p.Err == nil {
		return &missing
	}
	return p
}

func (b *Buffer[T]) inner() *port.Buffer {
	p, _ := b.region()
	return p
}

// Err returns why the buffer could not be made, or nil.
func (b *Buffer[T]) Err() error { return b.inner().Err }

// Len returns the number of elements.
func (b *Buffer[T]) Len() int { return count[T](b.inner().Span.Len()) }

// count returns the elements in some bytes.
func count[T any](bytes int) int { return bytes / max(raw.Size[T](), 1) }

// Slice returns a view of the elements from lo up to hi. Views can start
// anywhere and nest. Commands on disjoint views are independent, and only a
// view's own elements move for it. A view is closed with its parent, so it need
// not be closed itself.
func (b *Buffer[T]) Slice(lo, hi int) *Buffer[T] {
	p := b.inner()
	if p.Err != nil {
		return failed[T](p.Err)
	}
	if lo < 0 || hi < lo || hi > b.Len() {
		return failed[T](port.Invalidf("view [%d:%d] is outside a buffer of %d elements", lo, hi, b.Len()))
	}
	span := driver.Span{Lo: p.Span.Lo + lo*raw.Size[T](), Hi: p.Span.Lo + hi*raw.Size[T]()}
	return &Buffer[T]{port: port.Part(p.Store, p, span)}
}

// As returns a view of the same bytes as elements of another type, in the machine's byte order. Its
// length and its offset in the whole buffer must be whole numbers of those, and memory
// given to [From] must be aligned for them. As with any view, closing it does not close b.
func As[U, T any](b *Buffer[T]) *Buffer[U] {
	p, to := b.inner(), reflect.TypeFor[U]()
	if p.Err != nil {
		return failed[U](p.Err)
	}
	if err := raw.Check(to); err != nil {
		return failed[U](port.Invalidf("buffer element %w", err))
	}
	size := raw.Size[U]()
	if p.Span.Lo%size != 0 || p.Span.Len()%size != 0 {
		return failed[U](port.Invalidf("bytes %d to %d of %v are not whole elements of type %v, which has %d", p.Span.Lo, p.Span.Hi, p.Store, to, size))
	}
	if !p.Store.Memory().Aligned(to.Align()) {
		return failed[U](port.Invalidf("the memory of %v is not aligned for type %v", p.Store, to))
	}
	view := &Buffer[U]{port: port.Part(p.Store, p, p.Span)}
	view.port.Elem = size
	return view
}

// Close ends the use of the buffer and of all views, windows and images of it.
// Commands already submitted are not affected, and the memory is freed after the
// last of them.
//
// A buffer made by [From] first waits for those commands and writes its contents
// back, or returns the failure that spoiled them. If the caller is itself a command that
// this would wait for, Close returns [graph.ErrDeadlock] at once, and the write-back
// follows that command. Other buffers, and views, do not wait.
//
// It is an error, and changes nothing, to close a buffer while a host accessor
// of it is held. Close is safe to repeat, and the graph closes what is left open.
func (b *Buffer[T]) Close() error { return closeBuffer(b.inner(), true) }

// Discard is like [Buffer.Close] but writes nothing back. The memory given to
// [From] is then left with any mix of its old and new contents.
func (b *Buffer[T]) Discard() error { return closeBuffer(b.inner(), false) }

func closeBuffer(p *port.Buffer, writeBack bool) error {
	if p.Err != nil {
		return nil
	}
	if err := p.Store.Close(p, writeBack); err != nil {
		return fmt.Errorf("close %v: %w", p.Store, err)
	}
	return nil
}
