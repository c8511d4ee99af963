package queue_test

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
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

func TestRecordingCallsEachGroupOnceAndRunsNothing(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x, calls := r.Ints(1), 0
		recording := r.Record(func(r *st.Rig) {
			r.Submit(st.Update(x, 2, 0), func(h *queue.Handler) { calls++; st.Update(x, 1, 1)(h) })
		})
		r.OK(r.Wait())
		r.Want(x, 1)
		r.Do(recording.Replay(), recording.Replay(), recording.Replay())
		r.Want(x, 15)
		st.Equal(r, "calls", calls, 1)
		st.Equal(r, "commands", r.Graph.Stats().Submitted, 3)
	})
}

func TestReplayRunsEveryKindOfCommand(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		var text st.Text
		x, y, sum := r.Ints(1, 2, 3, 4), r.Ints(0, 0, 0, 0), r.Ints(0)
		recording := r.Record(func(r *st.Rig) {
			r.Submit(buffer.Fill(y, 1), buffer.Copy(y.Slice(1, 4), x.Slice(0, 3)), st.Add(x, y), queue.Barrier(), st.Nothing)
			r.Submit(func(h *queue.Handler) {
				w := x.Slice(3, 4).ReadWrite(h)
				h.HostTask(func(context.Context) error { w.Slice()[0] += 100; return nil })
			})
			r.Submit(reduction.Sum(x, sum), st.Say(stream.New(&text), sum), st.Update(x.Slice(1, 2), 1, 1000))
		})
		r.Do(recording.Replay(), recording.Replay())
		st.Equal(r, "text", text.String(), "117\n2228\n")
		r.Want(x, 3, 2005, 1008, 212)
		st.Equal(r, "scratch", r.Graph.Stats().ScratchBytes, 0)
	})
}

func TestRecordingKeepsOnlyTheOrderItNeeds(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		meet := r.Rendezvous(2)
		r.Do(r.Record(func(r *st.Rig) { r.Submit(st.Task(meet), st.Task(meet)) }).Replay())

		var order []int32
		step := func(i int32) queue.Group {
			return st.Task(func(context.Context) error { runtime.Gosched(); order = append(order, i); return nil })
		}
		for _, recording := range []*queue.Recording{
			r.Sibling(queue.InOrder()).Record(func(r *st.Rig) {
				for i := range int32(20) {
					r.Submit(step(i))
				}
			}),
			r.Record(func(r *st.Rig) {
				var last *event.Event
				for i := range int32(20) {
					last = r.Event(st.After(last, step(i)))
				}
			}),
			r.Record(func(r *st.Rig) {
				for i := range int32(20) {
					r.Submit(step(i), queue.Barrier())
				}
			}),
		} {
			order = nil
			r.Do(recording.Replay(), recording.Replay())
			st.Same(r, "order", order, slices.Repeat(st.Count(20), 2))
		}
	})
}

func TestReplayIsOrderedWithEagerWorkByWhatItUses(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		sum, x := r.Ints(1, 1), r.Ints(2)
		recording := r.Record(func(r *st.Rig) { r.Submit(st.Add(sum.Slice(0, 1), x)) })
		gate := r.Sibling().GateWith(func(h *queue.Handler) { sum.Slice(0, 1).Read(h) })
		replay := r.Event(recording.Replay())
		r.Sibling().Do(st.Add(sum.Slice(1, 2), x)) // reads what the replay reads, and writes beside it
		writer := r.Sibling().Event(buffer.Fill(x, 10))
		r.On(device.Host()).Submit(st.Update(sum, 2, 0), recording.Replay())
		r.Held(replay, writer)
		gate.Open()
		r.Want(sum, 16, 6)
	})
}

