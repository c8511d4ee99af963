package kerneltest

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

var oclgrind = flag.Bool("oclgrind", false, "run the tests that .ci/oclgrind needs; some corrupt memory on a real device")

func underOclgrind(t *testing.T, test func(*testing.T, device.Device)) {
	t.Helper()
	if !*oclgrind {
		t.Skip("needs -oclgrind")
	}
	sluicetest.EachOpenCL(t, test)
}

// These two tests give Oclgrind something to report.
func TestBaitRace(t *testing.T)    { bait(t, "x[0] = get_global_id(0);") }
func TestBaitOverrun(t *testing.T) { bait(t, "x[get_global_id(0) + 1] = 1;") }

func bait(t *testing.T, statement string) {
	t.Helper()
	type args struct{ x buffer.Writer[int32] }
	def := kernel.Define(kernel.Spec[args]{Name: "bait", OpenCL: "kernel void bait(global int *x) { " + statement + " }"})
	underOclgrind(t, func(t *testing.T, d device.Device) {
		r := newRig(t, d)
		x := buffer.New[int32](r.g, 3)
		r.run(func(h *queue.Handler) { def.Launch(h, queue.Range1(x.Len()), args{x.Overwrite(h)}) })
	})
}

// disguised is a device that passes for another kind, which gets other kernels.
type disguised struct {
	driver.Device
	info driver.Info
}

func (d *disguised) Info() *driver.Info { return &d.info }

// Package reduction's own tests are too large for a simulator.
func TestSmallReductions(t *testing.T) {
	underOclgrind(t, func(t *testing.T, d device.Device) {
		drv, _ := port.Device(d).Driver()
		for kind, block := range map[driver.Kind]int{driver.CPU: 256, driver.GPU: 3840} { // a tile of a scan
			t.Run(fmt.Sprint(kind), func(t *testing.T) {
				as := &disguised{drv, *drv.Info()}
				as.info.Kind = kind
				r := newRig(t, device.Device(port.NewDevice(as)))
				testReducers(r)
				testGroupReducers(r)
				testFolds(r, 3)
				testFolds(r, 600)
				testSumAndScans(r, 3)
				testSumAndScans(r, block+16)
			})
		}
	})
}

func testFolds(r rig, n int) {
	x, dot := buffer.Clone(r.g, slices.Repeat([]float32{2}, n)), buffer.New[float32](r.g, 1)
	r.run(reduction.Dot(x, x, dot))
	expect(r, dot, float32(4*n))

	least := buffer.New[reduction.Indexed[float32]](r.g, 1)
	r.run(reduction.ArgMin(x, least))
	expect(r, least, reduction.Indexed[float32]{Value: 2})

	moments := buffer.New[reduction.Moments[float32]](r.g, 1)
	r.run(reduction.MeanVariance(x, moments))
	expect(r, moments, reduction.Moments[float32]{Count: n, Mean: 2})

	sums := buffer.New[float32](r.g, 2)
	r.run(reduction.ReduceSegments[reduction.Plus](x, buffer.Clone(r.g, []int{0, 1, n}), sums))
	expect(r, sums, 2, float32(2*n-2))

	// Atomics fill these in local memory and in global memory.
	for _, bins := range []int{3, 4100} {
		histogramOfTwos[int32](r, x, bins)
	}
	histogramOfTwos[int16](r, x, 3) // each item has its own copy
}

func histogramOfTwos[C int16 | int32](r rig, x *buffer.Buffer[float32], bins int) {
	counts, want := buffer.New[C](r.g, bins), make([]C, bins)
	want[bins-1] = C(x.Len())
	r.run(reduction.Histogram(x, 0, 2, counts))
	expect(r, counts, want...)
}

func testSumAndScans(r rig, n int) {
	x, sum := buffer.Clone(r.g, slices.Repeat([]int32{1}, n)), buffer.New[int32](r.g, 1)
	r.run(reduction.Sum(x, sum))
	r.run(reduction.Sum(x.Slice(1, n), sum, reduction.Accumulate()))
	expect(r, sum, int32(2*n-1))

	before := buffer.New[int32](r.g, n)
	r.run(reduction.ExclusiveScan[reduction.Plus](x, before))
	expect(r, before, sequence(n, func(i int) int32 { return int32(i) })...)
	r.run(reduction.InclusiveScan[reduction.Plus](x, x))
	expect(r, x, sequence(n, func(i int) int32 { return int32(i + 1) })...)
}
