package reduction

import (
	"cmp"
	_ "embed" // for the OpenCL C
	"strings"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/emit/simt"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction/internal/operator"
	"github.com/sluice/sluice/reduction/internal/threads"
)

//go:embed cl/scan.cl
var scanSource string

// InclusiveScan returns a command that sets out[i] to the combination of x[0] to
// x[i]. The two have the same length, and are the same elements or share none.
// A scan keeps the order of its values, so Op need not be commutative. On an
// OpenCL device a custom one needs its OpenCL method, and on a CUDA device it is unsupported.
func InclusiveScan[Op, T any](x, out *buffer.Buffer[T]) queue.Group {
	return func(h *queue.Handler) { scan[T, Op](h, "InclusiveScan", x, out, false) }
}

// ExclusiveScan is like [InclusiveScan], but leaves x[i] out of out[i]. So out[0]
// is the identity, which Op must have.
func ExclusiveScan[Op, T any](x, out *buffer.Buffer[T]) queue.Group {
	return func(h *queue.Handler) { scan[T, Op](h, "ExclusiveScan", x, out, true) }
}

func scan[T, Op any](h *queue.Handler, name string, x, out *buffer.Buffer[T], exclusive bool) {
	c := open(h)
	if c == nil {
		return
	}
	c.Name = cmp.Or(c.Name, name)
	args := scanArgs{x: readerBytes(x.Read(h)), out: writerBytes(out.Overwrite(h)), exclusive: exclusive}
	d := cached(func() *scanDef[T, Op] { return &scanDef[T, Op]{newScanner(slotOf[T, Op](false))} })
	if open(h) != nil {
		h.Fail(d.launch(h, c, args))
	}
}

type scanDef[T, Op any] struct{ scanner }

// A scanner takes three passes: it totals each block but the last, scans those
// totals, and scans each block after the total of those before it.
type scanner struct {
	op     *operator.Operator
	err    error
	passes [grouped]scanPasses // in Go and OpenCL C, by style
	built  scanPasses
}

type scanPasses struct{ totals, carries, blocks *kernel.Def[scanArgs] }

type scanArgs struct {
	x         buffer.Reader[byte]
	out       buffer.Writer[byte]
	totals    kernel.Scratch[byte]
	block     int // in elements
	exclusive bool
}

func newScanner(result slot, err error) scanner {
	if err != nil {
		return scanner{err: err}
	}
	op := result.op
	build := func(name string, pass func(*simt.Thread, threads.Reducer)) *kernel.Def[scanArgs] {
		return buildPass[scanArgs](name, func(t *simt.Thread) {
			pass(t, threadReducers([]*kir.Memory{result.memory()}, []slot{result}, strided)[0])
		})
	}
	sc := scanner{op: op, built: scanPasses{
		build("scan_totals", threads.ScanTotals), build("scan_carries", threads.ScanCarries), build("scan_blocks", threads.ScanBlocks),
	}}
	for s := range grouped {
		program := prelude(s) + strings.ReplaceAll(cellsCode(op, op.Code, 0, treeSize(op, s, 1)), "$", "r") + scanSource
		define := func(name string, host func(*scanArgs, *operator.Operator, int)) *kernel.Def[scanArgs] {
			return kernel.Define(kernel.Spec[scanArgs]{
				Name: name, OpenCL: program, Generated: convention,
				Host: func(a *scanArgs, c queue.Chunk) {
					for i := c.Lo; i < c.Hi; i++ {
						host(a, op, i)
					}
				},
			})
		}
		p := &sc.passes[s]
		p.totals = define("scan_totals", (*scanArgs).total)
		p.carries = define("scan_carries", (*scanArgs).carry)
		p.blocks = define("scan_blocks", (*scanArgs).scan)
	}
	return sc
}

func (sc *scanner) check(c *port.Command, a *scanArgs) error {
	if sc.err != nil {
		return sc.err
	}
	x, out := readerRef(a.x).Access(), writerRef(a.out).Access()
	switch {
	case x.Span.Len() != out.Span.Len():
		return port.Invalidf("cannot scan %d elements into %d", x.Span.Len()/sc.op.Size, out.Span.Len()/sc.op.Size)
	case x.Store == out.Store && x.Span != out.Span && x.Span.Overlaps(out.Span):
		return port.Invalidf("the input and output of a scan overlap in part")
	case a.exclusive && sc.op.Identity == nil:
		return port.Invalidf("an exclusive scan needs an operator with an identity")
	}
	return runsOn(c, sc.op)
}

func (sc *scanner) launch(h *queue.Handler, c *port.Command, a scanArgs) error {
	if err := sc.check(c, &a); err != nil {
		return err
	}
	info := c.Target.Info
	s, n := styleOf(info), a.x.Len()/sc.op.Size
	group := min(treeSize(sc.op, s, 1), groupOf(info))
	groups := func(n int) queue.Range { return queue.Range1(n * group).InGroups(group) }
	if a.block = deviceBlock; s == strided {
		a.block /= 4
	}
	blocks, p := ceilDiv(n, a.block), &sc.passes[s]
	if needsIR(c) {
		p = &sc.built
	}
	a.totals = kernel.NewScratch[byte](h, max(1, blocks-1)*sc.op.Size)
	if blocks <= 1 {
		p.blocks.Launch(h, groups(blocks), a)
		return nil
	}
	p.totals.Launch(h, groups(blocks-1), a)
	p.carries.Then(h, groups(1), a)
	p.blocks.Then(h, groups(blocks), a)
	return nil
}

// part returns block i of x or out.
func (a *scanArgs) part(all []byte, op *operator.Operator, i int) []byte {
	size := a.block * op.Size
	return all[i*size : min(len(all), (i+1)*size)]
}

func (a *scanArgs) total(op *operator.Operator, i int) {
	t := op.NewTree()
	t.Add(a.part(a.x.Slice(), op, i))
	deliver(op, a.totals.Slice()[i*op.Size:], t, false)
}

func (a *scanArgs) carry(op *operator.Operator, _ int) { op.Scan(a.totals.Slice(), nil) }

func (a *scanArgs) scan(op *operator.Operator, i int) {
	x, out := a.part(a.x.Slice(), op, i), a.part(a.out.Slice(), op, i)
	var carry []byte
	if i > 0 {
		carry = a.totals.Slice()[(i-1)*op.Size:][:op.Size]
	}
	if !a.exclusive {
		copy(out, x)
		op.Scan(out, carry)
		return
	}
	copy(out[op.Size:], x)
	op.Scan(out[op.Size:], carry)
	if carry == nil {
		carry = op.Identity
	}
	copy(out, carry)
}
