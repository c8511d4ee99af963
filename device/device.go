// Package device lists and chooses the places where kernels can run: the host,
// which is the Go process on all its cores, any OpenCL device, and NVIDIA's GPUs
// through CUDA.
//
// A [Device] is only a description. It holds nothing and is never closed; each
// graph opens its own context on the devices that its queues use.
package device

import (
	"errors"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/host"
	"github.com/sluice/sluice/internal/port"
)

// Errors to match with [errors.Is].
var (
	// ErrNotFound means that a device was asked for and is missing.
	ErrNotFound = errors.New("device not found")
	// ErrUnsupported means that a command needs what its device lacks.
	ErrUnsupported = port.ErrUnsupported
	// ErrOutOfMemory means that a command did not run, because its own accessors and
	// scratch do not fit the device. Its buffers are as they were.
	ErrOutOfMemory = driver.ErrOutOfMemory
	// ErrLost means that a device has failed for good. Its commands fail, and
	// so does reading data of which it had the only copy.
	ErrLost = driver.ErrLost
)

// A Device is a place to run kernels. Devices can be compared with ==.
type Device port.Device

// Host returns the device that runs kernels in this process, on the machine's own cores. It is always
// available.
func Host() Device { return Device(port.NewDevice(host.Device{})) }

// Err returns why d is not a device: it is the zero Device, or came from a
// search that failed. Making a queue for it gives the same error.
func (d Device) Err() error {
	_, err := port.Device(d).Driver()
	return err
}

// String returns the device's name.
func (d Device) String() string {
	if d.Err() != nil {
		return "no device"
	}
	return d.Info().Name
}

// Kind is a class of device.
type Kind string

// The kinds of device. KindHost is the Go process itself. KindCPU and KindAccelerator are OpenCL
// devices, and KindGPU is a GPU that is reached through OpenCL or CUDA.
const (
	KindHost        Kind = "host"
	KindCPU         Kind = "cpu"
	KindGPU         Kind = "gpu"
	KindAccelerator Kind = "accelerator"
)

// Info describes a device. Fields may be added.
type Info struct {
	// Platform is "CUDA" for a CUDA device, and for no other.
	Name, Platform, Version string
	Kind                    Kind

	Units       int   // cores or compute units
	Memory      int64 // bytes in all
	MaxAlloc    int64 // bytes in one allocation, and so in one accessor
	LocalMemory int   // bytes of local memory for one work-group
	MaxGroup    int   // items in one work-group
	Float64     bool  // whether kernels can use float64
	Images      bool  // whether OpenCL C kernels can take images

	_ [0]func() // no unkeyed literals and no ==, so that any field can be added
}

// Info describes d. It is zero if [Device.Err] is not nil.
func (d Device) Info() Info {
	drv, err := port.Device(d).Driver()
	if err != nil {
		return Info{}
	}
	in := drv.Info()
	kinds := [...]Kind{
		driver.Host: KindHost, driver.CPU: KindCPU, driver.GPU: KindGPU, driver.Accelerator: KindAccelerator,
	}
	return Info{
		Name: in.Name, Platform: in.Platform, Version: in.Version, Kind: kinds[in.Kind],
		Units: in.Units, Memory: in.Memory, MaxAlloc: in.MaxAlloc,
		LocalMemory: in.LocalMemory, MaxGroup: in.MaxGroup,
		Float64: in.Float64, Images: in.MaxImage[0] > 0,
	}
}
