package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/fair"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/queue"
)

// A crew is the workers of one stage in one run. The run's lock guards it.
type crew[In, Out any] struct {
	stage
	run   *run
	work  func(*task[In, Out]) error
	inbox inbox[In]
	in    *outlet[In]
	out   *outlet[Out]
	all   []*task[In, Out]
	free  []*task[In, Out]
	lost  map[device.Device]bool // never all of the stage's devices
}

// A task is a worker, and what it is working on.
type task[In, Out any] struct {
	worker
	run   *run
	wake  chan struct{} // of its goroutine, once that has been started
	awake bool          // that is looking for its next item
	in    In
	out   packet[Out] // the stage's function sets value and made
}

// A worker is the leave to work on one item in a stage.
type worker struct {
	meter *meter

	// A worker of a device stage has a queue to itself, so that every failure
	// which that queue reports belongs to the worker's item.
	queue   *queue.Queue
	buffers []closer
	stuck   error // a wait for commands that was given up
}

// addStage returns p followed by s, or a pipeline that fails with mistake.
func addStage[In, Out any](p *Pipeline[In], s stage, mistake error, work func(*task[In, Out]) error) *Pipeline[Out] {
	return extend(p, mistake, func(r *run, in *outlet[In]) (*outlet[Out], error) {
		c := &crew[In, Out]{stage: s, run: r, work: work, in: in, out: follow[Out](in), lost: map[device.Device]bool{}}
		r.closers = append(r.closers, c.close)
		if err := c.hire(); err != nil {
			return nil, fmt.Errorf("stage %q: %w", s.name, err)
		}
		c.inbox.ordered = len(c.all) == 1
		in.section.reserve(len(c.all))
		in.connect(c.put)
		in.occupied = append(in.occupied, func() bool { return len(c.free) == 0 })
		return c.out, nil
	})
}

func (c *crew[In, Out]) hire() (err error) {
	meters := c.run.meters.add(c.name, c.workers, len(c.devices))
	for range c.workers {
		// Taking the devices in turn spreads even the first few items.
		for i, m := range meters {
			t := &task[In, Out]{worker: worker{meter: m}, run: c.run}
			if c.devices != nil {
				if t.queue, err = queue.New(c.run.graph, c.devices[i], queue.Name(fmt.Sprint(c.name, " ", len(c.all)))); err != nil {
					return err
				}
			}
			c.all = append(c.all, t)
		}
	}
	c.free = slices.Clone(c.all)
	return nil
}

func (c *crew[In, Out]) put(p packet[In]) {
	if !c.inbox.ordered && !p.sound() {
		c.out.pass(p.item, p.failure)
		return
	}
	c.inbox.put(p)
	c.dispatch()
}

// dispatch gives items to the workers that are free, and passes on those that need none.
func (c *crew[In, Out]) dispatch() {
	for next := c.inbox.peek(); next != nil; next = c.inbox.peek() {
		switch {
		case !next.sound() || !next.section.wanted(next.seq):
			p := c.inbox.take()
			c.out.pass(p.item, p.failure)
		case len(c.free) == 0:
			return
		default:
			c.assign(c.inbox.take())
		}
	}
}

// assign takes devices in turn. On the host it takes the worker that was last busy, whose goroutine may still be awake.
func (c *crew[In, Out]) assign(p packet[In]) {
	var t *task[In, Out]
	if last := len(c.free) - 1; c.devices == nil {
		t, c.free = c.free[last], c.free[:last]
	} else {
		t = fair.Shift(&c.free)
	}
	t.in, t.out.item = p.value, p.item
	t.meter.begin()
	if p.section.begin(); t.wake != nil {
		if !t.awake {
			t.wake <- struct{}{}
		}
		return
	}
	wake := make(chan struct{}, 1)
	t.wake = wake
	c.run.workers.Go(func() {
		for open := true; open; _, open = <-wake {
			for c.serve(t) {
				continue
			}
		}
	})
}

// serve works on one item, on the worker's goroutine, which the stage's function may end. It reports whether
// the worker has been given the next already.
func (c *crew[In, Out]) serve(t *task[In, Out]) (more bool) {
	var err error
	began, returned := now(), false
	defer func() { more = c.finish(t, now()-began, err, returned) }()
	guard(&err, func() error { return c.work(t) })
	returned = true
	return false
}

func (c *crew[In, Out]) finish(t *task[In, Out], took time.Duration, err error, returned bool) (more bool) {
	r := c.run
	r.mu.Lock()
	defer r.mu.Unlock()
	p := t.out
	if t.in, t.out = *new(In), (packet[Out]{}); !returned {
		t.wake = nil
	}
	t.meter.end(took, err)
	p.failure, c.free = r.fail(p.item, c.name, err), append(c.free, t)
	// A device that is lost fails at once, and would be the first to be free for every item. The last
	// device stays, to fail the items that remain.
	if len(c.lost)+1 < len(c.devices) && errors.Is(err, device.ErrLost) {
		c.lost[t.queue.Device()] = true
	}
	if len(c.lost) > 0 {
		c.free = slices.DeleteFunc(c.free, func(t *task[In, Out]) bool { return c.lost[t.queue.Device()] })
	}
	from := p.section
	t.awake = returned
	c.out.emit(p)
	if c.dispatch(); c.in.resume != nil {
		c.in.resume()
	}
	t.awake = false
	from.end()
	return t.out.item != nil
}

// fail returns the failure of an item, or nil for no error. Even where failures are skipped, an item that lacks
// what another's command was to write ends the run: all that follow would lack it too.
func (r *run) fail(it *item, stage string, err error) *failure {
	if err == nil {
		return nil
	}
	f := &failure{stage, err, r.skip == nil || errors.Is(err, port.ErrSpoiled)}
	if f.fatal {
		it.section.stopAfter(it.seq)
	}
	return f
}

func (c *crew[In, Out]) close() error {
	var errs []error
	var stuck error
	for _, t := range c.all {
		if t.wake != nil {
			close(t.wake)
		}
		errs, stuck = append(errs, t.dropBuffers(), t.queue.Close()), cmp.Or(stuck, t.stuck)
	}
	return errors.Join(append(errs, stuck)...)
}
