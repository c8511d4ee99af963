package buffer

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/internal/region"
	"github.com/sluice/sluice/queue"
)

// A Box picks a rectangle or a cuboid out of a buffer that is laid out in rows
// and slices. All its numbers count elements; element (x, y, z) of the buffer is
// at index x + y*RowPitch + z*SlicePitch. Fields may be added, so name those that
// you set.
type Box struct {
	X, Y, Z       int // the first corner
	Width, Height int
	Depth         int // 0 means 1
	RowPitch      int // 0 means X + Width
	SlicePitch    int // 0 means (Y + Height) * RowPitch

	_ struct{}
}

// A Window is a [Box] of a buffer. Its commands depend on, and move, only the
// elements inside it. It is closed with its buffer.
//
// Its accessors start at its first corner and keep the buffer's pitches: element
// (x, y, z) of the window is at x + y*RowPitch + z*SlicePitch in them. The
// elements between its rows are not theirs to use.
type Window[T any] struct {
	_    [0]T
	port port.Buffer
}

// Window returns a window of the buffer.
func (b *Buffer[T]) Window(box Box) *Window[T] {
	return &Window[T]{port: cut(b.inner(), box, raw.Size[T]())}
}

// cut returns a box of a buffer whose elements have the given size.
func cut(p *port.Buffer, box Box, size int) port.Buffer {
	if p.Err != nil {
		return port.Buffer{Err: p.Err}
	}
	length := p.Span.Len() / size
	box, first, end, err := box.within(length)
	if err != nil {
		return port.Buffer{Err: port.Invalidf("a box of %d by %d by %d at (%d, %d, %d) does not fit: %v",
			box.Width, box.Height, box.Depth, box.X, box.Y, box.Z, err)}
	}
	span := driver.Span{Lo: p.Span.Lo + first*size, Hi: p.Span.Lo + end*size}
	bytes := &port.Box{Size: [3]int{box.Width * size, box.Height, box.Depth}, RowPitch: box.RowPitch * size, SlicePitch: box.SlicePitch * size}
	shape := region.NewBox(span.Lo, bytes.Size, bytes.RowPitch, bytes.SlicePitch)
	return port.Buffer{Store: p.Store, Parent: p, Span: span, Shape: shape, Box: bytes, Elem: size}
}

// within fills in b's defaults and returns the index of its first element and the
// one after its last, if all of it lies among length elements.
func (b Box) within(length int) (_ Box, first, end int, _ error) {
	if min(b.X, b.Y, b.Z, b.Width, b.Height, b.Depth, b.RowPitch, b.SlicePitch) < 0 {
		return b, 0, 0, errors.New("a size, a position or a pitch is negative")
	}
	b.Depth = cmp.Or(b.Depth, 1)
	if b.Width == 0 || b.Height == 0 {
		return b, 0, 0, nil
	}
	// No factor exceeds length, and times saturates, so no sum overflows.
	if max(b.X, b.Y, b.Z, b.Width, b.Height, b.Depth) > length {
		return b, 0, 0, pastTheEnd(length)
	}
	times := func(n, pitch int) int {
		if pitch > 0 && n > length/pitch {
			return length + 1
		}
		return n * pitch
	}
	b.RowPitch = cmp.Or(b.RowPitch, b.X+b.Width)
	rows := times(b.Y+b.Height, b.RowPitch)
	b.SlicePitch = cmp.Or(b.SlicePitch, rows)
	first = b.X + times(b.Y, b.RowPitch) + times(b.Z, b.SlicePitch)
	end = first + times(b.Depth-1, b.SlicePitch) + times(b.Height-1, b.RowPitch) + b.Width
	switch {
	case b.X+b.Width > b.RowPitch:
		return b, 0, 0, fmt.Errorf("its rows go past the RowPitch of %d", b.RowPitch)
	case end > length:
		return b, 0, 0, pastTheEnd(length)
	case rows > b.SlicePitch:
		return b, 0, 0, fmt.Errorf("its planes go past the SlicePitch of %d", b.SlicePitch)
	}
	return b, first, end, nil
}

func pastTheEnd(length int) error {
	return fmt.Errorf("it goes past the end of a buffer of %d elements", length)
}

// region implements [Region].
func (w *Window[T]) region() (*port.Buffer, [0]T) {
	if w == nil {
		return &missing, [0]T{}
	}
	return made(&w.port), [0]T{}
}

func (w *Window[T]) inner() *port.Buffer {
	p, _ := w.region()
	return p
}

// Err returns why the window could not be made, or nil.
func (w *Window[T]) Err() error { return w.inner().Err }

// Read is like [Buffer.Read].
func (w *Window[T]) Read(h *queue.Handler) Reader[T] { return reader[T](h, w.inner()) }

// Write is like [Buffer.Write].
func (w *Window[T]) Write(h *queue.Handler) Writer[T] { return writer[T](h, w.inner(), port.Write) }

// ReadWrite is like [Buffer.ReadWrite].
func (w *Window[T]) ReadWrite(h *queue.Handler) Writer[T] {
	return writer[T](h, w.inner(), port.ReadWrite)
}

// Overwrite is like [Buffer.Overwrite].
func (w *Window[T]) Overwrite(h *queue.Handler) Writer[T] {
	return writer[T](h, w.inner(), port.Overwrite)
}
