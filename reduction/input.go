package reduction

import (
	"cmp"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/queue"
)

// An Input is what a ready-made command reads: a [*buffer.Buffer], which may be
// a view, or a [*buffer.Window], whose elements count row by row.
type Input[T any] interface {
	Read(*queue.Handler) buffer.Reader[T]
}

// An input is an Input as a kernel's arguments: SLUICE_INPUT in OpenCL C.
type input struct {
	data                 buffer.Reader[byte]
	rowPitch, slicePitch int // in elements
}

// An extent is the width, height and depth of an input. One without gaps is a
// single row.
type extent [3]int

func (e extent) items() int        { return e[0] * e[1] * e[2] }
func (e extent) flat() bool        { return e[1] == 1 && e[2] == 1 }
func (e extent) span() queue.Range { return queue.Range3(e[0], e[1], e[2]) }

// read names a ready-made command and declares its input. It returns a nil
// command if that has failed.
func read[T any](h *queue.Handler, name string, x Input[T]) (c *port.Command, in input, e extent) {
	if c = open(h); c == nil {
		return nil, in, e
	}
	c.Name = cmp.Or(c.Name, name)
	if x != nil {
		in.data = readerBytes(x.Read(h))
	}
	ref := port.Handle[port.Reads, byte](in.data).Ref()
	if !ref.In(c) {
		c.Fail(port.Invalidf("the input is nil, or is not a buffer or a window"))
		return nil, in, e
	}
	b, size := ref.Access().Buffer, raw.Size[T]()
	if b.Dense() {
		return c, in, extent{b.Span.Len() / size, 1, 1}
	}
	in.rowPitch, in.slicePitch = b.Box.RowPitch/size, b.Box.SlicePitch/size
	return c, in, extent{b.Box.Size[0] / size, b.Box.Size[1], b.Box.Size[2]}
}

// fold makes an input without gaps follow the rows of another.
func (in *input) fold(e extent) { in.rowPitch, in.slicePitch = e[0], e[0]*e[1] }

// row returns the elements of a chunk.
func row[T any](in *input, c queue.Chunk) []T {
	return raw.Slice[T](in.data.Slice())[c.Y*in.rowPitch+c.Z*in.slicePitch:][c.Lo:c.Hi]
}

// readyMade defines the kernel of a ready-made command, whose items are cheap.
func readyMade[A, R any](source string, host func(*A, *R, queue.Chunk)) *Def[A, R] {
	d := Define(Spec[A, R]{Name: "reduce", Host: host, OpenCL: source, Generated: convention})
	d.grain = 8 << 10
	return d
}
