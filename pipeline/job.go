package pipeline

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/queue"
)

// A Job is one item's use of a device. It and its buffers (see [Input], [Output]
// and [Scratch]) belong to one call of a stage's function, and are not for
// concurrent use. It remembers its first error, which fails the item.
type Job struct {
	run     *run
	item    *item
	worker  *worker  // nil once the stage's function has returned
	taken   int      // the first so many of the worker's buffers are in use
	views   []closer // of those buffers, as the stage's function got them
	events  []*event.Event
	outputs []func() error
	err     error
}

var errJobOver = fmt.Errorf("the job is used outside its stage's function: %w", graph.ErrClosed)

func (j *Job) over() bool { return j == nil || j.worker == nil }

// Submit submits command groups in turn, as [queue.Queue.Submit] does, and
// returns the job's first error. After one, it submits nothing.
func (j *Job) Submit(groups ...queue.Group) error {
	if j.over() {
		return errJobOver
	}
	for _, group := range groups {
		if j.err == nil {
			var e *event.Event
			e, j.err = j.worker.queue.SubmitEvent(group)
			j.events = append(j.events, e)
		}
	}
	return j.err
}

// Queue returns the job's out-of-order queue, for its device, its graph or an
// event. Commands submitted to it are part of the job. It must not be closed or
// kept.
func (j *Job) Queue() *queue.Queue {
	if j.over() {
		return nil
	}
	return j.worker.queue
}

// work calls fn with a new job and blocks until the job is complete.
func (w *worker) work(r *run, it *item, fn func(*Job) error) (err error) {
	j := &Job{run: r, item: it, worker: w}
	defer func() {
		// The job is waited for even after an error, since that counts as reporting:
		// neither the next item nor the graph must hear of this one's failures.
		err = joinNew(cmp.Or(err, j.err), j.wait())
		for _, output := range j.outputs {
			if err == nil {
				err = output()
			}
		}
		// A view that was passed on would show the data of a later item.
		err = joinNew(err, closeAll(j.views))
		if err != nil {
			// The item may have been too large, and its buffers with it.
			err = joinNew(err, w.dropBuffers())
		}
	}()
	guard(&err, func() error { return fn(j) })
	return err
}

// wait ends the job, waits for its commands and returns the first failure.
func (j *Job) wait() error {
	r, w := j.run, j.worker
	j.worker = nil
	unreported := w.queue.Wait(r.drainCtx)
	if unreported != nil && r.drainCtx.Err() != nil {
		w.stuck = fmt.Errorf("commands are left to the graph: %w", unreported)
	}
	// The events know of a failure even if a wait for the whole graph took it.
	var first error
	for _, e := range j.events {
		first = cmp.Or(first, e.Err())
		e.Release()
	}
	if unreported != nil && errors.Is(first, port.ErrSpoiled) && !errors.Is(unreported, port.ErrSpoiled) {
		return unreported // what it was skipped for was submitted to the job's queue directly
	}
	return cmp.Or(first, unreported)
}

// joinNew joins two errors, unless one is nil or already holds the other.
func joinNew(a, b error) error {
	switch {
	case a == nil || errors.Is(b, a):
		return b
	case b == nil || errors.Is(a, b):
		return a
	}
	return errors.Join(a, b)
}
