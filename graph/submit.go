package graph

import (
	"fmt"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/observe"
	"github.com/sluice/sluice/internal/port"
)

var (
	errGraphClosed = fmt.Errorf("the graph is %w", ErrClosed)
	errQueueClosed = fmt.Errorf("the queue is %w", ErrClosed)
	errNilContext  = port.Invalidf("the context is nil")
)

// Discard implements port.Draft.
func (n *node) Discard() {
	n.reset()
	n.s.drafts.Put(n)
}

// Submit implements port.Draft. It takes the lock.
func (n *node) Submit(wantSignal bool) (port.Signal, error) {
	s, q := n.s, n.queue
	n.classify(q)
	if s.config.debug {
		n.more().site = callSite()
	}
	if n.kind == kindReplay {
		if err := n.planReplay(); err != nil {
			return nil, n.refuse(err)
		}
	}
	var sig port.Signal
	if wantSignal && q.recording == nil {
		n.more().signal = newSignal(n)
		sig = n.signal
	}
	owns := n.special && n.bytes > 0

	s.lockToSubmit()
	if err := s.validate(n); err != nil {
		s.unlock()
		return nil, n.refuse(err)
	}
	if q.recording != nil {
		sig = q.recording.add(n)
		s.unlock()
		return sig, nil
	}
	s.crowding.count(s.stats.Submitted)
	if s.startSolo(n) {
		s.runSolo(n)
		return nil, nil
	}
	s.admit(n)
	spare := s.free.pop()
	if s.stats.InFlight >= maxBatch && s.pool.allCheap() {
		s.runCheap()
	}
	throttled := s.window.full(s)
	if throttled {
		s.throttle()
	}
	s.unlock()

	s.restock(spare)
	if throttled {
		s.log.Flush()
	}
	if owns {
		s.config.strategy.BeforeRelease(&q.collector)
	}
	return sig, nil
}

// restock makes up for a draft that has entered the graph. It needs no lock.
func (s *scheduler) restock(spare *node) {
	if spare != nil {
		s.drafts.Put(spare)
	}
}

// refuse discards a draft and returns the error for its submit.
func (n *node) refuse(err error) error {
	err = fmt.Errorf("submit %q: %w", n.cmd.Label(), err)
	n.Discard()
	return err
}

// classify works out from n's command how it will be run. It needs no lock.
func (n *node) classify(q *queue) {
	c := n.cmd
	switch onHost := c.Target.Info.Kind == driver.Host; {
	case c.Op == port.OpHostTask:
		n.kind = kindTask
	case c.Op == port.OpReplay:
		n.kind = kindReplay
	case onHost && isEmpty(c):
		n.kind = kindEmpty
	case onHost:
		n.kind = kindHost
	default:
		n.kind, n.more().device = kindDevice, q.device
	}
	if n.plain = n.kind == kindHost; n.plain {
		n.weight = n.weigh()
	}
	if q.profiling || q.s.log.Timed() {
		n.plain, n.more().timed, n.submit = false, true, now()
	}
	if c.Plain() {
		return
	}
	n.more().bytes = 0
	for i := range c.Scratch {
		n.bytes += int64(c.Scratch[i].Size)
	}
	n.plain = n.plain && len(c.After) == 0 && !prints(c)
}

// isEmpty reports whether c has nothing to run, and so touches no data.
func isEmpty(c *port.Command) bool {
	switch c.Op {
	case port.OpKernel:
		for i := range c.Passes {
			if c.Passes[i].Units > 0 {
				return false
			}
		}
		return true
	case port.OpCopy, port.OpFill:
		return c.Accesses[c.Dst].Span.Len() == 0
	}
	return c.Op == port.OpNone || c.Op == port.OpBarrier
}

// validate returns why n cannot be accepted.
func (s *scheduler) validate(n *node) error {
	switch {
	case s.closing:
		return errGraphClosed
	case n.queue.closed:
		return errQueueClosed
	}
	for i := range n.cmd.Accesses {
		a := &n.cmd.Accesses[i]
		st := a.Store.(*store)
		if !s.usable(st, a.Buffer) {
			return s.checkBuffer(st, a.Buffer)
		}
		if n.kind == kindDevice && int64(st.size) > n.device.info.MaxAlloc {
			return n.device.tooLarge(st)
		}
	}
	if n.cmd.Plain() {
		return nil
	}
	for _, after := range n.cmd.After {
		if err := s.checkEvent(n.queue, after); err != nil {
			return err
		}
	}
	if n.kind == kindReplay {
		return s.checkReplay(n)
	}
	return nil
}

