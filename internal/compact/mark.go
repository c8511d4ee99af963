// Package compact gathers the elements that pass a test, in their order.
//
// A first pass makes a mask of each 32 elements and counts its bits. The counts become their prefix
// sums, and then each element can tell by itself how many have passed before it.
package compact

import (
	"math/bits"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/prefix"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

const perMask = 32

// Parameters is the bytes of whatever a test needs besides its input.
type Parameters [32]uint64

// A Test is the kernel that makes the masks.
type Test struct{ def *kernel.Def[markArgs] }

type markArgs struct {
	x          buffer.Reader[byte]
	masks      buffer.Writer[uint32]
	counts     buffer.Writer[int] // with one more, which becomes the total
	n          int
	parameters Parameters
}

// NewTest returns a test. Mask returns a bit for each element from lo up to hi, and build makes the
// IR that tests element i. Without build, the test runs only as Go.
func NewTest(
	mask func(x []byte, p *Parameters, lo, hi int) uint32,
	build func(b *kir.Builder, x, parameters *kir.Memory, i *kir.Instr) *kir.Instr,
) Test {
	spec := pass.Spec[markArgs]{Name: "mark", Dims: 1, Go: func(a *markArgs, c queue.Chunk) {
		x, masks, counts := a.x.Slice(), a.masks.Slice(), a.counts.Slice()
		for w := c.Lo; w < c.Hi; w++ {
			masks[w] = mask(x, &a.parameters, min(w*perMask, a.n), min((w+1)*perMask, a.n))
			counts[w] = bits.OnesCount32(masks[w])
		}
	}}
	if build != nil {
		spec.Build = func(b *pass.Builder, a *markArgs) {
			buildMark(b, a, func(i *kir.Instr) *kir.Instr { return build(b.Builder, b.Memory(&a.x), b.Memory(&a.parameters), i) })
		}
	}
	return Test{pass.Define(spec)}
}

func buildMark(b *pass.Builder, a *markArgs, test func(i *kir.Instr) *kir.Instr) {
	w, n, mask := b.Query(kir.ID, 0), b.Natural(&a.n), b.Var(b.Const(kir.U32, 0))
	first := b.OpInt(kir.Mul, w, perMask)
	add := func(bit *kir.Instr) {
		set := b.Op(kir.Shl, b.Const(kir.U32, 1), b.Convert(kir.U32, bit))
		b.Set(mask, b.Op(kir.Or, b.Get(mask), b.Op(kir.Select, test(b.Op(kir.Add, first, bit)), set, b.Const(kir.U32, 0))))
	}
	b.For(b.Int(0), b.OpInt(kir.Min, b.Op(kir.Sub, n, first), perMask), add)
	b.Store(b.Memory(&a.masks), w, b.Get(mask))
	b.Store(b.Memory(&a.counts), w, b.Convert(kir.I64, b.Op(kir.OnesCount, b.Get(mask))))
}

// Marks is the scratch that says which elements have passed a test.
type Marks struct {
	n             int
	masks, before port.Ref
}

// Mark adds the passes that test n elements.
func (t Test) Mark(h *queue.Handler, x port.Ref, n int, p *Parameters) Marks {
	words := pass.CeilDiv(n, perMask) + 1
	m := Marks{n, pass.Scratch[uint32](h, words), pass.Scratch[int](h, words)}
	pass.Add(h, t.def, queue.Range1(words), markArgs{pass.Reader[byte](x), pass.Writer[uint32](m.masks), pass.Writer[int](m.before), n, *p})
	prefix.Sum(h, m.before)
	return m
}
