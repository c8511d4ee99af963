// Package queue submits commands to a device.
//
// A program describes each command in a [Group]: a function that declares the
// buffers the command reads and writes, and then names the one thing to do. The
// graph orders commands that conflict, on whichever queues and devices they are,
// and lets the others overlap.
package queue

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/fair"
	"github.com/sluice/sluice/internal/port"
)

// A Queue takes commands for one device. It is safe for concurrent use.
type Queue struct {
	port   port.Queue
	graph  *graph.Graph
	device device.Device
}

// An Option configures a queue.
type Option struct{ apply func(*port.QueueConfig) }

// InOrder makes each command wait for the one submitted before it, whether or not they share data. A
// failed command does not cause the next to be skipped, unless that one also needs its data or depends
// on its event.
func InOrder() Option { return Option{func(c *port.QueueConfig) { c.InOrder = true }} }

// Profiling makes the queue's events keep their commands' times.
func Profiling() Option { return Option{func(c *port.QueueConfig) { c.Profiling = true }} }

// NoFusion makes the queue's recordings run each command by itself. See [Queue.Record].
func NoFusion() Option { return Option{func(c *port.QueueConfig) { c.NoFusion = true }} }

// Context makes the queue the scope of one request. Such a queue is cheap enough to make for each.
//
// Once ctx has ended, the queue's commands that have not started are skipped, with an error that
// matches the context's and its cause. Submit stops waiting for the window, and refuses new commands. The
// contexts of host tasks end, and have the values of ctx. A device is given only four of the queue's commands at a time, since
// it cannot give any back.
//
// While the queue is open, its errors are its own: the graph's Wait does not take them. If it is closed
// after ctx has ended, the graph does not report the commands that were skipped for that, nor tasks that return
// its error.
func Context(ctx context.Context) Option {
	return Option{func(c *port.QueueConfig) {
		if c.Context = ctx; ctx == nil {
			c.Err = port.Invalidf("the queue's context is nil")
		}
	}}
}

// HighPriority lets the queue's commands go before those of other queues, on the host and on devices.
// The others still get a share of the time. Priority changes no dependency, and does not apply to host tasks.
func HighPriority() Option { return Option{func(c *port.QueueConfig) { c.Priority = fair.High }} }

// LowPriority is the reverse of [HighPriority], for work in the background.
func LowPriority() Option { return Option{func(c *port.QueueConfig) { c.Priority = fair.Low }} }

// Name names the queue in errors and traces.
func Name(name string) Option { return Option{func(c *port.QueueConfig) { c.Name = name }} }

// New returns an out-of-order queue on a device. The graph opens the device when
// its first queue is made, and closes any queue that the program does not.
func New(g *graph.Graph, d device.Device, options ...Option) (*Queue, error) {
	s, err := (*port.Graph)(g).Scheduler()
	if err != nil {
		return nil, err
	}
	var config port.QueueConfig
	if config.Device, err = port.Device(d).Driver(); err != nil {
		return nil, err
	}
	for _, o := range options {
		if o.apply != nil {
			o.apply(&config)
		}
	}
	if config.Err != nil {
		return nil, config.Err
	}
	q, err := s.NewQueue(config)
	if err != nil {
		return nil, err
	}
	return &Queue{port: q, graph: g, device: d}, nil
}

// Graph returns the graph that the queue belongs to.
func (q *Queue) Graph() *graph.Graph {
	if q == nil {
		return nil
	}
	return q.graph
}

// Device returns the device that the queue's kernels run on.
func (q *Queue) Device() device.Device {
	if q == nil {
		return device.Device{}
	}
	return q.device
}

var errNoQueue = port.Invalidf("the queue was not made by queue.New")

func (q *Queue) missing() bool { return q == nil || q.port == nil }

// Submit calls the group once, on this goroutine, and adds its command to the
// graph. An error means that the command was refused and nothing has changed;
// what goes wrong later is reported by [Queue.Wait].
//
// Submit never runs the command, and does not wait for it or its dependencies. It does
// compile a kernel that is new to the device, and it slows down a program that is a
// whole window (see [graph.Window]) ahead of the devices.
func (q *Queue) Submit(group Group) error {
	c, err := q.describe(group)
	if err != nil {
		return err
	}
	_, err = c.Draft.Submit(false)
	return err
}

// SubmitEvent is like [Queue.Submit] and also returns the command's event,
// which the caller must release.
func (q *Queue) SubmitEvent(group Group) (*event.Event, error) {
	c, err := q.describe(group)
	if err != nil {
		return nil, err
	}
	signal, err := c.Draft.Submit(true)
	if err != nil {
		return nil, err
	}
	return (*event.Event)(port.NewEvent(signal)), nil
}

func (q *Queue) describe(group Group) (*port.Command, error) {
	if q.missing() {
		return nil, errNoQueue
	}
	return describe(q.port, group)
}

// describe runs a group and returns its sealed command.
func describe(q port.Queue, group Group) (*port.Command, error) {
	c := group.run(q.Begin())
	if err := c.Seal(); err != nil {
		if c.Op == port.OpNone && c.Name == "" { // it failed before it said what it does
			err = fmt.Errorf("submit: %w", err)
		} else {
			err = fmt.Errorf("submit %q: %w", c.Label(), err)
		}
		c.Draft.Discard()
		return nil, err
	}
	return c, nil
}

// Wait blocks until every command submitted to the queue before the call is
// complete. It returns the errors of the queue's commands that nobody has been
// told of yet. If ctx ends first, the commands go on, and the error says what
// they are stuck behind.
//
// Wait moves no data: read results through a host accessor, or close the buffer.
func (q *Queue) Wait(ctx context.Context) error {
	if q.missing() {
		return errNoQueue
	}
	return q.port.Wait(ctx)
}

// Close makes the queue refuse further use, and does not wait. Its commands run
// on, its events keep working, and the graph reports its errors. Close is safe
// to repeat, and returns nil.
func (q *Queue) Close() error {
	if !q.missing() {
		q.port.Close()
	}
	return nil
}
