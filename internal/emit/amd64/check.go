package amd64

import (
	"math"
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// check compiles one. A gang makes a quick test that all its lanes pass, and only if they
// may not does it go through the active ones, to find the first that fails.
func (c *compiler) check(in *kir.Instr) {
	if c.gang == nil || c.gang.width == 1 {
		c.checkLane(in)
		return
	}
	tested, doubt := in.Tested(), c.newLabel()
	switch x := c.shapes.Shape(tested[0]); {
	case !slices.ContainsFunc(tested, func(arg *kir.Instr) bool { return !c.shapes.Shape(arg).Uniform() }):
		c.jumpIf(c.fails(in), doubt)
	case in.Op == kir.CheckIndex && !x.Varying && c.shapes.Shape(tested[1]).Uniform():
		c.jumpIf(c.fails(in), doubt)
		last := c.int(add[1], c.scalar(tested[0]), c.immediate(x.Stride*int64(c.gang.width-1)))
		c.compareRegs(kir.I64, last, c.scalar(tested[1]))
		c.jumpIf(aboveOrEqual, doubt)
	default:
		c.jumpIf(c.anyActive(c.failing(in)), doubt)
	}
	c.rarely(doubt, func() { c.eachLane(1, func() { c.checkLane(in) }) })
}

// fails tests a check for one lane, and returns the condition that it fails.
func (c *compiler) fails(in *kir.Instr) cond {
	if in.Op == kir.CheckIndex || in.Op == kir.CheckSlice {
		c.compareInts(in.Args[0], in.Args[1])
	} else {
		c.compareImm(in.Args[0].Type, c.scalar(in.Args[0]), 0)
	}
	return [...]cond{aboveOrEqual, above, equal, less}[in.Op-kir.CheckIndex]
}

func (c *compiler) checkLane(in *kir.Instr) {
	failed := c.newLabel()
	c.jumpIf(c.fails(in), failed)
	c.heat.cold++
	c.place(failed)
	for i, arg := range in.Args {
		r := c.scalar(arg)
		if size(arg.Type) == 0 {
			r = c.widenScalar(arg, r)
		}
		c.write(save[1], word(OperandWord+i), r)
	}
	c.emit(inst{form: loadImm, d: rax, imm: int64(FirstCheck + len(c.checks))})
	c.jump(c.exit)
	c.heat.cold--
	c.anchor()
	c.checks = append(c.checks, in)
}

// failing returns vectors whose sign bits are set, among others perhaps, for the lanes that fail a check.
func (c *compiler) failing(in *kir.Instr) []reg {
	x := in.Args[0]
	switch in.Op {
	case kir.CheckDivide:
		return c.each(vpcmpeq[size(x.Type)], c.vectors(x), c.splats(x.Type, 0))
	case kir.CheckShift:
		return c.each(vpcmpgt[size(x.Type)], c.splats(x.Type, 0), c.vectors(x))
	}
	limit := in.Args[1]
	if narrow := narrowIndex(x); narrow != nil && in.Op == kir.CheckIndex && limit.Range.Within(0, math.MaxInt32) && c.shapes.Shape(limit).Uniform() {
		// The lower half of the limit is all of it.
		limits := slices.Repeat([]reg{c.lowerHalves(limit)}, c.count(kir.I32))
		return c.each(vpcmpeq[0], c.each(vpmaxud, c.vectors(narrow), limits), c.vectors(narrow))
	}
	if c.avx512 {
		return c.eachImm(vpcmpu[1], c.vectors(x), c.vectors(limit), [...]int64{isAboveOrEqual, isAbove}[in.Op-kir.CheckIndex])
	}
	// A limit that has passed its own check is not negative, so a signed comparison serves.
	negative := c.each(vpcmpgt[1], c.splats(x.Type, 0), c.vectors(x))
	if in.Op == kir.CheckSlice {
		return c.each(vpor, negative, c.each(vpcmpgt[1], c.vectors(x), c.vectors(limit)))
	}
	return c.each(vpor, negative, c.invert(c.each(vpcmpgt[1], c.vectors(limit), c.vectors(x))))
}

// lowerHalves returns a vector with the lower 32 bits of a uniform integer in each lane.
func (c *compiler) lowerHalves(in *kir.Instr) reg {
	if in.Op == kir.Const {
		return c.splat(kir.U32, in.Aux)
	}
	v := c.value(in)
	if v.halves == none {
		c.after(v.site, func() { v.halves = c.vec(vbroadcast[0], none, c.vec(vfromInt[0], none, c.values[in.ID].scalar)) })
	}
	return v.halves
}
