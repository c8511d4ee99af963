package graph_test

import (
	"context"
	"math"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

// call is the same kernel, whatever f does.
func call(f func()) queue.Group {
	return func(h *queue.Handler) { h.SingleTask(func() { f() }) }
}

// updating returns group with an access to x.
func updating(x *st.Ints, group queue.Group) queue.Group {
	return func(h *queue.Handler) { x.ReadWrite(h); group(h) }
}

// spinUntil stands for a kernel that computes for a long time.
func spinUntil(r *st.Rig, done func() bool) {
	for ; !done(); runtime.Gosched() {
		if r.Ctx.Err() != nil {
			r.Error("a kernel was kept waiting")
			return
		}
	}
}

func TestNeitherSubmitNorAWaitRunsAKernelThatHasBeenCheap(t *testing.T) {
	r := st.NewRig(t, device.Host())
	for range 5000 {
		r.Do(call(func() {}))
	}
	var returned atomic.Bool
	r.Submit(call(func() { spinUntil(r, returned.Load) }))
	r.Is(r.Queue.Wait(r.Briefly()), context.DeadlineExceeded)
	returned.Store(true)
	r.OK(r.Wait())
}

func TestAHeavyLaunchAmongLightOnesGetsEveryWorker(t *testing.T) {
	const workers = 4
	r := st.NewRig(t, device.Host(), graph.Workers(workers))
	launch := func(each func()) queue.Group {
		return func(h *queue.Handler) { h.ParallelFor(queue.Range1(workers), func(queue.Chunk) { each() }) }
	}
	for range 20 {
		for range 100 {
			r.Do(launch(func() {}))
		}
		var arrived atomic.Int32
		r.Do(launch(func() {
			arrived.Add(1)
			spinUntil(r, func() bool { return arrived.Load() == workers })
		}))
	}
}

func TestKernelsThatBecomeReadyTogetherRunTogether(t *testing.T) {
	r := st.NewRig(t, device.Host(), graph.Workers(3))
	for range 50 {
		var arrived atomic.Int32
		gate := r.Gate()
		meet := gate.Before(call(func() {
			arrived.Add(1)
			spinUntil(r, func() bool { return arrived.Load() == 3 })
		}))
		r.Submit(meet, meet, meet)
		gate.Open()
		r.OK(r.Wait())
	}
}

func TestALongKernelHoldsUpNothingThatItsPredecessorHasMadeReady(t *testing.T) {
	r := st.NewRig(t, device.Host(), graph.Workers(2))
	x := r.Ints(0)
	reading := func(group queue.Group) queue.Group { return func(h *queue.Handler) { x.Read(h); group(h) } }
	for range 50 {
		var task, waiter atomic.Bool
		gate := r.Gate(x)
		first := r.Event(updating(x, call(func() {})))
		r.Submit(
			reading(call(func() { spinUntil(r, func() bool { return task.Load() && waiter.Load() }) })),
			reading(st.Task(func(context.Context) error { task.Store(true); return nil })))
		gate.Open()
		r.Finishes(first)
		waiter.Store(true)
		r.OK(r.Wait())
	}
}

func TestAKernelThatFailsInAnyWayStopsOnlyItsDependents(t *testing.T) {
	chunks := queue.Range1(1000)
	for name, c := range map[string]struct {
		group queue.Group
		want  error
	}{
		"panic": {call(func() { panic("boom") }), graph.ErrPanic},
		"exit":  {call(runtime.Goexit), graph.ErrPanic},
		"error": {func(h *queue.Handler) { h.TrySingleTask(func() error { return st.ErrBoom }) }, st.ErrBoom},
		"every chunk exits": {func(h *queue.Handler) {
			h.ParallelFor(chunks, func(queue.Chunk) { runtime.Goexit() })
		}, graph.ErrPanic},
		"the last chunk has an error": {func(h *queue.Handler) {
			h.TryParallelFor(chunks, func(c queue.Chunk) error {
				if c.Hi == 1000 {
					return st.ErrBoom
				}
				return nil
			})
		}, st.ErrBoom},
	} {
		t.Run(name, func(t *testing.T) {
			for _, workers := range []int{1, 2, 8, 64} {
				r := st.NewRig(t, device.Host(), graph.Workers(workers))
				x := r.Ints(0)
				var dependents, others atomic.Int32
				dependent, other := updating(x, call(func() { dependents.Add(1) })), call(func() { others.Add(1) })
				r.Submit(dependent, other, st.Named("failing", updating(x, c.group)), other, dependent, other, dependent)
				r.Is(r.Wait(), c.want, "failing")
				st.Equal(t, "dependents and others that ran", [2]int32{dependents.Load(), others.Load()}, [2]int32{1, 3})
				r.Do(buffer.Fill(x, 2))
				r.Want(x, 2)
			}
		})
	}
}

func TestNoMoreKernelsRunAtOnceThanThereAreWorkers(t *testing.T) {
	r := st.NewRig(t, device.Host(), graph.Workers(2))
	var running, excess, items atomic.Int64
	for range 2000 {
		r.Submit(func(h *queue.Handler) {
			h.ParallelFor(queue.Range1(16), func(c queue.Chunk) {
				if running.Add(1) > 2 {
					excess.Add(1)
				}
				runtime.Gosched()
				items.Add(int64(c.Hi - c.Lo))
				running.Add(-1)
			})
		})
	}
	r.OK(r.Wait())
	st.Equal(t, "chunks too many at once", excess.Load(), 0)
	st.Equal(t, "items", items.Load(), 2000*16)
}

func TestAKernelIsNotRunningUntilAWorkerStartsIt(t *testing.T) {
	r := st.NewRig(t, device.Host(), graph.Workers(1))
	x := r.Ints(1)
	var second *event.Event
	var seen event.Status
	gate := r.Gate(x)
	r.Submit(updating(x, call(func() { seen = second.Status() })))
	second = r.Event(updating(x, call(func() {})))
	gate.Open()
	r.OK(r.Wait())
	st.Equal(t, "status", seen, event.Submitted)
}

func TestTheLargestOptionsWork(t *testing.T) {
	r := st.NewRig(t, device.Host(), graph.Workers(math.MaxInt), graph.Window(math.MaxInt, math.MaxInt64))
	x := r.Ints(st.Count(5000)...)
	r.Do(st.Update(x, 0, 7))
	r.Want(x.Slice(4999, 5000), 7)
}

func TestAGraphWorksUnderAFakeClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := st.NewRig(t, device.Host(), graph.Window(4, 0))
		x, began := r.Ints(0, 0), time.Now()
		r.Submit(updating(x, st.Task(func(context.Context) error { time.Sleep(10 * time.Second); return nil })))
		for range 100 {
			r.Submit(st.Update(x, 1, 1))
		}
		r.Want(x, 100, 100)
		st.Equal(t, "time taken", time.Since(began), 10*time.Second)
	})
}
