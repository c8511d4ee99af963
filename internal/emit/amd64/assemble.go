package amd64

// An assembler encodes the instructions of one function, whose registers have their
// locations. It brings what is spilled through the scratch registers.
type assembler struct {
	*listing
	locations []location
	used      []reg
}

// assemble optimises and allocates a listing, and adds its code to the program.
func (s *listing) assemble() {
	code := s.combine(s.propagateCopies(s.flatten()))
	a := assembler{listing: s}
	a.locations, a.used = s.allocate(code)
	for cold, more := uint8(0), true; more; cold++ {
		more = false
		for _, in := range code {
			if more = more || in.cold > cold; in.cold == cold {
				a.inst(in)
			}
		}
	}
}

func (a *assembler) scratch(r reg) reg {
	if a.virtuals[r].vector {
		return scratch0
	}
	return scratchInt
}

// copy moves a value between two locations, of which one is a register.
func (a *assembler) copy(to, from location) {
	switch vector := max(to.reg, from.reg) >= ymm0; {
	case to == from:
	case to.reg != none && vector:
		a.encode(vload, 0, to.reg, none, from, 0)
	case to.reg != none:
		a.encode(load[1], 0, to.reg, none, from, 0)
	case vector:
		a.encode(vsave, 0, from.reg, none, to, 0)
	default:
		a.encode(save[1], 0, from.reg, none, to, 0)
	}
}

// inReg returns a register that holds r: its own, or else the one given.
func (a *assembler) inReg(r, scratch reg) reg {
	if at := a.locations[r]; r == none || at.reg != none {
		return at.reg
	}
	a.copy(location{reg: scratch}, a.locations[r])
	return scratch
}

// rm returns the location of operand b. It leaves every scratch register free but rax.
func (a *assembler) rm(in *inst) location {
	m := in.mem
	if !m.exists() {
		return a.locations[in.b]
	}
	if m.base, m.index = a.inReg(m.base, rax), a.inReg(m.index, scratchInt); m.index == scratchInt {
		a.encode(lea, 0, rax, none, location{mem: m}, 0)
		m = mem{base: rax}
	}
	return location{mem: m}
}

func (a *assembler) inst(in *inst) {
	to := a.locations[in.d]
	d := to.reg
	if in.d != none && d == none {
		if a.virtuals[in.d].home.exists() || in.layout == mark || in.layout == copying && to == a.locations[in.b] {
			return
		}
		d = a.scratch(in.d)
	}
	if d = a.into(d, in); in.d != none {
		a.copy(to, location{reg: d})
	}
}

// into encodes an instruction, with its result in d if it can. It returns where that is.
func (a *assembler) into(d reg, in *inst) reg {
	f, b := in.form, a.rm(in)
	if a.avx512 {
		if result, ok := a.throughMask(d, in, b); ok {
			return result
		}
	}
	switch f.layout {
	case unary, shifted:
		if f.size == 0 && f != lea || f.layout == shifted { // these take no memory
			b = location{reg: a.inReg(in.b, a.scratch(in.b))}
		}
		if f.layout == unary {
			a.encode(f, 0, d, none, b, in.imm)
		} else {
			a.encode(f, 0, none, d, b, in.imm)
		}
	case ternary:
		first := in.a
		if f.traits&commutes != 0 && a.locations[first].reg == none && b.reg != none {
			first, b = in.b, a.locations[in.a]
		}
		a.encode(f, 0, d, a.inReg(first, a.scratch(first)), b, in.imm)
	case blend:
		if a.avx512 {
			a.ternaryLogic(d, in, b)
		} else {
			a.encode(f, 0, d, a.inReg(in.a, scratch0), b, int64(a.inReg(in.c, scratch1).number())<<4)
		}
	case binary:
		return a.binary(d, in, b)
	case inPlace:
		if from := a.locations[in.a].reg; f == addImm[1] && from != none && from != d {
			a.encode(lea, 0, d, none, location{mem: mem{base: from, disp: int32(in.imm)}}, 0)
			break
		}
		a.copy(location{reg: d}, a.locations[in.a])
		a.encode(f, 0, none, none, location{reg: d}, in.imm)
	case extract:
		a.encode(f, 0, a.inReg(in.a, scratch0), none, location{reg: d}, in.imm)
	case store, compare:
		a.encode(f, 0, a.inReg(in.a, a.scratch(in.a)), a.inReg(in.c, scratch1), b, 0)
	case single, bare:
		a.encode(f, 0, none, none, b, in.imm)
	case fused:
		a.fused(d, in, b)
	case gather:
		return a.gather(d, in, b)
	default:
		return a.pseudo(d, in, b)
	}
	return d
}

