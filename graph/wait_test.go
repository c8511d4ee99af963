package graph_test

import (
	"context"
	"errors"
	"io"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

func TestWaitThatTimesOutNamesWhatBlocksIt(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		for _, block := range []func(x *st.Ints) (words []string, unblock func()){
			func(x *st.Ints) ([]string, func()) { return []string{`"gate"`, "is running"}, r.Gate(x).Open },
			func(x *st.Ints) ([]string, func()) {
				a, err := x.HostReadWrite(r.Ctx)
				r.OK(err)
				return []string{`host accessor of buffer "weights"`, "wait_test.go:", "still held"}, a.Release
			},
			func(x *st.Ints) ([]string, func()) {
				e, set := r.Graph.NewUserEvent()
				defer e.Release()
				r.Submit(st.After(e, buffer.Fill(x, 0)))
				return []string{"user event", "wait_test.go:", "not been set"}, func() { set(nil) }
			},
		} {
			x := buffer.New[int32](r.Graph, 1, buffer.Name("weights"))
			words, unblock := block(x)
			r.Submit(buffer.Fill(x, 1))
			e := r.Event(buffer.Fill(x, 42))
			ctx := r.Briefly()
			_, load := x.Load(ctx)
			for _, err := range []error{load, e.Wait(ctx), r.Queue.Wait(ctx), r.Graph.Wait(ctx)} {
				r.Is(err, context.DeadlineExceeded, words...)
			}
			r.Sibling().Do(buffer.Fill(r.Ints(0), 1))
			unblock()
			r.Want(x, 42)
		}
	}, graph.Debug())
}

func TestWaitThatTimesOutNamesTheStepOfAReplay(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		started, leave := make(chan struct{}), make(chan struct{})
		defer close(leave)
		r.Submit(r.Record(func(r *st.Rig) {
			r.Submit(st.Named("slow step", st.Task(func(context.Context) error { close(started); <-leave; return nil })))
		}).Replay())
		r.Receives(started)
		r.Is(r.Queue.Wait(r.Briefly()), context.DeadlineExceeded, "slow step")
	})
}

func TestCancelledWaitGivesTheCauseAndConsumesNoFailure(t *testing.T) {
	r := st.NewRig(t, device.Host())
	r.Receives(r.Event(st.Spoil()).Done())
	gate := r.GateWith(st.Nothing)
	ctx, cancel := context.WithCancelCause(r.Ctx)
	cancel(io.EOF)
	r.Is(r.Queue.Wait(ctx), context.Canceled)
	r.Is(r.Graph.Wait(ctx), io.EOF)
	gate.Open()
	r.Is(r.Wait(), st.ErrBoom)
}

func TestHostTaskCannotWaitForItself(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x, other := r.Ints(1), r.Sibling()
		for _, wait := range []func(context.Context) error{
			r.Queue.Wait, r.Graph.Wait, r.Graph.Shutdown,
			func(ctx context.Context) error { _, err := x.Load(ctx); return err },
			func(ctx context.Context) error { return r.Queue.Wait(context.WithoutCancel(ctx)) },
			func(ctx context.Context) error {
				return errors.Join(other.Queue.Submit(buffer.Fill(x, 2)), other.Queue.Wait(ctx))
			},
			func(ctx context.Context) error {
				e, err := other.Queue.SubmitEvent(buffer.Fill(x, 2))
				defer e.Release()
				return errors.Join(err, e.Wait(ctx))
			},
		} {
			var got error
			task := func(h *queue.Handler) {
				h.Name("impatient")
				x.Write(h)
				h.HostTask(func(ctx context.Context) error {
					ctx, cancel := context.WithTimeout(ctx, st.Patience/10)
					defer cancel()
					got = wait(ctx)
					return nil
				})
			}
			for _, group := range []queue.Group{task, r.Record(func(r *st.Rig) { r.Submit(task) }).Replay()} {
				r.Do(group)
				r.Is(got, graph.ErrDeadlock, "impatient")
			}
		}
		r.Want(x, 2)
	})
}

func TestHostTaskCannotWaitForWhatFollowsItsReplay(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x, other := r.Ints(1), r.Sibling()
	var got error
	r.Do(r.Record(func(r *st.Rig) {
		r.Submit(buffer.Fill(x, 2), st.Task(func(ctx context.Context) error {
			got = errors.Join(other.Queue.Submit(buffer.Fill(x, 3)), other.Queue.Wait(ctx))
			return nil
		}))
	}).Replay())
	r.Is(got, graph.ErrDeadlock)
}

