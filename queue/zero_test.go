package queue_test

import (
	"io"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/stream"
)

func TestNilAndZeroQueuesGiveErrors(t *testing.T) {
	r := st.NewRig(t, device.Host())
	for _, q := range []*queue.Queue{nil, {}} {
		_, submit := q.SubmitEvent(st.Nothing)
		_, record := q.Record(func(*queue.Queue) error { return nil })
		for _, err := range []error{submit, record, q.Submit(st.Nothing), q.Wait(r.Ctx)} {
			r.Is(err, graph.ErrInvalid, "queue.New")
		}
		r.OK(q.Close())
	}
	for _, recording := range []*queue.Recording{nil, {}} {
		r.Refuses(recording.Replay(), graph.ErrInvalid, "Record")
		r.OK(recording.Close())
	}
}

func TestNilQueueHasNoGraphOrDevice(t *testing.T) {
	defer func() { st.Equal(t, "panic", recover(), nil) }()
	for _, q := range []*queue.Queue{nil, {}} {
		st.Equal(t, "graph", q.Graph(), nil)
		st.Equal(t, "device", q.Device(), device.Device{})
	}
}

func TestNilFunctionsAreRefused(t *testing.T) {
	r := st.NewRig(t, device.Host())
	for _, group := range []queue.Group{
		nil,
		func(h *queue.Handler) { h.SingleTask(nil) },
		func(h *queue.Handler) { h.ParallelFor(queue.Range1(1), nil) },
		func(h *queue.Handler) { h.HostTask(nil) },
		func(h *queue.Handler) { h.NativeTask(nil) },
	} {
		r.Refuses(group, graph.ErrInvalid, "nil")
	}
	_, err := r.Queue.Record(nil)
	r.Is(err, graph.ErrInvalid, "nil")
}

func TestGroupThatFailsEarlyIsNotCalledEmpty(t *testing.T) {
	r := st.NewRig(t, device.Host())
	r.Refuses(func(h *queue.Handler) { h.Fail(st.ErrBoom) }, st.ErrBoom, "submit: ")
	r.Refuses(func(h *queue.Handler) { h.Name("early"); h.Fail(st.ErrBoom) }, st.ErrBoom, `submit "early": `)
}

func TestHandlerOutsideAGroupDoesNothing(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x := r.Ints(1)
	var stale *queue.Handler
	r.Do(func(h *queue.Handler) { stale = h })
	for _, h := range []*queue.Handler{nil, {}, stale} {
		h.Name("stray")
		h.Fail(st.ErrBoom)
		h.DependsOn(nil)
		h.SingleTask(func() { t.Error("it ran") })
		h.ParallelFor(queue.Range1(1), func(queue.Chunk) { t.Error("it ran") })
		h.NativeTask(func(queue.Native) error { return st.ErrBoom })
		for _, group := range []queue.Group{
			st.Spoil(x), st.Update(x, 0, 0), buffer.Fill(x, 0), buffer.Copy(x, x), queue.Barrier(), st.Say(stream.New(io.Discard), x),
		} {
			group(h)
		}
		st.Equal(t, "device", h.Device(), device.Device{})
	}
	r.Do(st.Update(x, 1, 1))
	r.Want(x, 2)
	var n queue.Native
	st.Equal(t, "native handles", n.Context()+n.Device()+n.Queue(), 0)
}
