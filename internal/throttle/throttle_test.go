package throttle

import (
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/atomic"
)

const (
	commands = 8
	bytes    = 1000
	stripes  = 4
)

// A rig is a window on a clock that moves only while the test sleeps.
type rig struct {
	*Window
	*Share
}

func withWindow(t *testing.T, activity Activity, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, (&rig{Window: New(Config{Bounds: Bounds{commands, bytes}, Stripes: stripes})}).other(activity))
	})
}

// other returns another share of the window.
func (r *rig) other(activity Activity) *rig {
	return &rig{r.Window, r.NewShare(func() Activity { return activity })}
}

// fill submits until the window is full, and returns how many commands that took.
func (r *rig) fill() int {
	n := 1
	for n < 1000 && !r.Enter(0) {
		n++
	}
	return n
}

func (r *rig) complete(n int) (woke bool) {
	for i := range n {
		r.Drop(i % stripes)
		woke = r.Complete(i%stripes) || woke
	}
	return woke
}

// hold starts a submitter's wait, and returns a function that tells whether it is still waiting.
func (r *rig) hold() (held func() bool) {
	var released atomic.Bool
	go func() {
		r.Wait(nil)
		released.Store(true)
	}()
	synctest.Wait()
	return func() bool {
		synctest.Wait()
		return !released.Load()
	}
}

func (r *rig) timeWait() time.Duration {
	start := time.Now()
	r.Wait(nil)
	return time.Since(start)
}

func TestALoneSubmitterIsHeldAtTheBoundUntilHalfHaveCompleted(t *testing.T) {
	withWindow(t, Working, func(t *testing.T, r *rig) {
		for _, room := range []int{commands, commands / 2, commands / 2} {
			if n := r.fill(); n != room {
				t.Fatalf("full after %d commands, want %d", n, room)
			}
			held := r.hold()
			if woke := r.complete(commands/2 - 1); woke || !held() {
				t.Fatal("released before the window was half empty")
			}
			if woke := r.complete(1); !woke || held() {
				t.Fatal("not released when the window was half empty")
			}
		}
	})
}

func TestNobodyWaitsForAWindowThatHasDrainedMeanwhile(t *testing.T) {
	withWindow(t, Working, func(t *testing.T, r *rig) {
		r.complete(r.fill())
		if waited := r.timeWait(); waited != 0 {
			t.Errorf("waited for %v", waited)
		}
	})
}

func TestAWindowThatDrainsSlowlyLetsASubmitterUseTheRoomItHas(t *testing.T) {
	withWindow(t, Working, func(t *testing.T, r *rig) {
		r.fill()
		r.complete(1)
		if waited, room := r.timeWait(), r.fill(); waited != tick || room != 1 {
			t.Errorf("waited %v for %d places, want %v for one", waited, room, tick)
		}
	})
}

func TestAWindowThatWasIdleBeforeItWasFilledAgainDoesNotGrow(t *testing.T) {
	withWindow(t, Working, func(t *testing.T, r *rig) {
		asked, answer := make(chan struct{}, 1), make(chan Activity)
		r.activity = func() Activity {
			asked <- struct{}{}
			return <-answer
		}
		r.fill()
		r.hold()
		<-asked
		r.complete(commands)
		r.fill()
		held := r.hold()
		answer <- Idle
		if !held() {
			t.Error("the submitter was let go")
		}
		r.complete(commands)
	})
}

func TestManySubmittersPassTheBoundByAtMostOneCommandEach(t *testing.T) {
	const submitters, each = 2 * stripes, 500
	for name, pause := range map[string]func(){"racing with completions": func() {}, "far ahead of completions": synctest.Wait} {
		t.Run(name, func(t *testing.T) {
			withWindow(t, Working, func(t *testing.T, r *rig) {
				start, inFlight := time.Now(), make(chan struct{}, submitters*each)
				var group sync.WaitGroup
				for i := range submitters {
					group.Go(func() {
						for range each {
							full := r.Enter(i % stripes)
							if inFlight <- (struct{}{}); full {
								r.Wait(nil)
							}
						}
					})
				}
				peak := 0
				for range submitters * each {
					pause()
					peak = max(peak, len(inFlight))
					<-inFlight
					r.complete(1)
				}
				group.Wait()
				if peak >= commands+submitters {
					t.Errorf("%d commands were in flight", peak)
				}
				if c := r.Counts(); c.Submitted != submitters*each || c.Completed != c.Submitted || c.InFlight != 0 || c.Nodes != 0 {
					t.Errorf("the counts end as %+v", c)
				}
				if time.Since(start) != 0 {
					t.Error("it took the timer to release a submitter")
				}
			})
		})
	}
}

func TestBytesHoldASubmitterUntilHalfOfThemAreFreed(t *testing.T) {
	withWindow(t, Working, func(t *testing.T, r *rig) {
		if r.Charge(bytes); r.Enter(0) {
			t.Fatal("full at the bound")
		}
		if r.Charge(1); !r.Enter(0) {
			t.Fatal("not full beyond the bound")
		}
		held := r.hold()
		if woke := r.Charge(-bytes / 2); woke || !held() {
			t.Fatal("released with more than half of the bytes in flight")
		}
		if woke := r.Charge(-1); !woke || held() {
			t.Fatal("not released with half of the bytes in flight")
		}
	})
}

