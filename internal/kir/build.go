package kir

import (
	"math"
	"slices"
)

// A Builder makes the code of one [Func]. As it goes it folds constants, reuses
// values, drops checks that cannot fail, and forwards what is stored to where it is
// read. So a method may return a value that already existed.
type Builder struct {
	// Pos is given to new instructions.
	Pos Pos
	// Hoist moves each harmless instruction out of the loops that it does not depend on.
	Hoist bool
	// MaxSize is the most that a [Dim] or a [Size] can be.
	MaxSize int64

	fn     Func
	group  [3]int
	scope  *scope
	loops  []*scope // the bodies of the loops that are open
	values map[key]entry
	epoch  int32 // changes whenever memory may have
	variables

	instrs []Instr // spare, as are args
	args   []*Instr
}

// A scope is a list of instructions in the making.
type scope struct {
	list   []*Instr
	parent *scope
	ended  bool // by a Break, so that nothing more is added
	closed bool
	merged bool // with its parent
}

// visible reports whether the scope's values can still be used.
func (s *scope) visible() bool {
	for s.merged {
		s = s.parent
	}
	return !s.closed
}

// A key identifies a value that need be computed only once.
// It has no padding, so that it hashes as plain bytes.
type key struct {
	aux     uint64
	mem     *Memory
	fn      *Func
	args    [3]int32 // their IDs
	epoch   int32
	op, typ int32
}

type entry struct {
	value *Instr
	scope *scope // or nil, for everywhere
}

// NewBuilder returns a builder for a function, or for a kernel with work-groups of
// the given size.
func NewBuilder(name string, group [3]int) *Builder {
	return &Builder{MaxSize: math.MaxInt64, fn: Func{Name: name}, group: group, scope: new(scope), values: make(map[key]entry)}
}

// Len returns the number of instructions that have been made.
func (b *Builder) Len() int { return b.fn.IDs }

// Draft returns the function with all the code that was built.
func (b *Builder) Draft(results ...*Instr) *Func {
	f := b.fn
	f.Body, f.Results = b.scope.list, results
	return &f
}

// Finish returns the function without the code that nothing needs.
func (b *Builder) Finish(results ...*Instr) *Func {
	f := b.Draft(results...)
	prune(f)
	return f
}

// make returns a new instruction like the one given, which it does not keep.
func (b *Builder) make(like *Instr) *Instr {
	const batch = 64
	if len(b.instrs) == 0 {
		b.instrs = make([]Instr, batch)
	}
	n := len(like.Args)
	if len(b.args) < n {
		b.args = make([]*Instr, n+2*batch)
	}
	in := &b.instrs[0]
	in.Op, in.Type, in.Aux, in.Mem, in.Func, in.Range = like.Op, like.Type, like.Aux, like.Mem, like.Func, like.Range
	in.ID, in.Pos, in.Args = int32(b.fn.IDs), b.Pos, b.args[:n:n]
	copy(in.Args, like.Args)
	b.instrs, b.args = b.instrs[1:], b.args[n:]
	b.fn.IDs++
	return in
}

// append adds an instruction to the current list.
func (b *Builder) append(in *Instr) *Instr {
	if in.Depth = int16(len(b.loops)); !b.scope.ended {
		b.scope.list = append(b.scope.list, in)
	}
	return in
}

// place adds an instruction, and returns the scope that it went to.
func (b *Builder) place(in *Instr) *scope {
	if b.Hoist && in.Harmless() && in.Op != Item && (in.Op != Call || !in.Func.Outline) && !b.scope.ended {
		for _, arg := range in.Args {
			in.Depth = max(in.Depth, arg.Depth)
		}
		if int(in.Depth) < len(b.loops) && !b.loops[in.Depth].parent.ended {
			outer := b.loops[in.Depth].parent
			outer.list = append(outer.list, in)
			return outer
		}
	}
	b.append(in)
	return b.scope
}

func (b *Builder) keyOf(in *Instr) key {
	k := key{op: int32(in.Op), typ: int32(in.Type), aux: in.Aux, mem: in.Mem, fn: in.Func}
	for i, arg := range in.Args[:min(len(in.Args), len(k.args))] { // a check's others only name the item
		k.args[i] = arg.ID
	}
	if in.Op.commutes() && k.args[0] > k.args[1] {
		k.args[0], k.args[1] = k.args[1], k.args[0]
	}
	if in.Op == Load && in.Mem.Space != Value && in.Mem.Space != Table {
		k.epoch = b.epoch
	}
	return k
}

// once adds an instruction unless its like is in scope already.
func (b *Builder) once(like *Instr) *Instr {
	k := b.keyOf(like)
	if e, ok := b.values[k]; ok && (e.scope == nil || e.scope.visible()) {
		return e.value
	}
	e := entry{value: b.make(like)}
	if !like.Op.Floats() {
		e.scope = b.place(e.value)
	}
	b.values[k] = e
	return e.value
}

