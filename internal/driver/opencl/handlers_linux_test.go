//go:build amd64 || arm64

package opencl

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"syscall"
	"testing"
	"time"
)

var (
	nowhere *int
	zero    int
)

func expectPanic(t *testing.T, f func()) {
	defer func() {
		if _, ok := recover().(runtime.Error); !ok {
			t.Error("no run-time panic")
		}
	}()
	f()
}

func expectSignal(t *testing.T, c chan os.Signal, sig syscall.Signal) {
	t.Helper()
	check(t, syscall.Kill(os.Getpid(), sig))
	select {
	case got := <-c:
		if got != sig {
			t.Fatalf("got %v, want %v", got, sig)
		}
	case <-time.After(20 * time.Second):
		t.Fatalf("%v never came", sig)
	}
}

func expectBrokenPipe(t *testing.T) {
	r, w, err := os.Pipe()
	check(t, err)
	check(t, r.Close())
	if _, err := w.WriteString("x"); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("writing to a closed pipe: %v", err)
	}
	check(t, w.Close())
}

//go:noinline
func spinForProfile(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
		runtime.KeepAlive(start)
	}
}

// expectProfile runs f under the profiler, and then expects samples of Go code.
func expectProfile(t *testing.T, f func()) {
	for d := 50 * time.Millisecond; d < 10*time.Second; d *= 2 {
		var out bytes.Buffer
		check(t, pprof.StartCPUProfile(&out))
		f()
		spinForProfile(d)
		pprof.StopCPUProfile()
		r, err := gzip.NewReader(&out)
		check(t, err)
		profile, err := io.ReadAll(r)
		check(t, err)
		if bytes.Contains(profile, []byte("spinForProfile")) {
			return
		}
		f = func() {}
	}
	t.Error("the profile has no samples")
}

func TestDriversLeaveSignalsToGo(t *testing.T) {
	if !inChild(t) {
		allDevices(t)
		runChild(t, "POCL_KERNEL_CACHE=0") // so that it really compiles
		return
	}
	signals := make(chan os.Signal, 1)
	subscribed := []os.Signal{syscall.SIGINT, syscall.SIGUSR1, syscall.SIGFPE}
	signal.Notify(signals, subscribed...)
	before, now := new(handlers), new(handlers)
	before.save()
	step := func(name string, f func()) {
		t.Log(name)
		expectProfile(t, f)
		now.save()
		for sig, got := range now.actions {
			if want := before.actions[sig]; got != want && syscall.Signal(sig) != syscall.SIGFPE {
				t.Errorf("%v has action %+v, want %+v", syscall.Signal(sig), got, want)
			}
		}
		expectPanic(t, func() { zero = *nowhere })
		expectPanic(t, func() { zero = 1 / zero })
		expectBrokenPipe(t)
		for _, sig := range subscribed {
			expectSignal(t, signals, sig.(syscall.Signal))
		}
	}
	step("listing", func() { allDevices(t) })
	for _, d := range allDevices(t) {
		var b *bench
		step("building", func() { b = newBench(t, d) })
		step("launching", func() { b.run(b.launch("count", 1)) })
		step("dividing by zero", func() { b.run(b.launch("divide", 0)) })
		signal.Notify(signals, syscall.SIGTERM)
		expectSignal(t, signals, syscall.SIGTERM)
	}
}

func TestRepairKeepsWhatTheProgramChoseMeanwhile(t *testing.T) {
	if !inChild(t) {
		runChild(t)
		return
	}
	h := new(handlers)
	takeOver := func(sig syscall.Signal) { h.sigaction(sig, &action{handler: 0x1000}) }
	signals := make(chan os.Signal, 1)
	signal.Ignore(syscall.SIGHUP, syscall.SIGUSR1)

	holdSignals()
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGINT)
	signal.Ignore(syscall.SIGTERM, syscall.SIGUSR2)
	for _, sig := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGINT} {
		takeOver(sig)
	}
	h.sigaction(syscall.SIGPIPE, new(action)) // the default, which is fatal
	releaseSignals()

	for _, sig := range []syscall.Signal{syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGINT} {
		expectSignal(t, signals, sig)
	}
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGUSR2} {
		if got := h.sigaction(sig, nil); got.handler != sigIgn {
			t.Errorf("%v is no longer ignored", sig)
		}
	}
	expectBrokenPipe(t)
}
