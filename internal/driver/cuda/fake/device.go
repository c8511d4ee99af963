package fake

import (
	"slices"

	"github.com/sluice/sluice/internal/driver/ffi"
	"github.com/sluice/sluice/internal/goroutine"
)

// Name is that of the device.
const Name = "fake GPU"

const (
	primaryContext = 0xc0de
	maxThreads     = 1024
	maxShared      = 48 << 10
)

var deviceFunctions = []function{
	{"cuInit", nothing, func(*Library, args) Status { return success }},
	{"cuDriverGetVersion", nothing, func(_ *Library, a args) Status { return put[int32](a[0], 11040) }},
	{"cuDeviceGetCount", nothing, func(_ *Library, a args) Status { return put[int32](a[0], 1) }},
	{"cuDeviceGet", nothing, func(_ *Library, a args) Status { return put(a[0], int32(a[1])) }},
	{"cuDeviceGetName", nothing, func(_ *Library, a args) Status {
		copy(ffi.Bytes(a[0], int(a[1])), Name+"\x00")
		return success
	}},
	{"cuDeviceGetAttribute", nothing, (*Library).attribute},
	{"cuDeviceTotalMem_v2", nothing, func(l *Library, a args) Status { return put(a[0], l.Memory) }},
	{"cuDevicePrimaryCtxRetain", nothing, func(l *Library, a args) Status {
		l.references++
		return put[uintptr](a[0], primaryContext)
	}},
	{"cuDevicePrimaryCtxRelease_v2", nothing, (*Library).releaseContext},
	{"cuCtxPushCurrent_v2", nothing, (*Library).push},
	{"cuCtxPopCurrent_v2", nothing, (*Library).pop},
}

func (l *Library) attribute(a args) Status {
	value, ok := map[uintptr]int{
		1: maxThreads, 2: maxThreads, 3: maxThreads, 4: 64, 5: l.MaxGrid[0], 6: l.MaxGrid[1], 7: l.MaxGrid[2],
		8: maxShared, 11: l.MaxPitch, 16: 2, 75: l.Capability[0], 76: l.Capability[1],
	}[a[1]]
	if !ok || a[2] != 0 {
		return l.violate(InvalidValue, "no attribute %d of device %d", a[1], a[2])
	}
	return put(a[0], int32(value))
}

func (l *Library) releaseContext(args) Status {
	if l.references == 0 {
		return l.violate(invalidContext, "the context is released too often")
	}
	if l.references--; l.references > 0 {
		return success
	}
	if left := len(l.objects) + len(l.allocations); left > 0 && l.sticky == success {
		l.violate(success, "the context is released before %d of its objects", left)
	}
	clear(l.objects)
	l.allocations, l.allocated, l.null, l.sticky = slices.Delete(l.allocations, 0, len(l.allocations)), 0, stream{}, success
	return success
}

// A goroutine stands for its thread, to which the driver locks it while a context is current.
func (l *Library) push(a args) Status {
	if a[0] != primaryContext || l.references == 0 {
		return l.violate(invalidContext, "%#x is not a live context", a[0])
	}
	l.current[goroutine.Current()]++
	return success
}

func (l *Library) pop(args) Status {
	thread := goroutine.Current()
	if l.current[thread] == 0 {
		return l.violate(invalidContext, "no context is current")
	}
	if l.current[thread]--; l.current[thread] == 0 {
		delete(l.current, thread)
	}
	return success
}

// Bound reports whether the context is current for the caller.
func (l *Library) Bound() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current[goroutine.Current()] > 0
}
