package cuda

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
)

// A proc is a function of the driver API, as an index into procs.
type proc int

// procs holds the symbols. Each names one version of its function, whose meaning never changes.
var procs []string

func declare(symbol string) proc {
	procs = append(procs, symbol)
	return proc(len(procs) - 1)
}

var (
	cuInit               = declare("cuInit")
	cuDriverGetVersion   = declare("cuDriverGetVersion")
	cuDeviceGetCount     = declare("cuDeviceGetCount")
	cuDeviceGet          = declare("cuDeviceGet")
	cuDeviceGetName      = declare("cuDeviceGetName")
	cuDeviceGetAttribute = declare("cuDeviceGetAttribute")
	cuDeviceTotalMem     = declare("cuDeviceTotalMem_v2")

	cuDevicePrimaryCtxRetain  = declare("cuDevicePrimaryCtxRetain")
	cuDevicePrimaryCtxRelease = declare("cuDevicePrimaryCtxRelease_v2")
	cuCtxPushCurrent          = declare("cuCtxPushCurrent_v2")
	cuCtxPopCurrent           = declare("cuCtxPopCurrent_v2")

	cuMemAlloc                = declare("cuMemAlloc_v2")
	cuMemFree                 = declare("cuMemFree_v2")
	cuMemHostAlloc            = declare("cuMemHostAlloc")
	cuMemHostGetDevicePointer = declare("cuMemHostGetDevicePointer_v2")
	cuMemFreeHost             = declare("cuMemFreeHost")
	cuMemcpyHtoDAsync         = declare("cuMemcpyHtoDAsync_v2")
	cuMemcpyDtoHAsync         = declare("cuMemcpyDtoHAsync_v2")
	cuMemcpyDtoDAsync         = declare("cuMemcpyDtoDAsync_v2")
	cuMemcpy3DAsync           = declare("cuMemcpy3DAsync_v2")
	cuMemsetD8Async           = declare("cuMemsetD8Async")
	cuMemsetD16Async          = declare("cuMemsetD16Async")
	cuMemsetD32Async          = declare("cuMemsetD32Async")

	cuModuleLoadDataEx  = declare("cuModuleLoadDataEx")
	cuModuleUnload      = declare("cuModuleUnload")
	cuModuleGetFunction = declare("cuModuleGetFunction")
	cuFuncGetAttribute  = declare("cuFuncGetAttribute")
	cuLaunchKernel      = declare("cuLaunchKernel")

	cuStreamCreate      = declare("cuStreamCreate")
	cuStreamDestroy     = declare("cuStreamDestroy_v2")
	cuStreamWaitEvent   = declare("cuStreamWaitEvent")
	cuStreamSynchronize = declare("cuStreamSynchronize")
	cuEventCreate       = declare("cuEventCreate")
	cuEventDestroy      = declare("cuEventDestroy_v2")
	cuEventRecord       = declare("cuEventRecord")
	cuEventSynchronize  = declare("cuEventSynchronize")
	cuEventElapsedTime  = declare("cuEventElapsedTime")

	cuGraphCreate                  = declare("cuGraphCreate")
	cuGraphDestroy                 = declare("cuGraphDestroy")
	cuGraphAddKernelNode           = declare("cuGraphAddKernelNode")
	cuGraphInstantiate             = declare("cuGraphInstantiateWithFlags")
	cuGraphExecDestroy             = declare("cuGraphExecDestroy")
	cuGraphExecKernelNodeSetParams = declare("cuGraphExecKernelNodeSetParams")
	cuGraphLaunch                  = declare("cuGraphLaunch")
)

// A Library is an implementation of the driver API.
type Library interface {
	// Lookup returns the function for a symbol.
	Lookup(symbol string) (uintptr, error)
	// Call calls one, and returns its CUresult.
	Call(function uintptr, args [MaxArgs]uintptr) uint32
}

// MaxArgs is the most arguments that a function takes. C ignores those that it does not.
const MaxArgs = 11

// An api is a library whose functions have been looked up.
type api struct {
	library   Library
	functions []uintptr // by proc
}

// call calls a function. Go pointers among args come from [ffi.Addr].
func (a *api) call(p proc, args ...uintptr) error {
	if code := a.invoke(p, args...); code != success {
		return &callError{p, code}
	}
	return nil
}

func (a *api) invoke(p proc, args ...uintptr) status {
	var all [MaxArgs]uintptr
	copy(all[:], args)
	return status(a.library.Call(a.functions[p], all))
}

// get returns what a function stores through its first argument.
func get[T any](call func(proc, ...uintptr) error, p proc, args ...uintptr) (T, error) {
	var v T
	err := call(p, append([]uintptr{ffi.Addr(&v)}, args...)...)
	return v, err
}

// A status is a CUresult.
type status uint32

const (
	success     status = 0
	outOfMemory status = 2
	noDevice    status = 100
)

var statusNames = map[status]string{
	1: "INVALID_VALUE", outOfMemory: "OUT_OF_MEMORY", 3: "NOT_INITIALIZED", 34: "STUB_LIBRARY", 46: "DEVICE_UNAVAILABLE",
	noDevice: "NO_DEVICE", 101: "INVALID_DEVICE", 200: "INVALID_IMAGE", 201: "INVALID_CONTEXT", 218: "INVALID_PTX",
	221: "JIT_COMPILER_NOT_FOUND", 222: "UNSUPPORTED_PTX_VERSION", 223: "JIT_COMPILATION_DISABLED", 304: "OPERATING_SYSTEM",
	400: "INVALID_HANDLE", 500: "NOT_FOUND", 701: "LAUNCH_OUT_OF_RESOURCES", 800: "NOT_PERMITTED", 801: "NOT_SUPPORTED",
	802: "SYSTEM_NOT_READY", 803: "SYSTEM_DRIVER_MISMATCH", 999: "UNKNOWN",
}

// After one of these errors, every call on the context fails.
var stickyNames = map[status]string{
	4: "DEINITIALIZED", 214: "ECC_UNCORRECTABLE", 220: "NVLINK_UNCORRECTABLE", 226: "CONTAINED", 700: "ILLEGAL_ADDRESS",
	702: "LAUNCH_TIMEOUT", 709: "CONTEXT_IS_DESTROYED", 710: "ASSERT", 714: "HARDWARE_STACK_ERROR", 715: "ILLEGAL_INSTRUCTION",
	716: "MISALIGNED_ADDRESS", 717: "INVALID_ADDRESS_SPACE", 718: "INVALID_PC", 719: "LAUNCH_FAILED", 911: "EXTERNAL_DEVICE",
}

// A callError is the failure of one call.
type callError struct {
	proc proc
	code status
}

func (e *callError) Error() string {
	if name := statusNames[e.code] + stickyNames[e.code]; name != "" {
		return fmt.Sprintf("%s: CUDA_ERROR_%s (%d)", procs[e.proc], name, e.code)
	}
	return fmt.Sprintf("%s: CUDA error %d", procs[e.proc], e.code)
}

func (e *callError) Is(target error) bool {
	return target == driver.ErrOutOfMemory && e.code == outOfMemory || target == driver.ErrLost && stickyNames[e.code] != ""
}

func statusOf(err error) status {
	if e, ok := errors.AsType[*callError](err); ok {
		return e.code
	}
	return success
}

// lost marks the failure of a wait, after which nothing is known of the device.
func lost(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %v", driver.ErrLost, err) //nolint:errorlint // it must no longer pass for a lack of memory
}

// released drops the failure of a release on a lost device, whose objects all go with its context.
func released(err error) error {
	if errors.Is(err, driver.ErrLost) {
		return nil
	}
	return err
}
