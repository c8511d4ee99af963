package cuda_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/cuda"
	"github.com/sluice/sluice/internal/driver/cuda/fake"
	"github.com/sluice/sluice/internal/driver/drivertest"
)

func deviceOf(t *testing.T, library *fake.Library) driver.Device {
	t.Helper()
	devices, err := cuda.Discover(library)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := library.Check(); err != nil {
			t.Error(err)
		}
	})
	return devices[0]
}

func TestOnTheFake(t *testing.T) { drivertest.Run(t, deviceOf(t, fake.New())) }

func TestWithSmallGridsAndPitches(t *testing.T) {
	library := fake.New()
	library.MaxGrid, library.MaxPitch = [3]int{3, 1, 2}, 12
	drivertest.Run(t, deviceOf(t, library))
}

func TestOnGPUs(t *testing.T) {
	devices, err := cuda.Devices()
	if err != nil {
		t.Skip(err)
	}
	for _, d := range devices {
		t.Run(d.Info().Name, func(t *testing.T) { drivertest.Run(t, d) })
	}
}

// old is a library that lacks a function.
type old struct{ *fake.Library }

func (o old) Lookup(symbol string) (uintptr, error) {
	if symbol == "cuLaunchKernel" {
		return 0, errors.ErrUnsupported
	}
	return o.Library.Lookup(symbol)
}

func TestDiscoverySaysWhatToDo(t *testing.T) {
	failing := func(status fake.Status) cuda.Library {
		library := fake.New()
		library.Fail("cuInit", status)
		return library
	}
	for want, library := range map[string]cuda.Library{
		"lacks cuLaunchKernel: install NVIDIA's driver": old{fake.New()},
		"finds no GPU: check nvidia-smi":                failing(fake.NoDevice),
		"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH (803)":       failing(803),
	} {
		if devices, err := cuda.Discover(library); devices != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v and %v, want %q", devices, err, want)
		}
	}
}
