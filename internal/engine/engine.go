// Package engine feeds one device. It takes commands whose dependencies are met, and says
// when each is enqueued and when it has ended.
//
// An [Engine] has a few goroutines, each started when it is first needed:
//
//   - The pager (pager.go) finds memory for the commands that have to wait for it.
//   - The pump (pump.go) puts each command on an in-order lane, and ends each burst of
//     commands with a fence.
//   - The relay (relay.go) makes a GPU's launches while the pump has a backlog.
//   - Each lane's watcher (lane.go) waits for its fences, and ends the commands before them.
//   - The movers (mover.go) do the uploads and the downloads.
//
// One mutex guards what they share. It is never held for a driver's call, nor for any of an
// owner's but [Owner.Issuing].
package engine

import (
	"container/list"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/exec"
	"github.com/sluice/sluice/internal/fair"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/mem"
)

// Config is what a graph gives each of its engines.
type Config struct {
	Place   mem.Places
	Tree    *cleanup.Tree // owns the driver's objects
	Scratch *mem.Gauge
	Debug   bool
	// Memory bounds the bytes that are allocated, if it is positive.
	Memory int64
	// Evicted is the Done of the transfers that the engine starts by itself.
	Evicted func(*Transfer) (woke bool)
}

// An Engine is one context on a device. It is safe for concurrent use.
type Engine struct {
	// These are set once.
	Config
	Info *driver.Info
	// Spin is for how many turns it pays to poll for this device's work.
	Spin    int
	limit   int64 // on the bytes that are allocated
	context driver.Context
	handle  *cleanup.Ref

	pool       mem.Pool
	programs   programs
	goroutines sync.WaitGroup // the engine's, and callers who are inside the driver
	bell       bell           // the pump's
	freeing    sync.Mutex     // held to free garbage
	reading    sync.Mutex     // held to read a stream

	mu           sync.Mutex // guards the rest, and most of each lane, mover and replica
	retired      sync.Cond  // broadcast when a lane's commands, or an eviction, end
	ready        fair.Queue[*Job]
	queues       int    // that were ever attached
	open, flying byRank // queues, and their commands in lanes
	resting      []*Queue
	lanes        []*lane
	spareLanes   []driver.Lane // for transfers
	up, down     mover
	pager        pager
	replicas     map[*mem.Buffer]*replica
	recent       list.List // of all segments, by their last use
	garbage      []func()
	running      int // commands in lanes, and transfers with movers
	issuing      *Job
	inNativeTask bool // that is one
	lost         *fault.Fault
	pumping      bool
	stopped      bool
}

// Open opens a device.
func Open(device driver.Device, c Config) (*Engine, error) {
	context, err := device.Open()
	if err != nil {
		return nil, err
	}
	e := &Engine{Config: c, Info: device.Info(), context: context, bell: newBell(), replicas: map[*mem.Buffer]*replica{}}
	e.handle = c.Tree.Add(cleanup.Context, context, nil)
	e.pool = mem.Pool{Context: context, Info: e.Info, Tree: c.Tree, Parent: e.handle, Exact: c.Debug}
	e.retired.L, e.programs.bySource = &e.mu, map[string]*program{}
	if e.limit = e.Info.Memory; c.Memory > 0 {
		e.limit = min(e.limit, c.Memory)
	}
	e.pager.Engine, e.pager.bell = e, newBell()
	e.up.init(e, mem.Host, c.Place)
	e.down.init(e, c.Place, mem.Host)
	// Polling would take cores from a device that is the processor.
	if e.Info.Kind == driver.GPU && runtime.GOMAXPROCS(0) >= 4 {
		e.Spin = 4 * exec.SpinTurns
	}
	return e, nil
}

// Stop ends the goroutines of an engine that has no work left, and frees what it has pooled.
func (e *Engine) Stop() {
	e.mu.Lock()
	for e.pager.evicting > 0 {
		e.retired.Wait()
	}
	e.stopped = true
	for _, b := range slices.Concat([]*bell{&e.bell, &e.pager.bell}, e.up.idle, e.down.idle) {
		b.ring()
	}
	for _, l := range e.lanes {
		l.bell.ring()
	}
	e.mu.Unlock()
	e.goroutines.Wait()
	e.freeGarbage()
	e.pool.Empty()
}

// Working reports whether the driver has work or is about to. Commands that are held up by a
// native task do not count.
func (e *Engine) Working() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.running > 0 || e.pager.busy:
		return true
	case e.issuing != nil:
		return !e.inNativeTask
	}
	return e.ready.Len() > 0
}

// Lost returns the failure that has ended the device, or nil.
func (e *Engine) Lost() *fault.Fault {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.lost
}

// noticeLocked looks at a driver's error, or nil, for news that the device is lost.
func (e *Engine) noticeLocked(err error) {
	if err != nil && e.lost == nil && errors.Is(err, driver.ErrLost) {
		e.lost = fault.New(err)
	}
}

// restLocked lets go of the lock until a bell rings.
func (e *Engine) restLocked(b *bell) {
	e.mu.Unlock()
	b.wait(e.Spin)
	e.mu.Lock()
}

// stepAside lets a goroutine that the caller has woken start on this thread, which it can do
// long before a sleeping thread could take it.
func stepAside(woke bool) {
	if woke {
		runtime.Gosched()
	}
}
