package amd64

import (
	"math/bits"
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// scalarOp does an instruction for one lane, and returns its results.
func (c *compiler) scalarOp(in *kir.Instr) []reg {
	var r reg
	switch t := in.Type; {
	case in.Op == kir.Call:
		return c.callRoutine(in)
	case in.Op == kir.Store:
		c.storeScalar(in.Accessed(), c.address(in), c.scalar(in.Args[1]))
		return nil
	case in.Op == kir.Load:
		r = c.loadScalar(t, c.address(in))
	case in.Op.Atomic():
		r = c.atomic(in)
	case in.Op == kir.Size:
		r = c.recall(load[1], word(SizeWord+int(in.Aux)))
	case in.Op == kir.Dim:
		r = c.recall(load[1], c.argument(in.Mem).plus(8+8*int(in.Aux)))
	case in.Op == kir.Lane:
		r = c.immediate(0)
	case in.Op == kir.Convert:
		r = c.convertScalar(in)
	case in.Op == kir.Bitcast && t.IsFloat():
		r = c.vec(vfromInt[size(t)], none, c.scalar(in.Args[0]))
	case in.Op == kir.Bitcast:
		r = c.int(vtoInt[size(t)], c.scalar(in.Args[0]), none)
	case in.Op.Compares():
		r = c.setIf(c.test(in))
	case in.Op == kir.Select && c.shapes.Steers(in):
		r = c.branchBetween(in)
	case in.Op == kir.Select && !t.IsFloat():
		yes, no := c.scalar(in.Args[1]), c.scalar(in.Args[2])
		r = c.choose(t, c.test(in.Args[0]), yes, no)
	case t.IsFloat():
		r = c.floatOp(in, 1, func(x *kir.Instr) []reg { return []reg{c.scalar(x)} })[0]
	default:
		if r = c.integerOp(in); overflows(in) {
			r = c.extendScalar(t, r)
		}
	}
	return []reg{r}
}

// overflows reports whether an operation on small integers can leave bits above their own.
func overflows(in *kir.Instr) bool {
	if in.Type.Size() >= 4 || !slices.Contains([]kir.Op{kir.Add, kir.Sub, kir.Mul, kir.Div, kir.Shl, kir.Neg, kir.Not}, in.Op) {
		return false
	}
	// Its own range may be known to be narrow, though it gets there by wrapping around.
	return in.Type.IsInt() && kir.Bound(in, [3]kir.Interval{in.Args[0].Range, in.Args[len(in.Args)-1].Range}) == kir.Whole(in.Type)
}

var extensions = map[kir.Type]*form{kir.Bool: movzx8, kir.I8: movsx8, kir.U8: movzx8, kir.I16: movsx16, kir.U16: movzx16}

func (c *compiler) extendScalar(t kir.Type, r reg) reg {
	if t.Size() < 4 {
		return c.int(extensions[t], none, r)
	}
	return r
}

func (c *compiler) setIf(when cond) reg {
	return c.emit(inst{form: setIf, d: c.newReg(false), cond: when})
}

func (c *compiler) choose(t kir.Type, when cond, yes, no reg) reg {
	return c.emit(inst{form: cmov[size(t)], d: c.newReg(false), a: no, b: yes, cond: when})
}

// branchBetween does a Select by a branch, so that the processor can guess its result.
func (c *compiler) branchBetween(in *kir.Instr) reg {
	yes, result, end := c.scalar(in.Args[1]), c.clone(c.scalar(in.Args[2])), c.newLabel()
	c.branchIf(in.Args[0], false, end)
	c.assign(result, yes)
	c.place(end)
	return result
}

// small returns a constant that can be an instruction's immediate.
func small(in *kir.Instr) (int64, bool) {
	n := int64(in.Aux)
	if in.Type.Size() < 8 {
		n = int64(int32(n))
	}
	return n, in.Op == kir.Const && n == int64(int32(n))
}

func (c *compiler) compareRegs(t kir.Type, x, y reg) { c.emit(inst{form: cmp[size(t)], a: x, b: y}) }
func (c *compiler) compareImm(t kir.Type, x reg, n int64) {
	c.emit(inst{form: cmpImm[size(t)], b: x, imm: n})
}

func (c *compiler) compareInts(x, y *kir.Instr) {
	if n, ok := small(y); ok {
		c.compareImm(x.Type, c.scalar(x), n)
	} else {
		c.compareRegs(x.Type, c.scalar(x), c.scalar(y))
	}
}

// conditions holds those for signed integers, and then for unsigned ones.
var conditions = map[kir.Op][2]cond{
	kir.Eq: {equal, equal}, kir.Ne: {notEqual, notEqual}, kir.Lt: {less, below}, kir.Le: {lessOrEqual, belowOrEqual},
}

func conditionFor(op kir.Op, t kir.Type) cond { return conditions[op][bit(!t.IsSigned())] }

// test sets the flags from a bool, and returns the condition that means true. The
// instruction that uses the flags must come next.
func (c *compiler) test(in *kir.Instr) cond {
	if in.Op == kir.Not {
		return c.test(in.Args[0]).not()
	}
	// A comparison from an outer loop is not made again, as that would keep two values alive for one.
	if defined := c.values[in.ID]; !in.Op.Compares() || defined != nil && defined.gang != c.gang {
		r := c.scalar(in)
		c.emit(inst{form: test[0], a: r, b: r})
		return notEqual
	}
	x, y := in.Args[0], in.Args[1]
	switch {
	case x.Op == kir.Const && x.Type.IsInt() && in.Op == kir.Lt:
		c.compareInts(y, x)
		return conditionFor(kir.Le, x.Type).not()
	case !x.Type.IsFloat():
		c.compareInts(x, y)
		return conditionFor(in.Op, x.Type)
	case in.Op == kir.Eq || in.Op == kir.Ne: // the flags would need two tests, for NaN
		r := c.int(vtoInt[0], c.vecImm(vcmp[1][size(x.Type)], c.scalar(x), c.scalar(y), predicates[in.Op]), none)
		c.emit(inst{form: test[0], a: r, b: r})
		return notEqual
	}
	c.emit(inst{form: vucomis[size(x.Type)], a: c.scalar(y), b: c.scalar(x)})
	if in.Op == kir.Lt {
		return above
	}
	return aboveOrEqual
}

var arithmetic = map[kir.Op]struct{ onReg, onImm pair }{
	kir.Add: {add, addImm}, kir.Sub: {onReg: sub}, kir.Mul: {imul, imulImm},
	kir.And: {and, andImm}, kir.Or: {or, orImm}, kir.Xor: {xor, xorImm},
}

func (c *compiler) integerOp(in *kir.Instr) reg {
	t, x := in.Type, c.scalar(in.Args[0])
	switch in.Op {
	case kir.Neg:
		return c.intImm(neg[size(t)], x, 0)
	case kir.Not:
		if t == kir.Bool {
			return c.intImm(xorImm[0], x, 1)
		}
		return c.intImm(not[size(t)], x, 0)
	case kir.OnesCount:
		return c.int(popcnt[size(t)], none, x)
	case kir.LeadingZeros:
		return c.intImm(addImm[0], c.int(lzcnt[size(t)], none, x), int64(min(t.Bits()-32, 0)))
	case kir.Shl, kir.Shr:
		return c.shiftScalar(in, x)
	case kir.Div, kir.Rem, kir.MulHigh:
		return c.wideOp(in, x, c.scalar(in.Args[1]))
	case kir.Min, kir.Max:
		y := c.scalar(in.Args[1])
		c.compareRegs(t, x, y)
		if in.Op == kir.Max {
			x, y = y, x
		}
		return c.choose(t, conditionFor(kir.Lt, t), x, y)
	}
	forms := arithmetic[in.Op]
	switch n, ok := small(in.Args[1]); {
	case in.Op == kir.Mul && in.Args[1].IsPowerOfTwo():
		return c.intImm(shlImm[size(t)], x, int64(bits.TrailingZeros64(in.Args[1].Aux)))
	case ok && in.Op != kir.Sub:
		return c.intImm(forms.onImm[size(t)], x, n)
	}
	return c.int(forms.onReg[size(t)], x, c.scalar(in.Args[1]))
}

// shiftScalar does not take the count modulo the width, as the processor would.
func (c *compiler) shiftScalar(in *kir.Instr, x reg) reg {
	t, width := in.Type, int64(32)<<size(in.Type)
	byImm, byReg := shlImm, shlx
	if in.Op == kir.Shr {
		if byImm, byReg = shrImm, shrx; t.IsSigned() {
			byImm, byReg = sarImm, sarx
		}
	}
	if n, ok := in.Args[1].Int(); ok {
		return c.intImm(byImm[size(t)], x, n)
	}
	count := c.scalar(in.Args[1])
	if in.Args[1].Range.Within(0, width-1) {
		return c.int(byReg[size(t)], count, x)
	}
	result, beyond := c.int(byReg[size(t)], count, x), c.immediate(0)
	if byReg == sarx {
		beyond = c.intImm(sarImm[size(t)], x, width-1)
	}
	c.compareImm(t, count, width)
	return c.choose(t, below, result, beyond)
}

// wideOp does one of the operations that work on rdx and rax together.
func (c *compiler) wideOp(in *kir.Instr, x, y reg) reg {
	t, result := in.Type, c.emit(inst{form: declaration, d: c.newReg(false)})
	minusOne, traps := c.newLabel(), in.Op != kir.MulHigh && t.IsSigned() && in.Args[1].Range.Has(-1)
	if traps { // the processor would, for the least integer
		c.compareImm(t, y, -1)
		c.jumpIf(equal, minusOne)
	}
	c.assign(rax, x)
	switch {
	case in.Op == kir.MulHigh && t.IsSigned():
		c.emit(inst{form: imulWide[size(t)], b: y})
	case in.Op == kir.MulHigh:
		c.emit(inst{form: mulWide[size(t)], b: y})
	case t.IsSigned():
		c.emit(inst{form: cdq[size(t)]})
		c.emit(inst{form: idiv[size(t)], b: y})
	default:
		c.emit(inst{form: loadImm, d: rdx})
		c.emit(inst{form: div[size(t)], b: y})
	}
	if in.Op == kir.Div {
		c.assign(result, rax)
	} else {
		c.assign(result, rdx)
	}
	if traps {
		c.rarely(minusOne, func() {
			if in.Op == kir.Div {
				c.assign(result, c.intImm(neg[size(t)], x, 0))
			} else {
				c.assign(result, c.immediate(0))
			}
		})
	}
	return result
}

func (c *compiler) callRoutine(in *kir.Instr) (results []reg) {
	r := c.routine(in.Func)
	for i, arg := range in.Args {
		c.storeScalar(arg.Type, r.params.plus(8*i), c.scalar(arg))
	}
	c.call(r.entry)
	for i, result := range r.Results {
		results = append(results, c.loadScalar(result.Type, r.results.plus(8*i)))
	}
	return results
}
