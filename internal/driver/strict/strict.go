// Package strict is a driver for tests that forgives nothing. It has memory of
// its own, runs work only once it is flushed, fails on demand, and records
// every breach of the promises in package driver.
//
// Work counts as pending until the caller has learnt that it is complete, from
// a fence, a Finish or a transfer on its lane or on one that came after it. So
// whether a breach is caught does not depend on how fast the work ran.
package strict

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/driver"
)

// The violations, which Check wraps.
var (
	ErrOverRelease     = errors.New("released again")
	ErrUseAfterRelease = errors.New("used after release")
	ErrInUse           = errors.New("released while in use")
	ErrParentFirst     = errors.New("released before its children")
	ErrLeak            = errors.New("leaked")
	ErrInvalid         = errors.New("invalid call")
	ErrUnflushed       = errors.New("fence not flushed")
	ErrUnfenced        = errors.New("too many launches without a fence")
	ErrRace            = errors.New("unordered work on one allocation")
)

// maxReported bounds the violations, and the leaks, that Check spells out.
const maxReported = 32

// A Device is a strict device. It is safe for concurrent use.
type Device struct {
	info driver.Info

	mu         sync.Mutex // guards the rest, and all objects of the device
	changed    sync.Cond  // work ended or may start, or the device was lost
	live       map[int]*object
	objects    int // ever made
	violations []error
	omitted    int // violations beyond maxReported
	calls      int
	failures   map[int]error // by call number
	counts     Counts
	executing  int // commands that are running now
	paused     bool
	lost       bool
}

// An Option changes what a device can do.
type Option func(*driver.Info)

// Name sets the name, which is otherwise "strict".
func Name(name string) Option { return func(i *driver.Info) { i.Name = name } }

// Memory sets how much can be allocated at once, which is otherwise 1 GiB.
func Memory(bytes int) Option {
	return func(i *driver.Info) { i.Memory, i.MaxAlloc = int64(bytes), int64(bytes) }
}

// Align sets the alignment of sub-buffers, which is otherwise 128.
func Align(bytes int) Option { return func(i *driver.Info) { i.Align = bytes } }

// NoFloat64 makes the device report no float64.
func NoFloat64() Option { return func(i *driver.Info) { i.Float64 = false } }

// NoImageOverBuffer forbids images over buffers, which otherwise need a pitch
// and an origin that are multiples of 4 pixels.
func NoImageOverBuffer() Option {
	return func(i *driver.Info) { i.ImagePitchAlign, i.ImageBaseAlign = 0, 0 }
}

// New returns a device. It holds a goroutine only while a lane has flushed work.
func New(opts ...Option) *Device {
	d := &Device{live: make(map[int]*object), failures: make(map[int]error), info: driver.Info{
		Name: "strict", Platform: "Sluice tests", Version: "1", Kind: driver.Accelerator,
		Units: 4, Memory: 1 << 30, MaxAlloc: 1 << 30,
		LocalMemory: 48 << 10, MaxGroup: 1024, MaxGroupDim: [3]int{1024, 1024, 64}, Align: 128,
		Float64: true, Atomics64: true, RunsGo: true,
		MaxImage: [2]int{16384, 16384}, ImagePitchAlign: 4, ImageBaseAlign: 4,
	}}
	d.changed.L = &d.mu
	for _, opt := range opts {
		opt(&d.info)
	}
	return d
}

// Info implements driver.Device.
func (d *Device) Info() *driver.Info { return &d.info }

// Open implements driver.Device.
func (d *Device) Open() (driver.Context, error) {
	defer d.lock()()
	if err := d.enter("Open"); err != nil {
		return nil, err
	}
	return &context{object: d.newObject(contextKind, nil), lanes: make(map[*lane]bool)}, nil
}

// Check returns every violation so far, and each object still alive as a leak.
func (d *Device) Check() error {
	defer d.lock()()
	errs, omitted := slices.Clone(d.violations), d.omitted
	for i, id := range slices.Sorted(maps.Keys(d.live)) {
		if i < maxReported {
			errs = append(errs, fmt.Errorf("%s: %w: %v", d.info.Name, ErrLeak, d.live[id]))
		} else {
			omitted++
		}
	}
	if omitted > 0 {
		errs = append(errs, fmt.Errorf("and %d more", omitted))
	}
	return errors.Join(errs...)
}

// Calls returns how often methods that can return an error have been called.
func (d *Device) Calls() int {
	defer d.lock()()
	return d.calls
}

// FailCall makes the k-th call from now return err; the next call is the first.
// That call has no effect, except that Release still releases, and that Wait
// and Finish first run all of their context's work to its end.
func (d *Device) FailCall(k int, err error) {
	defer d.lock()()
	d.failures[d.calls+k] = err
}

// Lose drops all work that has not started, and does not block. Every waiting
// or later call but Release returns driver.ErrLost, once no command is running.
func (d *Device) Lose() {
	defer d.lock()()
	d.lost = true
	d.changed.Broadcast()
}

// Pause keeps commands from starting until Resume. Running ones go on.
func (d *Device) Pause() { d.setPaused(true) }

// Resume undoes Pause.
func (d *Device) Resume() { d.setPaused(false) }

func (d *Device) setPaused(paused bool) {
	defer d.lock()()
	d.paused = paused
	d.changed.Broadcast()
}

// Counts is what a device has been asked to do. Calls that failed do not count.
type Counts struct {
	Made, Live Objects

	Launches, Copies, Fills, Writes, Reads, Flushes, Finishes int
	// Bytes is the memory allocated now, and PeakBytes the most at any time.
	Bytes, PeakBytes int
}

// Objects is a number of objects of each kind.
type Objects struct {
	Contexts, Buffers, SubBuffers, Images, Programs, Kernels, Lanes, Fences int
}

// Counts returns the counts so far.
func (d *Device) Counts() Counts {
	defer d.lock()()
	return d.counts
}

func (d *Device) lock() (unlock func()) {
	d.mu.Lock()
	return d.mu.Unlock
}

// violate records a violation and returns it.
func (d *Device) violate(kind error, format string, args ...any) error {
	err := fmt.Errorf("%s: %w: %s", d.info.Name, kind, fmt.Sprintf(format, args...))
	if len(d.violations) < maxReported {
		d.violations = append(d.violations, err)
	} else {
		d.omitted++
	}
	return err
}

// count counts a call, and returns the failure that was ordered for it, if any.
func (d *Device) count(call string) error {
	d.calls++
	err, ok := d.failures[d.calls]
	if !ok {
		return nil
	}
	delete(d.failures, d.calls)
	return fmt.Errorf("%s: %w", call, err)
}

// enter begins every call but Release. The objects are those that it uses, and
// must be alive and of one context; nil stands for another driver's.
func (d *Device) enter(call string, objects ...*object) error {
	failure := d.count(call)
	for _, o := range objects {
		switch {
		case o == nil || o.context != objects[0].context:
			return d.violate(ErrInvalid, "%s on %v with an object that is not of its context", call, objects[0])
		case o.released:
			return d.violate(ErrUseAfterRelease, "%v in %s", o, call)
		}
	}
	if d.lost {
		return d.reportLoss(call)
	}
	return failure
}

// reportLoss waits until the lost device touches no memory.
func (d *Device) reportLoss(call string) error {
	for d.executing > 0 {
		d.changed.Wait()
	}
	return fmt.Errorf("%s: %w", call, driver.ErrLost)
}
