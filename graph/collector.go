package graph

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/dag"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/throttle"
)

// A collector is a queue as a cleanup strategy sees it. The internal queue stands for the
// whole graph.
type collector struct {
	cleanup.Collector // nil, and here only for its seal
	queue             *queue
	awaited           *ref // what a wait was for, or nil
}

// consult calls one of the strategy's methods. A panic in it is a failure of the queue.
func (q *queue) consult(method func(cleanup.Collector), c *collector) {
	defer func() {
		if value := recover(); value != nil {
			q.Misuse(fmt.Errorf("the cleanup strategy failed: %w", port.Recovered(value)))
		}
	}()
	method(c)
}

// afterWait tells the strategy of a wait for a node, which is zero if the wait has failed.
func (q *queue) afterWait(target ref) {
	c := &q.collector
	if !q.s.eager {
		c = &collector{queue: q, awaited: new(target)}
	}
	q.consult(q.s.config.strategy.AfterWait, c)
}

// all returns a node that follows all the commands in the collector's charge.
func (c *collector) all() ref {
	if q := c.queue; q != q.s.internal {
		return q.join().ref
	}
	return c.queue.s.join().ref
}

// Drain implements cleanup.Collector. The writers of streams may block, so it gives them
// only a moment.
func (c *collector) Drain() {
	const poll, forWriters = 500 * time.Microsecond, 10 * time.Millisecond
	s, target := c.queue.s, c.all()
	if s.pool.Watch(s.spinTurns(), target.Done) || s.pool.Self() != nil {
		return
	}
	// Work may pass from a device to the workers during one look, and back during the next.
	stalled := func() bool { return s.activity() != throttle.Working && s.activity() != throttle.Working } //nolint:staticcheck // see above
	for quiet := time.Duration(0); ; {
		if !stalled() {
			quiet = 0
		} else if quiet += poll; s.userCode.printing.Load() == 0 || quiet > forWriters {
			return
		}
		select {
		case <-target.Chan():
			return
		case <-time.After(poll):
		}
	}
}

// Sweep implements cleanup.Collector. It walks the edges back from what was waited for, or
// else from the latest commands.
func (c *collector) Sweep() {
	switch s := c.queue.s; {
	case s.eager:
	case c.awaited != nil:
		s.sweep(*c.awaited)
	default:
		s.sweep(c.all())
	}
}

func (s *scheduler) sweep(root ref) {
	s.window.Counts() // which notes the peak, before it falls
	c := s.borrow()
	defer c.end()
	dag.Sweep(root, func(n *node) {
		if n.kind != kindChore {
			s.window.Drop(c.stripe)
		}
		n.releaseScratch()
		c.recycle(n)
	})
}
