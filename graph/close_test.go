package graph_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/stream"
)

// closing returns once the rig's graph refuses new work, and gives the result of
// closing it.
func closing(r *st.Rig) <-chan error {
	closed := make(chan error, 1)
	go func() { closed <- r.Graph.Close() }()
	r.Eventually("the graph is closing", func() bool { return buffer.New[int32](r.Graph, 0).Err() != nil })
	return closed
}

func TestCloseWaitsWritesBackAndFreesWhatIsLeftOpen(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		var text st.Text
		data := []int32{1, 2}
		x := buffer.From(r.Graph, data)
		gate := r.Gate(x)
		gate.Event.Release()
		recording := r.Record(func(r *st.Rig) { r.Submit(st.Update(x, 10, 0)) })
		r.Submit(recording.Replay(), st.Say(stream.New(&text), x))

		closed := closing(r)
		r.Refuses(st.Nothing, graph.ErrClosed, "graph")
		st.Equal(r, "Close has returned", len(closed), 0)
		gate.Open()
		r.OK(<-closed)
		st.Same(r, "data", data, []int32{10, 20})
		st.Equal(r, "text", text.String(), "10\n")
		st.Equal(r, "pooled bytes", r.Graph.Stats().PooledBytes, 0)
		r.OK(errors.Join(x.Close(), r.Queue.Close(), recording.Close(), r.Graph.Close()))
	})
}

func TestUseOfAClosedGraphIsAnError(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(1)
		recording := r.Record(func(r *st.Rig) { r.Submit(buffer.Fill(x, 2)) })
		r.OK(r.Graph.Close())
		_, newQueue := queue.New(r.Graph, r.Queue.Device())
		_, load := x.Load(r.Ctx)
		_, record := r.Queue.Record(func(*queue.Queue) error { return nil })
		e, set := r.Graph.NewUserEvent()
		set(nil)
		for _, err := range []error{
			newQueue, load, record, e.Wait(r.Ctx), r.Ints(1).Err(), r.Wait(), r.Graph.Wait(r.Ctx),
			r.Queue.Submit(st.Update(x, 1, 1)), r.Queue.Submit(recording.Replay()),
		} {
			r.Is(err, graph.ErrClosed)
		}
		e.Release()
	})
}

func TestCloseFailsWhatWouldWaitForEver(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		held, gated, free := []int32{1}, []int32{2}, []int32{3}
		x := buffer.From(r.Graph, held)
		a, err := x.HostReadWrite(r.Ctx)
		r.OK(err)
		unset, set := r.Graph.NewUserEvent()
		r.Submit(buffer.Fill(x, 9))
		r.Sibling().Submit(st.After(unset, buffer.Fill(buffer.From(r.Graph, gated), 9)))
		r.Sibling().Submit(buffer.Fill(buffer.From(r.Graph, free), 9))
		unset.Release()
		loaded := make(chan error)
		go func() { _, err := x.Load(r.Ctx); loaded <- err }()

		err = r.Graph.Close()
		r.Is(err, graph.ErrClosed, "user event has not been set", "is still held", "never released")
		r.Is(<-loaded, graph.ErrClosed)
		st.Same(r, "data", slices.Concat(held, gated, free), []int32{1, 2, 9})
		a.Release()
		set(nil)
	})
}

func TestOnlyEventsAndHostAccessorsAreLeaks(t *testing.T) {
	for _, debugging := range []bool{false, true} {
		t.Setenv("SLUICE_DEBUG", map[bool]string{false: "0", true: "1"}[debugging])
		st.OnDevices(t, func(r *st.Rig) {
			x := buffer.New[int32](r.Graph, 1, buffer.Name("weights"))
			_, file, line, _ := runtime.Caller(0)
			e, err := r.Queue.SubmitEvent(st.Named("forgotten", buffer.Fill(x, 1)))
			_, readErr := x.HostRead(r.Ctx) // and dropped
			_, set := r.Graph.NewUserEvent()
			set(errors.Join(err, readErr))
			r.Record(func(r *st.Rig) { r.Event(st.Nothing) })
			runtime.GC()

			leaked, ok := errors.AsType[*cleanup.LeakError](r.Graph.Close())
			if !ok || len(leaked.Leaks) != 3 {
				r.Fatalf("leaks: %v", leaked)
			}
			for i, want := range []struct {
				kind cleanup.Kind
				word string
				line int
			}{{cleanup.HostAccessor, "weights", 2}, {cleanup.Event, "user event", 3}, {cleanup.Event, "forgotten", 1}} {
				leak, site := leaked.Leaks[i], fmt.Sprintf("%s:%d", file, line+want.line)
				if leak.Kind != want.kind || !strings.Contains(leak.Description, want.word) ||
					strings.Contains(leak.Description, site) != debugging {
					r.Errorf("leak %d is %+v, want %+v", i, leak, want)
				}
			}
			r.Finishes(e) // it has been freed, and is still safe to use
			e.Release()
		})
	}
}

