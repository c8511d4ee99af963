package simt

import "github.com/sluice/sluice/internal/kir"

// These bound the items that run abreast, if any do.
const (
	MinAbreast = 4
	MaxAbreast = 16
)

const (
	// InFlight is how many bytes must be on their way to each thread, to keep a GPU's memory busy.
	InFlight = 64
	// A kernel with more instructions than this has work enough to hide its loads behind.
	short = 200
)

// Abreast returns how many items [Thread.Run] should be given at once. Whatever the answer, a
// reducer gets its values in the order of the items.
func (t *Thread) Abreast() int {
	k, combined, bytes := t.Kernel, make(map[*kir.Memory]bool), 0
	if k.Grouped() || kir.Count(k.Body) > short {
		return 1
	}
	for in := range kir.Walk(k.Body) {
		switch {
		case in.Op.Repeats(), in.Op == kir.Print, in.Op.Nests() && kir.Contains([]*kir.Instr{in}, loadsGlobal): // nothing would overlap
			return 1
		case in.Mem != nil && in.Mem.Space == kir.Private, in.Op == kir.Combine && combined[in.Mem]: // the items would mix
			return 1
		case in.Op == kir.Combine:
			combined[in.Mem] = true
		case loadsGlobal(in) && in.Args[0].Op != kir.Const:
			bytes += in.Type.Size()
		}
	}
	n := MinAbreast
	for n < MaxAbreast && bytes > 0 && 2*n*bytes <= InFlight && 2*n*kir.Count(k.Body) <= MinAbreast*short {
		n *= 2
	}
	return n
}

func loadsGlobal(in *kir.Instr) bool { return in.Op == kir.Load && in.Mem.Space.Global() }

// Run builds the kernel's body for some items, or for one work-group. The items take turns by the
// instruction, so that the loads of all come before the first store, past which no assembler may move them.
func (t *Thread) Run(ids ...Point) {
	items := make([]*item, len(ids))
	for i, id := range ids {
		items[i] = &item{Rewriter: kir.NewRewriter(&t.Kernel.Func, t.Builder), thread: t, id: id}
		items[i].Visit = items[i].visit
	}
	for i := range t.Kernel.Body {
		for _, it := range items {
			it.List(t.Kernel.Body[i : i+1])
		}
	}
}

// An item is one copy of the kernel's body in the making.
type item struct {
	*kir.Rewriter
	thread  *Thread
	id      Point
	inPhase bool
}

func (it *item) visit(in *kir.Instr) *kir.Instr {
	switch t := it.thread; {
	case in.Op == kir.ID:
		return it.id[in.Aux]
	case in.Op == kir.Size:
		return t.Size[in.Aux]
	case in.Op == kir.Item:
		return t.local[in.Aux]
	case in.Mem != nil && in.Mem.Space.Reduces():
		return t.Reduce(in, it.Values(in.Args))
	case in.Op == kir.Phase:
		it.phase(in)
	case in.Op == kir.Barrier && in.Aux == afterChecks:
		t.BreakIf(t.vote(t.failed()), t.failure.escape)
	case in.Op.Checks():
		it.check(in)
	case in.Op == kir.Print:
		t.print(in, it.Values(in.Args))
	case in.Op == kir.Zero && in.Mem.Space == kir.Local:
		t.zero(in.Mem)
	default:
		return it.Copy(in)
	}
	return nil
}

func (it *item) phase(in *kir.Instr) {
	t := it.thread
	outer := t.failure.escape
	it.inPhase = true
	t.Block(func(label *kir.Instr) {
		t.failure.escape = label
		it.List(in.Body)
	})
	it.inPhase, t.failure.escape = false, outer
}

// zero shares the work of clearing a local memory.
func (t *Thread) zero(m *kir.Memory) {
	t.Stride(t.Me, t.Int(int64(m.Size/m.Align)), t.Peers, func(i *kir.Instr) { t.Store(m, i, t.Const(m.Word(), 0)) })
}
