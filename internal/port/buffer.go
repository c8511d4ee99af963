package port

import (
	"iter"

	"github.com/sluice/sluice/internal/deps"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/region"
)

// Mode is how a command uses memory.
type Mode uint8

// The modes.
const (
	Read Mode = iota + 1
	Write
	ReadWrite
	Overwrite
)

// Effect returns the mode as far as it orders commands.
func (m Mode) Effect() deps.Effect {
	return [...]deps.Effect{Read: deps.Reads, Write: deps.Writes, ReadWrite: deps.Reads | deps.Writes, Overwrite: deps.Writes}[m]
}

// Writes reports whether the command changes the memory.
func (m Mode) Writes() bool { return m >= Write }

// Keeps reports whether the command needs the earlier contents.
func (m Mode) Keeps() bool { return m != Overwrite }

// A Buffer is a store, or a view, window or image of part of one.
type Buffer struct {
	Store  Store
	Parent *Buffer     // nil for the whole store
	Span   driver.Span // from its first byte to its last, in the store
	Shape  region.Box  // its bytes, without the gaps
	Box    *Box        // nil unless it is a window or an image
	Elem   int         // the bytes in an element; Span starts at a multiple of it
	Err    error       // why it could not be made; then nothing else is set

	Use ViewState
}

// ViewState is whether a view has been closed, as its store keeps track of that.
type ViewState struct {
	Closed   bool
	Ancestor bool   // a view of it has been found to be open
	OpenAt   uint64 // the store's count of closed views when it was last found to be open
}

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

// Part returns a span of a store as a buffer. The parent is what it is made from, or nil.
func Part(store Store, parent *Buffer, span driver.Span) Buffer {
	b := Buffer{Store: store, Parent: parent, Span: span, Shape: region.BoxOf(span)}
	if parent != nil {
		b.Elem = parent.Elem
	}
	return b
}

// Stride returns the bytes in an element, and at least one.
func (b *Buffer) Stride() int { return max(b.Elem, 1) }

// Moved returns b at another offset, as a buffer of a recording: it has no store, and is never closed.
func (b *Buffer) Moved(by int) *Buffer {
	return &Buffer{Span: b.Span.Moved(by), Shape: b.Shape.Moved(by), Box: b.Box, Elem: b.Elem}
}

// Overlaps reports whether b and o share a byte. Windows can interleave and not.
func (b *Buffer) Overlaps(o *Buffer) bool { return b.Store == o.Store && b.Shape.Overlaps(&o.Shape) }

// Runs yields the rows of b in ascending order, as they lie if its first byte is at some offset.
func (b *Buffer) Runs(offset int) iter.Seq[driver.Span] {
	return func(yield func(driver.Span) bool) {
		for rect := range b.Shape.Rects() {
			for run := range rect.Runs() {
				if !yield(run.Moved(offset - b.Span.Lo)) {
					return
				}
			}
		}
	}
}

// An Access is one command's use of a buffer.
type Access struct {
	Buffer *Buffer
	Store  Store       // the buffer's, unless a replay has rebound it
	Span   driver.Span // likewise
	Data   []byte      // the span, where Go code will find it
	Mode   Mode
	// Sole is set if no other access of the command may overlap this one.
	Sole bool
}

// Bound returns the buffer where the access has it now.
func (a *Access) Bound() *Buffer {
	if a.Span == a.Buffer.Span {
		return a.Buffer
	}
	return a.Buffer.Moved(a.Span.Lo - a.Buffer.Span.Lo)
}

// SameView reports whether a device can give a kernel one memory object for both accesses.
func (a *Access) SameView(b *Access) bool {
	return a.Store == b.Store && a.Span == b.Span && a.image() == b.image()
}

// image returns the shape of an image, or zero for any other buffer.
func (a *Access) image() driver.Image {
	if box := a.Buffer.Box; box != nil && box.Format != 0 {
		return box.Image()
	}
	return driver.Image{}
}

// Bind points Data at the host's copy. A store that has been freed has none, and
// the scheduler will refuse the command.
func (a *Access) Bind() error {
	memory, err := a.Store.Memory().Host()
	if err == nil && a.Span.Hi <= len(memory.Bytes) {
		a.Data = memory.Bytes[a.Span.Lo:a.Span.Hi:a.Span.Hi]
	}
	return err
}
