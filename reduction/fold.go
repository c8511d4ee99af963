package reduction

import (
	"reflect"
	"slices"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction/internal/operator"
	"github.com/sluice/sluice/reduction/internal/vector"
)

// Sum returns a command that puts the sum of x in result. As for all commands
// with one result, that is a buffer or view of one element, outside x.
func Sum[T Number](x Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { fold[T, Plus](h, "Sum", x, result, options) }
}

// Product returns a command that puts the product of x in result.
func Product[T Number](x Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { fold[T, Multiplies](h, "Product", x, result, options) }
}

// Min returns a command that puts the least of x in result. See [Minimum].
func Min[T Real](x Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { fold[T, Minimum](h, "Min", x, result, options) }
}

// Max returns a command that puts the greatest of x in result. See [Maximum].
func Max[T Real](x Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { fold[T, Maximum](h, "Max", x, result, options) }
}

// And returns a command that puts in result the bits that are set in all of x.
func And[T Bits](x Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { fold[T, BitAnd](h, "And", x, result, options) }
}

// Or returns a command that puts in result the bits that are set in any of x.
func Or[T Bits](x Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { fold[T, BitOr](h, "Or", x, result, options) }
}

// Xor returns a command that puts in result the bits that are set in an odd
// number of x.
func Xor[T Bits](x Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { fold[T, BitXor](h, "Xor", x, result, options) }
}

// Reduce returns a command that combines x with any operator. On an OpenCL
// device a custom one needs its OpenCL method, and on a CUDA device it is unsupported.
func Reduce[Op, T any](x Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { fold[T, Op](h, "Reduce", x, result, options) }
}

// Dot returns a command that puts the sum of x[i]*y[i] in result. Both have the
// same number of elements, and if they are windows with gaps, the same shape.
func Dot[T Real](x, y Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { dot(h, x, y, result, options) }
}

func fold[T, Op any](h *queue.Handler, name string, x Input[T], result *buffer.Buffer[T], options []Option) {
	data, b := read(h, name, x)
	if b == nil {
		return
	}
	c, t := open(h), reflect.TypeFor[T]()
	if op, ok := builtinOf[Op](); ok && isDense(c, b) && result.Len() == 1 && t.Kind() <= reflect.Float64 {
		if d := denseFor(op, t, styleOf(c.Target.Info), nil); d != nil {
			out, keep := declareSole(h, result, options)
			d.launch(h, b.Span.Len(), data, data, out, keep)
			offerDense[T](open(h), d, data, data, out, keep)
			return
		}
	}
	foldAny[T, Op](h, data, b, Into(h, result, options...))
}

func isDense(c *port.Command, b *port.Buffer) bool {
	return !needsIR(c) && b.Dense() && b.Span.Len() > 0
}

func foldAny[T, Op any](h *queue.Handler, data buffer.Reader[byte], b *port.Buffer, t Target) {
	d := cached(newFoldDef[T, Op])
	if rs, err := d.written.reducers(); err == nil && open(h) != nil {
		h.Fail(runsOn(open(h), rs.slots[0].op))
	}
	in, e := layOut[T](data, b)
	d.launch(h, e, in, operands{x: in}, t)
}

// runsOn returns an error if a command's device needs code that op lacks.
func runsOn(c *port.Command, op *operator.Operator) error {
	switch info := c.Target.Info; {
	case needsIR(c) && op.IR == nil:
		return port.Unsupportedf("%s is a CUDA device, on which a custom operator works only in a kernel from sluice gen: "+
			"give such a kernel a reduction.Var, or use an OpenCL device such as device.Best()", info.Name)
	case !info.RunsGo && op.Code == "":
		return port.Unsupportedf("the operator has no OpenCL method, so it cannot run on %s", info.Name)
	}
	return nil
}

