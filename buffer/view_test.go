package buffer_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver/strict"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

// strictAnd runs a test on each device, and on a strict one for each option.
func strictAnd(t *testing.T, test func(*st.Rig), options map[string]strict.Option) {
	st.OnDevices(t, test)
	for name, option := range options {
		t.Run(name, func(t *testing.T) {
			d, _ := st.Strict(t, option)
			test(st.NewRig(t, d))
		})
	}
}

func TestViewsStartAnywhereAndNest(t *testing.T) {
	strictAnd(t, func(r *st.Rig) {
		want := st.Count(1100)
		x := r.Ints(want...)
		for _, lo := range []int{0, 1, 3, 32, 33, 128, 1024} {
			view := x.Slice(lo/2, 1090).Slice(lo-lo/2, lo-lo/2+40)
			st.Equal(r, "length", view.Len(), 40)
			r.Submit(st.Update(view, 2, 1), st.Add(view, x.Slice(lo+2, lo+2).Slice(0, 0)), st.Add(view, x.Slice(lo+41, lo+46)))
			for i := range 40 {
				want[lo+i] = want[lo+i]*2 + 1
			}
			for i := range 5 {
				want[lo+i] += want[lo+41+i]
			}
			r.Want(view, want[lo:lo+40]...)
		}
		r.Want(x, want...)
	}, map[string]strict.Option{"coarse": strict.Align(4096), "fine": strict.Align(4)})
}

func TestAlignedViewIsASubBufferAndAnyOtherIsStaged(t *testing.T) {
	d, control := st.Strict(t, strict.Align(128))
	r := st.NewRig(t, d)
	x := buffer.New[int32](r.Graph, 64)
	r.Do(st.Update(x.Slice(32, 40), 1, 1), st.Update(x.Slice(32, 40), 1, 1))
	st.Equal(t, "sub-buffers and copies", [2]int{control.Counts().Made.SubBuffers, control.Counts().Copies}, [2]int{1, 0})
	r.Do(st.Update(x.Slice(33, 40), 1, 1))
	st.Equal(t, "sub-buffers and copies", [2]int{control.Counts().Made.SubBuffers, control.Counts().Copies}, [2]int{1, 2})
	r.Want(x.Slice(31, 35), 0, 2, 3, 3)
	st.Equal(t, "scratch", r.Graph.Stats().ScratchBytes, 0)
}

func TestSubBuffersDoNotPileUp(t *testing.T) {
	d, control := st.Strict(t, strict.Align(4))
	r := st.NewRig(t, d)
	x := buffer.New[int32](r.Graph, 2000)
	for i := range x.Len() {
		r.Submit(st.Update(x.Slice(i, i+1), 1, int32(i)))
	}
	r.Want(x, st.Count(x.Len())...)
	r.Eventually("most are released", func() bool { return control.Counts().Live.SubBuffers < 500 })
}

func TestOverlappingArgumentsSeeOneMemory(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(1, 2, 3, 4)
		r.Do(st.Add(x.Slice(1, 3), x.Slice(1, 3)))
		r.Want(x, 1, 4, 6, 4)
		r.Do(st.Add(x.Slice(1, 4), x.Slice(3, 4)), st.Add(x, x.Slice(2, 3)))
		r.Want(x, 7, 8, 6, 4)
	})
}

func TestViewOutOfBoundsIsInvalid(t *testing.T) {
	r := st.NewRig(t, device.Host())
	view := r.Ints(1, 2, 3, 4, 5).Slice(1, 4)
	for _, bounds := range [][2]int{{-1, 2}, {2, 1}, {0, 4}, {4, 4}, {0, math.MaxInt}} {
		r.Refuses(buffer.Fill(view.Slice(bounds[0], bounds[1]), 0), graph.ErrInvalid, "outside a buffer of 3")
	}
}

func TestOnlyOverlappingViewsConflict(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x := r.Ints(st.Count(10)...)
		gate := r.Gate(x.Slice(3, 6))
		r.Do(st.Update(x.Slice(0, 3), 1, 100), st.Update(x.Slice(6, 10), 1, 100), buffer.Fill(x.Slice(4, 4), 0))
		var held []*event.Event
		for _, view := range []*st.Ints{x.Slice(2, 4), x.Slice(5, 7), x.Slice(1, 9).Slice(3, 4), x} {
			held = append(held, r.Sibling().Event(st.Update(view, 2, 0)))
		}
		r.Held(held...)
		gate.Open()
		r.Want(x, 200, 202, 408, 12, 16, 20, 424, 214, 216, 218)
	})
}

