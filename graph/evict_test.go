package graph_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/strict"
	"github.com/sluice/sluice/internal/port"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

func TestAJobOverFourTimesTheCapJustRuns(t *testing.T) {
	const limit, views, n = 1 << 18, 32, 1 << 18 / 32
	st.OnQueues(t, func(r *st.Rig) {
		data := st.Count(views * n)
		x, one, tops := buffer.From(r.Graph, data), r.Ints(slices.Repeat([]int32{1}, n)...), buffer.New[int32](r.Graph, views)
		var want []int32
		for i := range views {
			view := x.Slice(i*n, (i+1)*n)
			r.Submit(st.Add(view, one), reduction.Max(view, tops.Slice(i, i+1)))
			want = append(want, int32((i+1)*n))
		}
		r.Want(tops, want...)
		r.OK(x.Close())
		st.Same(r, "written back", data, st.Count(views*n + 1)[1:])
		s := r.Graph.Stats()
		if moved := int64(4 * len(data)); !r.OnHost() &&
			(s.PeakDeviceBytes > limit || s.Evictions < views*3/4 || s.BytesUploaded > moved*5/4 || s.BytesDownloaded > moved*5/4) {
			r.Errorf("stats: %+v", s)
		}
	}, graph.DeviceMemory(limit))
}

func TestAViewOfABufferThatNoAllocationCouldHoldRuns(t *testing.T) {
	d, control := st.Strict(t, func(i *driver.Info) { i.MaxAlloc = 1 << 20 })
	r := st.NewRig(t, d)
	x := buffer.New[int32](r.Graph, 16*mebiInts, buffer.Name("vast"))
	r.Do(st.Update(x.Slice(5*mebiInts+1, 6*mebiInts+1), 1, 7))
	r.Want(x.Slice(6*mebiInts, 6*mebiInts+2), 7, 0)
	st.Equal(t, "bytes on the device", control.Counts().Bytes, 1<<20)
	r.Refuses(st.Update(x, 1, 1), device.ErrOutOfMemory, "vast", "smaller views")
}

func TestTheLeastRecentlyUsedIdleRangeGoesAndOnlyChangesGoHome(t *testing.T) {
	const n = 1024
	d, _ := st.Strict(t)
	r := st.NewRig(t, d, graph.DeviceMemory(3*4*n))
	a, b, c, e := r.Ints(st.Count(n)...), r.Ints(st.Count(n)...), r.Ints(st.Count(n)...), r.Ints(st.Count(n)...)
	for i, step := range []struct {
		group             queue.Group
		up, down, evicted int64
	}{
		{buffer.Prefetch(a), 1, 0, 0},
		{buffer.Prefetch(b), 2, 0, 0},
		{st.Update(c.Slice(0, n), 1, 1), 3, 0, 0},
		{buffer.Prefetch(a), 3, 0, 0},
		{buffer.Prefetch(e), 4, 0, 1}, // b goes
		{buffer.Prefetch(b), 5, 1, 2}, // c goes home
		{buffer.Prefetch(a), 5, 1, 2},
	} {
		r.Do(step.group)
		if s := r.Graph.Stats(); s.BytesUploaded != step.up*4*n || s.BytesDownloaded != step.down*4*n || s.Evictions != step.evicted {
			t.Fatalf("after step %d: %+v", i, s)
		}
	}
	r.Want(c, st.Count(n + 1)[1:]...)
}

func TestViewsThatBecomeAWholeStayOnTheDevice(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x, total := buffer.New[int32](r.Graph, 4*mebiInts), r.Ints(0)
		for i := range 3 {
			r.Submit(buffer.Fill(x.Slice(i*mebiInts, (i+1)*mebiInts), int32(i+1)))
		}
		r.Do(reduction.Sum(x, total))
		if s := r.Graph.Stats(); s.BytesUploaded+s.BytesDownloaded+s.Evictions != 0 {
			r.Errorf("stats: %+v", s)
		}
		r.Want(total, 6*mebiInts)
	})
}

