package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

// A watcher looks for a place where a table may be changed. It follows slices of the table, and
// pointers into it, to local variables and to the parameters of functions. One that goes anywhere
// else counts as a change. Its methods return the first such place, or no position.
type watcher struct {
	*Program
	seen map[*types.Var]bool
}

// variable examines each use of a variable that is the table, or that refers to it.
func (w watcher) variable(pkg *packages.Package, v *types.Var, refers bool) (change token.Pos) {
	if w.seen[v] {
		return token.NoPos
	}
	w.seen[v] = true
	for _, file := range pkg.Syntax {
		ast.PreorderStack(file, nil, func(node ast.Node, outer []ast.Node) bool {
			if id, ok := node.(*ast.Ident); ok && !change.IsValid() && pkg.TypesInfo.Uses[id] == v {
				change = w.use(pkg, id, outer, refers)
			}
			return !change.IsValid()
		})
	}
	return change
}

// use examines an expression that is a part of the table, or refers to one, within some outer nodes.
func (w watcher) use(pkg *packages.Package, e ast.Expr, outer []ast.Node, refers bool) token.Pos {
	parent, info := outer[len(outer)-1], pkg.TypesInfo
	onward := func(refers bool) token.Pos { return w.use(pkg, parent.(ast.Expr), outer[:len(outer)-1], refers) }
	switch n := parent.(type) {
	case *ast.ParenExpr:
		return onward(refers)
	case *ast.StarExpr:
		return onward(false)
	case *ast.IndexExpr:
		if e == n.X {
			return onward(false)
		}
	case *ast.SliceExpr:
		if e == n.X {
			return onward(true)
		}
	case *ast.UnaryExpr:
		if n.Op == token.AND && !refers {
			return onward(true)
		}
	case *ast.SelectorExpr:
		method, isMethod := info.Uses[n.Sel].(*types.Func)
		switch {
		case !isMethod:
			return onward(false)
		case refers || isPointer(method.Signature().Recv().Type()):
			return w.argument(e, method, receiver)
		}
	case *ast.IncDecStmt:
		return e.Pos()
	case *ast.RangeStmt:
		if e == n.X {
			return token.NoPos
		}
		return e.Pos()
	case *ast.AssignStmt:
		if slices.Contains(n.Lhs, e) {
			if localOf(info, e) != nil { // it only comes to refer to something else
				return token.NoPos
			}
			return e.Pos()
		}
		if i := slices.Index(n.Rhs, e); refers && i < len(n.Lhs) && localOf(info, n.Lhs[i]) != nil {
			return w.variable(pkg, localOf(info, n.Lhs[i]), true)
		}
	case *ast.ValueSpec:
		if i := slices.Index(n.Values, e); refers && 0 <= i && i < len(n.Names) && localOf(info, n.Names[i]) != nil {
			return w.variable(pkg, localOf(info, n.Names[i]), true)
		}
	case *ast.CallExpr:
		if refers && info.Types[n.Fun].IsType() {
			return onward(true)
		} else if refers {
			return w.argument(e, typeutil.Callee(info, n), slices.Index(n.Args, e)+shiftOf(info, n))
		}
	}
	if refers {
		return e.Pos()
	}
	return token.NoPos
}

// receiver is its position among the arguments of a method.
const receiver = -1

// shiftOf returns what to add to the position of an argument, of which the first is the receiver
// in the call of a method expression.
func shiftOf(info *types.Info, call *ast.CallExpr) int {
	selector, _ := ast.Unparen(call.Fun).(*ast.SelectorExpr)
	if s := info.Selections[selector]; s != nil && s.Kind() == types.MethodExpr {
		return receiver
	}
	return 0
}

// argument examines a reference that is the i-th argument of a call.
func (w watcher) argument(e ast.Expr, callee types.Object, i int) token.Pos {
	switch callee := callee.(type) {
	case *types.Builtin:
		if name := callee.Name(); name == "len" || name == "cap" || name == "copy" && i == 1 {
			return token.NoPos
		}
	case *types.Func:
		fn := w.Callee(callee)
		switch sig := callee.Signature(); {
		case fn == nil || sig.Variadic() || i >= sig.Params().Len():
		case i == receiver:
			return w.within(e, fn, fn.Obj.Signature().Recv())
		default:
			return w.within(e, fn, fn.Obj.Signature().Params().At(i))
		}
	}
	return e.Pos()
}

// within examines the parameter that an argument goes to. A change that is made in the standard library is laid to the call.
func (w watcher) within(argument ast.Expr, fn *Func, param *types.Var) token.Pos {
	change := w.variable(fn.Pkg, param, true)
	if change.IsValid() && fn.IsStandard() {
		return argument.Pos()
	}
	return change
}

// localOf returns the local variable or the parameter that e names, or nil. A result is
// neither, since it leaves its function.
func localOf(info *types.Info, e ast.Expr) *types.Var {
	id, _ := ast.Unparen(e).(*ast.Ident)
	if v, ok := info.ObjectOf(id).(*types.Var); ok && slices.Contains([]types.VarKind{types.LocalVar, types.ParamVar, types.RecvVar}, v.Kind()) {
		return v
	}
	return nil
}
