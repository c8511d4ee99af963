// Package opencl is the driver for OpenCL 1.2 and later. It loads the system's
// library at run time, needs no cgo, and never unloads it.
//
// It uses in-order queues, no callbacks and no user events, and holds one
// native reference to each object.
package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
)

// libraryVariable names the environment variable that overrides the library's path.
const libraryVariable = "SLUICE_OPENCL_LIBRARY"

const driverAdvice = "install your GPU vendor's OpenCL driver, or PoCL for the CPU (Debian and Ubuntu: pocl-opencl-icd)"

var errUnsupported = errors.New("no OpenCL on " + runtime.GOOS + "/" + runtime.GOARCH +
	": it needs Linux, macOS or Windows on amd64 or arm64")

var loaders = map[string]string{"darwin": "/System/Library/Frameworks/OpenCL.framework/OpenCL", "windows": "OpenCL.dll"}

// Devices returns every usable device of every platform, or else an error that
// says why there is none and what to install. The first call loads the library
// and decides the answer. It is safe for concurrent use.
func Devices() ([]driver.Device, error) {
	devices, err := discovered()
	return slices.Clone(devices), err
}

var discovered = sync.OnceValues(func() ([]driver.Device, error) {
	defer watchSignals()()
	if err := load(); err != nil {
		return nil, err
	}
	return discover()
})

func load() error {
	library, err := openLibrary()
	if err != nil {
		return err
	}
	for _, p := range procs {
		if p.addr, err = ffi.Symbol(library, p.name); err != nil {
			return fmt.Errorf("the OpenCL library lacks %s: install one for OpenCL 1.2 or later: %w", p.name, err)
		}
	}
	return nil
}

func openLibrary() (uintptr, error) {
	if path := os.Getenv(libraryVariable); path != "" {
		library, err := ffi.Open(path)
		if err != nil {
			return 0, fmt.Errorf("no OpenCL loader at %s=%s: %w", libraryVariable, path, err)
		}
		return library, nil
	}
	if library, ok := ffi.Loaded(clGetPlatformIDs.name); ok {
		return library, nil // Oclgrind and tracing tools put themselves in the loader's place
	}
	library, err := ffi.OpenInstalled(cmp.Or(loaders[runtime.GOOS], "libOpenCL.so.1"))
	if errors.Is(err, errors.ErrUnsupported) {
		return 0, errUnsupported
	} else if err != nil {
		err = fmt.Errorf("no OpenCL loader (%w): install one (Debian and Ubuntu: ocl-icd-libopencl1), and %s", err, driverAdvice)
	}
	return library, err
}

func discover() ([]driver.Device, error) {
	platforms, err := list(clGetPlatformIDs)
	if err != nil {
		return nil, fmt.Errorf("the OpenCL loader cannot list its platforms (%w): %s", err, driverAdvice)
	}
	if len(platforms) == 0 {
		return nil, errors.New("the OpenCL loader finds no platform: " + driverAdvice)
	}
	var all []driver.Device
	var reasons []error
	for _, platform := range platforms {
		devices, err := devicesOf(platform)
		all, reasons = append(all, devices...), append(reasons, err)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("no OpenCL platform has a usable device: check that this user may use the hardware, or %s\n%w",
			driverAdvice, errors.Join(reasons...))
	}
	return all, nil
}

// devicesOf returns the usable devices of a platform, and why there are no more.
func devicesOf(platform uintptr) ([]driver.Device, error) {
	name := ask(clGetPlatformInfo, platform).text(platformName)
	if name == "Oclgrind" {
		serial.on.Store(true) // it has no locks of its own
	}
	ids, err := list(clGetDeviceIDs, platform, deviceTypeAll)
	if err == nil && len(ids) == 0 {
		err = errors.New("no device")
	}
	var devices []driver.Device
	for _, id := range ids {
		if d, unusable := describe(platform, name, id); unusable != nil {
			err = errors.Join(err, unusable)
		} else {
			devices = append(devices, d)
		}
	}
	if err != nil {
		err = fmt.Errorf("platform %q: %w", name, err)
	}
	return devices, err
}

// list calls one of the clGet*IDs functions. Finding nothing is not an error.
func list(p *proc, args ...uintptr) ([]uintptr, error) {
	var n uint32
	err := p.call(append(args, 0, 0, ffi.Addr(&n))...)
	if code := statusOf(err); code == platformNotFound || code == deviceNotFound {
		return nil, nil
	}
	if err != nil || n == 0 {
		return nil, err
	}
	ids := make([]uintptr, n)
	if err := p.call(append(args, uintptr(n), ffi.Addr(&ids[0]), 0)...); err != nil {
		return nil, err
	}
	return ids, nil
}
