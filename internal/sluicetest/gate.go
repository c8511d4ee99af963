package sluicetest

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/queue"
)

// A Gate is a host task, named "gate", that blocks until the test lets it end.
type Gate struct {
	Event *event.Event

	once   sync.Once
	result chan error
}

// Gate starts a gate that holds buffers for writing, on a queue of its own. It is
// opened when the test ends.
func (r *Rig) Gate(holds ...*Ints) *Gate {
	r.Helper()
	own := r.Sibling()
	gate := own.GateWith(func(h *queue.Handler) {
		for _, b := range holds {
			b.ReadWrite(h)
		}
	})
	r.OK(own.Queue.Close())
	return gate
}

// GateWith starts a gate on the rig's own queue, with what declare declares.
func (r *Rig) GateWith(declare queue.Group) *Gate {
	r.Helper()
	g, started := &Gate{result: make(chan error, 1)}, make(chan struct{})
	g.Event = r.Event(func(h *queue.Handler) {
		h.Name("gate")
		declare(h)
		h.HostTask(func(context.Context) error {
			close(started)
			return <-g.result
		})
	})
	r.Cleanup(g.Open)
	r.Receives(started)
	return g
}

// Open lets the gate succeed.
func (g *Gate) Open() { g.Fail(nil) }

// Fail lets the gate end with err. Only the first call counts.
func (g *Gate) Fail(err error) { g.once.Do(func() { g.result <- err }) }

// Before returns group with a dependency on the gate.
func (g *Gate) Before(group queue.Group) queue.Group { return After(g.Event, group) }

// Rendezvous returns a host task that ends only when n of it have started.
func (r *Rig) Rendezvous(n int) func(context.Context) error {
	var arrived atomic.Int64
	all := make(chan struct{})
	return func(context.Context) error {
		if arrived.Add(1) == int64(n) {
			close(all)
		}
		select {
		case <-all:
			return nil
		case <-r.Ctx.Done():
			return fmt.Errorf("only %d of %d tasks ran together", arrived.Load(), n)
		}
	}
}