const foldSource = `
#pragma sluice reducer(r, r_t)
kernel void reduce(SLUICE_INPUT(x), SLUICE_REDUCERS, SLUICE_TAIL) {
	SLUICE_BEGIN
		r_combine(r, SLUICE_AT(r_t, x));
	SLUICE_END
}`

func foldItem(it *item) {
	var value []*kir.Instr
	for _, f := range it.reducer.Fields {
		value = append(value, it.field(0, f))
	}
	it.combine(value...)
}

type foldDef[T, Op any] struct {
	readyMade[T, input, Var[T, Op]]
}

func newFoldDef[T, Op any]() *foldDef[T, Op] {
	return &foldDef[T, Op]{newReadyMade[T](foldSource, foldItem, func(x *input, r *Var[T, Op], c queue.Chunk) {
		r.tree.Add(raw.Bytes(row[T](x, c)))
	})}
}

func dot[T Real](h *queue.Handler, x, y Input[T], result *buffer.Buffer[T], options []Option) {
	xData, xb := read(h, "Dot", x)
	yData, yb := read(h, "Dot", y)
	if yb == nil {
		return
	}
	if isDense(open(h), xb) && isDense(open(h), yb) && xb.Span.Len() == yb.Span.Len() && result.Len() == 1 {
		d := denseFor(operator.Plus, reflect.TypeFor[T](), styleOf(open(h).Target.Info), func() products { return addProducts[T] })
		out, keep := declareSole(h, result, options)
		d.launch(h, xb.Span.Len(), xData, yData, out, keep)
		offerDense[T](open(h), d, xData, yData, out, keep)
		return
	}
	xs, xe := layOut[T](xData, xb)
	ys, ye := layOut[T](yData, yb)
	switch {
	case xe == ye:
	case xe.flat() && xe.items() == ye.items():
		xe = ye
		xs.follow(ye)
	case ye.flat() && xe.items() == ye.items():
		ys.follow(xe)
	default:
		h.Fail(port.Invalidf("the inputs differ in size: %v and %v elements", xe, ye))
	}
	cached(newDotDef[T]).launch(h, xe, dotArgs{xs, ys}, operands{x: xs, y: ys}, Into(h, result, options...))
}

func addProducts[T Real](t *operator.Tree, x, y []byte) {
	for run := range slices.Chunk(x, vector.MaxBytes) {
		*raw.At[T](t.Next(), 0) = vector.Dot(raw.Slice[T](run), raw.Slice[T](y))
		t.Push()
		y = y[len(run):]
	}
}

type dotArgs struct {
	x input `sluice:"inline"`
	y input `sluice:"inline"`
}

type dotDef[T Real] struct {
	readyMade[T, dotArgs, Var[T, Plus]]
}

func newDotDef[T Real]() *dotDef[T] {
	source := typedef[T]() + `
#pragma sluice reducer(r, number)
kernel void reduce(SLUICE_INPUT(x), SLUICE_INPUT(y), SLUICE_REDUCERS, SLUICE_TAIL) {
	SLUICE_BEGIN
		const number a = SLUICE_AT(number, x), b = SLUICE_AT(number, y);
		r_combine(r, ` + operator.Multiplies.Expr(kindOf[T](), 1, "a", "b") + `);
	SLUICE_END
}`
	product := func(it *item) { it.combine(it.Op(kir.Mul, it.number(0), it.number(1))) }
	return &dotDef[T]{newReadyMade[T](source, product, func(a *dotArgs, r *Var[T, Plus], c queue.Chunk) {
		addProducts[T](&r.tree, raw.Bytes(row[T](&a.x, c)), raw.Bytes(row[T](&a.y, c)))
	})}
}

func kindOf[T Real]() reflect.Kind { return reflect.TypeFor[T]().Kind() }

func cType[T Real]() string { return operator.CType(kindOf[T]()) }

// typedef names T "number" in OpenCL C.
func typedef[T Real]() string { return "typedef " + cType[T]() + " number;\n" }

func isFloat[T Real]() bool { return kindOf[T]() >= reflect.Float32 }
