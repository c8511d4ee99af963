package reduction

import (
	"reflect"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/queue"
)

// Sum returns a command that puts the sum of x in result. As for all commands
// with one result, that is a buffer or view of one element, outside x.
func Sum[T Number](x Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { pass.Fit(h, func() { whole[T, Plus](h, "Sum", x, result, options) }) }
}

// Product returns a command that puts the product of x in result.
func Product[T Number](x Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { pass.Fit(h, func() { whole[T, Multiplies](h, "Product", x, result, options) }) }
}

// Min returns a command that puts the least of x in result. See [Minimum].
func Min[T Real](x Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { pass.Fit(h, func() { whole[T, Minimum](h, "Min", x, result, options) }) }
}

// Max returns a command that puts the greatest of x in result. See [Maximum].
func Max[T Real](x Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { pass.Fit(h, func() { whole[T, Maximum](h, "Max", x, result, options) }) }
}

// And returns a command that puts in result the bits that are set in all of x.
func And[T Bits](x Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { pass.Fit(h, func() { whole[T, BitAnd](h, "And", x, result, options) }) }
}

// Or returns a command that puts in result the bits that are set in any of x.
func Or[T Bits](x Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { pass.Fit(h, func() { whole[T, BitOr](h, "Or", x, result, options) }) }
}

// Xor returns a command that puts in result the bits that are set in an odd
// number of x.
func Xor[T Bits](x Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { pass.Fit(h, func() { whole[T, BitXor](h, "Xor", x, result, options) }) }
}

// Reduce returns a command that combines x with any operator. A custom one runs on a device
// once "sluice gen" has seen this call.
func Reduce[Op, T any](x Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) {
		pass.Fit(h, func() {
			if _, ok := builtinOf[Op](); ok {
				whole[T, Op](h, "Reduce", x, result, options)
			} else {
				along(h, pass.Cached(newPlainFolding[T, Op]).reducers, read(h, "Reduce", x), AllAxes, result, options)
			}
		})
	}
}

// Dot returns a command that puts the sum of x[i]*y[i] in result. Both have the
// same number of elements, and if they are windows with gaps, the same shape.
func Dot[T Real](x, y Input[T], result *buffer.Buffer[T], options ...Option) queue.Group {
	return func(h *queue.Handler) { pass.Fit(h, func() { dot(h, x, y, result, options) }) }
}

// whole reduces with a built-in operator.
func whole[T, Op any](h *queue.Handler, name string, x Input[T], result *buffer.Buffer[T], options []Option) {
	in := read(h, name, x).Flat()
	op, _ := builtinOf[Op]()
	if d := denseFor(h, op, reflect.TypeFor[T](), in, false); d != nil && result.Len() == 1 {
		out, keep := declareSole(h, result, options)
		d.launch(h, in, in, out, keep)
		return
	}
	pass.Cached(newWholeDef[T, Op]).launch(h, in, in, false, Into(h, result, options...))
}

type wholeDef[T, Op any] struct {
	readyMade[T, noExtra, Var[T, Op]]
}

func newWholeDef[T, Op any]() *wholeDef[T, Op] {
	body := func(it *item) { it.combine(it.element(0)...) }
	return &wholeDef[T, Op]{newReadyMade[T, noExtra, Var[T, Op]](body, func(s slot) func(*compiled.Call, compiled.Tile) error {
		return s.op.Portable(func(c *compiled.Call, spare []byte, x, y, z int) []byte {
			return raw.Bytes(elements[T](c, 0, x, y, z))[:len(spare)]
		})
	})}
}

func dot[T Real](h *queue.Handler, x, y Input[T], result *buffer.Buffer[T], options []Option) {
	xs, ys := read(h, "Dot", x).Flat(), read(h, "Dot", y).Flat()
	rowsOf := func(in pass.Input, size [3]int) pass.Input {
		return pass.Input{Ref: in.Ref, Size: size, Pitch: [3]int{1, size[0], size[0] * size[1]}}
	}
	switch {
	case xs.Size == ys.Size:
	case xs.Size[0] == xs.Len() && xs.Len() == ys.Len():
		xs = rowsOf(xs, ys.Size)
	case ys.Size[0] == ys.Len() && xs.Len() == ys.Len():
		ys = rowsOf(ys, xs.Size)
	default:
		h.Fail(port.Invalidf("the inputs differ in size: %s and %s elements", describe(xs), describe(ys)))
	}
	if d := denseFor(h, operator.Plus, reflect.TypeFor[T](), xs, true); d != nil && result.Len() == 1 {
		out, keep := declareSole(h, result, options)
		d.launch(h, xs, ys, out, keep)
		return
	}
	pass.Cached(newDotDef[T]).launch(h, xs, ys, false, Into(h, result, options...))
}

type dotDef[T Real] struct {
	readyMade[T, noExtra, Var[T, Plus]]
}

func newDotDef[T Real]() *dotDef[T] {
	body := func(it *item) { it.combine(it.Op(kir.Mul, it.element(0)[0], it.element(1)[0])) }
	return &dotDef[T]{newReadyMade[T, noExtra, Var[T, Plus]](body, func(s slot) func(*compiled.Call, compiled.Tile) error {
		return s.op.Portable(func(c *compiled.Call, spare []byte, x, y, z int) []byte {
			products := raw.Slice[T](spare)
			xs, ys := elements[T](c, 0, x, y, z)[:len(products)], elements[T](c, 1, x, y, z)[:len(products)]
			for i := range products {
				products[i] = xs[i] * ys[i]
			}
			return spare
		})
	})}
}

func isFloat[T Real]() bool { return T(1)/2 != 0 }

func isNaN[T Real](x T) bool { return x != x } //nolint:gocritic // that is how to tell
