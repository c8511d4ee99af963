package graph_test

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/port"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

func hurried(group queue.Group) queue.Group {
	return func(h *queue.Handler) {
		group(h)
		graph.Hurry((*port.Handler)(h))
	}
}

// solo calls f and then adds one to x.
func solo(x *st.Ints, f func()) queue.Group {
	return hurried(func(h *queue.Handler) {
		a := x.ReadWrite(h)
		h.SingleTask(func() { f(); a.Slice()[0]++ })
	})
}

func TestASoloNeverEntersTheGraphButIsCounted(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x := r.Ints(0)
	r.Submit(solo(x, func() {}), solo(x, func() {}))
	stats := r.Graph.Stats()
	st.Equal(r, "commands submitted", stats.Submitted, 2)
	st.Equal(r, "peak of nodes", stats.PeakNodes, 0)
	r.Want(x, 2)
}

func TestOthersWaitForASolo(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x, other := r.Ints(1), r.Sibling()
	var submit, wait, load error
	r.Submit(solo(x, func() {
		submit, wait = other.Queue.Submit(hurried(st.Update(x, 10, 0))), r.Queue.Wait(r.Briefly())
		_, load = x.Load(r.Briefly())
	}))
	r.OK(submit)
	r.Is(wait, context.DeadlineExceeded)
	r.Is(load, context.DeadlineExceeded)
	r.Want(x, 20)
}

func TestASoloFailsLikeAnyKernel(t *testing.T) {
	for _, fail := range []func(){func() { panic("boom") }, runtime.Goexit} {
		r := st.NewRig(t, device.Host())
		x, ended := r.Ints(1), make(chan struct{})
		go func() {
			defer close(ended)
			if err := r.Queue.Submit(solo(x, fail)); err != nil {
				t.Error(err)
			}
		}()
		r.Receives(ended)
		r.Is(r.Sibling().Event(st.Update(x, 1, 1)).Wait(r.Ctx), graph.ErrSkipped)
		r.Is(r.Wait(), graph.ErrPanic)
		r.Do(buffer.Fill(x, 2))
	}
}

func TestSolosOfManyGoroutinesAreOrdered(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x := r.Ints(0)
	r.Together(4, func(int) (err error) {
		for i := 0; i < 5000 && err == nil; i++ {
			if err = r.Queue.Submit(solo(x, func() {})); err == nil {
				err = r.Queue.Wait(r.Ctx)
			}
		}
		return err
	})
	r.Want(x, 20000)
}

func TestKernelsThatBecomeCostlyGoBackToThePool(t *testing.T) {
	r := st.NewRig(t, device.Host(), graph.Workers(2))
	for range 1000 {
		r.Submit(call(func() {}))
	}
	r.Eventually("two kernels are in flight at once", func() bool {
		r.OK(r.Wait())
		slow := call(func() { time.Sleep(5 * time.Millisecond) })
		r.Submit(slow, slow, slow)
		return r.Graph.Stats().InFlight > 1
	})
}
