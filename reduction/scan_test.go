package reduction_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/reduction"
)

// An affine is the function A*x + B. Composing two is associative but does not commute.
type affine struct{ A, B uint32 }

type compose struct{}

func (compose) Combine(f, g affine) affine { return affine{f.A * g.A, f.B*g.A + g.B} }

var scanSizes = []int{0, 1, 2, 257, 4096, 16384, 16385, 70_001}

func TestAScanKeepsTheOrderOfItsValues(t *testing.T) {
	thoroughly(t, func(r rig) {
		rng := rand.New(rand.NewPCG(1, 2))
		for _, n := range scanSizes {
			values := table(n+2, func(int) affine { return affine{rng.Uint32() | 1, rng.Uint32()} })
			b := holding(r, values...)
			for i := 2; i <= n; i++ {
				values[i] = compose{}.Combine(values[i-1], values[i])
			}
			r.submit(reduction.InclusiveScan[compose](b.Slice(1, n+1), b.Slice(1, n+1)))
			expect(r, n, b, values...)
		}
	})
}

func TestAnExclusiveScanStartsAtTheIdentity(t *testing.T) {
	cheaply(t, func(r rig) {
		for _, n := range scanSizes {
			values := table(n, func(i int) int64 { return int64(2*i + 3) })
			want, product := make([]int64, n), int64(1)
			for i, v := range values {
				want[i], product = product, product*v
			}
			x, out := holding(r, values...), buffer.New[int64](r.g, n)
			r.submit(reduction.ExclusiveScan[reduction.Multiplies](x, out))
			r.submit(reduction.ExclusiveScan[reduction.Multiplies](x, x))
			expect(r, n, out, want...)
			expect(r, "in place", x, want...)
		}
	})
}

func TestALongPrefixSumStaysAccurate(t *testing.T) {
	cheaply(t, func(r rig) {
		rng := rand.New(rand.NewPCG(1, 2))
		values := table(1<<20, func(int) float32 { return rng.Float32() })
		x := holding(r, values...)
		r.submit(reduction.InclusiveScan[reduction.Plus](x, x))
		want := 0.0
		for i, got := range load(r, x) {
			if want += float64(values[i]); !(math.Abs(float64(got)-want) <= 2e-6*want) {
				r.Fatalf("element %d is %v, want %v", i, got, want)
			}
		}
	})
}
