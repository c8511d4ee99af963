package kerneltest

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/reduction"
)

type sample struct {
	value  float32
	weight int16
}

// The ways in which blend can reach beyond its window.
const (
	inside = iota
	pastColumn
	pastRow
	pastPlane
	pastCapacity
	pastOnePlane
)

// blend also takes its fault from a window, so that a device builds one program for them all.
//
//sluice:kernel
func blend(p kernel.Index3, fault kernel.WindowIn[uint8], from kernel.WindowIn[sample], to kernel.WindowOut[float64]) {
	s := from.Plane(p.Z).At(from.Width-1-p.X, p.Y)
	plane := to.Plane(p.Z)
	switch fault.Row(0)[0] {
	case inside:
		plane.Set(p.X, p.Y, plane.At(p.X, p.Y)+float64(s.value)*float64(s.weight))
		plane.Row(p.Y)[p.X] += float64(100*from.Depth + 10*plane.Depth + plane.Height)
	case pastColumn:
		plane.Set(p.X+1, p.Y, -1)
	case pastRow:
		plane.Row(p.Y + 1)[p.X] = -1
	case pastPlane:
		to.Plane(p.Z+1).Set(p.X, p.Y, -1)
	case pastCapacity:
		plane.Row(p.Y)[:p.X+2][p.X+1] = -1
	case pastOnePlane:
		plane.Plane(1).Set(p.X, p.Y, -1)
	}
}

// windowOver returns what a launch makes of a box whose fields are all set.
func windowOver[T any](data []T, b buffer.Box) kernel.WindowIn[T] {
	return kernel.WindowIn[T]{
		Data:  data[b.X+b.Y*b.RowPitch+b.Z*b.SlicePitch:],
		Width: b.Width, Height: b.Height, Depth: b.Depth, RowPitch: b.RowPitch, SlicePitch: b.SlicePitch,
	}
}

func testWindows(r rig) {
	const w, h, d = 37, 3, 2
	fromBox := buffer.Box{X: 1, Y: 2, Width: w, Height: h, Depth: d, RowPitch: 41, SlicePitch: 211}
	toBox := buffer.Box{X: 2, Z: 1, Width: w, Height: h, Depth: d, RowPitch: 40, SlicePitch: 170}
	samples := sequence(500, func(i int) sample { return sample{float32(i), int16(i % 7)} })
	want, faults := sequence(700, func(i int) float64 { return float64(i) }), []uint8{inside, pastColumn, pastRow, pastPlane, pastCapacity, pastOnePlane}
	from, to, fault := buffer.Clone(r.g, samples).Window(fromBox), buffer.Clone(r.g, want), buffer.Clone(r.g, faults)
	launch := func(f int) error {
		return r.try(Blend(w, h, d, fault.Window(buffer.Box{X: f, Width: 1, Height: 1}), from, to.Window(toBox)))
	}
	if err := launch(inside); err != nil {
		r.Fatal(err)
	}
	for i := range w * h * d {
		p := kernel.Index3{X: i % w, Y: i / w % h, Z: i / w / h}
		blend(p, kernel.WindowIn[uint8]{Data: faults, Width: 1, Height: 1}, windowOver(samples, fromBox), kernel.WindowOut[float64](windowOver(want, toBox)))
	}
	expect(r, to, want...)

	for f := pastColumn; f <= pastOnePlane; f++ {
		r.run(buffer.Fill(to, 5)) // on the device, so that the gaps are read back from there
		if err := launch(f); !errors.Is(err, kernel.ErrIndex) {
			r.Errorf("fault %d gave %v", f, err)
		}
		r.run(buffer.Fill(to.Window(toBox), 5))
		expect(r, to, slices.Repeat([]float64{5}, len(want))...)
	}
	if err := r.q.Submit(Blend(w, h, d, nil, from, to.Window(toBox))); err == nil {
		r.Error("a nil window was accepted")
	}
}

//sluice:kernel
func tabulate[T int32 | float32](p kernel.Index2, from kernel.WindowIn[T], to kernel.WindowOverwrite[complex64], sum *reduction.Var[T, reduction.Plus]) {
	sum.Combine(from.At(p.X, p.Y))
	to.Set(p.X, p.Y, complex(float32(p.X), float32(p.Y)))
}

//sluice:kernel
func blank(p kernel.Index2, to kernel.WindowOverwrite[complex64]) { to.Set(p.X, p.Y, 0) }

func TestAWindowIsOverwrittenAndReducedWithoutItsGaps(t *testing.T) {
	g := sluicetest.Graph(t, graph.Debug())
	r := rig{t, g, sluicetest.Queue(t, g, device.Host())}
	from, to, sum := buffer.Clone(g, []int32{1, 2, 100, 3, 4}), buffer.New[complex64](g, 5), buffer.New[int32](g, 1)
	box, empty := buffer.Box{Width: 2, Height: 2, RowPitch: 3}, buffer.Box{Height: 2}
	r.run(Tabulate(0, 2, from.Window(empty), to.Window(empty), sum))
	r.run(Tabulate(2, 2, from.Window(box), to.Window(box), sum))
	expect(r, sum, 10)
	expect(r, to, 0, 1, 0, 1i, 1+1i)

	r.run(Blank(2, 2, to.Window(box)))
	if err := r.q.Submit(Blank(2, 1, to.Window(box))); err == nil || !strings.Contains(err.Error(), "all 4 elements of to, but over this range it writes at most 2") {
		t.Errorf("too few items gave %v", err)
	}
}

func TestAWindowChecksItsShapeInADirectCall(t *testing.T) {
	w := kernel.WindowOverwrite[int]{Data: make([]int, 100), Width: 2, Height: 2, Depth: 2, RowPitch: 3, SlicePitch: 9}
	for i, reach := range []func(){
		func() { w.Set(2, 0, 1) },
		func() { w.Row(2) },
		func() { w.Plane(-1) },
		func() { w.Plane(0).Plane(1) },
		func() { kernel.WindowIn[int](w).At(2, 0) },
	} {
		func() {
			defer func() {
				if err, _ := recover().(error); !errors.Is(err, kernel.ErrIndex) {
					t.Errorf("case %d gave %v", i, err)
				}
			}()
			reach()
		}()
	}
	if empty := (kernel.WindowIn[int]{Height: 2, Depth: 2, RowPitch: 3, SlicePitch: 9}); len(empty.Plane(1).Row(1)) != 0 {
		t.Error("a window of no width has a row that is not empty")
	}
}
