package event_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"
	"weak"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/stream"
)

func TestNilAndZeroEventsAreComplete(t *testing.T) {
	r := st.NewRig(t, device.Host())
	for _, e := range []*event.Event{nil, {}} {
		e.Release()
		r.OK(errors.Join(e.Wait(r.Ctx), e.Err()))
		r.Receives(e.Done())
		st.Equal(t, "status", e.Status(), event.Complete)
		_, err := e.Times(r.Ctx)
		r.Is(err, graph.ErrInvalid)
		r.Do(st.After(e, st.Nothing))
	}
}

func TestStatusGoesFromSubmittedThroughRunningToComplete(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		gate, result := r.Gate(), 0
		fill := r.Event(gate.Before(buffer.Fill(r.Ints(0), 1)))
		task := r.Event(st.After(fill, st.Task(func(context.Context) error { result = 1; return nil })))
		st.Equal(r, "statuses", fmt.Sprint(gate.Event.Status(), fill.Status(), task.Status()), "running submitted submitted")
		select {
		case <-fill.Done():
			r.Fatal("done too early")
		default:
		}
		gate.Open()
		r.Eventually("it completes", func() bool { return task.Status() == event.Complete })
		st.Equal(r, "result, with no wait", result, 1)
		st.Equal(r, "statuses", fmt.Sprint(gate.Event.Status(), fill.Status(), event.Status(9)), "complete complete Status(9)")
	})
}

func TestCommandWithTheDriverIsRunning(t *testing.T) {
	d, control := st.Strict(t)
	r := st.NewRig(t, d)
	control.Pause()
	defer control.Resume()
	e := r.Event(buffer.Fill(buffer.New[int32](r.Graph, 1), 1))
	r.Eventually("it is running", func() bool { return e.Status() == event.Running })
	r.Is(e.Wait(r.Briefly()), context.DeadlineExceeded, "is with strict")
}

func TestWaitCoversAllThatTheCommandDependsOn(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x := r.Ints(0)
		gate := r.Gate(x)
		failed := r.Sibling().Event(st.Spoil())
		skipped := r.Event(st.After(failed, buffer.Fill(x, 1)))
		r.Is(failed.Wait(r.Ctx), st.ErrBoom)
		r.Held(skipped) // though its fate is known
		gate.Open()
		r.Is(skipped.Wait(r.Ctx), graph.ErrSkipped)
		st.Equal(r, "status of the gate", gate.Event.Status(), event.Complete)
	})
}

func TestWaitReportsAFailureAndErrDoesNot(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		e := r.Event(st.Spoil())
		r.Receives(e.Done())
		r.Is(e.Err(), st.ErrBoom)
		r.Is(r.Wait(), st.ErrBoom)
		r.Is(e.Wait(r.Ctx), st.ErrBoom)

		e = r.Event(st.Spoil())
		r.Is(e.Wait(r.Ctx), st.ErrBoom)
		r.Is(e.Wait(r.Ctx), st.ErrBoom)
		r.OK(r.Wait())
	})
}

func TestTimesAreInOrderOnTheHostsClock(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		_, err := r.Sibling().Event(r.Gate().Before(st.Nothing)).Times(r.Ctx)
		r.Is(err, graph.ErrInvalid, "Profiling")

		r = r.Sibling(queue.Profiling())
		x := r.Ints(0)
		for _, group := range []queue.Group{
			st.Update(x, 1, 1), buffer.Fill(x, 1), buffer.Copy(x, r.Ints(1)), st.Task(r.Rendezvous(1)), queue.Barrier(),
			st.Say(stream.New(io.Discard), x), r.Record(func(r *st.Rig) { r.Submit(buffer.Fill(x, 1)) }).Replay(),
		} {
			gate := r.Gate()
			var described time.Time
			e := r.Event(func(h *queue.Handler) { gate.Before(group)(h); described = time.Now() })
			submitted := time.Now()
			_, err := e.Times(r.Briefly())
			r.Is(err, context.DeadlineExceeded)
			opened := time.Now()
			gate.Open()
			times, err := e.Times(r.Ctx)
			r.OK(err)
			const slack = time.Millisecond // for matching a device's clock to ours
			all := []time.Time{described, times.Submit, submitted, opened.Add(-slack), times.Start, times.End, time.Now().Add(slack)}
			if !slices.IsSortedFunc(all, time.Time.Compare) {
				r.Errorf("out of order: %v", all)
			}
		}
	})
}

