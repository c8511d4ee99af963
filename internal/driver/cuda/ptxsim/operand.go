package ptxsim

import "slices"

// An operand is a register.
type operand struct {
	typ  scalar
	slot slot // slotZero until its first use, so that unused registers cost nothing
}

// A symbol is a register, unless variable is set.
type symbol struct {
	operand
	variable *variable
}

func (p *parser) openScope()  { p.scopes = append(p.scopes, map[string]*symbol{}) }
func (p *parser) closeScope() { p.scopes = p.scopes[:len(p.scopes)-1] }

func (p *parser) declare(name string, s *symbol) {
	scope := p.scopes[len(p.scopes)-1]
	if scope[name] != nil {
		p.fail("%s is declared twice", name)
	}
	scope[name] = s
}

func (p *parser) lookup(name string) *symbol {
	for _, scope := range slices.Backward(p.scopes) {
		if s := scope[name]; s != nil {
			return s
		}
	}
	return nil
}

func (p *parser) newSlot(initial uint64) slot {
	p.body.initial = append(p.body.initial, initial)
	return p.body.endSlot() - 1
}

func (p *parser) constant(v uint64) slot {
	if p.constants[v] == slotZero {
		p.constants[v] = p.newSlot(v)
	}
	return p.constants[v]
}

// register finds a register of any type.
func (p *parser) register(name string) operand {
	s := p.lookup(name)
	if s == nil || s.variable != nil {
		p.fail("%q is not a declared register", name)
		return operand{}
	}
	if s.slot == slotZero {
		s.slot = p.newSlot(poison)
	}
	return s.operand
}

// typed finds a register that can be an operand of type t.
func (p *parser) typed(name string, t scalar, wider bool) slot {
	o := p.register(name)
	if !t.accepts(o.typ, wider) {
		p.fail("%s has type %v where %v is needed", name, o.typ, t)
	}
	return o.slot
}

// destination reads a register.
func (p *parser) destination(t scalar, wider bool) slot { return p.typed(p.next(), t, wider) }

// source reads a register, an immediate or a negated predicate.
func (p *parser) source(t scalar, wider bool) slot {
	if p.atImmediate() {
		return p.constant(p.immediate(t))
	}
	if t == pred && p.accept("!") {
		d := p.newSlot(poison)
		p.emit(instruction{eval: forms()["not.pred"].eval, d: d, a: p.typed(p.next(), pred, false)})
		return d
	}
	return p.typed(p.next(), t, wider)
}

// nextSource reads a comma and a source of exactly t's width.
func (p *parser) nextSource(t scalar) slot {
	p.expect(",")
	return p.source(t, false)
}

// vector reads n operands of type t, in braces if there are several. The sink
// "_" stands for an element that is not wanted.
func (p *parser) vector(n int, t scalar, wider bool, element func(scalar, bool) slot) []slot {
	if n == 1 {
		return []slot{element(t, wider)}
	}
	slots := make([]slot, n)
	before := "{"
	for i := range slots {
		p.expect(before)
		before = ","
		if p.accept("_") {
			slots[i] = p.newSlot(poison)
		} else {
			slots[i] = element(t, wider)
		}
	}
	p.expect("}")
	return slots
}

// variable takes the next token if it names a variable.
func (p *parser) variable() *variable {
	s := p.lookup(p.token)
	if s == nil || s.variable == nil {
		return nil
	}
	p.next()
	return s.variable
}

// displacement reads the "+n" that may follow the base of an address.
func (p *parser) displacement() uint64 {
	if !p.accept("+") {
		return 0
	}
	n := p.immediate(s64)
	if n != s32.extend(n) {
		p.fail("the offset %d does not fit in 32 signed bits", int64(n))
	}
	return n
}

// address reads an operand in brackets into m, and returns its base.
func (p *parser) address(m *access) (base slot) {
	p.expect("[")
	m.mask = ^uint64(0)
	if v := p.variable(); v != nil {
		if v.space != m.space {
			p.fail("the variable is in %v memory, not %v", v.space, m.space)
		}
		m.offset = v.address
	} else {
		o := p.register(p.next())
		if !m.space.addressedBy(o.typ) {
			p.fail("type %v cannot hold a %v address", o.typ, m.space)
		}
		base, m.mask = o.slot, scalar{'u', o.typ.bits}.extend(m.mask)
	}
	m.offset += p.displacement()
	p.expect("]")
	return base
}
