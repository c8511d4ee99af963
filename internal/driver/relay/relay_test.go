package relay

import (
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/drivertest"
	"github.com/sluice/sluice/internal/driver/opencl"
	"github.com/sluice/sluice/internal/driver/strict"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// An eagerDevice relays every routine launch.
type eagerDevice struct{ driver.Device }

func (d eagerDevice) Open() (driver.Context, error) {
	native, err := d.Device.Open()
	c := New(native)
	c.burst = 0
	return c, err
}

func TestRelayedDriversConform(t *testing.T) {
	s := strict.New()
	devices, _ := opencl.Devices() // their own tests insist that there are some
	for _, d := range append(devices, s) {
		drivertest.Run(t, eagerDevice{d})
	}
	if err := s.Check(); err != nil {
		t.Error(err)
	}
}

var errRefused = errors.New("refused")

// A notebook is a driver that writes down each launch's value, and refuses some tags.
// It has no lock, so the race detector checks that calls take turns.
type notebook struct {
	driver.Context
	driver.Lane
	refuse uint64
	values []uint64
}

func (n *notebook) NewLane(bool) (driver.Lane, error) { return n, nil }
func (*notebook) Finish() ([]driver.Trap, error)      { return nil, nil }
func (*notebook) Release() error                      { return nil }

func (n *notebook) Launch(l *driver.Launch, _ bool) (driver.Fence, error) {
	if l.Tag == n.refuse {
		return nil, errRefused
	}
	n.values = append(n.values, binary.LittleEndian.Uint64(l.Args[0].Value))
	return nil, nil
}

func TestLaunchesKeepTheirOrderAndValuesAndAFailureItsTag(t *testing.T) {
	const launches, refused = 1000, 501
	book := &notebook{refuse: refused}
	c := New(book)
	var lanes [2]driver.Lane
	for i := range lanes {
		lanes[i], _ = c.NewLane(false)
	}
	var want []uint64
	launch := driver.Launch{Args: []driver.Arg{{Value: make([]byte, 8)}}}
	for launch.Tag = range launches {
		binary.LittleEndian.PutUint64(launch.Args[0].Value, launch.Tag)
		if _, err := lanes[launch.Tag%2].Launch(&launch, false); err != nil {
			t.Fatal(err)
		}
		if launch.Tag != refused {
			want = append(want, launch.Tag)
		}
	}
	for i, wantTraps := range [][]driver.Trap{nil, {{Tag: refused, Err: errRefused}}} {
		if traps, err := lanes[i].Finish(); err != nil || !slices.Equal(traps, wantTraps) {
			t.Errorf("lane %d: traps %v, error %v", i, traps, err)
		}
	}
	if !slices.Equal(book.values, want) {
		t.Errorf("the driver got %v", book.values)
	}
}

func TestALaunchWithNewMemoryFailsAtOnce(t *testing.T) {
	c := New(&notebook{refuse: 100})
	lane, _ := c.NewLane(false)
	launch := driver.Launch{Args: []driver.Arg{{Value: make([]byte, 8)}}}
	for launch.Tag = range 100 {
		if _, err := lane.Launch(&launch, false); err != nil {
			t.Fatal(err)
		}
	}
	launch.Tag, launch.Args = 100, append(launch.Args, driver.Arg{Kind: driver.MemoryArg, Memory: new(struct{ driver.Memory })})
	if _, err := lane.Launch(&launch, false); !errors.Is(err, errRefused) {
		t.Errorf("got %v", err)
	}
}
