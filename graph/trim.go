package graph

import "slices"

// A store's frontier and a queue's lists forget complete nodes as they grow. One that a long
// backlog has made large would keep them until it had grown again, so it is trimmed after a
// wait that leaves the graph idle.

// bloat is the length from which that is done. A queue's stripes each have a share of it.
const bloat = 4096

// A trimmer can forget the nodes that have left the graph.
type trimmer interface{ trim() }

func (s *scheduler) noteBloat(t trimmer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.toTrim[t] = struct{}{}
	s.bloated.Store(true)
}

func (s *scheduler) trim() {
	if !s.bloated.Load() || s.window.Counts().InFlight > 0 {
		return
	}
	s.mu.Lock()
	bloated := s.toTrim
	s.toTrim = map[trimmer]struct{}{}
	s.bloated.Store(false)
	s.mu.Unlock()
	for t := range bloated {
		t.trim()
	}
}

func (st *store) trim() {
	if st.s.log.Drawn() {
		return
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	st.frontier.Sweep(st.s.forgettable)
	st.bloated = false
}

func (q *queue) trim() {
	for i := range q.stripes {
		stripe := &q.stripes[i]
		stripe.mu.Lock()
		stripe.nodes = append([]link(nil), slices.DeleteFunc(stripe.nodes, q.s.forgettable)...)
		stripe.mu.Unlock()
	}
}
