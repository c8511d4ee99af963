package amd64

// A reg is a register: one of the processor's, or a virtual one from firstVirtual on.
type reg int32

// The general registers are in the order of their numbers, and the 32 vector registers follow.
const (
	none reg = iota
	rax
	rcx
	rdx
	rbx
	_ // rsp
	rbp
	rsi
	rdi
	r8
	r9
	r10
	r11
	r12
	r13
	r14
	r15
	ymm0
	firstVirtual = ymm0 + 32
)

// The registers that are never allocated. The assembler brings spilled operands into
// the scratch ones: rax is for addresses.
const (
	frameReg     = rbx
	goroutineReg = r14 // as in Go's own code
	scratchInt   = rdx
	scratch0     = ymm0 + 14
	scratch1     = ymm0 + 15
)

// number returns that of one of the processor's registers.
func (r reg) number() byte {
	if r >= ymm0 {
		return byte(r - ymm0)
	}
	return byte(max(r-rax, 0))
}

// A mem is an operand in memory.
type mem struct {
	base, index reg
	disp        int32
	scale       uint8
	pooled      bool // disp is an offset among the constants
}

func (m mem) exists() bool { return m.base != none || m.pooled }

func (m mem) plus(bytes int) mem {
	m.disp += int32(bytes)
	return m
}

// A label is a place in the code.
type label int32

// An inst is a form with its operands.
type inst struct {
	*form
	d, a, b, c reg
	mem        mem // in place of b
	imm        int64
	label      label
	cond       cond
	heat
	next *inst
}

// heat says how often an instruction runs.
type heat struct {
	depth int8  // higher in loops, and lower in branches
	cold  uint8 // the number of rare paths around it; each goes out of line
}

// The depth that a loop adds.
const loopDepth = 4

// reads returns the places of the registers that an instruction reads.
func (in *inst) reads() [5]*reg { return [5]*reg{&in.a, &in.b, &in.c, &in.mem.base, &in.mem.index} }

// A virtual is what is known of a virtual register.
type virtual struct {
	vector bool
	pinned bool // it cannot be spilled, and lives only briefly
	home   mem  // if it exists, always holds the value
}

// A listing is the instructions of one function, in the making.
type listing struct {
	*program
	first    inst
	cursor   *inst // new instructions go after it
	heat     heat
	virtuals []virtual // by reg
	spare    []inst
}

func (p *program) newListing() *listing {
	s := &listing{program: p, virtuals: make([]virtual, firstVirtual, 256)}
	for r := ymm0; r < firstVirtual; r++ {
		s.virtuals[r].vector = true
	}
	s.cursor = &s.first
	return s
}

func (s *listing) newReg(vector bool) reg {
	s.virtuals = append(s.virtuals, virtual{vector: vector})
	return reg(len(s.virtuals) - 1)
}

// emit adds an instruction, and returns its d.
func (s *listing) emit(in inst) reg {
	if len(s.spare) == 0 {
		s.spare = make([]inst, 128)
	}
	in.heat, in.next = s.heat, s.cursor.next
	s.spare[0] = in
	s.cursor.next, s.cursor, s.spare = &s.spare[0], &s.spare[0], s.spare[1:]
	return in.d
}

// after has emit add instructions behind an earlier one, which it then advances.
func (s *listing) after(site **inst, emit func()) {
	cursor, heat, here := s.cursor, s.heat, s.cursor == *site
	s.cursor, s.heat = *site, (*site).heat
	emit()
	if *site, s.heat = s.cursor, heat; !here {
		s.cursor = cursor
	}
}

// anchor returns a place to add instructions after, at the current heat, that no value's
// own additions come between.
func (s *listing) anchor() *inst {
	s.emit(inst{form: anchor})
	site := s.cursor
	s.emit(inst{form: anchor})
	return site
}

// int and vec add an instruction that defines a new general or vector register.
func (s *listing) int(f *form, a, b reg) reg {
	return s.emit(inst{form: f, d: s.newReg(false), a: a, b: b})
}
func (s *listing) vec(f *form, a, b reg) reg { return s.vecImm(f, a, b, 0) }

func (s *listing) intImm(f *form, a reg, imm int64) reg {
	if f.layout == unary {
		return s.emit(inst{form: f, d: s.newReg(false), b: a, imm: imm})
	}
	return s.emit(inst{form: f, d: s.newReg(false), a: a, imm: imm})
}

func (s *listing) vecImm(f *form, a, b reg, imm int64) reg {
	return s.emit(inst{form: f, d: s.newReg(true), a: a, b: b, imm: imm})
}

func (s *listing) immediate(n int64) reg {
	return s.emit(inst{form: loadImm, d: s.newReg(false), imm: n})
}

// read adds an instruction whose only operand is in memory.
func (s *listing) read(f *form, m mem) reg {
	return s.emit(inst{form: f, d: s.newReg(f.traits&vex != 0), mem: m})
}

// recall is read for memory that never changes, and so can stand in for the register.
func (s *listing) recall(f *form, m mem) reg {
	r := s.read(f, m)
	s.virtuals[r].home = m
	return r
}

func (s *listing) write(f *form, m mem, a reg) { s.emit(inst{form: f, mem: m, a: a}) }

func (s *listing) assign(d, b reg) { s.emit(inst{form: move, d: d, b: b}) }

// clone returns a new register with the value of another.
func (s *listing) clone(b reg) reg {
	return s.emit(inst{form: move, d: s.newReg(s.virtuals[b].vector), b: b})
}

// pin is clone for an operand that must be in a register.
func (s *listing) pin(b reg) reg {
	r := s.clone(b)
	s.virtuals[r].pinned = true
	return r
}

func (s *listing) place(at label)          { s.emit(inst{form: labelHere, label: at}) }
func (s *listing) jump(to label)           { s.emit(inst{form: jump, label: to}) }
func (s *listing) jumpIf(c cond, to label) { s.emit(inst{form: jumpIf, cond: c, label: to}) }

// loop adds code that may jump back to its top.
func (s *listing) loop(body func(top label)) {
	top := s.newLabel()
	s.heat.depth += min(loopDepth, 100-s.heat.depth)
	outer := s.heat.depth - loopDepth
	s.emit(inst{form: loopStart, label: top})
	body(top)
	s.heat.depth = outer
	s.emit(inst{form: loopEnd})
}

// rarely adds code that is reached only by a jump to a label, and that then comes back.
func (s *listing) rarely(at label, body func()) {
	back := s.newLabel()
	s.heat.cold++
	s.place(at)
	body()
	s.jump(back)
	s.heat.cold--
	s.place(back)
}

// rarelyIf is rarely for code that runs if a condition holds.
func (s *listing) rarelyIf(c cond, body func()) {
	at := s.newLabel()
	s.jumpIf(c, at)
	s.rarely(at, body)
}

// call jumps to a subroutine, with the address to come back to in rax. The stack is never
// used, so that the code can return to Go from anywhere and be resumed.
func (s *listing) call(routine label) {
	back := s.newLabel()
	s.emit(inst{form: loadLabel, d: rax, label: back})
	s.jump(routine)
	s.place(back)
}
