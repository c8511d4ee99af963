package reduction

import (
	_ "embed" // for the OpenCL C
	"fmt"
	"reflect"
	"strings"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction/internal/operator"
)

//go:embed cl/dense.cl
var denseSource string

const (
	// A block is the unit of work on the host, and up to one is done in one pass.
	hostBlockBytes = 128 << 10
	// deviceBlock is the same for a work-group, in elements.
	deviceBlock = 16 << 10
	// With four loads in flight for each item, this many work-groups saturate a
	// GPU's memory, and leave registers enough for all of them to run at once.
	denseGroupsPerUnit = 4
)

// A dense is the fast path: a built-in operator, or the dot product, over
// contiguous real numbers or bools.
type dense struct {
	size   int
	whole  *kernel.Def[wholeArgs]
	blocks *kernel.Def[blocksArgs]
	finish *kernel.Def[finishArgs]

	runBlocks func(*blocksArgs, queue.Chunk) // the Go of blocks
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

// A products adds the products of the elements of x and y to a tree.
type products func(t *operator.Tree, x, y []byte)

// denseFor returns nil if b does not apply to t. Dot is nil except for the dot
// product, and then called only if the kernels are new.
func denseFor(b operator.Builtin, t reflect.Type, s style, dot func() products) *dense {
	row := b
	if dot != nil {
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
	add := func(t *operator.Tree, x, _ []byte) { t.Add(x) }
	if dot != nil {
		add = dot()
	}
	known.CompareAndSwap(nil, newDense(op, add, denseProgram(b, op, t.Kind(), s, dot != nil)))
	return known.Load()
}

func newDense(op *operator.Operator, add products, program string) *dense {
	whole := func(a *wholeArgs, _ queue.Chunk) {
		t := op.NewTree()
		add(t, a.x.Slice(), a.y.Slice())
		deliver(op, a.out.Slice(), t, a.keep)
	}
	blocks := func(a *blocksArgs, c queue.Chunk) {
		t, x, y, partials := op.NewTree(), a.x.Slice(), a.y.Slice(), a.partials.Slice()
		for block := c.Lo; block < c.Hi; block++ {
			lo, hi := block*hostBlockBytes, min(len(x), (block+1)*hostBlockBytes)
			add(t, x[lo:hi], y[lo:hi])
			copy(partials[block*op.Size:], t.Total())
		}
		t.Release()
	}
	return &dense{
		size:   op.Size,
		whole:  kernel.Define(kernel.Spec[wholeArgs]{Name: "whole", Host: whole, OpenCL: program, Generated: convention}),
		blocks: kernel.Define(kernel.Spec[blocksArgs]{Name: "blocks", Host: blocks, OpenCL: program, Generated: convention}),
		finish: defineFinish(op, 0, program),

		runBlocks: blocks,
	}
}

func denseProgram(b operator.Builtin, op *operator.Operator, k reflect.Kind, s style, dot bool) string {
	width := 16 // as wide as a processor's registers go
	if s == strided {
		width /= op.Size // a GPU's widest load
	}
	var text strings.Builder
	text.WriteString(prelude(s) + strings.ReplaceAll(cellsCode(op, op.Code, 0, treeSize(op, s, 1)), "$", "r"))
	fmt.Fprintf(&text, "#define SCALAR %s\n#define VECTOR %[1]s%d\n#define VLOAD vload%[2]d\n#define WIDTH %[2]d\n", operator.CType(k), width)
	fmt.Fprintf(&text, "#define BLOCK %d\n#define DOT %d\n", deviceBlock, bit(dot))
	const function = "static inline %s %s(%[1]s a, %[1]s b) { return %[3]s; }\n"
	fmt.Fprintf(&text, function, "VECTOR", "vector_op", b.Expr(k, width, "a", "b"))
	fmt.Fprintf(&text, function, "VECTOR", "vector_times", operator.Multiplies.Expr(k, width, "a", "b"))
	fmt.Fprintf(&text, function, "SCALAR", "scalar_times", operator.Multiplies.Expr(k, 1, "a", "b"))
	return text.String() + denseSource
}

// launch reduces one or more elements into out, the command's last access.
func (d *dense) launch(h *queue.Handler, bytes int, x, y buffer.Reader[byte], out buffer.Writer[byte], keep bool) {
	c := open(h)
	if c == nil {
		return
	}
	reserveLast(c, writerRef(out))
	info := c.Target.Info
	s, groups, group := styleOf(info), ceilDiv(bytes, hostBlockBytes), 1
	if !info.RunsGo {
		groups = ceilDiv(bytes, deviceBlock*d.size)
	}
	if s == strided {
		if group = groupOf(info); groups > 1 {
			groups = min(4*groups, denseGroupsPerUnit*info.Units)
		}
	}
	r := queue.Range1(groups * group)
	if !info.RunsGo {
		r = r.InGroups(group)
	}
	if groups == 1 {
		d.whole.Launch(h, r, wholeArgs{x, y, out, keep})
		return
	}
	partials := kernel.NewScratch[byte](h, groups*d.size)
	d.blocks.Launch(h, r, blocksArgs{x, y, partials})
	finish(h, d.finish, s, 1, finishArgs{out, partials, 0, groups, keep})
}
