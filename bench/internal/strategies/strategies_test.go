package strategies

import (
	"context"
	"slices"
	"testing"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

func TestBurstsHoldEveryTask(t *testing.T) {
	for _, tasks := range []int{MinTasks, 107, 20_001} {
		list, sum := bursts(tasks), 0
		for _, n := range list {
			sum += n
		}
		if len(list) != 100 || sum != tasks || slices.Min(list) < 1 {
			t.Errorf("%d tasks come as %v", tasks, list)
		}
	}
}

func TestWorkloadsOwnWhatTheyClaimAndLeakNothing(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		sluicetest.HandWritten(t, d)
		for _, w := range workloads {
			s, err := measure(t.Context(), d, cleanup.AfterEnqueue(), w, MinTasks, false)
			if err != nil || s.leaks+s.closed.Live() != 0 {
				t.Fatalf("%s: %v; left %+v", w.name, err, s.closed)
			}
			if leases := w.name == "reductions" || w.name == "streams"; leases && s.closed.PeakScratchBytes == 0 {
				t.Errorf("%s leased no scratch", w.name)
			}
		}
	})
}

func TestLostTasksAndLeaksAreNoticed(t *testing.T) {
	idle := workload{"idle", func(q *queue.Queue) (func() error, counter) {
		_, set := q.Graph().NewUserEvent()
		set(nil)
		return func() error { return nil }, func(context.Context) (int, error) { return 0, nil }
	}}
	if s, err := measure(t.Context(), device.Host(), cleanup.AfterEnqueue(), idle, MinTasks, false); err == nil || s.leaks != 1 {
		t.Errorf("got %d leaks and error %v", s.leaks, err)
	}
}

func TestTheLiveHeapShowsTheNodesThatAStrategyKeeps(t *testing.T) {
	const tasks, leastPerNode = 100_000, 256
	live := func(strategy cleanup.Strategy) int64 {
		s, err := measure(t.Context(), device.Host(), strategy, workloads[0], tasks, true)
		if err != nil {
			t.Fatal(err)
		}
		return s.live
	}
	eager, keeping := live(cleanup.AfterEnqueue()), live(cleanup.FinishedSubgraph())
	if keeping-eager < tasks/phases*leastPerNode {
		t.Errorf("%d bytes are alive with the nodes of a burst, and %d without", keeping, eager)
	}
}
