package graph

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/port"
)

// A queue is a list of incomplete nodes, and the rules that order them. It refers
// to no event; its events keep it alive through its handle.
type queue struct {
	// These are set once.
	s         *scheduler
	target    port.Target
	device    *device
	name      string
	id        uuid.UUID
	inOrder   bool
	profiling bool
	recording *recording // if it records its commands in place of running them
	handle    *cleanup.Ref
	collector collector

	_          cacheLine
	head, tail *node
	gate       ref // what the next command must follow: a barrier, or the last in order
	waiters    []*waiter
	lane       *lane // where its last command went
	excess     *excess
	closed     bool
}

// NewQueue implements port.Scheduler. It takes the lock.
func (s *scheduler) NewQueue(c port.QueueConfig) (port.Queue, error) {
	d, err := s.open(c.Device)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", c.Device.Info().Name, err)
	}
	q := &queue{s: s, device: d, id: uuid.New(), inOrder: c.InOrder, profiling: c.Profiling}
	q.collector.q = q
	q.target = port.Target{Queue: q, Device: c.Device, Info: d.info, Debug: s.config.debug}

	s.lock()
	defer s.unlock()
	if s.closing {
		return nil, errGraphClosed
	}
	s.names.queues++
	q.name = cmp.Or(c.Name, fmt.Sprint("queue ", s.names.queues))
	q.handle = s.handles.Add(cleanup.Queue, handle{}, nil)
	s.queues[q] = struct{}{}
	return q, nil
}

// A handle is the object behind a lifetime that has nothing native to free.
type handle struct{}

func (handle) Release() error { return nil }

func (q *queue) String() string { return fmt.Sprintf("%q (%v)", q.name, q.id) }

// Begin implements port.Queue.
func (q *queue) Begin() *port.Handler {
	n := q.s.drafts.Get().(*node)
	n.queue = q
	n.cmd.Begin(&q.target)
	return &n.handler
}

// Load implements port.Queue.
func (q *queue) Load(e *port.Entry) (port.Kernel, error) { return q.device.load(e) }

// Wait implements port.Queue.
func (q *queue) Wait(ctx context.Context) error {
	if q.recording != nil {
		return port.Invalidf("a queue that records runs nothing to wait for")
	}
	if ctx == nil {
		return errNilContext
	}
	s := q.s
	t := s.termsOf(ctx)
	s.lock()
	if q.closed {
		s.unlock()
		return errQueueClosed
	}
	err := s.awaitQueue(&t, q, s.seq)
	if err == nil {
		err = s.report(q)
	}
	s.endWait(q)
	return err
}

// Close implements port.Queue.
func (q *queue) Close() {
	q.s.lock()
	defer q.s.unlock()
	if q.closed = true; q.head == nil && q.recording == nil {
		q.s.retireQueue(q)
	}
}

// retireQueue lets go of a closed, empty queue. Its events may still hold it.
func (s *scheduler) retireQueue(q *queue) {
	delete(s.queues, q)
	s.bequeath(q)
	q.handle.Close()
}

func (q *queue) append(n *node) {
	if n.prev = q.tail; n.prev != nil {
		n.prev.next = n
	} else {
		q.head = n
	}
	q.tail = n
}

// remove takes out a complete node, and releases those who waited only for it.
func (q *queue) remove(n *node) {
	prev, next := n.prev, n.next
	n.prev, n.next = nil, nil
	if next != nil {
		next.prev = prev
	} else {
		q.tail = prev
	}
	if prev != nil {
		prev.next = next
		return
	}
	q.head = next
	for len(q.waiters) > 0 && q.reached(q.waiters[0].seq) {
		q.s.release(shift(&q.waiters))
	}
	if q.closed && next == nil {
		q.s.retireQueue(q)
	}
}

// reached reports whether all the queue's nodes up to seq are complete.
func (q *queue) reached(seq uint64) bool { return q.head == nil || q.head.seq > seq }

// shift removes the first element. It keeps the capacity of a list of one, which
// is the usual length, and is O(1) for a long one.
func shift[T any](list *[]T) T {
	var zero T
	first := (*list)[0]
	if (*list)[0] = zero; len(*list) == 1 {
		*list = (*list)[:0]
	} else {
		*list = (*list)[1:]
	}
	return first
}
