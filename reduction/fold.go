package reduction

import (
	"reflect"
	"slices"

	"github.com/sluice/sluice/buffer"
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
// device, a custom one needs its OpenCL method.
func Reduce[Op, T any](x Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { fold[T, Op](h, "Reduce", x, result, options) }
}

// Dot returns a command that puts the sum of x[i]*y[i] in result. Both have the
// same number of elements, and if they are windows with gaps, the same shape.
func Dot[T Real](x, y Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { dot(h, x, y, result, options) }
}

func fold[T, Op any](h *queue.Handler, name string, x Input[T], result *buffer.Buffer[T], options []Option) {
	c, in, e := read(h, name, x)
	t := intoLast(h, result, options)
	if c == nil {
		return
	}
	if b, ok := builtinOf[Op](); ok && isDense(e, &t) {
		if d := denseFor(b, t.elem, styleOf(c.Target.Info), nil); d != nil {
			d.launch(h, c.Target.Info, e[0], in.data, in.data, &t)
			return
		}
	}
	d := cached(newFoldDef[T, Op])
	if rs, err := d.reducers(); err == nil {
		h.Fail(runsOn(c, rs.slots[0].op))
	}
	d.Launch(h, e.span(), in, t)
}

func isDense(e extent, t *Target) bool {
	return e.flat() && e[0] > 0 && t.len == 1 && t.elem.Kind() <= reflect.Float64
}

// runsOn returns an error if a command's device needs code that op lacks.
func runsOn(c *port.Command, op *operator.Operator) error {
	if info := c.Target.Info; !info.RunsGo && op.Code == "" {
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

type foldDef[T, Op any] struct{ *Def[input, Var[T, Op]] }

func newFoldDef[T, Op any]() *foldDef[T, Op] {
	return &foldDef[T, Op]{readyMade(foldSource, func(x *input, r *Var[T, Op], c queue.Chunk) {
		r.tree.Add(raw.Bytes(row[T](x, c)))
	})}
}

func dot[T Real](h *queue.Handler, x, y Input[T], result *buffer.Buffer[T], options []Option) {
	_, xs, xe := read(h, "Dot", x)
	c, ys, ye := read(h, "Dot", y)
	t := intoLast(h, result, options)
	switch {
	case c == nil:
	case xe.items() != ye.items() || xe != ye && !xe.flat() && !ye.flat():
		c.Fail(port.Invalidf("the inputs differ in size: %v and %v", [3]int(xe), [3]int(ye)))
	case xe == ye && isDense(xe, &t):
		d := denseFor(operator.Plus, t.elem, styleOf(c.Target.Info), func() products { return addProducts[T] })
		d.launch(h, c.Target.Info, xe[0], xs.data, ys.data, &t)
	default:
		if xe.flat() {
			xe = ye
			xs.fold(xe)
		}
		if ye.flat() {
			ys.fold(xe)
		}
		cached(newDotDef[T]).Launch(h, xe.span(), dotArgs{xs, ys}, t)
	}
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

type dotDef[T Real] struct{ *Def[dotArgs, Var[T, Plus]] }

func newDotDef[T Real]() *dotDef[T] {
	source := typedef[T]() + `
#pragma sluice reducer(r, number)
kernel void reduce(SLUICE_INPUT(x), SLUICE_INPUT(y), SLUICE_REDUCERS, SLUICE_TAIL) {
	SLUICE_BEGIN
		const number a = SLUICE_AT(number, x), b = SLUICE_AT(number, y);
		r_combine(r, ` + operator.Multiplies.Expr(kindOf[T](), 1, "a", "b") + `);
	SLUICE_END
}`
	return &dotDef[T]{readyMade(source, func(a *dotArgs, r *Var[T, Plus], c queue.Chunk) {
		addProducts[T](&r.tree, raw.Bytes(row[T](&a.x, c)), raw.Bytes(row[T](&a.y, c)))
	})}
}

func kindOf[T Real]() reflect.Kind { return reflect.TypeFor[T]().Kind() }

func cType[T Real]() string { return operator.CType(kindOf[T]()) }

// typedef names T "number" in OpenCL C.
func typedef[T Real]() string { return "typedef " + cType[T]() + " number;\n" }

func isFloat[T Real]() bool { return kindOf[T]() >= reflect.Float32 }
