package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
)

// A crew is the workers of one stage in one run.
type crew struct {
	stage
	workers []*worker
	free    chan *worker

	mu   sync.Mutex
	lost map[device.Device]bool // never all of the stage's devices
}

// A worker is the leave to work on one item in a stage.
type worker struct {
	meter *meter

	// A worker of a device stage has a queue to itself, so that every failure
	// which that queue reports belongs to the worker's item.
	queue   *queue.Queue
	buffers []closer
}

// newCrew returns a stage's crew, which must be closed even after an error.
func newCrew(g *graph.Graph, s stage, meters []*meter) (*crew, error) {
	c := &crew{stage: s, free: make(chan *worker, s.workers*len(meters)), lost: map[device.Device]bool{}}
	for n := range s.workers {
		// Taking the devices in turn spreads even the first few items.
		for i, m := range meters {
			w := &worker{meter: m}
			if s.devices != nil {
				var err error
				name := fmt.Sprintf("%s %d", s.name, n*len(meters)+i)
				if w.queue, err = queue.New(g, s.devices[i], queue.Name(name)); err != nil {
					return c, err
				}
			}
			c.workers = append(c.workers, w)
			c.free <- w
		}
	}
	return c, nil
}

// borrow waits for a free worker, until ctx ends.
func (c *crew) borrow(ctx context.Context) (*worker, bool) {
	for {
		if w, ok := receive(ctx, c.free); !ok || !c.retired(w) {
			return w, ok
		}
	}
}

func (c *crew) giveBack(w *worker) { c.free <- w }

// notice retires w's device if err says that it is lost. Failing at once, it would
// otherwise be the first to be free for every item. The last device stays, to
// fail the items that remain.
func (c *crew) notice(w *worker, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.lost)+1 < len(c.devices) && errors.Is(err, device.ErrLost) {
		c.lost[w.queue.Device()] = true
	}
}

func (c *crew) retired(w *worker) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.lost) > 0 && c.lost[w.queue.Device()]
}

func (c *crew) close() error {
	var errs []error
	for _, w := range c.workers {
		errs = append(errs, w.dropBuffers(), w.queue.Close())
	}
	return errors.Join(errs...)
}
