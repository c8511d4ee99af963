// Package pipeline pushes a sequence of items through host and device stages.
//
// A pipeline starts at a source ([From], [FromChan] or [FromFunc]), grows by one
// stage with each call of [Host] or [Device], and runs when its results are asked
// for ([Pipeline.All] or [Pipeline.Run]). A bounded number of items are in flight
// at once, so one can be decoded while others are uploaded, computed on and
// downloaded. Results come in the order of the source, unless it is [Unordered].
//
// [Filter], [Expand], [Batch], [Unbatch] and [Join] give a pipeline other shapes than a line.
package pipeline

import (
	"cmp"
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
	settings settings
	// open sets up the last step for a run, and all before it. Call it through openIn.
	open   func(*run) (*outlet[T], error)
	latest atomic.Pointer[meters]
}

// settings are those of a whole pipeline.
type settings struct {
	graph     *graph.Graph
	inFlight  int
	skip      func(*ItemError)
	unordered bool
	iterates  bool // its source cannot be interrupted
	err       error
}

// mistake returns the first that was made in building p.
func (p *Pipeline[T]) mistake() error {
	if p == nil || p.open == nil {
		return invalidf("the pipeline has no source")
	}
	return p.settings.err
}

// extend returns p followed by a step, or a pipeline that fails with a mistake.
func extend[In, Out any](p *Pipeline[In], mistake error, open func(*run, *outlet[In]) (*outlet[Out], error)) *Pipeline[Out] {
	next := &Pipeline[Out]{open: func(r *run) (*outlet[Out], error) {
		in, err := p.openIn(r)
		if err != nil {
			return nil, err
		}
		return open(r, in)
	}}
	if p != nil {
		next.settings = p.settings
	}
	next.settings.err = cmp.Or(p.mistake(), mistake)
	return next
}

// openIn returns p's outlet in a run. Branches share that of their trunk.
func (p *Pipeline[T]) openIn(r *run) (*outlet[T], error) {
	if out, ok := r.outlets[p]; ok {
		return out.(*outlet[T]), nil
	}
	out, err := p.open(r)
	r.outlets[p] = out
	return out, err
}

// An Option configures a whole pipeline. It is given with the source.
type Option struct{ apply func(*settings) }

// InFlight bounds the items that have left the source and have not yet been
// dealt with by the caller. The default, also used for n < 1, is one for each
// worker of each stage, and one more; behind a [Batch], it is a whole batch for each.
// The items that an [Expand] makes are bounded in the same way, by themselves.
func InFlight(n int) Option { return Option{func(p *settings) { p.inFlight = n }} }

// Unordered lets results and failures come as soon as they are ready, so that a slow item holds up no other.
// [Batch] and [Expand] then take items as they come too. A stage with one worker still takes them in order.
func Unordered() Option { return Option{func(p *settings) { p.unordered = true }} }

// SkipFailed makes the pipeline go on when an item fails. It calls report in the
// place of that item's result: in order, on the goroutine that runs the pipeline.
//
// An item whose command is skipped for a failure outside the item still ends the pipeline. That happens when
// items write to a buffer that they share, and one has spoiled it for the rest.
func SkipFailed(report func(*ItemError)) Option {
	return Option{func(p *settings) {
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

// All runs the pipeline and yields its results in the order of the source, unless it is [Unordered].
// Each loop over it is a new run.
//
// An error is the last thing yielded. It is the source's, or that of ctx, or an [*ItemError]. If
// results are in order, that is for the earliest item that failed, and comes after the results of all
// the items before that one.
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

func (p *Pipeline[T]) run(ctx context.Context, yield func(T) bool) error {
	if err := p.mistake(); err != nil {
		return err
	}
	if ctx == nil {
		return invalidf("the context is nil")
	}
	r := newRun(ctx, p.settings)
	out, err := p.openIn(r)
	if err != nil {
		return errors.Join(err, r.close())
	}
	p.latest.Store(r.meters)
	return consume(ctx, r, out, yield)
}