func TestCloseReportsASpoiledWriteBackOnce(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		r.Submit(st.Spoil(buffer.From(r.Graph, []int32{1})))
		err := r.Graph.Close()
		r.Is(err, st.ErrBoom)
		st.Equal(r, "reports", strings.Count(err.Error(), "boom"), 1)
	})
}

func TestCloseMayRaceWithEverythingElse(t *testing.T) {
	st.Each(t, func(t *testing.T, d device.Device) {
		for round := range 10 {
			r := st.NewRig(t, d, graph.Window(8, 0))
			data := make([]int32, 4)
			x := buffer.From(r.Graph, data)
			r.Together(6, func(i int) (err error) {
				if i >= len(data) {
					for r.Graph.Stats().Submitted < int64(4*round) && r.Ctx.Err() == nil {
						runtime.Gosched()
					}
					return r.Graph.Close()
				}
				for err == nil {
					var q *queue.Queue
					if q, err = queue.New(r.Graph, d); err == nil {
						own := r.Ints(1)
						err = errors.Join(q.Submit(buffer.Copy(x.Slice(i, i+1), own)), own.Close(), q.Wait(r.Ctx), q.Close())
					}
				}
				if errors.Is(err, graph.ErrClosed) {
					return nil
				}
				return err
			})
			st.Equal(t, "alive", r.Graph.Stats().Live(), 0)
		}
	})
}

func TestShutdownCancelsHostTasksOnlyWhenItsContextEnds(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		data := []int32{1}
		started := make(chan struct{})
		var ctx context.Context
		task := r.Event(st.Named("listener", st.Task(func(c context.Context) error {
			ctx = c
			close(started)
			<-c.Done()
			return nil
		})))
		r.Submit(st.After(task, buffer.Fill(buffer.From(r.Graph, data), 2)))
		task.Release()
		r.Receives(started)

		closed := closing(r)
		r.OK(ctx.Err())
		r.Is(r.Graph.Shutdown(r.Briefly()), context.DeadlineExceeded, "listener")
		r.Is(<-closed, graph.ErrSkipped, "fill")
		r.Is(context.Cause(ctx), graph.ErrClosed)
		st.Equal(r, "data", data[0], 1)
	})
}

func TestShutdownFreesNothingThatIsInUse(t *testing.T) {
	d, control := st.Strict(t)
	r := st.NewRig(t, d)
	x := r.Ints(1)
	r.Do(st.Update(x, 1, 1))
	control.Pause()
	defer control.Resume()
	r.Submit(st.Update(x, 1, 1))
	r.Eventually("it is enqueued", func() bool { return r.Graph.Stats().Nodes == 0 })
	r.Is(r.Graph.Shutdown(r.Briefly()), context.DeadlineExceeded, "update", "strict")
	if live := control.Counts().Live; live.Buffers != 1 || live.Kernels != 1 || live.Contexts != 1 {
		t.Errorf("alive on the device: %+v", live)
	}
	control.Resume()
	r.Eventually("teardown goes on by itself", func() bool { return r.Graph.Stats().Live() == 0 })
}

func TestShutdownSaysWhichWriteBacksItGaveUp(t *testing.T) {
	d, _ := st.Strict(t)
	r := st.NewRig(t, d)
	data := []int32{1}
	r.Do(buffer.Fill(buffer.From(r.Graph, data, buffer.Name("results")), 2))
	gate := r.Gate()
	gate.Event.Release()
	r.Is(r.Graph.Shutdown(r.Briefly()), context.DeadlineExceeded, "gate")
	gate.Open()
	r.Is(r.Graph.Close(), graph.ErrClosed, "writing back", "results")
	st.Equal(t, "data", data[0], 1)
}

