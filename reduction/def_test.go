package reduction_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

type shape struct{ width, height int }

// numberDef sums the items' numbers, which count from 1.
var numberDef = reduction.Define(reduction.Spec[shape, reduction.Var[int, reduction.Plus]]{
	Name: "number",
	Host: func(s *shape, sum *reduction.Var[int, reduction.Plus], c queue.Chunk) {
		for x := c.Lo; x < c.Hi; x++ {
			sum.Combine(1 + x + s.width*(c.Y+s.height*c.Z))
		}
	},
	OpenCL: `#pragma sluice reducer(sum, long)
kernel void number(long width, long height, SLUICE_REDUCERS) {
	SLUICE_BEGIN
		sum_combine(sum, 1 + sluice_x + width * (sluice_y + height * sluice_z));
	SLUICE_END
}`,
})

func number(space queue.Range, sum *buffer.Buffer[int], options ...reduction.Option) queue.Group {
	width, height, _ := space.Size()
	return func(h *queue.Handler) {
		if sluicetest.OnCUDA(h) {
			numberInGoKernel.Launch(h, space, numberInGoArgs{width, height}, reduction.Into(h, sum, options...))
			return
		}
		numberDef.Launch(h, space, shape{width, height}, reduction.Into(h, sum, options...))
	}
}

func visitsEachItemOnce(r rig, spaces ...queue.Range) {
	r.Helper()
	for _, space := range spaces {
		width, height, depth := space.Size()
		n, sums := width*height*depth, holding(r, 7, 7)
		r.submit(number(space, sums.Slice(0, 1)))
		r.submit(number(space, sums.Slice(1, 2), reduction.Accumulate()))
		expect(r, space, sums, n*(n+1)/2, n*(n+1)/2+7)
	}
}

func TestAKernelReducesARangeOfAnyShape(t *testing.T) {
	thoroughly(t, func(r rig) {
		for _, n := range []int{0, 1, 2, 3, 10, 255, 257, 1000, 65537, 700_001} {
			visitsEachItemOnce(r, queue.Range1(n))
		}
		visitsEachItemOnce(r, queue.Range2(5, 0), queue.Range2(100, 13), queue.Range2(1, 9000), queue.Range2(9000, 3),
			queue.Range3(7, 11, 13), queue.Range3(31, 29, 43))
	})
}

func TestAKernelReducesInWorkGroupsOfAnySize(t *testing.T) {
	everywhere(t, func(r rig) {
		for _, size := range []int{1, 3, 5, 33, 48} {
			visitsEachItemOnce(r, queue.Range1(size).InGroups(size), queue.Range1(size*5003).InGroups(size))
		}
		visitsEachItemOnce(r, queue.Range3(40, 33, 50).InGroups(8, 3, 10), queue.Range1(0).InGroups(3))
		err := r.q.Submit(number(queue.Range1(1<<30).InGroups(1<<30), holding(r, 0)))
		if !errors.Is(err, device.ErrUnsupported) {
			r.Errorf("a huge work-group gave %v", err)
		}
	})
}

func TestAWorkGroupThatReducesMayUseBarriers(t *testing.T) {
	const size, groups = 48, 3001
	// Each item combines the index of its mirror image into its group's element.
	def := reduction.Define(reduction.Spec[struct{}, reduction.Array[int32, reduction.BitXor]]{
		Name: "mirror",
		Host: func(_ *struct{}, r *reduction.Array[int32, reduction.BitXor], c queue.Chunk) {
			for x := c.Lo; x < c.Hi; x++ {
				r.Combine(x/size, int32(x*(x/size*size+size-1-x%size+x%size*7)))
			}
		},
		OpenCL: `#pragma sluice reducer(r, int)
kernel void mirror(SLUICE_REDUCERS) {
	local long index[48];
	SLUICE_BEGIN
		const long me = get_local_id(0);
		index[me] = sluice_x;
		barrier(CLK_LOCAL_MEM_FENCE);
		r_combine(r, sluice_group(0), (int)(sluice_x * (index[47 - me] + me * 7)));
	SLUICE_END
}`,
	})
	run := func(r rig) *buffer.Buffer[int32] {
		sluicetest.HandWritten(r, r.q.Device())
		result := buffer.New[int32](r.g, groups)
		r.submit(func(h *queue.Handler) {
			def.Launch(h, queue.Range1(size*groups).InGroups(size), struct{}{}, reduction.Into(h, result))
		})
		return result
	}
	host := newRig(t, device.Host())
	want := load(host, run(host))
	cheaply(t, func(r rig) { expect(r, "groups", run(r), want...) })
}

