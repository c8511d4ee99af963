package krand_test

import (
	"math"
	"slices"
	"testing"

	"github.com/sluice/sluice/kernel/krand"
)

// The seeds are fixed, so these tests cannot fail by chance from one run to the next. Each limit
// is one that truly random numbers would pass but for about one time in 100,000.

// checkCounts is Pearson's test of counts against their probabilities. It also fails if they
// fit too well.
func checkCounts(t *testing.T, counts []int, probability func(cell int) float64) {
	t.Helper()
	total, chiSquare := 0, 0.0
	for _, n := range counts {
		total += n
	}
	for cell, n := range counts {
		want := float64(total) * probability(cell)
		chiSquare += (float64(n) - want) * (float64(n) - want) / want
	}
	// Wilson and Hilferty's cube root makes the statistic nearly normal.
	freedom := float64(len(counts) - 1)
	variance := 2 / (9 * freedom)
	if z := (math.Cbrt(chiSquare/freedom) - (1 - variance)) / math.Sqrt(variance); !(math.Abs(z) < 4.5) {
		t.Errorf("χ² is %.1f for %v degrees of freedom, which is off by %.1f standard deviations", chiSquare, freedom, z)
	}
}

// checkEven tests that n draws fall evenly into some cells.
func checkEven(t *testing.T, n, cells int, draw func() int) {
	t.Helper()
	counts := make([]int, cells)
	for range n {
		counts[draw()]++
	}
	checkCounts(t, counts, func(int) float64 { return 1 / float64(cells) })
}

func normalCDF(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }

// This is the test of Kolmogorov and Smirnov.
func TestFloatsFollowTheirDistributions(t *testing.T) {
	for name, uniform := range map[string]func(*krand.Rand) float64{
		"Float32":     func(r *krand.Rand) float64 { return float64(r.Float32()) },
		"Float64":     (*krand.Rand).Float64,
		"NormFloat32": func(r *krand.Rand) float64 { return normalCDF(float64(r.NormFloat32())) },
		"NormFloat64": func(r *krand.Rand) float64 { return normalCDF(r.NormFloat64()) },
	} {
		const n = 1 << 16
		r, sample := krand.New(1, 0), make([]float64, n)
		for i := range sample {
			sample[i] = uniform(&r)
		}
		slices.Sort(sample)
		distance := 0.0
		for i, u := range sample {
			distance = max(distance, u-float64(i)/n, float64(i+1)/n-u)
		}
		if scaled := distance * math.Sqrt(n); !(scaled < 2.5) {
			t.Errorf("%s is %.2f/√n from its distribution", name, scaled)
		}
	}
}

// The test above hardly sees the tails, so this one has a cell for each half of a standard
// deviation out to 4.
func TestNormalNumbersHaveNormalTails(t *testing.T) {
	for name, draw := range map[string]func(*krand.Rand) float64{
		"NormFloat32": func(r *krand.Rand) float64 { return float64(r.NormFloat32()) },
		"NormFloat64": (*krand.Rand).NormFloat64,
	} {
		t.Run(name, func(t *testing.T) {
			edges := []float64{math.Inf(-1)}
			for x := -4.0; x <= 4; x += 0.5 {
				edges = append(edges, x)
			}
			edges = append(edges, math.Inf(1))
			r, counts := krand.New(2, 0), make([]int, len(edges)-1)
			for range 1 << 19 {
				above, _ := slices.BinarySearch(edges, draw(&r))
				counts[above-1]++
			}
			checkCounts(t, counts, func(cell int) float64 { return normalCDF(edges[cell+1]) - normalCDF(edges[cell]) })
		})
	}
}

// This is the serial test, on the highest and on the lowest bits of pairs of words.
func TestNeighboursAreIndependent(t *testing.T) {
	first := func(seed, stream uint64) uint32 {
		r := krand.New(seed, stream)
		return r.Uint32()
	}
	along := krand.New(3, 0)
	for name, word := range map[string]func(i uint64) uint32{
		"in a stream":         func(uint64) uint32 { return along.Uint32() },
		"streams":             func(i uint64) uint32 { return first(3, i) },
		"streams beyond 2^32": func(i uint64) uint32 { return first(3, i<<32) },
		"seeds":               func(i uint64) uint32 { return first(i, 3) },
		"seeds beyond 2^32":   func(i uint64) uint32 { return first(i<<32, 3) },
	} {
		t.Run(name, func(t *testing.T) {
			for _, shift := range []int{0, 27} {
				var i uint64
				checkEven(t, 1<<16, 32*32, func() int {
					i += 2
					return int(word(i)>>shift%32*32 + word(i+1)>>shift%32)
				})
			}
		})
	}
}

// Without rejection, a bound of three quarters of a power of two would make some numbers twice
// as likely as others: every third one if words were scaled, or the lowest third if reduced.
func TestIntNIsUnbiased(t *testing.T) {
	r := krand.New(4, 0)
	for _, n := range []int{9, 3 << 30, 3 << 31, 3 << 61} {
		checkEven(t, 1<<15, 9, func() int {
			x := r.IntN(n)
			return x/(n/3)*3 + x%3
		})
	}
}
