package translate

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/kir"
)

// checkType refuses a type that no variable of a kernel can have.
func checkType(pos token.Pos, t types.Type) {
	if !isEmpty(t) {
		checkStorable(pos, t)
	}
}

// checkPlain refuses a type that cannot pass between the host and a device.
func checkPlain(pos token.Pos, t types.Type) {
	if r := find(t, refers); r != nil {
		unsupported(pos, fmt.Sprintf("a %s inside a buffer or an argument", source.Describe(r)),
			"pass each buffer as a parameter of its own, and put them together in the kernel")
	}
	checkStorable(pos, t)
}

// checkStorable refuses a type that a variable's memory cannot hold. It is reached from
// the outer types, which are already being checked.
func checkStorable(pos token.Pos, t types.Type, outer ...types.Type) {
	if scalarOf(t) != kir.Void || slices.ContainsFunc(outer, func(o types.Type) bool { return types.Identical(o, t) }) {
		return
	}
	switch role, elem := source.RoleOf(t); role.Kind {
	case source.Image, source.Window:
		checkStorable(pos, elem, append(outer, t)...)
		return
	case source.Printer, source.Reducer:
		return
	}
	switch u := t.Underlying().(type) {
	case *types.Array, *types.Slice, *types.Pointer:
		checkStorable(pos, elementOf(u), append(outer, t)...)
	case *types.Struct:
		for field := range u.Fields() {
			checkStorable(pos, field.Type(), append(outer, t)...)
		}
	default:
		if !isComplex(t) {
			unsupported(pos, "type "+source.Describe(t), alternative(t))
		}
	}
	switch size := sizeOf(t); {
	case size == 0:
		unsupported(pos, fmt.Sprintf("type %s, which has no size,", source.Describe(t)), "leave it out")
	case size < 0 || size > maxMemory:
		unsupported(pos, fmt.Sprintf("type %s, of more than %d MiB,", source.Describe(t), maxMemory>>20), "use a buffer")
	}
}

// checkZero refuses a type whose zero value could not be used. An empty slice fails the
// check of any index, but nothing checks a pointer.
func checkZero(pos token.Pos, t types.Type, instead string) {
	if r := find(t, func(t types.Type) bool { return referenceParts(t) == 1 || referenceParts(t) == 2 }); r != nil {
		unsupported(pos, "the zero "+source.Describe(r), instead)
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
		if u.Info()&types.IsString != 0 {
			return "use an array of bytes; only constant strings can be printed"
		}
	}
	return "use numbers, bools, and arrays and structs of them"
}
