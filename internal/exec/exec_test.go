package exec_test

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/atomic"
	"go.uber.org/goleak"

	"github.com/sluice/sluice/internal/exec"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const stripes = 3

type runner func(*exec.Worker)

func (r runner) Run(w *exec.Worker) { r(w) }

func task(run runner) *exec.Task { return &exec.Task{Runner: run} }

// withPool runs a test in a bubble. There synctest.Wait returns once every worker is parked, or
// is held by a task of the test's, and a goroutine that outlives Stop is a failure.
func withPool(t *testing.T, workers int, test func(*testing.T, *exec.Pool)) {
	synctest.Test(t, func(t *testing.T) {
		p := exec.New(workers, stripes)
		defer p.Stop()
		test(t, p)
	})
}

func atEachSize(t *testing.T, test func(t *testing.T, p *exec.Pool, workers int)) {
	for _, workers := range []int{1, 2, 8, 64} {
		t.Run(fmt.Sprint(workers, " workers"), func(t *testing.T) {
			withPool(t, workers, func(t *testing.T, p *exec.Pool) { test(t, p, workers) })
		})
	}
}

// settle submits a task, and waits until the pool can do no more.
func settle(p *exec.Pool, run runner) {
	p.Submit(task(run), 0)
	synctest.Wait()
}

// A tally counts how often each of some things is done.
type tally []atomic.Int32

func (c tally) wantOnce(t *testing.T) {
	t.Helper()
	for i := range c {
		if n := c[i].Load(); n != 1 {
			t.Fatalf("number %d of %d was done %d times", i, len(c), n)
		}
	}
}

func needSpinners(t *testing.T) {
	if min(runtime.GOMAXPROCS(0), runtime.NumCPU()) == 1 {
		t.Skip("nothing spins on one core")
	}
}

func TestEachTaskRunsOnce(t *testing.T) {
	atEachSize(t, func(t *testing.T, p *exec.Pool, _ int) {
		const roots, fanOut = 600, 3
		ran := make(tally, 10_000)
		var tree func(int) *exec.Task
		tree = func(n int) *exec.Task {
			return task(func(w *exec.Worker) {
				ran[n].Inc()
				for child := roots + n*fanOut; child < min(roots+(n+1)*fanOut, len(ran)); child++ {
					w.Push(tree(child))
				}
				if n%7 == 0 {
					w.Yield()
				}
			})
		}
		const submitters = 2 * stripes
		for first := range submitters {
			go func() {
				for n := first; n < roots; n += submitters {
					p.Submit(tree(n), first%stripes)
				}
			}()
		}
		synctest.Wait()
		ran.wantOnce(t)
	})
}

func TestABacklogOfAnySizeRunsOnce(t *testing.T) {
	withPool(t, 1, func(t *testing.T, p *exec.Pool) {
		for _, size := range []int{1, 50, 65, 10_000, 100} {
			ran := make(tally, 2*size)
			settle(p, func(w *exec.Worker) {
				for i := range size {
					p.Submit(task(func(*exec.Worker) { ran[i].Inc() }), 1)
					w.Push(task(func(*exec.Worker) { ran[size+i].Inc() }))
				}
			})
			ran.wantOnce(t)
		}
	})
}

func TestTheFirstTaskPushedRunsNextOnTheSameWorker(t *testing.T) {
	withPool(t, 8, func(t *testing.T, p *exec.Pool) {
		var first, second *exec.Worker
		release := make(chan struct{})
		settle(p, func(w *exec.Worker) {
			first = w
			w.Push(task(func(w *exec.Worker) { second = w }))
			<-release
		})
		close(release)
		if synctest.Wait(); second != first {
			t.Error("it went to another worker")
		}
	})
}

func TestAParkedWorkerIsWokenForEachTask(t *testing.T) {
	atEachSize(t, func(t *testing.T, p *exec.Pool, workers int) {
		// The first round starts the workers, and the others find them parked.
		for range 3 {
			held, orders := make(tally, workers), make(chan runner)
			hold := task(func(w *exec.Worker) {
				held[w.ID].Inc()
				w.Push(task(func(*exec.Worker) {})) // so that later pushes are left to others
				for order := range orders {
					order(w)
				}
			})
			for i := range workers {
				if i%2 == 0 {
					p.Submit(hold, i%stripes)
				} else {
					orders <- func(w *exec.Worker) { w.Push(hold) }
				}
				synctest.Wait()
			}
			close(orders)
			synctest.Wait()
			held.wantOnce(t)
		}
	})
}

func TestNoTaskIsLostOnAWorkersWayFromSpinningToParking(t *testing.T) {
	withPool(t, 1, func(t *testing.T, p *exec.Pool) {
		var ran atomic.Int32
		count := task(func(*exec.Worker) { ran.Inc() })
		for round := range int32(240) {
			p.Submit(count, 0)
			for ran.Load() == 2*round {
				runtime.Gosched()
			}
			// The delay varies, so that the second task meets the worker at each stage.
			for range 1 << (round % 15) {
				ran.Load()
			}
			p.Submit(count, 0)
			if synctest.Wait(); ran.Load() != 2*round+2 {
				t.Fatalf("%d of %d tasks ran", ran.Load(), 2*round+2)
			}
		}
	})
}

