package translate

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// An operand is what a Go expression stands for: a value, or a place that holds one.
type operand struct {
	typ   types.Type
	mode  mode
	parts []*kir.Instr
	hold  hold   // of memory
	field string // the innermost that the memory is known to be in
}

// A mode says what an operand's parts are.
type mode uint8

const (
	// They are the value: one scalar, or as [referenceParts] says.
	isValue mode = iota
	// They are variables, which hold the parts of a value.
	inVariables
	// They are the number of a memory and an index into it, which counts in units of
	// the type's alignment. An aggregate is never in another mode.
	inMemory
)

// A hold says who else can change the memory of an operand.
type hold uint8

const (
	aliased   hold = iota // anyone
	unaliased             // only a statement that names the variable
	constant              // nobody
	owned                 // nobody, and whoever takes the operand may
)

func direct(t types.Type, parts ...*kir.Instr) operand { return operand{typ: t, parts: parts} }

// number returns the constant that stands for a memory.
func (t *translator) number(m *kir.Memory) *kir.Instr {
	t.memories = append(t.memories, m)
	return t.Int(int64(len(t.memories) - 1))
}

// allocate returns new memory for a value, set to zero.
func (t *translator) allocate(pos token.Pos, name string, typ types.Type) operand {
	x := t.reserve(pos, name, typ)
	t.access(kir.Instr{Op: kir.Zero}, x.parts[0])
	return x
}

// reserve returns new memory for a value, which holds anything.
func (t *translator) reserve(pos token.Pos, name string, typ types.Type) operand {
	checkStorable(pos, typ)
	m := &kir.Memory{Name: t.fresh(name), Space: kir.Private, Size: sizeOf(typ), Align: alignOf(typ)}
	if t.shared {
		m.Space = kir.Local
	}
	return operand{typ: typ, mode: inMemory, parts: []*kir.Instr{t.number(m), t.Int(0)}, hold: owned}
}

// read returns the value of x. That of an array or a struct stays where it is.
func (t *translator) read(x operand) operand {
	switch {
	case x.mode == inVariables:
		parts := make([]*kir.Instr, len(x.parts))
		for i, v := range x.parts {
			parts[i] = t.Get(v)
		}
		return direct(x.typ, parts...)
	case x.mode == inMemory && refers(x.typ):
		return t.loadReference(x)
	case x.mode == inMemory && !isAggregate(x.typ):
		return direct(x.typ, t.access(kir.Instr{Op: kir.Load, Type: scalarOf(x.typ), Args: x.parts[1:]}, x.parts[0]))
	}
	return x
}

// scalar returns the value of a number or a bool.
func (t *translator) scalar(x operand) *kir.Instr { return t.read(x).parts[0] }

// snapshot returns the value of x in a form that nothing can change.
func (t *translator) snapshot(pos token.Pos, x operand) operand {
	if x = t.read(x); x.mode == inMemory && x.hold < constant {
		return t.clone(pos, "copy", x)
	}
	return x
}

func (t *translator) clone(pos token.Pos, name string, x operand) operand {
	to := t.reserve(pos, name, x.typ)
	if sizeOf(x.typ) <= maxUnrolled*8 { // so that its first use is in no loop, which would keep it in memory
		t.access(kir.Instr{Op: kir.Zero}, to.parts[0])
	}
	t.write(pos, to, x)
	return to
}

// write assigns a value to a place.
func (t *translator) write(pos token.Pos, to, from operand) {
	t.at(pos)
	switch {
	case isEmpty(to.typ):
	case to.mode == isValue:
		refuse(pos, "this writes to the size of an image or a window: keep another size in a variable of its own")
	case to.mode == inVariables:
		for i, part := range t.read(from).parts {
			t.set(to.parts[i], part)
		}
	case refers(to.typ):
		t.storeReference(to, t.read(from))
	case isAggregate(to.typ):
		t.pairs(to, from, true, func(to, from operand) { t.write(pos, to, from) })
	default:
		t.access(kir.Instr{Op: kir.Store, Args: []*kir.Instr{to.parts[1], t.scalar(from)}}, to.parts[0])
	}
}

// maxUnrolled is the longest array that is copied or compared without a loop.
const maxUnrolled = 32

