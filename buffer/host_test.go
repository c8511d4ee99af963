package buffer_test

import (
	"context"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

func TestHostAccessorWaitsForWhatItConflictsWith(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x := r.Ints(1, 2)
		writer := r.Gate(x.Slice(1, 2))
		r.Submit(buffer.Fill(x.Slice(0, 1), 10))
		r.Sibling().Submit(buffer.Fill(x.Slice(1, 2), 20))
		_, err := x.HostRead(r.Briefly())
		r.Is(err, context.DeadlineExceeded)
		r.Want(x.Slice(0, 1), 10)
		writer.Open()
		r.Want(x, 10, 20)

		reader := r.GateWith(func(h *queue.Handler) { x.Read(h) })
		r.Want(x, 10, 20)
		_, err = x.HostReadWrite(r.Briefly())
		r.Is(err, context.DeadlineExceeded)
		_, err = x.HostOverwrite(r.Briefly())
		r.Is(err, context.DeadlineExceeded)
		reader.Open()
		r.Want(x, 10, 20) // those that gave up hold nothing and have changed nothing
		r.OK(x.Close())
	})
}

func TestHostAccessorHoldsOnlyCommandsThatConflictWithIt(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x, y := r.Ints(1, 2), r.Ints(0)
		front := x.Slice(0, 1)
		a, err := front.HostReadWrite(r.Ctx)
		r.OK(err)
		e := r.Event(buffer.Copy(y, front))
		r.Sibling().Do(buffer.Fill(x.Slice(1, 2), 20))
		r.Held(e)
		a.Slice()[0] = 10
		a.Release()
		a.Release()
		st.Equal(r, "length once released", len(a.Slice()), 0)
		r.Want(y, 10)

		first, err := x.HostRead(r.Ctx)
		r.OK(err)
		second, err := x.HostRead(r.Ctx)
		r.OK(err)
		r.Do(buffer.Copy(y, front))
		e = r.Event(buffer.Fill(x, 42))
		first.Release()
		r.Held(e)
		st.Same(r, "contents", second.Slice(), []int32{10, 20})
		second.Release()
		r.Want(x, 42, 42)
	})
}

func TestWritingHostAccessorsTakeTurns(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(0)
		r.Together(8, func(int) error {
			for i := range 500 {
				a, err := x.HostReadWrite(r.Ctx)
				if err != nil {
					return err
				}
				a.Slice()[0]++
				if i%50 == 0 {
					err = r.Queue.Submit(st.Update(x, 1, 1000))
				}
				if a.Release(); err != nil {
					return err
				}
			}
			return nil
		})
		r.Want(x, 4000+80*1000)
	})
}

func TestClosingABufferWhoseAccessorIsHeldChangesNothing(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		data := []int32{1, 2}
		for _, x := range []*st.Ints{buffer.From(r.Graph, data), r.Ints(1, 2)} {
			a, err := x.Slice(0, 1).HostRead(r.Ctx)
			r.OK(err)
			r.Is(x.Close(), graph.ErrInvalid, "held")
			r.Is(x.Discard(), graph.ErrInvalid, "held")
			r.Submit(buffer.Fill(x, 3))
			a.Release()
			r.OK(x.Close())
		}
		st.Same(r, "data", data, []int32{3, 3})
	})
}

func TestLoadReturnsACopy(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x := r.Ints(1)
	loaded, err := x.Load(r.Ctx)
	r.OK(err)
	r.Do(buffer.Fill(x, 2))
	st.Same(t, "loaded", loaded, []int32{1})
}
