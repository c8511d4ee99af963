package reduction_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

type spreadArgs struct{ x buffer.Reader[float32] }

type spreadReducers struct {
	sum   reduction.Var[float32, reduction.Plus]
	parts reduction.Array[float32, reduction.Plus]
}

// spreadDef sums x as a whole, and every sixteenth element by parts.
var spreadDef = reduction.Define(reduction.Spec[spreadArgs, spreadReducers]{
	Name: "spread",
	Host: func(a *spreadArgs, r *spreadReducers, c queue.Chunk) {
		for i, v := range a.x.Slice()[c.Lo:c.Hi] {
			r.sum.Combine(v)
			if i += c.Lo; i%16 == 0 {
				r.parts.Combine(i/16%4, v)
			}
		}
	},
	OpenCL: `#pragma sluice reducer(sum, float)
#pragma sluice reducer(parts, float)
kernel void spread(global const float *x, SLUICE_REDUCERS) {
	SLUICE_BEGIN
		sum_combine(sum, x[sluice_x]);
		if (sluice_x % 16 == 0) parts_combine(parts, sluice_x / 16 % 4, x[sluice_x]);
	SLUICE_END
}`,
})

// sums returns the ready-made sum of x, a kernel's, and the kernel's four parts.
func sums(r rig, x *buffer.Buffer[float32]) [6]float32 {
	r.Helper()
	results := buffer.New[float32](r.g, 6)
	r.submit(reduction.Sum(x, results.Slice(0, 1)))
	r.submit(sluicetest.Either(SpreadInGo(x.Len(), 16, x, results.Slice(1, 2), results.Slice(2, 6)), func(h *queue.Handler) {
		spreadDef.Launch(h, queue.Range1(x.Len()), spreadArgs{x.Read(h)},
			reduction.Into(h, results.Slice(1, 2)), reduction.Into(h, results.Slice(2, 6)))
	}))
	return [6]float32(load(r, results))
}

// rough returns values whose sum changes with almost any change of grouping.
func rough(n int) []float32 {
	rng := rand.New(rand.NewPCG(1, 2))
	return table(n, func(int) float32 { return float32(rng.NormFloat64() * math.Exp(8*rng.Float64())) })
}

func TestFloatSumsRepeatBitForBitWhereverTheDataLies(t *testing.T) {
	values := rough(200_003)
	everywhere(t, func(r rig) {
		want := sums(r, holding(r, values...))
		for offset := range 3 {
			x := holding(r, append(make([]float32, offset), values...)...).Slice(offset, offset+len(values))
			if got := sums(r, x); got != want {
				r.Fatalf("at offset %d the sums are %v, but were %v", offset, got, want)
			}
		}
	})
}

func TestManyValuesInOneElementOfALargeArrayAreAsAccurateAsASum(t *testing.T) {
	sluicetest.Long(t)
	everywhere(t, func(r rig) {
		n := 1 << 20
		if sluicetest.IsFake(r.q.Device()) {
			n = 1 << 13
		}
		x, sum, parts := holding(r, slices.Repeat([]float32{0.1}, n)...), holding[float32](r, 0), buffer.New[float32](r.g, 1<<16)
		check := func(each int) {
			if got, want := load(r, parts.Slice(0, 1))[0], float64(float32(0.1))*float64(each); !(math.Abs(float64(got)/want-1) < 2e-7) {
				r.Errorf("got %v, want %v", got, want)
			}
		}
		r.submit(SpreadInGo(n, 1, x, sum, parts))
		check(n / 4)
		if !sluicetest.IsCUDA(r.q.Device()) {
			r.submit(func(h *queue.Handler) {
				spreadDef.Launch(h, queue.Range1(n), spreadArgs{x.Read(h)}, reduction.Into(h, sum), reduction.Into(h, parts))
			})
			check(n / 64)
		}
		r.submit(buffer.Fill(x.Slice(4, 5), float32(math.Inf(1))))
		r.submit(SpreadInGo(n, 1, x, sum, parts.Slice(0, 4)))
		expect(r, "an infinite sum", parts.Slice(0, 1), float32(math.Inf(1)))
	})
}

