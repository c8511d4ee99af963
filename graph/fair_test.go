package graph_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

// calling is a kernel in Go that calls what the test has put in a table, for the host and strict devices.
type calling struct {
	table []func()
	def   *kernel.Def[struct{ At int32 }]
}

func newCalling(table ...func()) *calling {
	c := &calling{table: table}
	c.def = kernel.Define(kernel.Spec[struct{ At int32 }]{Name: "call", Host: func(a *struct{ At int32 }, _ queue.Chunk) { c.table[a.At]() }})
	return c
}

func (c *calling) call(at int32) queue.Group {
	return func(h *queue.Handler) { c.def.Launch(h, queue.Range1(1), struct{ At int32 }{at}) }
}

// onFakeClock runs a test on the host with one worker, and on a strict device. Kernels take time by sleeping.
func onFakeClock(t *testing.T, test func(*st.Rig)) {
	for _, name := range []string{"host", "strict"} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := device.Host()
				if name == "strict" {
					d, _ = st.Strict(t)
				}
				test(st.NewRig(t, d, graph.Workers(1)))
			})
		})
	}
}

func aMillisecond() { time.Sleep(time.Millisecond) }

// answers requires that a small request on a new queue takes no longer than a limit.
func answers(r *st.Rig, limit time.Duration) {
	r.Helper()
	began, other, x := time.Now(), r.Sibling(), r.Ints(1)
	other.Do(st.Update(x, 2, 1))
	if r.Want(x, 3); time.Since(began) > limit {
		r.Errorf("the request took %v", time.Since(began))
	}
}

func TestARequestDoesNotWaitForAnotherQueuesBacklogOrWindow(t *testing.T) {
	onFakeClock(t, func(r *st.Rig) {
		c := newCalling(aMillisecond)
		for range 1023 {
			r.Submit(c.call(0))
		}
		for range 5 {
			answers(r, 2*time.Millisecond)
			time.Sleep(7 * time.Millisecond / 2)
		}
	})
}

func TestARequestDoesNotWaitForALongLoopOnTheHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const items = 80_000
		r, covered := st.NewRig(t, device.Host(), graph.Workers(2)), make([]int32, items)
		r.Submit(func(h *queue.Handler) {
			h.ParallelFor(queue.Range1(items), func(c queue.Chunk) {
				for i := c.Lo; i < c.Hi; i++ {
					covered[i]++
				}
				time.Sleep(time.Duration(c.Hi-c.Lo) * 2 * time.Microsecond)
			})
		})
		for range 5 {
			time.Sleep(10 * time.Millisecond)
			answers(r, time.Millisecond)
		}
		r.OK(r.Wait())
		st.Same(r, "the runs of each item", covered, slices.Repeat([]int32{1}, items))
	})
}

func TestARequestDoesNotWaitForAnotherQueuesTransfers(t *testing.T) {
	proceed, held := make(chan struct{}), make(chan struct{}, 2)
	r, _ := onGPU(t, func(l driver.Lane) driver.Lane { return slowWhenLarge{l, held, proceed} })
	defer close(proceed)
	changed := buffer.New[int32](r.Graph, mebiInts)
	r.Do(buffer.Fill(changed, 1))
	r.On(device.Host()).Submit(buffer.Prefetch(changed))
	for range 20 {
		r.Submit(buffer.Prefetch(r.Ints(make([]int32, 1000)...)))
	}
	r.Receives(held)
	r.Receives(held)
	answers(r, st.Patience)
}

// slowWhenLarge holds up transfers of more than a few bytes.
type slowWhenLarge struct {
	driver.Lane
	held, proceed chan struct{}
}

func (l slowWhenLarge) hold(spans []driver.Span) {
	if spans[0].Len() > 4 {
		select {
		case l.held <- struct{}{}:
		default:
		}
		<-l.proceed
	}
}

func (l slowWhenLarge) Write(dst driver.Memory, src []byte, spans []driver.Span) error {
	l.hold(spans)
	return l.Lane.Write(dst, src, spans)
}

func (l slowWhenLarge) Read(src driver.Memory, dst []byte, spans []driver.Span) error {
	l.hold(spans)
	return l.Lane.Read(src, dst, spans)
}

func TestReadersOfViewsOfOneBufferDoNotWaitForEachOther(t *testing.T) {
	d, _ := st.Strict(t)
	r := st.NewRig(t, d)
	weights, x, proceed := r.Ints(st.Count(64)...), r.Ints(1), make(chan struct{})
	defer close(proceed)
	r.Do(buffer.Prefetch(weights))
	c := newCalling(func() { <-proceed })
	r.Submit(func(h *queue.Handler) { weights.Slice(0, 40).Read(h); c.call(0)(h) })
	r.Eventually("it is with the driver", func() bool { return r.Graph.Stats().Nodes == 0 })
	r.Sibling().Do(st.Add(x, weights.Slice(32, 33)))
	r.Want(x, 33)
}

func TestAHigherPriorityGetsMostOfTheTimeAndALowerDoesNotStarve(t *testing.T) {
	onFakeClock(t, func(r *st.Rig) {
		const each = 300
		var lows atomic.Int32
		c := newCalling(aMillisecond, func() { aMillisecond(); lows.Inc() })
		high, low, gate := r.Sibling(queue.HighPriority()), r.Sibling(queue.LowPriority()), r.Gate()
		for range each {
			low.Submit(gate.Before(c.call(1)))
			high.Submit(gate.Before(c.call(0)))
		}
		gate.Open()
		r.OK(high.Wait())
		if n := lows.Load(); n < each/20 || n > each/4 {
			r.Errorf("%d commands of a low priority ran beside %d of a high one", n, each)
		}
	})
}

func TestAQueueThatWaitsForTheProgramGetsMoreRoomWhileOthersAreBusy(t *testing.T) {
	onFakeClock(t, func(r *st.Rig) {
		ctx, stop := context.WithCancel(r.Ctx)
		busy, c, done := r.Sibling(), newCalling(func() { time.Sleep(5 * time.Millisecond) }), make(chan struct{})
		go func() {
			defer close(done)
			for ctx.Err() == nil && busy.Queue.Submit(c.call(0)) == nil {
				continue
			}
		}()
		e, set := r.Graph.NewUserEvent()
		defer e.Release()
		began := time.Now()
		for range 2000 {
			r.Submit(st.After(e, st.Nothing))
		}
		if took := time.Since(began); took > 5*time.Second {
			r.Errorf("submitting took %v", took)
		}
		set(nil)
		stop()
		<-done
	})
}
