package reduction_test

import (
	"flag"
	"slices"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

var all = flag.Bool("all", false, "run every case on OpenCL processors too, which compile slowly")

// A rig is a queue in a graph that is checked for leaks when the test ends.
type rig struct {
	*testing.T
	g *graph.Graph
	q *queue.Queue
}

func newRig(t *testing.T, d device.Device, options ...graph.Option) rig {
	t.Helper()
	g := sluicetest.Graph(t, options...)
	return rig{t, g, sluicetest.Queue(t, g, d)}
}

func infoOf(d device.Device) *driver.Info {
	drv, _ := port.Device(d).Driver()
	return drv.Info()
}

// disguised is a device that passes for another kind, so that a machine with no
// GPU still runs the kernels that a GPU would.
type disguised struct {
	driver.Device
	info driver.Info
}

func (d *disguised) Info() *driver.Info { return &d.info }

func otherKind(d device.Device) device.Device {
	drv, _ := port.Device(d).Driver()
	other := &disguised{drv, *drv.Info()}
	if other.info.Kind = driver.CPU; drv.Info().Kind == driver.CPU {
		other.info.Kind = driver.GPU
	}
	return device.Device(port.NewDevice(other))
}

// An OpenCL processor takes about a second to compile a program. So a test says
// as how many kinds of device to try it, and -all makes that both for every test.
func onDevices(t *testing.T, processorKinds int, test func(rig)) {
	t.Helper()
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		sluicetest.Computes(t, d)
		kinds := 1
		if info := infoOf(d); *all && !info.RunsGo && !sluicetest.IsCUDA(d) {
			kinds = 2
		} else if info.Kind == driver.CPU {
			kinds = processorKinds
		}
		if kinds == 0 {
			t.Skip("needs -all")
		} else if kinds == 1 && infoOf(d).Kind == driver.CPU {
			sluicetest.Long(t)
		}
		test(newRig(t, d))
		if kinds == 2 {
			t.Run("as another kind", func(t *testing.T) { test(newRig(t, otherKind(d))) })
		}
	})
}

func cheaply(t *testing.T, test func(rig))    { t.Helper(); onDevices(t, 0, test) }
func everywhere(t *testing.T, test func(rig)) { t.Helper(); onDevices(t, 1, test) }
func thoroughly(t *testing.T, test func(rig)) { t.Helper(); onDevices(t, 2, test) }

func (r rig) submit(group queue.Group) {
	r.Helper()
	sluicetest.Submit(r, r.q, group)
}

func load[T any](r rig, b *buffer.Buffer[T]) []T {
	r.Helper()
	values, err := b.Load(r.Context())
	if err != nil {
		r.Fatal(err)
	}
	return values
}

func holding[T any](r rig, values ...T) *buffer.Buffer[T] { return buffer.Clone(r.g, values) }

func expect[T comparable](r rig, what any, b *buffer.Buffer[T], want ...T) {
	r.Helper()
	got := load(r, b)
	if slices.Equal(got, want) {
		return
	}
	i := 0
	for i < min(len(got), len(want))-1 && got[i] == want[i] {
		i++
	}
	r.Fatalf("%v: element %d of %d is %v, want %v of %d", what, i, len(got), got[i], want[i], len(want))
}

func table[T any](n int, at func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = at(i)
	}
	return values
}
