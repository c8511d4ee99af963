package graph_test

import (
	"io"
	"runtime"
	"sync/atomic"
	"testing"
	"weak"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/stream"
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

func TestFinishedSubgraphFreesAtAWaitAllThatHasFinished(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x, y := r.Ints(0), r.Ints(0)
		r.Submit(st.Update(x, 1, 1), st.Update(y, 1, 1), st.Update(x, 1, 1))
		last := r.Event(st.Update(x, 1, 1))
		after, aside := r.Event(st.Update(x, 1, 1)), r.Event(st.Update(y, 1, 1))
		r.Receives(after.Done())
		r.Receives(aside.Done())
		gate := r.Gate(x)
		st.Equal(r, "nodes before any wait", r.Graph.Stats().Nodes, 7)
		r.Finishes(last)
		st.Equal(r, "nodes after a wait for one event", r.Graph.Stats().Nodes, 1)
		gate.Open()
		r.OK(r.Graph.Wait(r.Ctx))
		st.Equal(r, "nodes after a wait for all", r.Graph.Stats().Nodes, 0)
	}, graph.Cleanup(cleanup.FinishedSubgraph()))
}

func TestFinishedWorkKeepsNoMemory(t *testing.T) {
	const side, few = 512, 2 << 20 // a window of nodes may stay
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

func TestABacklogThatEndsInAnyWaitLeavesNoMemory(t *testing.T) {
	for name, wait := range map[string]func(*st.Rig, *st.Ints, *event.Event){
		"for an event": func(r *st.Rig, _ *st.Ints, last *event.Event) { r.Finishes(last) },
		"in Load":      func(r *st.Rig, x *st.Ints, _ *event.Event) { r.Want(x, 30_001) },
	} {
		t.Run(name, func(t *testing.T) {
			r := st.NewRig(t, device.Host(), graph.Window(1<<20, 0), graph.Workers(2))
			x, before := r.Ints(0), st.Heap()
			gate := r.Gate(x)
			for range 30_000 {
				r.Submit(st.Update(x, 1, 1))
			}
			last := r.Event(st.Update(x, 1, 1))
			gate.Open()
			wait(r, x, last)
			st.Heap() // which empties the pools
			if kept := st.Heap() - before; kept > 4<<20 {
				t.Errorf("%d bytes stay", kept)
			}
		})
	}
}

func TestADrainIsNotHeldUpByAnotherQueuesWork(t *testing.T) {
	r := st.NewRig(t, device.Host(), graph.Cleanup(cleanup.FinishBeforeRelease()))
	var stop atomic.Bool
	defer stop.Store(true)
	r.Sibling().Submit(call(func() {
		for !stop.Load() && r.Ctx.Err() == nil {
			runtime.Gosched()
		}
	}))
	later, set := r.Graph.NewUserEvent()
	defer later.Release()
	defer set(nil)
	r.Submit(st.After(later, st.Say(stream.New(io.Discard), r.Ints(0))))
	r.OK(r.Ctx.Err())
}
