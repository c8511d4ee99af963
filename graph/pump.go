package graph

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/driver"
)

// A fence costs about half as much as a launch, so commands share one: the last
// of a burst gets it, or one that somebody waits for, or every so many.
const commandsPerFence = 64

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
		switch {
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
	n.stage = stageStarted
	if n.signal != nil {
		n.signal.started.Store(true)
	}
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
	l.flight.push(n)
	if l.fencedTo < l.issued || p.unfenced > 0 {
		p.unfenced++
	}
	p.publish()
	s.enqueued(n)
	s.settle()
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
	for _, r := range n.behind {
		if l := r.node.laneOf(r); l != nil && !slices.Contains(p.after, l) {
			p.after = append(p.after, l)
			if l.timed == n.timed && (best == nil || l.index < best.index) {
				best = l
			}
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
		if l.flight.len == 0 {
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

// laneOf returns the lane in which the node of r has yet to end, if any.
func (n *node) laneOf(r ref) *lane {
	if r.live() && n.stage == stageEnqueued {
		return n.lane
	}
	return nil
}

// wantsFence reports whether n's end should be seen without delay: something on
// the host waits for it, or no command is about to follow it.
func (p *pump) wantsFence(n *node) bool {
	if n.timed || n.signal != nil || prints(n.cmd) {
		return true
	}
	followed := p.ready.len > 0
	for _, succ := range n.succ {
		if succ.kind != kindDevice || succ.device != n.device {
			if succ.kind != kindFree && succ.pending == 1 {
				return true
			}
		} else if succ.pending == 1 {
			followed = true
		}
	}
	return !followed || p.unfenced == commandsPerFence-1
}

// fenceAll fences and flushes every command that has been issued. It takes the lock.
func (p *pump) fenceAll() {
	for _, l := range p.lanes {
		if l.fencedTo < l.issued {
			p.fence(l, l.issued)
		}
	}
	p.unfenced = 0
	if len(p.fenced) > 0 {
		p.s.lock()
		p.publish()
		p.s.unlock()
	}
}

// fence ends a lane with a fence that covers its commands up to a position. If the
// driver will give none, it drains the lane, and returns a fence that has passed.
func (p *pump) fence(l *lane, position uint64) *fence {
	native, err := l.native.Mark()
	if err != nil {
		return p.drain(l, position)
	}
	return p.flush(l, native, position)
}

// flush takes a fence that the driver has made, and flushes its lane.
func (p *pump) flush(l *lane, native driver.Fence, position uint64) *fence {
	f := l.newFence(native, position)
	p.add(l, f)
	if l.native.Flush() != nil {
		// Draining flushes too. If that fails as well, the fence may never pass.
		if f.err = p.drain(l, position).err; f.err != nil {
			f.passed = true
		}
	}
	return f
}

func (p *pump) drain(l *lane, position uint64) *fence {
	f := &fence{position: position, passed: true}
	f.traps, f.err = l.native.Finish()
	p.add(l, f)
	return f
}

func (p *pump) add(l *lane, f *fence) {
	if len(l.fresh) == 0 {
		p.fenced = append(p.fenced, l)
	}
	l.fresh, l.fencedTo, l.launches = append(l.fresh, f), f.position, 0
}

// publish gives the watchers the new fences, other than any that cover a command
// which is still being issued.
func (p *pump) publish() {
	p.fenced = slices.DeleteFunc(p.fenced, func(l *lane) bool {
		for len(l.fresh) > 0 && l.fresh[0].position <= l.issued {
			l.fences = append(l.fences, shift(&l.fresh))
		}
		p.s.later(&l.bell)
		return len(l.fresh) == 0
	})
}
