package cuda

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/driver"
)

type event struct {
	id      uintptr
	holders atomic.Int32
}

// An eventPool keeps a lane's events for use again.
type eventPool struct {
	context *context
	timed   bool

	mu   sync.Mutex // guards idle
	idle []*event
}

func (p *eventPool) take() (*event, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		const disableTiming = 2
		flags := uintptr(disableTiming)
		if p.timed {
			flags = 0
		}
		id, err := get[uintptr](p.context.call, cuEventCreate, flags)
		if err != nil {
			return nil, err
		}
		p.idle = append(p.idle, &event{id: id})
	}
	e := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	e.holders.Store(1)
	return e, nil
}

// drop gives up one hold on an event, which may be nil.
func (p *eventPool) drop(e *event) {
	if e != nil && e.holders.Add(-1) == 0 {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.idle = append(p.idle, e)
	}
}

func (p *eventPool) release() (err error) {
	for _, e := range p.idle {
		err = errors.Join(err, released(p.context.call(cuEventDestroy, e.id)))
	}
	return err
}

// record returns an event that passes when the lane's work so far is complete.
func (l *lane) record() (*event, error) {
	e, err := l.events.take()
	if err != nil {
		return nil, err
	}
	if err := l.context.quick(cuEventRecord, e.id, l.stream); err != nil {
		l.events.drop(e)
		return nil, err
	}
	return e, nil
}

func (l *lane) await(e *event) error { return lost(l.context.quick(cuEventSynchronize, e.id)) }

type fence struct {
	lane        *lane
	start, done *event // there is a start only before a timed launch
	slots       []*trapSlot
	queued      time.Duration
}

// newFence returns one that has all it needs, so that it cannot fail for lack of memory once work is enqueued.
func (l *lane) newFence() (*fence, error) {
	done, err := l.events.take()
	if err != nil {
		return nil, err
	}
	f := &fence{lane: l, done: done}
	if l.clock != nil {
		f.queued = now()
	}
	return f, nil
}

// signal enqueues a fence, and makes it answer for the launches since the previous one.
func (l *lane) signal(f *fence) error {
	if err := l.context.quick(cuEventRecord, f.done.id, l.stream); err != nil {
		return err
	}
	if len(l.slots) > 0 {
		f.slots, l.slots = l.slots, make([]*trapSlot, 0, len(l.slots))
	}
	return nil
}

func (f *fence) Wait() ([]driver.Trap, error) {
	if err := f.lane.await(f.done); err != nil {
		return nil, err
	}
	traps := f.lane.context.traps.collect(f.slots)
	f.slots = nil
	return traps, nil
}

// Release leaves any slots that were not collected to go with the context, since a kernel may yet write them.
func (f *fence) Release() error {
	f.lane.events.drop(f.start)
	f.lane.events.drop(f.done)
	return nil
}
