package cuda_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/cuda/fake"
	"github.com/sluice/sluice/internal/port"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

// rotate reads a neighbour, so two of them never fuse.
//
//sluice:kernel
func rotate(i kernel.Index, plus int32, x kernel.In[int32], y kernel.Overwrite[int32]) {
	y[i] = x[(i+1)%len(x)] + plus
}

//sluice:kernel
func pick(i kernel.Index, at, x kernel.In[int32], y kernel.Overwrite[int32]) { y[i] = x[at[i]] }

// total reduces into an array, so that it has scratch and a last pass however few its items are.
//
//sluice:kernel
func total(i kernel.Index, x kernel.In[int32], sum *reduction.Array[int32, reduction.Plus]) {
	sum.Combine(0, x[i])
}

// Each round adds 2 to x and leaves its sum, in four launches. This many take four graphs.
const rounds, graphs = 100, 4

func recordRounds(r *st.Rig, x, y, sum *st.Ints) (recording *queue.Recording, first *event.Event) {
	return r.Record(func(r *st.Rig) {
		for i := range rounds {
			if e := r.Event(Rotate(2, 1, x, y)); i == 0 {
				first = e
			}
			r.Submit(Rotate(2, 1, y, x), Total(2, x, sum))
		}
	}), first
}

// counted is a device that counts the graphs which it launches, since steps whose graph is refused give the same results.
type counted struct {
	driver.Device
	graphs atomic.Int32
}

type (
	countedContext struct {
		driver.Context
		device *counted
	}
	countedGraph struct {
		driver.Graph
		device *counted
	}
)

func (d *counted) Open() (driver.Context, error) {
	c, err := d.Device.Open()
	return countedContext{c, d}, err
}

func (c countedContext) NewGraph() driver.Graph {
	return countedGraph{c.Context.(driver.Grapher).NewGraph(), c.device}
}

func (g countedGraph) Launch(l driver.Lane, tag uint64) error {
	err := g.Graph.Launch(l, tag)
	if err == nil {
		g.device.graphs.Add(1)
	}
	return err
}

func TestAReplayFollowsItsRebindsAndReplacements(t *testing.T) {
	drv, _ := port.Device(st.CUDA(t)).Driver()
	counted := &counted{Device: drv}
	r := st.NewRig(t, device.Device(port.NewDevice(counted)))
	x, y, other, sum := r.Ints(0, 10), r.Ints(0, 0), r.Ints(1, 2), r.Ints(0)
	recording, first := recordRounds(r, x, y, sum)
	r.Submit(recording.Replay(), recording.Replay(queue.Replace(first, Rotate(2, 1001, x, y))), recording.Replay(buffer.Rebind(x, other)))
	r.Want(sum, 403)
	r.Submit(recording.Replay())
	r.OK(recording.Close())
	r.Want(x, 1600, 1610)
	r.Want(other, 201, 202)
	st.Equal(r, "graphs launched", counted.graphs.Load(), 4*graphs)
}

func TestWarmReplaysOnlyLaunchTheirGraphs(t *testing.T) {
	library := fake.New()
	r := st.NewRig(t, st.FakeCUDA(t, library))
	x, y, sum := r.Ints(0, 10), r.Ints(0, 0), r.Ints(0)
	recording, first := recordRounds(r, x, y, sum)
	calls := func(group queue.Group) (counts []int) {
		symbols := []string{"cuGraphLaunch", "cuLaunchKernel", "cuGraphInstantiateWithFlags", "cuGraphExecKernelNodeSetParams"}
		for _, symbol := range symbols {
			counts = append(counts, -library.Calls(symbol))
		}
		r.Do(group)
		for i, symbol := range symbols {
			counts[i] += library.Calls(symbol)
		}
		return counts
	}
	st.Same(t, "the calls of the first replay", calls(recording.Replay()), []int{graphs, 0, graphs, 0})
	st.Same(t, "the calls of a replacement", calls(recording.Replay(queue.Replace(first, Rotate(2, 5, x, y))))[:3], []int{graphs, 0, 0})
	// Scratch moves only if another graph has taken it, which depends on how far the device had got.
	r.Eventually("no node changes", func() bool { return slices.Equal(calls(recording.Replay()), []int{graphs, 0, 0, 0}) })
	if s := r.Graph.Stats(); s.ScratchBytes != 0 || s.PeakScratchBytes > graphs*128 {
		t.Errorf("the sums do not share their scratch, or keep it: %+v", s)
	}
	r.OK(recording.Close())
	r.Eventually("the graphs are freed", func() bool { return library.Calls("cuGraphExecDestroy") == graphs })
}

