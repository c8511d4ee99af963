package driver

import "github.com/sluice/sluice/internal/interval"

// A Span is a range of bytes.
type Span = interval.Span

// A Place is the corner of a box in memory, and the bytes from one of its rows
// and slices to the next. For an image only Memory counts.
type Place struct {
	Memory               Memory
	Offset               int
	RowPitch, SlicePitch int
}

// Format is the layout of a pixel.
type Format uint8

// The pixel formats. Kernels see 8-bit channels as floats from 0 to 1.
const (
	Gray8 Format = iota + 1
	RGBA8
	GrayFloat
	RGBAFloat
)

// Size returns the bytes in one pixel.
func (f Format) Size() int {
	return [...]int{Gray8: 1, RGBA8: 4, GrayFloat: 4, RGBAFloat: 16}[f]
}

// Image is the shape of a 2-D image.
type Image struct {
	Format        Format
	Width, Height int
	// RowPitch is in bytes. An image with memory of its own ignores it,
	// unless the driver runs Go, whose kernels then see that pitch.
	RowPitch int
}

// A Launch is one run of a kernel.
type Launch struct {
	Kernel Kernel
	Args   []Arg
	Dims   int
	// Global is a positive multiple of Group in each of the Dims dimensions.
	Global, Group [3]int
	// Tag identifies the launch in a Trap.
	Tag uint64
	// Go is the whole kernel, on a driver that runs Go. It is given the bytes
	// of each argument's Memory, and nil for other arguments.
	Go func(memory [][]byte) error
}

// ArgKind says which field of an Arg holds its value.
type ArgKind uint8

// The kinds of argument.
const (
	ValueArg  ArgKind = iota // Value, passed by value
	MemoryArg                // Memory, or a null pointer if that is nil
	LocalArg                 // Size > 0 bytes of local memory
	// TrapArg stands for two parameters, "global uint *traps, uint slot".
	// traps[slot] starts at zero, and the kernel fails by changing it. It may
	// then say more in the words that follow, which are [Trap.Detail].
	TrapArg
)

// An Arg is an argument of a launch.
type Arg struct {
	Kind   ArgKind
	Value  []byte
	Memory Memory
	Size   int
}

// TrapWords is how many words a launch can store through its TrapArg.
const TrapWords = 17

// A Trap is the failure of one launch on a device that is still sound.
type Trap struct {
	Tag    uint64
	Code   uint32 // what the kernel stored through its TrapArg
	Detail [TrapWords - 1]uint32
	Err    error // or what Launch.Go returned
}
