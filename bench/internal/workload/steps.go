package workload

import (
	"cmp"
	"context"
	"errors"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/kernel/kmath"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

// A step is a command that computes out from in.
type step func(in, out *vector) queue.Group

var sevenSteps = [7]step{
	func(in, out *vector) queue.Group { return affine(in.Len(), 0.5, -200, in, out) },
	func(in, out *vector) queue.Group { return magnitude(in.Len(), in, out) },
	func(in, out *vector) queue.Group { return affine(in.Len(), 2, 1, in, out) },
	func(in, out *vector) queue.Group { return square(in.Len(), in, out) },
	func(in, out *vector) queue.Group { return affine(in.Len(), 0.25, -3, in, out) },
	func(in, out *vector) queue.Group { return clamp(in.Len(), 10, 80_000, in, out) },
	func(in, out *vector) queue.Group { return affine(in.Len(), 0.125, 5, in, out) },
}

// afterSevenSteps returns what they make of element i.
func afterSevenSteps(i int) float32 {
	x := 2*kmath.Abs(0.5*element(i)-200) + 1
	return 0.125*min(max(0.25*x*x-3, 10), 80_000) + 5
}

func byReducer(in, sum *vector) queue.Group { return addUp(in.Len(), in, sum) }
func bySum(in, sum *vector) queue.Group     { return reduction.Sum(in, sum) }

// steps returns the measurement of replays of seven steps from x to y, and a sum of y.
func steps(sum step) measurement {
	return func(r *runner, ctx context.Context) (_ Result, err error) {
		n := cmp.Or(r.elements, largeLen)
		x, y, total := buffer.New[float32](r.graph, n), buffer.New[float32](r.graph, n), buffer.New[float32](r.graph, 1)
		if err := r.queue.Submit(setElements(n, x)); err != nil {
			return Result{}, err
		}
		recording, err := r.queue.Record(func(q *queue.Queue) error {
			return errors.Join(submitSteps(q, sevenSteps[:], x, y), q.Submit(sum(y, total)))
		})
		if err != nil {
			return Result{}, err
		}
		defer func() { err = errors.Join(err, recording.Close()) }()
		result, err := r.submissions(ctx, r.Tasks, 1, recording.Replay())
		if err != nil {
			return Result{}, err
		}
		host, err := y.HostRead(ctx)
		if err != nil {
			return Result{}, err
		}
		defer host.Release()
		r.verify(host.Slice(), afterSevenSteps)
		deviation, err := relativeError(ctx, total, exactSum(host.Slice()))
		r.wrong = r.wrong || !(deviation <= 1e-3)
		return result, err
	}
}

// submitSteps leads from in to out, through buffers that nothing else can reach.
func submitSteps(q *queue.Queue, steps []step, in, out *vector) error {
	if len(steps) == 1 {
		return q.Submit(steps[0](in, out))
	}
	between := buffer.New[float32](q.Graph(), in.Len())
	return errors.Join(q.Submit(steps[0](in, between)), submitSteps(q, steps[1:], between, out), between.Close())
}
