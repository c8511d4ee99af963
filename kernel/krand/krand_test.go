package krand_test

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/kernel/krand"
)

var _ rand.Source = (*krand.Rand)(nil)

// Users are promised these sequences for good. If this test fails, mend the code.
func TestTheSequencesNeverChange(t *testing.T) {
	for _, c := range []struct {
		name          string
		next          func(*krand.Rand) any
		first, digest string
	}{
		{"Uint32", func(r *krand.Rand) any { return r.Uint32() }, "2935139831", "991c32d25f3c24d3"},
		{"Uint64", func(r *krand.Rand) any { return r.Uint64() }, "17769894957787819511", "39e38ffe4d042860"},
		{"IntN(6)", func(r *krand.Rand) any { return r.IntN(6) }, "4", "9bcc8c5fe780d81c"},
		{"IntN(3<<30)", func(r *krand.Rand) any { return r.IntN(3 << 30) }, "2201354873", "1a544f253c2d389b"},
		{"IntN(1<<32)", func(r *krand.Rand) any { return r.IntN(1 << 32) }, "4137376080", "488537b16a356e3a"},
		{"IntN(3<<60)", func(r *krand.Rand) any { return r.IntN(3 << 60) }, "2480803684149809469", "323a78f81b959c31"},
		{"Float32", func(r *krand.Rand) any { return r.Float32() }, "0.68339044", "097bcf4060929f28"},
		{"Float64", func(r *krand.Rand) any { return r.Float64() }, "0.9633079359036382", "031dd9d4121ace84"},
		{"NormFloat32", func(r *krand.Rand) any { return r.NormFloat32() }, "-0.40784088", "3181c2dfbd262056"},
		{"NormFloat64", func(r *krand.Rand) any { return r.NormFloat64() }, "-0.04600290324835181", "f54f0426933e602f"},
	} {
		r, h := krand.New(0x0123456789abcdef, 0xfedcba9876543210), fnv.New64a()
		first := fmt.Sprint(c.next(&r))
		for range 20_000 {
			fmt.Fprintln(h, c.next(&r))
		}
		if digest := fmt.Sprintf("%x", h.Sum(nil)); first != c.first || digest != c.digest {
			t.Errorf("%s starts with %s, and the rest has the digest %s", c.name, first, digest)
		}
	}
}

func TestIntNStaysBelowItsBound(t *testing.T) {
	var r krand.Rand
	for _, n := range []int{1, 2, 3, 1<<31 + 1, 1<<32 - 1, 1 << 32, 1<<32 + 1, 1<<62 + 1, math.MaxInt} {
		greatest := 0
		for range 1000 {
			x := r.IntN(n)
			if x < 0 || x >= n {
				t.Fatalf("IntN(%d) = %d", n, x)
			}
			greatest = max(greatest, x)
		}
		if greatest < n-1-n/50 {
			t.Errorf("IntN(%d) never passed %d", n, greatest)
		}
	}
}

func TestIntNPanicsUnlessItsBoundIsPositive(t *testing.T) {
	for _, n := range []int{0, -1, -1 << 32, math.MinInt} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("IntN(%d) did not panic", n)
				}
			}()
			new(krand.Rand).IntN(n)
		}()
	}
}
