package cuda

import (
	"errors"
	"runtime"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
	"github.com/sluice/sluice/internal/driver/staging"
)

type context struct {
	device *device
	id     uintptr
	stages staging.Pool
	traps  trapPool
}

// within calls f on a thread whose current context is c, and leaves the thread as it was.
func (c *context) within(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := c.device.call(cuCtxPushCurrent, c.id); err != nil {
		return err
	}
	defer c.device.invoke(cuCtxPopCurrent, 0) // it fails only if f has popped the context itself
	return f()
}

// call calls a function that works on the current context.
func (c *context) call(p proc, args ...uintptr) error {
	return c.within(func() error { return c.device.call(p, args...) })
}

// quick calls a function that is given a stream or an event, and has no effect if it fails. Those know
// their context, so only a thread that has another one current need be given this one.
func (c *context) quick(p proc, args ...uintptr) error {
	if c.device.invoke(p, args...) == success {
		return nil
	}
	return c.call(p, args...)
}

func (c *context) Release() error {
	return errors.Join(c.stages.Release(), c.traps.release(), released(c.device.call(cuDevicePrimaryCtxRelease, c.device.id)))
}

// memory is an allocation, or without a context a part of one.
type memory struct {
	context *context
	address uintptr
}

func (c *context) Alloc(size int) (driver.Memory, error) {
	address, err := get[uintptr](c.call, cuMemAlloc, uintptr(size))
	if err != nil {
		return nil, err
	}
	return &memory{c, address}, nil
}

func (*context) Sub(parent driver.Memory, span driver.Span) (driver.Memory, error) {
	return &memory{address: parent.Native() + uintptr(span.Lo)}, nil
}

func (*context) Image(driver.Image, driver.Memory) (driver.Memory, error) {
	return nil, errors.New("a CUDA device has no native images")
}

func (m *memory) Native() uintptr { return m.address }

func (m *memory) Release() error {
	if m.context == nil {
		return nil
	}
	return released(m.context.call(cuMemFree, m.address))
}

// pin returns host memory that the device reaches directly.
func (c *context) pin(size int) (bytes []byte, release func() error, _ error) {
	const deviceMap = 2
	address, err := get[uintptr](c.call, cuMemHostAlloc, uintptr(size), deviceMap)
	if err != nil {
		return nil, nil, err
	}
	return ffi.Bytes(address, size), func() error { return released(c.call(cuMemFreeHost, address)) }, nil
}
