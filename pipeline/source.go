package pipeline

import (
	"context"
	"iter"

	"github.com/sluice/sluice/graph"
)

// From returns a pipeline of the items of an iterator, whose device stages will
// work in g. The iterator runs on another goroutine, and is asked for an item
// only when there is room for one.
//
// Nothing can interrupt an iterator. If one is blocked when the pipeline stops, it
// is waited for half a second and then left behind, to end when it next yields.
// Use [FromFunc] or [FromChan] for a source that can block.
func From[T any](g *graph.Graph, items iter.Seq[T], options ...Option) *Pipeline[T] {
	if items == nil {
		return FromFunc[T](g, nil)
	}
	p := FromFunc(g, func(_ context.Context, yield func(T) bool) error {
		items(yield)
		return nil
	}, options...)
	p.settings.iterates = true
	return p
}

// FromChan is like [From] for the items received from a channel until it is
// closed. A pipeline that stops early does not drain the channel.
func FromChan[T any](g *graph.Graph, items <-chan T, options ...Option) *Pipeline[T] {
	if items == nil {
		return FromFunc[T](g, nil)
	}
	return FromFunc(g, func(ctx context.Context, yield func(T) bool) error {
		for {
			if item, ok := receive(ctx, items); !ok || !yield(item) {
				return nil
			}
		}
	}, options...)
}

// FromFunc is like [From] for a source that can block or fail. The function passes
// items to yield one at a time, and must return when yield returns false or ctx
// ends. Its error ends the pipeline after the items that it has given, even with
// [SkipFailed].
func FromFunc[T any](g *graph.Graph, source func(ctx context.Context, yield func(T) bool) error, options ...Option) *Pipeline[T] {
	p := &Pipeline[T]{settings: settings{graph: g}}
	p.open = func(r *run) (*outlet[T], error) {
		if r.feed != nil {
			return nil, invalidf("a pipeline has one source, and so only its own branches can be joined")
		}
		out := &outlet[T]{section: r.newSection(nil, 1)}
		r.feed = func() { feed(r, source, out) }
		return out, nil
	}
	for _, o := range options {
		if o.apply != nil {
			o.apply(&p.settings)
		}
	}
	if source == nil {
		p.settings.err = invalidf("the source is nil")
	}
	return p
}

// feed runs a source. It waits for room before it asks for each item, so that one that it is given always goes in.
func feed[T any](r *run, source func(context.Context, func(T) bool) error, out *outlet[T]) {
	s := out.section
	var err error
	r.mu.Lock()
	defer r.mu.Unlock()
	more, began := s.awaitRoom(), now()
	defer func() {
		more, r.feeding, r.sourceErr = false, false, err
		r.busy--
		r.changed.Signal()
	}()
	if !more {
		return
	}
	yield := func(value T) bool {
		at, boxed := now(), any(value)
		r.mu.Lock()
		defer r.mu.Unlock()
		if !more {
			return false
		}
		r.meters.source.add(at-began, nil)
		it := s.newItem()
		it.source = boxed
		if out.emit(packet[T]{item: it, value: value, made: true}); r.over {
			r.cleanUp()
		}
		waits := s.items >= s.limit
		if more, began = !r.failing && s.awaitRoom() && !r.failing, at; waits {
			began = now()
		}
		return more
	}
	r.unlocked(func() { guard(&err, func() error { return source(r.sourceCtx, yield) }) })
}
