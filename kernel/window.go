package kernel

import "fmt"

// WindowIn is a [buffer.Window] that a Go kernel only reads. The kernel can use its
// methods, its Width, its Height and its Depth, and so never reaches the elements
// between its rows. The other fields are for calling the function directly.
type WindowIn[T any] struct {
	// Data starts at the first corner. Element (x, y, z) is at x + y*RowPitch + z*SlicePitch.
	Data                 []T
	Width, Height, Depth int // the Depth of a rectangle is 1
	RowPitch, SlicePitch int
}

// At returns an element of the first plane. It panics with [ErrIndex] outside the window.
func (w WindowIn[T]) At(x, y int) T { return w.Row(y)[checkIndex(x, w.Width)] }

// Row returns a row of the first plane, whose length and capacity are the Width. It
// panics with [ErrIndex] outside the window.
func (w WindowIn[T]) Row(y int) []T {
	return w.from(checkIndex(y, w.Height) * w.RowPitch)[:w.Width:w.Width]
}

// Plane returns the rectangle at depth z, so that element (x, y, z) is Plane(z).At(x, y).
// It panics with [ErrIndex] outside the window.
func (w WindowIn[T]) Plane(z int) WindowIn[T] {
	w.Data, w.Depth = w.from(checkIndex(z, w.Depth)*w.SlicePitch), 1
	return w
}

// from returns Data from an index on. An empty window needs none, whatever its pitches.
func (w WindowIn[T]) from(i int) []T {
	if w.Width == 0 || w.Height == 0 {
		return nil
	}
	return w.Data[i:]
}

// WindowOut is a window that a Go kernel writes, and may read. The elements that it
// leaves alone keep their values.
type WindowOut[T any] WindowIn[T]

// At is like [WindowIn.At].
func (w WindowOut[T]) At(x, y int) T { return WindowIn[T](w).At(x, y) }

// Set changes an element of the first plane. It panics with [ErrIndex] outside the window.
func (w WindowOut[T]) Set(x, y int, v T) { w.Row(y)[checkIndex(x, w.Width)] = v }

// Row is like [WindowIn.Row].
func (w WindowOut[T]) Row(y int) []T { return WindowIn[T](w).Row(y) }

// Plane is like [WindowIn.Plane].
func (w WindowOut[T]) Plane(z int) WindowOut[T] { return WindowOut[T](WindowIn[T](w).Plane(z)) }

// WindowOverwrite is a window of which a Go kernel writes every element, so that its
// earlier contents need not be moved.
type WindowOverwrite[T any] WindowIn[T]

// Set is like [WindowOut.Set].
func (w WindowOverwrite[T]) Set(x, y int, v T) { WindowOut[T](w).Set(x, y, v) }

// Row is like [WindowIn.Row].
func (w WindowOverwrite[T]) Row(y int) []T { return WindowIn[T](w).Row(y) }

// Plane is like [WindowIn.Plane].
func (w WindowOverwrite[T]) Plane(z int) WindowOverwrite[T] {
	return WindowOverwrite[T](WindowIn[T](w).Plane(z))
}

// checkIndex returns i, which must be from 0 up to n.
func checkIndex(i, n int) int {
	if uint(i) >= uint(n) {
		panic(errWindow)
	}
	return i
}

var errWindow = fmt.Errorf("window %w", ErrIndex)
