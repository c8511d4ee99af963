package reduction_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/kmath"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

const width = 4

// softmax turns each row into shares that add up to one.
//
//sluice:kernel group=width
func softmax(g kernel.Group, x kernel.InOut[float32]) {
	var values [width]float32
	row := x[g.ID*width:][:width]
	for i := range g.Items() {
		values[i] = row[i]
	}
	greatest := reduction.ReduceGroup[reduction.Maximum](g, values[:])
	for i := range g.Items() {
		row[i] = kmath.Exp(row[i] - greatest)
		values[i] = row[i]
	}
	sum := reduction.ReduceGroup[reduction.Plus](g, values[:])
	for i := range g.Items() {
		row[i] /= sum
	}
}

func ExampleReduceGroup() {
	onHost(func(g *graph.Graph, q *queue.Queue) error {
		x := buffer.From(g, []float32{7, 7, 7, 7, 500, 0, 500, 0})
		if err := q.Submit(Softmax(x.Len()/width, x)); err != nil {
			return err
		}
		return show(x)
	})
	// Output: [0.25 0.25 0.25 0.25 0.5 0 0.5 0]
}

const oddGroup = 37

type groupTotals struct {
	Last    affine
	Moments reduction.Moments[float32]
	Turn    complex64
	Some    int32
}

//sluice:kernel group=oddGroup
func collectives(g kernel.Group, maps kernel.InOut[affine], x kernel.In[float32], totals kernel.Out[groupTotals],
	product *reduction.Var[complex64, reduction.Multiplies],
) {
	var moments [oddGroup]reduction.Moments[float32]
	var turns [oddGroup]complex64
	var many [3 * oddGroup]int32
	for i := range g.Items() {
		many[i], many[oddGroup+i], many[2*oddGroup+i] = 1, 1, 1
		v := x[g.ID*g.Size+i]
		moments[i], turns[i] = reduction.Moments[float32]{Count: 1, Mean: v}, complex(kmath.Cos(v), kmath.Sin(v))
	}
	totals[g.ID] = groupTotals{
		reduction.ScanGroup[compose](g, maps[g.ID*g.Size:][:g.Size]),
		reduction.ReduceGroup[reduction.Pooled](g, moments[:]),
		reduction.ReduceGroup[reduction.Multiplies](g, turns[:]),
		reduction.ReduceGroup[reduction.Plus](g, many[:5+50*g.ID]),
	}
	product.Combine(1i)
}

func TestAWorkGroupReducesAndScansAsADirectCallDoes(t *testing.T) {
	const groups = 3
	maps := random(groups*oddGroup, func(rng *rand.Rand) affine { return affine{rng.Uint32() | 1, rng.Uint32()} })
	x := table(len(maps), func(i int) float32 { return float32(i % oddGroup) })
	scanned, want := slices.Clone(maps), make([]groupTotals, groups)
	for id := range groups {
		collectives(kernel.Group{ID: id, Count: groups, Size: oddGroup}, scanned, x, want, new(reduction.Var[complex64, reduction.Multiplies]))
		if m := want[id].Moments; m.Count != oddGroup || kmath.Abs(m.Mean-18) > 1e-5 || kmath.Abs(m.Variance-114) > 1e-4 {
			t.Errorf("the moments of 0 to 36 are %+v", m)
		}
		if got := int(want[id].Some); got != 5+50*id {
			t.Errorf("%d ones add up to %d", 5+50*id, got)
		}
	}
	for i, got := range scanned {
		if i%oddGroup > 0 && got != (compose{}).Combine(scanned[i-1], maps[i]) || i%oddGroup == 0 && got != maps[i] {
			t.Fatalf("element %d of the scan is %v", i, got)
		}
	}
	everywhere(t, func(r rig) {
		b, totals, product := holding(r, maps...), buffer.New[groupTotals](r.g, groups), holding[complex64](r, 0)
		r.submit(Collectives(groups, b, holding(r, x...), totals, product))
		expect(r, "scans", b, scanned...)
		expect(r, "totals", totals, want...)
		expect(r, "product", product, -1i)
	})
}
