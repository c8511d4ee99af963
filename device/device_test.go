package device_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

func TestHostIsAlwaysThere(t *testing.T) {
	for _, name := range []string{"host", " HOST\t"} {
		d, err := device.Find(name)
		st.Equal(t, "error", err, nil)
		st.Equal(t, "device", d, device.Host())
	}
	st.Equal(t, "kind", device.Host().Info().Kind, device.KindHost)
}

func TestEveryDeviceDescribesItself(t *testing.T) {
	st.Each(t, func(t *testing.T, d device.Device) {
		info := d.Info()
		if d.Err() != nil || info.Name == "" || d.String() != info.Name || info.Kind == "" ||
			min(info.Units, info.MaxGroup) < 1 || info.MaxAlloc < 1<<20 || info.Memory < info.MaxAlloc {
			t.Errorf("%v: %+v", d.Err(), info)
		}
	})
}

func TestOpenCLDevicesAreFoundByKindNameOrPlatform(t *testing.T) {
	devices := st.OpenCL(t)
	find := func(name string, matches func(device.Info) bool) {
		t.Helper()
		got, err := device.Find(name)
		if i := slices.IndexFunc(devices, func(d device.Device) bool { return matches(d.Info()) }); i >= 0 {
			st.Equal(t, name, got, devices[i])
		} else if !errors.Is(err, device.ErrNotFound) {
			t.Errorf("%s: got %v and %v", name, got, err)
		}
	}
	find("opencl", func(device.Info) bool { return true })
	find("GPU", func(in device.Info) bool { return in.Kind == device.KindGPU })
	for i, d := range devices {
		want := d.Info()
		find("OpenCL:"+strings.ToUpper(want.Name[1:]), func(in device.Info) bool { return in.Name == want.Name })
		find("opencl: "+want.Platform, func(in device.Info) bool { return in.Platform == want.Platform })
		if want.Kind == device.KindGPU && i > 0 && devices[i-1].Info().Kind != device.KindGPU {
			t.Errorf("a GPU is not listed first: %v", devices)
		}
	}
}

func TestMissingDeviceIsAnErrorAndNeverAFallback(t *testing.T) {
	r := st.NewRig(t, device.Host())
	for _, name := range []string{"opencl:no such thing", "cuda", "gpu:1", "host:0"} {
		found, err := device.Find(name)
		r.Is(err, device.ErrNotFound, name)
		t.Setenv("SLUICE_DEVICE", name)
		_, err = device.Find("")
		r.Is(err, device.ErrNotFound, "SLUICE_DEVICE", name)
		for _, d := range []device.Device{found, device.Best()} {
			_, err = queue.New(r.Graph, d)
			r.Is(err, device.ErrNotFound, name)
			r.Is(d.Err(), device.ErrNotFound, name)
		}
	}
}

func TestBestIsWhatTheEnvironmentNamesOrAGPUOrTheHost(t *testing.T) {
	t.Setenv("SLUICE_DEVICE", " ")
	want, err := device.Find("gpu")
	if err != nil {
		want = device.Host()
	}
	st.Equal(t, "by default", device.Best(), want)
	t.Setenv("SLUICE_DEVICE", "host")
	st.Equal(t, "when named", device.Best(), device.Host())
	if devices := st.OpenCL(t); len(devices) > 0 {
		t.Setenv("SLUICE_DEVICE", "opencl")
		st.Equal(t, "when named", device.Best(), devices[0])
	}
}

func TestZeroDeviceIsNoDevice(t *testing.T) {
	r := st.NewRig(t, device.Host())
	var d device.Device
	_, err := queue.New(r.Graph, d)
	r.Is(err, graph.ErrInvalid, "zero Device")
	st.Equal(t, "name", d.String(), "no device")
	if info := d.Info(); !reflect.ValueOf(info).IsZero() {
		t.Errorf("its description is %+v", info)
	}
}

func TestCUDANamesAreCheckedAndAMissingDriverSaysWhatToInstall(t *testing.T) {
	for _, name := range []string{"cuda:", "cuda:-1", "cuda:one", "cuda:99"} {
		if _, err := device.Find(name); !errors.Is(err, device.ErrNotFound) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	d, err := device.Find(" CUDA:0 ")
	if err != nil && (!errors.Is(err, device.ErrNotFound) || !strings.Contains(err.Error(), "driver")) {
		t.Errorf("got %v", err)
	}
	if in := d.Info(); err == nil && (in.Platform != "CUDA" || in.Kind != device.KindGPU) {
		t.Errorf("got %+v", in)
	}
}

func TestFastestPrefersCUDAAndBestNeverDoes(t *testing.T) {
	t.Setenv("SLUICE_DEVICE", "")
	want, err := device.Find("cuda")
	if err != nil {
		want = device.Best()
	}
	if got := device.Fastest(); got != want || device.Best().Info().Platform == "CUDA" {
		t.Errorf("the fastest is %+v, and the best %+v", got.Info(), device.Best().Info())
	}
	t.Setenv("SLUICE_DEVICE", "host")
	if got := device.Fastest(); got != device.Host() {
		t.Errorf("got %v, want the host", got)
	}
	t.Setenv("SLUICE_DEVICE", "cuda:99")
	if err := device.Fastest().Err(); !errors.Is(err, device.ErrNotFound) {
		t.Errorf("a missing device was replaced: %v", err)
	}
}