func (a *assembler) binary(d reg, in *inst, b location) reg {
	first, when := a.locations[in.a], in.cond
	switch {
	case first.reg == d:
	case b.reg == d && in.traits&(commutes|decides) != 0:
		first, b, when = b, first, when.not()
	case in.form == add[1] && first.reg != none && b.reg != none:
		a.encode(lea, 0, d, none, location{mem: mem{base: first.reg, index: b.reg, scale: 1}}, 0)
		return d
	case b.reg == d || b.mem.base == d || b.mem.index == d:
		d = scratchInt
	}
	a.copy(location{reg: d}, first)
	a.encode(in.form, when, d, none, b, 0)
	return d
}

// fused chooses among the three orders of a fused multiply-add, each of which overwrites another operand.
func (a *assembler) fused(d reg, in *inst, y location) {
	const order132, order213, order231 = 0, 0x10, 0x20
	x, z := a.locations[in.a], a.locations[in.c]
	emit := func(order byte, second, third location) {
		if second.reg == none {
			a.copy(location{reg: scratch1}, second)
			second.reg = scratch1
		}
		f := *in.form
		f.opcode += order
		a.encode(&f, 0, d, second.reg, third, 0)
	}
	if y.reg == d || x.reg == none && y.reg != none && z.reg == d {
		x, y = y, x
	}
	if z.reg == d && x.reg != d {
		emit(order231, x, y)
		return
	}
	if x.reg != d && y.reg == none && z.reg == none && in.traits&l != 0 { // loading one of them takes the place of a move
		x, y = y, x
	}
	if a.copy(location{reg: d}, x); y.reg != none {
		emit(order213, y, z)
	} else {
		emit(order132, z, y)
	}
}

// gather gives the instruction a mask to destroy.
func (a *assembler) gather(d reg, in *inst, from location) reg {
	if in.c == none {
		a.encode(vpcmpeq[0], 0, scratch1, scratch1, location{reg: scratch1}, 0)
	} else {
		a.copy(location{reg: scratch1}, a.locations[in.c])
	}
	d = a.cleared(d, from.mem.index)
	a.encode(in.form, 0, d, scratch1, from, 0)
	return d
}

// cleared returns a destination for a gather, which is not its index and has no old value to wait for.
func (a *assembler) cleared(d, index reg) reg {
	if d == index {
		d = scratch0
	}
	a.encode(vpxor, 0, d, d, location{reg: d}, 0)
	return d
}

func (a *assembler) pseudo(d reg, in *inst, b location) reg {
	switch in.layout {
	case copying:
		if b.reg != none {
			return b.reg
		}
		a.copy(location{reg: d}, b)
	case constant:
		a.constant(d, in.imm)
	case condition:
		a.encode(setcc, in.cond, none, none, location{reg: rax}, 0)
		a.encode(movzx8, 0, d, none, location{reg: rax}, 0)
	case address:
		a.encode(lea, 0, d, none, location{mem: mem{pooled: true}}, 0)
		a.fixups[len(a.fixups)-1].label = in.label
	case branch:
		a.encode(in.form, in.cond, none, none, location{}, 0)
		a.refer(in.label)
	case mark:
		if in.form == loopStart && in.cold == 0 && in.imm != 0 {
			a.align(32)
		}
		if in.label != 0 {
			a.labels[in.label] = int32(len(a.code))
		}
	default:
		a.preserve(in.layout == saving, b.mem, a.used)
	}
	return d
}

// savedSize is the bytes that all the registers take.
const savedSize = int(firstVirtual) * maxVector

// preserve saves some registers, or restores them.
func (a *assembler) preserve(saves bool, area mem, regs []reg) {
	for _, r := range regs {
		if to, from := (location{reg: r}), (location{mem: area.plus(int(r) * maxVector)}); saves {
			a.copy(from, to)
		} else {
			a.copy(to, from)
		}
	}
}
