package graph_test

import (
	"context"
	"errors"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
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
