package queue_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

func TestGroupRunsOnceOnTheCallerBeforeSubmitReturns(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		gate, calls := r.Gate(), 0
		e := r.Event(func(h *queue.Handler) {
			calls++
			st.Equal(r, "on the caller's stack", bytes.Contains(debug.Stack(), []byte("testing.tRunner")), true)
			st.Equal(r, "device", h.Device(), r.Queue.Device())
			h.DependsOn(gate.Event)
		})
		st.Equal(r, "calls", calls, 1)
		r.Held(e)
		gate.Open()
		r.Finishes(e)
		st.Equal(r, "calls", calls, 1)
	})
}

func TestSecondCommandInAGroupIsInvalid(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(1)
		commands := []queue.Group{
			st.Update(x, 2, 0), buffer.Fill(x, 9), buffer.Copy(x, r.Ints(8)), queue.Barrier(), st.Spoil(x),
			r.Record(func(*st.Rig) {}).Replay(),
		}
		for _, first := range commands {
			for _, second := range commands {
				r.Refuses(func(h *queue.Handler) { first(h); second(h) }, graph.ErrInvalid, "one command")
			}
		}
		r.Want(x, 1)
	})
}

func TestGroupThatPanicsOrFailsChangesNothing(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x := r.Ints(1)
		r.Refuses(func(h *queue.Handler) {
			st.Named("doomed", buffer.Fill(x, 9))(h)
			panic(st.ErrBoom)
		}, graph.ErrPanic, "doomed", "boom")
		r.Refuses(func(h *queue.Handler) {
			x.Overwrite(h)
			h.Fail(st.ErrBoom)
			h.Fail(io.EOF)
		}, st.ErrBoom)
		r.Want(x, 1)
		r.Do(func(h *queue.Handler) { h.Fail(nil); buffer.Fill(x, 2)(h) })
		r.Want(x, 2)
	})
}

func TestGroupMaySubmit(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(1)
		r.Do(func(h *queue.Handler) {
			st.Update(x, 1, 1)(h)
			r.Submit(st.Update(x, 10, 0))
		})
		r.Want(x, 11)
	})
}

func TestParallelForCoversEachItemOnce(t *testing.T) {
	r := st.NewRig(t, device.Host(), graph.Workers(4))
	for _, space := range []queue.Range{
		queue.Range1(1), queue.Range1(65537), queue.Range2(100, 13), queue.Range2(1, 999),
		queue.Range3(7, 11, 13), queue.Range2(8, 6).InGroups(4, 3),
	} {
		width, height, depth := space.Size()
		visits := make([]int32, width*height*depth)
		r.Do(func(h *queue.Handler) {
			h.ParallelFor(space, func(c queue.Chunk) {
				if c.Lo >= c.Hi || c.Hi > width || c.Y >= height {
					t.Errorf("chunk %+v of %d by %d by %d", c, width, height, depth)
				}
				for x := c.Lo; x < c.Hi; x++ {
					visits[x+width*(c.Y+height*c.Z)]++
				}
			})
		})
		st.Same(t, "visits", visits, slices.Repeat([]int32{1}, len(visits)))
	}
}

func TestBadRangeIsRefused(t *testing.T) {
	r := st.NewRig(t, device.Host())
	for word, space := range map[string]queue.Range{
		"zero Range":     {},
		"negative":       queue.Range2(4, -1),
		"more items":     queue.Range3(math.MaxInt, 2, 2),
		"not a multiple": queue.Range1(10).InGroups(3),
		"positive":       queue.Range1(10).InGroups(0),
		"for each":       queue.Range2(4, 4).InGroups(2),
	} {
		r.Refuses(func(h *queue.Handler) { h.ParallelFor(space, func(queue.Chunk) {}) }, graph.ErrInvalid, word)
	}
}

func TestClosuresRunOnlyOnTheHost(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(1)
		double := func(h *queue.Handler) {
			w := x.ReadWrite(h)
			h.SingleTask(func() { w.Slice()[0] *= 2 })
		}
		if !r.OnHost() {
			r.Refuses(double, device.ErrUnsupported, "only on the host")
			return
		}
		r.Do(double)
		r.Want(x, 2)
	})
}

func TestWhatBelongsToAnotherGraphIsRefused(t *testing.T) {
	r, other := st.NewRig(t, device.Host()), st.NewRig(t, device.Host())
	r.Refuses(buffer.Fill(other.Ints(1), 2), graph.ErrInvalid, "another graph")
	r.Refuses(st.After(other.Event(st.Nothing), st.Nothing), graph.ErrInvalid, "another graph")
	r.Refuses(other.Record(func(*st.Rig) {}).Replay(), graph.ErrInvalid, "another graph")
}

