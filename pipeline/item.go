package pipeline

import "context"

// An item is one value of the source on its way through the stages. Until done
// is closed, it belongs to its own goroutine.
type item struct {
	run    *run
	index  int
	source any
	next   int // the stage that it reaches next
	err    *ItemError
	done   chan struct{}

	// For each stage that items enter in order, a channel that is closed once this
	// item has entered it, and the same of the item before.
	entered, ahead []chan struct{}
}

// newItem returns the item after previous, which is nil for the first.
func newItem(r *run, previous *item, source any) *item {
	it := &item{run: r, source: source, done: make(chan struct{}), entered: make([]chan struct{}, len(r.crews))}
	if previous != nil {
		it.index, it.ahead = previous.index+1, previous.entered
	}
	for i, c := range r.crews {
		if len(c.workers) == 1 || i == 0 {
			it.entered[i] = make(chan struct{})
		}
	}
	return it
}

// pass takes the item through its next stage, unless it has failed. Items get the
// first stage's workers in order, so that later ones cannot keep them all from the
// one that everything waits for.
func (it *item) pass(work func(*worker) error) {
	i, r := it.next, it.run
	it.next++
	if it.entered[i] != nil && it.ahead != nil {
		receive(r.ctx, it.ahead[i])
	}
	var w *worker
	ok := false
	if it.err == nil {
		w, ok = r.crews[i].borrow(r.ctx)
	}
	if it.entered[i] != nil {
		close(it.entered[i])
	}
	if it.err == nil {
		it.work(r.crews[i], w, ok, work)
	}
}

func (it *item) work(c *crew, w *worker, ok bool, work func(*worker) error) {
	r := it.run
	if ok {
		defer c.giveBack(w)
	}
	if !ok || int64(it.index) > r.last.Load() {
		// Nobody will see this error: the run ends before the item's turn.
		it.err = &ItemError{Err: context.Canceled}
		return
	}
	var err error
	began := w.meter.begin()
	defer func() {
		w.meter.end(began, err)
		if err == nil {
			return
		}
		c.notice(w, err)
		it.err = &ItemError{Index: it.index, Item: it.source, Stage: c.name, Err: err}
		if r.skip == nil {
			r.stopAfter(it.index)
		}
	}()
	guard(&err, func() error { return work(w) })
}

// finish announces the item. If a stage ended its goroutine, it first gives up
// its turn in the stages that remain.
func (it *item) finish() {
	for it.next < len(it.entered) {
		it.pass(nil)
	}
	close(it.done)
}
