package reduction_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver/strict"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/half"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

// idle returns a closure kernel that has the reducers R and does nothing.
func idle[R any](targets func(*queue.Handler) []reduction.Target) queue.Group {
	return func(h *queue.Handler) {
		reduction.ParallelFor(h, queue.Range1(1), func(*R, queue.Chunk) {}, targets(h)...)
	}
}

func into[T any](results ...*buffer.Buffer[T]) func(*queue.Handler) []reduction.Target {
	return func(h *queue.Handler) []reduction.Target {
		return table(len(results), func(i int) reduction.Target { return reduction.Into(h, results[i]) })
	}
}

func TestMisuseIsRefusedAtSubmitAndChangesNothing(t *testing.T) {
	type sum = reduction.Var[int, reduction.Plus]
	r := newRig(t, device.Host())
	x, one, floats, spans := holding(r, 1, 2, 3, 4), holding(r, 7), holding[float32](r, 1), holding(r, span{})
	wide, tall := x.Window(buffer.Box{Width: 1, Height: 2, RowPitch: 2}), x.Window(buffer.Box{Width: 1, Height: 1, Depth: 2, SlicePitch: 2})
	square := x.Window(buffer.Box{Width: 2, Height: 2})
	for _, c := range []struct {
		want  string
		group queue.Group
	}{
		{"4 elements, not 1", reduction.Sum(one, x)},
		{"0 elements, not 1", reduction.Dot(x, x, one.Slice(0, 0))},
		{"4 elements, not 1", idle[sum](into(x))},
		{"input is nil", reduction.Sum(nil, one)},
		{"is nil", reduction.Dot(x, (*buffer.Buffer[int])(nil), one)},
		{"is nil", reduction.Sum(x, nil)},
		{"is nil", reduction.InclusiveScan[reduction.Plus](x, nil)},
		{"differ in size: 4 and 3 elements", reduction.Dot(x, x.Slice(0, 3), one)},
		{"differ in size", reduction.Dot(wide, tall, one)},
		{"a second time", reduction.Sum(x, x.Slice(3, 4))},
		{"a second time", idle[struct{ a, b sum }](into(one, one))},
		{"a second time", func(h *queue.Handler) { idle[sum](into(one))(h); one.Read(h) }},
		{"names no result", reduction.Sum(x, one.Slice(0, 1), reduction.AccumulateInto(one.Slice(0, 1)))},
		{"names no result", reduction.Dot(x, x, one, reduction.AccumulateInto(floats))},
		{"names no result", number(queue.Range1(1), one, reduction.AccumulateInto(one), reduction.AccumulateInto(x))},
		{"no identity", reduction.Reduce[widen](spans, holding(r, span{}))},
		{"with an identity", reduction.ExclusiveScan[widen](spans, spans)},
		{"BitXor does not apply to float32", reduction.Reduce[reduction.BitXor](floats, holding[float32](r, 0))},
		{"no method Combine(a, b int) int", reduction.Reduce[widen](x, one)},
		{"works on a reduction.Indexed", reduction.Reduce[reduction.ArgMinimum](x, one)},
		{"not an empty struct", reduction.Reduce[int](x, one)},
		{"use an Array", idle[reduction.Var[[200]int, reduction.Plus]](into(one))},
		{"holds a Go pointer", idle[reduction.Var[string, reduction.Plus]](into(one))},
		{"is not a Var", idle[int](into(one))},
		{"1 reducers, but 0 targets", idle[sum](into[int]())},
		{"cannot have a target of float32", idle[sum](into(floats))},
		{"target is unset", idle[sum](func(*queue.Handler) []reduction.Target { return make([]reduction.Target, 1) })},
		{"negative", number(queue.Range1(-1), one)},
		{"not made by reduction.Define", func(h *queue.Handler) { new(reduction.Def[shape, sum]).Launch(h, queue.Range1(1), shape{}) }},
		{"cannot scan 4 elements into 1", reduction.InclusiveScan[reduction.Plus](x, one)},
		{"overlap in part", reduction.InclusiveScan[reduction.Plus](x.Slice(0, 3), x.Slice(1, 4))},
		{"2 by 2 by 1 elements along Y gives 2, but the result has 1", reduction.ReduceAlong[reduction.Plus](square, reduction.AxisY, one)},
		{"4 elements, not 1", reduction.ReduceAlong[reduction.Plus](one, reduction.AllAxes, x)},
		{"no axis 4", reduction.ReduceAlong[reduction.Plus](x, 4, one)},
		{"is nil", reduction.ReduceAlong[reduction.Plus, int, int](x, reduction.AxisX, nil)},
		{"a second time", reduction.ReduceAlong[reduction.Plus](square, reduction.AxisX, x.Slice(2, 4))},
		{"float32 does not widen to int", reduction.ReduceAlong[reduction.Plus](floats, reduction.AxisX, one)},
		{"no identity", reduction.ReduceSegments[widen](spans, x.Slice(0, 2), holding(r, span{}))},
		{"1 segments need 2 offsets, not 4", reduction.ReduceSegments[reduction.Plus](x, x, one)},
		{"4 keys, 1 elements", reduction.ReduceByKey[reduction.Plus](x, floats, holding(r, 0), holding[float32](r, 0), one)},
		{"count has 4 elements", reduction.ReduceByKey[reduction.Plus](one, floats, holding(r, 0), holding[float32](r, 0), x)},
		{"int does not widen to int8", reduction.ReduceAlong[reduction.Maximum](x, reduction.AxisX, holding[int8](r, 0))},
		{"half.Float16 does not widen", reduction.ReduceAlong[reduction.Plus](holding(r, half.Float16{}), reduction.AxisX, floats)},
		{"only for storage", reduction.Reduce[reduction.Plus](holding(r, half.Float16{}), holding(r, half.Float16{}))},
		{"must be From(element int, index int)", reduction.ReduceAlong[profiler](x, reduction.AxisX, holding(r, profile{}))},
		{"pointer", reduction.ReduceAlong[reduction.Plus](buffer.New[string](r.g, 1), reduction.AxisX, floats)},
		{"holds one command", func(h *queue.Handler) {
			reduction.Sum(x, one)(h)
			reduction.InclusiveScan[reduction.Plus](floats, floats)(h)
		}},
		{"at least one bin", reduction.Histogram(x, 0, 9, one.Slice(0, 0))},
		{"from 9 to 0", reduction.Histogram(x, 9, 0, one)},
		{"from 1 to 1", reduction.Histogram(floats, 1, 1, one)},
	} {
		if err := r.q.Submit(c.group); !errors.Is(err, graph.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an invalid use with %q", err, c.want)
		}
	}
	expect(r, "x", x, 1, 2, 3, 4)
	expect(r, "one", one, 7)
}