func TestALargeCommandIsNotStarvedOfMemoryBySmallOnes(t *testing.T) {
	d, _ := st.Strict(t)
	r := st.NewRig(t, d, graph.DeviceMemory(1<<20), graph.Window(16, 0))
	small, large := r.Ints(0), buffer.New[int32](r.Graph, mebiInts)
	r.Submit(st.Update(small, 1, 1))
	e := r.Sibling().Event(buffer.Fill(large, 1))
	for waiting := true; waiting; {
		select {
		case <-e.Done():
			waiting = false
		default:
			r.OK(r.Ctx.Err())
			r.Submit(st.Update(small, 1, 1))
		}
	}
	r.OK(e.Err())
}

func TestNoEvictionWritesToMemoryThatWasDiscarded(t *testing.T) {
	d, _ := st.Strict(t)
	r := st.NewRig(t, d, graph.DeviceMemory(4096))
	for range 200 {
		data, other := make([]int32, 1024), buffer.New[int32](r.Graph, 1024)
		x := buffer.From(r.Graph, data)
		r.Submit(buffer.Fill(x, 1), buffer.Fill(other, 2))
		r.OK(x.Discard())
		clear(data)
		r.OK(errors.Join(r.Wait(), other.Close()))
		st.Equal(t, "the largest element", slices.Max(data), 0)
	}
}

// Here no buffer fits a device, so every view is a range of its own, and those that overlap drive each other out.
func TestRandomViewsOfBuffersLargerThanTheDevicesMatchASequentialRun(t *testing.T) {
	const n, most = 2000, 120
	rapid.Check(t, func(t *rapid.T) {
		number := func(lo, hi int) int { return rapid.IntRange(lo, hi).Draw(t, "number") }
		must := func(err error) {
			if t.Helper(); err != nil {
				t.Fatal(err)
			}
		}
		ctx, cancel := context.WithTimeout(context.Background(), st.Patience)
		defer cancel()
		limit := int64(rapid.SampledFrom([]int{8*most + 8, 3000, 6000, 20000}).Draw(t, "cap"))
		g, stricts := graph.New(graph.DeviceMemory(limit)), []*strict.Device{strict.New(strict.Align(4)), strict.New(strict.Align(4), asGPU)}
		defer func() { _ = g.Shutdown(ctx) }()
		var queues []*queue.Queue
		for _, d := range []driver.Device{stricts[0], stricts[0], stricts[1], nil} {
			on := device.Host()
			if d != nil {
				on = device.Device(port.NewDevice(d))
			}
			q, err := queue.New(g, on)
			must(err)
			queues = append(queues, q)
		}
		want, data := [2][]int32{st.Count(n), make([]int32, n)}, st.Count(n)
		all := [2]*st.Ints{buffer.From(g, data), buffer.New[int32](g, n)}

		for k := range int32(80) {
			to, length := number(0, 1), number(1, most)
			lo, from := number(0, n-length), number(0, n-length)
			dst, src := all[to].Slice(lo, lo+length), all[1-to].Slice(from, from+length)
			values, source := want[to][lo:lo+length], want[1-to][from:from+length]
			var group queue.Group
			switch number(0, 4) {
			case 0:
				group = buffer.Copy(dst, src)
				copy(values, source)
			case 1:
				group = buffer.Fill(dst, k)
				copy(values, slices.Repeat([]int32{k}, length))
			case 2:
				group = st.Add(dst, src)
				for i := range values {
					values[i] += source[i]
				}
			case 3:
				group = buffer.Fill(dst.Window(buffer.Box{Width: 1, Height: (length + 6) / 7, RowPitch: 7}), k)
				for i := 0; i < length; i += 7 {
					values[i] = k
				}
			default:
				got, err := dst.Load(ctx)
				if must(err); !slices.Equal(got, values) {
					t.Fatalf("read %v, want %v", got, values)
				}
				continue
			}
			must(queues[number(0, len(queues)-1)].Submit(group))
		}
		second, err := all[1].Load(ctx)
		if must(errors.Join(err, g.Shutdown(ctx), stricts[0].Check(), stricts[1].Check())); !slices.Equal(data, want[0]) || !slices.Equal(second, want[1]) {
			t.Fatal("the buffers differ in the end")
		}
		if s := g.Stats(); s.Live() != 0 || s.DeviceBytes != 0 || int64(stricts[0].Counts().PeakBytes) > limit {
			t.Fatalf("stats: %+v, and a peak of %d", s, stricts[0].Counts().PeakBytes)
		}
	})
}