func TestEventOutlivesItsQueueAndBothEndWithoutTheCollector(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	st.OnQueues(t, func(r *st.Rig) {
		x := r.Ints(0)
		for i := range int32(200) {
			brief := r.Sibling(queue.Profiling())
			e, err := brief.Queue.SubmitEvent(buffer.Fill(x, i))
			r.OK(err)
			if i%2 == 0 {
				e.Release()
				r.OK(errors.Join(brief.Queue.Close(), r.Graph.Wait(r.Ctx)))
			} else {
				r.OK(brief.Queue.Close())
				_, err = e.Times(r.Ctx)
				r.OK(err)
				r.Do(st.After(e, st.Nothing))
				st.Equal(r, "handles: two queues and the event", r.Graph.Stats().Handles, 3)
				e.Release()
			}
			st.Equal(r, "handles", r.Graph.Stats().Handles, 1)
		}
		r.Want(x, 199)
	})
}

func TestReleaseNeitherWaitsNorCancels(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(0)
		gate := r.Gate(x)
		e := r.Event(buffer.Fill(x, 1))
		done := e.Done()
		r.Together(4, func(int) error { e.Release(); return nil })
		r.Is(e.Wait(r.Ctx), graph.ErrClosed, "released")
		r.Refuses(st.After(e, st.Nothing), graph.ErrClosed, "released")
		gate.Open()
		r.Receives(done)
		r.Want(x, 1)
	})
}

func TestFinishedEventPinsNothing(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		var captured []weak.Pointer[[1024]byte]
		var newest *event.Event
		for i := range 6 {
			data, x := new([1024]byte), r.Ints(0)
			captured = append(captured, weak.Make(data))
			newest = r.Event(st.After(newest, func(h *queue.Handler) {
				if x.Write(h); r.OnHost() && i%2 == 0 {
					h.SingleTask(func() { data[0]++ })
				} else {
					h.HostTask(func(context.Context) error { data[0]++; return nil })
				}
			}))
		}
		r.Finishes(newest)
		r.Eventually("closures and buffers are collected", func() bool {
			runtime.GC()
			return r.Graph.Stats().Buffers == 0 && !slices.ContainsFunc(captured, func(p weak.Pointer[[1024]byte]) bool { return p.Value() != nil })
		})
	})
}

func TestUserEventGatesCommandsUntilItIsFirstSet(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x := r.Ints(0)
		user, set := r.Graph.NewUserEvent()
		e := r.Event(st.After(user, buffer.Fill(x, 1)))
		r.Sibling().Do(buffer.Fill(r.Ints(0), 1))
		r.Is(user.Wait(r.Briefly()), context.DeadlineExceeded)
		user.Release()
		r.Held(e)
		set(nil)
		set(st.ErrBoom)
		r.Finishes(e)

		user, set = r.Graph.NewUserEvent()
		defer user.Release()
		r.OK(r.Graph.Wait(r.Ctx)) // it is no command
		e = r.Event(st.After(user, buffer.Fill(x, 2)))
		set(st.ErrBoom)
		set(nil)
		r.Is(r.Wait(), graph.ErrSkipped, "boom")
		r.Is(e.Err(), st.ErrBoom)
		r.Is(user.Wait(r.Ctx), st.ErrBoom)
		r.Want(x, 1)
	})
}

func TestCommandSkippedByAFailureAlreadyReportedIsReportedItself(t *testing.T) {
	r := st.NewRig(t, device.Host())
	user, set := r.Graph.NewUserEvent()
	defer user.Release()
	set(st.ErrBoom)
	r.Is(user.Wait(r.Ctx), st.ErrBoom)
	r.Submit(st.After(user, st.Nothing))
	r.Is(r.Graph.Wait(r.Ctx), graph.ErrSkipped)
	r.OK(r.Wait())
}
