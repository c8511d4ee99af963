package queue_test

import (
	"context"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

func TestReplaceChangesOneReplayOnly(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x := r.Ints(0, 0)
		var step *event.Event
		recording := r.Record(func(r *st.Rig) {
			r.Submit(st.Update(x, 10, 0))
			step = r.Event(st.Update(x, 1, 1))
		})
		gate := r.Gate(x)
		r.Submit(
			recording.Replay(),
			recording.Replay(queue.Replace(step, st.Update(x, 1, 2))),
			recording.Replay(queue.Replace(step, func(h *queue.Handler) { st.LaunchUpdate(h, 1, x.ReadWrite(h), 1, 3) })),
			recording.Replay(queue.Replace(step, func(h *queue.Handler) { st.LaunchUpdate(h, 0, x.ReadWrite(h), 1, 4) })),
			recording.Replay(),
		)
		gate.Open()
		r.Want(x, 12301, 12001)
	})
}

func TestReplaceWorksForFillsAndHostTasks(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(0)
		var seen []int32
		note := func(plus int32) queue.Group {
			return func(h *queue.Handler) {
				in := x.Read(h)
				h.HostTask(func(context.Context) error { seen = append(seen, in.Slice()[0]+plus); return nil })
			}
		}
		var fill, task *event.Event
		recording := r.Record(func(r *st.Rig) { fill, task = r.Event(buffer.Fill(x, 1)), r.Event(note(10)) })
		r.Do(
			recording.Replay(queue.Replace(fill, buffer.Fill(x, 2)), queue.Replace(task, note(20))),
			recording.Replay(),
			recording.Replay(queue.Replace(fill, buffer.Fill(x, 3))),
		)
		st.Same(r, "seen", seen, []int32{22, 11, 13})
	})
}

func TestReplacementThatWouldChangeEdgesIsRefused(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x, y := r.Ints(1, 1), r.Ints(1, 1)
		var step, foreign *event.Event
		recording := r.Record(func(r *st.Rig) { step = r.Event(buffer.Fill(x, 2)); r.Submit(st.Update(y, 1, 1)) })
		r.Record(func(r *st.Rig) { foreign = r.Event(buffer.Fill(x, 2)) })
		eager := r.Event(st.Nothing)
		for _, with := range []queue.Group{
			nil, buffer.Fill(y, 3), buffer.Fill(y.Slice(0, 1), 3), st.Spoil(x), st.After(eager, buffer.Fill(x, 3)),
			func(h *queue.Handler) { y.Read(h); buffer.Fill(x, 3)(h) },
		} {
			r.Refuses(recording.Replay(queue.Replace(step, with)), graph.ErrInvalid)
		}
		for _, e := range []*event.Event{nil, foreign, eager} {
			r.Refuses(recording.Replay(queue.Replace(e, buffer.Fill(x, 3))), graph.ErrInvalid, "not in the recording")
		}
		r.Do(recording.Replay(queue.ReplayOption{}))
		r.Want(x, 2, 2)
	})
}

func TestRebindRedirectsOneReplayWithItsViews(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x, y, step := r.Ints(1, 2, 3), r.Ints(10, 20, 30), r.Ints(100)
		recording := r.Record(func(r *st.Rig) {
			r.Submit(st.Add(x.Slice(1, 2), step), buffer.Copy(x.Slice(0, 1), x.Slice(2, 3)), func(h *queue.Handler) {
				w := x.ReadWrite(h)
				h.HostTask(func(context.Context) error { w.Slice()[2]++; return nil })
			})
		})
		gate := r.Gate(x)
		r.Do(recording.Replay(buffer.Rebind(x, y))) // does not wait for x
		r.Want(y, 30, 120, 31)
		gate.Open()

		gate = r.Gate(y)
		rebound := r.Event(recording.Replay(buffer.Rebind(x, y)))
		r.Submit(recording.Replay())
		r.Held(rebound)
		gate.Open()
		r.Want(x, 3, 102, 4)
		r.Want(y, 31, 220, 32)
	})
}

func TestReboundBuffersMayTradePlaces(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		a, b := r.Ints(0), r.Ints(1)
		fibonacci := r.Record(func(r *st.Rig) { r.Submit(st.Add(a, b)) })
		for range 5 {
			r.Submit(fibonacci.Replay(), fibonacci.Replay(buffer.Rebind(a, b), buffer.Rebind(b, a)))
		}
		r.Want(a, 55)
		r.Want(b, 89)
	})
}

func TestReboundBufferMayBeClosedOnceSubmitted(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		sum, x := r.Ints(0), r.Ints(1)
		recording := r.Record(func(r *st.Rig) { r.Submit(st.Add(sum, x)) })
		gate := r.Gate(sum)
		for i := range int32(10) {
			temporary := r.Ints(i)
			r.Submit(recording.Replay(buffer.Rebind(x, temporary)))
			r.OK(temporary.Close())
			r.Refuses(recording.Replay(buffer.Rebind(x, temporary)), graph.ErrClosed)
		}
		r.Submit(recording.Replay())
		gate.Open()
		r.Want(sum, 46)
		r.Eventually("they are freed", func() bool { return r.Graph.Stats().Buffers == 2 })
	})
}

func TestRebindThatWouldChangeEdgesIsRefused(t *testing.T) {
	r := st.NewRig(t, device.Host())
	a, b, c := r.Ints(1), r.Ints(2), r.Ints(3)
	recording := r.Record(func(r *st.Rig) { r.Submit(st.Add(a, b)) })
	refused := func(word string, options ...queue.ReplayOption) {
		t.Helper()
		r.Refuses(recording.Replay(options...), graph.ErrInvalid, word)
	}
	refused("two of", buffer.Rebind(a, b))
	refused("two of", buffer.Rebind(a, c), buffer.Rebind(b, c))
	refused("two of", buffer.Rebind(a, b), buffer.Rebind(b, b))
	refused("twice", buffer.Rebind(a, c), buffer.Rebind(a, r.Ints(4)))
	refused("does not use", buffer.Rebind(c, r.Ints(4)))
	refused("same length", buffer.Rebind(a, r.Ints(1, 2)))
	refused("nil", buffer.Rebind(a, nil))
	refused("another graph", buffer.Rebind(a, st.NewRig(t, device.Host()).Ints(1)))
	r.Do(recording.Replay(buffer.Rebind(a, a)), recording.Replay(buffer.Rebind(a, b), buffer.Rebind(b, c)))
	r.Want(a, 3)
	r.Want(b, 5)
}
