// Package fake is a strict stand-in for NVIDIA's library, for tests on machines without a GPU.
//
// It interprets PTX, and does a stream's work as late as it may: when that is waited for. It notes
// whatever the real library would refuse or survive by luck, such as freeing memory that queued work
// will use. If ptxas can be found, every module must also assemble.
package fake

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/driver/cuda"
	"github.com/sluice/sluice/internal/driver/ffi"
	"github.com/sluice/sluice/internal/goroutine"
	"github.com/sluice/sluice/internal/raw"
)

// A Status is a CUresult.
type Status uint32

// The statuses that the fake returns by itself.
const (
	success        Status = 0
	InvalidValue   Status = 1
	OutOfMemory    Status = 2
	NoDevice       Status = 100
	invalidContext Status = 201
	invalidPTX     Status = 218
	invalidHandle  Status = 400
	notFound       Status = 500
	IllegalAddress Status = 700
)

// A Library has one device. Set its fields before its first call.
type Library struct {
	Memory     int
	MaxGrid    [3]int
	MaxPitch   int
	Capability [2]int
	// KernelThreads, if set, is the most threads that a block of any kernel can have.
	KernelThreads int

	running sync.Mutex // held to do a stream's work, and taken before mu

	mu          sync.Mutex // guards the rest
	references  int        // to the primary context
	current     map[goroutine.ID]int
	objects     map[uintptr]object
	handles     uintptr
	allocations []*allocation // by address
	allocated   int
	null        stream
	sticky      Status
	failures    map[string]Status
	calls       map[string]int
	violations  []error
}

// New returns a library whose device has the limits of a real one, but little memory.
func New() *Library {
	return &Library{
		Memory: 2 << 30, MaxGrid: [3]int{1<<31 - 1, 65535, 65535}, MaxPitch: 1<<31 - 1, Capability: [2]int{5, 2},
		current: map[goroutine.ID]int{}, objects: map[uintptr]object{}, failures: map[string]Status{}, calls: map[string]int{},
	}
}

type args = [cuda.MaxArgs]uintptr

// A function is called with the lock held.
type function struct {
	symbol string
	needs  needs
	call   func(*Library, args) Status
}

// needs is what must hold for a function to work.
type needs uint8

const (
	nothing needs = iota
	soundContext
	currentContext // which is also sound
)

var functions = slices.Concat(deviceFunctions, memoryFunctions, streamFunctions, moduleFunctions, graphFunctions)

// Lookup implements [cuda.Library].
func (*Library) Lookup(symbol string) (uintptr, error) {
	i := slices.IndexFunc(functions, func(f function) bool { return f.symbol == symbol })
	if i < 0 {
		return 0, errors.ErrUnsupported
	}
	return uintptr(i), nil
}

// Call implements [cuda.Library].
func (l *Library) Call(index uintptr, a args) uint32 {
	f := &functions[index]
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls[f.symbol]++
	status, fails := l.failures[f.symbol]
	switch {
	case fails:
	case f.needs >= soundContext && l.references == 0, f.needs == currentContext && l.current[goroutine.Current()] == 0:
		status = l.violate(invalidContext, "%s needs a context", f.symbol)
	case f.needs >= soundContext && l.sticky != success:
		status = l.sticky
	default:
		status = f.call(l, a)
	}
	return uint32(status)
}

// Fail makes every call of a function return a status, until restore is called.
func (l *Library) Fail(symbol string, status Status) (restore func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failures[symbol] = status
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.failures, symbol)
	}
}

// Lose spoils the context, as a kernel's illegal address would, until its last reference is released.
func (l *Library) Lose() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sticky = IllegalAddress
}

// Calls returns how often a function has been called.
func (l *Library) Calls(symbol string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.calls[symbol]
}

// Check returns the violations so far, and an error for whatever has not been released.
func (l *Library) Check() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.references > 0 || len(l.current) > 0 {
		l.violate(success, "the context has %d references, and is current on %d threads", l.references, len(l.current))
	}
	return errors.Join(l.violations...)
}

func (l *Library) violate(status Status, format string, args ...any) Status {
	l.violations = append(l.violations, fmt.Errorf(format, args...))
	return status
}

// put stores a result through a pointer of the caller's.
func put[T any](address uintptr, v T) Status {
	copy(ffi.Bytes(address, raw.Size[T]()), raw.BytesOf(&v))
	return success
}

func read[T any](address uintptr) (v T) {
	copy(raw.BytesOf(&v), ffi.Bytes(address, raw.Size[T]()))
	return v
}

func readString(address uintptr) string {
	n := 0
	for ffi.Bytes(address+uintptr(n), 1)[0] != 0 {
		n++
	}
	return string(ffi.Bytes(address, n))
}

// An object is anything that has a handle, and that queued work may use.
type object interface{ usage() *uses }

// uses counts the queued work that needs an object.
type uses int

func (u *uses) usage() *uses { return u }

func (l *Library) create(out uintptr, o object) Status {
	l.handles++
	l.objects[l.handles] = o
	return put(out, l.handles)
}

// find returns the object with a handle, or nil after noting a violation.
func find[T any](l *Library, handle uintptr) *T {
	o, ok := any(l.objects[handle]).(*T)
	if !ok {
		l.violate(invalidHandle, "%#x is not a live %T", handle, o)
	}
	return o
}

func destroy[T any](l *Library, a args) Status {
	if find[T](l, a[0]) == nil {
		return invalidHandle
	}
	if o := l.objects[a[0]]; *o.usage() > 0 {
		l.violate(success, "a %T is destroyed while queued work needs it", o)
	}
	delete(l.objects, a[0])
	return success
}
