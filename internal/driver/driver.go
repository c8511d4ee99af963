// Package driver is the interface between the scheduler and a device.
//
// A driver allocates, copies, launches, signals and frees, and that is all.
// Ordering, pooling, retries and lifetimes are solved once, above it. In
// return its caller promises to release each object exactly once, after its
// last use has completed, and before the object that it was made from.
package driver

import "errors"

// Errors that the scheduler acts on. Drivers wrap them.
var (
	// ErrOutOfMemory means that the call had no effect and may succeed once
	// memory has been freed. Any call may return it.
	ErrOutOfMemory = errors.New("out of device memory")
	// ErrLost means that the device will run nothing more.
	ErrLost = errors.New("device lost")
	// ErrBuild means that a program did not compile. The text holds the log.
	ErrBuild = errors.New("kernel build failed")
)

// A Device describes hardware and holds no resources.
type Device interface {
	Info() *Info
	Open() (Context, error)
}

// An Object is anything that a driver must be told to free.
type Object interface {
	// Release gives up the one reference that the caller holds. The object
	// is gone even if Release fails.
	Release() error
}

// A Context is an open device. It is safe for concurrent use.
type Context interface {
	Object
	// Alloc returns size > 0 bytes with any contents.
	Alloc(size int) (Memory, error)
	// Sub returns a sub-buffer of an allocation. The span is not empty and
	// starts at a multiple of Info.Align.
	Sub(parent Memory, span Span) (Memory, error)
	// Image returns a 2-D image. It shares the memory of over, which must
	// suit Info.ImagePitchAlign, or has its own if over is nil.
	Image(shape Image, over Memory) (Memory, error)
	// Build compiles source in Info.Dialect.
	Build(source string) (Program, error)
	// NewLane returns a new lane. Only a timed lane's fences have times.
	NewLane(timed bool) (Lane, error)
}

// Memory is an allocation, a sub-buffer or an image.
type Memory interface {
	Object
	// Native returns the cl_mem or the CUdeviceptr, or 0 if the driver runs Go.
	Native() uintptr
}

// A Program is compiled source.
type Program interface {
	Object
	Kernel(name string) (Kernel, error)
}

// A Kernel is an entry point of a program. One goroutine at a time may launch it.
type Kernel interface {
	Object
	Info() *KernelInfo
}

// MaxUnfenced is the most launches that a lane is given between two fences.
const MaxUnfenced = 128

// A Lane runs what it is given in order, possibly not before a Flush. One
// goroutine at a time may use it, while another waits for its fences. A
// method that fails has enqueued nothing that the caller can observe, and none
// keeps its arguments' slices.
type Lane interface {
	Object
	// Launch enqueues a kernel. If signal is set it returns a fence, as if
	// Mark had followed, whose times are the kernel's own.
	Launch(l *Launch, signal bool) (Fence, error)
	// Copy enqueues a copy of a box that is not empty: size holds the bytes
	// in a row, the rows in a slice and the slices. No byte is in both dst
	// and src. One of them may be an image, which is then copied whole.
	Copy(dst, src Place, size [3]int) error
	// Fill enqueues writing a pattern of any length over a span, whose length
	// is a positive multiple of the pattern's.
	Fill(dst Memory, span Span, pattern []byte) error
	// After makes later work wait for a fence of another, flushed lane.
	After(f Fence) error
	// Mark returns a fence that signals when all earlier work is complete.
	Mark() (Fence, error)
	// Flush starts all earlier work.
	Flush() error
	// Finish flushes the lane and blocks until it is empty. It reports traps
	// as a fence would, and stands in for one that cannot be had or is too slow.
	Finish() ([]Trap, error)
	// Write copies host[s.Lo:s.Hi] to the same place in dst for each span.
	// It blocks until that and all earlier work is complete; whatever it
	// returns, the driver no longer touches host.
	Write(dst Memory, host []byte, spans []Span) error
	// Read is the reverse of Write.
	Read(src Memory, host []byte, spans []Span) error
	// Native returns the cl_context, cl_device_id and cl_command_queue; the
	// CUcontext, CUdevice and CUstream; or zeros if the driver runs Go.
	Native() (context, device, queue uintptr)
}

// A Grapher is a context that can enqueue many launches for the price of one.
type Grapher interface {
	NewGraph() Graph
}

// A Graph is up to MaxUnfenced launches, which run one after another. After each launch of it, the
// caller waits for a fence before it uses the graph again.
type Graph interface {
	Object
	// Set gives the graph its launches, which is cheap if few have changed. After an error it has none.
	Set(launches []Launch) error
	// Launch enqueues them. The tag is added to that of each.
	Launch(l Lane, tag uint64) error
}

// A Binder is a lane whose native handles work only on a thread that is bound to their context.
type Binder interface {
	// Within calls a task on such a thread.
	Within(task func() error) error
}

// A Fence is a position in a lane. The caller waits for each of a lane's
// fences once, in order, and releases it afterwards.
type Fence interface {
	Object
	// Wait blocks until the fence has signalled; the lane must have been
	// flushed. It returns the traps of the launches since the previous fence.
	// After an error the device is taken to be lost, and to touch no memory.
	Wait() ([]Trap, error)
	// Times returns, after Wait, when the fence's own operation was enqueued,
	// started and ended, in nanoseconds on the device's clock.
	Times() (queued, start, end int64, err error)
}
