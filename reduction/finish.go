package reduction

import (
	"reflect"
	"strconv"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/emit/simt"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/abi"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction/internal/threads"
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

// buildFinishes returns the last passes for a device that takes no OpenCL C.
func buildFinishes(reducers []threads.Reducer) (defs []*kernel.Def[finishArgs]) {
	empty := func() *kir.Kernel { return &kir.Kernel{Func: kir.Func{Name: "finish"}} }
	for _, r := range reducers {
		threads := compiled.Reducers{PTX: func(t *simt.Thread) { threads.Finish(t, r) }}
		program := compiled.Built(empty, reflect.TypeFor[finishArgs](), nil).WithReducers(threads, 0)
		defs = append(defs, kernel.Define(kernel.Spec[finishArgs]{Name: "finish", Program: (*abi.Program[finishArgs])(program)}))
	}
	return defs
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
		t.Deliver(op.Values(out), a.keep)
		t.Release()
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

// finish adds the last pass of each reducer.
func (l *launch) finish(h *queue.Handler, defs []*kernel.Def[finishArgs], partials kernel.Scratch[byte], targets []Target) {
	for i, def := range defs {
		t, c := &targets[i], &l.cells[i]
		finish(h, def, t.len, finishArgs{pass.Writer[byte](t.out), partials, c.offset, c.copies, t.keep})
	}
}

// finish adds the last pass for n cells. On a device each gets a work-group.
func finish(h *queue.Handler, def *kernel.Def[finishArgs], n int, args finishArgs) {
	c := pass.Open(h)
	if c == nil || args.keep && args.copies == 0 {
		return
	}
	info := c.Target.Info
	if info.RunsGo {
		def.Then(h, queue.Range1(n), args)
		return
	}
	group := pass.Group(info)
	if n > 1 && args.copies < pass.LargeGroup || args.copies <= pass.SmallGroup {
		group = min(group, pass.SmallGroup)
	}
	const maxGroups = 1 << 15
	def.Then(h, queue.Range1(min(n, maxGroups)*group).InGroups(group), args)
}
