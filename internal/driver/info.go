package driver

// Kind is a class of device.
type Kind uint8

// The kinds of device.
const (
	Host        Kind = iota // the Go process itself
	CPU                     // an OpenCL device that is a processor
	GPU                     // a graphics card
	Accelerator             // any other OpenCL device
)

// Info is what a device can do. It never changes.
type Info struct {
	Name, Platform, Version string
	Kind                    Kind

	Units       int   // cores or compute units
	Memory      int64 // bytes in all
	MaxAlloc    int64 // bytes in one allocation
	LocalMemory int   // bytes for one work-group
	MaxConstant int64 // bytes in one argument in constant memory
	MaxParams   int   // bytes in the parameters of a kernel, or zero for any number
	MaxGroup    int   // items in one work-group
	MaxGroupDim [3]int
	Align       int // a sub-buffer starts at a multiple of this many bytes
	// DisjointSubs is set if sub-buffers that are alive at once must not overlap.
	DisjointSubs bool

	// TooOld is set if the device cannot be opened, and is listed only so that the others keep their numbers.
	TooOld bool

	Float64   bool
	Atomics64 bool
	// UnfusedFMA64 is set if the device's fma of float64 rounds the product, against the standard.
	UnfusedFMA64 bool

	// MaxImage is the largest width and height, or zeros without images.
	MaxImage [2]int
	// An image can lie over a buffer whose row pitch and origin are multiples
	// of these numbers of pixels. They are zero if it never can.
	ImagePitchAlign, ImageBaseAlign int

	// RunsGo is set if launches call Launch.Go in place of compiled source.
	RunsGo  bool
	Dialect Dialect
}

// A Dialect is the language of the source that a device builds.
type Dialect uint8

// The dialects.
const (
	OpenCLC Dialect = iota
	// In PTX a [TrapArg] is two pointers: to a word that starts at zero, and to [TrapWords] words
	// for the thread that first changes it. After a launch's arguments come three int64, which the
	// kernel adds to the index of its block, since a range may take more than one grid.
	PTX
)

// KernelInfo is what the compiler knows of a kernel.
type KernelInfo struct {
	MaxGroup      int    // items in one work-group of this kernel
	RequiredGroup [3]int // from reqd_work_group_size, or zeros
	LocalMemory   int    // bytes that the source itself declares
	// NumParams is negative if it is unknown. Params is nil unless the driver
	// can describe every one.
	NumParams int
	Params    []Param
	// MissingFormats lists those that the device has no images of, if the kernel takes any.
	MissingFormats []Format
}

// A Param is one parameter of a kernel, as declared.
type Param struct {
	Name  string
	Type  string // without qualifiers: "float*", "uint", "struct body*", "image2d_t"
	Space Space
	// ReadOnly is set for a pointer to const or constant memory, and for a
	// read_only image.
	ReadOnly bool
}

// Space is an OpenCL address space.
type Space uint8

// The address spaces. Images are Global.
const (
	Private Space = iota
	Global
	Constant
	Local
)
