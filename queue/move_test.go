package queue_test

import (
	"slices"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

func TestRebindMovesAViewAlong(t *testing.T) {
	const width, rows = 5, 40
	for name, limit := range map[string]int64{"whole": 0, "in ranges": 512} {
		t.Run(name, func(t *testing.T) {
			st.OnQueues(t, func(r *st.Rig) {
				x, sums, copies := r.Ints(st.Count(width*rows)...), buffer.New[int32](r.Graph, rows), buffer.New[int32](r.Graph, 2*rows)
				row := func(i int) *st.Ints { return x.Slice(i*width, (i+1)*width) }
				one := r.Ints(0, 0)
				recording := r.Record(func(r *st.Rig) {
					r.Submit(buffer.Fill(row(1).Slice(0, 1), 100), st.Update(row(1), 2, 0), reduction.Sum(row(1), sums.Slice(3, 4)))
					r.Submit(buffer.Copy(one, row(1).Slice(3, 5)))
				})
				var want, wantCopies []int32
				for i := range int32(rows) {
					at := int(i)
					r.Submit(recording.Replay(buffer.Rebind(row(1), row(at)),
						buffer.Rebind(sums.Slice(3, 4), sums.Slice(at, at+1)), buffer.Rebind(one, copies.Slice(2*at, 2*at+2))))
					want, wantCopies = append(want, 2*(100+4*i*width+10)), append(wantCopies, 2*(i*width+3), 2*(i*width+4))
				}
				r.Want(sums, want...)
				r.Want(copies, wantCopies...)
				r.Want(one, 0, 0)
			}, graph.DeviceMemory(limit))
		})
	}
}

func TestARebindOfAViewLeavesTheRestAndIsOrderedByItsOwnBytes(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(1, 2, 3, 4)
		at := func(i int) *st.Ints { return x.Slice(i, i+1) }
		recording := r.Record(func(r *st.Rig) { r.Submit(st.Add(at(1), at(0)), st.Update(at(0), 10, 0)) })
		gate := r.Gate(at(1))
		r.Do(recording.Replay(buffer.Rebind(at(1), at(3))))
		gate.Open()
		r.Want(x, 10, 2, 3, 5)

		r.Refuses(recording.Replay(buffer.Rebind(at(1), at(0))), graph.ErrInvalid, "two of")
		r.Refuses(recording.Replay(buffer.Rebind(at(2), at(3))), graph.ErrInvalid, "does not use this view")
		r.Refuses(recording.Replay(buffer.Rebind(at(1), at(2)), buffer.Rebind(x.Slice(0, 2), r.Ints(0, 0))), graph.ErrInvalid, "twice")
		whole := r.Record(func(r *st.Rig) { r.Submit(st.Update(x, 1, 1)) })
		r.Refuses(whole.Replay(buffer.Rebind(at(1), r.Ints(0))), graph.ErrInvalid, "inside and outside")
		closed := at(2)
		r.OK(closed.Close())
		r.Refuses(recording.Replay(buffer.Rebind(at(1), closed)), graph.ErrClosed)
	})
}

func TestReplaceMovesAViewAlong(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x, other, total := r.Ints(1, 2, 3, 4, 5, 6), r.Ints(50), r.Ints(0)
		var scale, add *event.Event
		first := x.Slice(0, 1)
		recording := r.Record(func(r *st.Rig) { scale, add = r.Event(st.Update(first, 2, 0)), r.Event(st.Add(total, first)) })
		gate := r.Gate(other)
		for _, view := range []*st.Ints{x.Slice(2, 3), other, x.Slice(5, 6)} {
			r.Submit(recording.Replay(queue.Replace(scale, st.Update(view, 3, 0)), queue.Replace(add, st.Add(total, view))))
		}
		r.Submit(recording.Replay())
		r.OK(other.Close())
		gate.Open()
		r.Want(total, 9+150+18+2)
		r.Want(x, 2, 2, 9, 4, 5, 18)
		r.Refuses(recording.Replay(queue.Replace(scale, st.Update(other, 3, 0))), graph.ErrClosed)
	})
}

func TestAReplacementThatFailsSpoilsItsOwnView(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(slices.Repeat([]int32{7}, 2)...)
		var step *event.Event
		recording := r.Record(func(r *st.Rig) { step = r.Event(st.Spoil(x.Slice(0, 1))) })
		r.Submit(recording.Replay(queue.Replace(step, st.Spoil(x.Slice(1, 2)))))
		r.Is(r.Wait(), st.ErrBoom)
		r.Want(x.Slice(0, 1), 7)
		_, err := x.Slice(1, 2).Load(r.Ctx)
		r.Is(err, st.ErrBoom)
	})
}

func TestAFusedReplacementCanBeMadeWhileAReplayMovesTheViews(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		const n, rounds = 64, 40
		x := buffer.New[int32](r.Graph, n*rounds)
		v := x.Slice(0, n)
		var e *event.Event
		rec := r.Record(func(r *st.Rig) {
			r.Submit(st.UpdateInGo(n, v, 1, 1))
			e = r.Event(st.UpdateInGo(n, v, 1, 1))
			r.Submit(st.UpdateInGo(n, v, 1, 1))
		})
		for i := range rounds {
			r.Submit(rec.Replay(buffer.Rebind(v, x.Slice(i*n, (i+1)*n)), queue.Replace(e, st.UpdateInGo(n, v, 1, 2))))
		}
		r.Want(x, slices.Repeat([]int32{4}, n*rounds)...)
	})
}
