// Package compact gathers the elements that pass a test, in their order.
//
// A first pass makes a mask of each 32 elements, and counts those that pass in each tile. The counts become
// their prefix sums, and then each element can tell by itself how many have passed before it.
package compact

import (
	"math/bits"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

const (
	perMask = 32
	// A tile has one mask, except on a GPU. There it has one for each item of a work-group.
	tileMasks = 128
	tile      = tileMasks * perMask
)

// A mark has a mask in its lower half, and in the upper how many elements of its tile have passed before those.
type mark = uint64

// Parameters is the bytes of whatever a test needs besides its input.
type Parameters [32]uint64

// A Test is the kernels that make the marks, with an item or a work-group for each tile.
type Test struct{ byItems, byGroups *kernel.Def[markArgs] }

type markArgs struct {
	x          buffer.Reader[byte]
	marks      buffer.Writer[mark]
	counts     buffer.Writer[int] // by tile; the last has no elements, so its count becomes the total
	n          int
	parameters Parameters
}

// NewTest returns a test. Mask returns a bit for each element from lo up to hi, and build makes the
// IR that tests element i. Without build, the test runs only as Go.
func NewTest(
	mask func(x []byte, p *Parameters, lo, hi int) uint32,
	build func(b *kir.Builder, x, parameters *kir.Memory, i *kir.Instr) *kir.Instr,
) Test {
	items := pass.Spec[markArgs]{Name: "mark", Dims: 1, Go: func(a *markArgs, c queue.Chunk) {
		x, marks, counts := a.x.Slice(), a.marks.Slice(), a.counts.Slice()
		for w := c.Lo; w < c.Hi; w++ {
			marks[w] = mark(mask(x, &a.parameters, min(w*perMask, a.n), min((w+1)*perMask, a.n)))
			counts[w] = bits.OnesCount64(marks[w])
		}
	}}
	if build == nil {
		return Test{byItems: pass.Define(items)}
	}
	with := func(body func(marker)) func(*pass.Builder, *markArgs) {
		return func(b *pass.Builder, a *markArgs) {
			body(marker{b, a, func(i *kir.Instr) *kir.Instr { return build(b.Builder, b.Memory(&a.x), b.Memory(&a.parameters), i) }})
		}
	}
	items.Build = with(marker.byItem)
	return Test{pass.Define(items), pass.Define(pass.Spec[markArgs]{Name: "mark", Dims: 1, Group: tileMasks, Build: with(marker.byGroup)})}
}

// A marker builds what is done for one tile.
type marker struct {
	*pass.Builder
	*markArgs
	test func(i *kir.Instr) *kir.Instr
}

// mask returns the bits for some elements, each of which passes or not.
func (m marker) mask(count *kir.Instr, passes func(bit *kir.Instr) *kir.Instr) *kir.Instr {
	mask := m.Var(m.Const(kir.U32, 0))
	m.For(m.Int(0), count, func(bit *kir.Instr) {
		set := m.Op(kir.Shl, m.Const(kir.U32, 1), m.Convert(kir.U32, bit))
		m.Set(mask, m.Op(kir.Or, m.Get(mask), m.Op(kir.Select, passes(bit), set, m.Const(kir.U32, 0))))
	})
	return m.Get(mask)
}

// length returns how many elements the w-th mask stands for.
func (m marker) length(w *kir.Instr) *kir.Instr {
	return m.OpInt(kir.Min, m.OpInt(kir.Max, m.Op(kir.Sub, m.Natural(&m.n), m.OpInt(kir.Mul, w, perMask)), 0), perMask)
}

func (m marker) byItem() {
	w := m.Query(kir.ID, 0)
	mask := m.mask(m.length(w), func(bit *kir.Instr) *kir.Instr { return m.test(m.Linear(bit, w, m.Int(perMask))) })
	m.Store(m.Memory(&m.marks), w, m.Convert(kir.U64, mask))
	m.Store(m.Memory(&m.counts), w, m.Convert(kir.I64, m.Op(kir.OnesCount, mask)))
}

// byGroup has neighbouring items test neighbouring elements, and then each make a mask of the outcomes.
func (m marker) byGroup() {
	const pitch = perMask + 4 // so that neighbouring items read different banks
	local := func(name string, n, size int) *kir.Memory {
		return &kir.Memory{Name: name, Space: kir.Local, Size: n * size, Align: size}
	}
	outcomes, masks, sums := local("outcomes", tileMasks*pitch, 1), local("masks", tileMasks, 4), local("sums", tileMasks, 4)
	id, me := m.Backwards(), func() *kir.Instr { return m.Query(kir.Item, 0) }
	first := m.OpInt(kir.Mul, id, tile)
	count := m.Op(kir.Sub, m.Natural(&m.n), first)
	test := func(rounds *kir.Instr) {
		m.For(m.Int(0), rounds, func(round *kir.Instr) {
			row := m.Linear(m.OpInt(kir.Div, me(), perMask), round, m.Int(tileMasks/perMask))
			m.Store(outcomes, m.Linear(m.OpInt(kir.Rem, me(), perMask), row, m.Int(pitch)), m.test(m.Linear(m.Op(kir.Add, first, me()), round, m.Int(tileMasks))))
		})
	}
	m.Phase(func() {
		m.If(m.Op(kir.Le, m.Int(tile), count), func() { test(m.Int(perMask)) }, func() {
			test(m.OpInt(kir.Div, m.OpInt(kir.Add, m.Op(kir.Sub, count, me()), tileMasks-1), tileMasks))
		})
	})
	m.Phase(func() {
		all := m.mask(m.Int(perMask), func(bit *kir.Instr) *kir.Instr { return m.Load(kir.Bool, outcomes, m.Linear(bit, me(), m.Int(pitch))) })
		length := m.Convert(kir.U32, m.length(m.Linear(me(), id, m.Int(tileMasks))))
		mask := m.Op(kir.And, all, m.OpInt(kir.Sub, m.Op(kir.Shl, m.Const(kir.U32, 1), length), 1))
		m.Store(masks, me(), mask)
		m.Store(sums, me(), m.Op(kir.OnesCount, mask))
	})
	for half := int64(1); half < tileMasks; half *= 2 { // as reduction.ScanGroup does
		m.Phase(func() {
			m.If(m.OpInt(kir.Ne, m.OpInt(kir.And, me(), half), 0), func() {
				m.Store(sums, me(), m.Op(kir.Add, m.Load(kir.U32, sums, m.OpInt(kir.Sub, m.OpInt(kir.And, me(), -half), 1)), m.Load(kir.U32, sums, me())))
			}, nil)
		})
	}
	m.Phase(func() {
		mask, sum := m.Load(kir.U32, masks, me()), m.Load(kir.U32, sums, me())
		before := m.Convert(kir.U64, m.Op(kir.Sub, sum, m.Op(kir.OnesCount, mask)))
		m.Store(m.Memory(&m.marks), m.Linear(me(), id, m.Int(tileMasks)), m.Op(kir.Or, m.OpInt(kir.Shl, before, perMask), m.Convert(kir.U64, mask)))
		m.If(m.OpInt(kir.Eq, me(), tileMasks-1), func() { m.Store(m.Memory(&m.counts), id, m.Convert(kir.I64, sum)) }, nil)
	})
}

// Marks is the scratch that says which elements have passed a test.
type Marks struct {
	n             int
	tileBits      uint32 // a tile has two to that power elements
	marks, before port.Ref
}

// Mark adds the passes that test n elements.
func (t Test) Mark(h *queue.Handler, x port.Ref, n int, p *Parameters) Marks {
	def, masks := t.byItems, 1
	if c := pass.Open(h); c != nil && pass.Group(c.Target.Info) >= tileMasks {
		def, masks = t.byGroups, tileMasks
	}
	tiles := pass.CeilDiv(n, masks*perMask) + 1
	m := Marks{n, uint32(bits.TrailingZeros(uint(masks * perMask))), pass.Scratch[mark](h, tiles*masks), pass.Scratch[int](h, tiles)}
	pass.Add(h, def, queue.Range1(tiles), markArgs{pass.Reader[byte](x), pass.Writer[mark](m.marks), pass.Writer[int](m.before), n, *p})
	scan.Offsets(h, m.before)
	return m
}
