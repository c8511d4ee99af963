package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
)

// Table returns the literal that initialises a package-level variable, and what the type checker
// knows of it. If anything could change the variable, it refuses the use at pos.
func (p *Program) Table(pos token.Pos, v *types.Var) (*ast.CompositeLit, *types.Info, *Error) {
	refuse := func(why, instead string) (*ast.CompositeLit, *types.Info, *Error) {
		return nil, nil, Errorf(pos, "package-level variable %s, %s, is not supported in a kernel: %s", v.Name(), why, instead)
	}
	d := p.files[p.Fset.File(v.Pos())]
	literal := literalOf(d.file, v)
	_, isSlice := v.Type().Underlying().(*types.Slice)
	switch {
	case literal == nil || !isTable(v.Type()):
		return refuse("which is not set to an array, slice or struct literal", "pass it as a parameter, or make it a constant")
	case slices.ContainsFunc(d.pkg.TypeErrors, func(e types.Error) bool { return literal.Pos() <= e.Pos && e.Pos < literal.End() }):
		return refuse("whose declaration has an error", "see what go vet says")
	case v.Exported() && v.Pkg().Name() != "main":
		return refuse("which any package could change", "do not export it, and give other packages a function that reads it")
	}
	w := watcher{p, make(map[*types.Var]bool)}
	if change := w.variable(d.pkg, v, isSlice); change.IsValid() {
		at := p.Fset.Position(change)
		at.Filename = filepath.Base(at.Filename)
		return refuse("which "+at.String()+" may change", "use a copy of it there, or pass it in a buffer")
	}
	return literal, d.pkg.TypesInfo, nil
}

func isTable(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Array, *types.Slice, *types.Struct:
		return true
	}
	return false
}

// literalOf returns the composite literal that a file gives a package-level variable, or nil.
func literalOf(file *ast.File, v *types.Var) *ast.CompositeLit {
	if file == nil {
		return nil
	}
	spec := around(around(file.Decls, v.Pos()).(*ast.GenDecl).Specs, v.Pos()).(*ast.ValueSpec)
	if len(spec.Values) != len(spec.Names) {
		return nil
	}
	i := slices.IndexFunc(spec.Names, func(id *ast.Ident) bool { return id.Pos() == v.Pos() })
	literal, _ := ast.Unparen(spec.Values[i]).(*ast.CompositeLit)
	return literal
}
