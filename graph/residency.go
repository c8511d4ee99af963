package graph

import (
	"slices"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/port"
)

// places is a set of devices, by their bits.
type places uint64

const (
	// pristine says that nothing has ever been written, so that a device can
	// fill with zeros in place of an upload.
	pristine places = 1 << iota
	onHost

	maxDevices = 62 // besides the host
)

// A residency says where a store's current contents are.
type residency struct {
	valid interval.Map[places]
	used  places // the devices that may have a replica
	// arriving holds the transfers that are not complete, by where they go.
	arriving map[places]*interval.Map[ref]

	// OpenCL leaves it undefined for two queues to use one allocation at once, if
	// either writes, even in disjoint parts. So once a store is used in parts, its
	// users on a device take turns, in the order that they become ready.
	inParts bool
	last    map[*device]ref
}

func (s *scheduler) residencyOf(st *store) *residency {
	if st.residency == nil {
		st.residency = &residency{arriving: map[places]*interval.Map[ref]{}}
		valid := onHost
		if st.host.Load() == nil {
			valid |= pristine
		}
		st.residency.valid.Init(st.size, valid)
		s.review(st)
	}
	return st.residency
}

// awayFromHost reports whether some of the store is current only on a device.
func (st *store) awayFromHost() bool {
	if st.residency != nil {
		for _, valid := range st.residency.valid.All(st.whole()) {
			if *valid&onHost == 0 {
				return true
			}
		}
	}
	return false
}

// fetch makes n wait for the transfers that bring it the data it needs. Data on
// another device takes two rounds, by way of the host.
//
// A transfer has no dependencies of its own. Whoever last wrote its source is
// complete, or n would not be ready; and whoever next writes waits for n.
func (s *scheduler) fetch(n *node) {
	to := s.host
	if n.kind == kindDevice {
		to = n.device
	}
	var plan []*transfer
	for i := range n.cmd.Accesses {
		a := &n.cmd.Accesses[i]
		st := a.Store.(*store)
		if a.Span.Len() == 0 || to == s.host && st.residency == nil {
			continue
		}
		r := s.residencyOf(st)
		if r.used |= to.bit; !a.Mode.Keeps() {
			continue
		}
		if v := r.valid.Only(a.Span); v != nil && *v&to.bit != 0 {
			continue
		}
		for span, valid := range r.valid.All(a.Span) {
			if *valid&to.bit == 0 {
				plan = s.planTransfer(plan, n, st, span, *valid, to)
			}
		}
	}
	for _, t := range plan {
		s.startTransfer(t)
	}
}

// planTransfer adds a stale span to a plan, or has n wait for a transfer that is
// already bringing some of it.
func (s *scheduler) planTransfer(plan []*transfer, n *node, st *store, span driver.Span, valid places, to *device) []*transfer {
	m, zero := &to.up, valid&pristine != 0
	if valid&onHost == 0 {
		m = &s.source(valid).down
	}
	awaited := false
	for _, other := range st.arrivals(m.to()).All(span) {
		if other.live() {
			other.node.precede(n)
			awaited = true
		}
	}
	if awaited {
		return plan
	}
	i := slices.IndexFunc(plan, func(t *transfer) bool { return t.store == st && t.mover == m && t.zero == zero })
	if i < 0 {
		i, plan = len(plan), append(plan, &transfer{store: st, mover: m, zero: zero, wanted: n})
	}
	plan[i].spans = append(plan[i].spans, span)
	return plan
}

func (st *store) arrivals(to places) *interval.Map[ref] {
	r := st.residency
	if r.arriving[to] == nil {
		r.arriving[to] = new(interval.Map[ref])
		r.arriving[to].Init(st.size, ref{})
	}
	return r.arriving[to]
}

// announce says which node, if any, is bringing t's spans.
func (t *transfer) announce(by ref) {
	for _, span := range t.spans {
		interval.Update(t.store.arrivals(t.mover.to()), span, func(ref) ref { return by })
	}
}

