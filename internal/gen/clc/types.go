package clc

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"strings"

	"github.com/sluice/sluice/internal/gen/source"
)

// A scalar is a type of C's own.
type scalar struct {
	name          string
	bits          int
	signed, float bool
}

var (
	long    = scalar{name: "long", bits: 64, signed: true}
	ulong   = scalar{name: "ulong", bits: 64}
	float   = scalar{name: "float", bits: 32, float: true}
	double  = scalar{name: "double", bits: 64, float: true}
	scalars = map[types.BasicKind]scalar{
		types.Bool: {name: "uchar", bits: 8},
		types.Int8: {name: "char", bits: 8, signed: true}, types.Uint8: {name: "uchar", bits: 8},
		types.Int16: {name: "short", bits: 16, signed: true}, types.Uint16: {name: "ushort", bits: 16},
		types.Int32: {name: "int", bits: 32, signed: true}, types.Uint32: {name: "uint", bits: 32},
		types.Int64: long, types.Int: long, types.Uint64: ulong, types.Uint: ulong, types.Uintptr: ulong,
		types.Float32: float, types.Float64: double,
	}

	intType     = types.Typ[types.Int]
	boolType    = types.Typ[types.Bool]
	float32Type = types.Typ[types.Float32]
	float64Type = types.Typ[types.Float64]
)

// atomics holds the types of sync/atomic, which are plain integers in C.
var atomics = map[string]types.BasicKind{
	"sync/atomic.Int32": types.Int32, "sync/atomic.Uint32": types.Uint32,
	"sync/atomic.Int64": types.Int64, "sync/atomic.Uint64": types.Uint64,
}

// scalarOf returns the scalar for t, which has no name if t is not one.
func scalarOf(t types.Type) scalar {
	if basic, ok := types.Default(t).Underlying().(*types.Basic); ok {
		return scalars[basic.Kind()]
	}
	if named, ok := types.Unalias(t).(*types.Named); ok {
		return scalars[atomics[source.Name(named.Obj())]]
	}
	return scalar{}
}

// wide returns the unsigned type in which C computes with s without overflow.
func (s scalar) wide() string {
	if s.bits == 64 {
		return "ulong"
	}
	return "uint"
}

// A space is one of C's address spaces, or the name of a reducer.
type space string

const (
	private space = "private"
	local   space = "local"
	global  space = "global"
)

// memory is what is known of some place where values lie.
type memory struct {
	space    space  // empty if it is not known yet
	readOnly string // names what must not be changed, if the place is part of that
}

// kindOf returns what a type means to a kernel.
func kindOf(t types.Type) source.Kind {
	role, _ := source.RoleOf(t)
	return role.Kind
}

// refers reports whether a value of type t leads to other memory.
func refers(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Slice, *types.Pointer:
		return true
	}
	return kindOf(t) == source.Image
}

// ctype returns the C type for a variable of type t that refers to some memory.
func (p *Program) ctype(pos token.Pos, t types.Type, to memory) string {
	in := cmp.Or(to.space, global)
	switch role, elem := source.RoleOf(t); role.Kind {
	case source.Image:
		return p.holding(pos, elem, "%s_image", "global %s *p; long width, height, pitch;")
	case source.Printer:
		return "sluice_stream"
	case source.Reducer:
		return string(to.space) + "_reducer *"
	}
	switch t := t.Underlying().(type) {
	case *types.Struct:
		if t.NumFields() == 0 {
			return "uchar" // such as the receiver of a reducer's operator
		}
	case *types.Pointer:
		return fmt.Sprintf("%s %s *", in, p.plain(pos, t.Elem()))
	case *types.Slice:
		return p.holding(pos, t.Elem(), string(in)+"_%s_slice", string(in)+" %s *p; long len, cap;")
	}
	return p.plain(pos, t)
}

// plain returns the C type for a type with no pointers. Both languages align
// each scalar to its size, so the layouts agree.
func (p *Program) plain(pos token.Pos, t types.Type) string {
	if s := scalarOf(t); s.name != "" {
		if s == double {
			p.current.needs |= fp64
		}
		return s.name
	}
	if refers(t) || kindOf(t) == source.Printer {
		unsupported(pos, fmt.Sprintf("a %s inside another type", source.Describe(t)), "keep it in a variable or parameter of its own")
	}
	switch u := t.Underlying().(type) {
	case *types.Array:
		if u.Len() > 0 {
			return p.holding(pos, u.Elem(), fmt.Sprintf("%%s_x%d", u.Len()), fmt.Sprintf("%%s a[%d];", u.Len()))
		}
	case *types.Struct:
		if u.NumFields() > 0 {
			return p.structure(pos, t, u)
		}
	default:
		unsupported(pos, "type "+source.Describe(t), alternative(t))
	}
	unsupported(pos, fmt.Sprintf("type %s, which has no size,", source.Describe(t)), "leave it out")
	return ""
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

func (p *Program) structure(pos token.Pos, t types.Type, s *types.Struct) string {
	name := "anonymous"
	if named, ok := types.Unalias(t).(*types.Named); ok {
		name = ascii(named.Obj().Name())
	}
	return p.typedef(name+"_struct", func() string {
		var fields []string
		for i := range s.NumFields() {
			fields = append(fields, p.plain(pos, s.Field(i).Type())+" "+fieldName(s, i)+";")
		}
		return strings.Join(fields, " ")
	})
}

// typedef declares a struct. Those with the same members are one type, so that
// Go's conversions between them need no code.
func (p *Program) typedef(name string, members func() string) string {
	text := members()
	return p.declare(text, name, func(d *decl) string {
		members() // again, as dependencies of d
		return fmt.Sprintf("typedef struct { %s } %s;", text, d.name)
	}).name
}

// holding declares a struct whose members have one other type in them.
func (p *Program) holding(pos token.Pos, elem types.Type, name, members string) string {
	return p.typedef(fmt.Sprintf(name, p.plain(pos, elem)), func() string { return fmt.Sprintf(members, p.plain(pos, elem)) })
}

func fieldName(s *types.Struct, i int) string {
	if name := s.Field(i).Name(); name != "_" {
		return ascii(name) + "_"
	}
	return fmt.Sprint("blank", i)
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
