package kir

import "slices"

// variables is what a Builder knows of the values of variables.
type variables struct {
	known   map[*Instr]fact
	journal []revision // of known, for undoing what a branch has learnt
	writes  []*Instr   // the variable of each Set so far
	reads   []*Instr   // each Get so far
	shared  int32      // items share the variables whose IDs are lower
	turns   int        // counts the places where control can leave a list or enter one
}

// A fact is a variable's value. It holds only in the loop where it was learnt.
type fact struct {
	value *Instr
	depth int
	set   *Instr // that gave it, which is dead if the next comes in the same turn
	turn  int
}

type revision struct {
	variable *Instr
	was      fact
}

func (b *Builder) learn(v, value, set *Instr) {
	if b.known == nil {
		b.known = make(map[*Instr]fact)
	}
	b.journal = append(b.journal, revision{v, b.known[v]})
	b.known[v] = fact{value, len(b.loops), set, b.turns}
}

func (b *Builder) undo(to int) {
	for _, r := range slices.Backward(b.journal[to:]) {
		b.known[r.variable] = r.was
	}
	b.journal = b.journal[:to]
}

func (b *Builder) forget(variables []*Instr) {
	for _, v := range variables {
		b.learn(v, nil, nil)
	}
}

// Var declares a variable.
func (b *Builder) Var(initial *Instr) *Instr {
	v := b.append(b.make(&Instr{Op: Var, Type: initial.Type, Args: []*Instr{initial}}))
	b.learn(v, initial, nil)
	return v
}

// Get returns a variable's value.
func (b *Builder) Get(v *Instr) *Instr {
	if f := b.known[v]; f.value != nil && f.depth == len(b.loops) {
		return f.value
	}
	in := b.append(b.make(&Instr{Op: Get, Type: v.Type, Args: []*Instr{v}, Range: Whole(v.Type)}))
	b.learn(v, in, nil)
	b.reads = append(b.reads, in)
	return in
}

// Set changes a variable.
func (b *Builder) Set(v, value *Instr) {
	f := b.known[v]
	if b.scope.ended || f.value == value && f.depth == len(b.loops) {
		return
	}
	if f.set != nil && f.turn == b.turns {
		f.set.Op = Nop
	}
	b.learn(v, value, b.append(b.make(&Instr{Op: Set, Args: []*Instr{v, value}})))
	b.writes = append(b.writes, v)
}

// Vars is [Builder.Var] for each of some values.
func (b *Builder) Vars(initial []*Instr) (vars []*Instr) {
	for _, x := range initial {
		vars = append(vars, b.Var(x))
	}
	return vars
}

// GetAll is [Builder.Get] for each of some variables.
func (b *Builder) GetAll(vars []*Instr) (values []*Instr) {
	for _, v := range vars {
		values = append(values, b.Get(v))
	}
	return values
}

// SetAll is [Builder.Set] for each of some variables.
func (b *Builder) SetAll(vars, values []*Instr) {
	for i, x := range values {
		b.Set(vars[i], x)
	}
}

// nest returns the list that body builds.
func (b *Builder) nest(loop bool, body func()) *scope {
	s := &scope{parent: b.scope, ended: b.scope.ended}
	b.scope = s
	b.turns++
	if loop {
		b.loops = append(b.loops, s)
		b.epoch++
	}
	if body != nil {
		body()
	}
	if loop {
		b.loops = b.loops[:len(b.loops)-1]
	}
	b.turns++
	b.scope, s.closed = s.parent, true
	return s
}

// Break leaves a Block, a Loop or a For.
func (b *Builder) Break(label *Instr) {
	b.append(b.make(&Instr{Op: Break, Args: []*Instr{label}}))
	b.scope.ended = true
	b.turns++
}

// BreakIf is Break, if a condition holds.
func (b *Builder) BreakIf(condition, label *Instr) {
	b.If(condition, func() { b.Break(label) }, nil)
}

// Block builds code that a Break can leave.
func (b *Builder) Block(body func(label *Instr)) {
	in, journal, writes := b.make(&Instr{Op: Block}), len(b.journal), len(b.writes)
	s := b.nest(false, func() { body(in) })
	if !Contains(s.list, func(use *Instr) bool { return use.Op == Break && use.Args[0] == in }) {
		b.scope.list, b.scope.ended, s.merged = append(b.scope.list, s.list...), s.ended, true
		return
	}
	b.undo(journal)
	b.forget(b.writes[writes:])
	b.append(in).Body = s.list
}

// Loop builds code that repeats until a Break leaves it.
func (b *Builder) Loop(body func(label *Instr)) { b.repeat(b.make(&Instr{Op: Loop}), body) }

// For builds a loop from lo up to hi. The counter is also its label.
func (b *Builder) For(lo, hi *Instr, body func(counter *Instr)) { b.count(For, 0, lo, hi, body) }

// Lanes is For with independent rounds. Aux is for the back end.
func (b *Builder) Lanes(lo, hi *Instr, aux uint64, body func(counter *Instr)) {
	b.count(Lanes, aux, lo, hi, body)
}