func TestCloseEndsTheCloseOfABufferThatWouldWaitForEver(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := buffer.From(r.Graph, []int32{1})
		unset, _ := r.Graph.NewUserEvent()
		r.Submit(st.After(unset, buffer.Fill(x, 2)))
		unset.Release()
		closed := make(chan error)
		go func() { closed <- x.Close() }()
		r.Eventually("it is closing", func() bool { return r.Queue.Submit(func(h *queue.Handler) { x.Slice(0, 0).Read(h) }) != nil })
		r.Is(r.Graph.Close(), graph.ErrSkipped)
		r.Is(<-closed, graph.ErrClosed, "user event")
	})
}

func TestShutdownInTimeIsAClose(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		data := []int32{1}
		r.Submit(buffer.Fill(buffer.From(r.Graph, data), 2))
		r.OK(r.Graph.Shutdown(r.Ctx))
		st.Equal(r, "data", data[0], 2)
	})
}

// TestProcessExitsWithWorkInFlight runs itself in a child process.
func TestProcessExitsWithWorkInFlight(t *testing.T) {
	const variable = "SLUICE_TEST_EXIT"
	if name := os.Getenv(variable); name != "" {
		d, _ := device.Find(name)
		r := st.NewRig(t, d)
		x := buffer.New[int32](r.Graph, 1<<12)
		r.Gate()
		go func() {
			for r.Queue.Submit(st.Update(x, 3, 1)) == nil {
				continue
			}
		}()
		r.Eventually("there is work", func() bool { return r.Graph.Stats().Submitted > 1 })
		os.Exit(3)
	}
	names := []string{"host"}
	for _, d := range st.OpenCL(t) {
		names = append(names, "opencl:"+d.String())
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), st.Patience)
	defer cancel()
	for _, name := range slices.Repeat(names, 2) {
		child := exec.CommandContext(ctx, self, "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+name)
		if out, err := child.CombinedOutput(); child.ProcessState.ExitCode() != 3 {
			t.Errorf("on %s: %v\n%s", name, err, out)
		}
	}
}

func TestAReplayThatFollowsABuffersCloseLeavesTheCallersMemoryAlone(t *testing.T) {
	r := st.NewRig(t, device.Host())
	data := []int32{1}
	x := buffer.From(r.Graph, data)
	recording := r.Record(func(r *st.Rig) { r.Submit(st.Update(x, 1, 1)) })
	gate := r.Gate(x)
	r.Together(2, func(i int) error {
		if i == 0 {
			return x.Close()
		}
		defer gate.Open()
		for !errors.Is(r.Queue.Submit(func(h *queue.Handler) { x.Read(h) }), graph.ErrClosed) {
			runtime.Gosched()
		}
		return errors.Join(r.Queue.Submit(recording.Replay()), recording.Close())
	})
	r.OK(r.Wait())
	st.Same(r, "the caller's memory", data, []int32{1})
}

func TestAWaitInProgressHearsOfAFailureBeforeCloseDoes(t *testing.T) {
	for name, wait := range map[string]func(*st.Rig, context.Context) error{
		"for the queue": func(r *st.Rig, ctx context.Context) error { return r.Queue.Wait(ctx) },
		"for the graph": func(r *st.Rig, ctx context.Context) error { return r.Graph.Wait(ctx) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := st.NewRig(t, device.Host())
				r.Submit(st.Task(func(context.Context) error { time.Sleep(time.Second); return st.ErrBoom }))
				heard := make(chan error, 1)
				go func() { heard <- wait(r, r.Ctx) }()
				synctest.Wait()
				r.OK(r.Graph.Close())
				r.Is(<-heard, st.ErrBoom)
			})
		})
	}
}

func TestABuffersFirstCloseTellsOfStaleDataEvenAfterTheGraphs(t *testing.T) {
	r := st.NewRig(t, device.Host())
	x := buffer.From(r.Graph, []int32{1})
	r.Submit(st.Spoil(x))
	r.Is(r.Graph.Close(), st.ErrBoom)
	r.Is(x.Close(), st.ErrBoom)
	r.OK(x.Close())
}
