package graph

import (
	"maps"
	"slices"
)

// newChore returns a node that is no command. Without a chore, it only joins others.
func (q *queue) newChore(c chore) *node {
	borrowed := q.s.borrow()
	defer borrowed.end()
	n := borrowed.newNode(q)
	n.kind, n.chore, n.epoch = kindChore, c, q.s.ledger.Epoch()
	n.Device, n.Keep = 0, false
	return n
}

// A joiner makes a node that follows some others, unless one of them will do.
type joiner struct {
	s     *scheduler
	first link
	node  *node
}

func (j *joiner) add(l link) {
	switch {
	case j.s.forgettable(l):
	case j.first == link{}:
		j.first = l
	default:
		if j.node == nil {
			j.node = j.s.internal.newChore(nil)
			j.node.Keep = !j.s.eager
			j.node.Follow(j.first.ref)
		}
		j.node.Follow(l.ref)
	}
}

func (j *joiner) end() link {
	if j.node == nil {
		return j.first
	}
	join := j.node.link()
	j.s.arm(j.node) // nothing follows it yet, so this takes no lock of ours
	return join
}

// noteBusy notes that the next call of join must look at a queue.
func (s *scheduler) noteBusy(q *queue) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy[q] = struct{}{}
	q.busy.Store(true)
}

// join returns a node that follows all the graph's commands so far. It visits only the queues
// that have had a command since its last call.
func (s *scheduler) join() link {
	s.joining.Lock()
	defer s.joining.Unlock()
	var few [8]*queue
	s.mu.Lock()
	busy, tails := slices.AppendSeq(few[:0], maps.Keys(s.busy)), s.tails
	for _, q := range busy {
		q.busy.Store(false)
	}
	if s.tails = nil; len(busy) > len(few) {
		s.busy = map[*queue]struct{}{} // an emptied map is as slow to walk as a full one
	}
	clear(s.busy)
	s.mu.Unlock()

	j := joiner{s: s}
	j.add(s.joined)
	for _, tail := range tails {
		j.add(tail)
	}
	for _, q := range busy {
		j.add(q.join())
	}
	s.joined = j.end()
	return s.joined
}
