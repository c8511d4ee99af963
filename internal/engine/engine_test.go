package engine_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

func TestAJobIsEnqueuedAtOnceAndEndsOnlyAfterItHasRun(t *testing.T) {
	withEngine(t, func(t *testing.T, r *rig) {
		r.device.Pause()
		runs := 0
		j := r.start(r.kernel(func() error { runs++; return nil }))
		if r.told(j, "Enqueued"); !r.Working() {
			t.Error("the engine is not working, with a job on the device")
		}
		r.device.Resume()
		if r.succeed(j); runs != 1 || !j.touched {
			t.Errorf("the kernel ran %d times, and Touched is %t", runs, j.touched)
		}
	})
}

func TestADependentJoinsItsDependencysLane(t *testing.T) {
	withEngine(t, func(t *testing.T, r *rig) {
		r.device.Pause()
		a, b := r.start(r.idle()), r.start(r.idle())
		afterB, afterA := r.start(r.idle(b)), r.start(r.idle(a))
		r.device.Resume()
		r.succeed(a, b, afterA, afterB)
		if a.ticket.Lane() == b.ticket.Lane() {
			t.Error("two large, independent jobs share a lane")
		}
		if afterA.ticket.Lane() != a.ticket.Lane() || afterB.ticket.Lane() != b.ticket.Lane() {
			t.Errorf("the dependents of lanes %d and %d are on %d and %d", a.ticket.Lane(), b.ticket.Lane(), afterA.ticket.Lane(), afterB.ticket.Lane())
		}
	})
}

func TestAJobWaitsForItsDependenciesOnOtherLanes(t *testing.T) {
	for slow := range 2 {
		withEngine(t, func(_ *testing.T, r *rig) {
			gates := []chan error{make(chan error), make(chan error)}
			a, b := r.start(r.kernel(func() error { return <-gates[0] })), r.start(r.kernel(func() error { return <-gates[1] }))
			join := r.start(r.idle(a, b))
			close(gates[1-slow])
			r.told(join, "Enqueued")
			close(gates[slow])
			r.succeed(a, b, join)
		})
	}
}

func TestIndependentJobsShareAFewLanes(t *testing.T) {
	withEngine(t, func(t *testing.T, r *rig) {
		r.device.Pause()
		jobs := make([]*job, 50)
		for i := range jobs {
			jobs[i] = r.start(r.idle())
		}
		r.device.Resume()
		if r.succeed(jobs...); r.device.Counts().Made.Lanes > 8 {
			t.Errorf("%d jobs took %d lanes", len(jobs), r.device.Counts().Made.Lanes)
		}
	})
}

func TestAChainThatIsReadyAtOnceRunsInOrderAndSharesFences(t *testing.T) {
	withEngine(t, func(t *testing.T, r *rig) {
		var chain []*job
		var order []int
		for i := range 3 * driver.MaxUnfenced {
			chain = append(chain, r.kernel(func() error { order = append(order, i); return nil }, chain[max(i-1, 0):]...))
		}
		r.burst(chain...)
		if r.succeed(chain...); len(order) != len(chain) || !slices.IsSorted(order) {
			t.Errorf("the kernels ran in the order %v", order)
		}
		if c := r.device.Counts(); c.Made.Fences > len(chain)/8 || c.Live.Fences != 0 {
			t.Errorf("%d jobs took %d fences, of which %d are left", len(chain), c.Made.Fences, c.Live.Fences)
		}
	})
}

func TestAJobThatTheHostWatchesEndsWithoutThoseBehindIt(t *testing.T) {
	withEngine(t, func(_ *testing.T, r *rig) {
		gate, first := make(chan error), r.idle()
		second := r.kernel(func() error { return <-gate }, first)
		first.watched = true
		r.burst(first, second)
		r.succeed(first)
		close(gate)
		r.succeed(second)
	})
}

func TestAnAbandonedJobEndsWithoutReachingTheDriver(t *testing.T) {
	withEngine(t, func(t *testing.T, r *rig) {
		j := r.idle()
		j.abandoned = true
		before := r.device.Calls()
		if r.told(r.start(j), "Ended"); j.err != nil || j.touched || r.device.Calls() != before {
			t.Errorf("its error is %v and Touched is %t, after %d calls", j.err, j.touched, r.device.Calls()-before)
		}
		r.succeed(r.start(r.idle()))
	})
}

