package algorithm_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/sluice/sluice/algorithm"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver/cuda/fake"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

func TestCommandsRunWhereKernelsHaveALowerLimitThanTheDevice(t *testing.T) {
	const n = 9000
	for _, limit := range []int{128, 32} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			library := fake.New()
			library.KernelThreads = limit
			g := graph.New()
			q, err := queue.New(g, sluicetest.FakeCUDA(t, library))
			if err != nil {
				t.Fatal(err)
			}
			defer func() {
				if err := g.Close(); err != nil {
					t.Error(err)
				}
			}()
			values, running := make([]int32, n), make([]int32, n)
			var total int32
			for i := range values {
				values[i] = int32(i * 7 % n)
				total += values[i]
				running[i] = total
			}
			x, sum, out, bins := buffer.Clone(g, values), buffer.New[int32](g, 1), buffer.New[int32](g, n), buffer.New[int32](g, 2)
			check := func(name string, command queue.Group, b *buffer.Buffer[int32], want ...int32) {
				refusal := q.Submit(command)
				got, err := b.Load(t.Context())
				if err := errors.Join(refusal, err); err != nil || !slices.Equal(got, want) {
					t.Errorf("%s is wrong, with the error %v", name, err)
				}
			}
			check("Sum", reduction.Sum(x, sum), sum, total)
			check("Histogram", reduction.Histogram(x, 0, n-1, bins), bins, n/2, n/2)
			check("InclusiveScan", reduction.InclusiveScan[reduction.Plus](x, out), out, running...)
			check("ReduceAlong", reduction.ReduceAlong[reduction.Maximum](x, reduction.AllAxes, sum), sum, n-1)
			largest := buffer.New[reduction.Indexed[int32]](g, 1)
			refusal := q.Submit(reduction.ArgMax(x, largest))
			if got, err := largest.Load(t.Context()); refusal != nil || err != nil || got[0].Index != slices.Index(values, n-1) {
				t.Errorf("ArgMax gave %v, %v, %v", got, refusal, err)
			}
			check("Sort", algorithm.Sort(x), x, slices.Sorted(slices.Values(values))...)
		})
	}
}
