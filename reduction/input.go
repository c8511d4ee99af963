package reduction

import (
	"fmt"
	"strconv"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/queue"
)

// An Input is what a ready-made command reads: a [*buffer.Buffer], which may be
// a view, or a [*buffer.Window], whose elements count row by row. It is not
// for other types to implement, and may gain methods.
type Input[T any] interface {
	buffer.Region[T]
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

func (e extent) String() string {
	if e.flat() {
		return strconv.Itoa(e[0])
	}
	return fmt.Sprintf("%d by %d by %d", e[0], e[1], e[2])
}

// read names a ready-made command and declares an input. It returns a nil buffer
// if the command has failed.
func read[T any](h *queue.Handler, name string, x Input[T]) (data buffer.Reader[byte], _ *port.Buffer) {
	c := open(h)
	if c == nil {
		return data, nil
	}
	if c.Name == "" {
		c.Name = name
	}
	if x != nil {
		data = readerBytes(x.Read(h))
	}
	if ref := readerRef(data); ref.In(c) {
		return data, c.Accesses[ref.Index()].Buffer
	}
	c.Fail(port.Invalidf("the input is nil, or is not a buffer or a window"))
	return data, nil
}

// layOut describes what read returned.
func layOut[T any](data buffer.Reader[byte], b *port.Buffer) (input, extent) {
	switch size := raw.Size[T](); {
	case b == nil:
		return input{}, extent{}
	case b.Dense():
		return input{data: data}, extent{b.Span.Len() / size, 1, 1}
	default:
		box := b.Box
		return input{data, box.RowPitch / size, box.SlicePitch / size}, extent{box.Size[0] / size, box.Size[1], box.Size[2]}
	}
}

// follow makes an input without gaps take the rows of another.
func (in *input) follow(e extent) { in.rowPitch, in.slicePitch = e[0], e[0]*e[1] }

// row returns the elements of a chunk.
func row[T any](in *input, c queue.Chunk) []T {
	return raw.Slice[T](in.data.Slice())[c.Y*in.rowPitch+c.Z*in.slicePitch:][c.Lo:c.Hi]
}