// Emit adds an instruction that has no Body, and returns its value. Of the one
// given it reads Op, Type, Aux, Args, Mem and Func.
func (b *Builder) Emit(in Instr) *Instr {
	in.Range = Whole(in.Type)
	switch op := in.Op; {
	case op == Const:
		return b.Const(in.Type, in.Aux)
	case op.Computes():
		return b.compute(&in)
	case op == Var:
		return b.Var(in.Args[0])
	case op == Get:
		return b.Get(in.Args[0])
	case op == Set:
		b.Set(in.Args[0], in.Args[1])
		return nil
	case op.Checks():
		b.check(&in)
		return nil
	case op == Item && b.group[in.Aux] == 1:
		return b.Int(0)
	case op == Item:
		in.Range = Interval{0, int64(b.group[in.Aux]) - 1}
	case op == Lane:
		in.Range = Interval{0, int64(in.Aux) - 1}
		return b.once(&in)
	case op == ID:
		in.Range = Interval{0, b.MaxSize - 1}
	case op == Dim && in.Aux == Origin:
		in.Range = Interval{0, math.MaxInt64}
	case op == Size, op == Dim:
		in.Range = Interval{0, b.MaxSize}
	case op == Load:
		if i, ok := in.Args[0].Int(); ok && uint64(i) < uint64(len(in.Mem.Data)) {
			return b.Const(in.Type, in.Mem.Data[i].Aux)
		}
	case !op.Pure(), len(in.Args) > len(key{}.args):
		return b.effect(&in)
	}
	return b.once(&in)
}

func (b *Builder) effect(like *Instr) *Instr {
	in := b.append(b.make(like))
	if in.Op.Writes() && in.Op != Combine {
		b.epoch++
	}
	if in.Op == Store {
		load := Instr{Op: Load, Type: in.Args[1].Type, Args: in.Args[:1], Mem: in.Mem}
		b.values[b.keyOf(&load)] = entry{in.Args[1], b.scope}
	}
	return in
}

func (b *Builder) check(in *Instr) {
	x, y := in.Args[0], in.Args[len(in.Tested())-1]
	counts := (x.Op == For || x.Op == Lanes) && x.Args[1] == y && x.Range.Lo >= 0
	switch {
	case Passes(in.Op, x.Range, y.Range), in.Op == CheckIndex && counts, in.Op == CheckSlice && x == y:
	default:
		b.once(in)
	}
}

// Const returns the constant that has some bits.
func (b *Builder) Const(t Type, bits uint64) *Instr {
	in := Instr{Op: Const, Type: t, Aux: t.Wrap(bits), Range: Whole(t)}
	if !t.IsFloat() {
		in.Range = Interval{int64(in.Aux), int64(in.Aux)}
	}
	return b.once(&in)
}

// Int returns a constant of type I64.
func (b *Builder) Int(n int64) *Instr { return b.Const(I64, uint64(n)) }

// Param adds a parameter to the function, whose values lie in an interval.
func (b *Builder) Param(t Type, values Interval) *Instr {
	in := b.make(&Instr{Op: Param, Type: t, Aux: uint64(len(b.fn.Params)), Range: values})
	b.fn.Params = append(b.fn.Params, in)
	return in
}

// Op returns the result of an operation whose type follows from its operands.
func (b *Builder) Op(op Op, args ...*Instr) *Instr {
	t := args[len(args)-1].Type
	if op.Compares() {
		t = Bool
	}
	return b.compute(&Instr{Op: op, Type: t, Args: args})
}

// OpInt is Op for a second operand that is an integer constant.
func (b *Builder) OpInt(op Op, x *Instr, n int64) *Instr {
	return b.Op(op, x, b.Const(x.Type, uint64(n)))
}

// Convert returns a number as another type.
func (b *Builder) Convert(t Type, x *Instr) *Instr {
	return b.compute(&Instr{Op: Convert, Type: t, Args: []*Instr{x}})
}

// Within returns what build does. If that is a new integer, the builder takes it to lie
// in an interval.
func (b *Builder) Within(values Interval, build func() *Instr) *Instr {
	first := b.Len()
	in := build()
	if in != nil && int(in.ID) >= first && in.Type.IsInt() && in.Op != Const && in.Op != Var {
		in.Range = in.Range.Meet(values)
	}
	return in
}

// Query returns an [ID], a [Size] or an [Item].
func (b *Builder) Query(op Op, dimension int) *Instr {
	return b.Emit(Instr{Op: op, Type: I64, Aux: uint64(dimension)})
}

// Dim returns a dimension of an argument.
func (b *Builder) Dim(m *Memory, dimension int) *Instr {
	return b.Emit(Instr{Op: Dim, Type: I64, Mem: m, Aux: uint64(dimension)})
}

// Load reads memory.
func (b *Builder) Load(t Type, m *Memory, index *Instr) *Instr {
	return b.Emit(Instr{Op: Load, Type: t, Mem: m, Args: []*Instr{index}})
}

// Store writes memory.
func (b *Builder) Store(m *Memory, index, value *Instr) {
	b.Emit(Instr{Op: Store, Mem: m, Args: []*Instr{index, value}})
}

// Call calls a function, and returns its results.
func (b *Builder) Call(f *Func, args ...*Instr) []*Instr {
	results := []*Instr{b.Emit(Instr{Op: Call, Type: f.Results[0].Type, Func: f, Args: slices.Clone(args)})}
	for i, r := range f.Results[1:] {
		results = append(results, b.Emit(Instr{Op: Result, Type: r.Type, Aux: uint64(i + 1), Args: results[:1]}))
	}
	return results
}
