package translate

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// A target is a statement that break or continue can leave.
type target struct {
	label     string
	phase     bool
	end, next *kir.Instr // what a break and a continue leave; a switch has no next
}

func (f *frame) block(list []ast.Stmt) {
	defer f.scope()()
	for _, s := range list {
		f.stmt(s, "")
	}
}

// stmt translates a statement, which may be nil.
func (f *frame) stmt(stmt ast.Stmt, label string) {
	if stmt == nil {
		return
	}
	switch f.at(stmt.Pos()); s := stmt.(type) {
	case *ast.EmptyStmt:
	case *ast.LabeledStmt:
		f.stmt(s.Stmt, s.Label.Name)
	case *ast.BlockStmt:
		f.block(s.List)
	case *ast.DeclStmt:
		f.declaration(s.Decl.(*ast.GenDecl))
	case *ast.AssignStmt:
		f.assignment(s)
	case *ast.IncDecStmt:
		f.incDec(s)
	case *ast.ExprStmt:
		if f.order(s.X); !isCall(s.X) {
			f.expr(s.X)
		}
	case *ast.ReturnStmt:
		f.ret(s)
	case *ast.BranchStmt:
		f.branch(s)
	case *ast.IfStmt:
		f.ifStmt(s)
	case *ast.SwitchStmt:
		f.within(label, func(t *target) { f.switchStmt(s, t) })
	case *ast.ForStmt:
		f.within(label, func(t *target) { f.forStmt(s, t) })
	case *ast.RangeStmt:
		f.within(label, func(t *target) { f.rangeStmt(s, t) })
	case *ast.DeferStmt:
		unsupported(s.Pos(), "defer", "make the call before each return")
	case *ast.GoStmt:
		unsupported(s.Pos(), "a go statement", "the items of the range already run in parallel")
	case *ast.TypeSwitchStmt:
		unsupported(s.Pos(), "a type switch", "write one function for each type")
	default:
		unsupported(s.Pos(), "a channel", "pass data in buffers")
	}
}

func (f *frame) ifStmt(s *ast.IfStmt) {
	defer f.scope()()
	if f.stmt(s.Init, ""); s.Else != nil {
		f.If(f.evaluate(s.Cond), func() { f.block(s.Body.List) }, func() { f.stmt(s.Else, "") })
		return
	}
	var nest func(conditions []ast.Expr)
	nest = func(conditions []ast.Expr) {
		if len(conditions) == 0 {
			f.block(s.Body.List)
		} else {
			f.If(f.evaluate(conditions[0]), func() { nest(conditions[1:]) }, nil)
		}
	}
	nest(stages(s.Cond))
}

// stages splits a condition at each && that guards an index. That needs a branch anyway,
// which may as well be the statement's own.
func stages(condition ast.Expr) []ast.Expr {
	if e, ok := ast.Unparen(condition).(*ast.BinaryExpr); ok && e.Op == token.LAND {
		for node := range ast.Preorder(e.Y) {
			if _, indexes := node.(*ast.IndexExpr); indexes {
				return append(stages(e.X), e.Y)
			}
		}
	}
	return []ast.Expr{condition}
}

func isCall(e ast.Expr) bool {
	_, ok := ast.Unparen(e).(*ast.CallExpr)
	return ok
}

func (f *frame) within(label string, do func(*target)) {
	defer f.scope()()
	t := &target{label: label}
	f.targets = append(f.targets, t)
	do(t)
	f.targets = f.targets[:len(f.targets)-1]
}

func (f *frame) branch(s *ast.BranchStmt) {
	switch s.Tok {
	case token.FALLTHROUGH:
		return
	case token.GOTO:
		unsupported(s.Pos(), "goto", "use a loop, with a labelled break or continue")
	}
	for _, t := range slices.Backward(f.targets) {
		named := s.Label == nil || s.Label.Name == t.label
		switch {
		case t.phase && (!named || s.Tok == token.BREAK):
			unsupported(s.Pos(), "leaving a phase early", "its items run at once, so use continue to end one item's part")
		case named && s.Tok == token.BREAK:
			f.Break(t.end)
			return
		case named && t.next != nil:
			f.Break(t.next)
			return
		}
	}
}

// switchStmt tries each clause in turn. One that falls through gets a copy of the next.
func (f *frame) switchStmt(s *ast.SwitchStmt, t *target) {
	f.stmt(s.Init, "")
	matches := f.evaluate
	if s.Tag != nil {
		f.order(s.Tag)
		tag := f.snapshot(s.Tag.Pos(), f.expr(s.Tag))
		matches = func(e ast.Expr) *kir.Instr {
			f.order(e)
			return f.equal(e.Pos(), tag, f.expr(e))
		}
	}
	run := func(clauses []ast.Stmt) {
		for _, clause := range clauses {
			body := clause.(*ast.CaseClause).Body
			if f.block(body); !fallsThrough(body) {
				break
			}
		}
		f.Break(t.end)
	}
	f.Block(func(end *kir.Instr) {
		t.end = end
		var otherwise []ast.Stmt
		for i, clause := range s.Body.List {
			match := f.Const(kir.Bool, 0)
			for _, e := range clause.(*ast.CaseClause).List {
				match = f.shortCircuit(token.LOR, match, func() *kir.Instr { return matches(e) })
			}
			if f.If(match, func() { run(s.Body.List[i:]) }, nil); clause.(*ast.CaseClause).List == nil {
				otherwise = s.Body.List[i:]
			}
		}
		run(otherwise)
	})
}

func fallsThrough(body []ast.Stmt) bool {
	return slices.ContainsFunc(body, func(s ast.Stmt) bool {
		branch, ok := s.(*ast.BranchStmt)
		return ok && branch.Tok == token.FALLTHROUGH
	})
}
