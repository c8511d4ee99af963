package queue_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
	"github.com/sluice/sluice/stream"
)

// repeat replays a recording several times, so that each step has been armed again.
func repeat(r *st.Rig, recording *queue.Recording) {
	r.Helper()
	for range repeats {
		r.Do(recording.Replay())
	}
}

const repeats = 3

func TestReplayFindsItsDataWhereverEagerWorkLeftIt(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		for _, pair := range [][2]*st.Rig{{r, r.On(device.Host())}, {r.On(device.Host()), r}} {
			recorder, other := pair[0], pair[1]
			x, y := r.Ints(0, 0), buffer.New[int32](r.Graph, 2)
			recording := recorder.Record(func(r *st.Rig) { r.Submit(st.Update(x, 1, 1), st.Update(x, 1, 1)) })
			repeat(recorder, recording)
			for range 10 {
				other.Submit(st.Update(x.Slice(0, 1), 1, 100), st.Add(y, y), recording.Replay(), recording.Replay(buffer.Rebind(x, y)))
			}
			r.Want(x, 2*repeats+1020, 2*repeats+20)
			r.Want(y, 2046, 2046)
		}
	})
}

func TestStepThatPanicsStopsOnlyItsDependents(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x, y, free := r.Ints(0), r.Ints(0), r.Ints(0)
	var broken bool
	recording := r.Record(func(r *st.Rig) {
		r.Submit(st.Update(free, 1, 1), func(h *queue.Handler) {
			w := x.Overwrite(h)
			h.SingleTask(func() {
				if w.Slice()[0] = 1; broken {
					panic(st.ErrBoom)
				}
			})
		}, st.Add(y, x), st.Update(free, 1, 1))
	})
	for round := range int32(3) {
		repeat(r, recording)
		broken = true
		r.Submit(recording.Replay())
		r.Is(r.Wait(), st.ErrBoom)
		broken = false
		r.Want(y, (round+1)*repeats)
		r.Want(free, 2*(round+1)*(repeats+1))
	}
}

func TestSpoiledInputStopsOnlyTheStepsThatReadIt(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x, y, free := r.Ints(1), r.Ints(0), r.Ints(0)
		recording := r.Record(func(r *st.Rig) { r.Submit(st.Add(y, x), st.Update(free, 1, 1)) })
		repeat(r, recording)
		r.Submit(st.Spoil(x))
		r.Is(r.Wait(), st.ErrBoom)
		r.Submit(recording.Replay(), recording.Replay())
		r.Is(r.Wait(), graph.ErrSkipped, "boom")
		r.Want(y, repeats)
		r.Want(free, repeats+2)
		r.Do(recording.Replay(buffer.Rebind(x, r.Ints(100))))
		r.Want(y, repeats+100)
	})
}

func TestReplayRunsThoughNobodyWaits(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x := r.Ints(0)
		recording := r.Record(func(r *st.Rig) { r.Submit(st.Update(x, 1, 1), st.Update(x, 1, 1)) })
		repeat(r, recording)
		for range 10 {
			for _, group := range []queue.Group{recording.Replay(), st.Update(x, 1, 1)} {
				r.Submit(group)
				r.Eventually("it is complete", func() bool { return r.Graph.Stats().InFlight == 0 })
			}
		}
		r.Want(x, 2*repeats+30)
	})
}

func TestReductionsAndStreamsCanBeReboundAndReplaced(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		var first, second st.Text
		x, sum := r.Ints(st.Count(5000)...), r.Ints(0)
		var say *event.Event
		recording := r.Record(func(r *st.Rig) {
			r.Submit(reduction.Sum(x, sum))
			say = r.Event(st.Say(stream.New(&first), sum))
		})
		r.OK(x.Close())
		ones, other := r.Ints(slices.Repeat([]int32{1}, 5000)...), r.Ints(0)
		r.Do(
			recording.Replay(buffer.Rebind(x, ones), buffer.Rebind(sum, other), queue.Replace(say, st.Say(stream.New(&second), sum))),
			recording.Replay(),
		)
		st.Equal(r, "texts", first.String()+second.String(), "12497500\n5000\n")
		r.Want(other, 5000)
	})
}

func TestBufferClosedWhileRecordingGivesItsMemoryBack(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		data, y := []int32{1}, r.Ints(0)
		recording := r.Record(func(r *st.Rig) {
			x := buffer.From(r.Graph, data)
			r.Submit(st.Update(x, 2, 0), st.Add(y, x))
			r.OK(x.Close())
			r.Refuses(st.Add(y, x), graph.ErrClosed)
		})
		data[0] = -1
		r.Do(recording.Replay(), recording.Replay())
		r.Want(y, 6)
		st.Equal(r, "the caller's memory", data[0], -1)
	})
}

func TestShutdownSkipsTheRestOfAReplay(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		data, started := []int32{1}, make(chan struct{})
		x := buffer.From(r.Graph, data)
		recording := r.Record(func(r *st.Rig) {
			e := r.Event(st.Task(func(ctx context.Context) error { close(started); <-ctx.Done(); return nil }))
			r.Submit(st.After(e, buffer.Fill(x, 2)))
		})
		r.Submit(recording.Replay(), recording.Replay())
		r.Receives(started)
		r.Is(r.Graph.Shutdown(r.Briefly()), context.DeadlineExceeded)
		r.Is(r.Graph.Close(), graph.ErrSkipped)
		st.Equal(r, "data", data[0], 1)
	})
}

func TestReplayOnALostDeviceFails(t *testing.T) {
	d, control := st.Strict(t)
	r := st.NewRig(t, d)
	x := r.Ints(0)
	recording := r.Record(func(r *st.Rig) { r.Submit(buffer.Fill(x, 1), st.Update(x, 1, 1), st.Say(stream.New(io.Discard), x)) })
	r.Do(recording.Replay())
	control.Pause()
	first, second := r.Event(recording.Replay()), r.Event(recording.Replay())
	control.Lose()
	r.Is(r.Wait(), device.ErrLost)
	r.Is(first.Err(), device.ErrLost)
	r.Is(second.Err(), device.ErrLost)
}

func TestGraphClosedWhileRecordingIsAnError(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x := buffer.From(r.Graph, []int32{1})
	_, err := r.Queue.Record(func(q *queue.Queue) error { return errors.Join(q.Submit(buffer.Fill(x, 2)), r.Graph.Close()) })
	r.Is(err, graph.ErrClosed)
}
