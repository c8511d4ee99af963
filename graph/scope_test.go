package graph_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"sync"
	"testing"
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

var errLeft = errors.New("the client has left")

// request returns a rig whose queue has a context, and what ends that.
func request(r *st.Rig) (scope *st.Rig, leave func()) {
	ctx, cancel := context.WithCancelCause(r.Ctx)
	r.Cleanup(func() { cancel(nil) })
	return r.Sibling(queue.Context(ctx)), func() { cancel(errLeft) }
}

func TestCommandsThatHaveNotStartedAreSkippedWithTheCause(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x := r.Ints(1)
		recording := r.Record(func(r *st.Rig) { r.Submit(st.Update(x, 1, 100)) })
		scope, leave := request(r)
		scope.Do(st.Update(x, 1, 1))
		gate := r.Gate(x)
		scope.Submit(st.Update(x, 1, 10), recording.Replay(), buffer.Fill(x, 0))
		last := scope.Event(st.Nothing)
		leave()
		scope.Refuses(st.Nothing, errLeft)
		gate.Open()
		r.OK(r.Graph.Wait(r.Ctx))
		_, err := x.Load(r.Ctx)
		r.Is(err, errLeft)
		err = scope.Wait()
		for _, want := range []error{errLeft, context.Canceled, graph.ErrSkipped} {
			r.Is(err, want)
		}
		r.Receives(last.Done())
		r.Want(x, 2)
	})
}

func TestADeviceIsGivenOnlyAFewOfARequestsCommands(t *testing.T) {
	d, control := st.Strict(t)
	r := st.NewRig(t, d)
	x := r.Ints(0)
	scope, leave := request(r)
	scope.Do(st.Update(x, 1, 0))
	control.Pause()
	for range 500 {
		scope.Submit(st.Update(x, 1, 1))
	}
	r.Eventually("some are with the driver", func() bool { return r.Graph.Stats().Nodes <= 496 })
	leave()
	r.OK(scope.Queue.Close())
	control.Resume()
	r.OK(r.Graph.Wait(r.Ctx))
	r.Want(x, 4)
}

func TestAFullWindowDoesNotBlockPastTheContext(t *testing.T) {
	d, control := st.Strict(t)
	r := st.NewRig(t, d, graph.Window(8, 0))
	x := r.Ints(0)
	scope, leave := request(r)
	scope.Do(st.Update(x, 1, 0))
	control.Pause()
	defer control.Resume()
	time.AfterFunc(20*time.Millisecond, leave)
	var err error
	for err == nil {
		err = scope.Queue.Submit(st.Update(x, 1, 1))
	}
	r.Is(err, errLeft)
	if s := r.Graph.Stats(); s.PeakInFlight > 8 { // one that had waited out the window's patience would go on
		t.Errorf("stats: %+v", s)
	}
	r.OK(scope.Queue.Close())
}

func TestAHostTaskHasItsQueuesContext(t *testing.T) {
	type key struct{}
	r := st.NewRig(t, device.Host())
	ctx, cancel := context.WithCancelCause(context.WithValue(r.Ctx, key{}, "value"))
	scope := r.Sibling(queue.Context(ctx))
	scope.Submit(func(h *queue.Handler) {
		h.HostTask(func(ctx context.Context) error {
			cancel(errLeft)
			<-ctx.Done()
			return fmt.Errorf("%v: %w", ctx.Value(key{}), context.Cause(ctx))
		})
	})
	r.Is(scope.Wait(), errLeft, "value")

	scope, leave := request(r)
	started := make(chan struct{})
	scope.Submit(st.Task(func(ctx context.Context) error { close(started); <-ctx.Done(); return ctx.Err() }))
	r.Receives(started)
	leave()
	r.OK(errors.Join(scope.Queue.Close(), r.Graph.Wait(r.Ctx)))

	_, err := queue.New(r.Graph, device.Host(), queue.Context(nil)) //nolint:staticcheck // the mistake under test
	r.Is(err, graph.ErrInvalid, "nil")
}

func TestRequestsKeepTheirErrorsApartHoweverManyFail(t *testing.T) {
	r := st.NewRig(t, device.Host())
	var scopes []*st.Rig
	for i := range 100 {
		scope, _ := request(r)
		if scopes = append(scopes, scope); i%2 == 1 {
			scope.Submit(st.Named(fmt.Sprint("request ", i), st.Task(func(context.Context) error { return st.ErrBoom })))
		}
	}
	r.OK(r.Graph.Wait(r.Ctx))
	for i, scope := range scopes[:99] {
		if err := scope.Wait(); i%2 == 0 {
			r.OK(err)
		} else {
			r.Is(err, st.ErrBoom, fmt.Sprintf(`"request %d"`, i))
		}
	}
	r.OK(scopes[99].Queue.Close())
	r.Is(r.Graph.Wait(r.Ctx), st.ErrBoom, "request 99")
}

func TestAWriteBackOfCancelledWorkIsNotTakenForGood(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x := buffer.From(r.Graph, []int32{1})
	scope, leave := request(r)
	gate := r.Gate(x)
	scope.Submit(st.Update(x, 1, 1))
	leave()
	gate.Open()
	r.Is(x.Close(), errLeft)
}

var requests = flag.Int("requests", 3000, "how many requests TestManyRequestsLeaveNothingAndGetTheirOwnAnswers makes on each device")

func TestManyRequestsLeaveNothingAndGetTheirOwnAnswers(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		weights := buffer.From(r.Graph, []int32{1000}, buffer.ReadOnly())
		serve := func(i int32) error {
			ctx, cancel := context.WithCancelCause(r.Context())
			defer cancel(nil)
			q, err := queue.New(r.Graph, r.Queue.Device(), queue.Context(ctx))
			if err != nil {
				return err
			}
			defer func() { _ = q.Close() }()
			x := buffer.Clone(r.Graph, []int32{i})
			defer func() { _ = x.Close() }()
			err = errors.Join(q.Submit(st.Add(x, weights)), q.Submit(st.Update(x, 2, 0)))
			switch i % 10 {
			case 3:
				cancel(errLeft)
				return err
			case 7:
				if err = errors.Join(err, q.Submit(st.Spoil(x)), q.Wait(ctx)); !errors.Is(err, st.ErrBoom) {
					return fmt.Errorf("it was to fail, and got %w", err)
				}
				return nil
			}
			got, loadErr := x.Load(ctx)
			if err = errors.Join(err, loadErr, q.Wait(ctx)); err == nil && got[0] != 2*(i+1000) {
				err = fmt.Errorf("the answer is %d", got[0])
			}
			return err
		}
		var next atomic.Int32
		heapAfter := func(n int) int64 {
			var clients sync.WaitGroup
			for range 16 {
				clients.Go(func() {
					for i := next.Inc(); int(i) <= n && !r.Failed(); i = next.Inc() {
						if err := serve(i); err != nil {
							r.Errorf("request %d: %v", i, err)
						}
					}
				})
			}
			clients.Wait()
			r.OK(r.Graph.Wait(r.Context()))
			return st.Heap()
		}
		early, late := heapAfter(*requests/4), heapAfter(*requests)
		r.Logf("the live heap is %d KiB after a quarter of the requests, and %d KiB after all", early>>10, late>>10)
		if late > early+2<<20 {
			r.Error("the heap has grown")
		}
		r.Ctx = r.Context()
		r.Eventually("they are gone", func() bool { s := r.Graph.Stats(); return s.Handles == 1 && s.Buffers == 1 && s.NativeObjects < 200 })
	})
}
