package kerneltest

import (
	"math"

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
