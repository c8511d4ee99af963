package buffer_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

func TestBufferStartsAsZerosOrAsItsData(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		for range 3 { // later rounds get pooled memory
			x := buffer.New[int32](r.Graph, 3)
			r.Submit(st.Add(x, buffer.From(r.Graph, []int32{1, 2, 3})), st.Add(x, r.Ints(10, 20, 30)))
			r.Want(x, 11, 22, 33)
			r.OK(x.Close())
		}
		r.Want(buffer.New[int32](r.Graph, 2), 0, 0)
	})
}

func TestCloseWaitsAndLeavesTheLatestDataInTheCallersMemory(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		memory := []int32{-1, 1, 2, -1}
		x, copied := buffer.From(r.Graph, memory[1:3]), r.Ints(0, 0)
		unrelated, gate := r.Gate(), r.Gate(copied)
		r.Submit(st.Update(x, 10, 0), buffer.Copy(copied, x))
		closed := make(chan error, 2)
		for range 2 {
			go func() { closed <- x.Close() }()
		}
		r.Eventually("it is closing", func() bool { return r.Queue.Submit(func(h *queue.Handler) { x.Read(h) }) != nil })
		select {
		case err := <-closed:
			r.Fatalf("Close did not wait for a reader: %v", err)
		case <-r.Briefly().Done():
		}
		gate.Open()
		r.OK(errors.Join(<-closed, <-closed))
		st.Same(r, "memory", memory, []int32{-1, 10, 20, -1})
		clear(memory)
		r.Want(copied, 10, 20)
		st.Equal(r, "the unrelated command", unrelated.Event.Status(), event.Running)
	})
}

func TestCloneNeverTouchesItsSourceAgain(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		data := []int32{1}
		x := buffer.Clone(r.Graph, data)
		data[0] = 5
		r.Want(x, 1)
		r.Do(buffer.Fill(x, 2))
		r.OK(x.Close())
		st.Equal(r, "source", data[0], 5)
	})
}

func TestBufferOfItsOwnClosesAtOnceAndOutlivesItsCommands(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x, y := r.Ints(7), r.Ints(0)
		gate := r.Gate(x)
		r.Submit(buffer.Copy(y, x))
		r.OK(x.Close())
		_, err := x.Load(r.Ctx)
		r.Is(err, graph.ErrClosed)
		st.Equal(r, "buffers", r.Graph.Stats().Buffers, 2)
		gate.Open()
		r.Want(y, 7)
		r.Eventually("it is freed", func() bool { return r.Graph.Stats().Buffers == 1 })
	})
}

func TestDiscardMovesNothingAndForgivesFailure(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := buffer.From(r.Graph, []int32{1, 2})
		fill := r.Event(buffer.Fill(x.Slice(0, 1), 2))
		r.Submit(st.Spoil(x.Slice(1, 2)))
		r.OK(errors.Join(x.Discard(), x.Close()))
		st.Equal(r, "status", fill.Status(), event.Complete)
		st.Equal(r, "bytes downloaded", r.Graph.Stats().BytesDownloaded, 0)
		r.Is(r.Wait(), st.ErrBoom)
	})
}

func TestSpoiledWriteBackReturnsTheCauseAndTheRest(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		data := []int32{1, 2}
		x := buffer.From(r.Graph, data, buffer.Name("results"))
		r.Submit(buffer.Fill(x, 7), st.Spoil(x.Slice(1, 2)))
		r.Is(x.Close(), st.ErrBoom, "results", "spoil")
		st.Equal(r, "the unspoiled element", data[0], 7)
		r.OK(x.Close())
		r.Is(r.Wait(), st.ErrBoom)
	})
}

func TestEmptyBuffersAreLegal(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(1, 2)
		for _, empty := range []*st.Ints{
			buffer.New[int32](r.Graph, 0), buffer.From[int32](r.Graph, nil), buffer.From(r.Graph, []int32{}), r.Ints(), x.Slice(2, 2),
		} {
			r.Do(buffer.Fill(empty, 1), buffer.Copy(x, empty), buffer.Copy(empty, empty), st.Add(empty, empty))
			r.Want(empty)
			r.OK(empty.Close())
		}
		r.Want(x, 1, 2)
	})
}

func TestBufferThatCannotBeMadeCarriesTheReason(t *testing.T) {
	r := st.NewRig(t, device.Host())
	type nested struct{ Inner [2]struct{ Name string } }
	r.Is(buffer.New[*int](r.Graph, 1).Err(), graph.ErrInvalid, "pointer")
	r.Is(buffer.From(r.Graph, make([]nested, 1)).Err(), graph.ErrInvalid, "string")
	r.Is(buffer.Clone(r.Graph, []any{1}).Err(), graph.ErrInvalid, "pointer")
	r.Is(buffer.New[struct{}](r.Graph, 1).Slice(0, 0).Window(buffer.Box{}).Err(), graph.ErrInvalid, "no size")
	for _, n := range []int{-1, math.MaxInt} {
		bad := buffer.New[int32](r.Graph, n)
		_, err := bad.Load(r.Ctx)
		r.Is(err, graph.ErrInvalid, strconv.Itoa(n))
		r.Refuses(buffer.Fill(bad, 0), graph.ErrInvalid, strconv.Itoa(n))
		r.OK(bad.Close())
	}
	st.Equal(t, "buffers", r.Graph.Stats().Buffers, 0)
}

