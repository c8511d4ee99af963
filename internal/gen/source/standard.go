package source

import (
	"go/ast"
	"go/parser"
	"go/types"
	"slices"

	"golang.org/x/tools/go/packages"
)

// portable lists the functions and methods of the standard library whose own Go is in the
// language of kernels, and is translated as a user's helper is.
var portable = map[string][]string{
	"encoding/binary": {"Uint16", "Uint32", "Uint64", "PutUint16", "PutUint32", "PutUint64"},
	"math/bits":       {"Add", "Add32", "Add64", "Sub", "Sub32", "Sub64", "Mul", "Mul32"},
	"math/cmplx":      {"Abs", "Conj", "Exp", "Inf", "IsInf", "IsNaN", "Log", "NaN", "Phase", "Polar", "Rect", "Sqrt"},
}

// IsPortable reports whether a function is one of the standard library's that [Program.Callee] gives.
func IsPortable(fn *types.Func) bool {
	return fn.Pkg() != nil && slices.Contains(portable[fn.Pkg().Path()], fn.Name())
}

// IsStandard reports whether the function is from the standard library.
func (f *Func) IsStandard() bool { return portable[f.Obj.Pkg().Path()] != nil }

// Callee is like [Program.Func], but also gives the standard library's portable functions.
func (p *Program) Callee(obj *types.Func) *Func {
	if p.Func(obj) == nil && IsPortable(obj) {
		p.reload(p.files[p.Fset.File(obj.Pos())].pkg)
	}
	return p.Func(obj)
}

// reload reads a package of the standard library again, with the bodies that [Load] leaves out.
// Its portable functions then stand for the ones that other packages name.
func (p *Program) reload(old *packages.Package) {
	pkg := &packages.Package{PkgPath: old.PkgPath, TypesInfo: &types.Info{
		Types: make(map[ast.Expr]types.TypeAndValue), Defs: make(map[*ast.Ident]types.Object),
		Uses: make(map[*ast.Ident]types.Object), Selections: make(map[*ast.SelectorExpr]*types.Selection),
	}}
	for _, name := range old.CompiledGoFiles {
		file, err := parser.ParseFile(p.Fset, name, nil, parser.SkipObjectResolution)
		if err != nil {
			return // it has changed since it was loaded, and calls of it are refused
		}
		pkg.Syntax = append(pkg.Syntax, file)
	}
	config := types.Config{Importer: importsOf{old}, Error: func(err error) {
		pkg.TypeErrors = append(pkg.TypeErrors, err.(types.Error)) //nolint:errorlint // the checker wraps none
	}}
	pkg.Types, _ = config.Check(old.PkgPath, p.Fset, pkg.Syntax, pkg.TypesInfo) // Func.Check reports its errors
	p.index(pkg)

	byName := make(map[string]*Func)
	for _, obj := range pkg.TypesInfo.Defs {
		if fn, ok := obj.(*types.Func); ok && IsPortable(fn) {
			byName[fn.FullName()] = p.Func(fn)
		}
	}
	for _, obj := range old.TypesInfo.Defs {
		if fn, ok := obj.(*types.Func); ok && byName[fn.FullName()] != nil {
			p.funcs[fn] = byName[fn.FullName()]
		}
	}
}

// importsOf is a types.Importer of what a package has already imported.
type importsOf struct{ *packages.Package }

func (p importsOf) Import(path string) (*types.Package, error) { return p.Imports[path].Types, nil }
