package algorithm_test

import (
	"slices"
	"testing"

	"github.com/sluice/sluice/algorithm"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/reduction"
)

type positive struct{}

func (positive) Keep(v uint8) bool { return v > 0 }

// The input is all ones, but for a zero near the start and a nine beyond 2^31.
func TestMoreThan2To31ElementsAreReducedScannedAndCompacted(t *testing.T) {
	if !*huge {
		t.Skip("needs -huge")
	}
	const width, height = 1 << 16, 1<<15 + 2
	const n, zero, nine = width * height, 5, 1<<31 + 77
	r := newRig(t, device.Fastest())
	values := slices.Repeat([]uint8{1}, n)
	values[zero], values[nine] = 0, 9
	x, out := buffer.From(r.g, values), buffer.New[uint8](r.g, n)

	greatest, bins := buffer.New[reduction.Indexed[uint8]](r.g, 1), buffer.New[int](r.g, 2)
	wrapped, sums := buffer.New[uint8](r.g, 1), buffer.New[int](r.g, height+3)
	r.submit(
		reduction.ArgMax(x, greatest), reduction.Histogram(x, 0, 9, bins), reduction.Sum(x, wrapped),
		reduction.ReduceAlong[reduction.Plus](x.Window(buffer.Box{Width: width, Height: height}), reduction.AxisX, sums.Slice(0, height)),
		reduction.ReduceSegments[reduction.Plus](x, buffer.From(r.g, []int{0, nine, nine + 1, n}), sums.Slice(height, height+3)),
	)
	sluicetest.Same(t, "the greatest", load(r, greatest), []reduction.Indexed[uint8]{{Index: nine, Value: 9}})
	sluicetest.Same(t, "the bins", load(r, bins), []int{n - 1, 1})
	sluicetest.Same(t, "the sum", load(r, wrapped), []uint8{(n + 7) % 256})
	sluicetest.Same(t, "the last rows, and the segments", load(r, sums)[height-2:], []int{width + 8, width, nine - 1, 9, n - nine - 1})

	r.submit(reduction.InclusiveScan[reduction.Plus](x, out))
	sluicetest.Same(t, "the running sums", load(r, out.Slice(nine-1, nine+2)), []uint8{76, 85, 86})
	count := buffer.New[int](r.g, 1)
	r.submit(algorithm.Partition(x, positive{}, out, count))
	sluicetest.Same(t, "the count", load(r, count), []int{n - 1})
	sluicetest.Same(t, "the kept", load(r, out.Slice(nine-2, nine+1)), []uint8{1, 9, 1})
	sluicetest.Same(t, "the rest", load(r, out.Slice(n-2, n)), []uint8{1, 0})
}
