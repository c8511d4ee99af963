package cuda_test

import (
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/driver/cuda"
	"github.com/sluice/sluice/internal/driver/cuda/fake"
	"github.com/sluice/sluice/internal/goroutine"
	"github.com/sluice/sluice/internal/port"
	st "github.com/sluice/sluice/internal/sluicetest"
)

// watchful is a library that notes who makes each launch, and may refuse one.
type watchful struct {
	*fake.Library
	refused int // its number, from 1

	mu      sync.Mutex
	callers []goroutine.ID
}

func (w *watchful) Call(function uintptr, args [cuda.MaxArgs]uintptr) uint32 {
	if launch, _ := w.Lookup("cuLaunchKernel"); function == launch {
		w.mu.Lock()
		defer w.mu.Unlock()
		// The driver tries a refused call again, with its context current.
		if w.callers = append(w.callers, goroutine.Current()); w.refused > 0 && uint(len(w.callers)-w.refused) < 2 {
			return uint32(fake.InvalidValue)
		}
	}
	return w.Library.Call(function, args)
}

// A backlog is longer than a fence covers, and the launch in the middle of that is relayed.
const backlog, relayed = 300, 60

// runBacklog lets a chain of commands on x go all at once. Each triples it and adds its own number.
func runBacklog(t *testing.T, library *watchful) (r *st.Rig, x *st.Ints, want int32) {
	t.Helper()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4)) // an engine with fewer cores has no relay
	devices, err := cuda.Discover(library)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := library.Check(); err != nil {
			t.Error(err)
		}
	})
	r = st.NewRig(t, device.Device(port.NewDevice(devices[0])))
	x = r.Ints(0)
	held, err := x.HostReadWrite(r.Ctx)
	r.OK(err)
	defer held.Release()
	for i := range int32(backlog) {
		r.Submit(st.Update(x, 3, i))
		want = 3*want + i
	}
	return r, x, want
}

func TestABacklogIsRelayedInOrder(t *testing.T) {
	library := &watchful{Library: fake.New()}
	r, x, want := runBacklog(t, library)
	r.Want(x, want)
	if pump := library.callers[0]; library.callers[relayed-1] == pump || library.callers[backlog-1] != pump {
		t.Errorf("the launches were made by %v", library.callers)
	}
}

func TestARelayedLaunchThatIsRefusedFailsItsCommand(t *testing.T) {
	library := &watchful{Library: fake.New(), refused: relayed}
	r, x, _ := runBacklog(t, library)
	_, spoilt := x.Load(r.Ctx)
	for _, err := range []error{spoilt, r.Wait()} {
		if err == nil || !strings.Contains(err.Error(), "CUDA_ERROR_INVALID_VALUE") {
			t.Errorf("the error is %v", err)
		}
	}
	r.Submit(buffer.Fill(x, 7))
	r.Want(x, 7)
}