// A span has an operator with no identity.
type span struct{ Lo, Hi int16 }

type widen struct{}

func (widen) Combine(a, b span) span { return span{min(a.Lo, b.Lo), max(a.Hi, b.Hi)} }

// A mixed has gaps, and parts of several kinds.
type mixed struct {
	A int8
	B float64
	C [2]uint16
	D float32
}

// A tally can be updated with atomics.
type tally struct {
	Big   int64
	Count uint32
}

type surveyArgs struct{ x buffer.Reader[int16] }

type surveyReducers struct {
	greatest reduction.Var[mixed, reduction.Maximum]
	odd      reduction.Var[span, widen]
	tallies  reduction.Array[tally, reduction.Plus]
	sums     reduction.Array[mixed, reduction.Plus]
	spans    reduction.Array[span, widen]
}

func mix(v int16) mixed { return mixed{int8(v), float64(v), [2]uint16{uint16(v), 1}, float32(v % 4)} }

var surveyDef = reduction.Define(reduction.Spec[surveyArgs, surveyReducers]{
	Name: "survey",
	Host: func(a *surveyArgs, r *surveyReducers, c queue.Chunk) {
		for _, v := range a.x.Slice()[c.Lo:c.Hi] {
			k := int(uint16(v))
			r.greatest.Combine(mix(v))
			r.tallies.Combine(k%r.tallies.Len(), tally{int64(v) << 20, 1})
			r.tallies.Combine(0, tally{Count: 1})
			r.sums.Combine(k%r.sums.Len(), mix(v))
			if v%2 != 0 {
				r.odd.Combine(span{v, v})
				r.spans.Combine(k%r.spans.Len(), span{v, v})
			}
		}
	},
	OpenCL: `
typedef struct { char a; double b; ushort c[2]; float d; } mixed;
typedef struct { long big; uint count; } tally;
struct span { short lo, hi; };
struct span widen(struct span a, struct span b) { struct span c = {min(a.lo, b.lo), max(a.hi, b.hi)}; return c; }

#pragma sluice reducer(greatest, mixed)
#pragma sluice reducer(odd, struct span, widen)
#pragma sluice reducer(tallies, tally)
#pragma sluice reducer(sums, mixed)
#pragma sluice reducer(spans, struct span, widen)

kernel void survey(global const short *x, SLUICE_REDUCERS) {
	SLUICE_BEGIN
		const short v = x[sluice_x];
		const long k = (ushort)v;
		const mixed m = {(char)v, v, {(ushort)v, 1}, v % 4};
		const struct span s = {v, v};
		greatest_combine(greatest, m);
		tallies_combine(tallies, k % tallies->len, (tally){v * (1L << 20), 1});
		tallies_combine(tallies, 0, (tally){0, 1});
		tallies_combine(tallies, tallies->len, (tally){1, 1});
		sums_combine(sums, k % sums->len, m);
		sums_combine(sums, -1, m);
		if (v % 2 == 0) continue;
		odd_combine(odd, s);
		spans_combine(spans, k % spans->len, s);
	SLUICE_END
}`,
})