func TestReplaysOfOneRecordingNeverOverlap(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		entered, leave := make(chan struct{}, 2), make(chan struct{})
		open := sync.OnceFunc(func() { close(leave) })
		defer open()
		recording := r.Record(func(r *st.Rig) {
			r.Submit(st.Task(func(context.Context) error { entered <- struct{}{}; <-leave; return nil }))
		})
		inOrder := r.Sibling(queue.InOrder())
		first, next := inOrder.Event(recording.Replay()), inOrder.Event(st.Nothing)
		second := r.Event(recording.Replay())
		r.Receives(entered)
		r.Sibling().Do(r.Record(func(r *st.Rig) { r.Submit(buffer.Fill(r.Ints(0), 1)) }).Replay())
		r.Held(second, next)
		st.Equal(r, "status of the first", first.Status(), event.Running)
		open()
		r.Finishes(first, next, second)
	})
}

func TestManyGoroutinesShareARecording(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x, one := r.Ints(0), r.Ints(1)
		var step *event.Event
		recording := r.Record(func(r *st.Rig) { step = r.Event(st.Update(x, 1, 1)); r.Submit(st.Add(x, one)) })
		r.Together(4, func(i int) (err error) {
			own := r.Ints(0)
			for range 50 {
				replay := recording.Replay(queue.Replace(step, st.Update(x, 1, int32(i))), buffer.Rebind(x, own))
				err = errors.Join(err, r.Queue.Submit(replay), r.Queue.Submit(recording.Replay()))
			}
			return errors.Join(err, r.Queue.Submit(st.Add(x, own)))
		})
		r.Want(x, 4*50*2+50*(1+2+3+4))
	})
}

func TestEmptyRecordingKeepsItsPlace(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		recording, gate := r.Record(func(*st.Rig) {}), r.Gate()
		r.Submit(gate.Before(recording.Replay()))
		second := r.Event(recording.Replay())
		r.Held(second)
		gate.Open()
		r.Finishes(second)
	})
}

func TestMisuseOfARecordingIsAnErrorAndNoHang(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x, outside := r.Ints(1), r.Event(st.Nothing)
		other := r.Record(func(*st.Rig) {})
		var step *event.Event
		var recorder *st.Rig
		recording := r.Record(func(r *st.Rig) {
			recorder, step = r, r.Event(buffer.Fill(x, 2))
			r.Is(r.Wait(), graph.ErrInvalid)
			r.Is(step.Wait(r.Ctx), graph.ErrInvalid, "recorded")
			r.Refuses(st.After(outside, st.Nothing), graph.ErrInvalid, "outside")
			r.Refuses(other.Replay(), graph.ErrInvalid)
			_, err := r.Queue.Record(func(*queue.Queue) error { return nil })
			r.Is(err, graph.ErrInvalid)
			r.Want(x, 1) // host access is allowed, and sees nothing recorded
		})
		r.Receives(step.Done())
		r.Is(step.Err(), graph.ErrInvalid)
		r.Refuses(st.After(step, st.Nothing), graph.ErrInvalid)
		r.Record(func(r *st.Rig) { r.Refuses(st.After(step, st.Nothing), graph.ErrInvalid) })
		recorder.Refuses(buffer.Fill(x, 3), graph.ErrClosed)
		r.Refuses(func(h *queue.Handler) { x.Read(h); recording.Replay()(h) }, graph.ErrInvalid)
		r.Do(recording.Replay())
		r.Want(x, 2)
	})
}

func TestAbandonedRecordingHoldsNothing(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x := r.Ints(1)
	_, err := r.Queue.Record(func(q *queue.Queue) error { return errors.Join(q.Submit(buffer.Fill(x, 2)), st.ErrBoom) })
	r.Is(err, st.ErrBoom)
	func() {
		defer func() { st.Equal(t, "panic", recover(), "oh") }()
		r.Record(func(r *st.Rig) { r.Submit(buffer.Fill(x, 2)); panic("oh") })
	}()
	r.OK(x.Close())
	st.Equal(t, "buffers", r.Graph.Stats().Buffers, 0)
}

