package amd64

import (
	"slices"

	"github.com/sluice/sluice/internal/emit/spmd"
	"github.com/sluice/sluice/internal/kir"
)

// Control flow that is the same for all lanes is plain branching. A construct whose lanes
// can part ways has a mask of its own. A lane that breaks is cleared from each such mask
// that it leaves, and when the innermost is empty the gang goes to that construct's end.

// A construct is one that is being compiled.
type construct struct {
	*kir.Instr
	end     label
	mask    []reg // nil unless it is divergent
	escaped bool  // some lanes may have left more than this construct
}

func (c *compiler) construct(in *kir.Instr) {
	if l := c.lane; l != nil {
		l.nested++
		defer func() { l.nested-- }()
	}
	switch divergent := c.shapes.Divergent(in); {
	case in.Op == kir.Lanes:
		c.lanes(in)
	case in.Op == kir.Serial:
		c.eachLane(kir.Count(in.Body), func() { c.list(in.Body) })
	case in.Op == kir.If && divergent:
		c.branches(in)
	case in.Op == kir.If:
		c.uniformIf(in)
	case divergent:
		c.within(in, c.clones(c.active()), func(k *construct) { c.body(k) })
	default:
		c.within(in, nil, func(k *construct) { c.body(k) })
	}
}

// active returns the mask of the active lanes, even if that is all of them.
func (c *compiler) active() []reg {
	if c.gang.mask == nil {
		return c.ones(c.count(kir.Bool))
	}
	return c.gang.mask
}

// within compiles the inside of a construct, under its own mask if it has one.
func (c *compiler) within(in *kir.Instr, mask []reg, inside func(*construct)) (escaped bool) {
	k := &construct{Instr: in, end: c.newLabel(), mask: mask}
	c.open = append(c.open, k)
	if mask != nil {
		outer := c.gang.mask
		c.gang.mask = mask
		inside(k)
		c.gang.mask = outer
	} else {
		inside(k)
	}
	c.open = c.open[:len(c.open)-1]
	if c.place(k.end); k.escaped && in.Op != kir.If {
		c.leaveIfEmpty()
	}
	return k.escaped
}

// innermost returns the construct whose mask is the current one.
func (c *compiler) innermost() *construct {
	for _, k := range slices.Backward(c.open) {
		if k.mask != nil {
			return k
		}
	}
	return nil
}

func (c *compiler) leaveIfEmpty() { c.jumpIf(c.anySet(c.gang.mask).not(), c.innermost().end) }

func (c *compiler) target(in *kir.Instr) int {
	return slices.IndexFunc(c.open, func(k *construct) bool { return k.Instr == in.Args[0] })
}

func (c *compiler) leave(in *kir.Instr) {
	if !c.shapes.Divergent(in) {
		c.jump(c.open[c.target(in)].end)
		return
	}
	c.retire(c.target(in), c.gang.mask, c.innermost())
	c.jump(c.innermost().end)
}

// retire clears some lanes from the masks of the constructs from a target inwards, but for one.
func (c *compiler) retire(target int, lanes []reg, spared *construct) {
	for i, k := range c.open[target:] {
		if k.escaped = k.escaped || i > 0 && k.mask != nil; k.mask != nil && k != spared {
			c.assignAll(k.mask, c.each(vpandn, lanes, k.mask))
		}
	}
}

// soleBreak returns the Break that is all an If does, and the value of the condition for it.
func soleBreak(in *kir.Instr) (_ *kir.Instr, when bool) {
	if all := len(in.Body) + len(in.Else); all == 1 && slices.Concat(in.Body, in.Else)[0].Op == kir.Break {
		return slices.Concat(in.Body, in.Else)[0], len(in.Body) == 1
	}
	return nil, false
}

// branchIf jumps if a uniform bool has some value.
func (c *compiler) branchIf(condition *kir.Instr, value bool, to label) {
	when := c.test(condition)
	if !value {
		when = when.not()
	}
	c.jumpIf(when, to)
}

func (c *compiler) uniformIf(in *kir.Instr) {
	condition, otherwise, end := in.Args[0], c.newLabel(), c.newLabel()
	if exit, when := soleBreak(in); exit != nil && !c.shapes.Divergent(exit) {
		c.branchIf(condition, when, c.open[c.target(exit)].end)
		return
	}
	first, second := in.Body, in.Else
	if len(first) == 0 {
		first, second = second, nil
	}
	c.branchIf(condition, len(in.Body) == 0, otherwise)
	if c.list(first); len(second) > 0 {
		c.jump(end)
	}
	c.place(otherwise)
	c.list(second)
	c.place(end)
}

// lanesWhere returns the active lanes in which a bool has some value.
func (c *compiler) lanesWhere(mask []reg, value bool) []reg {
	if len(mask) > c.count(kir.Bool) {
		mask = c.narrow(mask)
	}
	switch {
	case !value:
		return c.each(vpandn, mask, c.active())
	case c.gang.mask == nil:
		return c.clones(mask)
	}
	return c.each(vpand, mask, c.gang.mask)
}

