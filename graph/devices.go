package graph

import (
	"math/bits"
	"slices"
	"sync"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/port"
)

// A device is a graph's one context on a device other than the host.
type device struct {
	*engine.Engine
	driver driver.Device
	number uint8 // from 1
}

// devices is those that a graph has opened.
type devices struct {
	opening sync.Mutex // held to open one
	list    atomic.Pointer[[]*device]
}

func (ds *devices) all() []*device {
	if list := ds.list.Load(); list != nil {
		return *list
	}
	return nil
}

// at returns the device of one place.
func (ds *devices) at(place mem.Places) *device {
	return ds.all()[bits.TrailingZeros64(uint64(place/mem.Device(1)))]
}

// open returns the graph's context on a device, or nil for the host.
func (s *scheduler) open(dev driver.Device) (*device, error) {
	if dev.Info().Kind == driver.Host {
		return nil, nil
	}
	s.devices.opening.Lock()
	defer s.devices.opening.Unlock()
	all := s.devices.all()
	switch i := slices.IndexFunc(all, func(d *device) bool { return d.driver == dev }); {
	case s.closing.Load():
		return nil, port.ErrGraphClosed
	case i >= 0:
		return all[i], nil
	case len(all) == mem.MaxDevices:
		return nil, port.Invalidf("a graph can use at most %d devices", mem.MaxDevices)
	}
	d := &device{driver: dev, number: uint8(len(all) + 1)}
	e, err := engine.Open(dev, engine.Config{
		Place: mem.Device(int(d.number)), Tree: &s.native, Scratch: &s.scratch, Debug: s.config.debug, Memory: s.config.deviceMemory,
		Evicted: func(t *engine.Transfer) (woke bool) {
			s.noteTransfer(t, d)
			return false
		},
	})
	if err != nil {
		return nil, err
	}
	d.Engine, all = e, append(slices.Clip(all), d)
	s.devices.list.Store(&all)
	s.window.Fit(e.Info.Memory / 4)
	return d, nil
}

// stop stops the engines of a graph that is closing, and has no work left.
func (ds *devices) stop() {
	ds.opening.Lock()
	defer ds.opening.Unlock()
	for _, d := range ds.all() {
		d.Stop()
	}
}
