package translate

import (
	"encoding/binary"
	"fmt"
	"go/ast"
	"go/types"
	"math/bits"

	"github.com/sluice/sluice/internal/kir"
)

// maxTables is the most bytes in a kernel's tables. Every OpenCL device has twice
// as much constant memory.
const maxTables = 32 << 10

// global translates a package-level variable, which must be a table that never changes.
func (f *frame) global(e *ast.Ident, v *types.Var) operand {
	if isEmpty(v.Type()) { // as binary.LittleEndian is
		return direct(v.Type())
	}
	if x, ok := f.globals[v]; ok {
		return x
	}
	literal, info, fault := f.source.Table(e.Pos(), v)
	if fault != nil {
		panic(fault)
	}
	declaration, typ := &frame{translator: f.translator, info: info}, v.Type()
	if refers(typ) {
		length := 0
		for i := range declaration.elements(literal, typ) {
			length = max(length, i+1)
		}
		typ = types.NewArray(elementOf(typ), int64(length))
	}
	what := "package-level variable " + e.Name
	if holdsReferences(typ) {
		unsupported(e.Pos(), what+", which holds slices or pointers,", "make it an array of arrays, or of structs of numbers")
	}
	checkPlain(e.Pos(), typ)
	if !declaration.isConstant(literal, typ) {
		unsupported(e.Pos(), what+", whose elements are not all constants,", "compute them on the host, and pass them in a buffer")
	}
	table := declaration.table(e.Name, literal, typ)
	if table == nil {
		unsupported(e.Pos(), fmt.Sprintf("%s, with which the tables take more than %d KiB,", what, maxTables>>10), "pass it in a buffer")
	}
	x := f.inTable(typ, table)
	if refers(v.Type()) {
		x = direct(v.Type(), x.parts[0], x.parts[1], f.length(x), f.length(x))
	}
	f.globals[v] = x
	return x
}

// isGlobal reports whether a place is part of a package-level variable.
func (t *translator) isGlobal(x operand) bool {
	for _, global := range t.globals {
		if global.parts[0] == x.parts[0] {
			return true
		}
	}
	return false
}

func (t *translator) inTable(typ types.Type, table *kir.Memory) operand {
	return operand{typ: typ, mode: inMemory, parts: []*kir.Instr{t.number(table), t.Int(0)}, hold: constant}
}

// literalTable returns constant memory for a literal of constants of one type, or nil.
func (f *frame) literalTable(e *ast.CompositeLit, typ types.Type) *kir.Memory {
	if len(e.Elts) == 0 || onlyScalarOf(typ) == kir.Void || !f.isConstant(e, typ) {
		return nil
	}
	return f.table("table", e, typ)
}

func (f *frame) isConstant(e *ast.CompositeLit, typ types.Type) bool {
	for _, element := range f.leaves(e, typ, 0) {
		if f.info.Types[element].Value == nil {
			return false
		}
	}
	return true
}

// onlyScalarOf returns the type of all the scalars in a plain type, or Void if they differ.
func onlyScalarOf(t types.Type) kir.Type {
	of := func(t types.Type) kir.Type {
		if isComplex(t) {
			return componentOf(t)
		}
		return scalarOf(t)
	}
	first := of(find(t, func(t types.Type) bool { return of(t) != kir.Void }))
	if find(t, func(t types.Type) bool { return of(t) != kir.Void && of(t) != first }) != nil {
		return kir.Void
	}
	return first
}

// table returns constant memory for a literal of constants, or nil if there is no room. A table
// holds one type, so scalars of several are packed into words, which [loadPart] takes apart.
func (f *frame) table(name string, e *ast.CompositeLit, typ types.Type) *kir.Memory {
	size, word := sizeOf(typ), onlyScalarOf(typ)
	if word == kir.Void {
		word = kir.UnsignedOf(alignOf(typ))
	}
	if size > maxTables {
		return nil
	}
	bytes := make([]byte, size+8) // so that a whole uint64 can be read anywhere
	for offset, element := range f.leaves(e, typ, 0) {
		for _, in := range f.constants(f.typeOf(element), f.info.Types[element].Value) {
			offset += copy(bytes[offset:], binary.LittleEndian.AppendUint64(nil, in.Aux)[:in.Type.Size()])
		}
	}
	key, used := word.String()+":"+string(bytes), 0
	for _, m := range f.tables {
		used += m.Size
	}
	if f.tables[key] == nil && used+size <= maxTables {
		m := &kir.Memory{Name: f.fresh(name), Space: kir.Table, Size: size, Align: word.Size()}
		for at := 0; at < size; at += word.Size() {
			m.Data = append(m.Data, f.Const(word, binary.LittleEndian.Uint64(bytes[at:])))
		}
		f.tables[key] = m
	}
	return f.tables[key]
}

// loadPart reads a scalar from a table of words.
func loadPart(b *kir.Builder, t kir.Type, table *kir.Memory, index *kir.Instr) *kir.Instr {
	perWord := table.Align / t.Size()
	word := b.Load(table.Word(), table, b.OpInt(kir.Shr, index, int64(bits.TrailingZeros(uint(perWord)))))
	shift := b.OpInt(kir.Mul, b.OpInt(kir.And, index, int64(perWord-1)), int64(t.Bits()))
	part := b.Convert(t.Unsigned(), b.Op(kir.Shr, word, b.Convert(word.Type, shift)))
	switch {
	case t == kir.Bool:
		return b.OpInt(kir.Ne, part, 0)
	case t.IsFloat():
		return b.Emit(kir.Instr{Op: kir.Bitcast, Type: t, Args: []*kir.Instr{part}})
	}
	return b.Convert(t, part)
}
