package workload

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/queue"
)

const (
	ringLen     = 1024
	rippleSteps = 1000 // in a recording; even, so that a replay ends where the next starts
)

// ripple times replays of a chain of short kernels. They cannot be fused, since each
// item reads what its neighbours wrote in the step before.
func (r *runner) ripple(ctx context.Context) (_ Result, err error) {
	want, next := make([]uint32, ringLen), make([]uint32, ringLen)
	for i := range want {
		want[i] = uint32(element(i))
	}
	a, b := buffer.Clone(r.graph, want), buffer.New[uint32](r.graph, ringLen)
	recording, err := r.queue.Record(func(q *queue.Queue) (err error) {
		for i := 0; i < rippleSteps && err == nil; i += 2 {
			err = errors.Join(q.Submit(ripple(ringLen, a, b)), q.Submit(ripple(ringLen, b, a)))
		}
		return err
	})
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, recording.Close()) }()
	result, err := r.submissions(ctx, max(r.Tasks/rippleSteps, 1), rippleSteps, recording.Replay())
	if err != nil {
		return Result{}, err
	}
	for range (1 + repetitions) * result.Tasks {
		for i := range next {
			rippleAt(i, want, next)
		}
		want, next = next, want
	}
	got, err := a.Load(ctx)
	r.wrong = !slices.Equal(got, want)
	return result, err
}
