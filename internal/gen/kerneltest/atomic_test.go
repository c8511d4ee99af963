package kerneltest

import (
	"math"
	"slices"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/kernel"
)

type summary[T ~float32 | ~float64] struct{ sum, least, most T }

func (s *summary[T]) add(other summary[T]) {
	kernel.AtomicAdd(&s.sum, other.sum)
	kernel.AtomicMin(&s.least, other.least)
	kernel.AtomicMax(&s.most, other.most)
}

type summaries struct {
	narrow summary[celsius]
	wide   summary[float64]
}

const (
	depositGroup = 32
	depositBins  = 8
)

// deposit gives each value to a bin, and also to one of its work-group's, which it then adds
// to a second set. Each item also draws a ticket from a counter that is a float.
//
//sluice:kernel group=depositGroup
func deposit(g kernel.Group, x kernel.In[float64], bins kernel.InOut[summaries], counter kernel.InOut[float32], tickets kernel.Overwrite[float32]) {
	var near [depositBins]summaries
	for i := range g.Items() {
		if i < depositBins {
			near[i] = bins[2*depositBins]
		}
	}
	for i := range g.Items() {
		at := g.ID*g.Size + i
		for _, to := range [...]*summaries{&bins[i%depositBins], &near[i%depositBins]} {
			to.narrow.add(summary[celsius]{celsius(x[at]), celsius(x[at]), celsius(x[at])})
			to.wide.add(summary[float64]{x[at], x[at], x[at]})
		}
		tickets[at] = kernel.AtomicAdd(&counter[0], 1)
	}
	for i := range g.Items() {
		if i < depositBins {
			bins[depositBins+i].narrow.add(near[i].narrow)
			bins[depositBins+i].wide.add(near[i].wide)
		}
	}
}

func testFloatAtomics(r rig) {
	const groups = 40
	const n = groups * depositGroup
	minusZero, infinity := math.Copysign(0, -1), math.Inf(1)
	// Each bin's sum is exact, and so the same in any order.
	x := sequence(n, func(i int) float64 {
		round := i / depositBins
		once := func(rare, usual float64) float64 { return map[bool]float64{true: rare, false: usual}[round == 77] }
		return [depositBins]float64{
			float64(round), -float64(round%9) / 4, once(math.NaN(), 1), once(minusZero, 0), once(0, minusZero),
			once(infinity, -2), 0x1p-140, minusZero,
		}[i%depositBins]
	})
	empty := summaries{summary[celsius]{celsius(minusZero), celsius(infinity), celsius(-infinity)}, summary[float64]{minusZero, infinity, -infinity}}
	want := slices.Repeat([]summaries{empty}, 2*depositBins+1)
	bins, tickets := buffer.Clone(r.g, want), buffer.New[float32](r.g, n)
	r.run(Deposit(groups, buffer.Clone(r.g, x), bins, buffer.New[float32](r.g, 1), tickets))
	for id := range groups {
		deposit(kernel.Group{ID: id, Count: groups, Size: depositGroup}, x, want, make([]float32, 1), make([]float32, n))
	}
	if s := want[3].wide; want[0].narrow != (summary[celsius]{159 * 80, 0, 159}) || !math.IsNaN(want[2].wide.most) || !math.Signbit(s.least) || math.Signbit(s.most) {
		r.Errorf("plain Go gives %v", want)
	}
	all := func(s summaries) []float64 {
		return []float64{float64(s.narrow.sum), float64(s.narrow.least), float64(s.narrow.most), s.wide.sum, s.wide.least, s.wide.most}
	}
	for i, got := range load(r, bins) {
		if !slices.EqualFunc(all(got), all(want[i]), identical) {
			r.Errorf("bin %d is %v, want %v", i, got, want[i])
		}
	}
	if got := slices.Sorted(slices.Values(load(r, tickets))); !slices.Equal(got, sequence(n, func(i int) float32 { return float32(i) })) {
		r.Errorf("the old values were %v", got)
	}
}
