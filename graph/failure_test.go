package graph_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/stream"
)

func TestFailureSkipsItsDependentsAndNothingElse(t *testing.T) {
	endings := []struct {
		end  func() error
		want error
	}{
		{func() error { return st.ErrBoom }, st.ErrBoom},
		{func() error { panic(st.ErrBoom) }, graph.ErrPanic},
		{func() error { runtime.Goexit(); return nil }, graph.ErrPanic},
	}
	st.OnQueues(t, func(r *st.Rig) {
		for _, ending := range endings {
			x, y, unrelated := r.Ints(1), r.Ints(0), r.Ints(0)
			gate := r.Gate(x)
			failed := r.Event(func(h *queue.Handler) {
				h.Name("culprit")
				x.Write(h)
				h.HostTask(func(context.Context) error { return ending.end() })
			})
			before := r.Event(buffer.Copy(y, x))
			gate.Open()
			r.Receives(failed.Done())
			after := r.Event(st.After(failed, st.Nothing))
			r.Submit(queue.Barrier(), buffer.Fill(unrelated, 7))

			err := r.Wait()
			r.Is(err, ending.want)
			st.Equal(r, "reports", strings.Count(err.Error(), `"culprit" failed`), 1)
			r.Is(failed.Err(), ending.want, "culprit")
			for _, e := range []*event.Event{before, after} {
				r.Is(e.Err(), graph.ErrSkipped)
				r.Is(e.Err(), ending.want, "culprit")
			}
			r.OK(errors.Join(r.Wait(), r.Graph.Wait(r.Ctx)))
			r.Want(unrelated, 7)
			r.Do(buffer.Fill(x, 2), buffer.Copy(y, x))
			r.Want(y, 2)
		}
	})
}

func TestKernelThatPanicsFailsItsCommand(t *testing.T) {
	r := st.NewRig(t, device.Host(), graph.Workers(2))
	for _, items := range []int{1, 100_000} {
		x := r.Ints(1)
		r.Submit(func(h *queue.Handler) {
			w := x.Write(h)
			h.ParallelFor(queue.Range1(items), func(c queue.Chunk) { w.Slice()[c.Hi] = 0 })
		})
		err := r.Wait()
		r.Is(err, graph.ErrPanic, "failure_test.go")
		r.Is(err, kernel.ErrIndex)
		_, err = x.Load(r.Ctx)
		r.Is(err, kernel.ErrIndex)
		r.Do(st.Update(r.Ints(1), 1, 1))
	}
}

func TestFailureOutlivesItsQueueAndIsReportedOnce(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		for _, report := range []func(*graph.Graph) error{
			func(g *graph.Graph) error { return g.Wait(r.Ctx) },
			(*graph.Graph).Close,
		} {
			doomed := r.Sibling()
			gate := doomed.GateWith(st.Nothing)
			r.OK(doomed.Queue.Close())
			gate.Fail(st.ErrBoom)
			r.Receives(gate.Event.Done())
			r.Is(gate.Event.Err(), st.ErrBoom)
			gate.Event.Release()
			r.OK(r.Wait()) // it is not this queue's
			r.Is(report(r.Graph), st.ErrBoom, "gate")
			r.OK(report(r.Graph))
		}
	})
}

func TestQueueReportsThatAnotherQueuesFailureStoppedItsWork(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x, other := r.Ints(1), r.Sibling()
		other.Submit(st.Spoil(x))
		r.Submit(buffer.Copy(r.Ints(0), x), buffer.Copy(r.Ints(0), x))
		err := r.Wait()
		r.Is(err, graph.ErrSkipped, "spoil")
		st.Equal(r, "reports", strings.Count(err.Error(), "boom"), 1)
		r.OK(errors.Join(r.Wait(), r.Graph.Wait(r.Ctx)))
	})
}

func TestFailureMarksOnlyWhatTheCommandWasToWrite(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x, input := r.Ints(0, 1, 2, 3, 4, 5), r.Ints(9)
		spoiled := func(lo, hi int) {
			r.Helper()
			_, err := x.Slice(lo, hi).Load(r.Ctx)
			r.Is(err, st.ErrBoom)
		}
		r.Submit(func(h *queue.Handler) { input.Read(h); st.Spoil(x.Slice(1, 5))(h) })
		r.Is(r.Wait(), st.ErrBoom)
		r.Want(input, 9)
		r.Want(x.Slice(0, 1), 0)
		r.Do(buffer.Copy(input, x.Slice(5, 6)))
		spoiled(0, 2)

		r.Do(buffer.Fill(x.Slice(2, 4), 7))
		r.Want(x.Slice(2, 4), 7, 7)
		spoiled(1, 2)
		spoiled(4, 5)

		// Writing some of a range does not mend it, and being stopped by it is news.
		r.Submit(func(h *queue.Handler) { x.Write(h) })
		r.Is(r.Wait(), graph.ErrSkipped, "boom")
		spoiled(1, 2)

		r.Do(buffer.Fill(x.Slice(1, 2), 8))
		a, err := x.Slice(4, 5).HostOverwrite(r.Ctx)
		r.OK(err)
		a.Slice()[0] = 6
		a.Release()
		r.Want(x, 0, 8, 7, 7, 6, 5)
	})
}

