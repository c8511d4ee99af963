package algorithm_test

import (
	"bytes"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

var (
	all  = flag.Bool("all", false, "run every case on OpenCL processors and the CUDA interpreter too, which are slow")
	huge = flag.Bool("huge", false, "run the tests of more than 2^31 elements, which need 6 GiB")
)

// A rig is a queue in a graph that is checked for leaks when the test ends.
type rig struct {
	*testing.T
	g      *graph.Graph
	q      *queue.Queue
	random *rand.Rand
	slow   bool // the device should get only a few small cases
}

func newRig(t *testing.T, d device.Device, options ...graph.Option) rig {
	t.Helper()
	g := sluicetest.Graph(t, options...)
	return rig{T: t, g: g, q: sluicetest.Queue(t, g, d), random: rand.New(rand.NewPCG(1, 2))}
}

// disguised is a device with another description, so that it runs the kernels that another would.
type disguised struct {
	driver.Device
	info driver.Info
}

func (d *disguised) Info() *driver.Info { return &d.info }

func disguise(d device.Device, change func(*driver.Info)) device.Device {
	drv, _ := port.Device(d).Driver()
	other := &disguised{drv, *drv.Info()}
	change(&other.info)
	return device.Device(port.NewDevice(other))
}

// onDevices runs a test on each device. The strict one runs the kernels of a GPU, with all their
// checks, and an OpenCL processor also passes for a GPU.
func onDevices(t *testing.T, test func(rig)) { t.Helper(); onEach(t, true, test) }

// onUndisguisedDevices spares an OpenCL processor the builds for a GPU, except with -all.
func onUndisguisedDevices(t *testing.T, test func(rig)) { t.Helper(); onEach(t, *all, test) }

func onEach(t *testing.T, asGPU bool, test func(rig)) {
	t.Helper()
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		sluicetest.Computes(t, d)
		drv, _ := port.Device(d).Driver()
		processor := drv.Info().Kind == driver.CPU
		run := func(t *testing.T, d device.Device) {
			r := newRig(t, d)
			r.slow = !*all && (processor || sluicetest.IsFake(d))
			test(r)
		}
		run(t, d)
		if processor && asGPU {
			t.Run("as a GPU", func(t *testing.T) {
				run(t, disguise(d, func(i *driver.Info) { i.Kind, i.LocalMemory = driver.GPU, 32<<10 }))
			})
		}
	})
}

// onFastDevices is onDevices without those that are slow.
func onFastDevices(t *testing.T, test func(rig)) {
	t.Helper()
	onDevices(t, func(r rig) {
		if r.slow {
			r.Skip("needs -all")
		}
		test(r)
	})
}

func (r rig) submit(groups ...queue.Group) {
	r.Helper()
	sluicetest.Submit(r, r.q, groups...)
}

func load[T any](r rig, b *buffer.Buffer[T]) []T {
	r.Helper()
	values, err := b.Load(r.Context())
	if err != nil {
		r.Fatal(err)
	}
	return values
}

func sameBits[T any](a, b T) bool { return bytes.Equal(raw.BytesOf(&a), raw.BytesOf(&b)) }

// A guarded is a view, with elements on both sides of it that nothing should change.
type guarded[T any] struct {
	view, whole   *buffer.Buffer[T]
	before, after []T
}

func guard[T any](r rig, values []T) guarded[T] {
	before, after := noise[T](r, 3), noise[T](r, 2)
	whole := buffer.Clone(r.g, slices.Concat(before, values, after))
	return guarded[T]{whole.Slice(len(before), len(before)+len(values)), whole, before, after}
}

// expect ends the test unless the view has the elements of want, and the guards are intact.
func (g guarded[T]) expect(r rig, what string, want []T, same func(a, b T) bool) {
	r.Helper()
	got := load(r, g.whole)
	for i, w := range slices.Concat(g.before, want, g.after) {
		if !same(got[i], w) {
			r.Fatalf("%s: element %d of %d is %v, want %v", what, i-len(g.before), len(want), got[i], w)
		}
	}
}

// noise returns values with random bits.
func noise[T any](r rig, n int) []T {
	values := make([]T, n)
	for i := range raw.Bytes(values) {
		raw.Bytes(values)[i] = byte(r.random.Uint32())
	}
	return values
}

// extremes returns the keys at which an order is most likely to be wrong. As floats, they are
// zeros, denormals, infinities and NaNs of both signs.
func extremes[K reduction.Real]() []K {
	sign := uint64(1) << (8*raw.Size[K]() - 1)
	infinity := math.Float64bits(math.Inf(1))
	if raw.Size[K]() == 4 {
		infinity = uint64(math.Float32bits(float32(math.Inf(1))))
	}
	var keys []K
	for _, magnitude := range []uint64{0, 1, 2, infinity - 1, infinity, infinity + 1, sign - 1} {
		for _, bits := range []uint64{magnitude, magnitude | sign} {
			keys = append(keys, *raw.At[K](raw.BytesOf(&bits), 0))
		}
	}
	return keys
}

// mixedKeys returns keys of which about half are extremes, so that there are many ties.
func mixedKeys[K reduction.Real](r rig, n int) []K {
	keys, extremes := noise[K](r, n), extremes[K]()
	for i := range keys {
		if r.random.IntN(2) == 0 {
			keys[i] = extremes[r.random.IntN(len(extremes))]
		}
	}
	return keys
}

// patterns returns n keys in each of the arrangements that take different paths.
func patterns(r rig, n int) map[string][]int32 {
	rising := noise[int32](r, n)
	slices.Sort(rising)
	falling := slices.Clone(rising)
	slices.Reverse(falling)
	return map[string][]int32{
		"random": noise[int32](r, n), "rising": rising, "falling": falling,
		"least": slices.Repeat([]int32{math.MinInt32}, n), "greatest": slices.Repeat([]int32{math.MaxInt32}, n),
	}
}

type celsius float32