func TestRecordingKeepsItsBuffersAlive(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		data := []int32{1}
		sum, lent, own := r.Ints(0), buffer.From(r.Graph, data), r.Ints(100)
		recording := r.Record(func(r *st.Rig) { r.Submit(st.Update(lent, 2, 0), st.Add(sum, lent), st.Add(sum, own)) })
		r.Submit(recording.Replay())
		r.OK(errors.Join(lent.Close(), own.Close(), r.Queue.Close()))
		st.Equal(r, "written back", data[0], 2)
		data[0] = -1

		r = r.Sibling()
		gate := r.Gate(sum)
		r.Submit(recording.Replay(), recording.Replay())
		r.OK(errors.Join(recording.Close(), recording.Close()))
		r.Refuses(recording.Replay(), graph.ErrClosed, "recording")
		st.Equal(r, "buffers", r.Graph.Stats().Buffers, 3)
		gate.Open()
		r.Want(sum, 314)
		st.Equal(r, "the caller's memory", data[0], -1)
		r.Eventually("the closed buffers are freed", func() bool { return r.Graph.Stats().Buffers == 1 })
	})
}

func TestRecordingKeepsBuffersThatTheProgramDrops(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(0)
		recording := r.Record(func(r *st.Rig) { r.Submit(buffer.Copy(x, r.Ints(7))) })
		st.Heap()
		r.Do(recording.Replay())
		r.Want(x, 7)
	})
}

func TestFailureInAReplayIsLikeAnyOther(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x, y, named, free := r.Ints(1), r.Ints(0), r.Ints(0), r.Ints(0)
		result := st.ErrBoom
		recording := r.Record(func(r *st.Rig) {
			e := r.Event(func(h *queue.Handler) {
				h.Name("fickle")
				w := x.Overwrite(h)
				h.HostTask(func(context.Context) error { w.Slice()[0] = 5; return result })
			})
			r.Submit(st.Add(y, x), st.After(e, st.Update(named, 1, 1)), st.Update(free, 1, 1))
		})
		replay := r.Event(recording.Replay())
		r.Is(r.Wait(), st.ErrBoom, "fickle")
		r.Is(replay.Err(), st.ErrBoom)
		r.OK(r.Wait())
		_, err := x.Load(r.Ctx)
		r.Is(err, st.ErrBoom)
		r.Want(y, 0)
		r.Want(named, 0)
		r.Want(free, 1)

		result = nil
		r.Do(recording.Replay())
		r.Want(y, 5)
		r.Want(named, 1)
		r.Want(free, 2)
	})
}

func TestReplayBehindAFailedEventIsSkippedWhole(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(1)
		recording := r.Record(func(r *st.Rig) { r.Submit(buffer.Fill(x, 2)) })
		replay := r.Event(st.After(r.Event(st.Spoil()), recording.Replay()))
		r.Is(r.Wait(), st.ErrBoom)
		r.Is(replay.Err(), graph.ErrSkipped)
		r.Want(x, 1)
		r.Do(recording.Replay())
		r.Want(x, 2)
	})
}

func TestReplaysKeepMemoryFlat(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x, out := r.Ints(0), stream.New(io.Discard)
		var step *event.Event
		recording := r.Record(func(r *st.Rig) {
			step = r.Event(st.Update(x, 1, 1))
			r.Submit(st.Say(out, x))
		})
		run := func(n int) (graph.Stats, int64) {
			for range n {
				r.Submit(recording.Replay(queue.Replace(step, st.Update(x, 1, 2))))
			}
			r.OK(r.Wait())
			return r.Graph.Stats(), st.Heap()
		}
		before, heap := run(100)
		after, grown := run(1000)
		if grown-heap > 200<<10 || after.NativeAllocations != before.NativeAllocations || after.PeakNodes > 16 {
			r.Errorf("the heap grew by %d bytes, and stats from\n%+v to\n%+v", grown-heap, before, after)
		}
		r.Want(x, 2200)
	}, graph.Window(16, 0))
}