func TestBufferLargerThanAnyMemoryIsAnErrorWhenUsed(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		huge := buffer.New[int32](r.Graph, math.MaxInt/16)
		_, err := huge.Load(r.Ctx)
		r.Is(err, device.ErrOutOfMemory)
		r.Refuses(buffer.Fill(huge, 1), device.ErrOutOfMemory)
		r.Refuses(st.Spoil(huge), device.ErrOutOfMemory)
	})
}

func TestNilAndZeroHandlesGiveErrors(t *testing.T) {
	r := st.NewRig(t, device.Host())
	good := buffer.New[float32](r.Graph, 1, buffer.Option{})
	regions := []buffer.Region[float32]{nil}
	for _, b := range []*buffer.Buffer[float32]{nil, {}} {
		_, load := b.Load(r.Ctx)
		_, write := b.HostOverwrite(r.Ctx)
		for _, err := range []error{load, write, b.Err(), b.Slice(0, 0).Err(), b.Window(buffer.Box{}).Err(), buffer.ImageOver(b, 0, 0, 0).Err()} {
			r.Is(err, graph.ErrInvalid)
		}
		r.Refuses(func(h *queue.Handler) { b.ReadWrite(h) }, graph.ErrInvalid)
		r.OK(errors.Join(b.Close(), b.Discard()))
		st.Equal(t, "length", b.Len(), 0)
		regions = append(regions, b)
	}
	for _, w := range []*buffer.Window[float32]{nil, {}} {
		r.Is(w.Err(), graph.ErrInvalid)
		r.Refuses(func(h *queue.Handler) { w.Read(h) }, graph.ErrInvalid)
		regions = append(regions, w)
	}
	for _, m := range []*buffer.Image[float32]{nil, {}} {
		r.Is(errors.Join(m.Err(), m.Buffer().Err()), graph.ErrInvalid)
		r.Refuses(func(h *queue.Handler) { m.Write(h).Pixels() }, graph.ErrInvalid)
		r.OK(m.Close())
		width, height := m.Size()
		st.Equal(t, "size", width+height, 0)
		regions = append(regions, m)
	}
	for _, region := range regions {
		r.Refuses(buffer.Fill(region, 0), graph.ErrInvalid)
		r.Refuses(buffer.Copy(good, region), graph.ErrInvalid)
		r.Refuses(buffer.Copy(region, good), graph.ErrInvalid)
	}
	for _, a := range []*buffer.HostAccessor[int]{nil, {}} {
		a.Release()
		st.Equal(t, "length", len(a.Slice()), 0)
	}
	var in buffer.Reader[int]
	var out buffer.Writer[int]
	st.Equal(t, "lengths", in.Len()+out.Len()+len(in.Slice())+len(out.Slice())+buffer.ImageReader[uint8]{}.Pixels().Width, 0)
}

func TestZeroAccessorHasNoNativeMemory(t *testing.T) {
	mem, offset := buffer.Reader[int]{}.Native(queue.Native{})
	st.Equal(t, "memory", mem+uintptr(offset), 0)
}

func TestDroppedBufferIsFreedAfterItsCommands(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		y := r.Ints(0)
		gate := r.Gate(y)
		r.Submit(buffer.Copy(y, r.Ints(7)))
		view := r.Ints(1, 2).Slice(1, 2)
		r.OK(r.Ints(3).Close()) // and then collected
		runtime.GC()
		gate.Open()
		r.Want(y, 7)
		r.Eventually("only two are left", func() bool { runtime.GC(); return r.Graph.Stats().Buffers == 2 })
		r.Do(buffer.Copy(y, view))
		r.Want(y, 2)
		runtime.KeepAlive(view)
	})
}

func TestCollectorLeavesABufferThatOwesAWriteBack(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		data := []int32{1}
		r.Do(buffer.Fill(buffer.From(r.Graph, data), 2), buffer.Fill(r.Ints(0), 2))
		r.Eventually("the other is freed", func() bool { runtime.GC(); return r.Graph.Stats().Buffers == 1 })
		st.Equal(r, "bytes downloaded", r.Graph.Stats().BytesDownloaded, 0)
		r.OK(r.Graph.Close())
		st.Equal(r, "data", data[0], 2)
	})
}

func TestMemoryStaysUntilATransferEndsThoughItsWaitWasCancelled(t *testing.T) {
	d, control := st.Strict(t)
	r := st.NewRig(t, d)
	result := r.Ints(0, 0, 0, 0)
	func() {
		produced := buffer.New[int32](r.Graph, 4)
		r.Do(buffer.Fill(produced, 9))
		control.Pause()
		_, err := produced.Load(r.Briefly())
		r.Is(err, context.DeadlineExceeded, "download")
		r.Submit(buffer.Copy(result, buffer.From(r.Graph, []int32{1, 2, 3, 4})))
		r.OK(produced.Close())
	}()
	runtime.GC()
	var lookalikes [][]int32
	for range 10_000 {
		lookalikes = append(lookalikes, []int32{-1, -1, -1, -1})
	}
	control.Resume()
	r.Want(result, 1, 2, 3, 4)
	r.OK(r.Graph.Close())
	st.Equal(t, "greatest of the lookalikes", slices.Max(slices.Concat(lookalikes...)), -1)
}

func TestAnAccessorGivesNoElementsInItsGroup(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(1, 2)
		r.Do(func(h *queue.Handler) {
			a := x.ReadWrite(h)
			st.Equal(r, "length", a.Len(), 2)
			st.Equal(r, "elements", len(a.Slice()), 0)
		})
	})
}
