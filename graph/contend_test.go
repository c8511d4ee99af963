package graph_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/strict"
	"github.com/sluice/sluice/internal/port"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

// These tests have several queues that want one device's memory.

// withDownloads returns a device that calls a hook before each download.
func withDownloads(t *testing.T, hook func() error) device.Device {
	_, drv := st.Strict(t)
	return device.Device(port.NewDevice(&tappedGPU{drv, func(l driver.Lane) driver.Lane { return readHook{l, hook} }}))
}

type readHook struct {
	driver.Lane
	hook func() error
}

func (l readHook) Read(src driver.Memory, dst []byte, spans []driver.Span) error {
	if err := l.hook(); err != nil {
		return err
	}
	return l.Lane.Read(src, dst, spans)
}

func TestRequestsOfAllKindsShareASmallDevice(t *testing.T) {
	for _, limit := range []int64{2400, 9000, 40000} {
		d, _ := st.Strict(t, strict.Align(4))
		r := st.NewRig(t, d, graph.DeviceMemory(limit))
		w := buffer.From(r.Graph, st.Count(4000), buffer.ReadOnly())
		r.Together(8, func(int) error {
			for range 40 {
				ctx, cancel := context.WithCancel(r.Ctx)
				r.Cleanup(cancel)
				opts := []queue.Option{queue.Context(ctx), []queue.Option{{}, queue.HighPriority(), queue.LowPriority()}[rand.N(3)]}
				on := d
				if rand.N(5) == 0 {
					on = device.Host()
				}
				q := st.Queue(t, r.Graph, on, opts...)
				x, want := buffer.New[int32](r.Graph, 900), make([]int32, 900)
				for range 6 {
					n := 1 + rand.N(299)
					lo, from := rand.N(900-n), rand.N(4000-n)
					if err := q.Submit(st.Add(x.Slice(lo, lo+n), w.Slice(from, from+n))); err != nil {
						return err
					}
					for i := range n {
						want[lo+i] += int32(from + i)
					}
				}
				if rand.N(3) == 0 {
					time.Sleep(rand.N(time.Millisecond))
					cancel()
				} else if err := q.Wait(r.Ctx); err != nil {
					return err
				} else if got, err := x.Load(r.Ctx); err != nil || !slices.Equal(got, want) {
					return fmt.Errorf("wrong values, or the error %w", err)
				}
				if err := errors.Join(x.Close(), q.Close()); err != nil {
					return err
				}
			}
			return nil
		})
		r.OK(w.Close())
	}
}

func TestABacklogOfALowPriorityDoesNotHoldTheMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, _ := st.Strict(t)
		r := st.NewRig(t, d, graph.DeviceMemory(1<<20))
		high, low := r.Sibling(queue.HighPriority()), r.Sibling(queue.LowPriority())
		c, w := newCalling(aMillisecond), buffer.New[int32](r.Graph, mebiInts*3/4)
		low.Do(buffer.Fill(w, 1))
		for range 500 {
			low.Submit(func(h *queue.Handler) { w.Read(h); c.call(0)(h) })
		}
		began := time.Now()
		high.Do(buffer.Fill(buffer.New[int32](r.Graph, mebiInts/2), 1))
		if took := time.Since(began); took > 20*time.Millisecond {
			t.Errorf("the high-priority command took %v", took)
		}
	})
}