func TestAccessorIsOfNoUseOutsideItsCommand(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x := r.Ints(1)
	var kept buffer.Writer[int32]
	r.Do(func(h *queue.Handler) {
		kept = x.Write(h)
		st.Equal(t, "length", kept.Len(), 1)
	})
	st.Equal(t, "length", kept.Len()+len(kept.Slice()), 0)
	r.Refuses(func(h *queue.Handler) {
		x.Write(h)
		st.LaunchUpdate(h, 1, kept, 0, 0)
	}, graph.ErrInvalid, "another command group")
}

func TestManyGoroutinesShareAQueue(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		total := r.Ints(0)
		r.Together(8, func(i int) error {
			var errs []error
			for range 20 {
				own := r.Ints(0)
				errs = append(errs, r.Queue.Submit(st.Update(own, 0, int32(i))))
				e, err := r.Queue.SubmitEvent(st.Add(total, own))
				errs = append(errs, err, own.Close(), e.Wait(r.Ctx), r.Wait())
				e.Release()
			}
			return errors.Join(errs...)
		})
		r.Want(total, 20*28)
	})
}

func TestDefinedKernelIsSubmittedWithoutAllocating(t *testing.T) {
	if st.Race() {
		t.Skip("pools allocate under the race detector")
	}
	for _, kind := range []queue.Option{{}, queue.InOrder()} {
		r := st.NewRig(t, device.Host()).Sibling(kind)
		sum, one := r.Ints(0), r.Ints(1)
		const submits = 5000
		allocations := testing.AllocsPerRun(10, func() {
			for range submits {
				if err := r.Queue.Submit(st.Add(sum, one)); err != nil {
					t.Fatal(err)
				}
			}
		})
		// The pools may still grow, if the workers fall further behind than before.
		if allocations > submits/5 {
			t.Errorf("%v allocations in %d submits", allocations, submits)
		}
		r.Want(sum, 11*submits)
	}
}

func TestClosingAQueueNeitherWaitsNorCancels(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x := r.Ints(1)
		gate := r.Gate(x)
		e := r.Event(buffer.Fill(x, 2))
		r.OK(r.Queue.Close())
		r.Refuses(buffer.Fill(x, 3), graph.ErrClosed, "queue")
		r.Is(r.Wait(), graph.ErrClosed)
		r.Held(e)
		gate.Open()
		r.Receives(e.Done())
		r.Want(x, 2)
		e.Release()
		gate.Event.Release()
		r.Eventually("the queue is gone", func() bool { return r.Graph.Stats().Handles == 0 })
	})
}

func TestQueuesAndBuffersComeAndGoOnOneContext(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		for i := range int32(100) {
			pass, data := r.Sibling(), []int32{i}
			x := buffer.From(r.Graph, data)
			pass.Submit(st.Update(x, 2, 1))
			for range 2 {
				r.OK(errors.Join(pass.Queue.Close(), x.Close()))
			}
			st.Equal(r, "result", data[0], 2*i+1)
			pass.Refuses(st.Nothing, graph.ErrClosed, "queue")
			r.Refuses(buffer.Fill(x, 0), graph.ErrClosed, "buffer")
		}
		r.Eventually("only the first queue and a few native objects are left", func() bool {
			stats := r.Graph.Stats()
			return stats.Buffers == 0 && stats.Handles == 1 && stats.NativeObjects < 30
		})
	})
}

func TestAHandlerThatWasKeptCannotEditALaterCommand(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x, y := r.Ints(0), r.Ints(0)
	var kept *queue.Handler
	r.Do(func(h *queue.Handler) { kept = h })
	gate := r.Gate(y)
	for range 100 { // enough for any node to have been used again
		e := r.Event(func(h *queue.Handler) {
			y.Write(kept)
			kept.Fail(st.ErrBoom)
			st.Update(x, 1, 1)(h)
		})
		r.Finishes(e)
	}
	gate.Open()
	r.Is(r.Wait(), graph.ErrInvalid, "handler of an earlier group")
	r.Want(x, 100)
}

func TestAGroupThatEndsItsGoroutineLeavesTheGraphWhole(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x, ended := r.Ints(1), make(chan struct{})
	go func() {
		defer close(ended)
		_ = r.Queue.Submit(func(h *queue.Handler) { st.Update(x, 0, 0)(h); runtime.Goexit() })
	}()
	r.Receives(ended)
	r.Do(st.Update(x, 1, 1))
	r.Want(x, 2)
}

func TestAnAccessorDeclaredInsideItsTaskIsReported(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x := r.Ints(1)
	for _, group := range []queue.Group{
		func(h *queue.Handler) { h.SingleTask(func() { clear(x.Write(h).Slice()) }) },
		func(h *queue.Handler) {
			h.HostTask(func(context.Context) error { clear(x.Write(h).Slice()); return nil })
		},
	} {
		r.Submit(group)
		r.Is(r.Wait(), graph.ErrInvalid, "declare it in the command group")
	}
	r.Want(x, 1)
}
