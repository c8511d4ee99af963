package graph

import "github.com/sluice/sluice/cleanup"

// A collector is a queue as a cleanup strategy sees it. The internal queue stands
// for the whole graph.
type collector struct {
	cleanup.Collector // nil, and here only for its seal
	q                 *queue
}

// Drain implements cleanup.Collector.
func (c *collector) Drain() {
	s, q := c.q.s, c.q
	t := terms{help: true, drain: true} // with no context, it cannot fail
	s.lock()
	if q == s.internal {
		_ = s.awaitAll(&t)
	} else {
		_ = s.awaitQueue(&t, q, s.seq)
	}
	s.unlock()
}

// Sweep implements cleanup.Collector. It holds the lock for a few nodes at a time.
func (c *collector) Sweep() {
	for s, more := c.q.s, true; more; {
		s.lock()
		for i := 0; i < 256 && s.finished.len > 0; i++ {
			n := s.finished.pop()
			if n.special {
				s.returnResources(n)
			}
			s.stats.Nodes--
			s.recycle(n)
		}
		more = s.finished.len > 0
		s.unlock()
	}
}

// keep leaves a complete node in the graph, with its scratch, until a sweep. What
// it holds of the user's goes now.
func (s *scheduler) keep(n *node) {
	n.resetCommand()
	s.finished.push(n)
}