func TestAnIdlePoolParksAndIsNotBusy(t *testing.T) {
	atEachSize(t, func(t *testing.T, p *exec.Pool, _ int) {
		release := make(chan struct{})
		before := p.Busy()
		settle(p, func(*exec.Worker) { <-release })
		during := p.Busy()
		close(release)
		synctest.Wait()
		if after := p.Busy(); before || !during || after {
			t.Errorf("Busy is %v before a task, %v during it and %v after it", before, during, after)
		}
	})
}

func TestAChainThatNeverEndsStarvesNoQueue(t *testing.T) {
	withPool(t, 1, func(t *testing.T, p *exec.Pool) {
		const patience = 100_000
		waiting, links := stripes+1, 0
		served := task(func(*exec.Worker) { waiting-- })
		var link, flood *exec.Task
		link = task(func(w *exec.Worker) {
			if links++; waiting > 0 && links < patience {
				w.Push(link)
			}
		})
		flood = task(func(*exec.Worker) {
			if waiting > 0 && links < patience {
				p.Submit(flood, 0)
			}
		})
		settle(p, func(w *exec.Worker) {
			w.Push(link)
			w.Push(served)
			p.Submit(flood, 0)
			for stripe := range stripes {
				p.Submit(served, stripe)
			}
		})
		if waiting > 0 || links >= patience {
			t.Errorf("the queues waited for %d links of the chain, and %d tasks never ran", links, waiting)
		}
	})
}

func TestAWorkerOutlivesATaskThatEndsItsGoroutine(t *testing.T) {
	atEachSize(t, func(t *testing.T, p *exec.Pool, workers int) {
		ran := make(tally, 4*workers)
		for i := 0; i < len(ran); i += 2 {
			p.Submit(task(func(w *exec.Worker) {
				ran[i].Inc()
				w.Push(task(func(w *exec.Worker) {
					if ran[i+1].Inc(); p.Self() != w {
						t.Errorf("worker %d does not know its new goroutine", w.ID)
					}
				}))
				runtime.Goexit()
			}), 0)
		}
		synctest.Wait()
		ran.wantOnce(t)
		if p.Self() != nil {
			t.Error("the test's goroutine is taken for a worker")
		}
	})
}

func TestStopWaitsForARunningTask(t *testing.T) {
	atEachSize(t, func(t *testing.T, p *exec.Pool, _ int) {
		var finished atomic.Bool
		settle(p, func(*exec.Worker) { time.Sleep(time.Hour); finished.Store(true) })
		if p.Stop(); !finished.Load() || p.Busy() {
			t.Error("Stop returned before the task")
		}
	})
}

func TestStopEndsEveryGoroutineOnTheRealClock(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	for round := range 200 {
		p := exec.New(1+round%9, stripes)
		var tasks sync.WaitGroup
		for range round % 20 {
			tasks.Add(1)
			p.Submit(task(func(*exec.Worker) { tasks.Done() }), 0)
		}
		tasks.Wait()
		p.Stop()
	}
}

func TestWatchReportsItsCondition(t *testing.T) {
	withPool(t, 2, func(t *testing.T, p *exec.Pool) {
		if p.Watch(100, func() bool { return false }) || !p.Watch(100, func() bool { return true }) {
			t.Error("Watch disagrees with its condition")
		}
	})
}

func TestWatchGivesWayToATaskAndPassesOnItsWakeUp(t *testing.T) {
	needSpinners(t)
	atEachSize(t, func(t *testing.T, p *exec.Pool, _ int) {
		const turns = 1_000_000
		ran, polls := make(tally, 1), 0
		p.Watch(turns, func() bool {
			if polls++; polls == 1 {
				p.Submit(task(func(*exec.Worker) { ran[0].Inc() }), 0)
			}
			return false
		})
		synctest.Wait()
		if ran.wantOnce(t); polls >= turns {
			t.Error("Watch kept its core while a task was waiting")
		}
	})
}

func TestASecondWatcherDoesNotSpin(t *testing.T) {
	needSpinners(t)
	withPool(t, 2, func(t *testing.T, p *exec.Pool) {
		polls := 0
		p.Watch(1, sync.OnceValue(func() bool {
			return p.Watch(1000, func() bool { polls++; return false })
		}))
		if polls != 1 {
			t.Errorf("it polled %d times, want once", polls)
		}
	})
}

// A job counts its units, and calls a function after each chunk.
type job struct {
	units, grain       int
	afterChunk         func(*exec.Worker, *exec.Share) (more bool)
	then               runner
	covered            tally
	working, done      atomic.Int32
	overlapped, narrow atomic.Bool
}

func newJob(units, grain int) *job {
	return &job{units: units, grain: grain, covered: make(tally, units)}
}

func (j *job) Run(w *exec.Worker) { w.Split(j, j.units, j.grain) }

