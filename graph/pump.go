package graph

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/hint"
)

// A fence and its flush can cost several launches, so commands share one: the last
// of a burst gets it, or one that somebody waits for, or every so many.
const commandsPerFence = driver.MaxUnfenced

// maxLanes bounds the lanes for commands on a device, of each sort: timed or not.
const maxLanes = 4

// A pump is the goroutine that hands a device's commands to its driver, in the
// order that they become ready. It alone uses the device's kernels and lanes, and
// no lock guards its own fields.
type pump struct {
	*device
	unfenced int     // commands since all lanes were last fenced
	after    []*lane // the other lanes that the current command must wait for
	fenced   []*lane // those with fences that their watchers have not been given
	relieve  func()  // reclaims memory
	encoder  encoder
}

func (d *device) push(n *node) {
	n.stage = stageReady
	d.s.deviceWork++
	if d.ready.push(n); d.ready.len == 1 {
		d.wakePump()
	}
}

func (d *device) wakePump() {
	if !d.pumping && !d.stopped {
		d.pumping = true
		d.s.start((&pump{device: d}).run)
	}
	d.s.later(&d.bell)
}

func (p *pump) run() {
	s := p.s
	p.encoder.pump = p
	p.relieve = func() {
		p.fenceAll()
		p.reclaim()
	}
	s.lock()
	defer s.unlock()
	for !p.stopped {
		switch l := p.awaitedAlone(); {
		case l != nil:
			p.finishAlone(l)
		case p.unfenced >= commandsPerFence || p.unfenced > 0 && p.ready.len == 0:
			s.unlock()
			p.fenceAll()
			s.lock()
		case len(p.garbage) > 0:
			s.unlock()
			p.freeGarbage()
			s.lock()
		case p.ready.len > 0:
			p.issue(p.ready.pop())
		default:
			p.rest(&p.bell)
		}
	}
}

// issue enqueues one command, letting go of the lock while it does.
func (p *pump) issue(n *node) {
	s := p.s
	if p.lost != nil {
		n.cause = p.lost
		p.abandon(n)
		return
	}
	n.begin()
	p.lookAhead(n)
	l, fence := p.choose(n), p.wantsFence(n)
	p.inNativeTask = n.cmd.NativeTask != nil && !n.cmd.Plain()
	s.unlock()

	var err error
	fresh := l == nil
	if fresh {
		l, err = p.newLane(n.timed)
	}
	if err == nil {
		err = p.encoder.encode(n, l, fence)
	}
	if err != nil {
		err = fmt.Errorf("on %s: %w", p.info.Name, err)
	}
	lost := p.encoder.lost()

	s.lock()
	p.inNativeTask = false
	if n.err = err; lost != nil {
		p.notice(lost)
	}
	if l == nil {
		p.abandon(n)
		return
	}
	l.issued++
	n.lane, n.position, n.queue.lane = l, l.issued, l
	l.flight = append(l.flight, n)
	if l.fencedTo < l.issued || p.unfenced > 0 {
		p.unfenced++
	}
	p.publish()
	s.enqueued(n)
	s.settle()
}

// lookAhead fetches the nodes that are likely to be needed after n, so that they
// come over from the submitter's core while the driver is busy.
func (p *pump) lookAhead(n *node) {
	for _, succ := range n.succ[:min(len(n.succ), 3)] {
		hint.Prefetch(succ)
	}
	if next := n.next; next != nil {
		hint.Prefetch(next.cmd.Spill())
		hint.Prefetch(next.next)
	}
}

// awaitedAlone returns the lane of a GPU's only command, if that has no fence yet, is
// being waited for, and is likely to be quick. The pump then waits for it itself: a
// fence and a watcher would make the round trip half as long again.
func (p *pump) awaitedAlone() *lane {
	if p.unfenced != 1 || p.ready.len > 0 || p.info.Kind != driver.GPU || p.s.deviceWork != 1 {
		return nil
	}
	for _, l := range p.lanes {
		if len(l.flight) == 1 && l.quick && l.fencedTo == l.done && len(l.fences) == 0 && l.flight[0].awaited() {
			return l
		}
	}
	return nil
}

func (n *node) awaited() bool {
	return len(n.owner().queue.waiters) > 0 || n.signal != nil && len(n.signal.waiters) > 0 ||
		len(n.succ) > 0 && n.succ[0].kind == kindAccessor
}

// finishAlone does the watcher's work for a lane in which the watcher has none.
func (p *pump) finishAlone(l *lane) {
	p.s.unlock()
	f, start := &fence{position: l.issued, passed: true}, now()
	f.traps, f.err = l.native.Finish()
	err := l.await(f)
	took := now() - start
	l.fencedTo, l.launches, p.unfenced = f.position, 0, 0
	p.s.lock()
	l.retire(f.position, took, err)
}

// abandon ends a command that never reached a lane.
func (p *pump) abandon(n *node) {
	p.s.deviceWork--
	p.s.finish(n)
	p.s.settle()
}

// choose returns the lane for n, or nil for a new one, and notes in p.after which
// others it must wait for. A wait between lanes doubles the cost of a launch, so a
// command joins its dependencies, on the lowest of their lanes so that a graph
// that is all connected ends up on one. Otherwise it takes an idle lane, unless its
// queue's commands have been too quick to gain from overlapping.
func (p *pump) choose(n *node) (best *lane) {
	p.after = p.after[:0]
	for _, earlier := range [...][]ref{n.behind, n.beside} {
		for _, r := range earlier {
			if l := r.lane(); l != nil && !slices.Contains(p.after, l) {
				p.after = append(p.after, l)
			}
		}
	}
	for _, l := range p.after {
		if l.timed == n.timed && (best == nil || l.index < best.index) {
			best = l
		}
	}
	if best != nil {
		p.after = slices.DeleteFunc(p.after, func(l *lane) bool { return l == best })
		return best
	}
	count, last := 0, n.queue.lane
	if last != nil && last.quick && last.timed == n.timed {
		return last
	}
	for _, l := range p.lanes {
		if l.timed != n.timed {
			continue
		}
		if len(l.flight) == 0 {
			return l
		}
		if count++; best == nil || l == last {
			best = l
		}
	}
	if count < maxLanes {
		return nil
	}
	return best
}

// lane returns the lane in which r's node has yet to end, if any.
func (r ref) lane() *lane {
	if r.live() && r.node.stage == stageEnqueued {
		return r.node.lane
	}
	return nil
}

// wantsFence reports whether n needs a fence of its own: it is timed, or something on
// the host waits for it while other commands follow. The last of a burst gets one
// when the pump runs dry.
func (p *pump) wantsFence(n *node) bool {
	if n.timed || p.unfenced == commandsPerFence-1 {
		return true
	}
	followed := p.ready.len > 0 || len(n.turns) > 0
	watched := n.signal != nil || prints(n.cmd)
	for _, succ := range n.succ {
		if succ.kind == kindDevice && succ.device == n.device {
			followed = true
		} else if succ.kind != kindFree && succ.pending == 1 {
			watched = true
		}
	}
	return followed && watched
}
