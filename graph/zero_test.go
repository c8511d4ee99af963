package graph_test

import (
	"context"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

func TestNilAndZeroGraphsGiveErrors(t *testing.T) {
	r := st.NewRig(t, device.Host(), graph.Option{}, graph.Cleanup(nil), graph.Workers(-1), graph.Window(-1, -1), graph.Trace(nil), graph.DOT(nil))
	for _, g := range []*graph.Graph{nil, {}} {
		_, err := queue.New(g, device.Host())
		e, set := g.NewUserEvent()
		set(nil)
		for _, err := range []error{
			err, g.Wait(r.Ctx), g.Close(), g.Shutdown(r.Ctx), e.Wait(r.Ctx), r.Queue.Submit(st.After(e, st.Nothing)),
			buffer.New[int32](g, 1).Err(), buffer.Clone(g, []int32{1}).Err(), buffer.NewImage[uint8](g, 1, 1).Err(),
		} {
			r.Is(err, graph.ErrInvalid, "graph.New")
		}
		e.Release()
		st.Equal(t, "stats", g.Stats(), graph.Stats{})
	}
	r.Do(st.Update(r.Ints(1), 1, 1))
}

func TestNilContextIsAnError(t *testing.T) {
	r := st.NewRig(t, device.Host()).Sibling(queue.Profiling())
	var ctx context.Context
	e := r.Event(st.Nothing)
	_, load := r.Ints(1).Load(ctx)
	_, times := e.Times(ctx)
	for _, err := range []error{load, times, e.Wait(ctx), r.Queue.Wait(ctx), r.Graph.Wait(ctx), r.Graph.Shutdown(ctx)} {
		r.Is(err, graph.ErrInvalid, "context")
	}
}
