package kerneltest

import (
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/kmath"
	"github.com/sluice/sluice/reduction"
)

// spin runs until it is told to stop, with values in many registers.
//
//sluice:kernel
func spin(i kernel.Index, flags kernel.InOut[int32], out kernel.Overwrite[float32]) {
	a, b, n := float32(i), float32(2*i), i
	for atomic.StoreInt32(&flags[0], 1); atomic.LoadInt32(&flags[1]) == 0; {
		a, b, n = b, a, -n
	}
	out[i] = a + b + float32(n*n)
}

// If the kernel could not be stopped, this test would hang: there is one thread for
// goroutines, and a collection must stop them all.
func TestALongKernelHoldsUpNeitherGoroutinesNorTheCollector(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	r, flags := newRig(t, device.Host()), make([]int32, 2)
	out := buffer.New[float32](r.g, 64)
	sluicetest.Submit(t, r.q, Spin(64, buffer.From(r.g, flags), out))
	for atomic.LoadInt32(&flags[0]) == 0 {
		runtime.Gosched()
	}
	for range 5 {
		runtime.GC()
	}
	atomic.StoreInt32(&flags[1], 1)
	expect(r, out, sequence(64, func(i int) float32 { return float32(3*i + i*i) })...)
}

// locked does enough work to be worth vectors, and then counts under a lock.
//
//sluice:kernel
func locked(i kernel.Index, x kernel.InOut[float32], lock, count kernel.InOut[int32]) {
	for range 100 {
		x[i] = kmath.Sin(x[i])
	}
	for free := false; !free; {
		free = atomic.CompareAndSwapInt32(&lock[0], 0, 1)
	}
	atomic.StoreInt32(&count[0], atomic.LoadInt32(&count[0])+1)
	atomic.StoreInt32(&lock[0], 0)
}

// If the items were lanes, this test would hang.
func TestItemsCanTakeALockInTurn(t *testing.T) {
	r := newRig(t, device.Host())
	count := buffer.New[int32](r.g, 1)
	r.run(Locked(1000, buffer.New[float32](r.g, 1000), buffer.New[int32](r.g, 1), count))
	expect(r, count, 1000)
}

//sluice:kernel
func accumulate(_ kernel.Index2, each int, v float32, sum *reduction.Var[float32, reduction.Plus]) {
	for range each {
		sum.Combine(v)
	}
}

//sluice:kernel
func addUp(at kernel.Index2, v float32, sum *reduction.Var[float32, reduction.Plus], bins *reduction.Array[float32, reduction.Plus]) {
	sum.Combine(v)
	bins.Combine(at.X%3, v*float32(at.Y%7))
}

func TestFloatSumsAreAccurateAndTheSameEveryWay(t *testing.T) {
	portable, _ := sluicetest.Strict(t)
	var first []float32
	for i, d := range []device.Device{portable, device.Host(), device.Host(), device.Host()} {
		g := sluicetest.Graph(t, graph.Workers(1+i*i))
		r, sum, bins := rig{t, g, sluicetest.Queue(t, g, d)}, buffer.New[float32](g, 1), buffer.New[float32](g, 3)
		var results []float32
		const n = 1 << 21
		for _, shape := range [][3]int{{n, 1, 1}, {2, n / 2, 1}, {1 << 10, n >> 10, 1}, {1, 1, n}, {32, 2, n / 64}} {
			if r.run(Accumulate(shape[0], shape[1], shape[2], 0.1, sum)); shape[2] == 1 {
				results = append(results, load(r, sum)...)
				r.run(AddUp(shape[0], shape[1], 0.1, sum, bins))
			}
			got := load(r, sum)[0]
			if math.Abs(float64(got)/(n*float64(float32(0.1)))-1) > 1e-6 {
				t.Errorf("on %v, %v times 0.1 is %v", d, shape, got)
			}
			results = append(append(results, got), load(r, bins)...)
		}
		if first == nil {
			first = results
		} else if !slices.Equal(results, first) {
			t.Errorf("on %v with %d workers, got\n%v, want\n%v", d, 1+i*i, results, first)
		}
	}
}

//sluice:kernel
func countFrom(i kernel.Index, first int64, out kernel.Out[int64]) { out[i] = first + int64(i) }

func TestAnOutputThatBypassesTheCacheIsWrittenExactlyWhereverItStarts(t *testing.T) {
	const n = 8<<20 + 77
	r := newRig(t, device.Host())
	x := buffer.New[int64](r.g, n+16)
	for _, start := range []int{0, 4, 3} {
		sluicetest.Submit(t, r.q, buffer.Fill(x, -1), CountFrom(n, int64(start), x.Slice(start, start+n)))
		got, err := x.HostRead(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for i, v := range got.Slice() {
			if inside := start <= i && i < start+n; inside && v != int64(i) || !inside && v != -1 {
				t.Errorf("from %d, element %d is %d", start, i, v)
				break
			}
		}
		got.Release()
	}
}
