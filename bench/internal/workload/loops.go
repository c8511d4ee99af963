package workload

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/example/forkjoin"
	"github.com/sluice/sluice/queue"
)

const gridWidth = 1 << 14 // of jacobi, without the border

// saxpy times an element-wise kernel on data that is already on the device.
func (r *runner) saxpy(ctx context.Context) (Result, error) {
	launches := (1 + repetitions) * r.Tasks
	if launches > 1<<14 {
		return Result{}, errors.New("the sum of so many tasks cannot be checked")
	}
	n := cmp.Or(r.elements, largeLen)
	x, y := buffer.New[float32](r.graph, n), buffer.New[float32](r.graph, n)
	if err := r.queue.Submit(setElements(n, x)); err != nil {
		return Result{}, err
	}
	result, err := r.submissions(ctx, r.Tasks, 1, saxpy(n, 0.5, x, y))
	if err != nil {
		return Result{}, err
	}
	return result, r.expect(ctx, y, func(i int) float32 { return 0.5 * float32(launches) * element(i) })
}

// jacobi times a five-point stencil on data that is already on the device.
func (r *runner) jacobi(ctx context.Context) (Result, error) {
	const pitch = gridWidth + 2
	height := cmp.Or(r.elements, largeLen) / gridWidth
	n := pitch * (height + 2)
	in, out := buffer.New[float32](r.graph, n), buffer.New[float32](r.graph, n)
	if err := r.queue.Submit(setElements(n, in)); err != nil {
		return Result{}, err
	}
	result, err := r.submissions(ctx, r.Tasks, 1, jacobi(gridWidth, height, pitch, in, out))
	if err != nil {
		return Result{}, err
	}
	return result, r.expect(ctx, out, func(i int) float32 {
		if x, y := i%pitch, i/pitch; x == 0 || x > gridWidth || y == 0 || y > height {
			return 0
		}
		return 0.25 * (element(i-1) + element(i+1) + element(i-pitch) + element(i+pitch))
	})
}

// expect notes if any element of b is not the one that want gives.
func (r *runner) expect(ctx context.Context, b *vector, want func(i int) float32) error {
	host, err := b.HostRead(ctx)
	if err != nil {
		return err
	}
	defer host.Release()
	r.verify(host.Slice(), want)
	return nil
}

// verify is expect for a slice. It uses every core, since it would otherwise take
// far longer than what is timed.
func (r *runner) verify(data []float32, want func(i int) float32) {
	wrong := make([]bool, runtime.GOMAXPROCS(0))
	forkjoin.For(len(wrong), len(data), func(share, lo, hi int) {
		for i := lo; i < hi; i++ {
			if data[i] != want(i) {
				wrong[share] = true
				return
			}
		}
	})
	r.wrong = r.wrong || slices.Contains(wrong, true)
}

// submissions times count submissions of some groups that stand for some tasks, and one
// wait for them all. A run that is not timed comes first.
func (r *runner) submissions(ctx context.Context, count, tasksEach int, groups ...queue.Group) (Result, error) {
	run := func() (sample, error) {
		return r.timeToWait(ctx, func() (err error) {
			for i := 0; i < count*len(groups) && err == nil; i++ {
				err = r.queue.Submit(groups[i%len(groups)])
			}
			return err
		})
	}
	if _, err := run(); err != nil {
		return Result{}, err
	}
	return repeat(count*tasksEach, run)
}
