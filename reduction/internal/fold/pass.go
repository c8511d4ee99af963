package fold

import (
	"sync"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

// passArgs describes one pass. Its input has rows and planes, and each row of a plane is reduced by
// itself. A row is a sequence of rounds, and a round has an element for each lane. An item takes one
// lane for a block of rounds. The elements that do not fill a round go to the last block.
//
// The range is lanes by rows by the blocks of all planes, or lanes by blocks for a single row. If there is only one lane and one block,
// the pass runs across the rows instead: its range is rows by 1, or 1 by rows, by planes.
type passArgs struct {
	x   buffer.Reader[byte]
	out buffer.Writer[byte]
	// These are the first elements of x and of out that the pass uses.
	from, to int

	lanes, rows, blocks        int
	step, rowPitch, planePitch int // in x, from a round, a row and a plane to the next
	rounds, run                int // in a row, and in a block
	tail                       int // the lanes that have an element after the last round

	// An element's index along the axis is its lane divided by spread, plus indexStep for each round
	// and rowIndex for each row before it.
	spread, indexStep, rowIndex int
	total                       int
	keep                        bool // what out holds is one more value
	single                      bool // there is one row, whose blocks take the place of rows in the range
}

// maxSpread is above every lane that changes the index, and lets that be found in 32 bits.
const maxSpread = 1 << 20

func (a *passArgs) across() bool { return a.lanes == 1 && a.blocks == 1 }

// A form is what the code for a pass depends on.
type form struct {
	across bool
	// width is not zero if the pass runs across rows of that length with no gaps between them, on
	// the host. Code for one length takes a fraction of the time, and is cheap to make there.
	width int
}

// A folder is the kernels for the passes of one rule.
type folder struct {
	rule *Rule
	op   *operator.Operator

	mu      sync.Mutex
	kernels map[form]*kernel.Def[passArgs]
}

func newFolder(rule *Rule, op *operator.Operator) *folder {
	return &folder{rule: rule, op: op, kernels: map[form]*kernel.Def[passArgs]{}}
}

func (f *folder) kernel(k form) *kernel.Def[passArgs] {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.kernels[k] == nil {
		spec := pass.Spec[passArgs]{Name: "fold", Dims: 3, Go: f.run}
		if f.rule.IR != nil {
			spec.Build = func(b *pass.Builder, a *passArgs) { f.build(b, a, k) }
		}
		f.kernels[k] = pass.Define(spec)
	}
	return f.kernels[k]
}

const (
	// manyRows is enough to earn back the making of code for their length.
	manyRows = 1 << 12
	// shuffled is the longest row that the host's vector code loads without gathers. Scalar code is
	// faster than those, and is what a range that is one item wide gets.
	shuffled = 4
)

func (f *folder) add(h *queue.Handler, a *passArgs, planes int) {
	k, r := form{across: a.across()}, queue.Range3(a.lanes, a.rows, a.blocks*planes)
	if a.single = !k.across && a.rows*planes == 1; a.single {
		r = queue.Range3(a.lanes, a.blocks, 1)
	}
	if c := pass.Open(h); c != nil && k.across {
		r = queue.Range3(a.rows, 1, planes)
		if c.Target.Info.Kind == driver.Host && a.rows >= manyRows && a.step == 1 && a.rowPitch == a.rounds {
			k.width = a.rounds
		}
		if c.Target.Info.Kind == driver.Host && (k.width == 0 || k.width > shuffled) {
			r = queue.Range3(1, a.rows, planes)
		}
	}
	pass.Add(h, f.kernel(k), r, *a)
}

func (f *folder) run(a *passArgs, c queue.Chunk) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	x, out, size := a.x.Slice(), a.out.Slice(), f.op.Size
	plane, block := c.Z/a.blocks, c.Z%a.blocks
	if a.single {
		block, c.Y = c.Y, 0
	}
	round := block * a.run
	for i := c.Lo; i < c.Hi; i++ {
		lane, row := i, c.Y
		if a.across() {
			lane, row = 0, i+c.Y
		}
		r := Run{Count: min(a.run, a.rounds-round), Step: a.step, IndexStep: a.indexStep, Total: a.total}
		if block == a.blocks-1 && lane < a.tail {
			r.Count++
		}
		line := plane*a.rows + row
		r.Index = min(lane, maxSpread-1)/a.spread + round*a.indexStep + line*a.rowIndex
		result := out[(a.to+(line*a.blocks+block)*a.lanes+lane)*size:][:size]
		if r.Count == 0 {
			copy(result, f.op.Identity)
			continue
		}
		if w.fold(f.rule, x, a.from+lane+round*a.step+row*a.rowPitch+plane*a.planePitch, r); a.keep {
			f.op.Combine(result, w.total[:size])
		} else {
			copy(result, w.total)
		}
	}
}