func (j *job) Work(w *exec.Worker, s *exec.Share) {
	j.working.Inc()
	defer func() {
		j.overlapped.CompareAndSwap(false, j.done.Load() > 0)
		j.working.Dec()
	}()
	for lo, hi, ok := s.Next(); ok; lo, hi, ok = s.Next() {
		j.narrow.CompareAndSwap(false, hi-lo < min(j.grain, j.units))
		for unit := lo; unit < hi; unit++ {
			j.covered[unit].Inc()
		}
		if j.afterChunk != nil && !j.afterChunk(w, s) {
			return
		}
	}
}

func (j *job) Done(w *exec.Worker) {
	j.done.Inc()
	j.overlapped.CompareAndSwap(false, j.working.Load() > 0)
	if j.then != nil {
		j.then(w)
	}
}

func (j *job) wantDone(t *testing.T) {
	t.Helper()
	if j.done.Load() != 1 || j.overlapped.Load() {
		t.Fatalf("Done was called %d times; before Work had ended: %v", j.done.Load(), j.overlapped.Load())
	}
	if j.narrow.Load() {
		t.Fatalf("a chunk of %d units is smaller than the grain of %d", j.units, j.grain)
	}
}

func TestSplitCoversEachUnitOnceAndThenIsDone(t *testing.T) {
	atEachSize(t, func(t *testing.T, p *exec.Pool, _ int) {
		for _, units := range []int{1, 2, 3, 13, 14, 15, 64, 127, 1000, 10_007} {
			for _, grain := range []int{1, 7, 500} {
				j := newJob(units, grain)
				settle(p, j.Run)
				j.wantDone(t)
				j.covered.wantOnce(t)
			}
		}
	})
}

func TestJobsThatOverlapAndFollowEachOtherStayApart(t *testing.T) {
	atEachSize(t, func(t *testing.T, p *exec.Pool, _ int) {
		const chains = 3
		jobs := make([]*job, 600)
		for i := range jobs {
			jobs[i] = newJob(1+i*37%90, 1+i%3)
			if i >= chains {
				jobs[i-chains].then = func(w *exec.Worker) { w.Push(task(jobs[i].Run)) }
			}
			if i%4 == 0 {
				jobs[i].afterChunk = func(*exec.Worker, *exec.Share) bool { runtime.Gosched(); return true }
			}
		}
		for i, j := range jobs[:chains] {
			p.Submit(task(j.Run), i)
		}
		synctest.Wait()
		for _, j := range jobs {
			j.wantDone(t)
			j.covered.wantOnce(t)
		}
	})
}

func TestEveryWorkerJoinsALargeJobAndDoneWaitsForTheSlowest(t *testing.T) {
	atEachSize(t, func(t *testing.T, p *exec.Pool, workers int) {
		j, joined, release := newJob(1000*workers, 1), make([]bool, workers), make(chan struct{})
		defer close(release)
		j.afterChunk = func(w *exec.Worker, s *exec.Share) bool {
			if !joined[w.ID] {
				joined[w.ID] = s.Shared() || workers == 1
				<-release
			}
			return true
		}
		settle(p, j.Run)
		if idle := slices.Index(joined, false); idle >= 0 {
			t.Fatalf("worker %d has no share", idle)
		}
		for held := workers; held > 0; held-- {
			if j.done.Load() > 0 {
				t.Fatalf("the job is done with %d workers still at it", held)
			}
			release <- struct{}{}
			synctest.Wait()
		}
		j.wantDone(t)
		j.covered.wantOnce(t)
	})
}

func TestAJobOfLessThanTwoGrainsIsNotShared(t *testing.T) {
	withPool(t, 8, func(t *testing.T, p *exec.Pool) {
		j, shared := newJob(19, 10), true
		j.afterChunk = func(_ *exec.Worker, s *exec.Share) bool { shared = s.Shared(); return true }
		if settle(p, j.Run); shared {
			t.Error("it is shared")
		}
	})
}

func TestCancelDropsWhatNobodyHasTakenAndTheJobIsStillDone(t *testing.T) {
	for name, leave := range map[string]func(){"returning": func() {}, "ending the goroutine": runtime.Goexit} {
		t.Run(name, func(t *testing.T) {
			atEachSize(t, func(t *testing.T, p *exec.Pool, workers int) {
				for _, units := range []int{1, 1000 * workers} {
					// Every worker holds a chunk when one of them cancels.
					var chunks atomic.Int32
					j, cancels := newJob(units, 1), make(chan bool)
					j.afterChunk = func(_ *exec.Worker, s *exec.Share) bool {
						if chunks.Inc(); !<-cancels {
							return true
						}
						s.Cancel()
						leave()
						return false
					}
					settle(p, j.Run)
					taken := chunks.Load()
					cancels <- true
					synctest.Wait()
					close(cancels)
					synctest.Wait()
					if j.wantDone(t); chunks.Load() != taken {
						t.Fatalf("%d chunks were taken after Cancel", chunks.Load()-taken)
					}

					after := newJob(units, 1)
					settle(p, after.Run)
					after.wantDone(t)
					after.covered.wantOnce(t)
				}
			})
		})
	}
}
