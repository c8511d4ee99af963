package amd64

import "github.com/sluice/sluice/internal/kir"

// atomic does an atomic operation for one lane.
func (c *compiler) atomic(in *kir.Instr) reg {
	wide, x := size(in.Accessed()), c.scalar(in.Args[1])
	at := c.read(lea, c.address(in))
	// Only one goroutine runs a work-group, so its own memory needs no lock.
	locked := func(p pair) *form {
		if f := *p[wide]; !in.Mem.Space.Global() {
			f.prefix = 0
			return &f
		}
		return p[wide]
	}
	switch {
	case in.Type.IsFloat():
		return c.atomicFloat(in, at, x, locked(cmpxchg))
	case in.Op == kir.AtomicAdd && in.Args[1].Is(0):
		return c.emit(inst{form: atomicLoad[wide], d: c.newReg(false), mem: mem{base: at}})
	case in.Op == kir.AtomicAdd || in.Op == kir.AtomicSwap:
		c.assign(rdx, x)
		c.write(map[kir.Op]*form{kir.AtomicAdd: locked(xadd), kir.AtomicSwap: xchg[wide]}[in.Op], mem{base: at}, rdx)
		return c.clone(rdx)
	case in.Op == kir.AtomicCAS:
		place, replacement := mem{base: c.pin(at)}, c.pin(c.scalar(in.Args[2]))
		c.assign(rax, x)
		c.write(locked(cmpxchg), place, replacement)
		return c.setIf(equal)
	}
	place := mem{base: c.pin(at)}
	c.emit(inst{form: load[wide], d: rax, mem: place})
	c.loop(func(top label) {
		changed := c.int(arithmetic[in.Op.Applies()].onReg[wide], rax, x)
		c.write(locked(cmpxchg), place, c.pin(changed))
		c.jumpIf(notEqual, top)
	})
	return c.clone(rax)
}

// atomicFloat repeats a compare-and-swap until it succeeds, or would change nothing.
func (c *compiler) atomicFloat(in *kir.Instr, at, x reg, swap *form) reg {
	wide, end := size(in.Type), c.newLabel()
	old := c.clone(c.emit(inst{form: atomicLoad[wide], d: c.newReg(false), mem: mem{base: at}}))
	c.loop(func(top label) {
		step := &kir.Instr{Op: in.Op.Applies(), Type: in.Type, Args: []*kir.Instr{in, in.Args[1]}}
		operands := map[*kir.Instr]reg{in: c.vec(vfromInt[wide], none, old), in.Args[1]: x}
		changed := c.int(vtoInt[wide], c.floatOp(step, 1, func(arg *kir.Instr) []reg { return []reg{operands[arg]} })[0], none)
		c.compareRegs(in.Type, old, changed)
		c.jumpIf(equal, end)
		place, replacement := mem{base: c.pin(at)}, c.pin(changed)
		c.assign(rax, old)
		c.write(swap, place, replacement)
		c.assign(old, rax)
		c.jumpIf(notEqual, top)
	})
	c.place(end)
	return c.vec(vfromInt[wide], none, old)
}