// branches runs each side of an If for the lanes that take it, if any do.
func (c *compiler) branches(in *kir.Instr) {
	t := kir.Bool
	if c.bornWide(in.Args[0]) {
		t = kir.U64
	}
	condition := c.mask(in.Args[0], t)
	if exit, when := soleBreak(in); exit != nil {
		c.retire(c.target(exit), c.lanesWhere(condition, when), nil)
		c.leaveIfEmpty()
		return
	}
	escaped := false
	for i, side := range [][]*kir.Instr{in.Body, in.Else} {
		if len(side) == 0 {
			continue
		}
		skip, value := c.newLabel(), i == 0
		var mask []reg
		switch {
		case c.gang.mask != nil:
			mask = c.lanesWhere(condition, value)
			c.jumpIf(c.anySet(mask).not(), skip)
		case value:
			c.jumpIf(c.anySet(condition).not(), skip)
		default:
			c.jumpIf(c.allSet(condition), skip)
		}
		if c.heat.depth--; mask == nil {
			mask = c.lanesWhere(condition, value)
		}
		escaped = c.within(in, mask, func(*construct) { c.list(side) }) || escaped
		c.heat.depth++
		c.place(skip)
	}
	if escaped {
		c.leaveIfEmpty()
	}
}

// body compiles a Block, a Loop or a For.
func (c *compiler) body(k *construct) {
	switch {
	case k.Op == kir.Block:
		c.list(k.Body)
	case k.Op == kir.Loop:
		c.repeat(k.Instr, func() { c.list(k.Body) }, c.jump)
	case c.shapes.Shape(k.Args[0]).Uniform() && c.shapes.Shape(k.Args[1]).Uniform():
		c.counted(k.Instr, 1, k.end, func() {}, func() { c.list(k.Body) })
	default:
		c.unevenFor(k)
	}
}

// shortLoop is the most rounds of an innermost loop that may keep the runtime waiting.
const shortLoop = 1 << 12

// repeat compiles a loop. Unless it is short, each round asks whether Go's runtime wants
// the goroutine to stop, as the prologue of a Go function does: the runtime then sets
// the guard of the goroutine's stack to a value that is negative.
func (c *compiler) repeat(in *kir.Instr, body func(), again func(top label)) {
	const stackGuard = 16
	innermost := !kir.Contains(in.Body, func(inner *kir.Instr) bool { return inner.Op.Repeats() })
	c.loop(func(top label) {
		c.cursor.imm = int64(bit(innermost)) // to be aligned
		body()
		if !innermost || in.Op == kir.Loop || uint64(in.Range.Hi-in.Range.Lo) > shortLoop {
			c.emit(inst{form: cmpImm[1], mem: mem{base: goroutineReg, disp: stackGuard}})
			c.rarelyIf(less, func() { c.call(c.yield) })
		}
		again(top)
	})
}

// counted compiles a loop between uniform bounds.
func (c *compiler) counted(in *kir.Instr, step int, end label, enter, body func()) {
	t, counter, limit := in.Type, c.clone(c.scalar(in.Args[0])), in.Args[1]
	n, isSmall := small(limit)
	bound := none
	if !isSmall {
		bound = c.scalar(limit)
	}
	goesOn := func() cond {
		if isSmall {
			c.compareImm(t, counter, n)
		} else {
			c.compareRegs(t, counter, bound)
		}
		return conditionFor(kir.Lt, t)
	}
	if !isSmall || in.Args[0].Op != kir.Const {
		c.jumpIf(goesOn().not(), end)
	}
	if enter(); in.Op == kir.Lanes && in.Args[0].Is(0) && limit.Is(int64(step)) {
		c.define(in, counter)
		body()
		return
	}
	c.repeat(in, func() {
		c.define(in, counter)
		body()
	}, func(top label) {
		c.emit(inst{form: addImm[size(t)], d: counter, a: counter, imm: int64(step)})
		c.jumpIf(goesOn(), top)
	})
}

// unevenFor compiles a loop whose lanes have bounds of their own.
func (c *compiler) unevenFor(k *construct) {
	in, t := k.Instr, k.Type
	c.copyValue(in, in.Args[0])
	counter := *c.values[in.ID]
	c.repeat(in, func() {
		c.values[in.ID] = c.newValue(counter)
		// The counter's range holds only where it passes this test.
		tested := *in
		tested.Range = kir.Whole(t)
		c.assignAll(k.mask, c.lanesWhere(c.lessThan(&tested, in.Args[1]), true))
		c.leaveIfEmpty()
		c.list(in.Body)
	}, func(top label) {
		if counter.vectors != nil {
			c.assignAll(counter.vectors, c.each(vpadd[size(t)], counter.vectors, c.splats(t, 1)))
		} else {
			c.assign(counter.scalar, c.extendScalar(t, c.intImm(addImm[size(t)], counter.scalar, 1)))
		}
		c.jump(top)
	})
}

// lanes compiles a loop over gangs.
func (c *compiler) lanes(in *kir.Instr) {
	width, partial := spmd.Gang(in)
	end, depth := c.newLabel(), c.heat.depth
	if partial { // such a loop takes few rounds
		c.heat.depth -= loopDepth / 2
	}
	g := &gang{width: width, imports: make(map[*kir.Instr]*value), bases: make(map[*kir.Memory]reg), recalls: make(map[mem]reg)}
	g.streams = make(map[*kir.Instr]bool)
	streams(in.Body, make(map[*kir.Memory]bool), g.streams)
	c.counted(in, width, end, func() { g.before, c.gang = c.anchor(), g }, func() {
		if partial && width > 1 {
			left := c.vec(vfromInt[0], none, c.int(sub[1], c.scalar(in.Args[1]), c.scalar(in)))
			g.mask = []reg{c.vec(vpcmpgt[0], c.vec(vbroadcast[0], none, left), c.table(kir.I32, func(i int) uint64 { return uint64(i) }))}
		}
		c.list(in.Body)
	})
	c.gang, c.heat.depth = nil, depth
	c.place(end)
}
