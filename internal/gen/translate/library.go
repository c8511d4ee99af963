package translate

import (
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/kir"
)

// Library translates package kmath, which is the one that src was loaded for, into
// the functions that [kir.Library] serves.
func Library(src *source.Program) (_ []*kir.Func, fault *source.Error) {
	defer func() { fault = refusal(recover()) }()
	pkg, done := src.Files[0].Pkg.Types, make(map[string]*kir.Func)
	u := newUnit(src, pkg, make(map[*types.Var]int))
	u.outline = func(fn *source.Func, typeArgs []types.Type) *kir.Func {
		name := fn.Obj.Name()
		for _, t := range typeArgs {
			name += "." + scalarOf(t).String()
		}
		if done[name] == nil {
			done[name] = u.function(name, func(t *translator) []*kir.Instr { return t.libraryFunction(fn, typeArgs) })
			done[name].Outline = outlined(fn)
		}
		return done[name]
	}
	u.library = func(name string, t kir.Type) *kir.Func {
		return u.outline(src.Func(pkg.Scope().Lookup(name).(*types.Func)), []types.Type{goTypes[t]})
	}
	for _, name := range pkg.Scope().Names() {
		_, isFunc := pkg.Scope().Lookup(name).(*types.Func)
		if _, isIntrinsic := intrinsics[name]; isFunc && ast.IsExported(name) && !isIntrinsic {
			u.library(name, kir.F32)
			u.library(name, kir.F64)
		}
	}
	list := slices.SortedFunc(maps.Values(done), func(a, b *kir.Func) int { return strings.Compare(a.Name, b.Name) })
	for _, f := range list {
		for in := range kir.Walk(f.Body) {
			if in.Op.Checks() || in.Op == kir.Store && !f.Outline || in.Type == kir.F64 && strings.HasSuffix(f.Name, ".f32") {
				refuse(u.places[in.Pos], "%s must not fail, change an array, or use more than its own precision", f.Name)
			}
		}
	}
	return list, nil
}

func (t *translator) libraryFunction(fn *source.Func, typeArgs []types.Type) (results []*kir.Instr) {
	binding := bind(fn.Obj.Signature().TypeParams(), typeArgs)
	var args []operand
	for v := range fn.Obj.Signature().Params().Variables() {
		typ := binding.apply(v.Type())
		args = append(args, direct(typ, t.Param(scalarOf(typ), kir.Whole(scalarOf(typ)))))
	}
	for _, result := range t.inline(fn.Decl.Pos(), fn, typeArgs, args) {
		results = append(results, t.scalar(result))
	}
	return results
}

// outlined reports whether a function of the library is to be called, not inlined.
func outlined(fn *source.Func) bool {
	return fn.Decl.Doc != nil && slices.ContainsFunc(fn.Decl.Doc.List, func(c *ast.Comment) bool { return c.Text == "//go:noinline" })
}
