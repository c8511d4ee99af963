package algorithm

import (
	"math"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

// TopK returns a command that puts the k greatest elements of x in result, the greatest first.
// Among equal elements, the one with the lower index comes first. A NaN is less than any number.
//
// If x is a [*buffer.Window], the command does that for each row, and an index counts from the
// start of its row. A buffer is one row. k must be from 0 to the length of a row. The result
// must have k elements for each row.
func TopK[T reduction.Real](x reduction.Input[T], k int, result *buffer.Buffer[reduction.Indexed[T]]) queue.Group {
	return firstK("TopK", ascending[T]().reversed(), x, k, result)
}

// BottomK is like [TopK] for the k least elements, the least first. They are the first k that
// [Sort] would give.
func BottomK[T reduction.Real](x reduction.Input[T], k int, result *buffer.Buffer[reduction.Indexed[T]]) queue.Group {
	return firstK("BottomK", ascending[T](), x, k, result)
}

// firstK returns a command that finds the k elements of each row that come first in an order.
func firstK[T reduction.Real](name string, o order, x reduction.Input[T], k int, result *buffer.Buffer[reduction.Indexed[T]]) queue.Group {
	return func(h *queue.Handler) {
		pass.Fit(h, func() {
			pass.Begin(h, name)
			in, out := pass.Read[T](h, x), pass.Result(h, result.Overwrite(h))
			c := pass.Open(h)
			if c == nil {
				return
			}
			s := selection{
				h: h, device: c.Target.Info, order: o, k: k, rows: in.Size[1] * in.Size[2],
				x: in.Ref, layout: layout{in.Size[0], in.Size[1], in.Pitch[1], in.Pitch[2]},
			}
			switch size := raw.Size[T](); {
			case k < 0 || k > s.layout.width:
				h.Fail(port.Invalidf("k is %d, and must be from 0 to the %d elements of a row", k, s.layout.width))
			case result.Len() != s.rows*k:
				h.Fail(port.Invalidf("the result has %d elements, and needs %d: k is %d, and the number of rows is %d", result.Len(), s.rows*k, k, s.rows))
			case result.Len() == 0:
			case size == 1:
				selectBits[uint8](&s, out)
			case size == 2:
				selectBits[uint16](&s, out)
			case size == 4:
				selectBits[uint32](&s, out)
			default:
				selectBits[uint64](&s, out)
			}
		})
	}
}

// A selection is a command that finds the best k elements of each row of x.
type selection struct {
	h       *queue.Handler
	device  *driver.Info
	order   order
	k, rows int
	x       port.Ref
	layout  layout
}

// A layout says where the rows of an input lie.
type layout struct{ width, height, rowPitch, slicePitch int }

// start returns the index of a row's first element.
func (l layout) start(row int) int {
	if row < l.height {
		return row * l.rowPitch
	}
	return row/l.height*l.slicePitch + row%l.height*l.rowPitch
}

// divide returns a quotient and a remainder, of numbers that are not negative. For a short row,
// a division would be much of the work, and the divisor is often one.
func divide(a, b int) (quotient, remainder int) {
	if b == 1 {
		return a, 0
	}
	quotient = int(uint64(a) / uint64(b))
	return quotient, a - quotient*b
}

// A candidate stands for an element of a row. It has the size of every [reduction.Indexed] and
// the same first field, so a result can hold candidates until their values are filled in.
type candidate struct {
	index   int
	ordinal uint64
}

// padding returns a candidate that every element beats.
func padding() candidate { return candidate{math.MaxInt, math.MaxUint64} }

func (c candidate) beats(d candidate) bool {
	return c.ordinal < d.ordinal || c.ordinal == d.ordinal && c.index < d.index
}

// selectBits adds all the passes of a selection. Ranking an element costs far more than reading
// it, so where k is a small part of a row, a tournament first rules out most of them.
func selectBits[U unsigned](s *selection, result port.Ref) {
	if t, ok := newTournament(s.device, s.layout.width, s.k); ok {
		play[U](s, t, result)
	} else {
		keepBest[U](s, field{width: s.layout.width}, result)
	}
	pass.Add(s.h, fillValuesKernel[U](), queue.Range1(s.rows*s.k),
		fillValuesArgs[U]{s.layout, pass.Reader[U](s.x), s.k, pass.Writer[reduction.Indexed[U]](result)})
}

// fillValues gives each element of the result the value that its index names.
//
//sluice:kernel name=newFillValues unchecked
func fillValues[U unsigned](i kernel.Index, l layout, x kernel.In[U], k int, result kernel.InOut[reduction.Indexed[U]]) {
	row, _ := divide(i, k)
	result[i].Value = x[l.start(row)+result[i].Index]
}
