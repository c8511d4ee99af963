package buffer

import (
	"fmt"
	"strconv"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/queue"
)

// A Region is a [*Buffer], a [*Window] or an [*Image] of T.
type Region[T any] interface {
	// The empty array ties the method to T, so that T can be inferred.
	region() (*port.Buffer, [0]T)
}

func inner[T any](r Region[T]) *port.Buffer {
	if r == nil {
		return &missing
	}
	p, _ := r.region()
	return p
}

// Fill returns a command that sets every element of dst to value.
func Fill[T any](dst Region[T], value T) queue.Group {
	return func(h *queue.Handler) { fill(h, inner(dst), value) }
}

func fill[T any](h *queue.Handler, dst *port.Buffer, value T) {
	if c := (*port.Handler)(h).Open(); c != nil && c.Do(port.OpFill) {
		c.More().Dst = c.Declare(dst, port.Overwrite).Index()
		c.Pattern = append(c.Pattern, raw.BytesOf(&value)...)
	}
}

// Copy returns a command that copies src to dst, which must not overlap it.
//
// If both are windows or images, they must have the same width, height and depth. If only one is, the
// buffer on the other side holds its rows one after another, without gaps. A destination buffer may be
// longer than needed, and keeps the rest of its elements.
func Copy[T any](dst, src Region[T]) queue.Group {
	return func(h *queue.Handler) { copyBox(h, inner(dst), inner(src), raw.Size[T]()) }
}

func copyBox(h *queue.Handler, dst, src *port.Buffer, elem int) {
	c := (*port.Handler)(h).Open()
	if c == nil || !c.Do(port.OpCopy) {
		return
	}
	if dst.Err != nil {
		c.Fail(dst.Err)
		return
	}
	size := [3]int{src.Span.Len(), 1, 1}
	if src.Box != nil {
		size = src.Box.Size
	} else if dst.Box != nil {
		size = dst.Box.Size
	}
	bytes := size[0] * size[1] * size[2]
	if dst.Box == nil && dst.Span.Len() > bytes {
		dst = new(port.Part(dst.Store, dst, driver.Span{Lo: dst.Span.Lo, Hi: dst.Span.Lo + bytes}))
	}
	more := c.More()
	more.Src, more.Dst = c.Declare(src, port.Read).Index(), c.Declare(dst, port.Overwrite).Index()
	more.Box = size
	for i, p := range [...]*port.Buffer{dst, src} {
		fits := p.Span.Len() == bytes
		more.Pitch[i] = [2]int{size[0], size[0] * size[1]}
		if p.Box != nil {
			fits, more.Pitch[i] = p.Box.Size == size, [2]int{p.Box.RowPitch, p.Box.SlicePitch}
		}
		if !fits && src.Err == nil {
			c.Fail(port.Invalidf("cannot copy %s elements to %s", extent(src, elem), extent(dst, elem)))
		}
	}
	if dst.Overlaps(src) {
		c.Fail(port.Invalidf("the source and destination of a copy overlap"))
	}
}

// extent returns the size of p in elements, for an error.
func extent(p *port.Buffer, elem int) string {
	if p.Box == nil {
		return strconv.Itoa(p.Span.Len() / elem)
	}
	return fmt.Sprintf("%d by %d by %d", p.Box.Size[0]/elem, p.Box.Size[1], p.Box.Size[2])
}

// Prefetch returns a command that only brings some elements to the device of its queue, so that
// later commands need not wait for them. It is ordered as a read.
func Prefetch[T any](src Region[T]) queue.Group {
	return func(h *queue.Handler) {
		if c := (*port.Handler)(h).Open(); c != nil && c.Do(port.OpPrefetch) {
			c.Declare(inner(src), port.Read)
		}
	}
}

// Rebind makes one replay use the second buffer wherever the recording used the first, including
// through views, windows and images of it. Either may be a view, and both must have the same length.
// Each recorded accessor must lie wholly inside the first or wholly outside it. Several rebinds may
// swap buffers, but must not make two buffers overlap.
func Rebind[T any](recorded, with *Buffer[T]) queue.ReplayOption {
	return queue.ReplayOption(port.NewReplayOption(func(c *port.Command) {
		old, with := recorded.inner(), with.inner()
		switch {
		case old.Err != nil:
			c.Fail(old.Err)
		case with.Err != nil:
			c.Fail(with.Err)
		case old.Span.Len() != with.Span.Len():
			c.Fail(port.Invalidf("%d elements of %v cannot be rebound to %d of %v, which is not the same length",
				count[T](old.Span.Len()), old.Store, count[T](with.Span.Len()), with.Store))
		default:
			c.Replay.Rebinds = append(c.Replay.Rebinds, port.Rebind{Old: old, New: with})
		}
	}))
}
