// Package solver is the conjugate gradient method with a Jacobi preconditioner,
// written once for every device. It is part of an example, and not of Sluice's API.
package solver

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/queue"
)

// batch is the number of iterations in a recording. The host looks at the state
// once for each, so more would save waits and add idle iterations at the end.
const batch = 16

// Solve runs the iteration on a queue's device, and blocks until it stops or ctx
// ends. If report is not nil, it is called after every few iterations.
func (p *Problem) Solve(ctx context.Context, q *queue.Queue, report func(Progress)) (_ Solution, err error) {
	w := p.newWorkspace(q)
	defer func() { err = errors.Join(err, w.close()) }()
	if err := errors.Join(q.Submit(buffer.Fill(w.r, 1)), q.Submit(buffer.Copy(w.p, w.scale))); err != nil {
		return Solution{}, err
	}
	recording, err := q.Record(w.iterate)
	if err != nil {
		return Solution{}, err
	}
	defer func() { err = errors.Join(err, recording.Close()) }()

	var s state
	for s.Status == running {
		if err := errors.Join(ctx.Err(), q.Submit(recording.Replay())); err != nil {
			return Solution{}, err
		}
		loaded, err := w.state.Load(ctx)
		if err != nil {
			return Solution{}, err
		}
		if s = loaded[0]; report != nil {
			report(p.progress(s))
		}
	}
	if err := p.failure(s); err != nil {
		return Solution{}, err
	}
	x, err := w.x.Load(ctx)
	return Solution{X: x, Progress: p.progress(s)}, err
}

// A workspace is the buffers of one solution.
type workspace struct {
	starts, columns *buffer.Buffer[int32]
	values, scale   *buffer.Buffer[float64]
	x, r, p, q      *buffer.Buffer[float64]

	state             *buffer.Buffer[state]
	curvature, rr, rz *buffer.Buffer[float64]
}

func (p *Problem) newWorkspace(q *queue.Queue) *workspace {
	g, n := q.Graph(), p.a.Rows()
	return &workspace{
		starts:  buffer.From(g, p.a.Starts, buffer.Name("starts")),
		columns: buffer.From(g, p.a.Columns, buffer.Name("columns")),
		values:  buffer.From(g, p.a.Values, buffer.Name("values")),
		scale:   buffer.From(g, p.scale, buffer.Name("scale")),

		x: buffer.New[float64](g, n, buffer.Name("x")),
		r: buffer.New[float64](g, n, buffer.Name("r")),
		p: buffer.New[float64](g, n, buffer.Name("p")),
		q: buffer.New[float64](g, n, buffer.Name("q")),

		state:     buffer.Clone(g, []state{p.start()}, buffer.Name("state")),
		curvature: buffer.New[float64](g, 1, buffer.Name("curvature")),
		rr:        buffer.New[float64](g, 1, buffer.Name("r·r")),
		rz:        buffer.New[float64](g, 1, buffer.Name("r·z")),
	}
}

// iterate submits a batch of iterations. Their order follows from the kernels'
// parameters.
func (w *workspace) iterate(q *queue.Queue) error {
	n := w.x.Len()
	iteration := []queue.Group{
		multiplyGroup(n, w.state, w.starts, w.columns, w.values, w.p, w.q, w.curvature),
		descendGroup(n, w.state, w.curvature, w.scale, w.p, w.q, w.x, w.r, w.rr, w.rz),
		decideGroup(w.state, w.curvature, w.rr, w.rz),
		turnGroup(n, w.state, w.scale, w.r, w.p),
	}
	for _, group := range slices.Repeat(iteration, batch) {
		if err := q.Submit(group); err != nil {
			return err
		}
	}
	return nil
}

func (w *workspace) close() error {
	return errors.Join(
		w.starts.Close(), w.columns.Close(), w.values.Close(), w.scale.Close(),
		w.x.Close(), w.r.Close(), w.p.Close(), w.q.Close(),
		w.state.Close(), w.curvature.Close(), w.rr.Close(), w.rz.Close(),
	)
}
