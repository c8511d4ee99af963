package port

import (
	"iter"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/host"
)

// Mode is how a command uses memory.
type Mode uint8

// The modes. The zero Mode only binds memory to a kernel, and orders nothing.
const (
	Read Mode = iota + 1
	Write
	ReadWrite
	Overwrite
)

// Writes reports whether the command changes the memory.
func (m Mode) Writes() bool { return m >= Write }

// Keeps reports whether the command needs the earlier contents.
func (m Mode) Keeps() bool { return m >= Read && m <= ReadWrite }

// A Buffer is a store, or a view, window or image of part of one.
type Buffer struct {
	Store  Store
	Host   *HostCopy   // the store's, or nil; it spares a dense buffer a call of Store.Host
	Parent *Buffer     // nil for the whole store
	Span   driver.Span // from its first byte to its last, in the store
	Box    *Box        // nil unless it is a window or an image
	Err    error       // why it could not be made; then nothing else is set

	Closed bool // guarded by the scheduler's lock
}

// A HostCopy holds a store's memory on the host, once it has any.
type HostCopy = atomic.Pointer[host.Memory]

// A Box is the shape of a window or an image, in bytes.
type Box struct {
	Size                 [3]int // bytes in a row, rows, slices
	RowPitch, SlicePitch int
	Format               driver.Format // zero for a window
}

// Image returns the shape of an image.
func (b *Box) Image() driver.Image {
	return driver.Image{Format: b.Format, Width: b.Size[0] / b.Format.Size(), Height: b.Size[1], RowPitch: b.RowPitch}
}

// Dense reports whether b has no gaps between its rows.
func (b *Buffer) Dense() bool {
	return b.Box == nil || b.Box.Size[0]*b.Box.Size[1]*b.Box.Size[2] == b.Span.Len()
}

// Runs yields the bytes of b in ascending order, without its gaps.
func (b *Buffer) Runs() iter.Seq[driver.Span] {
	return func(yield func(driver.Span) bool) {
		if b.Dense() {
			yield(b.Span)
			return
		}
		for z := range b.Box.Size[2] {
			for y := range b.Box.Size[1] {
				lo := b.Span.Lo + z*b.Box.SlicePitch + y*b.Box.RowPitch
				if !yield(driver.Span{Lo: lo, Hi: lo + b.Box.Size[0]}) {
					return
				}
			}
		}
	}
}

// An Access is one command's use of a span of a store.
type Access struct {
	Store  Store
	Buffer *Buffer
	Span   driver.Span
	Data   []byte // the span, where Go code will find it
	Mode   Mode
	// Sole is set if no other access of the command may overlap this one.
	Sole bool
}

// Bind points Data at the host's copy. A store that has been freed has none, and
// the scheduler will refuse the command.
func (a *Access) Bind() error {
	memory, err := a.Store.Host()
	a.bindTo(memory)
	return err
}

func (a *Access) bindTo(memory []byte) {
	if a.Span.Hi <= len(memory) {
		a.Data = memory[a.Span.Lo:a.Span.Hi:a.Span.Hi]
	}
}
