package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/deps"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/observe"
	"github.com/sluice/sluice/internal/port"
)

// Begin implements port.Queue.
func (q *queue) Begin() *port.Handler {
	c := q.s.borrow()
	defer c.end()
	n, h := c.newCommand(q), c.newHandler()
	n.cmd.Begin(&q.target, n)
	h.Begin(n.cmd)
	return h
}

// Discard implements port.Draft.
func (n *node) Discard() {
	n.resetCommand()
	c := n.s.borrow()
	c.recycle(n)
	c.end()
}

// Submit implements port.Draft.
func (n *node) Submit(wantSignal bool) (sig port.Signal, err error) {
	s, q := n.s, n.queue
	n.classify()
	switch {
	case n.kind == kindReplay:
		err = n.registerReplay()
	case q.recording != nil:
		if sig, err = q.recording.add(n, wantSignal); err == nil {
			return sig, nil
		}
	default:
		err = n.register()
	}
	if err != nil {
		err = fmt.Errorf("submit %q: %w", n.name, err)
		n.Discard()
		return nil, err
	}

	if wantSignal {
		sig = n.newSignal()
	}
	owns := n.bytes > 0
	if owns {
		q.share.Charge(n.bytes)
	}
	full := q.share.Enter(int(n.stripe))
	s.arm(n) // from here on, n may be complete and in use again

	if full && s.pool.Self() == nil { // a kernel would be waiting for itself
		q.share.Wait(q.ended)
		s.log.Flush(s.context)
	}
	if owns {
		q.consult(s.config.strategy.BeforeRelease, &q.collector)
	}
	return sig, nil
}

// classify works out from a node's command how it will be run.
func (n *node) classify() {
	s, q, cmd := n.s, n.queue, n.cmd
	n.name, n.Device, n.Keep = cmd.Label(), 0, !s.eager && q.recording == nil
	switch {
	case cmd.Op == port.OpHostTask:
		n.kind = kindTask
	case cmd.Op == port.OpReplay:
		n.kind = kindReplay
	case q.device == nil:
		n.kind = kindKernel
	default:
		n.kind, n.Device = kindDevice, q.device.number
	}
	if n.noteUses(); n.kind == kindDevice || n.kind == kindReplay {
		n.order = q.order.Inc()
	}
	for i := range cmd.Scratch {
		n.bytes += int64(cmd.Scratch[i].Size)
	}
	if len(cmd.Passes) > 0 {
		n.body = cmd.Passes[0].Memory
	}
	n.epoch, n.trace = s.ledger.Epoch(), s.newTrace(q.profiling)
}

func (n *node) noteUses() {
	for i := range n.cmd.Accesses {
		a := &n.cmd.Accesses[i]
		n.uses = append(n.uses, use{a.Store.(*store), a.Bound(), a.Mode})
	}
}

// register gives a command its edges, or returns why it cannot be accepted. It holds the locks
// of all that the command names from first to last, so that commands which are submitted at
// the same time come in the same order on each.
func (n *node) register() error {
	q, exclusive := n.queue, n.queue.inOrder || n.cmd.Op == port.OpBarrier
	if err := n.checkStores(); err != nil {
		return err
	}
	var few [8]*store
	stores := storesOf(n.uses, few[:0])
	q.lock(n.stripe, exclusive)
	lockAll(stores)
	err := n.validateLocked()
	if err == nil {
		n.logNode()
		n.followConflictsLocked()
		n.followEvents()
		q.appendLocked(n, exclusive)
		n.recordUsesLocked()
	}
	unlockAll(stores)
	q.unlock(n.stripe, exclusive)
	return err
}

// storesOf appends those of some uses, each once and in the order in which they are locked.
func storesOf(uses []use, stores []*store) []*store {
	for i := range uses {
		stores = append(stores, uses[i].store)
	}
	if len(stores) > 8 {
		slices.SortFunc(stores, func(a, b *store) int { return cmp.Compare(a.id, b.id) })
	}
	for i := 1; i < len(stores); i++ { // for a few, this takes a quarter of the time
		for j := i; j > 0 && stores[j].id < stores[j-1].id; j-- {
			stores[j], stores[j-1] = stores[j-1], stores[j]
		}
	}
	return slices.Compact(stores)
}

