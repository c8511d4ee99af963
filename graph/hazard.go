package graph

import (
	"slices"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/observe"
	"github.com/sluice/sluice/internal/port"
)

// users is what a new access to a run of bytes can conflict with. Anything older
// is behind one of these.
type users struct {
	writer  ref
	readers []ref  // since the writer
	earlier *crowd // more of them
}

// A crowd is the readers that a run had when it was cut in two. The parts share it,
// so that a cut does not cost a copy of them all.
type crowd struct {
	readers []ref
	earlier *crowd
}

// prune drops the finished readers at the head of each crowd, and crowds left empty.
func prune(link **crowd) {
	for c := *link; c != nil; c = *link {
		for len(c.readers) > 0 && !c.readers[0].live() {
			c.readers = c.readers[1:]
		}
		if len(c.readers) == 0 {
			*link = c.earlier
		} else {
			link = &c.earlier
		}
	}
}

// cutUsers returns the users of the later part of a run that is being cut.
func (s *scheduler) cutUsers(u *users) users {
	if len(u.readers) > 8 && !s.log.Drawn() {
		u.readers, u.earlier = nil, &crowd{u.readers, u.earlier}
		prune(&u.earlier)
	}
	return users{u.writer, slices.Clone(u.readers), u.earlier}
}

// hazards holds the users of every run of a store.
type hazards = interval.Map[users]

// register makes n depend on the accesses that a conflicts with, and records it.
func (s *scheduler) register(n *node, a *port.Access) {
	st := a.Store.(*store)
	h := &st.hazards
	if r := n.queue.recording; r != nil {
		h = &r.use(st).hazards
	}
	if u := h.Only(a.Span); u != nil {
		s.use(n, a, a.Span, u)
		return
	}
	h.Cut(a.Span, s.cutUsers)
	for span, u := range h.All(a.Span) {
		s.use(n, a, span, u)
	}
	h.Merge(a.Span, s.sameUsers)
}

// sameUsers reports whether two runs would give every later access the same edges.
func (s *scheduler) sameUsers(a, b *users) bool {
	sameWriter := a.writer == b.writer || s.log == nil && !a.writer.live() && !b.writer.live()
	return sameWriter && a.earlier == b.earlier && slices.Equal(a.readers, b.readers)
}

func (s *scheduler) use(n *node, a *port.Access, span driver.Span, u *users) {
	if s.log != nil {
		s.logHazards(n, a, span, u)
	}
	self := n.ref()
	if a.Mode.Writes() {
		if len(u.readers) == 0 { // or else they are behind it
			n.depend(u.writer)
		}
		for _, r := range u.readers {
			n.depend(r)
		}
		for ; u.earlier != nil; u.earlier = u.earlier.earlier {
			for _, r := range u.earlier.readers {
				n.depend(r)
			}
		}
		if cap(u.readers) > 4*s.config.windowCommands {
			u.readers = nil
		}
		u.writer, u.readers = self, u.readers[:0]
		return
	}
	n.depend(u.writer)
	if last := len(u.readers) - 1; u.writer == self || last >= 0 && u.readers[last] == self {
		return
	}
	if len(u.readers) == cap(u.readers) && !s.log.Drawn() {
		// Finished readers drop out. Leaving as much room as there are readers
		// left makes that O(1) for each.
		u.readers = slices.DeleteFunc(u.readers, func(r ref) bool { return !r.live() })
		u.readers = slices.Grow(u.readers, max(len(u.readers), 4))
		prune(&u.earlier)
	}
	u.readers = append(u.readers, self)
}

func (s *scheduler) logHazards(n *node, a *port.Access, span driver.Span, u *users) {
	log := func(on ref, why observe.Reason) {
		if on.node != nil && on.seq != n.seq && n.kind != kindFree {
			s.log.Edge(observe.Edge{From: on.seq, To: n.seq, Reason: why, Buffer: a.Store.(*store).name, Span: span})
		}
	}
	switch {
	case a.Mode == port.Read || a.Mode == port.ReadWrite:
		log(u.writer, observe.ReadAfterWrite)
	case len(u.readers) == 0:
		log(u.writer, observe.WriteAfterWrite)
	}
	if a.Mode.Writes() {
		for _, r := range u.readers {
			log(r, observe.WriteAfterRead)
		}
	}
}