func TestAKernelsErrorFailsOnlyItsOwnJob(t *testing.T) {
	withEngine(t, func(t *testing.T, r *rig) {
		boom, before := errors.New("boom"), r.idle()
		failing := r.kernel(func() error { return boom }, before)
		after := r.idle(failing)
		r.burst(before, failing, after)
		r.succeed(before, after)
		if r.told(failing, "Enqueued", "Ended"); !errors.Is(failing.err, boom) || r.Lost() != nil {
			t.Errorf("its error is %v, and the device's %v", failing.err, r.Lost())
		}
	})
}

func TestTransfersMoveOnlyWhatIsStale(t *testing.T) {
	for name, lo := range map[string]int{"a view that is aligned": 128, "a view that must be staged": 100} {
		t.Run(name, func(t *testing.T) {
			withEngine(t, func(t *testing.T, r *rig) {
				data := bytes.Repeat([]byte{7}, 512)
				want := slices.Concat(data[:lo], bytes.Repeat([]byte{8}, 64), data[lo+64:])
				b := newBuffer(len(data), data)
				part := view(b, lo, lo+64)
				r.moved(r.upload(part), 64, 0)
				r.moved(r.upload(b), 512-64, 0)
				r.moved(r.upload(b), 0, 0)
				r.succeed(r.start(r.increment(part)))
				r.moved(r.download(b), 64, 0)
				r.moved(r.download(b), 0, 0)
				if !bytes.Equal(data, want) {
					t.Errorf("got %v, want %v", data, want)
				}
			})
		})
	}
}

func TestABufferThatWasNeverWrittenIsZeroedInPlaceOfAnUpload(t *testing.T) {
	withEngine(t, func(t *testing.T, r *rig) {
		b := newBuffer(101, nil)
		r.moved(r.upload(b), 0, 101)
		r.succeed(r.start(r.increment(b)))
		r.moved(r.download(b), 101, 0)
		if got := must(b.Store.Memory().Host()).Bytes; !bytes.Equal(got, bytes.Repeat([]byte{1}, 101)) {
			t.Errorf("got %v, want ones", got)
		}
	})
}

func TestATransferWaitsForAJobThatUsesAnotherPartOfItsBuffer(t *testing.T) {
	withEngine(t, func(t *testing.T, r *rig) {
		b := newBuffer(256, make([]byte, 256))
		r.moved(r.upload(view(b, 0, 128)), 128, 0)
		r.device.Pause()
		j := r.start(r.increment(view(b, 0, 128)))
		go func() { r.moved(r.upload(view(b, 128, 256)), 128, 0) }()
		if synctest.Wait(); r.device.Counts().Writes != 1 {
			t.Error("the upload went to the driver while the job was there")
		}
		r.device.Resume()
		if r.succeed(j); r.device.Counts().Writes != 2 {
			t.Error("the upload did not follow the job")
		}
	})
}

func TestScratchAndFreedBuffersAreReused(t *testing.T) {
	withEngine(t, func(t *testing.T, r *rig) {
		for range 3 {
			b := newBuffer(1024, nil)
			r.moved(r.upload(b), 0, 1024)
			r.Free(b.Store.Memory())
			synctest.Wait()
			r.succeed(r.start(r.withScratch(1024)))
		}
		if s := r.MemoryStats(); s.Pooled != 1024 || s.Allocations != 1 {
			t.Errorf("%d bytes are pooled after %d allocations, want 1024 after 1", s.Pooled, s.Allocations)
		}
	})
}

func TestWhenMemoryIsShortThePoolIsEmptied(t *testing.T) {
	withEngine(t, func(_ *testing.T, r *rig) {
		r.succeed(r.start(r.withScratch(memory / 8)))
		r.succeed(r.start(r.withScratch(memory)))
		r.succeed(r.start(r.withScratch(memory / 8)))
		r.moved(r.upload(newBuffer(memory, nil)), 0, memory)
	})
}

func TestWhenMemoryIsShortAJobWaitsForThoseThatHoldIt(t *testing.T) {
	withEngine(t, func(_ *testing.T, r *rig) {
		r.device.Pause()
		first, second := r.withScratch(memory*3/4), r.withScratch(memory*3/4)
		r.burst(first, second)
		r.told(second)
		r.device.Resume()
		r.succeed(first, second)
	})
}

