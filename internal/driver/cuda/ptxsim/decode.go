package ptxsim

import "strings"

// emit appends an instruction of the current statement.
func (p *parser) emit(in instruction) {
	in.guard, in.line = p.guard, p.line
	p.code = append(p.code, in)
}

// statement decodes an instruction, whose first token has been taken.
func (p *parser) statement(name string) {
	if name == "@" {
		negated := p.accept("!")
		p.guard = guard{p.typed(p.next(), pred, false), uint8(truth(!negated))}
		name = p.next()
	}
	switch name {
	case "bra", "bra.uni":
		p.branches = append(p.branches, branch{len(p.code), p.name()})
		p.emit(instruction{op: opBranch})
	case "call", "call.uni":
		p.call()
	case "ret", "ret.uni":
		p.ret()
	case "exit":
		p.emit(instruction{op: opExit})
	case "trap":
		p.emit(instruction{op: opTrap})
	case "bar.sync", "barrier.sync", "barrier.sync.aligned":
		if p.kernel == nil {
			p.fail("a function cannot hold a barrier")
		}
		p.expect("0")
		p.body.waits = true
		p.emit(instruction{op: opBarrier})
	case "bar.red.or.pred":
		p.reducingBarrier()
	case "membar.cta", "membar.gl", "membar.sys":
	default:
		p.family(name)
	}
	p.expect(";")
	p.guard = guard{}
}

// family decodes an instruction whose name has many variants.
func (p *parser) family(name string) {
	stem, _, _ := strings.Cut(name, ".")
	f, isForm := forms()[name]
	switch {
	case isForm && stem == "mov":
		p.move(f.operands[0])
	case isForm:
		var slots [4]slot
		slots[0] = p.destination(f.operands[0], stem == "cvt")
		for i, t := range f.operands[1:] {
			p.expect(",")
			slots[1+i] = p.source(t, stem == "cvt")
		}
		p.emit(instruction{eval: f.eval, d: slots[0], a: slots[1], b: slots[2], c: slots[3]})
	case stem == "ld" || stem == "st":
		p.loadOrStore(splitModifiers(name))
	case stem == "atom" || stem == "red":
		p.atomic(splitModifiers(name))
	case stem == "fence":
		p.fence(splitModifiers(name))
	case shuffles[name] != nil:
		p.shuffle(shuffles[name])
	case votes[name].tally != nil:
		p.vote(votes[name])
	case forms()[strings.Replace(name, ".", ".rn.", 1)].eval != nil:
		p.fail("%s needs .rn to fix its rounding", name)
	default:
		p.fail("unknown instruction %q", name)
	}
}

func (p *parser) assign(d, a slot) { p.emit(instruction{eval: identity, d: d, a: a}) }

// move decodes mov, which also packs and unpacks pairs and reads special
// registers and addresses.
func (p *parser) move(t scalar) {
	half, splits := scalar{'b', t.bits / 2}, t == b32 || t == b64
	if splits && p.token == "{" {
		d := p.vector(2, half, false, p.destination)
		a := p.nextSource(t)
		p.assign(d[0], a)
		p.emit(instruction{d: d[1], a: a, eval: func(a, _, _ uint64) uint64 { return a >> half.bits }})
		return
	}
	d := p.destination(t, false)
	p.expect(",")
	if special, ok := specialRegisters[p.token]; ok {
		if name := p.next(); !t.accepts(u32, false) {
			p.fail("%s has type .u32 where %v is needed", name, t)
		}
		p.assign(d, special)
	} else if v := p.variable(); v != nil {
		if !v.space.addressedBy(t) {
			p.fail("type %v cannot hold a %v address", t, v.space)
		}
		p.assign(d, p.constant(v.address+p.displacement()))
	} else if splits && p.token == "{" {
		s := p.vector(2, half, false, p.source)
		p.emit(instruction{d: d, a: s[0], b: s[1], eval: func(a, b, _ uint64) uint64 { return half.extend(a) | b<<half.bits }})
	} else {
		p.assign(d, p.source(t, false))
	}
}

func (p *parser) ret() {
	if p.kernel != nil {
		p.emit(instruction{op: opExit})
	} else {
		p.emit(instruction{op: opReturn, a: p.body.returnTo})
	}
}

// call expands a call into moves around a jump. Its guard becomes a branch
// over all of them, since a result may overwrite the guard's predicate.
func (p *parser) call() {
	var results []string
	if p.token == "(" {
		p.parenthesized(func() { results = append(results, p.next()) })
		p.expect(",")
	}
	name := p.name()
	f := p.functions[name]
	if f == nil {
		p.fail("the function %s is not defined before its call", name)
		return
	}
	p.body.calleeLocal = max(p.body.calleeLocal, f.localNeed())
	p.body.waits = p.body.waits || f.waits

	skip := len(p.code)
	p.guard.want ^= 1
	p.emit(instruction{op: opBranch})
	p.guard = guard{}
	p.emit(instruction{op: opEnter, callee: f})
	arguments := 0
	if p.accept(",") {
		p.parenthesized(func() {
			if arguments < len(f.params) {
				p.assign(f.params[arguments].slot, p.source(f.params[arguments].typ, false))
			} else {
				p.fail("too many arguments for %s", name)
			}
			arguments++
		})
	}
	if arguments != len(f.params) || len(results) != len(f.results) {
		p.fail("%s has %d parameters and %d results", name, len(f.params), len(f.results))
		return
	}
	p.emit(instruction{op: opCall, d: f.returnTo, target: f.start})
	for i, r := range f.results {
		p.assign(p.typed(results[i], r.typ, false), r.slot)
	}
	p.code[skip].target = len(p.code)
}

func (p *parser) shuffle(source laneChooser) {
	c := &collective{source: source, inRange: p.newSlot(poison)}
	in := instruction{op: opCollective, collective: c, d: p.destination(b32, false)}
	if p.accept("|") {
		c.inRange = p.destination(pred, false)
	}
	in.a, in.b, in.c, c.members = p.nextSource(b32), p.nextSource(b32), p.nextSource(b32), p.nextSource(u32)
	p.body.waits = true
	p.emit(in)
}

func (p *parser) vote(v vote) {
	c := &collective{tally: v.tally}
	in := instruction{op: opCollective, collective: c, d: p.destination(v.result, false)}
	in.a, c.members = p.nextSource(pred), p.nextSource(u32)
	p.body.waits = true
	p.emit(in)
}

// reducingBarrier decodes a barrier that tells each thread whether the operand of any was true.
func (p *parser) reducingBarrier() {
	in := instruction{op: opBarrier, reduces: true, d: p.destination(pred, false)}
	p.expect(",")
	p.expect("0")
	in.a = p.nextSource(pred)
	p.body.waits = true
	p.emit(in)
}
