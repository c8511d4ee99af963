package graph

import (
	"github.com/sluice/sluice/internal/port"
)

// A node waits several times in its life, and always in the same way: it gains
// edges, and advance is called when its pending is back at zero.
//
//	waiting ─→ ordered ─→ ready ─→ started ─→ enqueued ─→ ended ─→ complete
//	   └── skipped, or nothing to run ─────────────────────↗
//
// Two rules hold throughout. A node is complete only when all that it depends on
// is complete, even if it failed or was skipped; so an access need wait only for
// the latest ones that conflict with it. And what a node does to its stores (the
// valid copies, the failure marks) is looked up and changed only when its turn
// has come, so that those always say what is true rather than what is planned.

// unblock takes a node whose pending has reached zero.
func (s *scheduler) unblock(n *node) {
	switch {
	case n.stage == stageStarted: // a batch claimed it along with its dependencies
	case n.stage == stageWaiting && !s.trouble(n):
		s.pool.push(n)
	default:
		s.due.push(n)
	}
}

// trouble reports whether n needs more than a worker once its dependencies are met.
func (s *scheduler) trouble(n *node) bool {
	return !n.plain || s.irregular > 0 && s.touchesIrregular(n)
}

func (s *scheduler) touchesIrregular(n *node) bool {
	for i := range n.cmd.Accesses {
		if n.cmd.Accesses[i].Store.(*store).irregular {
			return true
		}
	}
	return s.closer.aborted != nil
}

// settle advances every node that can be. It loops rather than recurses, since a
// chain of a million skipped commands is an ordinary input.
func (s *scheduler) settle() {
	if s.due.head != nil { // so that this much is inlined
		s.advanceAll()
	}
}

func (s *scheduler) advanceAll() {
	for s.due.head != nil {
		s.advance(s.due.pop())
	}
}

func (s *scheduler) advance(n *node) {
	switch n.stage {
	case stageWaiting:
		s.prepare(n)
	case stageOrdered:
		s.dispatch(n)
	default:
		s.finish(n)
	}
}

// prepare takes a node whose dependencies are met. It is called again after each
// wait for data, until the node can be dispatched or is found to be skipped.
func (s *scheduler) prepare(n *node) {
	switch n.kind {
	case kindFree:
		s.freeStore(n.store)
		s.complete(n)
		return
	case kindAccessor:
		s.prepareAccessor(n)
		return
	}
	if !n.failed() {
		// A command that is still with the device may yet overwrite a mark.
		if cause := s.obstacle(n); cause != nil && !n.awaitBehind() {
			n.skip(cause)
		}
	}
	if n.pending > 0 {
		return
	}
	if n.failed() || n.kind == kindEmpty {
		s.finish(n)
		return
	}
	if n.kind != kindReplay && !isEmpty(n.cmd) {
		if s.fetch(n); n.pending > 0 {
			return
		}
		if n.kind == kindDevice {
			s.takeTurns(n)
		}
	}
	if n.stage = stageOrdered; n.pending == 0 {
		s.dispatch(n)
	}
}

// dispatch hands a node to its executor.
func (s *scheduler) dispatch(n *node) {
	if n.isCommand() && s.closer.aborted != nil {
		n.skip(s.closer.aborted)
		s.finish(n)
		return
	}
	switch n.kind {
	case kindHost:
		s.pool.push(n)
	case kindDevice:
		n.device.push(n)
	case kindTransfer:
		n.transfer.mover.push(n)
	case kindTask:
		s.startTask(n)
	case kindReplay:
		s.startReplay(n)
	}
}

// enqueued takes a node that a driver has accepted out of the graph. Its
// successors on the device need no more than its place in a lane, and can go to
// the driver at once.
func (s *scheduler) enqueued(n *node) {
	n.stage = stageEnqueued
	if n.step == nil && s.eager {
		s.stats.Nodes--
	}
	if n.err != nil {
		return
	}
	if n.touched {
		s.wrote(n, n.device)
	}
	n.succ = s.sendAfter(n, n.succ, func(succ *node) *[]ref { return &succ.behind })
	n.turns = s.sendAfter(n, n.turns, func(succ *node) *[]ref { return &succ.beside })
}

