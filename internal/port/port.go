// Package port is where the public packages meet. It holds the interface that
// package graph implements, and the description of a command that queue,
// buffer, stream and kernel fill in for it.
//
// Public handles are defined types over the structs here. Sibling packages can
// convert them back; users, who cannot import this package, see no fields.
package port

import (
	"context"
	"time"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/fair"
	"github.com/sluice/sluice/internal/mem"
)

// A Scheduler is a task graph.
type Scheduler interface {
	NewQueue(QueueConfig) (Queue, error)
	// NewStore returns size zero bytes, or wraps the caller's memory.
	NewStore(size int, caller []byte, c StoreConfig) (Store, error)
}

// StoreConfig describes a store.
type StoreConfig struct {
	Name     string
	ReadOnly bool
}

// QueueConfig describes a queue.
type QueueConfig struct {
	Device                       driver.Device
	Name                         string
	InOrder, Profiling, NoFusion bool
	Priority                     fair.Priority
	Context                      context.Context // or nil
	Err                          error           // of an option
}

// A Queue takes commands for one device.
type Queue interface {
	// Begin returns the handler of an open, pooled command. The command's Draft must be
	// submitted or discarded.
	Begin() *Handler
	// Misuse reports a mistake that no call can return, as a failure of the queue.
	Misuse(error)
	// Load compiles an entry point for the device, once for each graph.
	Load(*Entry) (Kernel, error)
	Wait(context.Context) error
	// Record returns a queue that adds its commands to a recording.
	Record() (Queue, Recording, error)
	Close()
}

// A Draft is the scheduler's side of a command that is being described.
type Draft interface {
	// Submit consumes a sealed command. The signal is nil unless asked for.
	Submit(signal bool) (Signal, error)
	Discard()
}

// A Kernel is an entry point compiled for one device.
type Kernel interface {
	Info() *driver.KernelInfo
}

// A Store is the memory behind a buffer and its views, on every device.
type Store interface {
	String() string
	Memory() *mem.Buffer
	// Acquire blocks until the host may use a buffer of this store.
	Acquire(ctx context.Context, b *Buffer, mode Mode) (data []byte, release func(), err error)
	// Close closes a view, or the store itself if b has no parent.
	Close(b *Buffer, writeBack bool) error
	// Abandon frees a store that the program can no longer reach, unless it
	// owes a write-back. It does not block.
	Abandon()
}

// A Signal is the scheduler's side of an event.
type Signal interface {
	Wait(context.Context) error
	Done() <-chan struct{}
	State() (started, complete bool, err error)
	Times() (submit, start, end time.Time, err error)
	Release()
}

// A Recording is a fixed graph of commands.
type Recording interface {
	// Finish ends the recording of commands.
	Finish() error
	Close()
}

// Graph is the struct under graph.Graph.
type Graph struct{ scheduler Scheduler }

// NewGraph returns the handle of a scheduler.
func NewGraph(s Scheduler) *Graph { return &Graph{s} }

// Scheduler returns the scheduler, or an error if g was not made by graph.New.
func (g *Graph) Scheduler() (Scheduler, error) {
	if g == nil || g.scheduler == nil {
		return nil, Invalidf("the graph was not made by graph.New")
	}
	return g.scheduler, nil
}

// Device is the struct under device.Device.
type Device struct {
	driver driver.Device
	err    error
}

// NewDevice returns the handle of a driver's device.
func NewDevice(d driver.Device) Device { return Device{driver: d} }

// MissingDevice returns a handle that carries the reason why there is no device.
func MissingDevice(err error) Device { return Device{err: err} }

// Driver returns the device, or why there is none.
func (d Device) Driver() (driver.Device, error) {
	if d.driver == nil && d.err == nil {
		return nil, Invalidf("the zero Device is no device: use device.Host, Best or Find")
	}
	return d.driver, d.err
}

// Event is the struct under event.Event.
type Event struct{ signal Signal }

// NewEvent returns the handle of a signal.
func NewEvent(s Signal) *Event { return &Event{s} }

// Signal returns the signal, which is nil for a nil or zero event.
func (e *Event) Signal() Signal {
	if e == nil {
		return nil
	}
	return e.signal
}

// Native is the struct under queue.Native.
type Native struct {
	lane                   driver.Lane
	context, device, queue uintptr
	command                *Command
	places                 []Place // by access
}

// NewNative returns what a native task is given.
func NewNative(lane driver.Lane, c *Command, places []Place) Native {
	n := Native{lane: lane, command: c, places: places}
	n.context, n.device, n.queue = lane.Native()
	return n
}

// Within calls a task on a thread where the handles work.
func (n Native) Within(task func() error) error {
	if binder, ok := n.lane.(driver.Binder); ok {
		return binder.Within(task)
	}
	return task()
}

// Handles returns those of driver.Lane.Native.
func (n Native) Handles() (context, device, queue uintptr) { return n.context, n.device, n.queue }

// Memory returns the cl_mem or the CUdeviceptr of an access and the offset of its first byte.
func (n Native) Memory(r Ref) (mem uintptr, offset int) {
	if !r.In(n.command) || n.places[r.index].Memory == nil {
		return 0, 0
	}
	return n.places[r.index].Memory.Native(), n.places[r.index].Offset
}