func TestContextOfAFinishedHostTaskIsAnOrdinaryOne(t *testing.T) {
	r := st.NewRig(t, device.Host())
	var kept context.Context
	task := st.Task(func(ctx context.Context) error { kept = ctx; return nil })
	for _, group := range []queue.Group{task, r.Record(func(r *st.Rig) { r.Submit(task) }).Replay()} {
		r.Do(group)
		gate := r.GateWith(st.Nothing)
		ctx, cancel := context.WithTimeout(kept, time.Millisecond)
		r.Is(r.Queue.Wait(ctx), context.DeadlineExceeded)
		cancel()
		gate.Open()
	}
}

func TestManyWaitersNeedNoThreads(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		const waiters = 2000
		gate := r.Gate()
		e := r.Event(gate.Before(buffer.Fill(r.Ints(0), 1)))
		threads := pprof.Lookup("threadcreate")
		before := threads.Count()
		var arrived atomic.Int32
		r.Together(waiters, func(i int) error {
			if arrived.Add(1) == waiters {
				gate.Open()
			}
			return []func(context.Context) error{e.Wait, r.Queue.Wait, r.Graph.Wait}[i%3](r.Ctx)
		})
		if made := threads.Count() - before; made > 2*runtime.GOMAXPROCS(0)+16 {
			r.Errorf("%d threads were made", made)
		}
	})
}

func TestEachCommandOfManyShortLivedQueuesCompletesOnce(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(0)
		for i := range 300 {
			brief := r.Sibling([]queue.Option{{}, queue.InOrder()}[i%2])
			for range 10 {
				brief.Submit(st.Update(x, 1, 1))
			}
			r.OK(brief.Queue.Close())
		}
		r.Want(x, 3000)
		r.Eventually("they are gone", func() bool { return r.Graph.Stats().Handles == 1 && r.Graph.Stats().NativeObjects < 50 })
	})
}

// graphStates returns the state of each goroutine that a graph has started.
func graphStates() (states []string) {
	stacks := make([]byte, 1<<20)
	for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
		if strings.Contains(stack, "/sluice/") && !strings.Contains(stack, "testing.") {
			_, state, _ := strings.Cut(stack, "[")
			state, _, _ = strings.Cut(state, "]")
			states = append(states, state)
		}
	}
	return states
}

func TestIdleGraphsGoroutinesAreParked(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		r.Eventually("no goroutine is there before there is work", func() bool { return len(graphStates()) == 0 })
		x := buffer.New[int32](r.Graph, 1<<16)
		r.Receives(r.Event(buffer.Fill(x, 1)).Done())
		_, err := x.Load(r.Ctx)
		r.OK(err)
		calm := 0
		r.Eventually("all stay parked", func() bool {
			states := graphStates()
			calm++
			if len(states) == 0 || slices.ContainsFunc(states, func(s string) bool {
				return s != "select" && s != "chan receive" && s != "sync.Cond.Wait"
			}) {
				calm = 0
			}
			return calm == 20
		})
	})
}

func TestPollingForABufferPilesNothingUp(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x := r.Ints(1)
	gate := r.Gate(x)
	ended, cancel := context.WithCancel(r.Ctx)
	cancel()
	before := st.Heap()
	for range 10000 {
		_, err := x.Load(ended)
		r.Is(err, context.Canceled)
	}
	if grown := st.Heap() - before; grown > 1<<20 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	gate.Open()
	r.Want(x, 1)
}

func TestAWaitHonoursItsContextWhileTheTracesWriterBlocks(t *testing.T) {
	open := make(chan struct{})
	defer close(open)
	r := st.NewRig(t, device.Host(), graph.Trace(writerFunc(func() { <-open })))
	gate := r.Gate()
	defer gate.Open()
	for range 500 {
		r.Submit(call(func() {}))
	}
	for range 2 {
		r.Is(r.Graph.Wait(r.Briefly()), context.DeadlineExceeded)
	}
}

func TestALoadThatTimedOutDoesNotSpoilALaterOne(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x, cancelled, slow := r.Ints(1, 2), r.Gate(), r.Gate()
	skipped := r.Event(cancelled.Before(buffer.Fill(x.Slice(0, 1), 7)))
	r.Submit(slow.Before(buffer.Fill(x.Slice(1, 2), 8)))
	_, err := x.Load(r.Briefly())
	r.Is(err, context.DeadlineExceeded)
	cancelled.Fail(st.ErrBoom)
	r.Is(skipped.Wait(r.Ctx), st.ErrBoom)
	r.Is(cancelled.Event.Wait(r.Ctx), st.ErrBoom)
	time.AfterFunc(20*time.Millisecond, slow.Open)
	r.Want(x, 1, 8)
}
