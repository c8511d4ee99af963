package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"
)

// grace is how long a pipeline that has to stop waits for what it cannot
// interrupt: an iterator, or a command on a device.
const grace = 500 * time.Millisecond

// maxCount keeps a number of workers or items that is meant as "no bound" from
// being allocated.
const maxCount = 1 << 16

// A run is one pass over a pipeline's source. One goroutine runs the source, and
// each item in flight has another that takes it through all the stages, borrowing
// a worker from each.
type run struct {
	plan
	crews  []*crew // one for each stage
	meters *meters
	group  errgroup.Group
	window chan struct{} // holds a token for each item in flight

	ctx       context.Context // for the stages: ends when the run stops
	sourceCtx context.Context // also ends when an item's failure will stop the run
	drainCtx  context.Context // for commands: ends a grace after the caller's context

	cancel, cancelSource, cancelDrain context.CancelFunc

	last      atomic.Int64 // items after this index are not wanted
	stuck     atomic.Error // a wait for commands that was given up
	sourceErr error        // set before the source's end is announced
}

// start opens what a run needs. Unless it fails, the run must be stopped.
func start(ctx context.Context, p plan) (*run, error) {
	if p.err != nil {
		return nil, p.err
	}
	r := &run{plan: p, meters: newMeters(p.stages)}
	inFlight := 1
	for i, s := range p.stages {
		c, err := newCrew(p.graph, s, r.meters.stages[i])
		r.crews = append(r.crews, c)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("stage %q: %w", s.name, err), r.close())
		}
		inFlight += len(c.workers)
	}
	if p.inFlight > 0 {
		inFlight = min(p.inFlight, maxCount)
	}
	r.window = make(chan struct{}, inFlight)
	r.last.Store(math.MaxInt64)
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.sourceCtx, r.cancelSource = context.WithCancel(r.ctx)
	r.drainCtx, r.cancelDrain = outlive(ctx, grace)
	return r, nil
}

// stop ends the run, waits for its goroutines and closes what it opened.
func (r *run) stop() error {
	r.cancel()
	defer r.cancelDrain()
	return errors.Join(r.group.Wait(), r.stuck.Load(), r.close())
}

func (r *run) close() error {
	var errs []error
	for _, c := range r.crews {
		errs = append(errs, c.close())
	}
	return errors.Join(errs...)
}

// feed starts the source. On the source's goroutine it calls admit with each
// item, and then end.
func (r *run) feed(admit func(*item), end func()) {
	m := r.meters.source
	// room waits until another item may be in flight. That time is not the source's.
	room := func() bool { return send(r.sourceCtx, r.window, struct{}{}) }
	r.group.Go(func() error {
		defer end()
		var latest *item
		more, began := room(), time.Now()
		if !more {
			return nil
		}
		guard(&r.sourceErr, func() error {
			return r.source(r.sourceCtx, func(value any) bool {
				if more {
					m.add(time.Since(began))
					latest = newItem(r, latest, value)
					admit(latest)
					more, began = room(), time.Now()
				}
				return more
			})
		})
		return nil
	})
}

// launch calls work, which takes the item through the stages, on a new goroutine.
func (r *run) launch(it *item, work func()) {
	r.group.Go(func() error {
		defer it.finish()
		work()
		return nil
	})
}

// deliver times the caller's use of one result.
func (r *run) deliver(yield func() bool) bool {
	began := time.Now()
	defer func() { r.meters.results.add(time.Since(began)) }()
	return yield()
}

// stopAfter gives up the items after one that failed. Those before it go on, so
// that what the caller sees does not depend on timing.
func (r *run) stopAfter(index int) {
	for {
		last := r.last.Load()
		if last <= int64(index) || r.last.CompareAndSwap(last, int64(index)) {
			break
		}
	}
	r.cancelSource()
}
