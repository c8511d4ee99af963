package source

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// An Access is a buffer's element whose index is a linear function of the item's,
// and of the kernel's values. One test can check it for a whole run of items.
type Access struct {
	Expr   *ast.IndexExpr
	Buffer *types.Var
	Moves  bool   // with X, one element for each item; or else it ignores X
	Offset string // the index where X is zero, in Go
}

// A form is the sum dx*X + text + k, in Go's wrapping arithmetic.
type form struct {
	dx, k  int64
	text   string
	varies bool // text depends, linearly, on Y or Z
}

func (f form) String() string {
	switch {
	case f.text == "":
		return fmt.Sprint(f.k)
	case f.k == 0:
		return f.text
	}
	return fmt.Sprintf("%s%+d", f.text, f.k)
}

// factor returns f in a form that can be multiplied or subtracted.
func (f form) factor() string {
	if strings.ContainsAny(f.String(), "+-") {
		return "(" + f.String() + ")"
	}
	return f.String()
}

type affine struct {
	*Kernel
	uses        map[types.Object]Use
	args, chunk string
	locals      map[types.Object]form
}

// Accesses returns the kernel's linear accesses, and the statements that define
// variables which they may be the only ones to use. In an Offset the kernel's
// values are fields of args, and Y and Z are fields of chunk.
func (k *Kernel) Accesses(args, chunk string) (accesses []Access, definitions []*ast.AssignStmt) {
	a := affine{k, k.Uses(), args, chunk, make(map[types.Object]form)}
	if k.Index == nil || k.Group != nil || a.uses[k.Index]&Changed != 0 {
		return nil, nil
	}
	ast.PreorderStack(k.Decl.Body, nil, func(node ast.Node, stack []ast.Node) bool {
		switch n := node.(type) {
		case *ast.AssignStmt:
			if _, inBlock := stack[len(stack)-1].(*ast.BlockStmt); inBlock && a.define(n) {
				definitions = append(definitions, n)
			}
		case *ast.IndexExpr:
			if buffer := a.param(n.X, Buffer); buffer != nil {
				if f, ok := a.form(n.Index); ok && (f.dx == 0 || f.dx == 1) {
					accesses = append(accesses, Access{n, buffer, f.dx == 1, f.String()})
				}
			}
		}
		return true
	})
	return accesses, definitions
}

func (a affine) define(s *ast.AssignStmt) (defined bool) {
	for i, left := range s.Lhs {
		id, _ := left.(*ast.Ident)
		if v := a.Info().Defs[id]; v != nil && len(s.Lhs) == len(s.Rhs) && a.uses[v]&Changed == 0 {
			if f, ok := a.form(s.Rhs[i]); ok {
				a.locals[v], defined = f, true
			}
		}
	}
	return defined
}

// param returns the parameter that e names, if it is of a kind and never changes.
func (a affine) param(e ast.Expr, kind Kind) *types.Var {
	id, _ := e.(*ast.Ident)
	i := slices.IndexFunc(a.Params, func(p Param) bool { return p.Var == a.Info().Uses[id] })
	if i < 0 || a.Params[i].Role.Kind != kind || a.uses[a.Params[i].Var]&Changed != 0 {
		return nil
	}
	return a.Params[i].Var
}

func (a affine) form(e ast.Expr) (form, bool) {
	if !types.Identical(types.Default(a.Info().TypeOf(e)), types.Typ[types.Int]) {
		return form{}, false
	}
	if k := a.Info().Types[e].Value; k != nil {
		n, exact := constant.Int64Val(constant.ToInt(k))
		return form{k: n}, exact && a.dispensable(e)
	}
	if v := a.param(e, Value); v != nil {
		return form{text: a.args + "." + v.Name()}, true
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return a.form(e.X)
	case *ast.Ident:
		if a.Info().Uses[e] == a.Index {
			return form{dx: 1}, true
		}
		f, ok := a.locals[a.Info().Uses[e]]
		return f, ok
	case *ast.SelectorExpr:
		return a.field(e)
	case *ast.BinaryExpr:
		x, linearX := a.form(e.X)
		y, linearY := a.form(e.Y)
		if linearX && linearY {
			return combine(e.Op, x, y)
		}
	}
	return form{}, false
}

// dispensable reports whether dropping a constant leaves no import or variable unused.
func (a affine) dispensable(e ast.Expr) bool {
	for node := range ast.Preorder(e) {
		if id, ok := node.(*ast.Ident); ok {
			if c, ok := a.Info().Uses[id].(*types.Const); !ok || c.Pkg() != a.Obj.Pkg() {
				return false
			}
		}
	}
	return true
}

func (a affine) field(e *ast.SelectorExpr) (form, bool) {
	if v := a.param(e.X, Value); v != nil {
		return form{text: a.args + "." + v.Name() + "." + e.Sel.Name}, true
	}
	switch id, _ := e.X.(*ast.Ident); {
	case a.Info().Uses[id] != a.Index:
		return form{}, false
	case e.Sel.Name == "X":
		return form{dx: 1}, true
	}
	return form{text: a.chunk + "." + e.Sel.Name, varies: true}, true
}

func combine(op token.Token, x, y form) (form, bool) {
	const longest = 200 // a chain of definitions can double the text at each step
	f := form{text: x.text, varies: x.varies || y.varies}
	switch {
	case op == token.ADD:
		f.dx, f.k, f.text = x.dx+y.dx, x.k+y.k, strings.Trim(x.text+"+"+y.text, "+")
	case op == token.SUB:
		if f.dx, f.k = x.dx-y.dx, x.k-y.k; y.text != "" {
			f.text += "-" + form{text: y.text}.factor()
		}
	case op != token.MUL || x.dx != 0 || y.dx != 0 || x.varies && y.varies:
		return f, false
	case x.text == "" && y.text == "":
		f.k = x.k * y.k
	default:
		f.text = x.factor() + "*" + y.factor()
	}
	return f, len(f.text) <= longest && -1<<62 < f.k && f.k < 1<<62
}
