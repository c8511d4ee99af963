package strict_test

import (
	"bytes"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/drivertest"
	"github.com/sluice/sluice/internal/driver/strict"
)

func TestStrict(t *testing.T) {
	d := strict.New()
	drivertest.Run(t, d)
	if err := d.Check(); err != nil {
		t.Error(err)
	}
}

const size = 1024

var all = driver.Span{Hi: size}

// A rig is an open device with two lanes, a buffer and a kernel.
type rig struct {
	*strict.Device
	context driver.Context
	a, b    driver.Lane
	memory  driver.Memory
	program driver.Program
	kernel  driver.Kernel
}

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	ok(err)
	return v
}

func newRig(opts ...strict.Option) *rig {
	r := &rig{Device: strict.New(opts...)}
	r.context = must(r.Open())
	r.a, r.b = must(r.context.NewLane(false)), must(r.context.NewLane(false))
	r.memory, r.program = must(r.context.Alloc(size)), must(r.context.Build(""))
	r.kernel = must(r.program.Kernel("k"))
	return r
}

// close releases the rig's objects, and returns the verdict.
func (r *rig) close() error {
	release(r.memory, r.kernel, r.program, r.a, r.b, r.context)
	return r.Check()
}

func release(objects ...driver.Object) {
	for _, o := range objects {
		ok(o.Release())
	}
}

func (r *rig) launch(body func(memory []byte)) *driver.Launch {
	return &driver.Launch{
		Kernel: r.kernel, Args: []driver.Arg{{Kind: driver.MemoryArg, Memory: r.memory}},
		Dims: 1, Global: [3]int{8}, Group: [3]int{4},
		Go: func(memory [][]byte) error { body(memory[0]); return nil },
	}
}

func (r *rig) idle() *driver.Launch { return r.launch(func([]byte) {}) }

func flushedMark(l driver.Lane) driver.Fence {
	f := must(l.Mark())
	ok(l.Flush())
	return f
}

func TestWorkRunsOnlyWhenFlushedAndNotPaused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, ran := newRig(), make(chan bool, 1)
		f := must(r.a.Launch(r.launch(func([]byte) { ran <- true }), true))
		for i, step := range []func(){func() {}, r.Pause, func() { ok(r.a.Flush()) }, r.Resume} {
			step()
			if synctest.Wait(); (len(ran) == 1) != (i == 3) {
				t.Errorf("after step %d the kernel has run %d times", i, len(ran))
			}
		}
		must(f.Wait())
		release(f)
		ok(r.close())
	})
}

func TestLanesOverlapUnlessOrdered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, gate, ran := newRig(), make(chan bool), make(chan bool, 2)
		f := must(r.a.Launch(r.launch(func([]byte) { <-gate }), true))
		ok(r.a.Flush())
		report := r.launch(func([]byte) { ran <- true })
		must(r.b.Launch(report, false))
		ok(r.b.After(f))
		must(r.b.Launch(report, false))
		ok(r.b.Flush())
		if synctest.Wait(); len(ran) != 1 {
			t.Errorf("%d kernels ran beside the blocked one, want 1", len(ran))
		}
		close(gate)
		must(r.b.Finish())
		release(f)
		ok(r.close())
	})
}

func TestMemoryIsGarbageThenPoison(t *testing.T) {
	r := newRig()
	var seen []byte
	must(r.a.Launch(r.launch(func(memory []byte) { seen = memory }), false))
	must(r.a.Finish())
	fresh := seen[0]
	ok(r.close())
	if fresh == 0 || bytes.IndexByte(seen, fresh) >= 0 || bytes.IndexByte(seen, 0) >= 0 {
		t.Errorf("fresh memory holds %#x, and released memory %#x", fresh, seen[0])
	}
}

func TestMemoryRunsOutAndIsCounted(t *testing.T) {
	r := newRig(strict.Memory(2*size), strict.Name("small"), strict.NoFloat64())
	if _, err := r.context.Alloc(size + 1); !errors.Is(err, driver.ErrOutOfMemory) {
		t.Errorf("Alloc: %v", err)
	}
	release(must(r.context.Alloc(size)))
	release(must(r.context.Alloc(size)))
	must(r.a.Launch(r.idle(), false))
	must(r.a.Finish())
	live := strict.Objects{Contexts: 1, Buffers: 1, Programs: 1, Kernels: 1, Lanes: 2}
	want := strict.Counts{Made: live, Live: live, Launches: 1, Finishes: 1, Bytes: size, PeakBytes: 2 * size}
	want.Made.Buffers = 3
	if got := r.Counts(); got != want || r.Info().Name != "small" || r.Info().Float64 {
		t.Errorf("got %+v, want %+v, on %+v", got, want, r.Info())
	}
	ok(r.close())
}

func TestLossWakesWaitsAndDropsWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.Pause()
		f := must(r.a.Launch(r.launch(func([]byte) { t.Error("dropped work ran") }), true))
		ok(r.a.Flush())
		errs := make(chan error, 3)
		go func() { _, err := f.Wait(); errs <- err }()
		go func() { errs <- r.b.Read(r.memory, make([]byte, size), []driver.Span{all}) }()
		synctest.Wait()
		r.Lose()
		r.Resume()
		errs <- r.a.Flush()
		for range 3 {
			if err := <-errs; !errors.Is(err, driver.ErrLost) {
				t.Errorf("got %v", err)
			}
		}
		release(f)
		ok(r.close())
	})
}

// everyCall uses each method once, trying again what fails, and returns the failures.
func everyCall(d *strict.Device) (failures []error) {
	try := func(call func() error) {
		for err := call(); err != nil; err = call() {
			failures = append(failures, err)
		}
	}
	var (
		r          = rig{Device: d}
		sub, image driver.Memory
		f, g       driver.Fence
		host       = make([]byte, size)
	)
	try(func() (err error) { r.context, err = d.Open(); return })
	try(func() (err error) { r.a, err = r.context.NewLane(true); return })
	try(func() (err error) { r.b, err = r.context.NewLane(false); return })
	try(func() (err error) { r.memory, err = r.context.Alloc(size); return })
	try(func() (err error) { sub, err = r.context.Sub(r.memory, all); return })
	try(func() (err error) { image, err = r.context.Image(gray, nil); return })
	try(func() (err error) { r.program, err = r.context.Build(""); return })
	try(func() (err error) { r.kernel, err = r.program.Kernel("k"); return })
	try(func() error { return r.a.Write(sub, host, []driver.Span{all}) })
	try(func() error { return r.a.Fill(sub, all, []byte{1}) })
	try(func() (err error) { f, err = r.a.Launch(r.launch(func(m []byte) { m[0]++ }), true); return })
	try(r.a.Flush)
	try(func() error { return r.b.After(f) })
	try(func() error {
		return r.b.Copy(driver.Place{Memory: image}, driver.Place{Memory: sub, RowPitch: 4}, [3]int{4, 4, 1})
	})
	try(func() (err error) { g, err = r.b.Mark(); return })
	try(r.b.Flush)
	try(func() (err error) { _, err = f.Wait(); return })
	try(func() (err error) { _, _, _, err = f.Times(); return })
	try(func() (err error) { _, err = r.b.Finish(); return })
	try(func() error { return r.b.Read(sub, host, []driver.Span{all}) })
	if host[0] != 2 {
		failures = append(failures, errors.New("a launch that failed had an effect"))
	}
	for _, o := range []driver.Object{f, g, image, sub, r.memory, r.kernel, r.program, r.a, r.b, r.context} {
		if err := o.Release(); err != nil {
			failures = append(failures, err)
		}
	}
	return failures
}

func TestEveryCallCanFailOnce(t *testing.T) {
	sound, injected := strict.New(), errors.New("injected")
	if failures := everyCall(sound); failures != nil || sound.Calls() != 30 {
		t.Fatalf("%d calls, with failures %v", sound.Calls(), failures)
	}
	for k := 1; k <= sound.Calls(); k++ {
		d := strict.New()
		d.FailCall(k, injected)
		if failures := everyCall(d); len(failures) != 1 || !errors.Is(failures[0], injected) || d.Check() != nil {
			t.Errorf("call %d: failures %v, and violations %v", k, failures, d.Check())
		}
	}
}

func TestAFailedWaitLeavesNothingRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, gate, failed := newRig(), make(chan bool), make(chan error, 1)
		f := must(r.a.Launch(r.launch(func([]byte) { <-gate }), true))
		ok(r.a.Flush())
		must(r.b.Launch(r.idle(), false))
		r.FailCall(1, driver.ErrLost)
		go func() { _, err := f.Wait(); failed <- err }()
		if synctest.Wait(); len(failed) > 0 {
			t.Error("Wait returned while its kernel ran")
		}
		close(gate)
		if err := <-failed; !errors.Is(err, driver.ErrLost) {
			t.Errorf("Wait: %v", err)
		}
		release(f)
		ok(r.close())
	})
}
