package opencl

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"structs"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
	"github.com/sluice/sluice/internal/driver/staging"
)

type context struct {
	id     uintptr
	device *device
	stages staging.Pool

	mu       sync.Mutex // guards mapQueue
	mapQueue uintptr    // maps pinned memory without waiting for a lane; made on first use
}

func (c *context) Release() error {
	err := c.stages.Release()
	if c.mapQueue != 0 {
		err = errors.Join(err, clReleaseCommandQueue.call(c.mapQueue))
	}
	return errors.Join(err, clReleaseContext.call(c.id))
}

type memory struct {
	id     uintptr
	serial uint64       // unlike id, never reused
	shape  driver.Image // zero for a buffer
	parent *memory      // of a sub-buffer
	offset int          // in parent
}

var memorySerial atomic.Uint64

func newMemory(id uintptr) *memory { return &memory{id: id, serial: memorySerial.Add(1)} }

func (m *memory) Native() uintptr { return m.id }
func (m *memory) Release() error  { return clReleaseMemObject.call(m.id) }
func (m *memory) isImage() bool   { return m.shape.Format != 0 }

func (c *context) Alloc(size int) (driver.Memory, error) {
	m, err := c.buffer(memReadWrite, size)
	if err != nil {
		return nil, err
	}
	return m, nil
}

func (c *context) buffer(flags uintptr, size int) (*memory, error) {
	if err := c.checkSize(size); err != nil {
		return nil, err
	}
	id, err := clCreateBuffer.create(c.id, flags, uintptr(size), 0)
	if err != nil {
		return nil, err
	}
	return newMemory(id), nil
}

// checkSize enforces a limit that some drivers notice only at first use.
func (c *context) checkSize(size int) error {
	if info := &c.device.info; int64(size) > info.MaxAlloc {
		return fmt.Errorf("%w: %d bytes wanted, and %s allows %d in one allocation",
			driver.ErrOutOfMemory, size, info.Name, info.MaxAlloc)
	}
	return nil
}

func (c *context) Sub(parent driver.Memory, s driver.Span) (driver.Memory, error) {
	region := &[2]int{s.Lo, s.Len()}
	id, err := clCreateSubBuffer.create(parent.Native(), memReadWrite, bufferCreateTypeRegion, ffi.Addr(region))
	runtime.KeepAlive(region)
	if err != nil {
		return nil, err
	}
	m := newMemory(id)
	m.parent, m.offset = parent.(*memory), s.Lo
	return m, nil
}

// imageFormats holds a cl_image_format for each format.
var imageFormats = [...][2]uint32{
	driver.Gray8:     {orderR, channelUnormInt8},
	driver.RGBA8:     {orderRGBA, channelUnormInt8},
	driver.GrayFloat: {orderR, channelFloat},
	driver.RGBAFloat: {orderRGBA, channelFloat},
}

// missingFormats returns those that a context is known not to have. OpenCL 1.2 promises only the ones with four channels.
func missingFormats(context uintptr) (missing []driver.Format) {
	supported, count := new([1024][2]uint32), new(uint32)
	if clGetSupportedImageFormats.call(context, memReadWrite, memObjectImage2D, uintptr(len(supported)), ffi.Addr(supported), ffi.Addr(count)) != nil {
		return nil
	}
	for f := driver.Gray8; int(f) < len(imageFormats); f++ {
		if !slices.Contains(supported[:min(int(*count), len(supported))], imageFormats[f]) {
			missing = append(missing, f)
		}
	}
	return missing
}

// imageDesc is a cl_image_desc.
type imageDesc struct {
	_             structs.HostLayout
	kind          uint32
	width, height int
	_, _          int // depth and array size
	rowPitch      int
	_             int    // slice pitch
	_, _          uint32 // mip levels and samples
	buffer        uintptr
}

func (c *context) Image(shape driver.Image, over driver.Memory) (driver.Memory, error) {
	desc := &imageDesc{kind: memObjectImage2D, width: shape.Width, height: shape.Height}
	if over != nil {
		desc.rowPitch, desc.buffer = shape.RowPitch, over.Native()
	} else if err := c.checkSize(shape.Width * shape.Height * shape.Format.Size()); err != nil {
		return nil, err
	}
	id, err := clCreateImage.create(c.id, memReadWrite, ffi.Addr(&imageFormats[shape.Format]), ffi.Addr(desc), 0)
	runtime.KeepAlive(desc)
	if err != nil {
		return nil, err
	}
	m := newMemory(id)
	m.shape = shape
	return m, nil
}

func (c *context) NewLane(timed bool) (driver.Lane, error) {
	var properties uintptr
	if timed {
		properties = queueProfilingEnable
	}
	holdSignals() // a driver may start its device with the first queue
	defer releaseSignals()
	queue, err := clCreateCommandQueue.create(c.id, c.device.id, properties)
	if err != nil {
		return nil, err
	}
	return &lane{context: c, queue: queue, timed: timed}, nil
}

// pinned is host memory that the device reaches directly.
type pinned struct {
	bytes         []byte
	buffer, queue uintptr
}

func (c *context) pin(size int) (*pinned, error) {
	queue, err := c.queueForMaps()
	if err != nil {
		return nil, err
	}
	m, err := c.buffer(memReadWrite|memAllocHostPtr, size)
	if err != nil {
		return nil, err
	}
	address, err := clEnqueueMapBuffer.create(queue, m.id, blocking, mapRead|mapWrite, 0, uintptr(size), 0, 0, 0)
	if err != nil {
		return nil, errors.Join(err, m.Release())
	}
	return &pinned{bytes: ffi.Bytes(address, size), buffer: m.id, queue: queue}, nil
}

func (c *context) queueForMaps() (queue uintptr, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.mapQueue == 0 {
		c.mapQueue, err = clCreateCommandQueue.create(c.id, c.device.id, 0)
	}
	return c.mapQueue, err
}

func (p *pinned) release() error {
	return errors.Join(
		clEnqueueUnmapMemObject.call(p.queue, p.buffer, ffi.Addr(&p.bytes[0]), 0, 0, 0),
		clFinish.call(p.queue),
		clReleaseMemObject.call(p.buffer))
}
