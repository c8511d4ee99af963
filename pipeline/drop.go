package pipeline

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/buffer"
)

// OnDrop returns p with a cleanup function for the values that p produces. If an item never reaches
// the caller, because a later stage filters it out or fails, or because the pipeline stops, release is
// called with the value that the item had at this point. It is called once, when no stage is using the
// item any more, on the goroutine that runs the pipeline. For the last item of an iterator that was
// left behind, it is called on that iterator's goroutine.
//
// A later OnDrop replaces the hook for the items that reach it, in a batch or not, and in any branch. So if a stage frees or
// changes what an item holds, follow it with a hook for what is left, or with nil. Once the function of [Expand] has given all
// that it makes of an item, that item counts as having given its result.
func OnDrop[T any](p *Pipeline[T], release func(T)) *Pipeline[T] {
	return extend(p, nil, func(_ *run, in *outlet[T]) (*outlet[T], error) {
		point := &dropPoint{replaces: in.hooks}
		out := &outlet[T]{section: in.section, hooks: append(slices.Clip(in.hooks), point)}
		in.connect(func(p packet[T]) {
			if value := p.value; p.made {
				if point.unhook(p.item); release != nil {
					p.drop = append(p.drop, dropHook{point, func() { release(value) }})
				}
			}
			out.emit(p)
		})
		return out, nil
	})
}

// A dropPoint is one call of OnDrop in one run.
type dropPoint struct{ replaces []*dropPoint }

func (point *dropPoint) unhook(it *item) {
	it.drop = slices.DeleteFunc(it.drop, func(h dropHook) bool { return slices.Contains(point.replaces, h.point) })
	for _, member := range it.members {
		point.unhook(member)
	}
}

type dropHook struct {
	point   *dropPoint
	release func()
}

// Carry returns a buffer of n zeros that belongs to the job's item, and not to the job. A stage can return it, and
// later stages can use it where it lies, with no trip to the host. It is closed when the item leaves the pipeline: after the
// caller has had its result, or it is dropped. That of a batch lasts as long as any member.
func Carry[T any](j *Job, n int) *buffer.Buffer[T] {
	if j.over() {
		return nil
	}
	b := buffer.New[T](j.worker.queue.Graph(), n)
	j.err = cmp.Or(j.err, b.Err())
	j.run.mu.Lock()
	defer j.run.mu.Unlock()
	j.item.carry(&carried{buffer: b})
	return b
}

// A carried buffer is closed after the last of its items.
type carried struct {
	buffer closer
	items  int
}

func (it *item) carry(c *carried) {
	it.carried, c.items = append(it.carried, c), c.items+1
	for _, member := range it.members {
		member.carry(c)
	}
}

// cleanUp runs the hooks of the items that have been dropped, closes the buffers of those that have left, and
// retires them. It lets go of the lock meanwhile.
func (r *run) cleanUp() {
	for len(r.litter) > 0 {
		it := r.litter[0]
		r.litter[0], r.litter = nil, r.litter[1:]
		r.cleanUpAfter(it)
	}
}

func (r *run) cleanUpAfter(it *item) {
	var err error
	defer func() {
		r.cleanupErr = cmp.Or(r.cleanupErr, err)
		r.retire(it)
	}()
	var buffers []closer
	for _, c := range it.carried {
		if c.items--; c.items == 0 {
			buffers = append(buffers, c.buffer)
		}
	}
	r.unlocked(func() {
		defer func() { err = joinNew(err, closeAll(buffers)) }()
		for _, hook := range it.drop {
			var panicked error
			guard(&panicked, func() error { hook.release(); return nil })
			err = cmp.Or(err, panicked)
		}
	})
}