func TestAViewThatWaitsForItsBufferHoldsUpNoOtherBuffer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, _ := st.Strict(t)
		r := st.NewRig(t, d)
		w := buffer.From(r.Graph, make([]int32, 4*mebiInts), buffer.ReadOnly())
		c := newCalling(aMillisecond, func() {})
		ctx, stop := context.WithCancel(r.Ctx)
		done := make(chan struct{})
		go func() {
			defer close(done)
			for ctx.Err() == nil && r.Queue.Submit(func(h *queue.Handler) { w.Slice(0, mebiInts).Read(h); c.call(0)(h) }) == nil {
				continue
			}
		}()
		time.Sleep(20 * time.Millisecond)
		began := time.Now()
		e := r.Sibling().Event(func(h *queue.Handler) { w.Slice(mebiInts-1, mebiInts+1).Read(h); c.call(1)(h) })
		var worst time.Duration
		for waiting := true; waiting; {
			select {
			case <-e.Done():
				waiting = false
			default:
				at, other, x := time.Now(), r.Sibling(queue.HighPriority()), r.Ints(1)
				other.Do(st.Update(x, 2, 1))
				worst = max(worst, time.Since(at))
				r.OK(x.Close())
				r.OK(other.Queue.Close())
				time.Sleep(time.Millisecond)
			}
		}
		took := time.Since(began)
		stop()
		<-done
		r.OK(r.Wait())
		r.OK(w.Close())
		if took > 2100*time.Millisecond || worst > 10*time.Millisecond {
			t.Errorf("the view took %v behind a window of kernels for its memory and one for its upload, and another request up to %v", took, worst)
		}
	})
}

func TestALargeCommandIsNotStarvedByAStreamOfNewViews(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := withDownloads(t, func() error { aMillisecond(); return nil })
		const n = 16 << 10 // 64 KiB
		r := st.NewRig(t, d, graph.DeviceMemory(1<<20), graph.Window(16, 0))
		data, large := buffer.New[int32](r.Graph, 64*n), buffer.New[int32](r.Graph, mebiInts*3/4)
		i := 0
		next := func() { r.Submit(buffer.Fill(data.Slice(i%64*n, (i%64+1)*n), 1)); i++ }
		for range 64 {
			next()
		}
		e := r.Sibling().Event(buffer.Fill(large, 1))
		for i < 200 {
			select {
			case <-e.Done():
				return
			default:
				next()
			}
		}
		t.Errorf("the large command is still waiting after %d small ones and %d evictions", i-64, r.Graph.Stats().Evictions)
	})
}

func TestAnEvictionHoldsUpNeitherACloseNorTheEndOfAKernel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		proceed, kernel := make(chan struct{}), make(chan struct{})
		var failed atomic.Bool
		r := st.NewRig(t, withDownloads(t, func() error {
			if <-proceed; !failed.Swap(true) {
				return driver.ErrOutOfMemory
			}
			return nil
		}), graph.DeviceMemory(8192))
		x, y, other := buffer.New[int32](r.Graph, 4096), buffer.New[int32](r.Graph, 2048), r.Sibling()
		r.Do(buffer.Fill(x.Slice(0, 1024), 1))
		c := newCalling(func() { <-kernel })
		r.Submit(func(h *queue.Handler) { x.Slice(2048, 3072).Read(h); c.call(0)(h) })
		synctest.Wait()
		other.Submit(buffer.Fill(y, 1))
		synctest.Wait()
		r.OK(x.Close())
		close(kernel)
		r.OK(r.Wait())
		synctest.Wait()
		st.Equal(t, "buffers", r.Graph.Stats().Buffers, 1)
		close(proceed)
		r.OK(errors.Join(other.Wait(), y.Close()))
	})
}

func TestASharedUploadDoesNotWaitBehindAnotherQueuesOthers(t *testing.T) {
	proceed, held := make(chan struct{}), make(chan struct{}, 1)
	r, _ := onGPU(t, func(l driver.Lane) driver.Lane { return slowWhenLarge{l, held, proceed} })
	defer close(proceed)
	shared, x := r.Ints(5), r.Ints(1)
	r.Submit(buffer.Prefetch(r.Ints(make([]int32, 1000)...)))
	r.Receives(held)
	r.Held(r.Event(buffer.Prefetch(shared)))
	r.Sibling().Do(st.Add(x, shared))
}

func TestAViewThatIsNotAlignedStaysWithinTheCap(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := buffer.New[int32](r.Graph, mebiInts)
		r.Do(buffer.Fill(x, 1), st.Update(x.Slice(1, mebiInts), 1, 1))
		if r.Want(x.Slice(0, 2), 1, 2); r.Graph.Stats().PeakDeviceBytes > 1<<20 {
			r.Errorf("stats: %+v", r.Graph.Stats())
		}
	}, graph.DeviceMemory(1<<20))
}
