// Package pipeline pushes a sequence of items through host and device stages.
//
// A pipeline starts at a source ([From], [FromChan] or [FromFunc]), grows by one
// stage with each call of [Host] or [Device], and runs when its results are asked
// for ([Pipeline.All] or [Pipeline.Run]). A bounded number of items are in flight
// at once, so one can be decoded while others are uploaded, computed on and
// downloaded. Results come in the order of the source.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/graph"
)

// A Pipeline describes a source and the stages after it, the last of which gives
// a T. It holds nothing between runs, and is safe for concurrent use. Mistakes
// made in building it are returned when it runs.
type Pipeline[T any] struct {
	plan plan
	// value takes an item through all the stages, on the calling goroutine.
	value  func(*item) T
	latest atomic.Pointer[meters]
}

// A plan is the part of a pipeline that does not depend on its types.
type plan struct {
	graph    *graph.Graph
	source   func(ctx context.Context, yield func(any) bool) error
	stages   []stage
	inFlight int
	skip     func(*ItemError)
	err      error
}

func (p *Pipeline[T]) planned() plan {
	if p == nil || p.value == nil {
		return plan{err: invalidf("the pipeline has no source")}
	}
	return p.plan
}

// An Option configures a whole pipeline. It is given with the source.
type Option struct{ apply func(*plan) }

// InFlight bounds the items that have left the source and have not yet been
// dealt with by the caller. The default, also used for n < 1, is one for each
// worker of each stage, and one more.
func InFlight(n int) Option { return Option{func(p *plan) { p.inFlight = n }} }

// SkipFailed makes the pipeline go on when an item fails. It calls report in the
// place of that item's result: in order, on the goroutine that runs the pipeline.
func SkipFailed(report func(*ItemError)) Option {
	return Option{func(p *plan) {
		if p.skip = report; report == nil {
			p.err = invalidf("the function given to SkipFailed is nil")
		}
	}}
}

// An ItemError is the failure of one item: an error or a panic in a stage's
// function, or in a command that it submitted. A panic is a [graph.ErrPanic].
type ItemError struct {
	Index int    // the item's place in the source, from 0
	Item  any    // the item as the source gave it
	Stage string // the stage in which it failed
	Err   error

	_ [0]func() // no unkeyed literals and no ==, so that any field can be added
}

func (e *ItemError) Error() string { return fmt.Sprintf("%s: item %d: %v", e.Stage, e.Index, e.Err) }

// Unwrap returns e.Err.
func (e *ItemError) Unwrap() error { return e.Err }

// All runs the pipeline and yields its results in the order of the source. Each
// loop over it is a new run.
//
// An error is the last thing yielded. It is the source's, or that of ctx, or an
// [*ItemError] for the earliest item that failed, after the results of all the
// items before that one.
//
// However the loop ends, the stages' context is cancelled, their functions and
// commands are waited for, and the pipeline's queues and buffers are closed. Only
// once ctx has ended is a command that takes another half second left to the
// graph, and the error then says so.
func (p *Pipeline[T]) All(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		more := true
		err := p.run(ctx, func(value T) bool {
			more = yield(value, nil)
			return more
		})
		if err != nil && more {
			yield(*new(T), err)
		}
	}
}

// Run is like [Pipeline.All] for a pipeline whose results are not needed. It
// blocks until the last item is through.
func (p *Pipeline[T]) Run(ctx context.Context) error {
	return p.run(ctx, func(T) bool { return true })
}

// A result is an item on its way out. Its value is set once the item is done.
type result[T any] struct {
	*item
	value T
}

func (p *Pipeline[T]) run(ctx context.Context, yield func(T) bool) (err error) {
	r, err := start(ctx, p.planned())
	if err != nil {
		return err
	}
	defer func() {
		if left := r.stop(); left != nil {
			err = errors.Join(err, left)
		}
	}()
	p.latest.Store(r.meters)

	results := make(chan *result[T], cap(r.window))
	r.feed(func(it *item) {
		res := &result[T]{item: it}
		r.launch(it, func() { res.value = p.value(it) })
		results <- res
	}, func() { close(results) })

	for {
		res, _ := receive(ctx, results)
		if res != nil {
			receive(ctx, res.done)
		}
		switch {
		case ctx.Err() != nil:
			return ended(ctx)
		case res == nil:
			return r.sourceErr
		case res.err == nil:
			if !r.deliver(func() bool { return yield(res.value) }) {
				return nil
			}
		case r.skip == nil:
			return res.err
		default:
			r.skip(res.err)
		}
		<-r.window
	}
}
