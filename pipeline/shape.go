package pipeline

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Filter returns p followed by a host stage that keeps only the items for which keep returns true.
func Filter[T any](p *Pipeline[T], name string, keep func(context.Context, T) (bool, error), options ...StageOption) *Pipeline[T] {
	s, mistake := newHostStage(name, keep == nil, options)
	return addStage(p, s, mistake, func(t *task[T, T]) (err error) {
		t.out.value = t.in
		t.out.made, err = keep(t.run.ctx, t.in)
		return err
	})
}

// Join merges two branches of a pipeline with a host stage, which calls fn with the results of a and b
// for the same item. To make branches, add stages to the same pipeline twice. Each branch gets every
// item, and they run concurrently, so neither may change data that they share. A branch may filter, or
// batch and unbatch. An item that is filtered out or fails in one branch does so in both.
//
// Both branches must come from the same source, and through the same calls of [Expand] and of a [Batch]
// that has not been undone.
func Join[A, B, Out any](a *Pipeline[A], b *Pipeline[B], name string, fn func(context.Context, A, B) (Out, error), options ...StageOption) *Pipeline[Out] {
	type pair struct {
		a A
		b B
	}
	pairs := extend(a, b.mistake(), func(r *run, left *outlet[A]) (*outlet[pair], error) {
		right, err := b.openIn(r)
		if err == nil && right.section != left.section {
			err = invalidf("stage %q joins branches that do not have the same items: one has an Expand, or a Batch with no Unbatch", name)
		}
		if err != nil {
			return nil, err
		}
		out := &outlet[pair]{section: left.section, hooks: slices.Concat(left.hooks, right.hooks)}
		halves := map[*item]packet[pair]{}
		meet := func(it *item, made bool, f *failure, set func(*pair)) {
			p, second := halves[it]
			p.item, p.made, p.failure = it, made && (p.made || !second), p.failure.and(f)
			if set(&p.value); !second {
				halves[it] = p
				return
			}
			delete(halves, it)
			r.release(it)
			out.emit(p)
		}
		left.connect(func(p packet[A]) { meet(p.item, p.made, p.failure, func(both *pair) { both.a = p.value }) })
		right.connect(func(p packet[B]) { meet(p.item, p.made, p.failure, func(both *pair) { both.b = p.value }) })
		return out, nil
	})
	s, mistake := newHostStage(name, fn == nil, options)
	return addStage(pairs, s, mistake, func(t *task[pair, Out]) (err error) {
		t.out.value, err = fn(t.run.ctx, t.in.a, t.in.b)
		t.out.made = err == nil
		return err
	})
}

// Expand returns p followed by a stage that makes any number of items of each. The function passes them to yield one at a
// time, which waits while [InFlight] of them are in flight, and it must return when yield returns false. It
// is called for one item after another. If it fails, the failure comes after the items that it has given.
func Expand[In, Out any](p *Pipeline[In], name string, fn func(ctx context.Context, item In, yield func(Out) bool) error) *Pipeline[Out] {
	var mistake error
	if fn == nil {
		mistake = invalidf("the function of stage %q is nil", name)
	}
	return extend(p, mistake, func(r *run, in *outlet[In]) (*outlet[Out], error) {
		e := &expander[In, Out]{run: r, fn: fn, meter: r.meters.add(name, 1, 0)[0], inbox: inbox[In]{ordered: !r.unordered}}
		e.out.section = r.newSection(nil, 1)
		in.section.reserve(1)
		in.connect(e.put)
		return &e.out, nil
	})
}

// An expander is a call of Expand in one run. The run's lock guards it.
type expander[In, Out any] struct {
	run     *run
	fn      func(context.Context, In, func(Out) bool) error
	meter   *meter
	inbox   inbox[In]
	out     outlet[Out]
	working bool
}

func (e *expander[In, Out]) put(p packet[In]) {
	e.inbox.put(p)
	e.dispatch()
}

func (e *expander[In, Out]) dispatch() {
	for r := e.run; !e.working && e.inbox.peek() != nil; {
		p := e.inbox.take()
		if r.stopped || p.failure == nil && (!p.made || !p.section.wanted(p.seq)) {
			r.release(p.item)
			continue
		}
		e.working = true
		p.section.begin()
		r.workers.Go(func() { e.expand(p) })
	}
}

func (e *expander[In, Out]) expand(p packet[In]) {
	r, s := e.run, e.out.section
	child := func() *item {
		it := s.newItem()
		it.parent, p.refs = p.item, p.refs+1
		return it
	}
	var err error
	var busy time.Duration
	r.mu.Lock()
	defer r.mu.Unlock()
	more, began := s.awaitRoom(), now()
	defer func() {
		if p.failure == nil {
			e.meter.add(busy+now()-began, err)
		}
		switch {
		case !more:
		case p.failure != nil || err != nil:
			it := child()
			e.out.pass(it, cmp.Or(p.failure, r.fail(it, e.meter.name, err)))
		default:
			p.deliver()
		}
		if more, e.working = false, false; p.refs > 1 {
			p.dissolve()
		}
		from := p.section
		r.release(p.item)
		e.dispatch()
		from.end()
	}()
	if !more || p.failure != nil {
		return
	}
	yield := func(value Out) bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		if more {
			busy += now() - began
			e.out.emit(packet[Out]{item: child(), value: value, made: true})
			more, began = s.awaitRoom(), now()
		}
		return more
	}
	r.unlocked(func() { guard(&err, func() error { return e.fn(r.ctx, p.value, yield) }) })
}
