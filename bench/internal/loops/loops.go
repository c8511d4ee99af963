// Package loops times Go kernels on the host beside the same loops in C with OpenMP, on
// plain goroutines, and in gonum.
package loops

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/sluice/sluice/bench/internal/stats"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/example/forkjoin"
	"github.com/sluice/sluice/queue"
)

// A Row compares one kernel with its peer. Times are medians, for one launch and the wait for it.
type Row struct {
	Kernel   string  `json:"kernel"`
	Peer     string  `json:"peer"`
	Ns       float64 `json:"ns"`
	PeerNs   float64 `json:"peer_ns"`
	Ratio    float64 `json:"ratio"`
	Target   float64 `json:"target"`
	Compiled float64 `json:"compile_ns"` // how much longer the first launch took than the second
}

// A Kernel is one of the comparisons.
type Kernel struct {
	Name, Peer string
	Target     float64
	// build makes the work for a square of elements with some side.
	build func(g *graph.Graph, side int) work
}

// The peers.
const (
	OpenMP     = "C and OpenMP"
	Goroutines = "goroutines"
	Gonum      = "gonum"
)

// Side is that of the square of elements that the targets are for.
const Side = 1024

// work is a kernel's command, and the same computation in its peer.
type work struct {
	command   queue.Group
	result    func(context.Context) ([]float64, error)
	tolerance float64 // relative to the largest element of the result

	peer     func()           // in Go
	expected func() []float64 // what peer has computed
	inputs   [][]float32      // or else for the C program
}

// A Config says how much to measure.
type Config struct {
	Side, Rounds int
	Round        time.Duration // the least that a round lasts
	C            *CProgram     // or nil, to measure Sluice alone where that is the peer
}

// Measure times the kernel and its peer in turn. It is an error if their results differ.
func (k Kernel) Measure(ctx context.Context, config Config) (row Row, err error) {
	g := graph.New()
	defer func() { err = errors.Join(err, g.Close()) }()
	q, err := queue.New(g, device.Host())
	if err != nil {
		return row, err
	}
	launcher := func(w work) func() {
		return func() { err = errors.Join(err, q.Submit(w.command), q.Wait(ctx)) }
	}
	const small = 64 // so that compiling stands out
	first := launcher(k.build(g, small))
	runtime.GC() // of what the kernel before has left
	row = Row{Kernel: k.Name, Peer: k.Peer, Target: k.Target, Compiled: median(first, 0) - median(first, 0)}

	w := k.build(g, config.Side)
	var own, peer []float64
	var want []float64
	for range config.Rounds {
		if own = append(own, median(launcher(w), config.Round)); err != nil {
			return row, err
		}
		switch {
		case w.peer != nil:
			peer, want = append(peer, median(w.peer, config.Round)), w.expected()
		case config.C != nil:
			var ns float64
			if ns, want, err = config.C.run(ctx, k.Name, config, w.inputs); err != nil {
				return row, err
			}
			peer = append(peer, ns)
		}
	}
	if row.Ns = stats.Median(own); peer == nil {
		return row, nil
	}
	row.PeerNs = stats.Median(peer)
	row.Ratio = stats.Round(row.Ns/row.PeerNs, 3)
	return row, w.check(ctx, want)
}

// median returns the time of a call, out of as many as fill a duration, and at least one.
func median(call func(), least time.Duration) float64 {
	var ns []float64
	for began := time.Now(); ns == nil || time.Since(began) < least; {
		start := time.Now()
		call()
		ns = append(ns, float64(time.Since(start)))
	}
	return stats.Median(ns)
}

func (w work) check(ctx context.Context, want []float64) error {
	got, err := w.result(ctx)
	if err != nil {
		return err
	}
	if len(got) != len(want) {
		return fmt.Errorf("the kernel gives %d results, and its peer %d", len(got), len(want))
	}
	var largest float64
	for _, x := range want {
		largest = max(largest, math.Abs(x))
	}
	for i := range got {
		if !(math.Abs(got[i]-want[i]) <= w.tolerance*largest) {
			return fmt.Errorf("result %d is %g, and its peer's is %g", i, got[i], want[i])
		}
	}
	return nil
}

type number interface {
	uint8 | int32 | uint32 | float32 | float64
}

func widen[T number](s []T) []float64 {
	wide := make([]float64, len(s))
	for i, x := range s {
		wide[i] = float64(x)
	}
	return wide
}

func resultIn[T number](b *buffer.Buffer[T]) func(context.Context) ([]float64, error) {
	return func(ctx context.Context) ([]float64, error) {
		s, err := b.Load(ctx)
		return widen(s), err
	}
}

// random returns n numbers from 0 up to a limit.
func random[T number](seed uint64, n int, limit float64) []T {
	source, s := rand.New(rand.NewPCG(seed, 1)), make([]T, n)
	for i := range s {
		s[i] = T(float64(source.Uint32()>>8) * 0x1p-24 * limit)
	}
	return s
}

// parallel gives a goroutine on each core an equal share of n items, and waits for them.
func parallel(n int, do func(lo, hi int)) {
	forkjoin.For(runtime.GOMAXPROCS(0), n, func(_, lo, hi int) { do(lo, hi) })
}

// Kernels lists the comparisons.
var Kernels = []Kernel{
	{"axpy", OpenMP, 1.1, axpyWork},
	{"stencil", OpenMP, 1.1, stencilWork},
	{"polynomial", OpenMP, 1, mapWork(newPolynomial)},
	{"newton", OpenMP, 1, mapWork(newNewton)},
	{"exp", OpenMP, 1, mapWork(newGaussian)},
	{"sin", OpenMP, 1, mapWork(newWave)},
	{"exp-float64", OpenMP, 1, mapWork(newSoftplus)},
	{"dot", OpenMP, 1.1, dotWork},
	{"sum", OpenMP, 1.1, sumWork},
	{"histogram-256", OpenMP, 1.25, histogramWork(256)},
	{"histogram-65536", OpenMP, 1.25, histogramWork(65536)},
	{"n-body", Goroutines, 0.5, bodiesWork},
	{"monte-carlo", Goroutines, 0.5, optionWork},
	{"softmax", Goroutines, 0.5, softmaxWork},
	{"sparse", Goroutines, 1.1, sparseWork},
	{"mandelbrot", Goroutines, 1.1, mandelbrotWork},
	{"transpose", Goroutines, 1.1, transposeWork},
	{"search", Goroutines, 1.1, searchWork},
	{"luma", Goroutines, 1.1, lumaWork},
	{"collatz", Goroutines, 1.1, collatzWork},
	{"row-sums", Goroutines, 1.1, rowSumsWork},
	{"tiled-product", Gonum, 2, productWork},
}
