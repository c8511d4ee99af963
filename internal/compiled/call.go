package compiled

import (
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
)

// A Tile is a rectangle of a range, as package cpu describes it. Like a [Grid] it holds no
// array, so that it travels in registers.
type Tile struct {
	X, Y Span
	Z    int
}

// A Span is the integers from Lo up to Hi.
type Span struct{ Lo, Hi int }

// A Call is a launch's arguments.
type Call struct {
	Kernel *Kernel
	Args   []byte // the struct of arguments
	Cells  []Cells
	Size   [3]int
}

// Cells is the memory that a worker has for one reducer.
type Cells struct{ Values, Flags []byte }

// Ref returns the access or the scratch of an argument that is a handle.
func (c *Call) Ref(arg int) port.Ref { return *raw.At[port.Ref](c.Args, c.Kernel.slots[arg].offset) }

// Bytes returns the memory of an argument of the host's code.
func (c *Call) Bytes(arg int) []byte {
	switch s := &c.Kernel.slots[arg]; {
	case s.Space.Global():
		return raw.At[port.Ref](c.Args, s.offset).Data()
	case s.Space == kir.Value:
		return c.Args[s.offset:][:s.Size]
	case s.Space == kir.Stream:
		return nil
	case s.flags:
		return c.Cells[s.reducer].Flags
	default:
		return c.Cells[s.reducer].Values
	}
}

// Dim returns a dimension of a global memory or a reducer.
func (c *Call) Dim(arg, dimension int) int {
	if dimension == kir.Origin {
		return c.origin(arg)
	}
	return c.dims(arg)[dimension]
}

// origin is known only when the command runs, since a replay may move its views.
func (c *Call) origin(arg int) int {
	if !c.Kernel.slots[arg].Space.Global() || c.Ref(arg).Leased() {
		return 0
	}
	return c.Ref(arg).Access().Span.Lo
}

// dims returns the other dimensions of an argument, and zeros for those that it lacks.
func (c *Call) dims(arg int) (dims [kir.MaxDimensions]int) {
	switch s := &c.Kernel.slots[arg]; s.Space {
	case kir.Buffer:
		dims[kir.Length] = c.Ref(arg).Len() / s.Size
	case kir.Image, kir.Window:
		dims = Shape(c.Ref(arg).Access(), s.Size)
	case kir.VarReducer, kir.ArrayReducer:
		dims[kir.Length] = len(c.Cells[s.reducer].Values) / s.Size
	}
	return dims
}

// Shape returns the dimensions of a window or an image whose elements have some size.
func Shape(a *port.Access, size int) [kir.MaxDimensions]int {
	box := a.Buffer.Box
	return [kir.MaxDimensions]int{
		kir.Width: box.Size[0] / size, kir.Height: box.Size[1], kir.Depth: box.Size[2],
		kir.Pitch: box.RowPitch / size, kir.SlicePitch: box.SlicePitch / size,
	}
}