func TestAReplayLaunchesItsKernelsIfTheDriverRefusesAGraph(t *testing.T) {
	for _, symbol := range []string{"cuGraphCreate", "cuGraphAddKernelNode", "cuGraphInstantiateWithFlags", "cuGraphLaunch"} {
		t.Run(symbol, func(t *testing.T) {
			library := fake.New()
			restore := library.Fail(symbol, fake.OutOfMemory)
			r := st.NewRig(t, st.FakeCUDA(t, library))
			x, y, sum := r.Ints(0, 10), r.Ints(0, 0), r.Ints(0)
			recording, _ := recordRounds(r, x, y, sum)
			r.Submit(recording.Replay(), recording.Replay())
			r.Want(sum, 810)
			restore()
			launches := library.Calls("cuLaunchKernel")
			r.Do(recording.Replay())
			st.Equal(r, "kernels launched by themselves once there is memory", library.Calls("cuLaunchKernel"), launches)
		})
	}
}

func TestEachLaunchOfAGraphFailsByItself(t *testing.T) {
	r := st.NewRig(t, st.CUDA(t))
	at, x, before, picked, after, apart := r.Ints(1, 7), r.Ints(1, 2), r.Ints(0, 0), r.Ints(0, 0), r.Ints(0, 0), r.Ints(0, 0)
	recording := r.Record(func(r *st.Rig) {
		r.Submit(Rotate(2, 10, x, before), Pick(2, at, before, picked), Rotate(2, 0, picked, after), Rotate(2, 100, before, apart))
	})
	for range 2 {
		r.Submit(recording.Replay())
		r.Receives(r.Event(queue.Barrier()).Done())
		r.Want(before, 12, 11)
		r.Want(apart, 111, 112)
		_, err := after.Load(r.Ctx)
		r.Is(err, kernel.ErrIndex, `"pick" failed`)
		r.Is(r.Wait(), kernel.ErrIndex, `"pick" failed: replay_test.go:31: item 1: index out of range [7] with length 2`)
	}
	r.Do(buffer.Fill(at, 0), recording.Replay())
	r.Want(after, 12, 12)
}

func TestConcurrentReplaysEachSeeTheirOwnViewsAndSteps(t *testing.T) {
	r := st.NewRig(t, st.FakeCUDA(t, fake.New()))
	x, y := r.Ints(0, 0), r.Ints(0, 0)
	var first *event.Event
	recording := r.Record(func(r *st.Rig) {
		first = r.Event(Rotate(2, 1, x, y))
		r.Submit(Rotate(2, 1, y, x))
	})
	r.Together(4, func(int) error {
		q, want := r.Sibling().Queue, make([]int32, 9)
		cells := r.Ints(want...)
		for n := range 40 {
			at, plus, between := rand.IntN(8), int32(1), r.Ints(0, 0)
			options := []queue.ReplayOption{buffer.Rebind(x, cells.Slice(at, at+2)), buffer.Rebind(y, between)}
			if n%3 == 0 {
				plus = int32(n)
				options = append(options, queue.Replace(first, Rotate(2, plus, x, y)))
			}
			if err := errors.Join(q.Submit(recording.Replay(options...)), between.Close()); err != nil {
				return err
			}
			want[at] += plus + 1
			want[at+1] += plus + 1
		}
		got, err := cells.Load(r.Ctx)
		if err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("got %v, want %v", got, want)
		}
		return err
	})
	r.OK(recording.Close())
}
