package simt

import (
	"math/bits"
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// A thread waits for a load only when it needs the value, so a loop that uses each value at once waits for
// memory in every round. An assembler cannot help if there is a check between the rounds. So such a loop
// runs in batches of rounds, and a batch starts with the loads of all of them.
const (
	batchBytes = 160 // that a full batch may load, which is what it costs in registers
	maxBatch   = 16
	lastBatch  = 4  // the rounds in each batch after the last full one
	shortBody  = 64 // instructions; a longer round has work enough to hide its loads behind
)

// loadAhead gives that form to each loop that can have it.
func loadAhead(k *kir.Kernel) *kir.Kernel {
	r := k.Rewriter()
	r.Visit = func(in *kir.Instr) *kir.Instr {
		if b := newBatcher(r, in); b != nil {
			b.build()
			return nil
		}
		return r.Copy(in)
	}
	return k.With(r.Run(&k.Func))
}

// A batcher rebuilds one loop.
type batcher struct {
	*kir.Rewriter
	loop        *kir.Instr
	early, late []*kir.Instr // the parts of its body that need no earlier round, and the rest
	bytes       int          // that the early part loads
}

// newBatcher returns nil unless in is a For that always runs to its end, and changes nothing that it loads.
func newBatcher(r *kir.Rewriter, in *kir.Instr) *batcher {
	if in.Op != kir.For || kir.Count(in.Body) > shortBody || in.Range.Within(0, 1) || kir.Contains(in.Body, func(inner *kir.Instr) bool {
		return inner.Op.Repeats() || inner.Op == kir.Break || inner.Op.Writes() && inner.Mem.Space.Global()
	}) {
		return nil
	}
	b, end := &batcher{Rewriter: r, loop: in}, 0
	for _, inner := range in.Body {
		free := !slices.ContainsFunc(inner.Args, func(arg *kir.Instr) bool { return slices.Contains(b.late, arg) })
		switch {
		case free && loadsGlobal(inner):
			b.early, b.bytes, end = append(b.early, inner), b.bytes+inner.Type.Size(), len(b.early)+1
		case free && (inner.Op.Checks() || inner.Op.Pure() || inner.Harmless()):
			b.early = append(b.early, inner)
		default:
			b.late = append(b.late, inner)
		}
		if inner.Op.Checks() && !free { // it may guard what follows
			break
		}
	}
	if b.bytes == 0 || b.bytes*lastBatch > batchBytes {
		return nil
	}
	b.early = b.early[:end]
	b.late = slices.DeleteFunc(slices.Clone(in.Body), func(inner *kir.Instr) bool { return slices.Contains(b.early, inner) })
	return b
}

// build leaves a batch in which an early check would fail to the plain loop, which finds the first round that fails.
func (b *batcher) build() {
	lo := b.Value(b.loop.Args[0])
	hi, next := b.Op(kir.Max, lo, b.Value(b.loop.Args[1])), b.Var(lo)
	batches := func(size, least int, failed *kir.Instr) {
		b.Loop(func(label *kir.Instr) {
			first := b.Get(next)
			left := b.Convert(lo.Type.Unsigned(), b.Op(kir.Sub, hi, first))
			b.BreakIf(b.OpInt(kir.Lt, left, int64(least)), label)
			count := b.Const(kir.U32, uint64(size))
			if least < size {
				count = b.Convert(kir.U32, b.OpInt(kir.Min, left, int64(size)))
			}
			b.batch(first, count, size, failed)
			b.Set(next, b.Op(kir.Add, first, b.Convert(lo.Type, count)))
		})
	}
	b.Block(func(failed *kir.Instr) {
		if full := min(1<<(bits.Len(uint(batchBytes/b.bytes))-1), maxBatch); full > lastBatch && !b.loop.Range.Within(0, int64(full)-2) {
			batches(full, full, failed)
		}
		batches(lastBatch, 1, failed)
	})
	if slices.ContainsFunc(b.early, func(in *kir.Instr) bool { return in.Op.Checks() }) {
		b.For(b.Get(next), hi, func(counter *kir.Instr) {
			b.Bind(b.loop, counter)
			b.List(b.loop.Body)
		})
	}
}

// batch builds count rounds, which is from 1 to size. The last repeats its loads in place of any that are missing.
func (b *batcher) batch(first, count *kir.Instr, size int, failed *kir.Instr) {
	rounds := make([]map[*kir.Instr]*kir.Instr, size)
	for i := range rounds {
		step := b.Convert(first.Type, b.OpInt(kir.Min, b.OpInt(kir.Sub, count, 1), int64(i)))
		rounds[i] = map[*kir.Instr]*kir.Instr{b.loop: b.Within(b.loop.Range, func() *kir.Instr { return b.Op(kir.Add, first, step) })}
	}
	enter := func(round map[*kir.Instr]*kir.Instr) {
		for old, value := range round {
			b.Bind(old, value)
		}
	}
	for _, in := range b.early {
		fails := b.Const(kir.Bool, 0)
		for _, round := range rounds {
			if enter(round); in.Op.Checks() {
				fails = b.Op(kir.Or, fails, failing(b.Rewriter, in))
			} else {
				round[in] = b.Copy(in)
			}
		}
		b.BreakIf(fails, failed)
	}
	for i, round := range rounds {
		enter(round)
		b.If(b.Op(kir.Lt, b.Const(kir.U32, uint64(i)), count), func() { b.List(b.late) }, nil)
	}
}
