package graph_test

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/stream"
)

func TestFullWindowHoldsSubmittersWhileTheDeviceWorks(t *testing.T) {
	d, control := st.Strict(t)
	r := st.NewRig(t, d, graph.Window(8, 0))
	x := r.Ints(0)
	r.Do(st.Update(x, 1, 1))
	control.Pause()
	defer control.Resume()
	submitted := make(chan error)
	go func() {
		var err error
		for range 100 {
			err = errors.Join(err, r.Queue.Submit(st.Update(x, 1, 1)))
		}
		submitted <- err
	}()
	r.Eventually("the window is full", func() bool { return r.Graph.Stats().InFlight >= 8 })
	time.Sleep(40 * time.Millisecond) // in which a stalled window would double
	control.Resume()
	r.OK(<-submitted)
	r.Want(x, 101)
	st.Equal(t, "peak of commands in flight", r.Graph.Stats().PeakInFlight, 8)
}

func TestWindowGrowsBehindTheProgramAndThenReturns(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x := r.Ints(0)
		for _, block := range []func() (unblock func()){
			func() func() { return r.Gate(x).Open },
			func() func() {
				a, err := x.HostRead(r.Ctx)
				r.OK(err)
				return a.Release
			},
			func() func() {
				e, set := r.Graph.NewUserEvent()
				r.Submit(st.After(e, buffer.Fill(x, 1)))
				return func() { set(nil); e.Release() }
			},
		} {
			unblock := block()
			for range 20 {
				r.Submit(buffer.Fill(x, 1))
			}
			unblock()
			r.OK(r.Wait())
			for range 100 {
				r.Submit(buffer.Fill(x, 2))
				if n := r.Graph.Stats().InFlight; n > 4 {
					r.Fatalf("%d commands are in flight after the backlog has drained", n)
				}
			}
			r.OK(r.Wait())
		}
	}, graph.Window(4, 0))
}

func TestWindowBoundsTheBytesThatCommandsOwn(t *testing.T) {
	const size, limit = 64 << 10, 512 << 10
	st.OnDevices(t, func(r *st.Rig) {
		x, out := r.Ints(0), stream.New(io.Discard, stream.Capacity(size))
		for range 200 {
			r.Submit(st.Say(out, x))
		}
		r.OK(r.Wait())
		// A writer is the program's code, so a slow machine may double the window.
		if stats := r.Graph.Stats(); stats.PeakScratchBytes > 5*limit || stats.PeakInFlight > 5*limit/size {
			r.Errorf("stats: %+v", stats)
		}
	}, graph.Window(0, limit))
}

func TestCommandLargerThanTheWindowStillRuns(t *testing.T) {
	st.Long(t)
	st.OnDevices(t, func(r *st.Rig) {
		var text st.Text
		x := r.Ints(7)
		gate := r.Gate(x)
		r.Submit(st.Say(stream.New(&text), x), st.Say(stream.New(&text), x))
		gate.Open()
		r.OK(r.Wait())
		st.Equal(r, "text", text.String(), "7\n7\n")
	}, graph.Window(1, 1))
}

func TestOtherWorkDoesNotHideAStalledWindow(t *testing.T) {
	r := st.NewRig(t, device.Host(), graph.Window(4, 0))
	x, y := r.Ints(0), r.Ints(0)
	gate := r.Gate(x)
	var submitted atomic.Bool
	r.Together(2, func(i int) (err error) {
		for i == 0 && err == nil && !submitted.Load() {
			_, err = y.Load(r.Ctx)
		}
		for n := 0; i == 1 && err == nil && n < 100; n++ {
			err = r.Queue.Submit(st.Update(x, 1, 1))
		}
		submitted.Store(true)
		return err
	})
	gate.Open()
	r.Want(x, 100)
}

func TestAKernelThatSubmitsToAFullWindowIsLetGo(t *testing.T) {
	r := st.NewRig(t, device.Host(), graph.Window(1, 0))
	x := r.Ints(0)
	var err error
	r.Do(call(func() { err = r.Queue.Submit(buffer.Fill(x, 7)) }))
	r.OK(err)
	r.Want(x, 7)
}

func TestWindowDoesNotTakeASlowTaskForABlockedOne(t *testing.T) {
	const size, limit = 4 << 10, 64 << 10
	synctest.Test(t, func(t *testing.T) {
		r := st.NewRig(t, device.Host(), graph.Window(0, limit))
		chain := r.Ints(0)
		for range 250 {
			data := buffer.Clone(r.Graph, make([]byte, size))
			r.Submit(func(h *queue.Handler) {
				chain.ReadWrite(h)
				data.Read(h)
				h.HostTask(func(context.Context) error { time.Sleep(40 * time.Millisecond); return nil })
			})
			r.OK(data.Close())
		}
		r.OK(r.Wait())
		if peak := r.Graph.Stats().PeakInFlight; peak > limit/size+2 {
			t.Errorf("%d buffers were alive at once, and the window has room for %d", peak, limit/size)
		}
	})
}
