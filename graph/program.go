package graph

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

// A program is compiled source, or the reason that it does not compile.
type program struct {
	native driver.Program
	handle *cleanup.Ref
	err    error
}

// A kernel implements port.Kernel. It lives as long as the graph.
type kernel struct {
	driver.Kernel
	explain func(driver.Trap) error
}

// load returns a compiled entry point. It takes the lock only if it must compile.
func (d *device) load(e *port.Entry) (port.Kernel, error) {
	if k, ok := d.kernels.Load(e); ok {
		return k.(*kernel), nil
	}
	if err := d.s.enter(); err != nil {
		return nil, err
	}
	defer d.s.goroutines.Done()
	d.building.Lock()
	defer d.building.Unlock()
	if k, ok := d.kernels.Load(e); ok {
		return k.(*kernel), nil
	}
	p, err := d.build(e.Source)
	if err != nil {
		return nil, fmt.Errorf("on %s: %w", d.info.Name, err)
	}
	k := &kernel{explain: e.Explain}
	err = retry(d.reclaim, func() (err error) {
		k.Kernel, err = p.native.Kernel(e.Name)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("on %s: %w", d.info.Name, err)
	}
	handle := d.s.native.Add(cleanup.Kernel, k.Kernel, p.handle)
	if e.Check != nil {
		if err := e.Check(k); err != nil {
			handle.Close()
			return nil, err
		}
	}
	d.kernels.Store(e, k)
	return k, nil
}

// build compiles source once. It remembers a failure only if the source is at fault.
func (d *device) build(source string) (*program, error) {
	p := d.programs[source]
	if p != nil {
		return p, p.err
	}
	p = new(program)
	p.err = retry(d.reclaim, func() (err error) {
		p.native, err = d.context.Build(source)
		return err
	})
	if p.err == nil {
		p.handle = d.s.native.Add(cleanup.Program, p.native, d.handle)
	}
	if p.err == nil || errors.Is(p.err, driver.ErrBuild) {
		d.programs[source] = p
	}
	return p, p.err
}
