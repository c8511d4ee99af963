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

// register makes n depend on the accesses that its own conflict with, and records them.
func (s *scheduler) register(n *node) {
	accesses, simple := n.cmd.Accesses, s.log == nil && n.queue.recording == nil
	for i := range accesses {
		a := &accesses[i]
		if a.Mode == 0 || a.Span.Len() == 0 {
			continue
		}
		if u := a.Store.(*store).hazards.Only(a.Span); u == nil || !simple {
			s.registerRuns(n, a)
		} else if a.Mode.Writes() {
			u.write(n)
		} else {
			u.read(n)
		}
	}
}

// registerRuns is the general case of register, for one access.
func (s *scheduler) registerRuns(n *node, a *port.Access) {
	st := a.Store.(*store)
	h := &st.hazards
	if r := n.queue.recording; r != nil {
		h = &r.use(st).hazards
	}
	h.Cut(a.Span, s.cutUsers)
	for span, u := range h.All(a.Span) {
		if s.log != nil {
			s.logHazards(n, a, span, u)
		}
		if a.Mode.Writes() {
			u.write(n)
		} else {
			u.read(n)
		}
	}
	h.Merge(a.Span, s.sameUsers)
}

// sameUsers reports whether two runs would give every later access the same edges.
func (s *scheduler) sameUsers(a, b *users) bool {
	sameWriter := a.writer == b.writer || s.log == nil && !a.writer.live() && !b.writer.live()
	return sameWriter && a.earlier == b.earlier && slices.Equal(a.readers, b.readers)
}

func (u *users) write(n *node) {
	if len(u.readers) == 0 { // or else they are behind it
		n.depend(u.writer)
	} else {
		for _, r := range u.readers {
			n.depend(r)
		}
		if u.readers = u.readers[:0]; cap(u.readers) > 4*n.s.config.windowCommands {
			u.readers = nil
		}
	}
	for ; u.earlier != nil; u.earlier = u.earlier.earlier {
		for _, r := range u.earlier.readers {
			n.depend(r)
		}
	}
	u.writer = n.ref()
}

func (u *users) read(n *node) {
	n.depend(u.writer)
	self, count := n.ref(), len(u.readers)
	if u.writer == self || count > 0 && u.readers[count-1] == self {
		return
	}
	if count == cap(u.readers) && !n.s.log.Drawn() {
		u.makeRoom()
	}
	u.readers = append(u.readers, self)
}

// makeRoom drops the finished readers. Leaving as much room as there are readers left
// makes that O(1) for each.
func (u *users) makeRoom() {
	u.readers = slices.DeleteFunc(u.readers, func(r ref) bool { return !r.live() })
	u.readers = slices.Grow(u.readers, max(len(u.readers), 16))
	prune(&u.earlier)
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
