package pipeline

import (
	"context"
	"iter"
	"time"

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
	return FromFunc(g, func(ctx context.Context, yield func(T) bool) error {
		return relay(ctx, items, yield)
	}, options...)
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
	p := &Pipeline[T]{plan: plan{graph: g}}
	p.plan.source = func(ctx context.Context, yield func(any) bool) error {
		return source(ctx, func(item T) bool { return yield(item) })
	}
	p.value = func(it *item) T {
		value, _ := it.source.(T) // fails only for a nil interface, which is the zero T
		return value
	}
	for _, o := range options {
		if o.apply != nil {
			o.apply(&p.plan)
		}
	}
	if source == nil {
		p.plan.err = invalidf("the source is nil")
	}
	return p
}

// relay passes an iterator's items to yield, in such a way that it can return
// when ctx ends even if the iterator is blocked.
func relay[T any](ctx context.Context, items iter.Seq[T], yield func(T) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	values, more := make(chan T), make(chan struct{})
	var err error // read only once values is closed
	go func() {
		defer close(values)
		guard(&err, func() error {
			for item := range items {
				if !send(ctx, values, item) || !send(ctx, more, struct{}{}) {
					break
				}
			}
			return nil
		})
	}()

	for {
		if item, ok := receive(ctx, values); !ok || !yield(item) {
			break
		}
		receive(ctx, more)
	}
	cancel()
	for timeout := time.After(grace); ; {
		select {
		case _, open := <-values:
			if !open {
				return err
			}
		case <-timeout:
			return nil
		}
	}
}
