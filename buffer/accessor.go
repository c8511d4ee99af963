package buffer

import (
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/queue"
)

// Read declares that the command reads the buffer.
func (b *Buffer[T]) Read(h *queue.Handler) Reader[T] { return reader[T](h, b.inner()) }

// Write declares that the command writes some of the buffer. The elements that
// it leaves alone keep their values.
func (b *Buffer[T]) Write(h *queue.Handler) Writer[T] { return writer[T](h, b.inner(), port.Write) }

// ReadWrite declares that the command reads and writes the buffer.
func (b *Buffer[T]) ReadWrite(h *queue.Handler) Writer[T] {
	return writer[T](h, b.inner(), port.ReadWrite)
}

// Overwrite declares that the command writes every element of the buffer. The
// earlier contents are not moved to its device, and it runs even if a failed
// command has spoiled them. An element that it leaves alone has any value.
func (b *Buffer[T]) Overwrite(h *queue.Handler) Writer[T] {
	return writer[T](h, b.inner(), port.Overwrite)
}

func reader[T any](h *queue.Handler, p *port.Buffer) Reader[T] {
	return Reader[T](port.NewHandle[port.Reads, T]((*port.Handler)(h).Declare(p, port.Read)))
}

func writer[T any](h *queue.Handler, p *port.Buffer, mode port.Mode) Writer[T] {
	return Writer[T](port.NewHandle[port.Writes, T]((*port.Handler)(h).Declare(p, mode)))
}

// A Reader is an accessor: it gives one command read access to a buffer or window. Get it from Read in
// the command's group, and then capture it in a closure or pass it to a kernel. Once its command is
// complete it is empty.
type Reader[T any] port.Handle[port.Reads, T]

func (r Reader[T]) ref() port.Ref { return port.Handle[port.Reads, T](r).Ref() }

// Len returns the number of elements. That of a window includes the gaps between its rows.
func (r Reader[T]) Len() int { return length[T](r.ref()) }

// Slice returns the elements. Call it inside the kernel or host task, which must
// neither change them nor keep the slice. In the group itself the elements are
// not ready, and the slice is empty.
func (r Reader[T]) Slice() []T { return raw.Slice[T](r.ref().Data()) }

// Native returns, inside a native task, the cl_mem that holds the elements and
// the index in it of the first. Inside a CUDA task, mem is a CUdeviceptr.
func (r Reader[T]) Native(n queue.Native) (mem uintptr, offset int) { return native[T](n, r.ref()) }

// A Writer is an accessor that lets one command change a buffer or window. Get it from Write,
// ReadWrite or Overwrite in the command's group, and then capture it in a closure or pass it to a
// kernel. Once its command is complete it is empty.
type Writer[T any] port.Handle[port.Writes, T]

func (w Writer[T]) ref() port.Ref { return port.Handle[port.Writes, T](w).Ref() }

// Len returns the number of elements. That of a window includes the gaps between its rows.
func (w Writer[T]) Len() int { return length[T](w.ref()) }

// Slice returns the elements. Call it inside the kernel or host task, which must
// not keep the slice, and not in the group itself: see [Reader.Slice].
func (w Writer[T]) Slice() []T { return raw.Slice[T](w.ref().Data()) }

// Native returns, inside a native task, the cl_mem that holds the elements and
// the index in it of the first. Inside a CUDA task, mem is a CUdeviceptr.
func (w Writer[T]) Native(n queue.Native) (mem uintptr, offset int) { return native[T](n, w.ref()) }

func length[T any](r port.Ref) int {
	if a := r.Access(); a != nil {
		return count[T](a.Span.Len())
	}
	return 0
}

func native[T any](n queue.Native, r port.Ref) (mem uintptr, offset int) {
	mem, offset = port.Native(n).Memory(r)
	return mem, count[T](offset)
}