// usable reports whether a command can use b, which is nil within a replay.
func (s *scheduler) usable(st *store, b *port.Buffer) bool {
	if st.s != s {
		return false
	}
	for ; b != nil; b = b.Parent {
		if b.Closed || st.closed {
			return false
		}
	}
	return true
}

// checkBuffer returns why b is not usable, or nil.
func (s *scheduler) checkBuffer(st *store, b *port.Buffer) error {
	switch {
	case s.usable(st, b):
		return nil
	case st.s != s:
		return port.Invalidf("%v belongs to another graph", st)
	case st.closed:
		return fmt.Errorf("%v is %w", st, ErrClosed)
	}
	return fmt.Errorf("a view of %v is %w", st, ErrClosed)
}

func (d *device) tooLarge(st *store) error {
	return fmt.Errorf("%w: %v has %d bytes, and one allocation on %s at most %d",
		driver.ErrOutOfMemory, st, st.size, d.info.Name, d.info.MaxAlloc)
}

// admit adds a node to the graph.
func (s *scheduler) admit(n *node) {
	s.number(n)
	s.link(n)
	if n.isCommand() {
		st := &s.stats
		st.Submitted++
		st.Nodes++
		st.InFlight++
		if n.costly = !n.plain && n.kind != kindReplay || n.weight > s.pool.cheap; n.costly {
			s.pool.costly++
		}
		st.PeakNodes, st.PeakInFlight = max(st.PeakNodes, st.Nodes), max(st.PeakInFlight, st.InFlight)
	}
	if n.special {
		s.window.bytes += n.bytes
		if n.signal != nil {
			n.signal.attach(n)
		}
	}
	if n.pending == 0 {
		s.unblock(n)
	}
}

// admitInternal adds a node that is not a command, with what the caller has put
// in it. Unless the caller has raised its pending, it may soon be gone.
func (s *scheduler) admitInternal(n *node, k kind) {
	n.kind, n.plain, n.queue = k, false, s.internal
	s.admit(n)
}

func (s *scheduler) number(n *node) {
	s.seq++
	n.seq = s.seq
}

// link gives n all its dependencies at once, and appends it to its queue.
func (s *scheduler) link(n *node) {
	q, c := n.queue, n.cmd
	if s.log != nil {
		s.logNode(n)
	}
	s.register(n)
	if !c.Plain() {
		for _, after := range c.After {
			s.follow(n, nodeOf(after), observe.Event)
		}
		if n.kind == kindReplay {
			r := c.Replay.Recording.(*recording)
			s.follow(n, r.last, observe.Replay)
			r.last = n.ref()
		}
	}
	if q.inOrder || c.Op == port.OpBarrier || q.gate.node != nil {
		s.linkInQueue(n)
	}
	q.append(n)
}

func (s *scheduler) linkInQueue(n *node) {
	q := n.queue
	if q.inOrder {
		s.follow(n, q.gate, observe.InOrder)
		q.gate = n.ref()
		return
	}
	s.follow(n, q.gate, observe.Barrier)
	if n.cmd.Op == port.OpBarrier {
		for p := q.tail; p != nil && p.seq > q.gate.seq; p = p.prev {
			s.follow(n, p.ref(), observe.Barrier)
		}
		q.gate = n.ref()
	}
}

// follow is depend, for a reason that involves no buffer.
func (s *scheduler) follow(n *node, on ref, why observe.Reason) {
	if s.log != nil && on.node != nil {
		s.log.Edge(observe.Edge{From: on.seq, To: n.seq, Reason: why})
	}
	n.depend(on)
}

// depend makes n start after another node, unless that is complete.
func (n *node) depend(on ref) {
	if on.live() {
		n.dependOn(on.node)
	}
}

func (n *node) dependOn(p *node) {
	switch {
	case p == n:
	case p.stage == stageEnqueued && n.canFollow(p):
		if last := len(n.behind) - 1; last < 0 || n.behind[last] != p.ref() {
			n.behind = append(n.behind, p.ref())
		}
	default:
		p.precede(n)
	}
}

// precede adds an edge. A node adds all its edges at once, so a duplicate would
// be the last one.
func (n *node) precede(succ *node) {
	if last := len(n.succ) - 1; last < 0 || n.succ[last] != succ {
		if n.succ = append(n.succ, succ); last == len(n.few)-1 && cap(n.succ) > len(n.few) {
			clear(n.few[:]) // it has outgrown them
		}
		succ.pending++
	}
}

// canFollow reports whether n can go to the driver behind p, which is enqueued,
// without waiting for it to complete.
func (n *node) canFollow(p *node) bool {
	return n.kind == kindDevice && n.device == p.device && p.err == nil
}