func TestFitOnlyLowersTheBoundOnBytes(t *testing.T) {
	for fit, want := range map[int64]int64{0: 1, 100: 100, 2 * bytes: bytes} {
		withWindow(t, Working, func(t *testing.T, r *rig) {
			r.Fit(fit)
			r.Charge(want)
			at := r.Enter(0)
			r.Charge(1)
			if beyond := r.Enter(0); at || !beyond {
				t.Errorf("after Fit(%d), full is %t at %d bytes and %t beyond", fit, at, want, beyond)
			}
		})
	}
}

func TestThePeaksOfALoneSubmitterAreExact(t *testing.T) {
	for seed := range uint64(100) {
		random, keeps := rand.New(rand.NewPCG(seed, 0)), seed%2 == 0
		w := (&rig{Window: New(Config{Bounds: Bounds{1 << 20, bytes}, Stripes: stripes, KeepsNodes: keeps})}).other(Working)
		var want Counts
		for range 20 {
			for range random.IntN(3 * batch) {
				w.Enter(0)
				want.Submitted, want.InFlight, want.Nodes = want.Submitted+1, want.InFlight+1, want.Nodes+1
			}
			want.PeakInFlight, want.PeakNodes = max(want.PeakInFlight, want.InFlight), max(want.PeakNodes, want.Nodes)
			for range random.Int64N(want.InFlight + 1) {
				w.Complete(random.IntN(stripes))
				want.Completed, want.InFlight = want.Completed+1, want.InFlight-1
			}
			if random.IntN(2) == 0 {
				continue
			}
			if keeps {
				w.Counts()
			}
			for range random.Int64N(want.Nodes + 1) {
				w.Drop(random.IntN(stripes))
				want.Nodes--
			}
		}
		if got := w.Counts(); got != want {
			t.Fatalf("seed %d: got %+v, want %+v", seed, got, want)
		}
	}
}

func TestAStalledWindowGrowsUnlessADeviceIsWorking(t *testing.T) {
	for _, c := range []struct {
		name        string
		activity    Activity
		least, most time.Duration
		room        int
	}{
		{"idle", Idle, tick, tick, commands},
		{"in a task", InTask, tick, taskPatience + tick, commands}, // It is sooner if no goroutine can run.
		{"aside", Aside, taskPatience, taskPatience + tick, commands},
		{"working", Working, patience, patience, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			withWindow(t, c.activity, func(t *testing.T, r *rig) {
				r.fill()
				if waited := r.timeWait(); waited < c.least || waited > c.most {
					t.Errorf("waited for %v, want from %v to %v", waited, c.least, c.most)
				}
				if n := r.fill(); n != c.room {
					t.Errorf("full again after %d commands, want %d", n, c.room)
				}
			})
		})
	}
}

func TestATaskGetsTimeToEndBeforeMoreBytesAreLetIn(t *testing.T) {
	for activity, want := range map[Activity]time.Duration{Idle: tick, InTask: tick + taskPatience} {
		withWindow(t, activity, func(t *testing.T, r *rig) {
			r.Charge(3 * bytes)
			r.fill()
			if waited := r.timeWait(); waited != want {
				t.Errorf("activity %d: waited for %v, want %v", activity, waited, want)
			}
			if r.Charge(bytes); r.Enter(0) {
				t.Errorf("activity %d: the bound on bytes has not doubled twice", activity)
			}
		})
	}
}

func TestOnceATaskHasProvedSlowTheNextGetsTimeToEnd(t *testing.T) {
	withWindow(t, InTask, func(t *testing.T, r *rig) {
		r.fill()
		r.Enter(0)
		r.Charge(2 * bytes) // This keeps the window from growing during the first task.
		held := r.hold()
		time.Sleep(5*tick + tick/2)
		r.complete(1)
		r.Charge(-2 * bytes)
		if time.Sleep(taskPatience); !held() {
			t.Fatal("the window grew before the second task had had its time")
		}
		if time.Sleep(2 * tick); held() {
			t.Fatal("the window did not grow for a task that is blocked")
		}
	})
}

func TestTasksThatProvedSlowAreForgottenWithTheirBacklog(t *testing.T) {
	withWindow(t, InTask, func(t *testing.T, r *rig) {
		r.fill()
		r.stall.slowTasks = true
		r.stall.backlog = commands
		r.complete(commands)
		r.fill()
		held := r.hold()
		r.mu.Lock()
		if r.stall.slowTasks {
			t.Error("a new backlog's tasks are taken to be slow")
		}
		r.mu.Unlock()
		if r.complete(commands); held() {
			t.Error("an empty window holds a submitter")
		}
	})
}

func TestAWindowDoesNotGrowWhileCommandsComplete(t *testing.T) {
	withWindow(t, Idle, func(t *testing.T, r *rig) {
		const excess = 5
		for range commands + excess {
			r.Enter(0)
		}
		held := r.hold()
		time.Sleep(tick / 2)
		for range excess {
			r.complete(1)
			if time.Sleep(tick); !held() {
				t.Fatal("released from a full window that is draining")
			}
		}
		r.complete(commands)
	})
}

func TestAGrownWindowReturnsToItsBaseWhenTheBacklogHasDrained(t *testing.T) {
	withWindow(t, Idle, func(t *testing.T, r *rig) {
		for _, room := range []int{commands, commands, 2 * commands, 4 * commands} {
			if n := r.fill(); n != room {
				t.Fatalf("full after %d commands, want %d", n, room)
			}
			r.Wait(nil)
		}
		r.complete(8 * commands)
		if n := r.fill(); n != commands {
			t.Errorf("full after %d commands, want %d", n, commands)
		}
	})
}