// survey checks the kernel against a plain loop. The spans accumulate, as they
// must, and so do the sums but not the tallies.
func survey(r rig, space queue.Range, bins int) {
	r.Helper()
	sluicetest.HandWritten(r, r.q.Device())
	n, _, _ := space.Size()
	rng := rand.New(rand.NewPCG(1, 2))
	values := table(n, func(int) int16 { return int16(rng.IntN(60_000) - 30_000) })
	greatest := mixed{A: math.MinInt8, B: math.Inf(-1), D: float32(math.Inf(-1))}
	odd, tallies := span{100, 100}, make([]tally, bins)
	sums, spans := slices.Repeat([]mixed{mix(3)}, 5), slices.Repeat([]span{{100, 100}}, 6)
	x, gotGreatest, gotOdd := holding(r, values...), holding(r, mix(math.MaxInt16)), holding(r, odd)
	gotTallies, gotSums, gotSpans := holding(r, slices.Repeat([]tally{{9, 9}}, bins)...), holding(r, sums...), holding(r, spans...)
	for _, v := range values {
		k, m, g := int(uint16(v)), mix(v), greatest
		greatest = mixed{max(g.A, m.A), max(g.B, m.B), [2]uint16{max(g.C[0], m.C[0]), 1}, max(g.D, m.D)}
		tallies[k%bins].Big += int64(v) << 20
		tallies[k%bins].Count++
		tallies[0].Count++
		s := &sums[k%5]
		*s = mixed{s.A + m.A, s.B + m.B, [2]uint16{s.C[0] + m.C[0], s.C[1] + 1}, s.D + m.D}
		if v%2 != 0 {
			odd, spans[k%6] = widen{}.Combine(odd, span{v, v}), widen{}.Combine(spans[k%6], span{v, v})
		}
	}
	options := []reduction.Option{reduction.AccumulateInto(gotOdd), reduction.AccumulateInto(gotSums), reduction.AccumulateInto(gotSpans)}
	r.submit(func(h *queue.Handler) {
		surveyDef.Launch(h, space, surveyArgs{x.Read(h)},
			reduction.Into(h, gotGreatest, options...), reduction.Into(h, gotOdd, options...),
			reduction.Into(h, gotTallies, options...), reduction.Into(h, gotSums, options...), reduction.Into(h, gotSpans, options...))
	})
	what := fmt.Sprintf("%d items and %d bins", n, bins)
	expect(r, what, gotGreatest, greatest)
	expect(r, what, gotOdd, odd)
	expect(r, what, gotTallies, tallies...)
	expect(r, what, gotSums, sums...)
	expect(r, what, gotSpans, spans...)
}

func TestSeveralReductionsOfEveryKindShareAKernel(t *testing.T) {
	thoroughly(t, func(r rig) {
		for _, size := range [][2]int{{0, 3}, {1, 1}, {300, 256}, {20_011, 7}, {20_011, 1100}} {
			survey(r, queue.Range1(size[0]), size[1])
		}
	})
	cheaply(t, func(r rig) { survey(r, queue.Range1(33*301).InGroups(33), 100) })
}

func TestAClosureReducesOnTheHost(t *testing.T) {
	r := newRig(t, device.Host())
	type reducers struct {
		last  reduction.Var[reduction.Indexed[int], reduction.ArgMaximum]
		count reduction.Array[int, reduction.Plus]
	}
	last, count := buffer.New[reduction.Indexed[int]](r.g, 1), buffer.New[int](r.g, 3)
	rows := func(height int) queue.Group {
		return func(h *queue.Handler) {
			reduction.ParallelFor(h, queue.Range2(1000, height), func(r *reducers, c queue.Chunk) {
				for x := c.Lo; x < c.Hi; x++ {
					r.last.Combine(reduction.Indexed[int]{Index: x + 1000*c.Y, Value: x})
					r.count.Combine(c.Y, 2)
				}
			}, reduction.Into(h, last), reduction.Into(h, count))
		}
	}
	r.submit(rows(4))
	if err := r.q.Wait(t.Context()); !errors.Is(err, kernel.ErrIndex) {
		t.Errorf("an element out of range gave %v", err)
	}
	r.submit(rows(2))
	expect(r, "last", last, reduction.Indexed[int]{Index: 999, Value: 999})
	expect(r, "count", count, 2000, 2000, 0)
}

func TestAGoKernelFailsOnAnElementOutOfRange(t *testing.T) {
	cheaply(t, func(r rig) {
		shops, coin := buffer.New[takings](r.g, 2), buffer.New[int32](r.g, 1)
		r.submit(newAudit(1, holding(r, sale{2, 10}), shops, coin))
		if err := r.q.Wait(t.Context()); !errors.Is(err, kernel.ErrIndex) {
			r.Errorf("got %v, want ErrIndex", err)
		}
		sales := table(3000, func(i int) sale { return sale{int32(i % 2), int32(6 + i%3*9)} })
		r.submit(newAudit(len(sales), holding(r, sales...), shops, coin))
		expect(r, "shops", shops, takings{1500, 22_500}, takings{1500, 22_500})
		expect(r, "coin", coin, 3)
	})
}
