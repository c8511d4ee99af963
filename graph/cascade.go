package graph

import (
	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/exec"
	"github.com/sluice/sluice/internal/hint"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/recycle"
)

// A cascade is one goroutine's work on all that follows from an event, such as the end of a
// kernel. It loops rather than recurses, since a chain of a million skipped commands is an
// ordinary input.
//
// Each worker has a cascade of its own, and other goroutines borrow that of their core. So it
// also holds what would otherwise be shared between cores: spare nodes, and a stripe.
type cascade struct {
	s           *scheduler
	stripe      int
	worker      *exec.Worker // or nil
	running     *node        // the kernel that the worker is in
	first, last *node        // the nodes that it has yet to advance
	woke        bool         // it has made a goroutine runnable

	nodes    recycle.Cache[node]
	commands recycle.Cache[port.Command]
	handlers []port.Handler
	_        hint.CacheLine
}

// stock is where cascades exchange their spares.
type stock struct {
	nodes    recycle.Depot[node]
	commands recycle.Depot[port.Command]
}

func (s *scheduler) initCascades() {
	s.workers = make([]cascade, s.config.workers)
	for i := range s.workers {
		s.workers[i].s, s.workers[i].stripe = s, i%s.stripes
	}
	var made atomic.Uint32
	s.cascades.New = func() any { return &cascade{s: s, stripe: int((made.Inc() - 1) % uint32(s.stripes))} }
}

// borrow returns a cascade for a goroutine that is not a worker, which must call end.
func (s *scheduler) borrow() *cascade { return s.cascades.Get().(*cascade) }

// on returns a worker's cascade.
func (s *scheduler) on(w *exec.Worker) *cascade {
	c := &s.workers[w.ID]
	c.worker = w
	return c
}

// ready takes a node that has nothing left to wait for.
func (c *cascade) ready(n *node) {
	switch {
	case n.kind != kindKernel || n.ran:
		if c.first == nil {
			c.first = n
		} else {
			c.last.next = n
		}
		c.last = n
	case c.worker != nil:
		c.worker.Push(&n.task)
	default:
		c.s.pool.Submit(&n.task, c.stripe)
	}
}

// signal meets one of a node's dependencies.
func (c *cascade) signal(n *node) {
	if n.Signal() {
		c.ready(n)
	}
}

// noteWake takes the result of a call that reports whether it has made a goroutine runnable.
func (c *cascade) noteWake(woke bool) { c.woke = c.woke || woke }

// end advances every node that it can, and reports whether the cascade has made a goroutine
// runnable. A cascade that was borrowed goes back.
func (c *cascade) end() (woke bool) {
	for n := c.first; n != nil; n = c.first {
		if c.first, n.next = n.next, nil; n.ran {
			c.finish(n)
		} else {
			c.start(n)
		}
	}
	woke, c.woke, c.last = c.woke, false, nil
	if c.worker == nil {
		c.s.cascades.Put(c)
	} else if woke {
		c.worker.Yield()
	}
	return woke
}

// advance sets off a node that has nothing left to wait for, from outside any cascade.
func (s *scheduler) advance(n *node) (woke bool) {
	c := s.borrow()
	c.ready(n)
	return c.end()
}

// arm ends the adding of a node's dependencies, from outside any cascade.
func (s *scheduler) arm(n *node) {
	if n.Arm() {
		s.advance(n)
	}
}

// newNode returns a blank node for a queue. One that will be a step has never been used, so
// that the generations of a recording's steps keep in step.
func (c *cascade) newNode(q *queue) (n *node) {
	if q.recording == nil {
		n = c.nodes.Get(&c.s.stock.nodes)
	}
	if n == nil {
		n = c.s.newNode()
	}
	n.queue, n.task.Flow = q, &q.flow
	n.stripe = uint8(c.stripe)
	return n
}

// newCommand returns a blank node that has a command. The next ones were last used on other
// cores, so it starts to fetch them.
func (c *cascade) newCommand(q *queue) *node {
	n := c.newNode(q)
	if n.cmd == nil {
		if n.cmd = c.commands.Get(&c.s.stock.commands); n.cmd == nil {
			n.cmd = port.NewCommand()
		}
		hint.Of(c.commands.Peek(0)).Claim()
	}
	if next := c.nodes.Peek(0); next != nil {
		hint.Of(next.cmd).Claim()
		next.body.Claim()
	}
	hint.Of(c.nodes.Peek(1)).Claim()
	return n
}

// newHandler returns one that has never been used. They are allocated many at a time.
func (c *cascade) newHandler() *port.Handler {
	const most = 2048
	used := len(c.handlers)
	if used == cap(c.handlers) {
		c.handlers, used = make([]port.Handler, 0, min(2*used+8, most)), 0
	}
	c.handlers = c.handlers[:used+1]
	return &c.handlers[used]
}

func (c *cascade) recycle(n *node) {
	n.reset()
	c.nodes.Put(&c.s.stock.nodes, n)
}
