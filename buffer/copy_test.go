package buffer_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

// indices returns where a box's elements are, row by row. Its sizes are all set.
func indices(b buffer.Box) (all []int) {
	for z := range b.Depth {
		for y := range b.Height {
			for x := range b.Width {
				all = append(all, b.X+x+(b.Y+y)*b.RowPitch+(b.Z+z)*b.SlicePitch)
			}
		}
	}
	return all
}

func TestCopyNeedsRoomAndKeepsTheRest(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		short, long := r.Ints(1, 2), r.Ints(5, 6, 7, 8, 9)
		r.Refuses(buffer.Copy(short, long), graph.ErrInvalid, "5 elements to 2")
		r.Refuses(buffer.Copy(long.Slice(1, 3), long.Slice(0, 2)), graph.ErrInvalid, "overlap")
		r.Refuses(buffer.Copy(long, long), graph.ErrInvalid, "overlap")
		r.Submit(buffer.Copy(long, short), buffer.Copy(long.Slice(3, 5), long.Slice(1, 3)))
		r.Want(long, 1, 2, 7, 2, 7)
	})
}

func fills[T comparable](r *st.Rig, value T) {
	r.Helper()
	data := make([]T, 700)
	b := buffer.From(r.Graph, data)
	r.Submit(buffer.Fill(b.Slice(1, 699), value))
	r.OK(b.Close())
	st.Same(r, fmt.Sprintf("%T", data), data, slices.Concat(make([]T, 1), slices.Repeat([]T{value}, 698), make([]T, 1)))
}

func TestFillCoversItsViewWithAnyElement(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		fills(r, true)
		fills(r, 1.5+2i)
		fills(r, [3]uint8{1, 2, 3})
		fills(r, [3]float32{1, 2, 3})
		fills(r, [50]int64{0: 1, 49: -1})
	})
}

func TestRectangularCopiesAndFillsTouchOnlyTheirBoxes(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		for _, boxes := range [][2]buffer.Box{
			{{X: 4, Y: 2, Width: 20, Height: 3, Depth: 1, RowPitch: 32}, {X: 1, Y: 1, Width: 20, Height: 3, Depth: 1, RowPitch: 23}},
			{{X: 31, Width: 1, Height: 8, Depth: 1, RowPitch: 32}, {Width: 1, Height: 8, Depth: 1, RowPitch: 1}},
			{{X: 250, Width: 6, Height: 1, Depth: 1, RowPitch: 999}, {Y: 3, Width: 6, Height: 1, Depth: 1, RowPitch: 7}},
			{
				{X: 1, Y: 2, Z: 1, Width: 3, Height: 2, Depth: 3, RowPitch: 8, SlicePitch: 64},
				{X: 2, Z: 2, Width: 3, Height: 2, Depth: 3, RowPitch: 5, SlicePitch: 13},
			},
		} {
			source, wantDst := st.Count(256), slices.Repeat([]int32{-1}, 256)
			from, to := indices(boxes[0]), indices(boxes[1])
			src, dst, packed := r.Ints(source...), r.Ints(wantDst...), buffer.New[int32](r.Graph, len(from))
			r.Submit(
				buffer.Copy(dst.Window(boxes[1]), src.Window(boxes[0])), buffer.Copy(packed, dst.Window(boxes[1])),
				buffer.Fill(src.Window(boxes[0]), -2),
			)
			var wantPacked []int32
			for i := range from {
				wantPacked = append(wantPacked, source[from[i]])
				wantDst[to[i]], source[from[i]] = source[from[i]], -2
			}
			r.Want(dst, wantDst...)
			r.Want(packed, wantPacked...)
			r.Want(src, source...)
			r.Submit(buffer.Copy(src.Window(boxes[0]), packed))
			r.Want(src, st.Count(256)...)
		}
	})
}

func TestInterleavedWindowsAreIndependent(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(st.Count(12)...)
		column := func(i int) *buffer.Window[int32] { return x.Window(buffer.Box{X: i, Width: 1, Height: 3, RowPitch: 4}) }
		gate := r.GateWith(func(h *queue.Handler) { column(1).Write(h) })
		r.Finishes(r.Event(buffer.Copy(column(2), column(0))), r.Event(buffer.Fill(x.Slice(3, 5), -1)))
		row := r.Event(buffer.Fill(x.Slice(8, 12), -2))
		r.Held(row)
		gate.Open()
		r.Want(x, 0, 1, 0, -1, -1, 5, 4, 7, -2, -2, -2, -2)
	})
}

func TestWindowsOfOneBufferMayHaveDifferentPitches(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(st.Count(12)...)
		r.Do(buffer.Copy(x.Window(buffer.Box{X: 1, Width: 1, Height: 3, RowPitch: 2}), x.Window(buffer.Box{Width: 1, Height: 3, RowPitch: 4})))
		r.Want(x, 0, 0, 2, 4, 4, 8, 6, 7, 8, 9, 10, 11)
	})
}

func TestWindowThatDoesNotFitIsInvalid(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x := buffer.New[int32](r.Graph, 24)
	for cause, boxes := range map[string][]buffer.Box{
		"negative":         {{X: -1, Width: 1, Height: 1}},
		"RowPitch of 4":    {{X: 3, Width: 2, Height: 1, RowPitch: 4}},
		"SlicePitch of 12": {{Y: 2, Width: 4, Height: 2, SlicePitch: 12}},
		"end of a buffer of 24 elements": {
			{Width: 25, Height: 1}, {Width: 5, Height: 5}, {Y: 5, Width: 4, Height: 2}, {Z: 1, Width: 4, Height: 3, Depth: 2},
			{Width: 1, Height: 3, RowPitch: math.MaxInt}, {Width: 1, Height: 1, Depth: 3, SlicePitch: math.MaxInt/2 + 1},
			{X: math.MaxInt, Width: 1, Height: 1},
		},
	} {
		for _, box := range boxes {
			r.Refuses(buffer.Fill(x.Window(box), 1), graph.ErrInvalid, "does not fit", cause)
		}
	}
	wide, tall := x.Window(buffer.Box{Width: 3, Height: 2}), x.Window(buffer.Box{Y: 6, Width: 2, Height: 3})
	r.Refuses(buffer.Copy(wide, tall), graph.ErrInvalid, "cannot copy")
	r.Refuses(buffer.Copy(wide, r.Ints(1)), graph.ErrInvalid, "cannot copy 1 elements to ", " by ")
	r.Refuses(buffer.Copy(wide, x.Window(buffer.Box{X: 2, Width: 3, Height: 2, RowPitch: 9})), graph.ErrInvalid, "overlap")
	r.Do(buffer.Fill(x.Window(buffer.Box{Width: 4, Height: 3, Depth: 2}), 1), buffer.Fill(x.Window(buffer.Box{Height: 3}), 2))
	r.Want(x, slices.Repeat([]int32{1}, 24)...)
}
