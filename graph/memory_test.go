package graph_test

import (
	"errors"
	"io"
	"runtime/debug"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/internal/driver/strict"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
	"github.com/sluice/sluice/stream"
)

const mebiInts = 1 << 18

func TestOutOfMemoryLeavesDataIntactAndARetryWorks(t *testing.T) {
	d, _ := st.Strict(t, strict.Memory(3<<20))
	r := st.NewRig(t, d)
	x, y := buffer.Clone(r.Graph, st.Count(2*mebiInts)), buffer.New[int32](r.Graph, 2*mebiInts)
	r.Do(buffer.Fill(y, 1)) // so the device has the only copy
	for _, group := range []queue.Group{st.Add(x, y), buffer.Copy(x, y)} {
		r.Submit(st.Named("greedy", group))
		r.Is(r.Wait(), device.ErrOutOfMemory, "greedy", "4194304 bytes")
		r.Want(x, st.Count(2*mebiInts)...)
	}
	for lo := 0; lo < x.Len(); lo += mebiInts {
		r.Do(st.Add(x.Slice(lo, lo+mebiInts), y.Slice(lo, lo+mebiInts)))
	}
	r.Want(x, st.Count(2*mebiInts + 1)[1:]...)
}

func TestNoRoomForScratchOrStagingLeavesDataIntact(t *testing.T) {
	d, _ := st.Strict(t, strict.Memory(1<<20))
	r := st.NewRig(t, d)
	x := r.Ints(st.Count(3 * mebiInts / 4)...)
	r.Do(st.Update(x, 1, 1)) // so the device has the only copy
	for _, group := range []queue.Group{
		func(h *queue.Handler) { x.Slice(0, 2).Read(h); st.Update(x.Slice(1, x.Len()), 0, 0)(h) },
		func(h *queue.Handler) { kernel.NewScratch[int32](h, mebiInts/2); st.Update(x, 0, 0)(h) },
		st.Say(stream.New(io.Discard, stream.Capacity(1<<19)), x),
	} {
		r.Submit(group)
		r.Is(r.Wait(), device.ErrOutOfMemory)
	}
	r.Do(st.Update(x, 1, -1))
	r.Want(x, st.Count(x.Len())...)
	st.Equal(t, "scratch", r.Graph.Stats().ScratchBytes, 0)
}

func TestCommandsThatFitOneAtATimeAllRun(t *testing.T) {
	d, _ := st.Strict(t, strict.Memory(1<<20))
	r := st.NewRig(t, d)
	sum := r.Ints(0)
	gate := r.Gate(sum)
	for range 10 {
		r.Submit(func(h *queue.Handler) { kernel.NewScratch[int32](h, 3*mebiInts/4); st.Update(sum, 1, 1)(h) })
	}
	gate.Open()
	r.OK(r.Wait())
	r.Want(sum, 10)
}

func TestPoolIsEmptiedBeforeMemoryRunsOut(t *testing.T) {
	d, _ := st.Strict(t, strict.Memory(4<<20))
	r := st.NewRig(t, d)
	small := buffer.New[int32](r.Graph, mebiInts/2)
	r.Do(buffer.Fill(small, 1))
	r.OK(small.Close())
	r.Eventually("it is pooled", func() bool { return r.Graph.Stats().PooledBytes > 0 })
	r.Do(buffer.Fill(buffer.New[int32](r.Graph, 4*mebiInts), 1))
	st.Equal(t, "pooled bytes", r.Graph.Stats().PooledBytes, 0)
}

func TestPoolIsBounded(t *testing.T) {
	d, control := st.Strict(t, strict.Memory(16<<20))
	r := st.NewRig(t, d)
	var all []*st.Ints
	for range 12 {
		all = append(all, buffer.New[int32](r.Graph, mebiInts))
		r.Do(buffer.Fill(all[len(all)-1].Slice(0, 1), 1))
	}
	for _, b := range all {
		r.OK(b.Close())
	}
	r.Eventually("most is given back", func() bool { return control.Counts().Bytes <= 4<<20 })
}

