package sluicetest

import (
	"os"
	"sync"
	"testing"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/cuda"
	"github.com/sluice/sluice/internal/driver/cuda/fake"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/queue"
)

// FakeCUDA returns the device of a fake library. When the test ends, any violation or leak there
// fails the test.
func FakeCUDA(t testing.TB, library *fake.Library) device.Device {
	t.Helper()
	devices, err := cuda.Discover(library)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := library.Check(); err != nil {
			t.Errorf("fake CUDA: %v", err)
		}
	})
	return device.Device(port.NewDevice(devices[0]))
}

// gpu returns the best CUDA device. It keeps a reference to its context, which would otherwise take a third
// of a second to make for each graph.
var gpu = sync.OnceValues(func() (device.Device, error) {
	d, err := device.Find("cuda")
	if err == nil {
		keepOpen(d)
	}
	return d, err
})

// CUDA returns a GPU through CUDA, or a fake one if there is none and SLUICE_DEVICE does not ask for it.
func CUDA(t testing.TB) device.Device {
	t.Helper()
	d, err := gpu()
	if err == nil {
		return d
	} else if os.Getenv("SLUICE_DEVICE") == "cuda" {
		t.Fatal(err)
	}
	return FakeCUDA(t, fake.New())
}

// IsCUDA reports whether a device runs only generated kernels.
func IsCUDA(d device.Device) bool { return d.Info().Platform == cuda.Platform }

// IsFake reports whether a device is interpreted, and so is too slow for a large job.
func IsFake(d device.Device) bool { return d.Info().Name == fake.Name }

// Rounds returns n, or a small part of it on a device that is interpreted.
func Rounds(d device.Device, n int) int {
	switch {
	case !IsFake(d):
		return n
	case Race():
		return n / 50
	}
	return n / 10
}

// Computes skips a test of kernels' results on the interpreter, if the race detector slows that down. It could
// find nothing there.
func Computes(t testing.TB, d device.Device) {
	t.Helper()
	if IsFake(d) && Race() {
		t.Skip("takes too long with -race")
	}
}

// HandWritten skips a test whose kernels are written by hand, on a device that cannot run those.
func HandWritten(t testing.TB, d device.Device) {
	t.Helper()
	if IsCUDA(d) {
		t.Skip("the device takes no OpenCL C")
	}
}

// OnCUDA reports whether a group is for a CUDA device.
func OnCUDA(h *queue.Handler) bool {
	c := (*port.Handler)(h).Open()
	return c != nil && c.Target.Info.Dialect == driver.PTX
}
