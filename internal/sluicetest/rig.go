package sluicetest

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
)

// Patience is how long a test waits for what must happen.
const Patience = 20 * time.Second

// ErrBoom is what a command fails with on purpose.
var ErrBoom = errors.New("boom")

// Ints is the buffer that most tests use.
type Ints = buffer.Buffer[int32]

// A Rig is a test with a graph that must end clean, and a queue. Its methods end
// the test when something is not as they say.
type Rig struct {
	*testing.T
	Ctx   context.Context // ends when Patience runs out
	Graph *graph.Graph
	Queue *queue.Queue

	kind []queue.Option
}

// NewRig returns a rig whose queues are out of order.
func NewRig(t *testing.T, d device.Device, options ...graph.Option) *Rig {
	t.Helper()
	return newRig(t, d, nil, options)
}

func newRig(t *testing.T, d device.Device, kind []queue.Option, options []graph.Option) *Rig {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	g := Graph(t, options...)
	return &Rig{T: t, Ctx: ctx, Graph: g, Queue: Queue(t, g, d, kind...), kind: kind}
}

// OnDevices runs a test on each device.
func OnDevices(t *testing.T, test func(*Rig), options ...graph.Option) {
	t.Helper()
	Each(t, func(t *testing.T, d device.Device) { test(NewRig(t, d, options...)) })
}

// OnQueues runs a test on each device, with each kind of queue.
func OnQueues(t *testing.T, test func(*Rig), options ...graph.Option) {
	t.Helper()
	Each(t, func(t *testing.T, d device.Device) {
		t.Run("out-of-order", func(t *testing.T) { test(NewRig(t, d, options...)) })
		t.Run("in-order", func(t *testing.T) { test(newRig(t, d, []queue.Option{queue.InOrder()}, options)) })
	})
}

// OnHost reports whether the rig's device is the host.
func (r *Rig) OnHost() bool { return r.Queue.Device() == device.Host() }

// Sibling returns a rig with another queue of the same kind on the same device.
func (r *Rig) Sibling(options ...queue.Option) *Rig {
	r.Helper()
	return r.On(r.Queue.Device(), options...)
}

// On returns a rig with another queue of the same kind.
func (r *Rig) On(d device.Device, options ...queue.Option) *Rig {
	r.Helper()
	return r.With(Queue(r, r.Graph, d, slices.Concat(r.kind, options)...))
}

// With returns a rig that uses q.
func (r *Rig) With(q *queue.Queue) *Rig {
	other := *r
	other.Queue = q
	return &other
}

// Ints returns a new buffer of the given values.
func (r *Rig) Ints(values ...int32) *Ints { return buffer.Clone(r.Graph, values) }

// Submit submits groups in order.
func (r *Rig) Submit(groups ...queue.Group) {
	r.Helper()
	Submit(r, r.Queue, groups...)
}

// Event submits a group. Its event is released when the test ends.
func (r *Rig) Event(group queue.Group) *event.Event {
	r.Helper()
	e, err := r.Queue.SubmitEvent(group)
	r.OK(err)
	r.Cleanup(e.Release)
	return e
}

// Do submits groups and waits for the queue.
func (r *Rig) Do(groups ...queue.Group) {
	r.Helper()
	r.Submit(groups...)
	r.OK(r.Wait())
}

// Wait waits for the queue.
func (r *Rig) Wait() error { return r.Queue.Wait(r.Ctx) }

// Record records what record submits to the rig that it is given.
func (r *Rig) Record(record func(*Rig)) *queue.Recording {
	r.Helper()
	recording, err := r.Queue.Record(func(q *queue.Queue) error {
		record(r.With(q))
		return nil
	})
	r.OK(err)
	return recording
}

// OK wants no error.
func (r *Rig) OK(err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("unexpected error: %v", err)
	}
}

// Is wants an error that matches target and holds all the words.
func (r *Rig) Is(err, target error, words ...string) {
	r.Helper()
	if !errors.Is(err, target) {
		r.Fatalf("got error %v, want %v", err, target)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			r.Fatalf("error %q does not say %q", err, word)
		}
	}
}

// Refuses wants a group to be refused as [Rig.Is] says, and not to be counted.
func (r *Rig) Refuses(group queue.Group, target error, words ...string) {
	r.Helper()
	before := r.Graph.Stats().Submitted
	r.Is(r.Queue.Submit(group), target, words...)
	Equal(r, "commands accepted", r.Graph.Stats().Submitted, before)
}

// Want wants a buffer to hold the given values.
func (r *Rig) Want(b *Ints, values ...int32) {
	r.Helper()
	got, err := b.Load(r.Ctx)
	r.OK(err)
	Same(r, "buffer", got, values)
}

// Briefly returns a context that ends in a moment, for a wait that must time out.
func (r *Rig) Briefly() context.Context {
	ctx, cancel := context.WithTimeout(r.Ctx, 3*time.Millisecond)
	r.Cleanup(cancel)
	return ctx
}

// Held wants commands not to start, though they are given a moment to.
func (r *Rig) Held(events ...*event.Event) {
	r.Helper()
	ctx := r.Briefly()
	for i, e := range events {
		if err := e.Wait(ctx); !errors.Is(err, context.DeadlineExceeded) || e.Status() != event.Submitted {
			r.Fatalf("command %d should be held back, but is %v: %v", i, e.Status(), err)
		}
	}
}

// Finishes wants commands to succeed.
func (r *Rig) Finishes(events ...*event.Event) {
	r.Helper()
	for _, e := range events {
		r.OK(e.Wait(r.Ctx))
	}
}

// Receives wants a channel to be closed or sent to.
func (r *Rig) Receives(c <-chan struct{}) {
	r.Helper()
	select {
	case <-c:
	case <-r.Ctx.Done():
		r.Fatal("the channel stayed silent")
	}
}

// Eventually wants a condition to come true by itself.
func (r *Rig) Eventually(what string, condition func() bool) {
	r.Helper()
	for !condition() {
		if r.Ctx.Err() != nil {
			r.Fatalf("gave up waiting until %s: %+v", what, r.Graph.Stats())
		}
		time.Sleep(100 * time.Microsecond)
	}
}

// Together calls f(0) to f(n-1) at once, and wants no error from any.
func (r *Rig) Together(n int, f func(i int) error) {
	r.Helper()
	errs := make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { errs[i] = f(i) })
	}
	wg.Wait()
	r.OK(errors.Join(errs...))
}

// Equal ends the test unless got is want.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// Same is like [Equal] for slices.
func Same[T comparable](t testing.TB, what string, got, want []T) {
	t.Helper()
	if len(got) != len(want) || len(got) <= 32 && !slices.Equal(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("%s: element %d is %v, want %v", what, i, got[i], want[i])
		}
	}
}

// Count returns the numbers from 0 up to n.
func Count(n int) []int32 {
	values := make([]int32, n)
	for i := range values {
		values[i] = int32(i)
	}
	return values
}

// Heap returns the bytes that are reachable, pools aside.
func Heap() int64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// Race reports whether the race detector is on, under which sync.Pool forgets
// things on purpose.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
