package engine

import (
	"errors"
	"fmt"
	"sync"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

// programs is what has been compiled for a device. It all lives as long as the engine.
type programs struct {
	mu       sync.Mutex // guards bySource, and is held to compile
	bySource map[string]*program
	kernels  sync.Map // *port.Entry to *kernel
}

// A program is compiled source, or the reason that it does not compile.
type program struct {
	native driver.Program
	handle *cleanup.Ref
	err    error
}

// A kernel implements port.Kernel.
type kernel struct {
	driver.Kernel
	explain  func(driver.Trap) error
	launched bool // which only the pump knows
}

// Load returns a compiled entry point.
func (e *Engine) Load(entry *port.Entry) (port.Kernel, error) {
	if k, ok := e.programs.kernels.Load(entry); ok {
		return k.(*kernel), nil
	}
	if !e.enter() {
		return nil, port.ErrGraphClosed
	}
	defer e.goroutines.Done()
	e.programs.mu.Lock()
	defer e.programs.mu.Unlock()
	if k, ok := e.programs.kernels.Load(entry); ok {
		return k.(*kernel), nil
	}
	p, err := e.build(entry.Source)
	if err != nil {
		return nil, fmt.Errorf("on %s: %w", e.Info.Name, err)
	}
	k := &kernel{explain: entry.Explain}
	err = retry(e.reclaim, func() (err error) {
		k.Kernel, err = p.native.Kernel(entry.Name)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("on %s: %w", e.Info.Name, err)
	}
	handle := e.Tree.Add(cleanup.Kernel, k.Kernel, p.handle)
	if entry.Check != nil {
		build := func(source string) error {
			_, err := e.build(source)
			return err
		}
		if err := entry.Check(k, build); err != nil {
			handle.Close()
			return nil, err
		}
	}
	e.programs.kernels.Store(entry, k)
	return k, nil
}

// enter admits a caller who is about to use the driver, unless the engine has stopped.
func (e *Engine) enter() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.stopped {
		e.goroutines.Add(1)
	}
	return !e.stopped
}

// build compiles source once. It remembers a failure only if the source is at fault.
func (e *Engine) build(source string) (*program, error) {
	p := e.programs.bySource[source]
	if p != nil {
		return p, p.err
	}
	p = new(program)
	p.err = retry(e.reclaim, func() (err error) {
		p.native, err = e.context.Build(source)
		return err
	})
	if p.err == nil {
		p.handle = e.Tree.Add(cleanup.Program, p.native, e.handle)
	}
	if p.err == nil || errors.Is(p.err, driver.ErrBuild) {
		e.programs.bySource[source] = p
	}
	return p, p.err
}
