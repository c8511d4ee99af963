package reduction

import (
	"strconv"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction/internal/operator"
)

// convention is the calling convention of this package's own kernels. It is that
// of generated ones, in which a view needs no alignment.
const convention = 1

// finishArgs are those of a reduction's last pass, which folds the copies of each
// cell into the result.
type finishArgs struct {
	out            buffer.Writer[byte]
	partials       kernel.Scratch[byte]
	offset, copies int
	keep           bool
}

// defineFinish returns the last pass for a program's i-th reducer.
func defineFinish(op *operator.Operator, i int, program string) *kernel.Def[finishArgs] {
	return kernel.Define(kernel.Spec[finishArgs]{
		Name: "sluice_finish" + strconv.Itoa(i), OpenCL: program, Generated: convention,
		Host: func(a *finishArgs, c queue.Chunk) { a.run(op, c.Lo, c.Hi-c.Lo) },
	})
}

func defineFinishes(slots []slot, program string) (defs []*kernel.Def[finishArgs]) {
	for i, s := range slots {
		defs = append(defs, defineFinish(s.op, i, program))
	}
	return defs
}

// run finishes n cells from first on.
func (a *finishArgs) run(op *operator.Operator, first, n int) {
	out := a.out.Slice()
	length := len(out) / op.Size
	partials := op.Cells(a.partials.Slice()[a.offset:], a.copies*length)
	if length == 1 && op.Identity != nil {
		t := op.NewTree()
		t.Add(partials.Values)
		deliver(op, out, t, a.keep)
		return
	}
	result := op.Values(out).Slice(first, n)
	copyAt := func(i int) operator.Cells { return partials.Slice(i*length+first, n) }
	for reach := 1; reach < a.copies; reach *= 2 {
		for i := 0; i+reach < a.copies; i += 2 * reach {
			copyAt(i).Merge(copyAt(i + reach))
		}
	}
	switch {
	case a.copies == 0 && a.keep:
	case a.copies == 0:
		result.Clear()
	case a.keep:
		result.Merge(copyAt(0))
	default:
		copy(result.Values, copyAt(0).Values)
	}
}

// deliver puts the total of a tree in out, and releases the tree.
func deliver(op *operator.Operator, out []byte, t *operator.Tree, keep bool) {
	if keep {
		op.Combine(out, t.Total())
	} else {
		copy(out, t.Total())
	}
	t.Release()
}

// finish adds the last pass of each reducer.
func (l *launch) finish(h *queue.Handler, defs []*kernel.Def[finishArgs], partials kernel.Scratch[byte], targets []Target) {
	for i, def := range defs {
		t, c := &targets[i], &l.cells[i]
		finish(h, def, l.style, t.len, finishArgs{t.out, partials, c.offset, c.copies, t.keep})
	}
}

// finish adds the last pass for n cells. On a device each gets a work-group.
func finish(h *queue.Handler, def *kernel.Def[finishArgs], s style, n int, args finishArgs) {
	c := open(h)
	if c == nil || args.keep && args.copies == 0 {
		return
	}
	info := c.Target.Info
	if info.RunsGo {
		def.Then(h, queue.Range1(n), args)
		return
	}
	group := groupOf(info)
	if s == serial || info.MaxGroup < smallGroup {
		group = 1
	} else if n > 1 && args.copies < largeGroup {
		group = smallGroup
	}
	const maxGroups = 1 << 15
	def.Then(h, queue.Range1(min(n, maxGroups)*group).InGroups(group), args)
}