func lockAll(stores []*store) {
	for _, st := range stores {
		st.mu.Lock()
	}
}

func unlockAll(stores []*store) {
	for _, st := range stores {
		st.mu.Unlock()
	}
}

// checkStores refuses the stores that a command could never use.
func (n *node) checkStores() error {
	for i := range n.uses {
		st := n.uses[i].store
		if st.s != n.s {
			return port.Invalidf("%v belongs to another graph", st)
		}
		if st.readOnly && n.uses[i].mode.Writes() {
			return st.unwritable(errReadOnly)
		}
		if d, size := n.queue.device, n.uses[i].buffer.Span.Len(); n.kind == kindDevice && int64(size) > d.MaxSpan() {
			return fmt.Errorf("%w: the command uses %d bytes of %v at once, and one allocation on %s has at most %d: use smaller views",
				driver.ErrOutOfMemory, size, st, d.Info.Name, d.MaxSpan())
		}
	}
	return nil
}

// validateLocked returns why a command cannot be accepted now.
func (n *node) validateLocked() error {
	switch {
	case n.s.closing.Load():
		return port.ErrGraphClosed
	case n.queue.closed.Load():
		return errQueueClosed
	case n.queue.hasEnded():
		return n.queue.cancellation.Err
	}
	for _, after := range n.cmd.After {
		if err := n.queue.checkEvent(after); err != nil {
			return err
		}
	}
	for _, u := range n.uses {
		if err := u.store.checkOpenLocked(u.buffer); err != nil {
			return err
		}
	}
	if n.queue.recording != nil {
		return nil
	}
	return checkLoansLocked(n.uses)
}

// followConflictsLocked makes a node depend on the earlier uses that conflict with its own.
func (n *node) followConflictsLocked() {
	for _, u := range n.uses {
		n.trace.about(u.store)
		n.frontierLocked(u.store).Conflicts(&u.buffer.Shape, u.mode.Effect(), (*linker)(n))
	}
}

// recordUsesLocked lets later nodes find a node's uses.
func (n *node) recordUsesLocked() {
	self := n.link()
	for _, u := range n.uses {
		n.frontierLocked(u.store).Record(&u.buffer.Shape, u.mode.Effect(), self, (*linker)(n))
		if n.kind != kindChore && n.queue.share != nil {
			u.store.payer = n.queue.share
		}
		if u.store.frontier.Len() > bloat && !u.store.bloated {
			u.store.bloated = true
			n.s.noteBloat(u.store)
		}
	}
}

func (n *node) frontierLocked(st *store) *deps.Frontier[link] {
	if r := n.queue.recording; r != nil {
		return &r.useLocked(st).frontier
	}
	return &st.frontier
}

func (n *node) followEvents() {
	for _, after := range n.cmd.After {
		n.follow(after.(source).link(), observe.Event)
	}
	if n.kind == kindReplay {
		r := n.cmd.Replay.Recording.(*recording)
		n.follow(r.last, observe.Replay)
	}
}

// follow adds an edge for a reason that involves no buffer.
func (n *node) follow(from link, why observe.Reason) {
	n.logReason(from, why)
	n.Follow(from.ref)
}

// A linker is a node as package deps sees it.
type linker node

func (l *linker) Edge(from link, hazard deps.Hazard, bytes interval.Span) {
	if from.id != 0 {
		(*node)(l).logEdge(from, reasons[hazard], bytes)
	}
	l.Follow(from.ref)
}

func (l *linker) Forgettable(from link) bool { return !l.s.log.Drawn() && l.s.forgettable(from) }

func (l *linker) Join(nodes []link) link {
	s := l.s
	join := l.queue.newChore(nil)
	join.Keep, join.trace = l.Keep, s.newTrace(false)
	join.logNode()
	for _, from := range nodes {
		join.follow(from, observe.Join)
	}
	self := join.link()
	if r := l.queue.recording; r != nil {
		r.addStepLocked(join)
	} else {
		s.arm(join) // nothing follows it yet, so this takes no lock of ours
	}
	return self
}

// forgettable reports whether a node is complete and has left the graph.
func (s *scheduler) forgettable(l link) bool { return l.Done() && (s.eager || l.Gone()) }
