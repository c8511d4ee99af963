package exec

import (
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// These tests reach inside the pool, since no caller can hold a worker between two tasks.

type call func()

func (c call) Run(*Worker) { c() }

func TestAWorkerThatIsAboutToParkFindsATaskThatWokeNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, locked, ran := New(1, 1), make(chan struct{}), false
		defer p.Stop()
		// With the lock held, the worker stops after its last search and before it announces itself.
		p.Submit(&Task{Runner: call(func() { p.mu.Lock(); close(locked) })}, 0)
		<-locked
		for p.workers[0].mailbox.Load() != parked {
			runtime.Gosched()
		}
		p.Submit(&Task{Runner: call(func() { ran = true })}, 0)
		p.mu.Unlock()
		if synctest.Wait(); !ran {
			t.Error("the worker parked with a task in the queue")
		}
	})
}

func TestMailGoesToEachSpinnerOnceAndToNobodyElse(t *testing.T) {
	for first := range 6 {
		p := New(4, 1)
		p.spinners = len(p.workers)
		for i, state := range []*Task{spinning, running, parked, spinning} {
			p.workers[i].mailbox.Store(state)
		}
		a, b := new(Task), new(Task)
		if !p.mail(a, first) || !p.mail(b, first) || p.mail(new(Task), first) {
			t.Fatalf("from worker %d, two spinners did not take exactly two tasks", first)
		}
		got := [2]*Task{p.workers[0].mailbox.Load(), p.workers[3].mailbox.Load()}
		if got != [2]*Task{a, b} && got != [2]*Task{b, a} {
			t.Errorf("from worker %d, the spinners do not have a task each", first)
		}
	}
}

func TestOnlyOneWakeUpIsLeftToAWatcher(t *testing.T) {
	p := New(2, 2)
	defer p.Stop()
	var both sync.WaitGroup
	both.Add(2)
	meet := call(func() { both.Done(); both.Wait() })
	submit := sync.OnceFunc(func() { // as two other goroutines may
		p.Submit(&Task{Runner: meet}, 0)
		p.Submit(&Task{Runner: meet}, 1)
	})
	p.Watch(10, func() bool { submit(); return false })
	met := make(chan struct{})
	go func() { both.Wait(); close(met) }()
	select {
	case <-met:
	case <-time.After(20 * time.Second):
		t.Error("a task stayed queued beside a parked worker")
		p.wakeOne()
	}
}
