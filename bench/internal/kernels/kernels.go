// Package kernels times generated kernels against the same ones written by hand,
// in Go for the host and in OpenCL C for other devices.
package kernels

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/sluice/sluice/bench/internal/stats"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/example/sparse"
	"github.com/sluice/sluice/queue"
)

const (
	rounds   = 9
	launches = 10 // in a round
)

// A Row compares the two forms of one kernel. Times are medians, for one launch.
type Row struct {
	Kernel      string  `json:"kernel"`
	Device      string  `json:"device"`
	Items       int     `json:"items"`
	HandNs      float64 `json:"hand_ns"`
	GeneratedNs float64 `json:"generated_ns"`
	// Ratio is the generated kernel's speed over that of the other.
	Ratio float64 `json:"ratio"`
}

type vector = buffer.Buffer[float32]

// A pair is the two forms of a kernel, on the same input.
type pair struct {
	items, outputs  int
	hand, generated func(out *vector) queue.Group
}

var pairs = []struct {
	name string
	make func(g *graph.Graph, side int) (pair, error)
}{{"saxpy", saxpyPair}, {"spmv", spmvPair}, {"stencil", stencilPair}}

func saxpyPair(g *graph.Graph, side int) (pair, error) {
	n := side * side
	x := random(g, n)
	return pair{
		items: n, outputs: n,
		hand:      func(y *vector) queue.Group { return handSaxpy(n, 0.5, x, y) },
		generated: func(y *vector) queue.Group { return generatedSaxpy(n, 0.5, x, y) },
	}, nil
}

// spmvPair has about as many non-zeros as the others have items. Its rows, like
// theirs, are a multiple of the work-group, so the C needs no guard.
func spmvPair(g *graph.Graph, side int) (pair, error) {
	a, err := sparse.Poisson(8 * max(int(math.Cbrt(float64(side*side/7)))/8, 1))
	if err != nil {
		return pair{}, err
	}
	n, starts, columns := a.Rows(), buffer.From(g, a.Starts), buffer.From(g, a.Columns)
	values, x := random(g, len(a.Values)), random(g, n)
	return pair{
		items: n, outputs: n,
		hand:      func(y *vector) queue.Group { return handSpmv(n, starts, columns, values, x, y) },
		generated: func(y *vector) queue.Group { return generatedSpmv(n, starts, columns, values, x, y) },
	}, nil
}

func stencilPair(g *graph.Graph, side int) (pair, error) {
	pitch := side + 2
	in := random(g, pitch*pitch)
	return pair{
		items: side * side, outputs: in.Len(),
		hand:      func(out *vector) queue.Group { return handStencil(side, side, pitch, in, out) },
		generated: func(out *vector) queue.Group { return generatedStencil(side, side, pitch, in, out) },
	}, nil
}

func random(g *graph.Graph, n int) *vector {
	source, data := rand.New(rand.NewPCG(1, uint64(n))), make([]float32, n)
	for i := range data {
		data[i] = source.Float32()
	}
	return buffer.From(g, data)
}

// Run compares each kernel on about side×side elements. It is an error if the
// two forms disagree.
func Run(ctx context.Context, d device.Device, side int) ([]Row, error) {
	var rows []Row
	for _, kernel := range pairs {
		g := graph.New()
		var row Row
		p, err := kernel.make(g, side)
		if err == nil {
			row, err = p.measure(ctx, g, d)
		}
		if err = errors.Join(err, g.Close()); err != nil {
			return nil, fmt.Errorf("%s: %w", kernel.name, err)
		}
		row.Kernel, row.Device = kernel.name, d.String()
		rows = append(rows, row)
	}
	return rows, nil
}

func (p pair) measure(ctx context.Context, g *graph.Graph, d device.Device) (Row, error) {
	q, err := queue.New(g, d)
	if err != nil {
		return Row{}, err
	}
	if err := p.check(ctx, q); err != nil {
		return Row{}, err
	}
	// The forms take turns on the same memory. The first round is a warm-up.
	out := buffer.New[float32](g, p.outputs)
	var ns [2][]float64
	for range 1 + rounds {
		for i, group := range []queue.Group{p.hand(out), p.generated(out)} {
			start := time.Now()
			for range launches {
				err = errors.Join(err, q.Submit(group))
			}
			if err = errors.Join(err, q.Wait(ctx)); err != nil {
				return Row{}, err
			}
			ns[i] = append(ns[i], float64(time.Since(start))/launches)
		}
	}
	hand, generated := stats.Median(ns[0][1:]), stats.Median(ns[1][1:])
	return Row{Items: p.items, HandNs: hand, GeneratedNs: generated, Ratio: stats.Round(hand/generated, 3)}, nil
}

// check runs each form once and compares their outputs, allowing for a compiler
// that fuses a multiplication with an addition.
func (p pair) check(ctx context.Context, q *queue.Queue) error {
	var outputs [2][]float32
	for i, form := range []func(*vector) queue.Group{p.hand, p.generated} {
		out := buffer.New[float32](q.Graph(), p.outputs)
		err := q.Submit(form(out))
		if err == nil {
			outputs[i], err = out.Load(ctx)
		}
		if err = errors.Join(err, out.Close()); err != nil {
			return err
		}
	}
	for i, want := range outputs[0] {
		if got := outputs[1][i]; !(math.Abs(float64(got-want)) <= 1e-5) {
			return fmt.Errorf("element %d is %g from the generated kernel, and %g from the other", i, got, want)
		}
	}
	return nil
}
