package translate

import (
	"fmt"
	"go/token"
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

// scalarOf returns the type of a number or a bool, and Void for any other.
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
// pointer has an index; a slice an index, a length and a capacity; and an image a
// width, a height and a pitch.
func referenceParts(t types.Type) int {
	switch kindOf(t) {
	case source.Printer, source.Reducer:
		return 1
	case source.Image:
		return 4
	}
	switch t.Underlying().(type) {
	case *types.Pointer:
		return 2
	case *types.Slice:
		return 4
	}
	return 0
}

func refers(t types.Type) bool { return referenceParts(t) > 0 }

// isEmpty reports whether t is a struct without fields, as a reducer's operator is.
func isEmpty(t types.Type) bool {
	s, ok := t.Underlying().(*types.Struct)
	return ok && s.NumFields() == 0
}

// isAggregate reports whether the values of a supported type lie in memory.
func isAggregate(t types.Type) bool { return scalarOf(t) == kir.Void && !refers(t) && !isEmpty(t) }

// checkType refuses a type that no variable of a kernel can have.
func checkType(pos token.Pos, t types.Type) {
	if role, _ := source.RoleOf(t); role.Kind == source.Image || referenceParts(t) == 1 || isEmpty(t) {
		return
	}
	if holder, ok := t.Underlying().(interface{ Elem() types.Type }); ok && refers(t) {
		t = holder.Elem()
	}
	checkPlain(pos, t)
}

// checkPlain refuses a type that memory cannot hold.
func checkPlain(pos token.Pos, t types.Type) {
	if scalarOf(t) != kir.Void {
		return
	}
	if refers(t) {
		unsupported(pos, fmt.Sprintf("a %s inside another type", source.Describe(t)), "keep it in a variable or parameter of its own")
	}
	switch u := t.Underlying().(type) {
	case *types.Array:
		checkPlain(pos, u.Elem())
	case *types.Struct:
		for field := range u.Fields() {
			checkPlain(pos, field.Type())
		}
	default:
		unsupported(pos, "type "+source.Describe(t), alternative(t))
	}
	switch size := sizes.Sizeof(t); {
	case size == 0:
		unsupported(pos, fmt.Sprintf("type %s, which has no size,", source.Describe(t)), "leave it out")
	case size < 0 || size > maxMemory:
		unsupported(pos, fmt.Sprintf("type %s, of more than %d MiB,", source.Describe(t), maxMemory>>20), "use a buffer")
	}
}

func alternative(t types.Type) string {
	switch u := t.Underlying().(type) {
	case *types.Map:
		return "use an array, or a buffer"
	case *types.Signature:
		return "call a function that is declared at package level"
	case *types.Interface:
		return "use a concrete type, or a type parameter"
	case *types.Basic:
		if u.Info()&types.IsComplex != 0 {
			return "use a struct of two floats"
		}
		if u.Info()&types.IsString != 0 {
			return "use an array of bytes; only constant strings can be printed"
		}
	}
	return "use numbers, bools, and arrays and structs of them"
}

func sizeOf(t types.Type) int  { return int(sizes.Sizeof(t)) }
func alignOf(t types.Type) int { return int(sizes.Alignof(t)) }

// offsetsOf returns the offset of each field of a struct.
func offsetsOf(s *types.Struct) []int64 {
	fields := make([]*types.Var, s.NumFields())
	for i := range fields {
		fields[i] = s.Field(i)
	}
	return sizes.Offsetsof(fields)
}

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

// A binding gives type parameters their arguments.
type binding map[*types.TypeParam]types.Type

func bind(params *types.TypeParamList, args []types.Type) binding {
	b := make(binding)
	for i := range params.Len() {
		b[params.At(i)] = args[i]
	}
	return b
}

// apply returns t with arguments in the place of type parameters.
func (b binding) apply(t types.Type) types.Type {
	if len(b) == 0 {
		return t
	}
	switch t := types.Unalias(t).(type) {
	case *types.TypeParam:
		return b[t]
	case *types.Pointer:
		return types.NewPointer(b.apply(t.Elem()))
	case *types.Slice:
		return types.NewSlice(b.apply(t.Elem()))
	case *types.Array:
		return types.NewArray(b.apply(t.Elem()), t.Len())
	case *types.Struct:
		var fields []*types.Var
		for v := range t.Fields() {
			fields = append(fields, types.NewField(v.Pos(), v.Pkg(), v.Name(), b.apply(v.Type()), v.Embedded()))
		}
		return types.NewStruct(fields, nil)
	case *types.Named:
		if t.TypeArgs().Len() > 0 {
			instance, _ := types.Instantiate(nil, t.Origin(), b.applyAll(t.TypeArgs()), false) // fails only if it validates
			return instance
		}
	}
	return t
}

func (b binding) applyAll(list *types.TypeList) []types.Type {
	var applied []types.Type
	for t := range list.Types() {
		applied = append(applied, b.apply(t))
	}
	return applied
}
