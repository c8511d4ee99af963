package buffer_test

import (
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

func TestBuffersOverTheSameMemoryMayOnlyBeRead(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		data, sum := st.Count(4), r.Ints(0, 0, 0)
		left, right := buffer.From(r.Graph, data[:3]), buffer.From(r.Graph, data[1:])
		r.Do(st.Add(sum, left), st.Add(sum, right))
		r.Want(sum, 1, 3, 5)

		r.Refuses(buffer.Fill(left, 7), graph.ErrInvalid, "same memory")
		_, err := right.HostReadWrite(r.Ctx)
		r.Is(err, graph.ErrInvalid, "same memory")

		r.OK(right.Close())
		r.Do(buffer.Fill(left, 7))
		r.Is(buffer.From(r.Graph, data).Err(), graph.ErrInvalid, "same memory")
		r.Is(buffer.From(st.Graph(r), data[2:]).Err(), graph.ErrInvalid, "same memory")
		r.OK(left.Close())
		r.Want(buffer.From(r.Graph, data), 7, 7, 7, 3)
	})
}

func TestARefusedCommandHasWrittenNoneOfItsBuffers(t *testing.T) {
	r := st.NewRig(t, device.Host())
	own, shared := make([]int32, 4), make([]int32, 4)
	x, y := buffer.From(r.Graph, own), buffer.From(r.Graph, shared)
	r.OK(buffer.From(r.Graph, shared).Err())
	r.Refuses(func(h *queue.Handler) { x.Write(h); y.Write(h) }, graph.ErrInvalid, "same memory")
	r.OK(buffer.From(r.Graph, own).Err())
}