func TestReportingAFailureClearsTheMarksOfCommandsThatNeverStarted(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x, y, z := r.Ints(1), r.Ints(2), r.Ints(3)
		r.Submit(st.Spoil(x), buffer.Copy(y, x), buffer.Copy(z, y))
		_, err := z.Load(r.Ctx)
		r.Is(err, st.ErrBoom)
		r.Is(r.Wait(), st.ErrBoom)
		r.Want(y, 2)
		r.Want(z, 3)
		r.Do(buffer.Copy(z, y))
		r.Want(z, 2)
		_, err = x.Load(r.Ctx)
		r.Is(err, st.ErrBoom)
	})
}

func TestCommandSubmittedBeforeTheReportIsStillSkipped(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x, y, z := r.Ints(1), r.Ints(2), r.Ints(3)
		gate := r.Gate()
		r.Submit(st.Spoil(x), buffer.Copy(y, x))
		late := r.Sibling().Event(gate.Before(buffer.Copy(z, y)))
		r.Is(r.Wait(), st.ErrBoom)
		gate.Open()
		r.Is(late.Wait(r.Ctx), graph.ErrSkipped, "boom")
		r.Want(z, 3)
	})
}

func TestCommandAlreadyWithTheDriverFailsLikeItsDependency(t *testing.T) {
	d, control := st.Strict(t)
	r := st.NewRig(t, d)
	x, y, free := r.Ints(1), r.Ints(2), r.Ints(3)
	r.Do(st.Add(y, x), st.Add(free, x))
	control.Pause()
	defer control.Resume()
	r.Submit(func(h *queue.Handler) { st.LaunchUpdate(h, 2, x.ReadWrite(h), 1, 1) }) // past the end
	dependent := r.Event(st.Add(y, x))
	r.Submit(st.Update(free, 1, 1))
	r.Eventually("all are enqueued", func() bool { return r.Graph.Stats().Nodes == 0 })
	control.Resume()
	r.Is(r.Wait(), kernel.ErrIndex)
	r.Is(dependent.Err(), kernel.ErrIndex)
	_, err := y.Load(r.Ctx)
	r.Is(err, kernel.ErrIndex) // it ran, so reporting has not mended it
	r.Want(free, 5)
}

func TestUnreportedFailuresAreCappedAndCounted(t *testing.T) {
	r := st.NewRig(t, device.Host())
	const failures = 2000
	for range failures {
		r.Submit(st.Spoil())
	}
	err := r.Wait()
	r.Is(err, st.ErrBoom)
	kept := strings.Count(err.Error(), "boom")
	r.Is(err, st.ErrBoom, fmt.Sprintf("%d more", failures-kept))
	if kept > 100 {
		t.Errorf("%d errors were kept", kept)
	}
	r.OK(r.Wait())
	r.Submit(st.Spoil())
	r.Is(r.Wait(), st.ErrBoom, "spoil")
}

func TestFailuresTakenFromEventsAreNotCountedAgain(t *testing.T) {
	r := st.NewRig(t, device.Host())
	var events []*event.Event
	for range 100 {
		events = append(events, r.Event(st.Spoil()))
		r.Receives(events[len(events)-1].Done())
	}
	for _, e := range events {
		r.Is(e.Wait(r.Ctx), st.ErrBoom)
	}
	r.OK(r.Wait())
}

func TestLongChainIsSkippedWithOneReport(t *testing.T) {
	r := st.NewRig(t, device.Host(), graph.Window(1<<20, 0))
	x := r.Ints(0)
	gate := r.Gate(x)
	for range 10_000 {
		r.Submit(st.Update(x, 1, 1))
	}
	defer debug.SetMaxStack(debug.SetMaxStack(256 << 10))
	gate.Fail(st.ErrBoom)
	err := r.Graph.Wait(r.Ctx)
	r.Is(err, st.ErrBoom)
	st.Equal(t, "report", err.Error(), `command "gate" failed: boom`)
}

func TestUnreportedFailuresOfClosedQueuesAreCappedToo(t *testing.T) {
	r := st.NewRig(t, device.Host(), graph.Window(16, 0))
	for _, c := range []struct {
		group queue.Group
		words string
	}{
		{st.Spoil(), "4968 more commands failed"},
		{st.Spoil(r.Ints(0)), "spoil"}, // the first failure stops all the rest
	} {
		run := func(n int) int64 {
			for range n {
				brief := r.Sibling()
				brief.Submit(c.group)
				r.OK(brief.Queue.Close())
			}
			r.Eventually("all are complete", func() bool { return r.Graph.Stats().InFlight == 0 })
			return st.Heap()
		}
		before := run(1000)
		if grown := run(4000) - before; grown > 4000*100 {
			t.Errorf("the heap grew by %d bytes for each queue", grown/4000)
		}
		r.Is(r.Graph.Wait(r.Ctx), st.ErrBoom, c.words)
	}
}

// On a device, a step looks at the event that it names while that may be completing.
func TestEachReplayTellsOfItsOwnFailureOnly(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		var failing atomic.Bool
		x, out := r.Ints(0), stream.New(writerFunc(func() {
			if failing.Load() {
				panic(st.ErrBoom)
			}
		}))
		recording := r.Record(func(r *st.Rig) {
			printed := r.Event(st.Say(out, x))
			for range 8 {
				task := r.Event(st.Task(func(context.Context) error { return nil }))
				r.Submit(st.After(printed, st.After(task, st.Nothing)))
			}
		})
		for round := range 200 {
			failing.Store(round%2 == 0)
			r.Submit(buffer.Fill(x, 1), recording.Replay())
			st.Equal(r, "the replay has failed", r.Wait() != nil, failing.Load())
		}
	})
}
