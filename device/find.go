package device

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

// OpenCL returns every OpenCL device, best first: GPUs, then accelerators, then
// processors, and within a kind the one with more memory. If there is none, the
// error says why and what to install. The first call loads the drivers.
func OpenCL() ([]Device, error) {
	devices, err := listed(openCLDevices())
	slices.SortStableFunc(devices, better)
	return devices, err
}

func listed(found []driver.Device, err error) ([]Device, error) {
	if len(found) == 0 {
		return nil, fmt.Errorf("%w: %w", ErrNotFound, err)
	}
	devices := make([]Device, len(found))
	for i, d := range found {
		devices[i] = Device(port.NewDevice(d))
	}
	return devices, nil
}

// better orders by memory before compute units, because vendors count those
// differently: an integrated GPU often claims more than a discrete one.
func better(a, b Device) int {
	rank := map[Kind]int{KindGPU: 2, KindAccelerator: 1}
	x, y := a.Info(), b.Info()
	return cmp.Or(cmp.Compare(rank[y.Kind], rank[x.Kind]), cmp.Compare(y.Memory, x.Memory), cmp.Compare(y.Units, x.Units))
}

// Best returns the device that the environment variable SLUICE_DEVICE names, as
// for [Find]. If that is unset it returns a GPU through OpenCL, or the host if
// there is none. A named device that is missing is not replaced: see [Device.Err].
func Best() Device { return choose("gpu") }

// Fastest returns the fastest device for kernels that are written in Go. It is like [Best],
// but prefers a GPU through CUDA, which does not run hand-written OpenCL C.
func Fastest() Device { return choose("cuda", "gpu") }

// choose returns the device that SLUICE_DEVICE names, or else the first of some that is there.
func choose(names ...string) Device {
	if name := os.Getenv("SLUICE_DEVICE"); strings.TrimSpace(name) != "" {
		d, err := Find(name)
		if err != nil {
			return Device(port.MissingDevice(fmt.Errorf("SLUICE_DEVICE: %w", err)))
		}
		return d
	}
	for _, name := range names {
		if d, err := Find(name); err == nil {
			return d
		}
	}
	return Host()
}

// Find returns the device with a name, in any letter case:
//
//	host         the host
//	gpu          the best GPU that OpenCL has
//	opencl       the best OpenCL device
//	opencl:NAME  the best one with NAME in its name or its platform's
//	cuda         the best CUDA device
//	cuda:N       the one that CUDA numbers N, from 0
//
// The empty name gives [Best], so that an unset flag can be passed on. A device
// that is missing is an [ErrNotFound].
func Find(name string) (Device, error) {
	d, err := find(strings.ToLower(strings.TrimSpace(name)), OpenCL)
	if err != nil {
		return Device(port.MissingDevice(err)), err
	}
	return d, nil
}

func find(name string, list func() ([]Device, error)) (Device, error) {
	class, text, _ := strings.Cut(name, ":")
	switch {
	case name == "":
		d := Best()
		return d, d.Err()
	case name == "host":
		return Host(), nil
	case class == "cuda":
		return findCUDA(name)
	case name != "gpu" && class != "opencl":
		return Device{}, fmt.Errorf("%w: %q is none of host, gpu, opencl, opencl:NAME, cuda and cuda:N", ErrNotFound, name)
	}
	devices, err := list()
	if err != nil {
		return Device{}, fmt.Errorf("%s: %w", name, err)
	}
	text = strings.TrimSpace(text)
	var others []string
	for _, d := range devices {
		in := d.Info()
		named := strings.Contains(strings.ToLower(in.Name), text) || strings.Contains(strings.ToLower(in.Platform), text)
		if named && (name != "gpu" || in.Kind == KindGPU) {
			return d, nil
		}
		others = append(others, fmt.Sprintf("%s %q on %q", in.Kind, in.Name, in.Platform))
	}
	return Device{}, fmt.Errorf("%s: %w: OpenCL has only %s", name, ErrNotFound, strings.Join(others, ", "))
}

func tooOld(d Device) bool {
	drv, _ := port.Device(d).Driver()
	return drv.Info().TooOld
}

func findCUDA(name string) (Device, error) {
	_, text, numbered := strings.Cut(name, ":")
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	if numbered && err != nil {
		return Device{}, fmt.Errorf("%w: %q needs a number from 0 after the colon", ErrNotFound, name)
	}
	devices, err := listed(cudaDevices())
	switch {
	case err != nil:
		return Device{}, fmt.Errorf("%s: %w", name, err)
	case !numbered:
		return slices.MinFunc(slices.DeleteFunc(devices, tooOld), better), nil
	case int(n) >= len(devices):
		return Device{}, fmt.Errorf("%s: %w: the last CUDA device is cuda:%d", name, ErrNotFound, len(devices)-1)
	}
	return devices[n], nil
}