func TestPortableGoGivesTheBitsOfMachineCode(t *testing.T) {
	values := rough(100_003)
	turns := table(1003, func(i int) complex64 { return complex64(cmplx.Rect(1, float64(i))) })
	results := func(d device.Device) (all []complex64) {
		r := newRig(t, d)
		x, result, product := holding(r, values...), holding[float32](r, 0), holding[complex64](r, 0)
		for _, in := range []reduction.Input[float32]{x, x.Slice(0, 77), x.Window(buffer.Box{Width: 600, Height: 90, RowPitch: 601})} {
			r.submit(reduction.Dot(in, in, result))
			r.submit(reduction.Sum(in, result, reduction.Accumulate()))
			all = append(all, complex(load(r, result)[0], 0))
		}
		r.submit(reduction.Product(holding(r, turns...), product))
		return append(all, load(r, product)...)
	}
	portable, _ := sluicetest.Strict(t)
	if got, want := results(portable), results(device.Host()); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestHostSumsDoNotDependOnTheNumberOfWorkers(t *testing.T) {
	values := rough(1_000_003)
	with := func(workers int) [6]float32 {
		r := newRig(t, device.Host(), graph.Workers(workers))
		return sums(r, holding(r, values...))
	}
	want := with(1)
	for _, workers := range []int{2, 3, 16} {
		if got := with(workers); got != want {
			t.Errorf("%d workers gave %v, but one gave %v", workers, got, want)
		}
	}
}

func skipIfLong(t *testing.T) {
	t.Helper()
	if testing.Short() || raceDetector {
		t.Skip("takes too long with -short or -race")
	}
}

func skipIfInterpreted(r rig) {
	r.Helper()
	if sluicetest.IsFake(r.q.Device()) {
		r.Skip("takes too long in an interpreter")
	}
}

func TestLongFloatSumsAreWithinAMillionth(t *testing.T) {
	skipIfLong(t)
	rng := rand.NewPCG(1, 2)
	values, want := make([]float32, 1<<27), [6]float64{}
	for i := range values {
		values[i] = float32(rng.Uint64()>>40) / (1 << 24)
		want[0] += float64(values[i])
		if i%16 == 0 {
			want[2+i/16%4] += float64(values[i])
		}
	}
	want[1] = want[0]
	everywhere(t, func(r rig) {
		skipIfInterpreted(r)
		x := buffer.From(r.g, values)
		for i, got := range sums(r, x) {
			if off := math.Abs(float64(got)/want[i] - 1); !(off <= 1e-6) {
				r.Errorf("sum %d is %v, which is %.2g from %v", i, got, off, want[i])
			}
		}
		if err := x.Close(); err != nil {
			r.Error(err)
		}
	})
}

func TestARangeMayHaveMoreItemsThanAnInt32Counts(t *testing.T) {
	skipIfLong(t)
	const n = 1<<31 + 12345
	r := newRig(t, device.Host())
	sum := holding(r, 0)
	r.submit(func(h *queue.Handler) {
		reduction.ParallelFor(h, queue.Range1(n), func(sum *reduction.Var[int, reduction.Plus], c queue.Chunk) {
			sum.Combine((c.Lo + 1 + c.Hi) * (c.Hi - c.Lo) / 2)
		}, reduction.Into(h, sum))
	})
	expect(r, "the host", sum, n*(n+1)/2)
	cheaply(t, func(r rig) {
		skipIfInterpreted(r)
		if sum := holding(r, 0); !infoOf(r.q.Device()).RunsGo {
			r.submit(number(queue.Range1(n), sum))
			expect(r, "a device", sum, n*(n+1)/2)
		}
	})
}

func TestABufferMayHaveMoreElementsThanAnInt32Counts(t *testing.T) {
	skipIfLong(t)
	const n = 1<<31 + 12345
	cheaply(t, func(r rig) {
		if skipIfInterpreted(r); infoOf(r.q.Device()).MaxAlloc < n {
			r.Skip("the device has too little memory")
		}
		x, sum, at := buffer.New[uint8](r.g, n), holding[uint8](r, 0), buffer.New[reduction.Indexed[uint8]](r.g, 1)
		r.submit(buffer.Fill(x.Slice(n-5000, n), 1))
		r.submit(reduction.Sum(x, sum))
		r.submit(reduction.ArgMax(x, at))
		expect(r, "Sum", sum, 5000%256)
		expect(r, "ArgMax", at, reduction.Indexed[uint8]{Index: n - 5000, Value: 1})
	})
}
