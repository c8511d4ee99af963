package source

import (
	"go/ast"
	"go/token"
	"go/types"
)

// A Use is a set of things that a function does to a variable.
type Use uint8

// The uses. Doing one to a field or to an array's element counts.
const (
	Mentioned Use = 1 << iota
	Assigned
	Addressed

	Changed = Assigned | Addressed
)

// Uses returns what the function's body does to each variable.
func (f *Func) Uses() map[types.Object]Use {
	info, uses := f.Info(), make(map[types.Object]Use)
	mark := func(use Use, list ...ast.Expr) {
		for _, e := range list {
			if obj := info.Uses[holder(info, e)]; obj != nil {
				uses[obj] |= use
			}
		}
	}
	for node := range ast.Preorder(f.Decl.Body) {
		switch n := node.(type) {
		case *ast.Ident:
			mark(Mentioned, n)
		case *ast.AssignStmt:
			mark(Assigned, n.Lhs...)
		case *ast.IncDecStmt:
			mark(Assigned, n.X)
		case *ast.RangeStmt:
			mark(Assigned, n.Key, n.Value)
		case *ast.UnaryExpr:
			if n.Op == token.AND {
				mark(Addressed, n.X)
			}
		case *ast.SliceExpr:
			if !isSlice(info, n.X) {
				mark(Addressed, n.X)
			}
		case *ast.SelectorExpr:
			if takesPointer(info.Selections[n]) {
				mark(Addressed, n.X)
			}
		}
	}
	return uses
}

// holder returns the variable that e is part of, or nil.
func holder(info *types.Info, e ast.Expr) *ast.Ident {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return e
	case *ast.SelectorExpr:
		return holder(info, e.X)
	case *ast.IndexExpr:
		if !isSlice(info, e.X) {
			return holder(info, e.X)
		}
	}
	return nil
}

func isSlice(info *types.Info, e ast.Expr) bool {
	_, ok := info.TypeOf(e).Underlying().(*types.Slice)
	return ok
}

func takesPointer(s *types.Selection) bool {
	if s == nil || s.Kind() != types.MethodVal {
		return false
	}
	_, ok := s.Obj().(*types.Func).Signature().Recv().Type().(*types.Pointer)
	return ok
}