func TestADeviceRefusesWhatItCannotRun(t *testing.T) {
	d, _ := sluicetest.Strict(t, strict.NoFloat64())
	r := newRig(t, d)
	r.submit(reduction.MeanVariance(holding[float32](r, 1), buffer.New[reduction.Moments[float32]](r.g, 1)))
	for _, group := range []queue.Group{
		reduction.Sum(holding(r, 1.0), holding(r, 0.0)),
		idle[reduction.Var[int, reduction.Plus]](into(holding(r, 0))),
	} {
		if err := r.q.Submit(group); !errors.Is(err, device.ErrUnsupported) {
			t.Errorf("got %v, want ErrUnsupported", err)
		}
	}
}

// unseen hides an operator from the generator.
func unseen[Op, T any](x, result *buffer.Buffer[T]) []queue.Group {
	return []queue.Group{reduction.Reduce[Op](x, result, reduction.Accumulate()), reduction.InclusiveScan[Op](x, x)}
}

type (
	untranslated struct{ widen }
	writtenInC   struct{ widen }
)

func (writtenInC) OpenCL() string {
	return `typedef struct { short lo, hi; } element;
element combine(element a, element b) { element c = {min(a.lo, b.lo), max(a.hi, b.hi)}; return c; }`
}

func TestAnOperatorThatIsNotTranslatedRunsWhereItHasCode(t *testing.T) {
	everywhere(t, func(r rig) {
		info := infoOf(r.q.Device())
		try := func(commands func(x, result *buffer.Buffer[span]) []queue.Group, runs bool) {
			spans := table(100, func(i int) span { return span{int16(i), int16(i)} })
			x, result := holding(r, spans...), holding(r, span{-1, 5})
			for _, command := range commands(x, result) {
				if err := r.q.Submit(command); runs != (err == nil) || !runs && !strings.Contains(err.Error(), "run sluice gen") {
					r.Errorf("got %v", err)
				}
			}
			if runs {
				expect(r, "total", result, span{-1, 99})
				expect(r, "scan", x, table(100, func(i int) span { return span{0, int16(i)} })...)
			}
		}
		try(unseen[untranslated], info.RunsGo)
		try(unseen[writtenInC], !sluicetest.IsCUDA(r.q.Device()))
	})
}

func TestABuildErrorKeepsTheLinesOfTheSource(t *testing.T) {
	def := reduction.Define(reduction.Spec[struct{}, reduction.Var[int, reduction.Plus]]{
		Name:   "wrong",
		OpenCL: "\n#pragma sluice reducer(sum, long)\nkernel void wrong(SLUICE_REDUCERS) {\n\tmissing++;\n}",
	})
	sluicetest.EachOpenCL(t, func(t *testing.T, d device.Device) {
		r := newRig(t, d)
		err := r.q.Submit(func(h *queue.Handler) { def.Launch(h, queue.Range1(1), struct{}{}, reduction.Into(h, holding(r, 0))) })
		if !errors.Is(err, kernel.ErrBuild) || !strings.Contains(err.Error(), ":4:") {
			t.Errorf("got %v, want a build error on line 4", err)
		}
	})
}

