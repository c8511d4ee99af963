package buffer_test

import (
	"encoding/binary"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/raw"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

func TestEveryWriteOfAReadOnlyBufferIsRefused(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x, y := buffer.From(r.Graph, []int32{1, 2}, buffer.ReadOnly(), buffer.Name("weights")), r.Ints(10, 20)
		recording := r.Record(func(r *st.Rig) {
			r.Refuses(st.Update(x, 1, 1), graph.ErrInvalid, "read-only")
			r.Submit(st.Update(y, 1, 1))
		})
		for _, group := range []queue.Group{
			st.Update(x, 1, 1), st.Spoil(x.Slice(1, 2)), buffer.Copy(x, y), buffer.Fill(buffer.As[byte](x), 0),
			buffer.Fill(x.Window(buffer.Box{Width: 1, Height: 2}), 0), reduction.Sum(y, x.Slice(0, 1)), recording.Replay(buffer.Rebind(y, x)),
		} {
			r.Refuses(group, graph.ErrInvalid, "weights", "read-only")
		}
		_, err := x.HostOverwrite(r.Ctx)
		r.Is(err, graph.ErrInvalid, "read-only")
		r.Do(st.Add(y, x))
		r.Want(y, 11, 22)
	})
}

func TestReadOnlyMemoryIsNeverCopiedOnTheHostNorUsedAfterItsClose(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		data, y := []int32{1, 2}, r.Ints(0, 0)
		x := buffer.From(r.Graph, data, buffer.ReadOnly())
		recording := r.Record(func(r *st.Rig) { r.Submit(st.Add(y, x)) })
		a, err := x.HostRead(r.Ctx)
		r.OK(err)
		st.Equal(r, "the address", &a.Slice()[0], &data[0])
		a.Release()
		r.Submit(recording.Replay())
		r.OK(x.Discard())
		clear(data)
		r.Refuses(recording.Replay(), graph.ErrClosed, "given back")
		r.Do(recording.Replay(buffer.Rebind(x, r.Ints(10, 10))))
		r.Want(y, 11, 12)
	})
}

func TestPrefetchMovesWhatLaterCommandsWould(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x := r.Ints(1, 2, 3, 4)
		r.Do(buffer.Prefetch(x.Slice(1, 3)), buffer.Prefetch(x.Slice(0, 0)))
		before := r.Graph.Stats().BytesUploaded
		r.Do(st.Update(x.Slice(1, 3), 1, 5))
		r.On(device.Host()).Do(buffer.Prefetch(x))
		if s := r.Graph.Stats(); !r.OnHost() && (before != 8 || s.BytesUploaded != 8 || s.BytesDownloaded != 8) {
			r.Errorf("%d bytes were uploaded at first; then: %+v", before, s)
		}
		r.Want(x, 1, 7, 8, 4)
		r.Refuses(buffer.Prefetch[int32](nil), graph.ErrInvalid)
	})
}

func TestAViewAsAnotherTypeSharesItsBytesAndTheirOrder(t *testing.T) {
	for name, limit := range map[string]int64{"whole": 0, "in ranges": 1024} {
		t.Run(name, func(t *testing.T) {
			st.OnDevices(t, func(r *st.Rig) {
				bytes, total := buffer.New[byte](r.Graph, 4000), r.Ints(0)
				words := buffer.As[int32](bytes.Slice(8, 408))
				r.Submit(buffer.Fill(bytes.Slice(3, 501), 1), reduction.Sum(words, total), st.Update(words.Slice(0, 1), 0, 7))
				r.Want(total, 100*0x01010101)
				got, err := bytes.Slice(8, 12).Load(r.Ctx)
				r.OK(err)
				st.Equal(r, "the first word", binary.NativeEndian.Uint32(got), 7)
				r.OK(bytes.Close())
				r.Refuses(st.Update(words, 1, 1), graph.ErrClosed)
			}, graph.DeviceMemory(limit))
		})
	}
}

func TestATypeThatDoesNotFitIsRefused(t *testing.T) {
	r := st.NewRig(t, device.Host())
	bytes := buffer.New[byte](r.Graph, 16)
	r.Is(buffer.As[int32](bytes.Slice(0, 6)).Err(), graph.ErrInvalid, "whole elements")
	r.Is(buffer.As[int32](bytes.Slice(2, 6)).Err(), graph.ErrInvalid, "whole elements")
	r.Is(buffer.As[*int](bytes).Err(), graph.ErrInvalid, "pointer")
	r.Is(buffer.As[struct{}](bytes).Err(), graph.ErrInvalid)
	r.Is(buffer.As[int32, byte](nil).Err(), graph.ErrInvalid)
	r.Is(buffer.As[int32](buffer.From(r.Graph, raw.Alloc(16)[1:9])).Err(), graph.ErrInvalid, "not aligned")
}
