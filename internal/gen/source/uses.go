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
	Assigned Use = 1 << iota
	Addressed

	Changed = Assigned | Addressed
)

// Uses returns what some code does to each variable.
func Uses(info *types.Info, code ast.Node) map[types.Object]Use {
	uses := make(map[types.Object]Use)
	mark := func(use Use, list ...ast.Expr) {
		for _, e := range list {
			if obj := info.Uses[holder(info, e)]; obj != nil {
				uses[obj] |= use
			}
		}
	}
	for node := range ast.Preorder(code) {
		switch n := node.(type) {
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
			if !leadsAway(info, n.X) {
				mark(Addressed, n.X)
			}
		case *ast.SelectorExpr:
			if takesPointer(info.Selections[n]) && !isPointer(info.TypeOf(n.X)) {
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
		if !leadsAway(info, e.X) {
			return holder(info, e.X)
		}
	case *ast.IndexExpr:
		if !leadsAway(info, e.X) {
			return holder(info, e.X)
		}
	}
	return nil
}

// leadsAway reports whether e is a slice or a pointer, whose parts are not its own.
func leadsAway(info *types.Info, e ast.Expr) bool {
	switch info.TypeOf(e).Underlying().(type) {
	case *types.Slice, *types.Pointer:
		return true
	}
	return false
}

func takesPointer(s *types.Selection) bool {
	if s == nil || s.Kind() != types.MethodVal {
		return false
	}
	return isPointer(s.Obj().(*types.Func).Signature().Recv().Type())
}

func isPointer(t types.Type) bool {
	_, ok := t.Underlying().(*types.Pointer)
	return ok
}