func TestAnEmptyReductionKeepsItsPlaceInTheGraph(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		r := newRig(t, d)
		gate, set := r.g.NewUserEvent()
		defer gate.Release()
		sum, total := holding(r, 7), holding(r, 0)
		r.submit(func(h *queue.Handler) {
			h.DependsOn(gate)
			number(queue.Range2(5, 0), sum, reduction.Accumulate())(h)
		})
		next, err := r.q.SubmitEvent(buffer.Copy(total, sum))
		if err != nil {
			t.Fatal(err)
		}
		defer next.Release()
		select {
		case <-next.Done():
			t.Error("the successor did not wait for the gate")
		case <-time.After(20 * time.Millisecond):
		}
		set(nil)
		expect(r, "total", total, 7)
	})
}

func TestScratchIsGivenBackThoughNobodyWaits(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		r, n := newRig(t, d), sluicetest.Rounds(d, 10_000)
		if raceDetector {
			n /= 10
		}
		x, found := holding(r, sluicetest.Count(100)...), holding(r, reduction.Indexed[int32]{})
		for range n {
			r.submit(reduction.ArgMax(x, found))
		}
		for s := r.g.Stats(); s.InFlight > 0 || s.ScratchBytes > 0; s = r.g.Stats() {
			time.Sleep(time.Millisecond)
		}
		if r.g.Stats().PeakScratchBytes == 0 {
			t.Error("no scratch was ever in use")
		}
		expect(r, "greatest", found, reduction.Indexed[int32]{Index: 99, Value: 99})
	})
}

func TestAWarmReductionAllocatesNoNativeMemory(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		r := newRig(t, d)
		x, sum, count := buffer.New[float32](r.g, 1<<17), holding[float32](r, 0), holding(r, 0)
		round := func() int64 {
			r.submit(reduction.Sum(x, sum))
			load(r, sum)
			r.submit(number(queue.Range1(1000), count))
			load(r, count)
			return r.g.Stats().NativeAllocations
		}
		round()
		warm := round()
		for range 50 {
			if now := round(); now != warm {
				t.Fatalf("allocations went from %d to %d", warm, now)
			}
		}
	})
}

func TestASmallSumIsOneLaunchWithNoScratch(t *testing.T) {
	d, driver := sluicetest.Strict(t)
	r := newRig(t, d)
	sum := holding[float32](r, 1)
	r.submit(reduction.Sum(holding(r, table(1024, func(int) float32 { return 2 })...), sum, reduction.Accumulate()))
	expect(r, "sum", sum, 2049)
	if launches, scratch := driver.Counts().Launches, r.g.Stats().PeakScratchBytes; launches != 1 || scratch != 0 {
		t.Errorf("%d launches and %d bytes of scratch", launches, scratch)
	}
}

func TestSubmittingAReductionAllocatesNothing(t *testing.T) {
	if raceDetector {
		t.Skip("the race detector empties pools")
	}
	r := newRig(t, device.Host(), graph.Window(64, 1<<30))
	x, sum, count := buffer.New[float32](r.g, 1<<16), holding[float32](r, 0), holding(r, 0)
	small, at := x.Slice(0, 1024), buffer.New[reduction.Indexed[float32]](r.g, 1)
	submit := func() {
		if err := errors.Join(
			r.q.Submit(reduction.Sum(small, sum, reduction.Accumulate())),
			r.q.Submit(reduction.Dot(x, x, sum)),
			r.q.Submit(reduction.ArgMax(small, at)),
			r.q.Submit(func(h *queue.Handler) {
				numberDef.Launch(h, queue.Range1(100), shape{}, reduction.Into(h, count, reduction.AccumulateInto(count)))
			}),
		); err != nil {
			t.Fatal(err)
		}
	}
	submit()
	load(r, at) // by when all is compiled
	load(r, sum)
	// Each worker first fills its stock of spare nodes, which so many runs make up for.
	if allocations := testing.AllocsPerRun(1000*runtime.GOMAXPROCS(0), submit); allocations > 0 {
		t.Errorf("%v allocations for four reductions", allocations)
	}
}

func TestARecordedReductionRunsAtEachReplay(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		r := newRig(t, d)
		x, sum, count := holding(r, table(1<<17, func(int) float32 { return 1 })...), holding[float32](r, 0), holding(r, 0)
		recording, err := r.q.Record(func(q *queue.Queue) error {
			return errors.Join(
				q.Submit(reduction.Sum(x, sum, reduction.Accumulate())),
				q.Submit(number(queue.Range1(100), count, reduction.Accumulate())))
		})
		if err != nil {
			t.Fatal(err)
		}
		for range 3 {
			r.submit(recording.Replay())
		}
		expect(r, "sum", sum, 3<<17)
		expect(r, "count", count, 3*5050)
		if err := recording.Close(); err != nil {
			t.Error(err)
		}
	})
}
