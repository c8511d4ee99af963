package graph_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/strict"
	"github.com/sluice/sluice/internal/port"
	st "github.com/sluice/sluice/internal/sluicetest"
)

// A tappedGPU is a strict GPU whose lanes a test can stand in front of.
type tappedGPU struct {
	*strict.Device
	tap func(driver.Lane) driver.Lane
}

type tappedContext struct {
	driver.Context
	tap func(driver.Lane) driver.Lane
}

func (d *tappedGPU) Open() (driver.Context, error) {
	c, err := d.Device.Open()
	return &tappedContext{c, d.tap}, err
}

func (c *tappedContext) NewLane(timed bool) (driver.Lane, error) {
	l, err := c.Context.NewLane(timed)
	return c.tap(l), err
}

// onGPU returns a rig on a tappedGPU, with enough processors for its goroutines to poll.
func onGPU(t *testing.T, tap func(driver.Lane) driver.Lane) (*st.Rig, *strict.Device) {
	was := runtime.GOMAXPROCS(4)
	t.Cleanup(func() { runtime.GOMAXPROCS(was) })
	_, drv := st.Strict(t, asGPU)
	return st.NewRig(t, device.Device(port.NewDevice(&tappedGPU{drv, tap}))), drv
}

// burst has a number of commands that add one to x become ready at once.
func burst(r *st.Rig, x *st.Ints, commands int) {
	gate := r.Gate()
	r.Submit(gate.Before(st.Update(x, 1, 1)))
	for range commands - 1 {
		r.Submit(st.Update(x, 1, 1))
	}
	gate.Open()
	gate.Event.Release()
}

// A refusingLane fails one of the launches, and perhaps the next ones too.
type refusingLane struct {
	driver.Lane
	left   *atomic.Int32
	times  int32
	refuse func() error
}

func (l refusingLane) Launch(launch *driver.Launch, signal bool) (driver.Fence, error) {
	if left := l.left.Dec(); left <= 0 && left > -l.times {
		return nil, l.refuse()
	}
	return l.Lane.Launch(launch, signal)
}

func TestALaunchThatIsRefusedInABurstIsReportedOnceAndLeavesTheDataAsItWas(t *testing.T) {
	for _, refusal := range []error{st.ErrBoom, device.ErrOutOfMemory} {
		for _, failing := range []int32{1, 100, 128, 300} {
			left := atomic.NewInt32(failing)
			r, _ := onGPU(t, func(l driver.Lane) driver.Lane {
				return refusingLane{l, left, 2, func() error { return refusal }} // the second is for a retry
			})
			x := r.Ints(0)
			burst(r, x, 500)
			err := r.Wait()
			r.Is(err, refusal)
			st.Equal(r, "errors", strings.Count(err.Error(), refusal.Error()), 1)
			r.Want(x, failing-1)

			left.Store(-10)
			burst(r, x, 500)
			r.Want(x, failing+499)
		}
	}
}

func TestADeviceLostInABurstIsOneError(t *testing.T) {
	var r *st.Rig
	var drv *strict.Device
	left := atomic.NewInt32(40)
	r, drv = onGPU(t, func(l driver.Lane) driver.Lane {
		return refusingLane{l, left, 1, func() error { drv.Lose(); return device.ErrLost }}
	})
	burst(r, r.Ints(0), 100)
	err := r.Wait()
	r.Is(err, device.ErrLost)
	st.Equal(r, "errors", strings.Count(err.Error(), device.ErrLost.Error()), 1)
}

func TestAnyCallInABurstCanFailWithNoHangAndNoLeak(t *testing.T) {
	const commands = 300
	for _, injected := range []error{st.ErrBoom, device.ErrOutOfMemory, device.ErrLost} {
		for k := 1; k < commands+10; k++ {
			if k > 30 && k%128 > 16 && k%50 != 0 {
				continue // one routine launch is like another
			}
			r, drv := onGPU(t, func(l driver.Lane) driver.Lane { return l })
			x := r.Ints(0)
			r.Do(st.Update(x, 1, 0))
			drv.FailCall(k, injected)
			burst(r, x, commands)
			waited := r.Wait()
			got, loaded := x.Load(r.Ctx)
			told := errors.Join(waited, loaded, r.Graph.Close())
			if loaded == nil && waited == nil && got[0] != commands || told != nil && !errors.Is(told, injected) {
				t.Fatalf("call %d failed with %v: got %v and %v", k, injected, got, told)
			}
		}
	}
}

// A laggingLane is slow to report the fences that another lane has waited for. It is
// slow to launch and flush too, so that other fences have passed by the time they are
// waited for, and the program waits before a command is fenced.
type laggingLane struct {
	driver.Lane
	lagged *atomic.Int32
}

type laggingFence struct {
	driver.Fence
	lagged *atomic.Int32
	shared atomic.Bool
}

func (l laggingLane) Launch(launch *driver.Launch, signal bool) (driver.Fence, error) {
	time.Sleep(time.Millisecond)
	return l.Lane.Launch(launch, signal)
}

func (l laggingLane) Flush() error {
	defer time.Sleep(time.Millisecond)
	return l.Lane.Flush()
}

func (l laggingLane) Mark() (driver.Fence, error) {
	f, err := l.Lane.Mark()
	return &laggingFence{Fence: f, lagged: l.lagged}, err
}

func (l laggingLane) After(f driver.Fence) error {
	ours := f.(*laggingFence)
	ours.shared.Store(true)
	return l.Lane.After(ours.Fence)
}

func (f *laggingFence) Wait() ([]driver.Trap, error) {
	if f.shared.Load() {
		defer f.lagged.Inc()
		defer time.Sleep(30 * time.Millisecond)
	}
	return f.Fence.Wait()
}

func TestALoneCommandDoesNotOvertakeAFenceThatIsBeingWaitedFor(t *testing.T) {
	for range 5 {
		lagged := new(atomic.Int32)
		r, drv := onGPU(t, func(l driver.Lane) driver.Lane { return laggingLane{l, lagged} })
		other, x, y := r.Sibling(), r.Ints(1), r.Ints(1)
		r.Do(st.Add(x, y))
		other.Do(st.Update(y, 1, 0)) // so that it is the first queue's turn

		// The second lane gets a fence for its command, and another for the first to wait for.
		gate := r.Gate()
		r.Submit(gate.Before(st.Update(x, 1, 1)))
		other.Event(gate.Before(st.Update(y, 1, 1)))
		r.Submit(st.Add(x, y))
		gate.Open()
		r.OK(r.Wait())
		other.Do(st.Update(y, 1, 1))
		r.Eventually("the shared fence has passed", func() bool { return lagged.Load() > 0 })
		time.Sleep(2 * time.Millisecond)

		// Reclaiming memory waits for every lane to be done.
		drv.FailCall(1, device.ErrOutOfMemory)
		r.Do(st.Update(x, 1, 1))
		r.Want(x, 6)
		r.Want(y, 3)
	}
}
