package opencl

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/driver/ffi"
)

// A proc is a function of the OpenCL library.
type proc struct {
	name string
	addr uintptr
}

// procs lists every function to bind.
var procs []*proc

func declare(name string) *proc {
	p := &proc{name: name}
	procs = append(procs, p)
	return p
}

var (
	clGetPlatformIDs  = declare("clGetPlatformIDs")
	clGetPlatformInfo = declare("clGetPlatformInfo")
	clGetDeviceIDs    = declare("clGetDeviceIDs")
	clGetDeviceInfo   = declare("clGetDeviceInfo")

	clGetSupportedImageFormats = declare("clGetSupportedImageFormats")

	clCreateContext           = declare("clCreateContext")
	clCreateCommandQueue      = declare("clCreateCommandQueue")
	clCreateBuffer            = declare("clCreateBuffer")
	clCreateSubBuffer         = declare("clCreateSubBuffer")
	clCreateImage             = declare("clCreateImage")
	clCreateProgramWithSource = declare("clCreateProgramWithSource")
	clCreateProgramWithBinary = declare("clCreateProgramWithBinary")
	clCreateKernel            = declare("clCreateKernel")

	clReleaseContext      = declare("clReleaseContext")
	clReleaseCommandQueue = declare("clReleaseCommandQueue")
	clReleaseMemObject    = declare("clReleaseMemObject")
	clReleaseProgram      = declare("clReleaseProgram")
	clReleaseKernel       = declare("clReleaseKernel")
	clReleaseEvent        = declare("clReleaseEvent")

	clBuildProgram           = declare("clBuildProgram")
	clGetProgramInfo         = declare("clGetProgramInfo")
	clGetProgramBuildInfo    = declare("clGetProgramBuildInfo")
	clGetKernelInfo          = declare("clGetKernelInfo")
	clGetKernelArgInfo       = declare("clGetKernelArgInfo")
	clGetKernelWorkGroupInfo = declare("clGetKernelWorkGroupInfo")
	clSetKernelArg           = declare("clSetKernelArg")

	clEnqueueNDRangeKernel       = declare("clEnqueueNDRangeKernel")
	clEnqueueReadBuffer          = declare("clEnqueueReadBuffer")
	clEnqueueWriteBuffer         = declare("clEnqueueWriteBuffer")
	clEnqueueFillBuffer          = declare("clEnqueueFillBuffer")
	clEnqueueCopyBuffer          = declare("clEnqueueCopyBuffer")
	clEnqueueCopyBufferRect      = declare("clEnqueueCopyBufferRect")
	clEnqueueCopyBufferToImage   = declare("clEnqueueCopyBufferToImage")
	clEnqueueCopyImageToBuffer   = declare("clEnqueueCopyImageToBuffer")
	clEnqueueMapBuffer           = declare("clEnqueueMapBuffer")
	clEnqueueUnmapMemObject      = declare("clEnqueueUnmapMemObject")
	clEnqueueMarkerWithWaitList  = declare("clEnqueueMarkerWithWaitList")
	clEnqueueBarrierWithWaitList = declare("clEnqueueBarrierWithWaitList")

	clFlush                 = declare("clFlush")
	clFinish                = declare("clFinish")
	clWaitForEvents         = declare("clWaitForEvents")
	clGetEventInfo          = declare("clGetEventInfo")
	clGetEventProfilingInfo = declare("clGetEventProfilingInfo")
)

// serial makes calls take turns, once a platform is found that needs it.
var serial struct {
	on atomic.Bool
	sync.Mutex
}

// invoke calls p. Go pointers among args come from [ffi.Addr].
func (p *proc) invoke(args ...uintptr) uintptr {
	if serial.on.Load() {
		serial.Lock()
		defer serial.Unlock()
	}
	return ffi.Call(p.addr, args...)
}

// call calls a function that returns a status.
func (p *proc) call(args ...uintptr) error { return p.check(status(p.invoke(args...))) }

// create calls a function that returns an object, and stores a status through
// one more argument.
func (p *proc) create(args ...uintptr) (uintptr, error) {
	var code status
	object := p.invoke(append(args, ffi.Addr(&code))...)
	return object, p.check(code)
}

func (p *proc) check(code status) error {
	if code == success {
		return nil
	}
	return &callError{p.name, code}
}

// A query asks one of the clGet*Info functions about one object. It keeps the
// first error, so that a run of questions needs a single check.
type query struct {
	proc   *proc
	object []uintptr
	err    error
}

func ask(p *proc, object ...uintptr) *query { return &query{proc: p, object: object} }

func (q *query) get(name, size, value, sizeOut uintptr) {
	if q.err != nil {
		return
	}
	args := append(append(make([]uintptr, 0, ffi.MaxArgs), q.object...), name, size, value, sizeOut)
	if err := q.proc.call(args...); err != nil {
		q.err = fmt.Errorf("%w (property %#x)", err, name)
	}
}

// value returns a property of fixed size.
func value[T any](q *query, name uintptr) T {
	var v T
	q.get(name, ffi.SizeOf[T](), ffi.Addr(&v), 0)
	return v
}

// bytes returns a property of any size.
func (q *query) bytes(name uintptr) []byte {
	var size uintptr
	if q.get(name, 0, 0, ffi.Addr(&size)); q.err != nil || size == 0 {
		return nil
	}
	b := make([]byte, size)
	q.get(name, size, ffi.Addr(&b[0]), 0)
	return b
}

// text returns a property that is a C string.
func (q *query) text(name uintptr) string {
	b, _, _ := bytes.Cut(q.bytes(name), []byte{0})
	return strings.TrimSpace(string(b))
}