func (f *folder) build(b *pass.Builder, a *passArgs, k form) {
	lanes, blocks, run := b.Natural(&a.lanes), b.OpInt(kir.Max, b.Natural(&a.blocks), 1), b.OpInt(kir.Min, b.Natural(&a.run), longRun)
	lane, row := b.Query(kir.ID, 0), b.Query(kir.ID, 1)
	if k.across {
		lane, row, lanes, blocks = b.Int(0), b.Op(kir.Add, lane, row), b.Int(1), b.Int(1)
	}
	plane := b.Op(kir.Div, b.Query(kir.ID, 2), blocks)
	block := b.Op(kir.Sub, b.Query(kir.ID, 2), b.Op(kir.Mul, plane, blocks))
	if !k.across {
		block, row = b.Op(kir.Select, b.Flag(&a.single), row, block), b.Op(kir.Select, b.Flag(&a.single), b.Int(0), row)
	}
	round, line := b.Op(kir.Mul, block, run), b.Linear(row, plane, b.Natural(&a.rows))

	c := &Code{Builder: b, Total: b.Natural(&a.total), rule: f.rule, x: b.Memory(&a.x), step: b.Natural(&a.step), indexStep: b.Natural(&a.indexStep)}
	c.rounds, c.extra = b.Op(kir.Min, run, b.Op(kir.Sub, b.Natural(&a.rounds), round)), b.Const(kir.Bool, 0)
	rowPitch := b.Natural(&a.rowPitch)
	if k.width > 0 {
		c.step, c.rounds, rowPitch = b.Int(1), b.Int(int64(k.width)), b.Int(int64(k.width))
	}
	start := b.Linear(b.Linear(b.Natural(&a.from), round, c.step), plane, b.Natural(&a.planePitch))
	c.first = b.Op(kir.Add, b.Linear(start, row, rowPitch), lane)
	c.index = b.Linear(b.Op(kir.Mul, round, c.indexStep), line, b.Natural(&a.rowIndex))
	if !k.across {
		c.extra = b.Op(kir.Lt, lane, b.Op(kir.Select, b.Op(kir.Eq, b.OpInt(kir.Add, block, 1), blocks), b.Natural(&a.tail), b.Int(0)))
		spread := b.OpInt(kir.Max, b.Convert(kir.U32, b.Natural(&a.spread)), 1)
		c.index = b.Op(kir.Add, c.index, b.Convert(kir.I64, b.Op(kir.Div, b.Convert(kir.U32, b.OpInt(kir.Min, lane, maxSpread-1)), spread)))
	}

	out, at := b.Memory(&a.out), b.Op(kir.Add, b.Linear(b.Natural(&a.to), b.Linear(block, line, blocks), lanes), lane)
	store := func(value []*kir.Instr) { f.op.Store(b.Builder, out, at, value) }
	b.If(b.Op(kir.Lt, b.Int(0), c.rounds), func() {
		if f.rule.Fails { // a device goes on to the next pass, whose operator may not end on just any bits
			b.If(b.Flag(&a.keep), nil, func() { store(f.op.Empty(b.Builder)) })
		}
		total := f.rule.IR(c)
		b.If(b.Flag(&a.keep), func() { store(f.op.Apply(b.Builder, f.op.Load(b.Builder, out, at), total)) }, func() { store(total) })
	}, func() { store(f.op.Empty(b.Builder)) })
}
