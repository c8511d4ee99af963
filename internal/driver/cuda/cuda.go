// Package cuda is the driver for NVIDIA's GPUs. It needs their display driver and no toolkit: it
// loads that library at run time, without cgo, and has it compile PTX.
//
// A context is a reference to the device's primary context, which other libraries share. A lane is a
// stream, and a fence an event. The library keeps what it has compiled in a cache of its own.
package cuda

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
)

// Platform is the Info.Platform of every device.
const Platform = "CUDA"

const advice = "install NVIDIA's driver, version 470 or later (Debian: nvidia-driver and libcuda1; " +
	"under WSL2, the one for Windows); the CUDA toolkit is not needed"

var errTooOld = errors.New("CUDA needs a GPU of compute capability 5.2 or more: use an older one through OpenCL")

// Devices returns the devices in CUDA's own order, or else an error that says why there is none
// and what to install. The first call loads the library and decides the answer. It is safe for
// concurrent use.
func Devices() ([]driver.Device, error) {
	devices, err := installed()
	return slices.Clone(devices), err
}

var installed = sync.OnceValues(func() ([]driver.Device, error) {
	name := "libcuda.so.1"
	if runtime.GOOS == "windows" {
		name = "nvcuda.dll"
	}
	library, err := ffi.OpenInstalled(name)
	if err != nil {
		return nil, fmt.Errorf("no CUDA driver (%w): on Linux or Windows with an NVIDIA GPU, %s", err, advice)
	}
	return Discover(shared(library))
})

// shared is a [Library] that has been loaded.
type shared uintptr

func (s shared) Lookup(symbol string) (uintptr, error) { return ffi.Symbol(uintptr(s), symbol) }

func (shared) Call(function uintptr, args [MaxArgs]uintptr) uint32 {
	return uint32(ffi.Call(function, args[:]...))
}

// Discover is [Devices] for any library.
func Discover(library Library) ([]driver.Device, error) {
	a := &api{library: library}
	for _, symbol := range procs {
		function, err := library.Lookup(symbol)
		if err != nil {
			return nil, fmt.Errorf("the CUDA driver lacks %s: %s", symbol, advice)
		}
		a.functions = append(a.functions, function)
	}
	var count int32
	err := a.call(cuInit, 0)
	if err == nil {
		count, err = get[int32](a.call, cuDeviceGetCount)
	}
	switch {
	case statusOf(err) == noDevice, err == nil && count == 0:
		return nil, errors.New("the CUDA driver finds no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES, and give a container the GPU")
	case err != nil:
		return nil, fmt.Errorf("the CUDA driver does not start (%w): restart if it has just been upgraded, or %s", err, advice)
	}
	devices := make([]driver.Device, count)
	for i := range devices {
		d, err := describe(a, i)
		if err != nil {
			return nil, fmt.Errorf("CUDA device %d: %w", i, err)
		}
		devices[i] = d
	}
	if !slices.ContainsFunc(devices, func(d driver.Device) bool { return !d.Info().TooOld }) {
		return nil, errTooOld
	}
	return devices, nil
}

// The attributes of a device. Those of a dimension are followed by the other two.
const (
	maxThreadsPerBlock  = 1
	maxBlockDim         = 2
	maxGridDim          = 5
	maxSharedPerBlock   = 8
	maxPitch            = 11
	multiprocessorCount = 16
	capabilityMajor     = 75
	capabilityMinor     = 76
)

type device struct {
	*api
	id       uintptr
	info     driver.Info
	maxGrid  [3]int
	maxPitch int
}

func describe(a *api, ordinal int) (*device, error) {
	id, err := get[int32](a.call, cuDeviceGet, uintptr(ordinal))
	if err != nil {
		return nil, err
	}
	d := &device{api: a, id: uintptr(id)}
	attribute := func(which int) int {
		n, failure := get[int32](a.call, cuDeviceGetAttribute, uintptr(which), d.id)
		err = errors.Join(err, failure)
		return int(n)
	}
	name, nameErr := get[[256]byte](a.call, cuDeviceGetName, 256, d.id)
	memory, memoryErr := get[int64](a.call, cuDeviceTotalMem, d.id)
	version, versionErr := get[int32](a.call, cuDriverGetVersion)
	major, minor := attribute(capabilityMajor), attribute(capabilityMinor)
	d.info = driver.Info{
		Name: text(name[:]), Platform: Platform, Kind: driver.GPU, Dialect: driver.PTX,
		Version: fmt.Sprintf("CUDA %d.%d, compute capability %d.%d", version/1000, version%1000/10, major, minor),
		Units:   attribute(multiprocessorCount), Memory: memory, MaxAlloc: memory,
		LocalMemory: attribute(maxSharedPerBlock), MaxGroup: attribute(maxThreadsPerBlock),
		MaxParams: 4 << 10, TooOld: 10*major+minor < 52, Align: 1, Float64: true, Atomics64: true,
	}
	for i := range d.maxGrid {
		d.info.MaxGroupDim[i], d.maxGrid[i] = attribute(maxBlockDim+i), attribute(maxGridDim+i)
	}
	d.maxPitch = attribute(maxPitch)
	return d, errors.Join(err, nameErr, memoryErr, versionErr)
}

// text returns the C string at the start of b.
func text(b []byte) string {
	b, _, _ = bytes.Cut(b, []byte{0})
	return string(bytes.TrimSpace(b))
}

func (d *device) Info() *driver.Info { return &d.info }

func (d *device) Open() (driver.Context, error) {
	if d.info.TooOld {
		return nil, errTooOld
	}
	id, err := get[uintptr](d.call, cuDevicePrimaryCtxRetain, d.id)
	if err != nil {
		return nil, err
	}
	return &context{device: d, id: id}, nil
}
