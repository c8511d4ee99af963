package engine

import (
	"slices"
	"time"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/fair"
)

// A fence tells when a lane's commands up to a position have ended.
type fence struct {
	position uint64
	native   driver.Fence // nil if the lane was drained instead
	handle   *cleanup.Ref

	passed bool // there is no need to wait, and these are the results:
	traps  []driver.Trap
	err    error

	// In a timed lane, a fence may give the start or the end of a command. The
	// host's clock was read before and after it was enqueued.
	starts, ends  bool
	before, after time.Duration
}

// fenceAll fences and flushes every command that has been issued.
func (p *pump) fenceAll() {
	for _, l := range p.lanes {
		if l.fencedTo < l.issued {
			p.fence(l, l.issued)
		}
	}
	p.unfenced = 0
	if len(p.fenced) > 0 {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.publishLocked()
	}
}

// fence ends a lane with a fence that covers its commands up to a position. If the
// driver will give none, it drains the lane, and returns a fence that has passed.
func (p *pump) fence(l *lane, position uint64) *fence {
	p.relay.flush()
	native, err := l.native.Mark()
	if err != nil {
		return p.drain(l, position)
	}
	return p.flush(l, native, position)
}

// flush takes a fence that the driver has made, and flushes its lane.
func (p *pump) flush(l *lane, native driver.Fence, position uint64) *fence {
	f := &fence{position: position, native: native, handle: p.Tree.Add(cleanup.Event, native, l.handle)}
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

// publishLocked gives the watchers the new fences, other than any that cover a command
// which is still being issued.
func (p *pump) publishLocked() {
	p.fenced = slices.DeleteFunc(p.fenced, func(l *lane) bool {
		for len(l.fresh) > 0 && l.fresh[0].position <= l.issued {
			l.fences = append(l.fences, fair.Shift(&l.fresh))
		}
		p.woke = l.bell.ring() || p.woke
		return len(l.fresh) == 0
	})
}
