package translate

import (
	"go/types"
	"strings"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/stale"
)

var (
	scalars = map[types.BasicKind]kir.Type{
		types.Bool: kir.Bool, types.Float32: kir.F32, types.Float64: kir.F64,
		types.Int8: kir.I8, types.Int16: kir.I16, types.Int32: kir.I32, types.Int64: kir.I64, types.Int: kir.I64,
		types.Uint8: kir.U8, types.Uint16: kir.U16, types.Uint32: kir.U32, types.Uint64: kir.U64,
		types.Uint: kir.U64, types.Uintptr: kir.U64,
	}
	// The types of sync/atomic are plain integers in the IR.
	atomicTypes = map[string]kir.Type{
		"sync/atomic.Int32": kir.I32, "sync/atomic.Uint32": kir.U32, "sync/atomic.Int64": kir.I64, "sync/atomic.Uint64": kir.U64,
	}

	intType = types.Typ[types.Int]
	sizes   = types.SizesFor("gc", "amd64") // and every other 64-bit target
)

// scalarOf returns the type of a real number or a bool, and Void for any other.
func scalarOf(t types.Type) kir.Type {
	if basic, ok := types.Default(t).Underlying().(*types.Basic); ok {
		return scalars[basic.Kind()]
	}
	if named, ok := types.Unalias(t).(*types.Named); ok {
		return atomicTypes[source.Name(named.Obj())]
	}
	return kir.Void
}

// kindOf returns what a type means to a kernel.
func kindOf(t types.Type) source.Kind {
	role, _ := source.RoleOf(t)
	return role.Kind
}

// referenceParts returns how many integers stand for a value that leads to other
// memory, or zero for any other. The first is the memory's number. After it a
// pointer has an index; a slice an index, a length and a capacity; and an image or a
// window an index and its dimensions.
func referenceParts(t types.Type) int {
	switch kindOf(t) {
	case source.Printer, source.Reducer:
		return 1
	case source.Image, source.Window:
		return 2 + kir.Window.Dimensions()
	}
	switch t.Underlying().(type) {
	case *types.Pointer:
		return 2
	case *types.Slice:
		return 4
	}
	return 0
}

// isShaped reports whether t is an image or a window.
func isShaped(t types.Type) bool { return kindOf(t) == source.Image || kindOf(t) == source.Window }

func refers(t types.Type) bool { return referenceParts(t) > 0 }

// isEmpty reports whether t is a struct without fields, as a reducer's operator is.
func isEmpty(t types.Type) bool {
	s, ok := t.Underlying().(*types.Struct)
	return ok && s.NumFields() == 0
}

// isAggregate reports whether the values of a supported type lie in memory.
func isAggregate(t types.Type) bool { return scalarOf(t) == kir.Void && !refers(t) && !isEmpty(t) }

// find returns the first part of a type that passes a test, or nil. It looks at
// elements and fields, and not at what references lead to.
func find(t types.Type, test func(types.Type) bool) types.Type {
	switch {
	case test(t):
		return t
	case !isAggregate(t):
		return nil
	}
	switch u := t.Underlying().(type) {
	case *types.Array:
		return find(u.Elem(), test)
	case *types.Struct:
		for field := range u.Fields() {
			if found := find(field.Type(), test); found != nil {
				return found
			}
		}
	}
	return nil
}

func holdsReferences(t types.Type) bool { return find(t, refers) != nil }

// elementOf returns the type that an array holds, or that a slice or a pointer leads to.
func elementOf(t types.Type) types.Type {
	return t.Underlying().(interface{ Elem() types.Type }).Elem()
}

// stored returns a type that is laid out as t is in a kernel's memory, where a
// reference is its integers.
func stored(t types.Type) types.Type {
	switch {
	case refers(t):
		return types.NewArray(intType, int64(referenceParts(t)))
	case !holdsReferences(t):
		return t
	}
	if array, ok := t.Underlying().(*types.Array); ok {
		return types.NewArray(stored(array.Elem()), array.Len())
	}
	return types.NewStruct(storedFields(t.Underlying().(*types.Struct)), nil)
}

func storedFields(s *types.Struct) (fields []*types.Var) {
	for v := range s.Fields() {
		fields = append(fields, types.NewField(v.Pos(), v.Pkg(), v.Name(), stored(v.Type()), false))
	}
	return fields
}

func sizeOf(t types.Type) int  { return int(sizes.Sizeof(stored(t))) }
func alignOf(t types.Type) int { return int(sizes.Alignof(stored(t))) }

// offsetsOf returns the offset of each field of a struct.
func offsetsOf(s *types.Struct) []int64 { return sizes.Offsetsof(storedFields(s)) }

// layoutOf returns what [stale.Layout] will for a plain type.
func layoutOf(t types.Type) string {
	switch u := t.Underlying().(type) {
	case *types.Basic:
		return types.Typ[u.Kind()].Name()
	case *types.Array:
		return stale.ArrayLayout(u.Len(), layoutOf(u.Elem()))
	}
	if scalarOf(t) != kir.Void { // it is from sync/atomic
		return strings.ToLower(types.Unalias(t).(*types.Named).Obj().Name())
	}
	var fields []string
	for f := range t.Underlying().(*types.Struct).Fields() {
		fields = append(fields, f.Name(), layoutOf(f.Type()))
	}
	return stale.StructLayout(fields)
}

// appendFields appends the scalars that a value at some offset is made of.
func appendFields(list []kir.Field, t types.Type, offset int) []kir.Field {
	if s := scalarOf(t); s != kir.Void {
		return append(list, kir.Field{Type: s, Offset: offset})
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		part := componentOf(t)
		return append(list, kir.Field{Type: part, Offset: offset}, kir.Field{Type: part, Offset: offset + part.Size()})
	case *types.Array:
		for i := range int(t.Len()) {
			list = appendFields(list, t.Elem(), offset+i*sizeOf(t.Elem()))
		}
	case *types.Struct:
		for i, at := range offsetsOf(t) {
			list = appendFields(list, t.Field(i).Type(), offset+int(at))
		}
	}
	return list
}
