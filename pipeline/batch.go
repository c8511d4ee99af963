package pipeline

import "time"

// Batch returns p with its items gathered into slices of up to size. A batch goes on when it is full, when its
// first item has waited for delay, or when no further item can come until it does: at the end of the source, or
// if [InFlight] allows no more. A delay of zero or less sets no time limit. While the next stage has
// no worker free, a batch that is due goes on filling, so batches grow with the load.
//
// The members of a batch stay in flight with it. If it fails, they all do. Unless batches are taken apart
// again, [SkipFailed] reports an item that failed earlier without waiting for the batch that is being gathered.
func Batch[T any](p *Pipeline[T], size int, delay time.Duration) *Pipeline[[]T] {
	var mistake error
	if size < 1 {
		mistake = invalidf("a batch cannot have a size of %d", size)
	}
	return extend(p, mistake, func(r *run, in *outlet[T]) (*outlet[[]T], error) {
		b := &batcher[T]{run: r, size: size, delay: delay, inbox: inbox[T]{ordered: !r.unordered}}
		b.out.section = r.newSection(in.section, times(size, in.section.weight))
		b.out.hooks, b.out.resume = in.hooks, b.offer
		in.section.reserve(size)
		in.connect(b.put)
		bounded := in.section.bounded()
		r.batchers, bounded.batchers = append(r.batchers, b), append(bounded.batchers, b)
		return &b.out, nil
	})
}

// A batcher is a call of Batch in one run. The run's lock guards it.
type batcher[T any] struct {
	run   *run
	size  int
	delay time.Duration
	inbox inbox[T]
	out   outlet[[]T]

	members []*item
	values  []T
	timer   *time.Timer
	due     bool
}

func (b *batcher[T]) put(p packet[T]) {
	for b.inbox.put(p); b.inbox.peek() != nil; {
		if p = b.inbox.take(); p.sound() && p.section.wanted(p.seq) {
			b.add(p)
		} else {
			b.bypass(p.item, p.failure)
		}
	}
}

func (b *batcher[T]) add(p packet[T]) {
	b.members, b.values = append(b.members, p.item), append(b.values, p.value)
	switch {
	case len(b.members) == b.size || b.run.failing:
		b.flush()
	case len(b.members) == 1 && b.delay > 0:
		var timer *time.Timer
		timer = time.AfterFunc(b.delay, func() {
			b.run.mu.Lock()
			defer b.run.mu.Unlock()
			if b.timer == timer {
				b.due = true
				b.offer()
			}
		})
		b.timer = timer
	}
}

func (b *batcher[T]) offer() {
	if b.due && !b.out.blocked() {
		b.flush()
	}
}

// flush sends on the batch that is being gathered, and reports whether there was one.
func (b *batcher[T]) flush() bool {
	if len(b.members) == 0 {
		return false
	}
	if b.timer != nil {
		b.timer.Stop()
	}
	batch := packet[[]T]{item: b.out.section.newItem(), value: b.values, made: true}
	batch.members, b.members, b.values, b.timer, b.due = b.members, nil, nil, nil, false
	b.out.emit(batch)
	return true
}

// bypass takes an item that joins no batch. It goes straight to where batches are taken apart. If they
// never are, a failure goes on as a batch by itself.
func (b *batcher[T]) bypass(it *item, f *failure) {
	switch s := b.out.section; {
	case len(s.unbatches) > 0:
		it.refs += len(s.unbatches) - 1
		for _, pass := range s.unbatches {
			pass(it, f)
		}
	case f != nil:
		alone := s.newItem()
		alone.members = []*item{it}
		b.out.pass(alone, f)
	default:
		b.run.release(it)
	}
}

// Unbatch undoes the last [Batch] before it, whatever stages have come since. Each slice must have one result for each
// member of its batch, in order, or else they fail. The items are then as they were: each has its own place, hook and
// failure, and can be joined with another branch. For any other number of results, use [Expand].
func Unbatch[T any](p *Pipeline[[]T]) *Pipeline[T] {
	return extend(p, nil, func(r *run, in *outlet[[]T]) (*outlet[T], error) {
		batches := in.section
		if batches.outer == nil {
			return nil, invalidf("Unbatch follows no Batch, or an Expand has come since: use Expand to take slices apart")
		}
		out := &outlet[T]{section: batches.outer, hooks: in.hooks}
		batches.unbatches = append(batches.unbatches, out.pass)
		in.connect(func(batch packet[[]T]) {
			if batch.sound() && len(batch.value) != len(batch.members) {
				err := invalidf("there are %d results for a batch of %d items", len(batch.value), len(batch.members))
				batch.failure = r.fail(batch.item, "unbatch", err)
			}
			for i, member := range batch.members {
				p := packet[T]{item: member, made: batch.sound(), failure: batch.failure}
				if member.refs++; p.made {
					p.value, batch.delivered = batch.value[i], true
				}
				out.emit(p)
			}
			r.release(batch.item)
		})
		return out, nil
	})
}
