package reduction

import (
	"math"

	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/reduction/internal/fold"
)

// These build the functions of moments.go, step for step.

// The scalars of a Moments.
const (
	countOf = iota
	meanOf
	varianceOf
)

// An arithmetic builds operations on floats of one type.
type arithmetic struct {
	*kir.Builder
	t kir.Type
}

func (f arithmetic) number(v float64) *kir.Instr    { return f.Const(f.t, f.t.FloatBits(v)) }
func (f arithmetic) add(x, y *kir.Instr) *kir.Instr { return f.Op(kir.Add, x, y) }
func (f arithmetic) sub(x, y *kir.Instr) *kir.Instr { return f.Op(kir.Sub, x, y) }
func (f arithmetic) mul(x, y *kir.Instr) *kir.Instr { return f.Op(kir.Mul, x, y) }
func (f arithmetic) div(x, y *kir.Instr) *kir.Instr { return f.Op(kir.Div, x, y) }

// ratio divides two integers as floats.
func (f arithmetic) ratio(x, y *kir.Instr) *kir.Instr {
	return f.div(f.Convert(f.t, x), f.Convert(f.t, y))
}

func (f arithmetic) isFinite(x *kir.Instr) *kir.Instr {
	return f.Op(kir.Lt, f.Op(kir.Abs, x), f.number(math.Inf(1)))
}

func (f arithmetic) join(x, y []*kir.Instr, whole *kir.Instr) []*kir.Instr {
	swap := f.Op(kir.Lt, x[countOf], y[countOf])
	a, b := pass.Choose(f.Builder, swap, y, x), pass.Choose(f.Builder, swap, x, y)
	n := f.add(a[countOf], b[countOf])
	share, gap := f.ratio(b[countOf], n), f.sub(b[meanOf], a[meanOf])
	step := f.mul(gap, share)
	weighted := f.add(f.mul(a[meanOf], f.sub(f.number(1), share)), f.mul(b[meanOf], share))
	return []*kir.Instr{
		n, f.Op(kir.Select, f.isFinite(gap), f.add(a[meanOf], step), weighted),
		f.add(f.add(a[varianceOf], b[varianceOf]), f.mul(step, f.mul(gap, f.ratio(a[countOf], whole)))),
	}
}

func buildJoins(c *fold.Code) []*kir.Instr {
	m := c.Vars(c.Value(c.Int(0)))
	f := arithmetic{c.Builder.Builder, m[meanOf].Type}
	c.Each(1, func(i *kir.Instr) { c.SetAll(m, f.join(c.GetAll(m), c.Value(i), c.Total)) })
	return c.GetAll(m)
}

func buildPooled(b *kir.Builder, x, y []*kir.Instr) []*kir.Instr {
	f, n := arithmetic{b, x[meanOf].Type}, b.Op(kir.Add, x[countOf], y[countOf])
	share := func(m []*kir.Instr) []*kir.Instr {
		return []*kir.Instr{m[countOf], m[meanOf], f.mul(m[varianceOf], f.ratio(m[countOf], n))}
	}
	both := f.join(share(x), share(y), n)
	return pass.Choose(b, b.OpInt(kir.Eq, x[countOf], 0), y, pass.Choose(b, b.OpInt(kir.Eq, y[countOf], 0), x, both))
}

// measure takes a nil scale for 1.
func (f arithmetic) measure(c *fold.Code, origin, scale *kir.Instr) (m []*kir.Instr, squares, spread *kir.Instr) {
	by := func(op kir.Op, x *kir.Instr) *kir.Instr {
		if scale == nil {
			return x
		}
		return f.Op(op, x, scale)
	}
	origin, zero := by(kir.Mul, origin), f.number(0)
	sums := f.Vars([]*kir.Instr{zero, zero})
	c.Each(0, func(i *kir.Instr) {
		d := f.sub(by(kir.Mul, c.Value(i)[0]), origin)
		f.SetAll(sums, []*kir.Instr{f.add(f.Get(sums[0]), d), f.add(f.Get(sums[1]), f.mul(d, d))})
	})
	sum, squares, count := f.Get(sums[0]), f.Get(sums[1]), c.Count()
	offset := f.div(sum, f.Convert(f.t, count))
	overflows := f.Op(kir.And, f.Op(kir.Eq, squares, f.number(math.Inf(1))), f.isFinite(sum))
	spread = f.Op(kir.Select, overflows, squares, f.Op(kir.Max, f.sub(squares, f.mul(sum, offset)), zero))
	variance := by(kir.Div, by(kir.Div, f.div(spread, f.Convert(f.t, c.Total))))
	return []*kir.Instr{f.Convert(kir.I64, count), by(kir.Div, f.add(origin, offset)), variance}, squares, spread
}

func buildShare(c *fold.Code) []*kir.Instr {
	first := c.Value(c.Int(0))[0]
	f := arithmetic{c.Builder.Builder, first.Type}
	value, squares, spread := f.measure(c, first, nil)
	m, finite := f.Vars(value), f.isFinite(squares)
	f.If(f.Op(kir.And, finite, f.Op(kir.Le, f.mul(squares, f.number(leastVariance)), spread)), nil, func() {
		scale := f.Op(kir.Select, finite, f.number(1), f.number(downScale))
		f.Set(m[meanOf], first)
		f.For(f.Int(0), f.Int(2), func(*kir.Instr) {
			origin := f.Get(m[meanOf])
			value, _, _ := f.measure(c, f.Op(kir.Select, f.isFinite(origin), origin, f.number(0)), scale)
			f.SetAll(m, value)
		})
	})
	return f.GetAll(m)
}
