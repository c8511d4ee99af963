package graph

import (
	"errors"
	"runtime"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/host"
	"github.com/sluice/sluice/internal/driver/relay"
	"github.com/sluice/sluice/internal/port"
)

// A device is a graph's one context on a device, and the goroutines that feed it:
// a pump for commands, a watcher for each of its lanes, and two movers. Each is
// started when it is first needed. The host has none of them.
type device struct {
	// These are set once.
	s       *scheduler
	info    *driver.Info
	context driver.Context
	handle  *cleanup.Ref
	bit     places
	spin    time.Duration // how long its goroutines poll before they sleep

	ready        fifo
	lanes        []*lane
	garbage      []garbage
	up, down     mover
	lost         *fault
	pumping      bool // the pump has been started
	inNativeTask bool
	stopped      bool

	bell        bell // the pump's
	pool        memoryPool
	allocations atomic.Int64
	freeing     sync.Mutex // held to free garbage
	building    sync.Mutex // guards programs, and is held to compile
	programs    map[string]*program
	kernels     sync.Map // *port.Entry to *kernel
}

// open returns the graph's context on a device. It takes the lock.
func (s *scheduler) open(dev driver.Device) (*device, error) {
	if dev.Info().Kind == driver.Host {
		return s.host, nil
	}
	if err := s.enter(); err != nil {
		return nil, err
	}
	defer s.goroutines.Done()
	s.opening.Lock()
	defer s.opening.Unlock()
	if d := s.opened[dev]; d != nil {
		return d, nil
	}
	if len(s.opened) == maxDevices {
		return nil, port.Invalidf("a graph can use at most %d devices", maxDevices)
	}
	context, err := dev.Open()
	if err != nil {
		return nil, err
	}
	d := s.newDevice(dev.Info(), context, onHost<<(len(s.opened)+1))
	d.handle = s.native.Add(cleanup.Context, d.context, nil)
	s.opened[dev] = d

	s.lock()
	defer s.unlock()
	s.devices = append(s.devices, d)
	s.window.fit(d.info.Memory / 4)
	return d, nil
}

func (s *scheduler) openHost() {
	s.host = s.newDevice(host.Device{}.Info(), host.Context{}, onHost)
	s.devices = append(s.devices, s.host)
}

func (s *scheduler) newDevice(info *driver.Info, context driver.Context, bit places) *device {
	d := &device{s: s, info: info, context: context, bit: bit, programs: map[string]*program{}}
	// Polling would take cores from a device that is the processor.
	if info.Kind == driver.GPU && runtime.GOMAXPROCS(0) >= 4 {
		d.spin, d.context = 4*spinTime, relay.New(context)
	}
	d.up.device, d.down.device, d.down.download = d, d, true
	d.pool.limit = min(256<<20, info.Memory/4)
	d.bell.init()
	d.up.bell.init()
	d.down.bell.init()
	return d
}

// rest lets go of the lock until one of the device's bells rings.
func (d *device) rest(b *bell) {
	d.s.unlockAndYield()
	b.wait(d.spin, nil)
	d.s.lock()
}

// stop ends the goroutines of a device that has no work left.
func (d *device) stop() {
	d.stopped = true
	d.s.later(&d.bell)
	d.s.later(&d.up.bell)
	d.s.later(&d.down.bell)
	for _, l := range d.lanes {
		d.s.later(&l.bell)
	}
}

// notice looks at a driver's error, or nil, for news that the device is lost.
func (d *device) notice(err error) {
	if err != nil && d.lost == nil && errors.Is(err, driver.ErrLost) {
		d.lost = &fault{err: err}
	}
}

func (d *device) lostError() error {
	if d.lost == nil {
		return nil
	}
	return d.lost.err
}

// retry makes a driver call, and if memory is short, reclaims some and makes it
// once more.
func retry(reclaim func(), call func() error) error {
	err := call()
	if err != nil && errors.Is(err, driver.ErrOutOfMemory) {
		reclaim()
		err = call()
	}
	return err
}

// reclaim frees all the memory that it can: it lets the commands that are with the
// driver end, since they may hold scratch and closed buffers, and then empties the
// pool. It takes the lock. The pump must fence its lanes first.
func (d *device) reclaim() {
	s := d.s
	s.lock()
	for _, l := range d.lanes {
		for issued := l.issued; l.done < issued; {
			s.unlock()
			time.Sleep(50 * time.Microsecond) // rare enough not to earn a bell
			s.lock()
		}
	}
	s.unlock()
	d.freeGarbage()
	for _, b := range d.pool.empty() {
		b.handle.Close()
	}
}

// garbage is something to free that takes a driver call.
type garbage interface{ free() }

type (
	dropRef     struct{ *cleanup.Ref }
	freeReplica struct {
		store  *store
		device *device
	}
)

func (g dropRef) free()     { g.Drop() }
func (g freeReplica) free() { g.device.freeReplica(g.store) }

// discard leaves garbage to the pump. A release can block in a driver, which must
// not happen to a goroutine that has a context to honour.
func (d *device) discard(g garbage) {
	if d == d.s.host {
		g.free() // only the tree has anything to do
		return
	}
	if d.garbage = append(d.garbage, g); len(d.garbage) == 1 {
		d.wakePump()
	}
}

// freeGarbage takes the lock.
func (d *device) freeGarbage() {
	d.freeing.Lock()
	defer d.freeing.Unlock()
	d.s.lock()
	all := d.garbage
	d.garbage = nil
	d.s.unlock()
	for _, g := range all {
		g.free()
	}
}
