package cleanup_test

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
	"github.com/sluice/sluice/stream"
)

func eachStrategy(t *testing.T, test func(*st.Rig)) {
	for _, strategy := range []cleanup.Strategy{cleanup.AfterEnqueue(), cleanup.FinishedSubgraph(), cleanup.FinishBeforeRelease()} {
		t.Run(strategy.String(), func(t *testing.T) { st.OnDevices(t, test, graph.Cleanup(strategy)) })
	}
}

// churn submits commands that own each thing that a strategy has to free, and adds
// rounds to total.
func churn(r *st.Rig, total *st.Ints, out *stream.Stream, rounds int) {
	for range rounds {
		temporary, sum := buffer.New[int32](r.Graph, 5000), r.Ints(0)
		r.Submit(buffer.Fill(temporary.Slice(1, 2), 1), reduction.Sum(temporary, sum), st.Add(total, sum), st.Say(out, total))
		r.OK(errors.Join(temporary.Close(), sum.Close()))
	}
}

func TestEveryStrategyGivesTheSameResultsAndFreesEverything(t *testing.T) {
	eachStrategy(t, func(r *st.Rig) {
		for _, r := range []*st.Rig{r, r.Sibling(queue.InOrder())} {
			var text st.Text
			total, out := r.Ints(0), stream.New(&text)
			gate := r.Gate(total) // behind which no strategy may hang
			churn(r, total, out, 2)
			gate.Open()
			churn(r, total, out, 2)
			recording := r.Record(func(r *st.Rig) { churn(r, total, out, 1) })
			r.Do(recording.Replay(), recording.Replay())
			st.Equal(r, "text", text.String(), "1\n2\n3\n4\n5\n6\n")
			r.OK(errors.Join(recording.Close(), total.Close(), r.Graph.Wait(r.Ctx)))
			r.Eventually("nothing is left", func() bool {
				stats := r.Graph.Stats()
				return stats.Nodes+stats.InFlight+stats.Buffers == 0 && stats.ScratchBytes == 0
			})
		}
	})
}

func TestEveryStrategySurvivesFailureAndHeldAccessors(t *testing.T) {
	eachStrategy(t, func(r *st.Rig) {
		var text st.Text
		x, out := r.Ints(0), stream.New(&text)
		a, err := x.HostReadWrite(r.Ctx)
		r.OK(err)
		r.Submit(st.Say(out, x), st.Spoil(x), st.Say(out, x))
		r.OK(r.Ints(0).Close())
		a.Slice()[0] = 1
		a.Release()
		r.Is(r.Wait(), st.ErrBoom)
		r.Do(st.Task(func(context.Context) error { // which a drain must not wait for
			return errors.Join(r.Queue.Submit(buffer.Fill(x, 2)), r.Queue.Submit(st.Say(out, x)), x.Close())
		}))
		r.OK(r.Graph.Close())
		st.Equal(r, "text", text.String(), "1\n2\n")
	})
}

func TestEveryStrategyServesManyGoroutines(t *testing.T) {
	eachStrategy(t, func(r *st.Rig) {
		total, out := r.Ints(0), stream.New(io.Discard)
		r.Together(4, func(int) (err error) {
			for range 25 {
				one := r.Ints(1)
				err = errors.Join(err, r.Queue.Submit(st.Add(total, one)), r.Queue.Submit(st.Say(out, one)), one.Close(), r.Wait())
			}
			return err
		})
		r.Want(total, 100)
	})
}

func TestAfterEnqueueKeepsPeakNodesAndScratchFlat(t *testing.T) {
	const window, capacity = 16, 1000
	st.OnDevices(t, func(r *st.Rig) {
		x, sum, out := r.Ints(st.Count(5000)...), r.Ints(0), stream.New(io.Discard, stream.Capacity(capacity))
		r.Do(reduction.Sum(x, sum))
		r.Do(st.Say(out, sum))
		one := r.Graph.Stats().PeakScratchBytes
		for range st.Rounds(r.Queue.Device(), 1000) {
			r.Submit(reduction.Sum(x, sum), st.Say(out, sum))
		}
		r.OK(r.Wait())
		// A writer is the program's code, so a slow machine may double the window.
		if stats := r.Graph.Stats(); stats.PeakNodes > 4*window || stats.PeakScratchBytes > 4*window*one || stats.NativeAllocations > 8*window {
			r.Errorf("with %d bytes for one command: %+v", one, stats)
		}
	}, graph.Window(window, 0))
}

func TestFinishedSubgraphKeepsNodesAndScratchUntilAWait(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x, out := r.Ints(0), stream.New(io.Discard, stream.Capacity(1000))
		for range 50 {
			r.Submit(st.Say(out, x))
		}
		r.Eventually("all are complete", func() bool { return r.Graph.Stats().InFlight == 0 })
		if stats := r.Graph.Stats(); stats.Nodes != 50 || stats.ScratchBytes < 50*1000 {
			r.Errorf("before the wait: %+v", stats)
		}
		r.OK(r.Wait())
		if stats := r.Graph.Stats(); stats.Nodes != 0 || stats.ScratchBytes != 0 {
			r.Errorf("after the wait: %+v", stats)
		}
	}, graph.Cleanup(cleanup.FinishedSubgraph()))
}

func TestFinishBeforeReleaseDrainsOnlyWhenThereIsSomethingToRelease(t *testing.T) {
	d, control := st.Strict(t)
	r := st.NewRig(t, d, graph.Cleanup(cleanup.FinishBeforeRelease()))
	x, temporary := r.Ints(0), r.Ints(1)
	control.Pause()
	defer control.Resume()
	r.Submit(st.Add(x, temporary), st.Add(x, temporary))
	control.Resume()
	r.OK(temporary.Close())
	st.Equal(t, "in flight after a close", r.Graph.Stats().InFlight, 0)
	r.Submit(st.Update(x, 1, 1), func(h *queue.Handler) { kernel.NewScratch[int32](h, 100); st.Update(x, 1, 1)(h) })
	st.Equal(t, "in flight after a command with scratch", r.Graph.Stats().InFlight, 0)
	r.Want(x, 4)
}
