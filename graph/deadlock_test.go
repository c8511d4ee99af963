package graph_test

import (
	"context"
	"errors"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/stream"
)

func TestACommandCannotWaitForTheCloseOfItsOwnBuffer(t *testing.T) {
	for name, as := range map[string]func(func()) queue.Group{
		"kernel":    call,
		"host task": func(f func()) queue.Group { return st.Task(func(context.Context) error { f(); return nil }) },
	} {
		t.Run(name, func(t *testing.T) {
			r, data := st.NewRig(t, device.Host()), []int32{1}
			x := buffer.From(r.Graph, data)
			var got error
			r.Do(st.Update(x, 1, 6), st.Named("closer", updating(x, as(func() { got = x.Close() }))))
			r.Is(got, graph.ErrDeadlock, "closer", "write-back")
			r.OK(x.Close())
			st.Same(t, "the caller's memory", data, []int32{7})
		})
	}
}

func TestARingOfTasksThatLoadEachOthersBuffersIsBrokenOnce(t *testing.T) {
	for _, n := range []int{2, 3, 10} {
		for name, choose := range map[string]func(context.Context) context.Context{
			"their own contexts": func(own context.Context) context.Context { return own },
			"no context":         func(context.Context) context.Context { return context.Background() },
		} {
			r := st.NewRig(t, device.Host())
			buffers, errs, meet := make([]*st.Ints, n), make([]error, n), r.Rendezvous(n)
			for i := range buffers {
				buffers[i] = r.Ints(0)
			}
			for i, b := range buffers {
				r.Submit(updating(b, st.Task(func(ctx context.Context) error {
					err := meet(ctx)
					_, errs[i] = buffers[(i+1)%n].Load(choose(ctx))
					return err
				})))
			}
			r.OK(r.Wait())
			refused := 0
			for _, err := range errs {
				if errors.Is(err, graph.ErrDeadlock) {
					refused++
				} else {
					r.OK(err)
				}
			}
			if refused != 1 {
				t.Errorf("%d tasks with %s: %d were refused, want one", n, name, refused)
			}
		}
	}
}

func TestAWriteBackThatNobodyCouldAwaitStillReportsItsError(t *testing.T) {
	for name, next := range map[string]func(*st.Rig, *st.Ints) error{
		"to the buffer's Close": func(_ *st.Rig, x *st.Ints) error { return x.Close() },
		"to the graph's":        func(r *st.Rig, _ *st.Ints) error { return r.Graph.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			r := st.NewRig(t, device.Host())
			x := buffer.From(r.Graph, []int32{1})
			r.Submit(updating(x, st.Task(func(context.Context) error { return errors.Join(x.Close(), st.ErrBoom) })))
			r.Is(r.Wait(), graph.ErrDeadlock)
			r.Is(next(r, x), st.ErrBoom)
			r.OK(r.Graph.Close())
		})
	}
}

func TestAStreamsWriterCannotWaitForACommandThatWasEnqueuedBehindIt(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x, gate := r.Ints(0), r.Gate()
		follower, writing, result := make(chan *event.Event, 1), make(chan struct{}), make(chan error, 1)
		r.Submit(st.Say(stream.New(writerFunc(func() {
			close(writing)
			result <- (<-follower).Wait(context.Background())
		})), x))
		last := r.Event(gate.Before(buffer.Fill(x, 1)))
		follower <- last
		r.Receives(writing)
		r.Held(last) // for long enough that a first search finds nothing on a device
		gate.Open()
		r.Finishes(last)
		r.Is(<-result, graph.ErrDeadlock)
	})
}

func TestManyTasksThatWaitForTheirQueueAreAllRefused(t *testing.T) {
	const n = 200
	r := st.NewRig(t, device.Host())
	errs, meet := make([]error, n), r.Rendezvous(n)
	for i := range errs {
		r.Submit(st.Task(func(ctx context.Context) error {
			err := meet(ctx)
			errs[i] = r.Queue.Wait(ctx)
			return err
		}))
	}
	r.OK(r.Wait())
	for _, err := range errs {
		r.Is(err, graph.ErrDeadlock)
	}
}
