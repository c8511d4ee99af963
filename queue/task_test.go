package queue_test

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

func TestHostTaskSeesAndChangesCurrentData(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x, y := r.Ints(1, 2), buffer.New[int32](r.Graph, 2)
		r.Submit(st.Update(x, 10, 0), func(h *queue.Handler) {
			in, out := x.Read(h), y.Write(h)
			h.HostTask(func(context.Context) error {
				out.Slice()[1] += in.Slice()[0] + in.Slice()[1]
				return nil
			})
		}, st.Add(x, y))
		r.Want(x, 10, 50)
	})
}

func TestSubmitDoesNotWaitForAHostTask(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		var mu sync.Mutex
		ran := 0
		task := st.Task(func(context.Context) error {
			mu.Lock()
			defer mu.Unlock()
			ran++
			return nil
		})
		x := r.Ints(0)
		mu.Lock()
		r.Submit(st.After(r.Event(task), st.Update(x, 0, 1)))
		mu.Unlock()
		r.Want(x, 1)

		r.Together(4, func(int) (err error) {
			for i := 0; i < 100 && err == nil; i++ {
				err = r.Queue.Submit(st.Update(x, 1, 1))
				mu.Lock()
				err = errors.Join(err, r.Queue.Submit(task), r.Queue.Submit(task))
				mu.Unlock()
				err = errors.Join(err, r.Wait())
			}
			return err
		})
		st.Equal(r, "tasks", ran, 801)
		r.Want(x, 401)
	})
}

func TestBlockedHostTasksUseUpNothing(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		meet := r.Rendezvous(65)
		for range 64 {
			r.Submit(st.Task(meet))
		}
		r.Do(st.After(r.Event(buffer.Fill(r.Ints(0), 1)), st.Task(meet)))
	}, graph.Workers(1))
}

func TestHostTaskRunsOnNoStackOfTheProgram(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		var stack string
		r.Do(st.Task(func(context.Context) error { stack = string(debug.Stack()); return nil }))
		if stack == "" || strings.Contains(stack, "testing.tRunner") {
			r.Errorf("the task ran on:\n%s", stack)
		}
	})
}

func TestHostTaskMaySubmitAndWait(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x := r.Ints(0)
		var descend func(depth int) func(context.Context) error
		descend = func(depth int) func(context.Context) error {
			return func(ctx context.Context) error {
				q, err := queue.New(r.Graph, r.Queue.Device())
				if err != nil {
					return err
				}
				if err = q.Submit(st.Update(x, 1, 1)); depth > 1 {
					err = errors.Join(err, q.Submit(st.Task(descend(depth-1))))
				}
				return errors.Join(err, q.Wait(ctx), q.Close())
			}
		}
		r.Do(st.Task(descend(100)))
		r.Want(x, 100)
	}, graph.Window(64, 0))
}

func TestNativeTaskGetsHandlesAndIsOrdered(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(1, 2, 3)
		var handles []uintptr
		var offset int
		native := func(h *queue.Handler) {
			in := x.Slice(2, 3).Read(h)
			h.NativeTask(func(n queue.Native) error {
				var mem uintptr
				mem, offset = in.Native(n)
				handles = []uintptr{n.Context(), n.Device(), n.Queue(), mem}
				return nil
			})
		}
		if r.OnHost() || r.Queue.Device().String() == "strict" || st.IsCUDA(r.Queue.Device()) {
			r.Refuses(native, device.ErrUnsupported, "OpenCL")
			return
		}
		gate := r.Gate(x)
		e := r.Event(native)
		r.Held(e)
		gate.Open()
		r.Finishes(e)
		st.Equal(r, "offset", offset, 2)
		st.Equal(r, "all handles are set", len(handles) == 4 && !slices.Contains(handles, 0), true)

		run := func(task func(queue.Native) error) error {
			r.Submit(func(h *queue.Handler) { h.NativeTask(task) })
			return r.Wait()
		}
		r.Is(run(func(queue.Native) error { return st.ErrBoom }), st.ErrBoom)
		r.Is(run(func(queue.Native) error { panic("oh") }), graph.ErrPanic)
		r.Is(run(func(queue.Native) error { runtime.Goexit(); return nil }), graph.ErrPanic)
		r.Do(buffer.Fill(x, 4))
		r.Want(x, 4, 4, 4)
	})
}