// source picks a device to download from: one that is not lost, if there is one.
func (s *scheduler) source(valid places) (best *device) {
	for _, d := range s.devices {
		if valid&d.bit != 0 && (best == nil || best.lost != nil) {
			best = d
		}
	}
	return best
}

func (s *scheduler) startTransfer(t *transfer) {
	t.spans = coalesce(t.spans)
	n, r := s.takeNode(), t.store.residency
	n.more().transfer, n.timed, n.stage = t, s.log.Timed(), stageOrdered
	n.pending++ // until it has its turn
	s.admitInternal(n, kindTransfer)
	t.announce(n.ref())
	r.inParts = r.inParts || t.spans[0] != t.store.whole()
	r.takeTurn(n, t.mover.device)
	n.precede(t.wanted)
	if n.pending--; n.pending == 0 {
		s.due.push(n)
	}
}

// coalesce sorts spans and joins those that meet.
func coalesce(spans []driver.Span) []driver.Span {
	slices.SortFunc(spans, func(a, b driver.Span) int { return a.Lo - b.Lo })
	joined := spans[:1]
	for _, s := range spans[1:] {
		if last := &joined[len(joined)-1]; s.Lo <= last.Hi {
			last.Hi = max(last.Hi, s.Hi)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

// transferred takes a transfer that has ended. If it failed, so does the node that
// wanted it; any others that were waiting will try for themselves.
func (s *scheduler) transferred(n *node, err error) {
	t := n.transfer
	r := t.store.residency
	t.announce(ref{})
	s.endTurn(n)
	if err != nil {
		t.wanted.more().err, t.wanted.plain = err, false
		s.complete(n)
		return
	}
	to := t.mover.to()
	for _, span := range t.spans {
		interval.Update(&r.valid, span, func(p places) places { return p | to })
		switch {
		case to == onHost:
			s.stats.BytesDownloaded += int64(span.Len())
		case !t.zero:
			s.stats.BytesUploaded += int64(span.Len())
		}
	}
	s.complete(n)
}

// takeTurns orders a device's command among the other users of its stores.
func (s *scheduler) takeTurns(n *node) {
	for i := range n.cmd.Accesses {
		if a := &n.cmd.Accesses[i]; a.Span.Len() > 0 {
			st := a.Store.(*store)
			r := st.residency
			r.inParts = r.inParts || a.Span != st.whole() || isImage(a)
			r.takeTurn(n, n.device)
		}
	}
}

func isImage(a *port.Access) bool { return a.Buffer.Box != nil && a.Buffer.Box.Format != 0 }

func (r *residency) takeTurn(n *node, d *device) {
	if !r.inParts {
		return
	}
	if r.last == nil {
		r.last = map[*device]ref{}
	}
	switch last := r.last[d]; {
	case !last.live() || last.node == n || last.node.offDevice:
	case last.node.stage == stageEnqueued && n.canFollow(last.node):
		n.beside = append(n.beside, last)
	default:
		last.node.turns = append(last.node.turns, n)
		n.pending++
	}
	r.last[d] = n.ref()
}

// endTurn releases the nodes that wait only for n to be off the device.
func (s *scheduler) endTurn(n *node) {
	for _, next := range n.turns {
		if next.pending--; next.pending == 0 {
			s.due.push(next)
		}
	}
	n.turns, n.offDevice = emptied(n.turns), true
}

// awaitBeside has a node that has failed wait for those whose turns came before its
// own, as its lane would have, and reports whether there was one.
func (n *node) awaitBeside() bool {
	for _, r := range n.beside {
		if n.failed() && r.lane() != nil {
			r.node.turns = append(r.node.turns, n)
			n.pending++
		}
	}
	n.beside = emptied(n.beside)
	return n.pending > 0
}

// wrote notes that the only current copy of what n writes is on d.
func (s *scheduler) wrote(n *node, d *device) {
	for st, span := range writes(n) {
		if st.residency != nil {
			interval.Update(&st.residency.valid, span, func(places) places { return d.bit })
		}
	}
}