func TestAJobThatCannotFitFailsUntouched(t *testing.T) {
	withEngine(t, func(t *testing.T, r *rig) {
		j := r.withScratch(memory)
		j.Command.Lease(port.Scratch{Size: 1})
		if r.told(r.start(j), "Ended"); !errors.Is(j.err, driver.ErrOutOfMemory) || j.touched || j.lost != nil {
			t.Errorf("its error is %v, its loss %v, and Touched is %t", j.err, j.lost, j.touched)
		}
		r.succeed(r.start(r.withScratch(memory)))
	})
}

func TestALostDeviceEndsAllItsWorkWithOneFault(t *testing.T) {
	withEngine(t, func(t *testing.T, r *rig) {
		r.device.Pause()
		a, b, later := r.start(r.withScratch(100)), r.start(r.idle()), r.idle()
		r.device.Lose()
		r.told(a, "Enqueued", "Ended")
		r.told(b, "Enqueued", "Ended")
		r.told(r.start(later), "Ended")
		lost := r.Lost()
		if lost == nil || !errors.Is(lost.Err, driver.ErrLost) || a.lost != lost || b.lost != lost || later.lost != lost {
			t.Errorf("the device has the fault %v, and its jobs %v, %v and %v", lost, a.lost, b.lost, later.lost)
		}
		if err := r.upload(newBuffer(8, nil)).Err; !errors.Is(err, driver.ErrLost) {
			t.Errorf("an upload ended with %v", err)
		}
	})
}

func TestALossIsNoticedByWhateverMeetsItFirst(t *testing.T) {
	for name, meet := range map[string]func(*rig, *job){
		"a job":      func(r *rig, j *job) { r.told(r.start(j), "Ended") },
		"a transfer": func(r *rig, _ *job) { r.upload(newBuffer(8, nil)) },
	} {
		t.Run(name, func(t *testing.T) {
			withEngine(t, func(t *testing.T, r *rig) {
				r.succeed(r.start(r.idle()))
				j := r.idle()
				r.device.Lose()
				if meet(r, j); r.Lost() == nil {
					t.Error("the engine does not know that its device is lost")
				}
			})
		})
	}
}

func TestWhicheverCallFailsTheResultIsRightOrTheErrorIsTold(t *testing.T) {
	const calls = 20 // This is more than the work below makes.
	for _, failure := range []error{driver.ErrOutOfMemory, errors.New("broken")} {
		for call := 1; call <= calls; call++ {
			t.Run(fmt.Sprint(failure, " at ", call), func(t *testing.T) {
				withEngine(t, func(t *testing.T, r *rig) {
					data := []byte{1, 2, 3, 4}
					b := newBuffer(len(data), data)
					j := r.increment(view(b, 1, 3))
					r.tolerated = failure
					r.device.FailCall(call, failure)
					err := r.upload(b).Err
					if err == nil {
						<-r.start(j).ended
						if err = j.err; j.lost != nil {
							err = j.lost.Err
						}
					}
					if err == nil {
						err = r.download(b).Err
					}
					if !errors.Is(err, failure) && (err != nil || !bytes.Equal(data, []byte{1, 3, 4, 4})) {
						t.Errorf("got %v and the error %v", data, err)
					}
				})
			})
		}
	}
}

func TestSourceIsCompiledOnceAndNotAfterStop(t *testing.T) {
	withEngine(t, func(t *testing.T, r *rig) {
		f, g := &port.Entry{Source: "source", Name: "f"}, &port.Entry{Source: "source", Name: "g"}
		for _, entry := range []*port.Entry{f, g, f} {
			must(r.Load(entry))
		}
		if made := r.device.Counts().Made; made.Programs != 1 || made.Kernels != 2 {
			t.Errorf("%d programs and %d kernels were made, want 1 and 2", made.Programs, made.Kernels)
		}
		r.Stop()
		if _, err := r.Load(new(port.Entry)); !errors.Is(err, port.ErrGraphClosed) {
			t.Errorf("loading after Stop returned %v", err)
		}
	})
}

func TestNothingIsAliveAfterStoppingAndClosingTheTree(t *testing.T) {
	withEngine(t, func(t *testing.T, r *rig) {
		b := newBuffer(256, nil)
		r.moved(r.upload(b), 0, 256)
		r.succeed(r.start(r.increment(view(b, 128, 256))), r.start(r.withScratch(100)))
		r.moved(r.download(b), 128, 0)
		r.Stop()
		if pooled := r.MemoryStats().Pooled; pooled != 0 {
			t.Errorf("%d bytes are still pooled", pooled)
		}
		if err := errors.Join(r.Tree.Close(), r.device.Check()); err != nil {
			t.Error(err)
		}
	})
}