func TestClosingAViewLeavesItsParentAndClosingAParentEndsItsViews(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x := buffer.New[float32](r.Graph, 4)
	view, sibling := x.Slice(0, 2), x.Slice(0, 2)
	inner := view.Slice(0, 1)
	r.OK(errors.Join(view.Close(), view.Close()))
	r.Refuses(buffer.Fill(view, 1), graph.ErrClosed, "view")
	r.Refuses(buffer.Fill(inner, 1), graph.ErrClosed, "view")
	r.Refuses(buffer.Copy(view, x.Slice(3, 4)), graph.ErrClosed, "view")
	window, image := x.Window(buffer.Box{Width: 1, Height: 2, RowPitch: 2}), buffer.ImageOver(x, 2, 2, 2)
	others := []buffer.Region[float32]{x, sibling, window, image}
	for _, other := range others {
		r.Do(buffer.Fill(other, 1))
	}
	r.OK(x.Close())
	for _, other := range append(others, x.Slice(0, 1)) {
		r.Refuses(buffer.Fill(other, 1), graph.ErrClosed)
	}
}

func TestWriteKeepsWhatTheKernelSkipsAndOverwriteWhatIsOutside(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		for _, lo := range []int{0, 1} { // aligned, and not
			want := st.Count(8)
			x := r.Ints(want...)
			r.Submit(func(h *queue.Handler) { st.LaunchUpdate(h, 2, x.Slice(lo, 6).Write(h), 0, 50) })
			want[lo], want[lo+1] = 50, 50
			r.Want(x, want...)
			r.Submit(func(h *queue.Handler) { st.LaunchUpdate(h, 6-lo, x.Slice(lo, 6).Overwrite(h), 0, 60) })
			copy(want[lo:6], slices.Repeat([]int32{60}, 6))
			r.Want(x, want...)
		}
	})
}

func TestOnlyStaleRangesMove(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		var last graph.Stats
		moved := func(what string, up, down int64) {
			r.Helper()
			if r.OnHost() {
				up, down = 0, 0
			}
			now := r.Graph.Stats()
			st.Equal(r, "elements moved up and down for "+what,
				[2]int64{(now.BytesUploaded - last.BytesUploaded) / 4, (now.BytesDownloaded - last.BytesDownloaded) / 4}, [2]int64{up, down})
			last = now
		}
		load := func(b *st.Ints) { _, err := b.Load(r.Ctx); r.OK(err) }
		x, y := buffer.From(r.Graph, st.Count(100)), buffer.New[int32](r.Graph, 100)
		r.Do(st.Add(y, x.Slice(10, 20)))
		moved("a view, and a new buffer", 10, 0)
		r.Do(st.Add(y, x), st.Add(buffer.New[int32](r.Graph, 100), x))
		moved("the rest, with two readers", 90, 0)
		load(x)
		moved("what the device only read", 0, 0)
		load(y.Slice(0, 30))
		load(y.Slice(20, 50))
		moved("overlapping results", 0, 50)
		a, err := x.Slice(5, 8).HostReadWrite(r.Ctx)
		r.OK(err)
		a.Release()
		r.Do(st.Add(y, x))
		moved("what the host changed", 3, 0)
		a, err = y.HostOverwrite(r.Ctx)
		r.OK(err)
		a.Release()
		r.Do(buffer.Copy(y, x))
		moved("overwrites", 0, 0)
		r.Do(buffer.Copy(y, r.Ints(st.Count(100)...).Window(buffer.Box{X: 1, Width: 3, Height: 4, RowPitch: 10})))
		moved("a window", 12, 0)
		r.Submit(buffer.Fill(x.Slice(90, 100), 0))
		r.OK(errors.Join(y.Close(), x.Close()))
		moved("closing", 0, 10)
	})
}

func TestDataCrossesBetweenDevicesOnce(t *testing.T) {
	first, _ := st.Strict(t)
	second, _ := st.Strict(t)
	r := st.NewRig(t, first)
	x, y := buffer.New[int32](r.Graph, 4), buffer.New[int32](r.Graph, 4)
	r.Submit(buffer.Fill(x, 3))
	r.On(second).Do(st.Add(y, x), st.Add(y, x))
	r.Want(x, 3, 3, 3, 3)
	stats := r.Graph.Stats()
	st.Equal(t, "bytes up and down", [2]int64{stats.BytesUploaded, stats.BytesDownloaded}, [2]int64{16, 16})
	r.Want(y, 6, 6, 6, 6)
}

func TestAccessorThatTheCommandNeverUsesLosesNoData(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		for _, command := range []queue.Group{st.Nothing, queue.Barrier(), buffer.Fill(r.Ints(0), 1), st.Update(r.Ints(0), 1, 1)} {
			kept, fresh, half := r.Ints(1, 2), buffer.New[int32](r.Graph, 2), r.Ints(3, 4)
			r.Do(func(h *queue.Handler) {
				kept.Write(h)
				fresh.ReadWrite(h)
				half.Slice(0, 1).Overwrite(h)
				command(h)
			})
			r.Want(kept, 1, 2)
			r.Want(fresh, 0, 0)
			got, err := half.Load(r.Ctx)
			r.OK(err)
			st.Equal(r, "the element beside the overwritten one", got[1], 4)
		}
	})
}
