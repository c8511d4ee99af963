package amd64

import (
	"math"
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// A mask has all ones in each lane that is true. A comparison of 64-bit values gives a
// wide one, which stays so for as long as its users are wide too.

func (c *compiler) ones(n int) []reg {
	return slices.Repeat([]reg{c.splat(kir.U64, math.MaxUint64)}, n)
}

func (c *compiler) invert(x []reg) []reg { return c.each(vpxor, x, c.ones(len(x))) }

// mask returns a bool as a mask for values of some type.
func (c *compiler) mask(in *kir.Instr, t kir.Type) []reg {
	if size(t) == 0 {
		return c.vectors(in)
	}
	if narrow := c.vectors; c.shapes.Shape(in).Uniform() {
		return slices.Concat(narrow(in), narrow(in))
	}
	v := c.value(in)
	if v.wide == nil {
		c.after(v.site, func() { v.wide = c.widen(vpmovsxdq, v.vectors) })
	}
	return v.wide
}

// bornWide reports whether a bool has no narrow mask yet.
func (c *compiler) bornWide(in *kir.Instr) bool {
	return c.shapes.Shape(in).Varying && c.value(in).vectors == nil
}

// activeMask returns that of the active lanes, for values of some type.
func (c *compiler) activeMask(t kir.Type) []reg {
	if size(t) == 1 {
		return c.widen(vpmovsxdq, c.gang.mask)
	}
	return c.gang.mask
}

// blend returns yes where a mask is set, and no elsewhere.
func (c *compiler) blend(t kir.Type, mask, yes, no []reg) []reg {
	results := make([]reg, len(mask))
	for i := range results {
		results[i] = c.emit(inst{form: vblendv[size(t)], d: c.newReg(true), a: no[i], b: yes[i], c: mask[i]})
	}
	return results
}

func (c *compiler) selectVectors(in *kir.Instr) []reg {
	mask, yes, no := c.mask(in.Args[0], in.Type), in.Args[1], in.Args[2]
	switch {
	case no.Op == kir.Const && no.Aux == 0:
		return c.each(vpand, mask, c.vectors(yes))
	case yes.Op == kir.Const && yes.Aux == 0:
		return c.each(vpandn, mask, c.vectors(no))
	}
	return c.blend(in.Type, mask, c.vectors(yes), c.vectors(no))
}

// maskOp does an instruction whose result is a varying bool.
func (c *compiler) maskOp(in *kir.Instr) *value {
	t, x := in.Args[0].Type, in.Args[0]
	if t == kir.Bool && in.Op != kir.Select && !slices.ContainsFunc(in.Args, func(arg *kir.Instr) bool {
		return !c.bornWide(arg) && c.shapes.Shape(arg).Varying
	}) {
		t = kir.U64
	}
	var mask []reg
	switch y := in.Args[len(in.Args)-1]; {
	case x.Type != kir.Bool:
		mask = c.compareVectors(in.Op, x, y)
	case in.Op == kir.Select:
		mask = c.selectVectors(in)
	case in.Op == kir.Convert:
		mask = c.mask(x, t)
	case in.Op == kir.Not:
		mask = c.invert(c.mask(x, t))
	case in.Op == kir.Eq:
		mask = c.each(vpcmpeq[0], c.mask(x, t), c.mask(y, t))
	case in.Op == kir.Ne:
		mask = c.each(vpxor, c.mask(x, t), c.mask(y, t))
	default:
		mask = c.each(bitwise[in.Op], c.mask(x, t), c.mask(y, t))
	}
	if size(t) == 1 {
		return c.newValue(value{wide: mask})
	}
	return c.newValue(value{vectors: mask})
}

func (c *compiler) compareVectors(op kir.Op, x, y *kir.Instr) []reg {
	switch t := x.Type; {
	case t.IsFloat():
		return c.eachImm(vcmp[0][size(t)], c.vectors(x), c.vectors(y), predicates[op])
	case op == kir.Eq:
		return c.each(vpcmpeq[size(t)], c.vectors(x), c.vectors(y))
	case op == kir.Ne:
		return c.invert(c.compareVectors(kir.Eq, x, y))
	case op == kir.Le:
		return c.invert(c.lessThan(y, x))
	}
	return c.lessThan(x, y)
}

// lessThan compares integers. AVX2 takes them all to be signed.
func (c *compiler) lessThan(x, y *kir.Instr) []reg {
	t, a, b := x.Type, c.vectors(x), c.vectors(y)
	if (t == kir.U32 || t == kir.U64) && (!x.Fits(t.Signed()) || !y.Fits(t.Signed())) {
		if c.avx512 {
			return c.eachImm(vpcmpu[size(t)], a, b, isBelow)
		}
		sign := c.splats(t, 1<<(t.Bits()-1))
		a, b = c.each(vpxor, a, sign), c.each(vpxor, b, sign)
	}
	return c.each(vpcmpgt[size(t)], b, a)
}

// fold combines vectors into one.
func (c *compiler) fold(f *form, x []reg) reg {
	if len(x) == 1 {
		return x[0]
	}
	return c.vec(f, c.fold(f, x[:len(x)/2]), c.fold(f, x[len(x)/2:]))
}

// anySet tests the sign bits of a mask, and returns the condition that some are set.
func (c *compiler) anySet(mask []reg) cond {
	all := c.fold(vpor, mask)
	c.emit(inst{form: vtestps, a: all, b: all})
	return notEqual
}

// allSet returns the condition that all are.
func (c *compiler) allSet(mask []reg) cond {
	c.emit(inst{form: vtestps, a: c.fold(vpand, mask), b: c.ones(1)[0]})
	return below
}

// anyActive is anySet for the active lanes of a mask, which may be wide.
func (c *compiler) anyActive(mask []reg) cond {
	if active := c.gang.mask; active != nil {
		if len(mask) > len(active) {
			active = c.activeMask(kir.U64)
		}
		mask = c.each(vpand, mask, active)
	}
	return c.anySet(mask)
}
