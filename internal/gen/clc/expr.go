package clc

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/gen/source"
)

// exprs translates a list, which may be one call with several results.
func (f *function) exprs(list []ast.Expr) (values []value) {
	for _, e := range list {
		if _, several := f.info.TypeOf(e).(*types.Tuple); several {
			call, ok := ast.Unparen(e).(*ast.CallExpr)
			if !ok {
				unsupported(e.Pos(), "a map, channel or interface", "use arrays, buffers and concrete types")
			}
			return f.call(call)
		}
		values = append(values, f.expr(e))
	}
	return values
}

func (f *function) expr(e ast.Expr) value {
	if k := f.info.Types[e].Value; k != nil {
		return f.constant(e.Pos(), f.typeOf(e), k)
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return f.expr(e.X)
	case *ast.Ident:
		return f.ident(e)
	case *ast.SelectorExpr:
		return f.selector(e)
	case *ast.IndexExpr:
		return f.index(e)
	case *ast.SliceExpr:
		return f.slice(e)
	case *ast.StarExpr:
		return f.indirect(e.Pos(), f.expr(e.X))
	case *ast.UnaryExpr:
		return f.unary(e)
	case *ast.BinaryExpr:
		return f.binary(e)
	case *ast.CallExpr:
		return f.call(e)[0]
	case *ast.CompositeLit:
		return f.composite(e)
	case *ast.TypeAssertExpr:
		unsupported(e.Pos(), "a type assertion", "use concrete types")
	}
	unsupported(e.Pos(), "a function value", "declare the function at package level, and call it by name")
	return value{}
}

func (f *function) ident(e *ast.Ident) value {
	switch obj := f.info.Uses[e].(type) {
	case *types.Var:
		v, ok := f.vars[obj]
		if !ok {
			unsupported(e.Pos(), "package-level variable "+e.Name, "pass it as a parameter, or make it a constant or a local variable")
		}
		if f.phases != nil {
			f.mention(e.Pos(), v)
		}
		return v
	case *types.Nil:
		unsupported(e.Pos(), "nil", "use an empty slice, and test its length")
	}
	unsupported(e.Pos(), "a function value", "call "+e.Name+" by name")
	return value{}
}

func (f *function) selector(e *ast.SelectorExpr) value {
	s := f.info.Selections[e]
	if s == nil || s.Kind() != types.FieldVal {
		return f.ident(e.Sel)
	}
	x := f.expr(e.X)
	if kindOf(x.typ) != source.Image {
		return f.fields(e.Pos(), x, s.Index())
	}
	if e.Sel.Name != "Width" && e.Sel.Name != "Height" {
		unsupported(e.Sel.Pos(), "an image's "+e.Sel.Name, "use At and Set")
	}
	size := computed(intType, "%s.%s", x.c, strings.ToLower(e.Sel.Name))
	size.home.readOnly = "the size of an image"
	return size
}

// fields selects a field, through any embedded structs.
func (f *function) fields(pos token.Pos, x value, path []int) value {
	for _, i := range path {
		x = f.implicit(pos, x)
		s := x.typ.Underlying().(*types.Struct)
		x.c, x.typ = x.c+"."+fieldName(s, i), s.Field(i).Type()
	}
	return x
}

// implicit follows x if it is a pointer.
func (f *function) implicit(pos token.Pos, x value) value {
	if _, ok := x.typ.Underlying().(*types.Pointer); ok {
		return f.indirect(pos, x)
	}
	return x
}

func (f *function) indirect(pos token.Pos, p value) value {
	if kindOf(p.typ) == source.Reducer {
		unsupported(pos, "looking inside a reducer", "call its methods")
	}
	p = f.pin(pos, p)
	return f.referent(pos, p, p.typ.Underlying().(*types.Pointer).Elem(), "(*"+p.c+")")
}

// referent returns c as a place of type t in the memory that x refers to.
func (f *function) referent(pos token.Pos, x value, t types.Type, c string) value {
	if x.to.space != private && x.to.readOnly == "" {
		f.note(pos, readsShared)
	}
	return value{c: c, typ: t, home: x.to, owner: x.owner}
}

func (f *function) address(pos token.Pos, x value) value {
	if x.home.space == "" {
		unsupported(pos, "this use of &", "put the value in a variable, and take the address of that")
	}
	f.plain(pos, x.typ)
	if f.phases != nil {
		f.mention(pos, x)
	}
	f.touch(pos, x)
	return value{c: "(&" + x.c + ")", typ: types.NewPointer(x.typ), to: x.home, owner: x.owner}
}