// sendAfter releases those of some successors that can follow n to the driver, with
// n noted in a list of theirs, and returns the rest.
func (s *scheduler) sendAfter(n *node, successors []*node, listOf func(*node) *[]ref) []*node {
	rest := successors[:0]
	for _, succ := range successors {
		if !succ.canFollow(n) {
			rest = append(rest, succ)
			continue
		}
		list := listOf(succ)
		*list = append(*list, n.ref())
		if succ.pending--; succ.pending == 0 {
			s.due.push(succ)
		}
	}
	clear(successors[len(rest):])
	return rest
}

// awaitBehind gives n an edge from each incomplete node that it is behind, and
// reports whether there was one.
func (n *node) awaitBehind() bool {
	if !n.special {
		return false
	}
	for _, r := range n.behind {
		if r.live() {
			r.node.precede(n)
		}
	}
	n.behind = emptied(n.behind)
	return n.pending > 0
}

// finish takes a node that has run, or never will. It is called again after each
// wait, until the node can be completed.
func (s *scheduler) finish(n *node) {
	if !n.special {
		s.succeed(n)
		return
	}
	if n.stage = stageEnded; n.awaitBeside() {
		return
	}
	if s.endTurn(n); n.awaitBehind() {
		return
	}
	if n.lane != nil && !n.failed() {
		// It went to the driver before the fate of its dependencies was known.
		if cause := s.spoiler(n); cause != nil {
			n.skip(cause)
		}
	}
	if n.touched && !n.drained && prints(n.cmd) {
		s.startDrain(n)
		return
	}
	if n.failed() {
		s.fail(n)
		s.complete(n)
		return
	}
	s.succeed(n)
}

func (s *scheduler) succeed(n *node) {
	if s.irregular > 0 && n.kind != kindReplay && n.kind != kindTransfer && !isEmpty(n.cmd) {
		if n.kind != kindDevice {
			s.wrote(n, s.host)
		}
		s.clearMarks(n)
	}
	s.complete(n)
}

// complete releases a node's successors, its waiters and what it owns.
func (s *scheduler) complete(n *node) {
	for _, succ := range n.succ {
		if succ.pending--; succ.pending == 0 {
			s.unblock(succ)
		}
	}
	if n.special {
		s.pool.handed = s.pool.handed || len(n.succ) > 0 && (n.kind != kindHost || n.drained)
		if n.timed && s.log != nil && n.end > 0 {
			s.logRun(n)
		}
	}
	if n.step != nil {
		s.completeStep(n)
		return
	}
	if n.kind == kindReplay {
		if r := n.cmd.Replay.Recording.(*recording); r.closed && r.last.node == n {
			r.forget()
		}
	}
	n.queue.remove(n)
	keep := !s.eager && n.isCommand()
	if n.isCommand() {
		s.window.progress(n.seq)
		if s.stats.InFlight--; n.costly {
			s.pool.costly--
		}
		if s.eager && (!n.special || n.lane == nil) {
			s.stats.Nodes--
		}
	}
	if n.special {
		s.window.bytes -= n.bytes
		if !keep {
			s.returnResources(n)
		}
		if n.signal != nil {
			n.signal.complete(n)
		}
	}
	n.seq = 0
	s.window.completed(s)
	if keep {
		s.keep(n)
	} else {
		s.recycle(n)
	}
}

// returnResources gives back the scratch and native objects that n was using.
func (s *scheduler) returnResources(n *node) {
	for _, b := range n.leases {
		if b != nil {
			s.scratch.add(-int64(b.size))
			b.device.recycle(b)
		}
	}
	for _, r := range n.held {
		n.device.discard(dropRef{r})
	}
	n.leases, n.held = emptied(n.leases), emptied(n.held)
}

// prints reports whether c has a stream.
func prints(c *port.Command) bool {
	if c.Plain() {
		return false
	}
	for i := range c.Scratch {
		if c.Scratch[i].Sink != nil {
			return true
		}
	}
	return false
}