func TestBufferTooLargeForTheDeviceIsRefusedAtSubmit(t *testing.T) {
	d, _ := st.Strict(t, strict.Memory(1<<20))
	r := st.NewRig(t, d)
	x := buffer.New[int32](r.Graph, mebiInts+1)
	r.Refuses(buffer.Fill(x, 1), device.ErrOutOfMemory, "at most")
	r.On(device.Host()).Do(buffer.Fill(x, 1))
}

func TestClosedBuffersAreFreedWithoutTheCollector(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	d, _ := st.Strict(t, strict.Memory(1<<20))
	r := st.NewRig(t, d)
	sum := r.Ints(0)
	for range 1000 {
		temporary := buffer.New[int32](r.Graph, mebiInts/16)
		r.Submit(buffer.Fill(temporary.Slice(0, 1), 1), st.Add(sum, temporary.Slice(0, 1)))
		r.OK(temporary.Close())
	}
	r.OK(r.Wait())
	r.Want(sum, 1000)
}

func TestLostDeviceFailsItsWorkAndOnlyTheDataItAloneHad(t *testing.T) {
	d, control := st.Strict(t)
	r := st.NewRig(t, d)
	shared, only := r.Ints(1), buffer.From(r.Graph, []int32{2})
	r.Do(st.Add(only, shared))
	control.Pause()
	pending := []*event.Event{r.Event(st.Add(r.Ints(0), shared)), r.Event(st.Say(stream.New(io.Discard), shared))}
	gate := r.Gate()
	pending = append(pending, r.Event(gate.Before(buffer.Fill(r.Ints(0), 1))))
	control.Lose()
	gate.Open()
	r.Is(r.Wait(), device.ErrLost)
	for _, e := range pending {
		r.Is(e.Err(), device.ErrLost)
	}
	r.Is(errors.Join(r.Queue.Submit(st.Update(shared, 1, 1)), r.Wait()), device.ErrLost)

	host := r.On(device.Host())
	host.Do(st.Update(shared, 10, 0))
	r.Want(shared, 10)
	_, err := only.Load(r.Ctx)
	r.Is(err, device.ErrLost)
	host.Submit(st.Add(shared, only))
	r.Is(host.Wait(), device.ErrLost)
	r.Want(shared, 10)
	r.Is(only.Close(), device.ErrLost)
}

func TestDataOfALostDeviceCanBeOverwritten(t *testing.T) {
	d, control := st.Strict(t)
	r := st.NewRig(t, d)
	x := r.Ints(1)
	r.Do(buffer.Fill(x, 2))
	control.Lose()
	r.On(device.Host()).Do(buffer.Fill(x, 3))
	r.Want(x, 3)
}

func TestEachGraphOpensOneContextOnADevice(t *testing.T) {
	d, control := st.Strict(t)
	first, second := st.NewRig(t, d), st.NewRig(t, d)
	first.Together(8, func(int) error {
		q, err := queue.New(first.Graph, d)
		return errors.Join(err, q.Submit(st.Update(first.Ints(0), 1, 1)))
	})
	st.Equal(t, "contexts", control.Counts().Made.Contexts, 2)
	st.Equal(t, "programs", control.Counts().Made.Programs, 1)
	first.OK(first.Graph.Close())
	st.Equal(t, "contexts left", control.Counts().Live.Contexts, 1)
	second.Do(buffer.Fill(second.Ints(0), 1))
}

func TestScratchIsFreedThoughNobodyWaits(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x, sum := r.Ints(st.Count(5000)...), r.Ints(0)
		streams := []*stream.Stream{stream.New(io.Discard), stream.New(io.Discard, stream.Capacity(0))}
		rounds := st.Rounds(r.Queue.Device(), 300)
		for i := range rounds {
			r.Submit(reduction.Sum(x, sum), st.Say(streams[i%2], sum))
		}
		r.Eventually("nothing is left", func() bool {
			stats := r.Graph.Stats()
			return stats.Nodes+stats.InFlight == 0 && stats.ScratchBytes == 0 && stats.PeakScratchBytes > 0
		})
		r.Want(sum, 5000*4999/2)
		st.Equal(r, "dropped", int(streams[1].Dropped()), rounds/2)
	})
}
