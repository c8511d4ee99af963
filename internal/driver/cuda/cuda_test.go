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
	kepler := fake.New()
	kepler.Capability = [2]int{3, 5}
	for want, library := range map[string]cuda.Library{
		"use an older one through OpenCL":               kepler,
		"lacks cuLaunchKernel: install NVIDIA's driver": old{fake.New()},
		"finds no GPU: check nvidia-smi":                failing(fake.NoDevice),
		"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH (803)":       failing(803),
	} {
		if devices, err := cuda.Discover(library); devices != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v and %v, want %q", devices, err, want)
		}
	}
}

// idle is a library whose launches do nothing.
type idle struct {
	*fake.Library
	launch uintptr
}

func (i idle) Call(function uintptr, args [cuda.MaxArgs]uintptr) uint32 {
	if function == i.launch {
		return 0
	}
	return i.Library.Call(function, args)
}

func TestALaunchAllocatesNothing(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	library := idle{Library: fake.New()}
	library.launch, _ = library.Lookup("cuLaunchKernel")
	devices, err := cuda.Discover(library)
	must(err)
	context, err := devices[0].Open()
	must(err)
	program, err := context.Build(".version 7.0\n.target sm_52\n.address_size 64\n" +
		".visible .entry k(.param .u32 n, .param .u64 claim, .param .u64 trap, .param .align 8 .b8 origin[24])\n{\nret;\n}\n")
	must(err)
	k, err := program.Kernel("k")
	must(err)
	lane, err := context.NewLane(false)
	must(err)
	launch := &driver.Launch{Kernel: k, Args: []driver.Arg{{Value: make([]byte, 4)}, {Kind: driver.TrapArg}}, Dims: 1, Global: [3]int{1}, Group: [3]int{1}}
	if n := testing.AllocsPerRun(driver.MaxUnfenced-1, func() { _, err = lane.Launch(launch, false) }); n != 0 || err != nil {
		t.Errorf("%v allocations, and error %v", n, err)
	}
	must(errors.Join(lane.Release(), program.Release(), context.Release(), library.Check()))
}
