package opencl

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
	"github.com/sluice/sluice/internal/raw"
)

// rusticl is the name of Mesa's platform.
const rusticl = "rusticl"

type device struct {
	platform, id uintptr
	info         driver.Info
	buildOptions string
	discrete     bool // its memory is not the host's
}

func describe(platform uintptr, platformName string, id uintptr) (*device, error) {
	q := ask(clGetDeviceInfo, id)
	extensions := strings.Fields(q.text(deviceExtensions))
	// Warnings are off because some drivers print them on the program's standard error.
	d := &device{platform: platform, id: id, buildOptions: "-cl-kernel-arg-info -w", info: driver.Info{
		Name:        q.text(deviceName),
		Platform:    platformName,
		Version:     q.text(deviceVersion),
		Kind:        kindOf(value[uint64](q, deviceType)),
		Units:       int(value[uint32](q, deviceMaxComputeUnits)),
		Memory:      value[int64](q, deviceGlobalMemSize),
		MaxAlloc:    value[int64](q, deviceMaxMemAllocSize),
		LocalMemory: int(value[int64](q, deviceLocalMemSize)),
		MaxConstant: value[int64](q, deviceMaxConstantBufferSize),
		MaxGroup:    value[int](q, deviceMaxWorkGroupSize),
		Align:       max(1, int(value[uint32](q, deviceMemBaseAddrAlign))/8),
		Float64:     slices.Contains(extensions, "cl_khr_fp64"),
		Atomics64:   slices.Contains(extensions, "cl_khr_int64_base_atomics"),
	}}
	copy(raw.BytesOf(&d.info.MaxGroupDim), q.bytes(deviceMaxWorkItemSizes))
	if value[uint64](q, deviceSingleFPConfig)&fpCorrectlyRoundedDivideSqrt != 0 {
		d.buildOptions += " -cl-fp32-correctly-rounded-divide-sqrt"
	}
	if d.info.Kind != driver.CPU { // the drivers of processors take more than they say
		d.info.MaxParams = value[int](q, deviceMaxParameterSize)
	}
	if platformName == rusticl {
		d.buildOptions += " -DSLUICE_RUSTICL"
		d.info.UnfusedFMA64 = d.info.Kind == driver.CPU
	}
	if value[uint32](q, deviceImageSupport) != 0 {
		d.info.MaxImage = [2]int{value[int](q, deviceImage2DMaxWidth), value[int](q, deviceImage2DMaxHeight)}
		// Rusticl puts an image over a sub-buffer at the start of its parent.
		if platformName != rusticl && (slices.Contains(extensions, "cl_khr_image2d_from_buffer") || strings.HasPrefix(d.info.Version, "OpenCL 2.")) {
			d.describeImagesOverBuffers()
		}
	}
	if q.err != nil {
		return nil, fmt.Errorf("device %q: %w", d.info.Name, q.err)
	}
	if v := d.info.Version; strings.HasPrefix(v, "OpenCL 1.0") || strings.HasPrefix(v, "OpenCL 1.1") {
		return nil, fmt.Errorf("device %q has %s, and 1.2 is needed", d.info.Name, v)
	}
	if value[uint32](q, deviceAvailable) == 0 {
		return nil, fmt.Errorf("device %q is not available", d.info.Name)
	}
	if value[uint32](q, deviceCompilerAvailable) == 0 {
		return nil, fmt.Errorf("device %q has no compiler", d.info.Name)
	}
	// The property is deprecated, so a driver may refuse it.
	unified := value[uint32](ask(clGetDeviceInfo, id), deviceHostUnifiedMemory) != 0
	// NVIDIA's driver can crash in releasing a sub-buffer that overlaps another.
	d.info.DisjointSubs = strings.Contains(d.info.Platform, "NVIDIA")
	d.discrete = !unified && d.info.Kind != driver.CPU
	return d, nil
}

func (d *device) describeImagesOverBuffers() {
	q := ask(clGetDeviceInfo, d.id)
	pitch, base := value[uint32](q, deviceImagePitchAlignment), value[uint32](q, deviceImageBaseAddressAlignment)
	if q.err == nil && pitch > 0 {
		d.info.ImagePitchAlign, d.info.ImageBaseAlign = int(pitch), max(1, int(base))
	}
}

func kindOf(bits uint64) driver.Kind {
	switch {
	case bits&deviceTypeCPU != 0: // first, because a simulator claims every type
		return driver.CPU
	case bits&deviceTypeGPU != 0:
		return driver.GPU
	}
	return driver.Accelerator
}

func (d *device) Info() *driver.Info { return &d.info }

func (d *device) Open() (driver.Context, error) {
	defer watchSignals()()
	properties := &[...]uintptr{contextPlatform, d.platform, 0}
	id, err := clCreateContext.create(ffi.Addr(properties), 1, ffi.Addr(&d.id), 0, 0)
	runtime.KeepAlive(properties)
	if err != nil {
		return nil, err
	}
	return &context{id: id, device: d}, nil
}
