package prefix

import (
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

func TestEachCountBecomesTheSumOfThoseBeforeIt(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		sluicetest.Computes(t, d)
		g := sluicetest.Graph(t)
		q := sluicetest.Queue(t, g, d)
		random := rand.New(rand.NewPCG(1, 2))
		for _, n := range []int{0, 1, shortRun, shortRun + 1, longRun, longRun + 1} {
			counts, want, sum := make([]int, n), make([]int, n), 0
			for i := range counts {
				counts[i], want[i] = random.IntN(1<<40), sum
				sum += counts[i]
			}
			b := buffer.Clone(g, counts)
			sluicetest.Submit(t, q, func(h *queue.Handler) {
				outer, scratch := pass.Writes(b.ReadWrite(h)), pass.Scratch[int](h, n)
				pass.Add(h, moveKernel, queue.Range1(n), moveArgs{pass.Reader[int](outer), pass.Writer[int](scratch)})
				Sum(h, scratch)
				pass.Add(h, moveKernel, queue.Range1(n), moveArgs{pass.Reader[int](scratch), pass.Writer[int](outer)})
			})
			got, err := b.Load(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			sluicetest.Same(t, "the sums", got, want)
		}
	})
}
