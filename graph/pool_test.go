package graph_test

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

// call is one kernel, as far as the pool's estimates go, whatever f does.
//
//go:noinline
func call(f func()) queue.Group {
	return func(h *queue.Handler) { h.SingleTask(func() { f() }) }
}

// inOneBatch teaches the pool that call is cheap, and then makes the groups ready at
// the same moment, so that one runner is likely to claim them all.
func inOneBatch(t *testing.T, q *queue.Queue, groups ...queue.Group) {
	t.Helper()
	for range 200 {
		sluicetest.Submit(t, q, call(func() {}))
	}
	if err := q.Wait(t.Context()); err != nil {
		t.Fatal(err)
	}
	gate, open := q.Graph().NewUserEvent()
	defer gate.Release()
	sluicetest.Submit(t, q, func(h *queue.Handler) { h.DependsOn(gate); queue.Barrier()(h) })
	sluicetest.Submit(t, q, groups...)
	open(nil)
}

// spinUntil stands for a kernel that takes far longer than it used to.
func spinUntil(t *testing.T, done func() bool) {
	for start := time.Now(); !done(); runtime.Gosched() {
		if time.Since(start) > 30*time.Second {
			t.Error("a kernel was kept from an idle worker")
			return
		}
	}
}

func TestAStalledBatchGivesUpItsOtherKernels(t *testing.T) {
	for range 50 {
		q := sluicetest.Queue(t, sluicetest.Graph(t, graph.Workers(3)), device.Host())
		var arrived atomic.Int32
		meet := call(func() {
			arrived.Add(1)
			spinUntil(t, func() bool { return arrived.Load() == 3 })
		})
		inOneBatch(t, q, meet, meet, meet)
		if err := q.Wait(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAStalledBatchCompletesWhatItHasRun(t *testing.T) {
	for range 50 {
		g := sluicetest.Graph(t, graph.Workers(2))
		q, x := sluicetest.Queue(t, g, device.Host()), buffer.New[int](g, 1)
		var seen atomic.Bool
		inOneBatch(t, q,
			func(h *queue.Handler) { x.Write(h); call(func() {})(h) },
			call(func() { spinUntil(t, seen.Load) }),
			func(h *queue.Handler) {
				x.Read(h)
				h.HostTask(func(context.Context) error { seen.Store(true); return nil })
			})
		if err := q.Wait(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAFailureInABatchStopsOnlyItsDependents(t *testing.T) {
	for name, fail := range map[string]func(){"panic": func() { panic("boom") }, "exit": runtime.Goexit} {
		t.Run(name, func(t *testing.T) {
			g := sluicetest.Graph(t, graph.Workers(1))
			q, x := sluicetest.Queue(t, g, device.Host()), buffer.New[int](g, 1)
			var dependents, others atomic.Int32
			chained := func(f func()) queue.Group { return func(h *queue.Handler) { x.ReadWrite(h); call(f)(h) } }
			dependent, other := chained(func() { dependents.Add(1) }), call(func() { others.Add(1) })
			inOneBatch(t, q, dependent, other, chained(fail), other, dependent, other, dependent)

			// A wait could help, and be the goroutine that exits.
			last, err := q.SubmitEvent(queue.Barrier())
			if err != nil {
				t.Fatal(err)
			}
			defer last.Release()
			<-last.Done()
			if err := q.Wait(t.Context()); !errors.Is(err, graph.ErrPanic) {
				t.Errorf("got %v, want a panic", err)
			}
			if dependents.Load() != 1 || others.Load() != 3 {
				t.Errorf("%d dependents and %d others ran, want 1 and 3", dependents.Load(), others.Load())
			}
		})
	}
}

func TestNoMoreKernelsRunAtOnceThanThereAreWorkers(t *testing.T) {
	q := sluicetest.Queue(t, sluicetest.Graph(t, graph.Workers(2)), device.Host())
	var running, excess, items atomic.Int64
	for range 2000 {
		sluicetest.Submit(t, q, func(h *queue.Handler) {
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
	if err := q.Wait(t.Context()); err != nil || excess.Load() != 0 || items.Load() != 2000*16 {
		t.Errorf("error %v, %d chunks too many at once, %d items", err, excess.Load(), items.Load())
	}
}

func TestAKernelThatEndsAWaitersGoroutineLeavesTheGraphWhole(t *testing.T) {
	for range 50 {
		r := sluicetest.NewRig(t, device.Host(), graph.Workers(1))
		x, ended := r.Ints(1), make(chan struct{})
		inOneBatch(t, r.Queue)
		go func() {
			defer close(ended)
			if r.Queue.Submit(func(h *queue.Handler) { x.Write(h); call(runtime.Goexit)(h) }) == nil {
				_, _ = x.Load(r.Ctx) // which may or may not be the one to run it
			}
		}()
		r.Receives(ended)
		r.Is(r.Wait(), graph.ErrPanic)
		r.Do(buffer.Fill(x, 2))
		r.Want(x, 2)
		r.OK(x.Close())
	}
}

func TestAWaiterRunsNoKernelThatCameAfterWhatItWaitsFor(t *testing.T) {
	for range 50 {
		r := sluicetest.NewRig(t, device.Host(), graph.Workers(2))
		x := r.Ints(1)
		var returned atomic.Bool
		inOneBatch(t, r.Queue)
		first := r.Event(func(h *queue.Handler) { x.Write(h); call(func() {})(h) })
		r.Submit(func(h *queue.Handler) { x.Read(h); call(func() { spinUntil(t, returned.Load) })(h) })
		r.Finishes(first)
		returned.Store(true)
		r.OK(r.Wait())
	}
}

func TestAKernelIsNotRunningWhileItOnlyWaitsInABatch(t *testing.T) {
	for range 50 {
		r := sluicetest.NewRig(t, device.Host(), graph.Workers(1))
		x := r.Ints(1)
		var second *event.Event
		var seen event.Status
		inOneBatch(t, r.Queue)
		gate := r.Gate(x)
		r.Submit(func(h *queue.Handler) { x.Write(h); call(func() { seen = second.Status() })(h) })
		second = r.Event(func(h *queue.Handler) { x.Read(h); call(func() {})(h) })
		gate.Open()
		r.OK(r.Wait())
		sluicetest.Equal(t, "status", seen, event.Submitted)
	}
}
