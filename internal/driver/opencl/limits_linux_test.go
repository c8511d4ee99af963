package opencl

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
	"github.com/sluice/sluice/internal/raw"
)

// amend lets a test change what a function of up to six arguments has done, until it ends.
func amend(t *testing.T, p *proc, change func(args [6]uintptr, code status) status) {
	original := p.addr
	t.Cleanup(func() { p.addr = original })
	p.addr = purego.NewCallback(func(a, b, c, d, e, f uintptr) uintptr {
		return uintptr(change([6]uintptr{a, b, c, d, e, f}, status(ffi.Call(original, a, b, c, d, e, f))))
	})
}

func TestADeviceThatCannotRunKernelsIsLeftOut(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *device) {
		var lacking uintptr
		amend(t, clGetDeviceInfo, func(args [6]uintptr, code status) status {
			if args[1] == lacking {
				clear(ffi.Bytes(args[3], 4))
			}
			return code
		})
		for property, want := range map[uintptr]string{deviceAvailable: "is not available", deviceCompilerAvailable: "has no compiler"} {
			lacking = property
			if _, err := describe(d.platform, d.info.Platform, d.id); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("the error is %v, want %q", err, want)
			}
		}
	})
}

func TestAKernelKnowsWhichFormatsOfImageAreMissing(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *device) {
		if d.info.MaxImage[0] == 0 {
			t.Skip("the device has no images")
		}
		program := own(own(d.Open())(t).Build("kernel void k(read_only image2d_t m, global int *w) { *w = get_image_width(m); }"))(t)
		if missing := own(program.Kernel("k"))(t).Info().MissingFormats; slices.Contains(missing, driver.RGBA8) {
			t.Errorf("the device lacks %v", missing)
		}
		amend(t, clGetSupportedImageFormats, func(args [6]uintptr, code status) status {
			formats := raw.Slice[[2]uint32](ffi.Bytes(args[4], 8*int(args[3])))
			_ = slices.DeleteFunc(formats, func(f [2]uint32) bool { return f[0] == orderR })
			return code
		})
		if missing := own(program.Kernel("k"))(t).Info().MissingFormats; !slices.Equal(missing, []driver.Format{driver.Gray8, driver.GrayFloat}) {
			t.Errorf("without images of one channel, the device lacks %v", missing)
		}
	})
}

func TestAnIllegalAccessInABuildIsNotTheLossOfTheDevice(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *device) {
		amend(t, clBuildProgram, func([6]uintptr, status) status { return illegalAccess })
		if _, err := own(d.Open())(t).Build(testSource); !errors.Is(err, driver.ErrBuild) || errors.Is(err, driver.ErrLost) {
			t.Errorf("the error is %v", err)
		}
	})
}
