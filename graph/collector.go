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
	awaited           ref // what a wait was for, if it has ended well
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
		c = &collector{queue: q, awaited: target}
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

// Drain implements cleanup.Collector. What may block gets only a moment: the writers of
// streams, and commands that wait for the program while others keep the graph busy.
func (c *collector) Drain() {
	const poll, moment = 500 * time.Microsecond, 10 * time.Millisecond
	s, target := c.queue.s, c.all()
	if s.pool.Watch(s.spinTurns(), target.Done) || s.pool.Self() != nil {
		return
	}
	// Work may pass from a device to the workers during one look, and back during the next.
	idle := func() bool { return s.activity() != throttle.Working && s.activity() != throttle.Working } //nolint:staticcheck // see above
	for quiet := time.Duration(0); quiet <= moment; {
		switch idle := idle(); {
		case idle && s.userCode.printing.Load() == 0:
			return
		case idle || upToProgram(target.Blocker()):
			quiet += poll
		default:
			quiet = 0
		}
		select {
		case <-target.Chan():
			return
		case <-time.After(poll):
		}
	}
}

// upToProgram reports whether it is for the program's own code to complete a node.
func upToProgram(r ref) (yes bool) {
	r.Inspect(func(n *node) {
		switch n.chore.(type) {
		case *userEvent, *accessor:
			yes = true
		default:
			yes = n.kind == kindTask || n.printing.Load()
		}
	})
	return yes
}

// Sweep implements cleanup.Collector.
func (c *collector) Sweep() {
	if s := c.queue.s; !s.eager {
		s.sweep(c.awaited)
	}
}

// keep lists a node that is about to complete, and that stays in the graph until a sweep.
func (c *cascade) keep(n *node) {
	finished := &c.s.finished[c.stripe]
	finished.mu.Lock()
	defer finished.mu.Unlock()
	finished.nodes = append(finished.nodes, n.link())
}

// sweep walks the edges back from an awaited node, and frees the nodes that it comes to. It
// then does so from each finished node that is left, or a program that never waited for all
// its commands would keep the others for ever.
func (s *scheduler) sweep(awaited ref) {
	s.sweeping.Lock()
	defer s.sweeping.Unlock()
	s.window.Counts() // which notes the peak, before it falls
	c := s.borrow()
	defer c.end()
	free := func(n *node) {
		if n.kind != kindChore {
			s.window.Drop(c.stripe)
		}
		n.releaseScratch()
		c.recycle(n)
	}
	dag.Sweep(awaited, free)
	for i := range s.finished {
		s.finished[i].sweep(free)
	}
}

// sweep walks back from each of the nodes on a stripe, and leaves there those that are
// only about to complete.
func (s *stripe) sweep(free func(*node)) {
	s.mu.Lock()
	roots := s.nodes
	s.nodes = nil
	s.mu.Unlock()
	var closing []link
	for _, l := range roots {
		if l.Done() {
			dag.Sweep(l.ref, free)
		} else {
			closing = append(closing, l)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nodes = append(s.nodes, closing...)
}
