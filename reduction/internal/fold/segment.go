package fold

import (
	"fmt"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/method"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

// Segments may have any lengths, which the host does not know. So a tree is made first: its lowest
// level has the total of each whole run of the input, and each further level those of the one below.
// An item then takes one segment. On each level it folds what lies at either end, and leaves the
// whole runs between them to the next. No item has more than a few hundred values to combine.

// fanBits gives the length of those runs.
const (
	fanBits = 5
	fan     = 1 << fanBits
)

type segmentArgs struct {
	x, tree, offsets buffer.Reader[byte]
	out              buffer.Writer[byte]
	n                int // the elements of x
	keep             bool
}

// Segments adds the passes that reduce the elements between each offset and the next. The map turns
// an offset into an int. Unless the result is kept, the operator must have an identity.
func (r *Reducer) Segments(h *queue.Handler, x pass.Input, offsets port.Ref, toInt *Map, result port.Ref, keep bool) {
	n, nodes := x.Len(), 0
	for level := n / fan; level > 0; level /= fan {
		nodes += level
	}
	tree := pass.Scratch[byte](h, nodes*r.Op.Size)
	a := passArgs{
		x: pass.Reader[byte](x.Ref), out: pass.Writer[byte](tree), lanes: 1, blocks: 1,
		step: 1, rowPitch: fan, rounds: fan, run: fan, spread: 1, indexStep: 1, rowIndex: fan, total: fan,
	}
	for f := r.first; n >= fan; f = r.plain {
		n /= fan
		a.rows = n
		f.add(h, &a, 1)
		a.x, a.from, a.to = pass.Reader[byte](tree), a.to, a.to+n
	}
	pass.Add(h, r.segmentKernel(toInt), queue.Range1(result.Len()/r.Op.Size), segmentArgs{
		pass.Reader[byte](x.Ref), pass.Reader[byte](tree), pass.Reader[byte](offsets), pass.Writer[byte](result), x.Len(), keep,
	})
}

func (r *Reducer) segmentKernel(toInt *Map) *kernel.Def[segmentArgs] {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.segments[toInt] == nil {
		spec := pass.Spec[segmentArgs]{Name: "segments", Dims: 1, Go: func(a *segmentArgs, c queue.Chunk) { r.runSegments(a, c, toInt) }}
		if r.Portable() {
			spec.Build = func(b *pass.Builder, a *segmentArgs) { r.buildSegments(b, a, toInt) }
		}
		r.segments[toInt] = pass.Define(spec)
	}
	return r.segments[toInt]
}

// offsetsFile stands in an error where a kernel's file and line would.
const offsetsFile = "the offsets of the segments"

func (r *Reducer) runSegments(a *segmentArgs, c queue.Chunk, toInt *Map) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	for s, size := c.Lo, r.Op.Size; s < c.Hi; s++ {
		toInt.Go(w.values, a.offsets.Slice()[s*toInt.From.Size:], Run{Count: 2, Step: 1})
		lo, hi := *raw.At[int](w.values, 0), *raw.At[int](w.values, 8)
		for _, bound := range [...][2]int{{hi, a.n}, {lo, hi}} {
			if uint(bound[0]) > uint(bound[1]) {
				panic(port.Fault{Err: fmt.Errorf("%s: item %d: %w: slice bound %d is not from 0 to %d", offsetsFile, s, port.ErrIndex, bound[0], bound[1])})
			}
		}
		result := a.out.Slice()[s*size:][:size]
		if !a.keep {
			copy(result, r.Op.Identity)
		}
		ends := func(rule *Rule, x []byte, base int) {
			inner := min((lo+fan-1)&-fan, hi)
			outer := max(hi&-fan, inner)
			for _, end := range [...][2]int{{lo, inner}, {outer, hi}} {
				if count := end[1] - end[0]; count > 0 {
					w.fold(rule, x, base+end[0], Run{Count: count, Step: 1, Index: end[0], IndexStep: 1, Total: count})
					r.Op.Combine(result, w.total[:size])
				}
			}
			lo, hi = inner>>fanBits, outer>>fanBits
		}
		ends(r.first.rule, a.x.Slice(), 0)
		for base, level := 0, a.n/fan; lo < hi; base, level = base+level, level/fan {
			ends(r.plain.rule, a.tree.Slice(), base)
		}
	}
}

func (r *Reducer) buildSegments(b *pass.Builder, a *segmentArgs, toInt *Map) {
	s, n, out := b.Query(kir.ID, 0), b.Natural(&a.n), b.Memory(&a.out)
	offset := func(i *kir.Instr) *kir.Instr {
		return toInt.IR(b.Builder, toInt.From.Load(b.Builder, b.Memory(&a.offsets), i), nil)[0]
	}
	start, end := offset(s), offset(b.OpInt(kir.Add, s, 1))
	b.Pos = kir.Pos{File: method.File(offsetsFile)}
	b.Emit(kir.Instr{Op: kir.CheckSlice, Args: []*kir.Instr{end, n}})
	b.Emit(kir.Instr{Op: kir.CheckSlice, Args: []*kir.Instr{start, end}})

	result := b.Vars(r.Op.Empty(b.Builder))
	b.If(b.Flag(&a.keep), func() { b.SetAll(result, r.Op.Load(b.Builder, out, s)) }, nil)
	lo, hi := b.Var(start), b.Var(end)
	ends := func(rule *Rule, x *kir.Memory, base *kir.Instr) {
		first, last := b.Get(lo), b.Get(hi)
		inner := b.Op(kir.Min, b.OpInt(kir.And, b.OpInt(kir.Add, first, fan-1), -fan), last)
		outer := b.Op(kir.Max, b.OpInt(kir.And, last, -fan), inner)
		b.For(b.Int(0), b.Int(2), func(side *kir.Instr) {
			end := pass.Choose(b.Builder, b.OpInt(kir.Eq, side, 0), []*kir.Instr{first, inner}, []*kir.Instr{outer, last})
			count := b.Op(kir.Sub, end[1], end[0])
			b.If(b.Op(kir.Lt, b.Int(0), count), func() {
				total := rule.IR(&Code{
					Builder: b, Total: count, rule: rule, x: x, first: b.Op(kir.Add, base, end[0]), step: b.Int(1),
					index: end[0], indexStep: b.Int(1), rounds: count, extra: b.Const(kir.Bool, 0),
				})
				b.SetAll(result, r.Op.Apply(b.Builder, b.GetAll(result), total))
			}, nil)
		})
		b.Set(lo, b.OpInt(kir.Shr, inner, fanBits))
		b.Set(hi, b.OpInt(kir.Shr, outer, fanBits))
	}
	ends(r.first.rule, b.Memory(&a.x), b.Int(0))
	base, level := b.Var(b.Int(0)), b.Var(b.OpInt(kir.Shr, n, fanBits))
	b.Loop(func(loop *kir.Instr) {
		b.BreakIf(b.Op(kir.Le, b.Get(hi), b.Get(lo)), loop)
		ends(r.plain.rule, b.Memory(&a.tree), b.Get(base))
		b.Set(base, b.Op(kir.Add, b.Get(base), b.Get(level)))
		b.Set(level, b.OpInt(kir.Shr, b.Get(level), fanBits))
	})
	r.Op.Store(b.Builder, out, s, b.GetAll(result))
}
