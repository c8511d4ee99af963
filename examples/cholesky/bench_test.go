package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/example/forkjoin"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

//go:embed testdata/openmp.c
var cSource string

const (
	// benchRows is a multiple of every tile, and no power of two, with which the rows of a
	// tile would share their places in the cache.
	benchRows = 2304
	benchRuns = 5
)

// BenchmarkFactor makes two comparisons for each size of tile. The example's kernels stand beside
// the same routines in C under OpenMP's tasks. And routines in plain Go, as closures on windows,
// stand beside the very same ones on goroutines that fork and join at each step.
//
// Run it with -benchtime 1x. CHOLESKY_OPENMP may name a build of testdata/openmp.c to use, such
// as one for LLVM's runtime.
func BenchmarkFactor(b *testing.B) {
	a, program := covariance(benchRows, 1), cmp.Or(os.Getenv("CHOLESKY_OPENMP"), filepath.Join(b.TempDir(), "openmp"))
	if _, err := os.Stat(program); err != nil {
		gcc := exec.CommandContext(b.Context(), "gcc", "-O3", "-march=native", "-ffp-contract=off", "-fopenmp", "-o", program, "-x", "c", "-", "-lm")
		gcc.Stdin = strings.NewReader(cSource)
		if out, err := gcc.CombinedOutput(); err != nil {
			b.Fatalf("gcc: %v\n%s", err, out)
		}
	}
	for _, side := range []int{32, 64, 128, 256} {
		b.Run(fmt.Sprint("kernels/", side), func(b *testing.B) {
			for b.Loop() {
				report(b, onSluice(b, a, side, func(m *matrix, q *queue.Queue) error { return m.factor(q, q) }), inC(b, program, a, side))
			}
		})
		b.Run(fmt.Sprint("closures/", side), func(b *testing.B) {
			for b.Loop() {
				u := make([]float32, len(a))
				peer := medianTime(func() { copy(u, a) }, func() { forkJoin(u, side) })
				check(b, a, u)
				report(b, onSluice(b, a, side, asClosures), peer)
			}
		})
	}
}

func report(b *testing.B, own, peer time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(own.Seconds()*1e3, "ms")
	b.ReportMetric(peer.Seconds()*1e3, "peer-ms")
	b.ReportMetric(float64(own)/float64(peer), "ratio")
}

func check(b *testing.B, a, u []float32) {
	if r := residual(a, u, benchRows); !(r < 1e-5) {
		b.Fatalf("the residual is %g", r)
	}
}

// medianTime leaves out a first run, and what prepares each.
func medianTime(prepare, run func()) time.Duration {
	var times [1 + benchRuns]time.Duration
	for i := range times {
		prepare()
		start := time.Now()
		run()
		times[i] = time.Since(start)
	}
	slices.Sort(times[1:])
	return times[1+benchRuns/2]
}

func onSluice(b *testing.B, a []float32, side int, submit func(*matrix, *queue.Queue) error) time.Duration {
	g := sluicetest.Graph(b)
	q, original, elements := sluicetest.Queue(b, g, device.Host()), buffer.Clone(g, a), buffer.New[float32](g, len(a))
	m := newMatrix(elements, benchRows, side)
	finish := func(err error) {
		if err := errors.Join(err, q.Wait(b.Context())); err != nil {
			b.Fatal(err)
		}
	}
	took := medianTime(func() { finish(q.Submit(buffer.Copy(elements, original))) }, func() { finish(submit(m, q)) })
	u, err := elements.Load(b.Context())
	finish(err)
	check(b, a, u)
	return took
}

func inC(b *testing.B, program string, a []float32, side int) time.Duration {
	in, _ := binary.Append(nil, binary.NativeEndian, a) // which fails only for other types
	cmd := exec.CommandContext(b.Context(), program, strconv.Itoa(benchRows), strconv.Itoa(side), strconv.Itoa(benchRuns))
	cmd.Env = append(os.Environ(), "OMP_PROC_BIND=true", "OMP_WAIT_POLICY=active", fmt.Sprint("OMP_NUM_THREADS=", runtime.GOMAXPROCS(0)))
	cmd.Stdin = bytes.NewReader(in)
	out, err := cmd.Output()
	ns, u, results := 0.0, make([]float32, len(a)), bytes.NewReader(out)
	if err := errors.Join(err, binary.Read(results, binary.NativeEndian, &ns), binary.Read(results, binary.NativeEndian, u)); err != nil {
		b.Fatal(err)
	}
	check(b, a, u)
	return time.Duration(ns)
}

// subtractRows subtracts from a row of a tile the first rows of b, each times an element of
// column y of a. Both sides run this one copy of it: where a loop lies in memory can change its
// speed by half.
//
//go:noinline
func subtractRows(row, a, b []float32, y, rows int) {
	for k := range rows {
		factor := a[k*benchRows+y]
		for x, element := range b[k*benchRows:][:len(row)] {
			row[x] -= factor * element
		}
	}
}

func solveInGo(u, b []float32, side int) {
	for y := range side {
		row := b[y*benchRows:][:side]
		subtractRows(row, u, b, y, y)
		for x := range row {
			row[x] /= u[y*benchRows+y]
		}
	}
}

func updateInGo(a, b, c []float32, side int) {
	for y := range side {
		subtractRows(c[y*benchRows:][:side], a, b, y, side)
	}
}

func asClosures(m *matrix, q *queue.Queue) (err error) {
	side, tiles := m.side, len(m.tiles)
	submit := func(group queue.Group) { err = cmp.Or(err, q.Submit(group)) }
	for k := range tiles {
		submit(m.factorTile(k))
		for j := k + 1; j < tiles; j++ {
			submit(func(h *queue.Handler) {
				u, b := m.tiles[k][k].Read(h), m.tiles[k][j].ReadWrite(h)
				h.SingleTask(func() { solveInGo(u.Slice(), b.Slice(), side) })
			})
		}
		for i := k + 1; i < tiles; i++ {
			for j := i; j < tiles; j++ {
				submit(func(h *queue.Handler) {
					a, b, c := m.tiles[k][i].Read(h), m.tiles[k][j].Read(h), m.tiles[i][j].ReadWrite(h)
					h.SingleTask(func() { updateInGo(a.Slice(), b.Slice(), c.Slice(), side) })
				})
			}
		}
	}
	return err
}

// forkJoin has a goroutine for each core take the tiles of a step one by one.
func forkJoin(a []float32, side int) {
	cores, tiles := runtime.GOMAXPROCS(0), benchRows/side
	tile := func(i, j int) []float32 { return a[i*side*benchRows+j*side:] }
	each := func(n int, do func(int)) {
		var next atomic.Int64
		forkjoin.For(cores, cores, func(_, _, _ int) {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	for k := range tiles {
		factorInPlace(tile(k, k), side, benchRows)
		rest := tiles - k - 1
		each(rest, func(j int) { solveInGo(tile(k, k), tile(k, k+1+j), side) })
		each(rest*rest, func(at int) {
			if i, j := k+1+at/rest, k+1+at%rest; i <= j {
				updateInGo(tile(k, i), tile(k, j), tile(i, j), side)
			}
		})
	}
}
