// Package drivertest is the conformance suite that every driver passes.
package drivertest

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/internal/driver"
)

var rules = []struct {
	name  string
	check func(*rig)
}{
	{"info is plausible", infoIsPlausible},
	{"a driver that runs Go has no native handles", nativeHandles},
	{"too large an allocation is out of memory", tooLargeAllocation},
	{"transfers move only their spans", transfersMoveSpans},
	{"large transfers are exact", largeTransfers},
	{"transfers follow earlier work", transfersFollowWork},
	{"fill takes any pattern at any offset", fillAnyPattern},
	{"copy moves only its box", copyBoxes},
	{"sub-buffers share their parent's bytes", subBuffersShare},
	{"images copy to and from pitched buffers", imagesCopy},
	{"large pitched images copy whole", largeImageCopies},
	{"kernels see an image's pixels", kernelsSeeImages},
	{"an image over a buffer shares its bytes", imageOverBuffer},
	{"bad source gives the compiler's log", badSource},
	{"kernels describe their parameters", kernelInfo},
	{"launches run in order with their own arguments", launchesInOrder},
	{"a launch uses new memory in place of released memory", launchAfterRealloc},
	{"a launch takes three dimensions and local memory", launchInGroups},
	{"a refused launch leaves the lane usable", refusedLaunch},
	{"each trap goes to the next fence", trapsGoToNextFence},
	{"traps stay apart with many fences in flight", trapsInFlight},
	{"after orders two lanes", afterOrdersLanes},
	{"one goroutine waits while another enqueues", waitWhileEnqueueing},
	{"timed fences have times", timedFences},
	{"a graph follows its launches", graphsFollowTheirLaunches},
}

// Run checks that a device keeps the promises of package driver. It keeps a
// caller's promises in turn, and releases all that it makes before it returns.
func Run(t *testing.T, device driver.Device) {
	t.Run("conforms", func(t *testing.T) {
		shared := rig{T: t, info: device.Info()}
		shared.context = own[driver.Context](t)(device.Open())
		shared.program = own[driver.Program](t)(shared.context.Build(sources[shared.info.Dialect]))
		for _, rule := range rules {
			t.Run(rule.name, func(t *testing.T) {
				r := shared
				r.T = t
				r.lane = r.newLane(false)
				rule.check(&r)
			})
		}
	})
}

// A rig is what one rule is checked with. Its methods end the test on any error.
type rig struct {
	*testing.T
	info    *driver.Info
	context driver.Context
	program driver.Program
	lane    driver.Lane
}

// own takes the results of a call that makes an object, and releases the object
// when the test ends. The last made goes first, so children precede parents.
func own[O driver.Object](t *testing.T) func(O, error) O {
	return func(o O, err error) O {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := o.Release(); err != nil {
				t.Error(err)
			}
		})
		return o
	}
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) newLane(timed bool) driver.Lane {
	r.Helper()
	return own[driver.Lane](r.T)(r.context.NewLane(timed))
}

func (r *rig) kernel(name string) driver.Kernel {
	r.Helper()
	return own[driver.Kernel](r.T)(r.program.Kernel(name))
}

func (r *rig) memory(m driver.Memory, err error) driver.Memory {
	r.Helper()
	return own[driver.Memory](r.T)(m, err)
}

// upload returns new memory that holds b.
func (r *rig) upload(b []byte) driver.Memory {
	r.Helper()
	m := r.memory(r.context.Alloc(len(b)))
	r.ok(r.lane.Write(m, b, whole(b)))
	return m
}

// expect checks that m starts with want.
func (r *rig) expect(m driver.Memory, want []byte) {
	r.Helper()
	got := make([]byte, len(want))
	r.ok(r.lane.Read(m, got, whole(got)))
	r.same(got, want)
}

func (r *rig) same(got, want []byte) {
	r.Helper()
	if string(got) == string(want) {
		return
	}
	for i := range want {
		if got[i] != want[i] {
			r.Fatalf("byte %d of %d is %#x, want %#x", i, len(want), got[i], want[i])
		}
	}
}

// launch enqueues a launch without a fence.
func (r *rig) launch(l *driver.Launch) {
	r.Helper()
	f, err := r.lane.Launch(l, false)
	r.ok(err)
	if f != nil {
		r.Fatal("a launch that was not to signal gave a fence")
	}
}

// fence checks the results of a call that makes a fence.
func (r *rig) fence(f driver.Fence, err error) driver.Fence {
	r.Helper()
	r.ok(err)
	return f
}

// wait waits for a flushed fence and releases it.
func (r *rig) wait(f driver.Fence) []driver.Trap {
	r.Helper()
	traps, err := f.Wait()
	r.ok(errors.Join(err, f.Release()))
	return traps
}

// sub runs a part of a rule as a subtest.
func (r *rig) sub(name string, check func(*rig)) {
	r.Run(name, func(t *testing.T) {
		part := *r
		part.T = t
		check(&part)
	})
}

func whole(b []byte) []driver.Span { return []driver.Span{{Hi: len(b)}} }

// noise returns n bytes that depend on the seed alone.
func noise(seed byte, n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(b[:min(n, 65521)]) // never fails
	for done := 65521; done < n; done *= 2 {                       // a prime, so no piece of a transfer repeats another
		copy(b[done:], b[:done])
	}
	return b
}

func infoIsPlausible(r *rig) {
	i := r.info
	if i.Name == "" || i.Platform == "" || i.Version == "" ||
		min(i.Units, i.LocalMemory, i.MaxGroup, i.MaxGroupDim[0], i.MaxGroupDim[1], i.MaxGroupDim[2], i.Align) <= 0 ||
		i.MaxAlloc <= 0 || i.MaxAlloc > i.Memory || (i.ImagePitchAlign == 0) != (i.ImageBaseAlign == 0) {
		r.Errorf("info is %+v", *i)
	}
}

func nativeHandles(r *rig) {
	context, device, queue := r.lane.Native()
	handles := []uintptr{context, queue, r.memory(r.context.Alloc(1)).Native()}
	if r.info.Dialect == driver.OpenCLC { // CUDA numbers its devices from zero
		handles = append(handles, device)
	}
	for i, handle := range handles {
		if (handle == 0) != r.info.RunsGo {
			r.Errorf("handle %d is %#x", i, handle)
		}
	}
}