func (b *Builder) count(op Op, aux uint64, lo, hi *Instr, body func(*Instr)) {
	in := Instr{Op: op, Type: lo.Type, Aux: aux, Args: []*Instr{lo, hi}, Range: Whole(lo.Type)}
	if lo.Type != U64 || lo.Range.Lo >= 0 && hi.Range.Lo >= 0 {
		if hi.Range.Hi <= lo.Range.Lo {
			return
		}
		in.Range = Interval{lo.Range.Lo, hi.Range.Hi - 1}
	}
	b.repeat(b.make(&in), body)
}

// Phase builds code that each item of a work-group runs.
func (b *Builder) Phase(body func()) {
	phase := b.make(&Instr{Op: Phase})
	b.shared = phase.ID
	b.repeat(phase, func(*Instr) { body() })
	b.shared = 0
}

// Serial builds code that runs for one lane at a time.
func (b *Builder) Serial(body func()) {
	in, journal, writes := b.make(&Instr{Op: Serial}), len(b.journal), len(b.writes)
	b.epoch++
	in.Body = b.nest(false, body).list
	b.undo(journal)
	b.forget(b.writes[writes:])
	b.append(in)
}

func (b *Builder) repeat(in *Instr, body func(*Instr)) {
	journal, writes, reads := len(b.journal), len(b.writes), len(b.reads)
	in.Depth = int16(len(b.loops) + 1)
	in.Body = b.nest(true, func() { body(in) }).list
	b.undo(journal)

	// Only now is it known which variables the loop leaves alone. Each read of one
	// becomes a copy of its value from before, which the next pass will see through.
	changed := make(map[*Instr]bool)
	for _, v := range b.writes[writes:] {
		changed[v] = true
	}
	inside := slices.Clone(b.reads[reads:])
	b.reads = b.reads[:reads]
	for _, get := range inside {
		if v := get.Args[0]; v.ID < in.ID && !changed[v] {
			get.Op, get.Args[0] = Convert, b.Get(v)
		}
	}
	b.forget(b.writes[writes:])
	b.append(in).Depth++
}

// A branch is one side of an If.
type branch struct {
	*scope
	changed []*Instr          // the variables from outside that it sets
	final   map[*Instr]*Instr // and their values at its end
}

func (b *Builder) branch(body func()) branch {
	first, journal, writes := int32(b.Len()), len(b.journal), len(b.writes)
	side := branch{scope: b.nest(false, body)}
	for _, v := range b.writes[writes:] {
		if _, listed := side.final[v]; v.ID < first && !listed {
			if side.final == nil {
				side.final = make(map[*Instr]*Instr)
			}
			side.changed, side.final[v] = append(side.changed, v), b.known[v].value
		}
	}
	b.undo(journal)
	return side
}

// If builds a choice. Either side may be nil. A constant condition builds only one
// side, and sides that merely compute a little become a [Select].
func (b *Builder) If(condition *Instr, then, otherwise func()) {
	if condition.Op == Not {
		condition, then, otherwise = condition.Args[0], otherwise, then
	}
	if condition.Op == Const {
		if taken := [2]func(){otherwise, then}[condition.Aux]; taken != nil {
			taken()
		}
		return
	}
	pos := b.Pos
	yes, no := b.branch(then), b.branch(otherwise)
	if b.Pos = pos; b.scope.ended {
		return
	}
	if b.cost(yes.list)+b.cost(no.list) <= maxSpeculation {
		b.speculate(condition, yes, no)
		return
	}
	for _, side := range []branch{yes, no} {
		if !side.ended {
			b.forget(side.changed)
		}
	}
	in := b.append(b.make(&Instr{Op: If, Args: []*Instr{condition}}))
	in.Body, in.Else, b.scope.ended = yes.list, no.list, yes.ended && no.ended
}

// maxSpeculation is the most work that is done in vain to save a branch.
const maxSpeculation = 8

// cost returns the work in running a list whether or not it is wanted.
func (b *Builder) cost(list []*Instr) (total int) {
	for _, in := range list {
		switch {
		case in.Op == Nop || in.Op == Var || in.Op == Get || in.Op == Set && in.Args[0].ID >= b.shared:
		case !in.Harmless() || in.Op == Call || in.Op == Div || in.Op == Rem || in.Op == Sqrt:
			return maxSpeculation + 1
		default:
			total++
		}
	}
	return total
}

// speculate runs both sides of an If, and then chooses between their results.
func (b *Builder) speculate(condition *Instr, yes, no branch) {
	for _, side := range []branch{yes, no} {
		for _, in := range side.list {
			if in.Op != Set || side.final[in.Args[0]] == nil {
				b.scope.list = append(b.scope.list, in)
			}
		}
		side.merged = true
	}
	valueIn := func(side branch, v *Instr) *Instr {
		if value := side.final[v]; value != nil {
			return value
		}
		return b.Get(v)
	}
	for _, v := range yes.changed {
		b.Set(v, b.Op(Select, condition, yes.final[v], valueIn(no, v)))
	}
	for _, v := range no.changed {
		if yes.final[v] == nil {
			b.Set(v, b.Op(Select, condition, b.Get(v), no.final[v]))
		}
	}
}
