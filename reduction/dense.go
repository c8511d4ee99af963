package reduction

import (
	_ "embed" // for the OpenCL C
	"fmt"
	"reflect"
	"strings"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

//go:embed cl/dense.cl
var denseSource string

const (
	// denseBlock is the elements that one work-group takes in one pass.
	denseBlock = 16 << 10
	// With four loads in flight for each item, this many work-groups saturate a
	// GPU's memory, and leave registers enough for all of them to run at once.
	denseGroupsPerUnit = 4
)

// A dense is a built-in operator, or the dot product, over contiguous real numbers or bools on
// OpenCL. It is written in OpenCL C for the sake of vector loads, which the IR does not have.
type dense struct {
	size   int
	whole  *kernel.Def[wholeArgs]
	blocks *kernel.Def[blocksArgs]
	finish *kernel.Def[finishArgs]
}

type (
	wholeArgs struct {
		x, y buffer.Reader[byte]
		out  buffer.Writer[byte]
		keep bool
	}
	blocksArgs struct {
		x, y     buffer.Reader[byte]
		partials kernel.Scratch[byte]
	}
)

// denses is indexed by operator, with the dot product last, by kind and by style.
// Named types share the kernels of their kind.
var denses [operator.Builtins + 1][reflect.Float64 + 1][grouped]atomic.Pointer[dense]

// denseFor returns nil unless a command, its operator and its input are of that sort.
func denseFor(h *queue.Handler, b operator.Builtin, t reflect.Type, x pass.Input, dot bool) *dense {
	c := pass.Open(h)
	if c == nil || c.Target.Info.RunsGo || c.Target.Info.Dialect != driver.OpenCLC ||
		t.Kind() > reflect.Float64 || x.Len() == 0 || x.Size[0] != x.Len() {
		return nil
	}
	row, s := b, styleOf(c.Target.Info)
	if dot {
		row = operator.Builtins
	}
	known := &denses[row][t.Kind()][s]
	if d := known.Load(); d != nil {
		return d
	}
	op, err := b.On(t)
	if err != nil {
		return nil
	}
	program := denseProgram(b, op, t.Kind(), s, dot)
	known.CompareAndSwap(nil, &dense{
		size:   op.Size,
		whole:  kernel.Define(kernel.Spec[wholeArgs]{Name: "whole", OpenCL: program, Generated: convention}),
		blocks: kernel.Define(kernel.Spec[blocksArgs]{Name: "blocks", OpenCL: program, Generated: convention}),
		finish: defineFinish(op, 0, program),
	})
	return known.Load()
}

func denseProgram(b operator.Builtin, op *operator.Operator, k reflect.Kind, s style, dot bool) string {
	width := 16 // as wide as a processor's registers go
	if s == strided {
		width /= op.Size // a GPU's widest load
	}
	var text strings.Builder
	text.WriteString(prelude(s) + strings.ReplaceAll(cellsCode(op, op.Code, 0, treeSize(op, s, 1)), "$", "r"))
	fmt.Fprintf(&text, "#define SCALAR %s\n#define VECTOR %[1]s%d\n#define VLOAD vload%[2]d\n#define WIDTH %[2]d\n", operator.CType(k), width)
	fmt.Fprintf(&text, "#define BLOCK %d\n#define DOT %d\n", denseBlock, bit(dot))
	const function = "static inline %s %s(%[1]s a, %[1]s b) { return %[3]s; }\n"
	fmt.Fprintf(&text, function, "VECTOR", "vector_op", b.Expr(k, width, "a", "b"))
	fmt.Fprintf(&text, function, "VECTOR", "vector_times", operator.Multiplies.Expr(k, width, "a", "b"))
	fmt.Fprintf(&text, function, "SCALAR", "scalar_times", operator.Multiplies.Expr(k, 1, "a", "b"))
	return text.String() + denseSource
}

func (d *dense) launch(h *queue.Handler, xs, ys pass.Input, result port.Ref, keep bool) {
	c := pass.Open(h)
	if c == nil {
		return
	}
	x, y, out, info := pass.Reader[byte](xs.Ref), pass.Reader[byte](ys.Ref), pass.Writer[byte](result), c.Target.Info
	s, groups, group := styleOf(info), pass.CeilDiv(xs.Len(), denseBlock), 1
	if s == strided {
		if group = pass.Group(info); groups > 1 {
			groups = min(4*groups, denseGroupsPerUnit*info.Units)
		}
	}
	r := queue.Range1(groups * group).InGroups(group)
	if groups == 1 {
		d.whole.Launch(h, r, wholeArgs{x, y, out, keep})
		return
	}
	partials := kernel.NewScratch[byte](h, groups*d.size)
	d.blocks.Launch(h, r, blocksArgs{x, y, partials})
	finish(h, d.finish, 1, finishArgs{out, partials, 0, groups, keep})
}
