package clc

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/gen/source"
)

// A target is a statement that break or continue can leave.
type target struct {
	label          string // in Go
	loop, phase    bool
	posts          bool // C's continue would skip its post statement
	next, end      string
	nexted, exited bool // the labels are in use

	skips               bool // it holds a barrier, so it has places instead of labels
	continued           bool
	nextPlace, endPlace int
}

func (f *function) block(list []ast.Stmt) {
	for _, s := range list {
		f.labeled(s, "")
	}
}

// labeled translates a statement, which may be nil.
func (f *function) labeled(stmt ast.Stmt, label string) {
	outer := f.stmt
	f.stmt = stmt
	defer func() { f.stmt = outer }()
	if !f.atGroupLevel() {
		f.dispatch(stmt, label)
		return
	}
	before := f.phases.barriers
	if f.dispatch(stmt, label); f.phases.barriers > before {
		learn(f, f.phases.holders, stmt)
	}
}

func (f *function) dispatch(stmt ast.Stmt, label string) {
	switch s := stmt.(type) {
	case nil, *ast.EmptyStmt:
	case *ast.LabeledStmt:
		f.labeled(s.Stmt, s.Label.Name)
	case *ast.BlockStmt:
		f.emit("{")
		f.block(s.List)
		f.emit("}")
	case *ast.DeclStmt:
		f.declaration(s.Decl.(*ast.GenDecl))
	case *ast.AssignStmt:
		f.simple(s, func() { f.assignment(s) })
	case *ast.IncDecStmt:
		f.simple(s, func() { f.incDec(s) })
	case *ast.ExprStmt:
		f.simple(s, func() { f.exprStmt(s) })
	case *ast.ReturnStmt:
		f.ret(s)
	case *ast.BranchStmt:
		f.branch(s)
	case *ast.IfStmt:
		f.ifStmt(s)
	case *ast.SwitchStmt:
		f.within(&target{label: label}, func(t *target) { f.switchStmt(s, t) })
	case *ast.ForStmt:
		f.within(&target{label: label, loop: true}, func(t *target) { f.forStmt(s, t) })
	case *ast.RangeStmt:
		f.within(&target{label: label, loop: true}, func(t *target) { f.rangeStmt(s, t) })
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

func (f *function) exprStmt(s *ast.ExprStmt) {
	if call, ok := ast.Unparen(s.X).(*ast.CallExpr); ok {
		f.call(call)
	} else {
		f.expr(s.X)
	}
}

func (f *function) within(t *target, do func(*target)) {
	t.next, t.end = f.fresh("next"), f.fresh("end")
	if t.skips = f.holdsBarrier(f.stmt); t.skips {
		t.nextPlace, t.endPlace = f.phases.place(), f.phases.place()
	}
	f.targets = append(f.targets, t)
	do(t)
	f.targets = f.targets[:len(f.targets)-1]
	if t.exited {
		f.emit("%s:;", t.end)
	}
}

func (f *function) branch(s *ast.BranchStmt) {
	switch s.Tok {
	case token.FALLTHROUGH:
		return
	case token.GOTO:
		unsupported(s.Pos(), "goto", "use a loop, with a labelled break or continue")
	}
	innermost := true
	for _, t := range slices.Backward(f.targets) {
		if s.Tok == token.CONTINUE && !t.loop {
			continue
		}
		named := s.Label == nil || s.Label.Name == t.label
		switch {
		case t.phase && (!named || s.Tok == token.BREAK):
			unsupported(s.Pos(), "leaving a phase early", "its items run at once, so use continue to end one item's part")
		case !named:
			innermost = false
			continue
		case t.skips && s.Tok == token.BREAK:
			f.emit("%s", f.phases.jump(t.endPlace))
		case t.skips:
			t.continued = true
			f.emit("%s", f.phases.jump(t.nextPlace))
		case innermost && (s.Tok == token.BREAK || !t.posts):
			f.emit("%s;", s.Tok)
		case s.Tok == token.BREAK:
			t.exited = true
			f.emit("goto %s;", t.end)
		default:
			t.nexted = true
			f.emit("goto %s;", t.next)
		}
		return
	}
}

func (f *function) ifStmt(s *ast.IfStmt) {
	f.labeled(s.Init, "")
	if f.holdsBarrier(s) {
		f.skippingIf(s)
		return
	}
	f.emit("if (%s) {", bare(f.expr(s.Cond).c))
	f.block(s.Body.List)
	if s.Else != nil {
		f.emit("} else {")
		if block, ok := s.Else.(*ast.BlockStmt); ok {
			f.block(block.List)
		} else {
			f.labeled(s.Else, "")
		}
	}
	f.emit("}")
}

// switchStmt finds the number of the clause to run, and switches on that.
func (f *function) switchStmt(s *ast.SwitchStmt, t *target) {
	f.labeled(s.Init, "")
	var tag *value
	if s.Tag != nil {
		tag = new(f.temp(s.Pos(), f.expr(s.Tag)))
	}
	chosen := f.fresh("clause")
	f.emit("int %s = -1;", chosen)
	for i, clause := range s.Body.List {
		for _, e := range clause.(*ast.CaseClause).List {
			f.tryCase(e, tag, chosen, i)
		}
	}
	if t.skips && len(s.Body.List) > 0 {
		f.skippingSwitch(s, t, chosen)
		return
	}
	f.emit("switch (%s) {", chosen)
	for i, stmt := range s.Body.List {
		clause := stmt.(*ast.CaseClause)
		if clause.List == nil {
			f.emit("default: {")
		} else {
			f.emit("case %d: {", i)
		}
		f.block(clause.Body)
		if !fallsThrough(clause.Body) {
			f.emit("break;")
		}
		f.emit("}")
	}
	f.emit("}")
}

func (f *function) tryCase(e ast.Expr, tag *value, chosen string, clause int) {
	var match value
	before := f.capture(func() {
		if match = f.expr(e); tag != nil {
			match = f.compare(e.Pos(), token.EQL, *tag, match)
		}
	})
	if before == nil {
		f.emit("if (%s < 0 && %s) %[1]s = %[3]d;", chosen, match.c, clause)
		return
	}
	f.emit("if (%s < 0) {", chosen)
	f.lines = append(f.lines, before...)
	f.emit("if (%s) %s = %d;", bare(match.c), chosen, clause)
	f.emit("}")
}

func fallsThrough(body []ast.Stmt) bool {
	return slices.ContainsFunc(body, func(s ast.Stmt) bool {
		branch, ok := s.(*ast.BranchStmt)
		return ok && branch.Tok == token.FALLTHROUGH
	})
}

// forStmt puts the condition and the post statement in C's header if they fit.
func (f *function) forStmt(s *ast.ForStmt, t *target) {
	f.labeled(s.Init, "")
	cond := func() string {
		if s.Cond == nil {
			return ""
		}
		return bare(f.expr(s.Cond).c)
	}
	if t.skips {
		f.skippingLoop(t, cond, func() { f.block(s.Body.List) }, func() { f.labeled(s.Post, "") })
		return
	}
	var condition, step string
	test := f.capture(func() { condition = cond() })
	post := f.capture(func() { f.labeled(s.Post, "") })
	if _, isIncDec := s.Post.(*ast.IncDecStmt); len(post) == 1 && (isIncDec || isAssignment(s.Post)) {
		step, post = strings.TrimSuffix(post[0], ";"), nil
	}
	switch {
	case test == nil && step == "" && condition != "":
		f.emit("while (%s) {", condition)
	case test == nil:
		f.emit("for (; %s; %s) {", condition, step)
	default:
		f.emit("for (;; %s) {", step)
		f.lines = append(f.lines, test...)
		f.emit("if (!(%s)) break;", condition)
	}
	t.posts = post != nil
	f.loopBody(s.Body, t)
	f.lines = append(f.lines, post...)
	f.emit("}")
}

// isAssignment reports whether s assigns to one variable.
func isAssignment(s ast.Stmt) bool {
	assign, ok := s.(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != 1 {
		return false
	}
	id, ok := assign.Lhs[0].(*ast.Ident)
	return ok && id.Name != "_"
}

func (f *function) loopBody(body *ast.BlockStmt, t *target) {
	f.block(body.List)
	if t.nexted {
		f.emit("%s:;", t.next)
	}
}

func (f *function) rangeStmt(s *ast.RangeStmt, t *target) {
	if source.Phase(f.info, s) {
		f.phase(s, t)
		return
	}
	if _, isFunc := f.typeOf(s.X).Underlying().(*types.Signature); isFunc {
		unsupported(s.X.Pos(), "ranging over a function", "range over an integer, an array or a slice")
	}
	x, count := f.rangeOperand(s)
	i := value{c: f.fresh("i"), typ: count.typ, fixed: true}
	if count.known != nil {
		i.limit, _ = constant.Int64Val(count.known)
	}
	body := func() {
		left, values := []ast.Expr{s.Key}, []value{i}
		if s.Value != nil {
			left, values = append(left, s.Value), append(values, f.element(s.Pos(), x, i.c))
		}
		if s.Key != nil {
			for i, d := range f.destinations(left) {
				f.put(d, values[i])
			}
		}
		f.loopBody(s.Body, t)
	}
	if t.skips {
		f.emit("%s %s = 0;", f.plain(s.Pos(), i.typ), i.c)
		f.skippingLoop(t, func() string { return i.c + " < " + count.c }, body, func() { f.emit("%s++;", i.c) })
		return
	}
	f.emit("for (%s %s = 0; %[2]s < %s; %[2]s++) {", f.plain(s.Pos(), i.typ), i.c, count.c)
	body()
	f.emit("}")
}

// rangeOperand evaluates what a loop ranges over, once, and its length.
func (f *function) rangeOperand(s *ast.RangeStmt) (x, count value) {
	t := f.typeOf(s.X)
	if _, isArray := t.Underlying().(*types.Array); isArray && s.Value == nil && !hasCall(f.info, s.X) {
		return x, f.length(value{typ: t}) // Go does not evaluate the array
	}
	x = f.implicit(s.Pos(), f.temp(s.X.Pos(), f.expr(s.X)))
	if scalarOf(t).name != "" {
		return x, x
	}
	return x, f.length(x)
}

func hasCall(info *types.Info, e ast.Expr) bool {
	for node := range ast.Preorder(e) {
		if call, ok := node.(*ast.CallExpr); ok && info.Types[call].Value == nil && !info.Types[call.Fun].IsType() {
			return true
		}
	}
	return false
}
