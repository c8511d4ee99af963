package kerneltest

import (
	"math"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/reduction"
)

type extent struct{ lo, hi [2]int32 }

type union struct{}

func (union) Identity() extent { return extent{lo: [2]int32{math.MaxInt32, math.MaxInt32}} }

func (union) Combine(a, b extent) extent {
	for d := range a.lo {
		a.lo[d], a.hi[d] = min(a.lo[d], b.lo[d]), max(a.hi[d], b.hi[d])
	}
	return a
}

//sluice:kernel
func survey(i kernel.Index, x kernel.In[int32],
	total *reduction.Var[int64, reduction.Plus], box *reduction.Var[extent, union], bins *reduction.Array[int32, reduction.Plus],
) {
	total.Combine(int64(x[i]))
	point := [2]int32{x[i], int32(i)}
	box.Combine(extent{point, point})
	mark(bins, int(x[i]))
}

func mark(bins *reduction.Array[int32, reduction.Plus], k int) {
	if bins.Len() > 0 {
		bins.Combine(k, 1)
	}
}

//sluice:kernel group=4,2 T=int
func census[T int | uint](g kernel.Group2, items, groups *reduction.Var[T, reduction.Plus]) {
	var numbers [2][4]T
	for it := range g.Items() {
		numbers[it.Y][it.X] = T(it.X + 4*it.Y)
	}
	for it := range g.Items() {
		items.Combine(numbers[1-it.Y][it.X])
	}
	groups.Combine(T(g.ID.X + g.ID.Y*g.Count.X))
}

// gcd has no identity, as far as the reduction can tell.
type gcd struct{}

func (gcd) Combine(a, b uint32) uint32 {
	for b != 0 {
		a, b = b, a%max(b, 1)
	}
	return a
}

//sluice:kernel
func compare(i kernel.Index, x kernel.In[float32],
	highest *reduction.Var[reduction.Indexed[float32], reduction.ArgMaximum], lowest *reduction.Array[reduction.Indexed[int8], reduction.ArgMinimum],
	common *reduction.Var[uint32, gcd], each *reduction.Array[uint32, gcd], seen *reduction.Var[[2]bool, reduction.BitOr],
) {
	highest.Combine(reduction.Indexed[float32]{Index: i, Value: x[i]})
	lowest.Combine(i%2, reduction.Indexed[int8]{Index: i, Value: int8(x[i])})
	if i%3 == 1 {
		common.Combine(uint32(12 * x[i]))
		each.Combine(i%2, uint32(i+8))
	}
	seen.Combine([2]bool{x[i] == 7, x[i] < 0})
}

func testOtherOperators(r rig) {
	const n = 700
	x := buffer.Clone(r.g, sequence(n, func(i int) float32 { return float32((i + 30) % 101) }))
	highest, lowest := buffer.New[reduction.Indexed[float32]](r.g, 1), buffer.New[reduction.Indexed[int8]](r.g, 2)
	common, each, seen := buffer.Clone(r.g, []uint32{40}), buffer.Clone(r.g, []uint32{0, 0, 5}), buffer.New[[2]bool](r.g, 1)
	r.run(Compare(n, x, highest, lowest, common, each, seen, reduction.AccumulateInto(common), reduction.AccumulateInto(each)))
	expect(r, highest, reduction.Indexed[float32]{Index: 70, Value: 100})
	expect(r, lowest, reduction.Indexed[int8]{Index: 172}, reduction.Indexed[int8]{Index: 71})
	expect(r, common, 4)
	expect(r, each, 6, 3, 5)
	expect(r, seen, [2]bool{true, false})
}
