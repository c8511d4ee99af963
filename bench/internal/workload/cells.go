package workload

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/queue"
)

// A submitter submits all of a job's tasks.
type submitter func(ctx context.Context, q *queue.Queue, j *job, cells []*cell) error

// cells returns the measurement of a job on cells, after a warm-up a tenth as long.
func cells(s shape, submit submitter) measurement {
	return func(r *runner, ctx context.Context) (Result, error) {
		j := newJob(s, r.Tasks, stencilWidth, 0)
		if _, err := r.runJob(ctx, newJob(s, j.tasks/10, stencilWidth, 0), submit); err != nil {
			return Result{}, err
		}
		return repeat(j.tasks, func() (sample, error) { return r.runJob(ctx, j, submit) })
	}
}

// runJob runs a job once, and compares every cell with a sequential run.
func (r *runner) runJob(ctx context.Context, j job, submit submitter) (s sample, err error) {
	data := j.initial()
	cells := make([]*cell, j.cells)
	for c := range cells {
		cells[c] = buffer.From(r.graph, data[c*pad:][:1])
		if err := r.queue.Submit(place(cells[c])); err != nil {
			return s, err
		}
	}
	if r.Replay {
		s, err = r.timeReplay(ctx, j, cells)
	} else {
		s, err = r.timeToWait(ctx, func() error { return submit(ctx, r.queue, &j, cells) })
	}
	for _, c := range cells {
		err = errors.Join(err, c.Close())
	}
	r.wrong = r.wrong || !slices.Equal(data, j.final())
	return s, err
}

// timeToWait times submit and a wait for what it submitted, from an idle queue.
func (r *runner) timeToWait(ctx context.Context, submit func() error) (sample, error) {
	if err := r.queue.Wait(ctx); err != nil {
		return sample{}, err
	}
	return timed(func() error {
		if err := submit(); err != nil {
			return err
		}
		return r.queue.Wait(ctx)
	})
}

// timeReplay records the job, replays it once, restores the cells and times the
// second replay. A round trip is a replay of one task, and a wait.
func (r *runner) timeReplay(ctx context.Context, j job, cells []*cell) (_ sample, err error) {
	replays := 1
	if j.shape == roundtrip {
		replays, j = j.tasks, newJob(chain, 1, 0, 0)
	}
	recording, err := r.queue.Record(func(q *queue.Queue) error { return eager(ctx, q, &j, cells) })
	if err != nil {
		return sample{}, err
	}
	defer func() { err = errors.Join(err, recording.Close()) }()
	if err := r.queue.Submit(recording.Replay()); err != nil {
		return sample{}, err
	}
	for i, c := range cells {
		if err := r.queue.Submit(buffer.Fill(c, int64(i+1))); err != nil {
			return sample{}, err
		}
	}
	return r.timeToWait(ctx, func() error {
		err := r.queue.Submit(recording.Replay())
		for i := 1; i < replays && err == nil; i++ {
			if err = r.queue.Wait(ctx); err == nil {
				err = r.queue.Submit(recording.Replay())
			}
		}
		return err
	})
}

func eager(ctx context.Context, q *queue.Queue, j *job, cells []*cell) (err error) {
	for i := 0; i < j.tasks && err == nil; i++ {
		switch t := j.task(i); t.op {
		case opInc:
			err = q.Submit(inc(cells[t.out]))
		case opAdd:
			err = q.Submit(add(cells[t.out], cells[0]))
		case opMix:
			err = q.Submit(mix3(cells[t.out], cells[t.left], cells[t.mid], cells[t.right], j.spin))
		}
		if j.shape == roundtrip && err == nil {
			err = q.Wait(ctx)
		}
	}
	return err
}

// The other submitters take jobs whose tasks only increment.

func withEvents(_ context.Context, q *queue.Queue, j *job, cells []*cell) error {
	for i := range j.tasks {
		e, err := q.SubmitEvent(inc(cells[j.task(i).out]))
		if err != nil {
			return err
		}
		e.Release()
	}
	return nil
}

func asHostTasks(_ context.Context, q *queue.Queue, j *job, cells []*cell) (err error) {
	for i := 0; i < j.tasks && err == nil; i++ {
		err = q.Submit(func(h *queue.Handler) {
			out := cells[j.task(i).out].ReadWrite(h)
			h.HostTask(func(context.Context) error {
				out.Slice()[0]++
				return nil
			})
		})
	}
	return err
}

// onGoroutines is the peer of asHostTasks. Each task gets a goroutine, and a channel that tells
// the next one when to go. It runs no further ahead than a graph would let it.
func onGoroutines(ctx context.Context, _ *queue.Queue, j *job, cells []*cell) error {
	const window = 1024
	counter, err := cells[0].HostReadWrite(ctx)
	if err != nil {
		return err
	}
	defer counter.Release()
	count, last := &counter.Slice()[0], make(chan struct{})
	close(last)
	for i := range j.tasks {
		before, done := last, make(chan struct{})
		go func() {
			<-before
			*count++
			close(done)
		}()
		if last = done; i%window == window-1 {
			<-last
		}
	}
	<-last
	return nil
}

// concurrently gives each goroutine every eighth task, and so cells of its own.
func concurrently(_ context.Context, q *queue.Queue, j *job, cells []*cell) error {
	const goroutines = 8
	var group errgroup.Group
	for first := range goroutines {
		group.Go(func() (err error) {
			for i := first; i < j.tasks && err == nil; i += goroutines {
				err = q.Submit(inc(cells[j.task(i).out]))
			}
			return err
		})
	}
	return group.Wait()
}
