package ptxsim

import (
	"slices"
	"strings"
)

// modifiers is the name of a memory instruction, whose parts may come in any
// order before the type. A decoder takes those it knows, and none may be left.
type modifiers struct {
	name, stem string
	left       []string
}

func splitModifiers(name string) *modifiers {
	parts := strings.Split(name, ".")
	m := &modifiers{name: name, stem: parts[0]}
	for _, part := range parts[1:] {
		m.left = append(m.left, "."+part)
	}
	return m
}

// take removes and returns one of the choices, or "" if there is none.
func (m *modifiers) take(choices ...string) string {
	for i, part := range m.left {
		if slices.Contains(choices, part) {
			m.left = slices.Delete(m.left, i, i+1)
			return part
		}
	}
	return ""
}

func (m *modifiers) takeScope() string { return m.take(".cta", ".gpu", ".sys") }

// access takes the type and one of the given spaces.
func (m *modifiers) access(choices ...string) (a *access, ok bool) {
	a = &access{space: spaces[m.take(choices...)]}
	a.typ = scalars[m.take(m.name[max(strings.LastIndexByte(m.name, '.'), 0):])]
	a.size = a.typ.size()
	return a, a.space != noSpace && a.size > 0
}

// finish refuses an instruction that is not valid, that has modifiers left,
// or that needs a later target than the module's.
func (p *parser) finish(m *modifiers, valid bool, target int) {
	switch {
	case len(m.left) > 0:
		p.fail("the modifier %s is not allowed in %s", m.left[0], m.name)
	case !valid:
		p.fail("unknown instruction %q", m.name)
	case p.target < target:
		p.fail("%s needs sm_%d or later", m.name, target)
	}
}

var (
	vectorLengths = map[string]int{"": 1, ".v2": 2, ".v4": 4}

	// transfers lists what ld and st each allow.
	transfers = map[string]struct{ spaces, orders, caches []string }{
		"ld": {
			[]string{".global", ".shared", ".local", ".const", ".param"},
			[]string{".volatile", ".relaxed", ".acquire"},
			[]string{".ca", ".cg", ".cs", ".lu", ".cv"},
		},
		"st": {
			[]string{".global", ".shared", ".local"},
			[]string{".volatile", ".relaxed", ".release"},
			[]string{".wb", ".cg", ".cs", ".wt"},
		},
	}
)

func (p *parser) loadOrStore(m *modifiers) {
	allowed := transfers[m.stem]
	a, valid := m.access(allowed.spaces...)
	n := vectorLengths[m.take(".v2", ".v4")]
	a.size *= n
	order, target := "", 0
	if a.space == global || a.space == shared {
		order = m.take(allowed.orders...)
	}
	switch {
	case order == "" && m.stem == "ld" && a.space == global && slices.Contains(m.left, ".nc"):
		m.take(".nc")
		m.take(".ca", ".cg", ".cs")
	case order == "":
		m.take(allowed.caches...)
	case order != ".volatile":
		scope := m.takeScope()
		valid, target = valid && scope != "", 70
	}
	p.finish(m, valid && a.size <= 16, target)

	a.atomic = order != ""
	in := instruction{access: a}
	if m.stem == "ld" {
		a.data = p.vector(n, a.typ, true, p.destination)
		p.expect(",")
		in.op, in.a = opLoad, p.address(a)
	} else {
		in.op, in.a = opStore, p.address(a)
		p.expect(",")
		a.data = p.vector(n, a.typ, true, p.source)
	}
	p.emit(in)
}

// atomic decodes atom, and red, which is atom without a result.
func (p *parser) atomic(m *modifiers) {
	a, valid := m.access(".global", ".shared")
	a.atomic = true
	ops, orders := []string{".add", ".min", ".max", ".and", ".or", ".xor"}, []string{".relaxed", ".release"}
	if m.stem == "atom" {
		ops, orders = append(ops, ".exch", ".cas"), append(orders, ".acquire", ".acq_rel")
	}
	op, order, scope := m.take(ops...), m.take(orders...), m.takeScope()
	target := 0
	if order != "" {
		target = 70
	} else if scope != "" {
		target = 60
	}
	in := instruction{op: opAtomic, access: a, eval: atomicUpdate(op, a.typ)}
	p.finish(m, valid && in.eval != nil, target)

	if m.stem == "atom" {
		in.d = p.destination(a.typ, false)
		p.expect(",")
	} else {
		in.d = p.newSlot(poison)
	}
	in.a, in.b = p.address(a), p.nextSource(a.typ)
	if op == ".cas" {
		in.c = p.nextSource(a.typ)
	}
	p.emit(in)
}

// fence emits nothing, because every access is visible at once.
func (p *parser) fence(m *modifiers) {
	m.take(".sc", ".acq_rel")
	scope := m.takeScope()
	p.finish(m, scope != "", 70)
}