// pairs calls do for each element, field or part of two values of one type.
func (t *translator) pairs(x, y operand, blanks bool, do func(x, y operand)) {
	switch u := x.typ.Underlying().(type) {
	case *types.Basic:
		for _, part := range appendFields(nil, u, 0) {
			do(t.scalarAt(x, part), t.scalarAt(y, part))
		}
	case *types.Struct:
		for i := range u.NumFields() {
			if blanks || u.Field(i).Name() != "_" {
				do(t.field(x, i), t.field(y, i))
			}
		}
	case *types.Array:
		each := func(i *kir.Instr) { do(t.element(x, i), t.element(y, i)) }
		if sizeOf(u)/alignOf(u) > maxUnrolled {
			t.For(t.Int(0), t.Int(u.Len()), each)
			return
		}
		for i := range u.Len() {
			each(t.Int(i))
		}
	}
}

// part returns the place of type typ at some bytes past x.
func (t *translator) part(x operand, typ types.Type, offset int) operand {
	unit := alignOf(typ)
	index := t.OpInt(kir.Add, t.OpInt(kir.Mul, x.parts[1], int64(alignOf(x.typ)/unit)), int64(offset/unit))
	return operand{typ: typ, mode: inMemory, parts: []*kir.Instr{x.parts[0], index}, hold: min(x.hold, constant)}
}

// field returns a field of a struct.
func (t *translator) field(x operand, i int) operand {
	s := x.typ.Underlying().(*types.Struct)
	place := t.part(x, s.Field(i).Type(), int(offsetsOf(s)[i]))
	place.field = s.Field(i).Name()
	return place
}

// element returns an element of an array, or of a slice that has been read. It
// checks nothing.
func (t *translator) element(x operand, i *kir.Instr) operand {
	elem := elementOf(x.typ)
	index := t.Op(kir.Add, x.parts[1], t.OpInt(kir.Mul, i, int64(sizeOf(elem)/alignOf(elem))))
	return operand{typ: elem, mode: inMemory, parts: []*kir.Instr{x.parts[0], index}, hold: min(x.hold, constant), field: x.field}
}

// length returns that of an array, or of a slice that has been read.
func (t *translator) length(x operand) *kir.Instr {
	if array, ok := x.typ.Underlying().(*types.Array); ok {
		return t.Int(array.Len())
	}
	return x.parts[2]
}

// scalarAt returns the place of one of the scalars that x is made of.
func (t *translator) scalarAt(x operand, f kir.Field) operand {
	return t.part(x, goTypes[f.Type], f.Offset)
}

var goTypes = func() map[kir.Type]types.Type {
	m := make(map[kir.Type]types.Type)
	for kind, t := range scalars {
		m[t] = types.Typ[kind] // of two that share a layout, either will do
	}
	return m
}()

// assemble returns the value that is made of some scalars.
func (t *translator) assemble(pos token.Pos, typ types.Type, scalars []*kir.Instr) operand {
	if !isAggregate(typ) {
		return direct(typ, scalars...)
	}
	x := t.allocate(pos, "value", typ)
	for i, f := range appendFields(nil, typ, 0) {
		t.write(pos, t.scalarAt(x, f), direct(goTypes[f.Type], scalars[i]))
	}
	return x
}

// disassemble returns the scalars that a value is made of.
func (t *translator) disassemble(x operand) (scalars []*kir.Instr) {
	if !isAggregate(x.typ) {
		return t.read(x).parts
	}
	for _, f := range appendFields(nil, x.typ, 0) {
		scalars = append(scalars, t.scalar(t.scalarAt(x, f)))
	}
	return scalars
}

// zero returns the zero value of a type. That of a reference leads to no memory.
func (t *translator) zero(pos token.Pos, name string, typ types.Type) operand {
	switch checkType(pos, typ); {
	case isAggregate(typ):
		return t.allocate(pos, name, typ)
	case refers(typ):
		return direct(typ, append([]*kir.Instr{t.Int(-1)}, slices.Repeat([]*kir.Instr{t.Int(0)}, referenceParts(typ)-1)...)...)
	case isEmpty(typ):
		return direct(typ)
	}
	return direct(typ, t.Const(scalarOf(typ), 0))
}
