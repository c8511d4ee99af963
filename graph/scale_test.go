package graph_test

import (
	"context"
	"runtime"
	"strings"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

// backlogs are ways to submit n commands that all wait for a writer of x.
var backlogs = map[string]func(r *st.Rig, x *st.Ints, n int){
	"one read and one updated": func(r *st.Rig, x *st.Ints, n int) {
		sum := r.Ints(0)
		for range n {
			r.Submit(st.Add(sum, x.Slice(0, 1)))
		}
	},
	"readers and then a writer": func(r *st.Rig, x *st.Ints, n int) {
		for range n {
			r.Submit(func(h *queue.Handler) { x.Read(h) })
		}
		r.Submit(buffer.Fill(x, 1))
	},
	"readers of the whole and then of views": func(r *st.Rig, x *st.Ints, n int) {
		for range n / 2 {
			r.Submit(func(h *queue.Handler) { x.Read(h) })
		}
		for i := range n / 2 {
			r.Submit(func(h *queue.Handler) { x.Slice(i, i+1).Read(h) })
		}
	},
	"chained host tasks": func(r *st.Rig, x *st.Ints, n int) {
		for range n {
			r.Submit(func(h *queue.Handler) { x.Write(h); h.HostTask(func(context.Context) error { return nil }) })
		}
	},
	"reductions": func(r *st.Rig, x *st.Ints, n int) {
		sum := r.Ints(0)
		for range n {
			r.Submit(reduction.Sum(x.Slice(0, 8), sum))
		}
	},
	"writers of disjoint views": func(r *st.Rig, x *st.Ints, n int) {
		for i := range n {
			r.Submit(buffer.Fill(x.Slice(i, i+1), 1))
		}
	},
	"temporary buffers": func(r *st.Rig, x *st.Ints, n int) {
		for range n {
			temporary := r.Ints(0)
			r.Submit(buffer.Copy(temporary, x.Slice(0, 1)))
			r.OK(temporary.Close())
		}
	},
	"barriers": func(r *st.Rig, x *st.Ints, n int) {
		for range n / 2 {
			r.Submit(func(h *queue.Handler) { x.Read(h) }, queue.Barrier())
		}
	},
}

// runBacklog builds a backlog behind a gate, drains it, and returns the bytes that
// were allocated for each command.
func runBacklog(t *testing.T, d device.Device, name string, n int, options ...graph.Option) int {
	r := st.NewRig(t, d, append(options, graph.Window(1<<20, 0))...)
	x := buffer.New[int32](r.Graph, n)
	gate := r.Gate(x)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	backlogs[name](r, x, n)
	gate.Open()
	gate.Event.Release()
	r.OK(r.Graph.Close())
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc-before.TotalAlloc) / n
}

func TestCostOfACommandDoesNotGrowWithTheBacklog(t *testing.T) {
	d, _ := st.Strict(t)
	for name := range backlogs {
		for _, d := range []device.Device{device.Host(), d} {
			small, large := runBacklog(t, d, name, 300), runBacklog(t, d, name, 3000)
			if large > 2*small {
				t.Errorf("%s on %v: %d bytes for each of 300, and %d for each of 3000", name, d, small, large)
			}
		}
	}
}

func TestEdgesGrowOnlyWithTheCommands(t *testing.T) {
	const n = 500
	for name := range backlogs {
		var dot st.Text
		runBacklog(t, device.Host(), name, n, graph.DOT(&dot))
		if edges := strings.Count(dot.String(), " -> "); edges < n || edges > 2*n+1 {
			t.Errorf("%s: %d edges for %d commands", name, edges, n)
		}
	}
}

func TestMemoryFollowsWorkInFlightAndNotItsTotal(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		n := 4000
		if r.OnHost() && !st.Race() {
			n = 100_000
		}
		counter, one := r.Ints(0), r.Ints(1)
		var newest *event.Event
		defer func() { newest.Release() }()
		run := func(n int) int64 {
			for range n {
				e, err := r.Queue.SubmitEvent(st.After(newest, st.Add(counter, one)))
				if err != nil {
					r.Fatal(err)
				}
				newest.Release()
				newest = e
			}
			return st.Heap()
		}
		before := run(500)
		const sparesPerCore = 128 << 10
		if grown := run(n) - before; grown > int64(sparesPerCore*max(runtime.GOMAXPROCS(0), 2)) {
			r.Errorf("the heap grew by %d bytes", grown)
		}
		if stats := r.Graph.Stats(); stats.PeakNodes > 32 || stats.Handles != 2 || stats.NativeObjects > 64 {
			r.Errorf("stats: %+v", stats)
		}
		r.Want(counter, int32(500+n))
	}, graph.Window(32, 0))
}
