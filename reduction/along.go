package reduction

import (
	"reflect"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction/internal/fold"
)

// An Axis is a direction in a window. A buffer counts as a window of one row.
type Axis int

// The axes.
const (
	AxisX   Axis = iota // along each row, for a result of Height by Depth
	AxisY               // down each column, for one of Width by Depth
	AxisZ               // through the slices, for one of Width by Height
	AllAxes             // over all the elements, for a single result
)

// ReduceAlong returns a command that combines the elements of x along an axis: each row for AxisX,
// each column for AxisY. The results are stored one after another in result. They have the same bits
// on every device that rounds as Go does; an OpenCL device may flush denormals or divide less exactly.
//
// The result's type need not be that of the input. Each element is first made into a value of it
// in the first of these ways that applies:
//
//   - by the operator's method From(element T, index int) A, if it has one;
//   - as an [Indexed] for [ArgMinimum] and [ArgMaximum], or as the [Moments] of one number for [Pooled];
//   - by widening it, number by number. So float32 can be summed as float64, or [4]uint8 as
//     [4]int, and an integer can become a float.
//
// An index counts along the axis, or row by row for AllAxes.
func ReduceAlong[Op, T, A any](x Input[T], axis Axis, result *buffer.Buffer[A], options ...Option) queue.Group {
	return func(h *queue.Handler) {
		pass.Fit(h, func() {
			along(h, pass.Cached(newFolding[T, A, Op]).reducers, read(h, "ReduceAlong", x), axis, result, options)
		})
	}
}

func along[A any](h *queue.Handler, f *foldings, x pass.Input, axis Axis, result *buffer.Buffer[A], options []Option) {
	out, keep := declareSole(h, result, options)
	c := pass.Open(h)
	if c == nil {
		return
	}
	r, err := f.on(c.Target.Info)
	if err == nil {
		err = checkAlong(x, axis, result.Len())
	}
	if err == nil && r.Op.Identity == nil && !keep {
		err = noIdentity(reflect.TypeFor[A]())
	}
	if h.Fail(err); err == nil {
		r.Along(h, x, int(axis), out, keep)
	}
}

func checkAlong(x pass.Input, axis Axis, results int) error {
	switch {
	case axis == fold.All:
		return checkSingle(results)
	case axis < AxisX || axis > AxisZ:
		return port.Invalidf("there is no axis %d", axis)
	}
	lines := x
	if lines.Size[axis] = 1; lines.Len() != results {
		return port.Invalidf("reducing %s elements along %c gives %d, but the result has %d", describe(x), "XYZ"[axis], lines.Len(), results)
	}
	return nil
}