func (f *function) index(e *ast.IndexExpr) value {
	if v, ok := f.ownElement(e); ok {
		return v
	}
	x := f.implicit(e.Pos(), f.expr(e.X))
	if refers(x.typ) {
		x = f.pin(e.Pos(), x)
	}
	i := f.pin(e.Pos(), f.expr(e.Index))
	if !f.inRange(e, x, i) {
		f.check(trapIndex, "(ulong)%s >= (ulong)%s", i.c, f.length(x).c)
	}
	return f.element(e.Pos(), x, bare(i.c))
}

// inRange reports whether index i of x is known to need no check.
func (f *function) inRange(e *ast.IndexExpr, x, i value) bool {
	if array, ok := x.typ.Underlying().(*types.Array); ok {
		limit := max(i.limit, f.itemLimit(e.Index))
		if i.known != nil { // but not always to the compiler, as in a[T(5)]
			n, exact := constant.Int64Val(i.known)
			return exact && 0 <= n && n < array.Len()
		}
		return 0 < limit && limit <= array.Len()
	}
	return slices.ContainsFunc(f.proven, func(a source.Access) bool { return a.Expr == e })
}

// element returns an element of an array or slice, unchecked.
func (f *function) element(pos token.Pos, x value, index string) value {
	if array, ok := x.typ.Underlying().(*types.Array); ok {
		x.c, x.typ, x.fixed = fmt.Sprintf("%s.a[%s]", x.c, index), array.Elem(), false
		return x
	}
	return f.referent(pos, x, x.typ.Underlying().(*types.Slice).Elem(), fmt.Sprintf("%s.p[%s]", x.c, index))
}

// length returns that of an array or slice.
func (f *function) length(x value) value {
	if array, ok := x.typ.Underlying().(*types.Array); ok {
		return f.constant(token.NoPos, intType, constant.MakeInt64(array.Len()))
	}
	return value{c: x.c + ".len", typ: intType, fixed: x.fixed}
}

func (f *function) slice(e *ast.SliceExpr) value {
	x := f.implicit(e.Pos(), f.expr(e.X))
	var first, capacity string
	if refers(x.typ) {
		x = f.pin(e.Pos(), x)
		first, capacity = x.c+".p", x.c+".cap"
	} else {
		x.to = f.address(e.Pos(), x).to
		first, capacity = x.c+".a", f.length(x).c
	}
	bounds := []string{"0", f.length(x).c, capacity, capacity}
	for i, bound := range []ast.Expr{e.Low, e.High, e.Max} {
		if bound != nil {
			bounds[i] = f.pin(bound.Pos(), f.expr(bound)).c
		}
	}
	var faults []string
	for i, bound := range bounds[:3] {
		if bound != "0" && bound != bounds[i+1] && (i != 1 || e.High != nil) {
			faults = append(faults, fmt.Sprintf("(ulong)%s > (ulong)%s", bound, bounds[i+1]))
		}
	}
	if faults != nil {
		f.check(trapIndex, "%s", strings.Join(faults, " || "))
	}
	v := value{typ: f.typeOf(e), to: x.to, owner: x.owner}
	v.c = fmt.Sprintf("((%s){%s + %s, %s - %[3]s, %[5]s - %[3]s})", f.typeOfValue(e.Pos(), v), first, bounds[0], bounds[1], bounds[2])
	return v
}

func (f *function) composite(e *ast.CompositeLit) value {
	t := f.typeOf(e)
	if refers(t) {
		unsupported(e.Pos(), "a literal of type "+source.Describe(t), "write an array, such as [...]int{1, 2, 3}")
	}
	if len(e.Elts) == 0 {
		return f.zero(e.Pos(), t, memory{})
	}
	s, isStruct := t.Underlying().(*types.Struct)
	var parts []string
	varies := false
	for _, elt := range e.Elts {
		designator := ""
		if pair, ok := elt.(*ast.KeyValueExpr); ok {
			if elt = pair.Value; isStruct {
				designator = "." + ascii(pair.Key.(*ast.Ident).Name) + "_ = "
			} else {
				designator = fmt.Sprintf("[%s] = ", constant.ToInt(f.info.Types[pair.Key].Value))
			}
		}
		part := f.expr(elt)
		parts, varies = append(parts, designator+bare(part.c)), varies || part.root != nil
	}
	format := "((%s){%s})"
	if s == nil {
		format = "((%s){{%s}})"
	}
	v := computed(t, format, f.plain(e.Pos(), t), strings.Join(parts, ", "))
	if !varies && holdsArray(t) {
		// NVIDIA's compiler loses the address of a constant literal that is indexed at
		// run time. It keeps that of a variable.
		return f.temp(e.Pos(), v)
	}
	return v
}

func holdsArray(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Array:
		return true
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(v *types.Var) bool { return holdsArray(v.Type()) })
	}
	return false
}
