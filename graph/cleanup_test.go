package graph_test

import (
	"runtime"
	"testing"
	"weak"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

// isGone returns a function that reports whether the garbage collector has taken *p.
func isGone[T any](p *T) func() bool {
	pointer := weak.Make(p)
	return func() bool {
		runtime.GC()
		return pointer.Value() == nil
	}
}

// capturing returns a native task whose closure holds some memory, and a test of whether that is gone.
func capturing(x *st.Ints) (group queue.Group, gone func() bool) {
	captured := new([1024]byte)
	return func(h *queue.Handler) {
		x.ReadWrite(h)
		h.NativeTask(func(queue.Native) error { captured[0]++; return nil })
	}, isGone(captured)
}

func TestANodeLetsGoOfItsClosureWhileTheDeviceIsStillBusy(t *testing.T) {
	d, control := st.Strict(t, func(info *driver.Info) { info.RunsGo = false })
	r := st.NewRig(t, d)
	x := r.Ints(0)
	r.Do(buffer.Fill(x, 1))
	control.Pause()
	defer control.Resume()
	group, gone := capturing(x)
	r.Submit(buffer.Fill(x, 2), group)
	r.Eventually("no node is left", func() bool { return r.Graph.Stats().Nodes == 0 })
	r.Eventually("the closure is gone", gone)
	st.Equal(t, "commands in flight", r.Graph.Stats().InFlight, 2)
}

func TestFinishedSubgraphFreesWhatTheAwaitedCommandDependedOn(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x, y := r.Ints(0), r.Ints(0)
		r.Submit(st.Update(x, 1, 1), st.Update(y, 1, 1), st.Update(x, 1, 1))
		last := r.Event(st.Update(x, 1, 1))
		r.Submit(st.Update(x, 1, 1))
		r.Eventually("all are complete", func() bool { return r.Graph.Stats().InFlight == 0 })
		st.Equal(r, "nodes before any wait", r.Graph.Stats().Nodes, 5)
		r.Finishes(last)
		st.Equal(r, "nodes that it did not depend on", r.Graph.Stats().Nodes, 2)
		r.OK(r.Wait())
		st.Equal(r, "nodes after a wait for all", r.Graph.Stats().Nodes, 0)
	}, graph.Cleanup(cleanup.FinishedSubgraph()))
}

func TestFinishedWorkKeepsNoMemory(t *testing.T) {
	const side, few = 512, 1 << 20
	for name, work := range map[string]func(r *st.Rig, x *st.Ints){
		"reads of different views, with events": func(r *st.Rig, x *st.Ints) {
			for i := range 30_000 {
				e, err := r.Queue.SubmitEvent(func(h *queue.Handler) { x.Slice(i, 2*i).Read(h) })
				r.OK(err)
				e.Release()
			}
		},
		"a task on each column": func(r *st.Rig, x *st.Ints) {
			for i := range side {
				column := x.Window(buffer.Box{X: i, Width: 1, Height: 4 * side, RowPitch: side})
				r.Submit(func(h *queue.Handler) { column.Write(h); call(func() {})(h) })
			}
		},
		"a backlog of views": func(r *st.Rig, x *st.Ints) {
			e, set := r.Graph.NewUserEvent()
			defer e.Release()
			defer set(nil)
			for i := range 30_000 {
				r.Submit(st.After(e, buffer.Fill(x.Slice(i, i+1), 1)))
			}
		},
		"closed queues": func(r *st.Rig, x *st.Ints) {
			for range 10_000 {
				own := r.Sibling()
				own.Submit(buffer.Fill(x.Slice(0, 1), 1))
				r.OK(own.Queue.Close())
			}
		},
	} {
		r := st.NewRig(t, device.Host())
		x := buffer.New[int32](r.Graph, 4*side*side)
		r.Do(buffer.Fill(x, 0))
		before := st.Heap()
		work(r, x)
		r.OK(r.Graph.Wait(r.Ctx))
		if grown := st.Heap() - before; grown > few {
			t.Errorf("%s: the heap has grown by %d bytes", name, grown)
		}
		runtime.KeepAlive(x)
	}
}
