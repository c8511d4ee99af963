package translate

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/kir"
)

// enterLoop notes which memories are older than a loop, until leave is called.
func (t *translator) enterLoop() (leave func()) {
	outer := t.older
	t.older = int64(len(t.memories))
	return func() { t.older = outer }
}

// round translates one round of a loop: what begins it, and then its body.
func (f *frame) round(t *target, body *ast.BlockStmt, begin func()) {
	defer f.scope()()
	defer f.enterLoop()()
	f.loops++
	begin()
	f.Block(func(next *kir.Instr) {
		t.next = next
		f.block(body.List)
	})
	f.loops--
}

func (f *frame) forStmt(s *ast.ForStmt, t *target) {
	f.stmt(s.Init, "")
	if v, limit := f.counted(s); v != nil {
		f.For(f.scalar(f.lookup(v)), limit, func(counter *kir.Instr) {
			t.end = counter
			f.round(t, s.Body, func() { f.vars[v] = &variable{operand: direct(f.vars[v].typ, counter)} })
		})
		return
	}
	defer f.enterLoop()()
	f.Loop(func(end *kir.Instr) {
		t.end = end
		f.round(t, s.Body, func() {
			if s.Cond != nil {
				for _, condition := range stages(s.Cond) {
					f.BreakIf(f.Op(kir.Not, f.evaluate(condition)), end)
				}
			}
		})
		for _, v := range f.declaredBy(s.Init) {
			f.renew(v)
		}
		f.loops++
		f.stmt(s.Post, "")
		f.loops--
	})
}

// declaredBy returns the variables that a loop's first clause declares.
func (f *frame) declaredBy(s ast.Stmt) (list []*types.Var) {
	if s, ok := s.(*ast.AssignStmt); ok {
		for _, e := range s.Lhs {
			id, _ := e.(*ast.Ident)
			if v, ok := f.info.Defs[id].(*types.Var); ok {
				list = append(list, v)
			}
		}
	}
	return list
}

// counted returns the variable of a loop like "for i := a; i < b; i++", and the value
// that ends it. It returns nil for any other.
func (f *frame) counted(s *ast.ForStmt) (*types.Var, *kir.Instr) {
	test, _ := s.Cond.(*ast.BinaryExpr)
	step, _ := s.Post.(*ast.IncDecStmt)
	if test == nil || step == nil || step.Tok != token.INC || !f.steady(test.Y) {
		return nil, nil
	}
	var counter *types.Var
	for _, v := range f.declaredBy(s.Init) {
		if f.uses[v]&source.Addressed != 0 {
			return nil, nil
		}
		if f.variableOf(test.X) == v && f.variableOf(step.X) == v && source.Uses(f.info, s.Body)[v]&source.Assigned == 0 {
			counter = v
		}
	}
	if counter == nil || !scalarOf(f.typeOf(test.X)).IsInt() {
		return nil, nil
	}
	switch limit := f.evaluate(test.Y); {
	case test.Op == token.LSS:
		return counter, limit
	case test.Op == token.LEQ && limit.Range.Hi < kir.Whole(limit.Type).Hi && limit.Fits(kir.I64):
		return counter, f.OpInt(kir.Add, limit, 1)
	}
	return nil, nil
}

// variableOf returns the local variable that e names, or nil.
func (f *frame) variableOf(e ast.Expr) *types.Var {
	id, _ := ast.Unparen(e).(*ast.Ident)
	if v, _ := f.info.Uses[id].(*types.Var); f.vars[v] != nil {
		return v
	}
	return nil
}

// steady reports whether e has no effects, and gives the same value each time.
func (f *frame) steady(e ast.Expr) bool {
	if f.info.Types[e].Value != nil {
		return true
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return f.variableOf(e) != nil && f.uses[f.variableOf(e)]&source.Changed == 0
	case *ast.SelectorExpr:
		s := f.info.Selections[e]
		return s != nil && !s.Indirect() && f.steady(e.X)
	case *ast.BinaryExpr:
		return (e.Op == token.ADD || e.Op == token.SUB || e.Op == token.MUL) && f.steady(e.X) && f.steady(e.Y)
	case *ast.CallExpr:
		id, _ := e.Fun.(*ast.Ident)
		return (f.info.Types[e.Fun].IsType() || f.info.Uses[id] == types.Universe.Lookup("len")) && f.steady(e.Args[0])
	}
	return false
}

func (f *frame) rangeStmt(s *ast.RangeStmt, t *target) {
	if source.Phase(f.info, s) {
		f.phase(s, t)
		return
	}
	if _, isFunc := f.typeOf(s.X).Underlying().(*types.Signature); isFunc {
		unsupported(s.X.Pos(), "ranging over a function", "range over an integer, an array or a slice")
	}
	x, count := f.rangeOperand(s)
	f.For(f.Const(scalarOf(count.typ), 0), f.scalar(count), func(counter *kir.Instr) {
		t.end = counter
		f.round(t, s.Body, func() {
			switch key := direct(count.typ, counter); {
			case s.Value != nil:
				f.order(s.Key, s.Value)
				f.put(f.destinations([]ast.Expr{s.Key, s.Value}), []operand{key, f.element(x, counter)})
			case s.Key != nil:
				f.order(s.Key)
				f.put(f.destinations([]ast.Expr{s.Key}), []operand{key})
			}
		})
	})
}

// rangeOperand evaluates what a loop ranges over, once, and its length.
func (f *frame) rangeOperand(s *ast.RangeStmt) (x, count operand) {
	typ := f.typeOf(s.X)
	if _, isArray := typ.Underlying().(*types.Array); isArray && s.Value == nil && !f.hasCall(s.X) {
		return x, direct(intType, f.length(operand{typ: typ})) // Go does not evaluate the array
	}
	checkType(s.X.Pos(), typ)
	f.order(s.X)
	x = f.read(f.expr(s.X))
	switch {
	case scalarOf(typ) != kir.Void:
		return x, x
	case refers(typ):
		f.holders = append(f.holders, x)
	case s.Value != nil && (x.hold != unaliased || f.changes(s, s.X)):
		x = f.snapshot(s.X.Pos(), x)
	}
	x = f.implicit(s.Pos(), x)
	return x, direct(intType, f.length(x))
}

// changes reports whether some code can change the variable that e is part of.
func (f *frame) changes(code ast.Node, e ast.Expr) bool {
	v := f.variableOf(e)
	return v == nil || source.Uses(f.info, code)[v]&source.Changed != 0
}

func (f *frame) hasCall(e ast.Expr) bool {
	for node := range ast.Preorder(e) {
		if call, ok := node.(*ast.CallExpr); ok && f.info.Types[call].Value == nil && !f.info.Types[call.Fun].IsType() {
			return true
		}
	}
	return false
}

func (f *frame) phase(s *ast.RangeStmt, t *target) {
	group := ast.Unparen(ast.Unparen(s.X).(*ast.CallExpr).Fun).(*ast.SelectorExpr).X
	switch {
	case f.variableOf(group) == nil || f.expr(group).parts[0] != f.group || f.expr(group).hold != constant:
		unsupported(s.X.Pos(), "a phase of a changed group", "call Items on the kernel's first parameter, and leave that as it is")
	case !f.shared:
		unsupported(s.Pos(), "a phase inside a phase",
			"end this loop over Items before you start another or call a function that has one, such as ReduceGroup; or range over the group's Size")
	case s.Tok == token.ASSIGN:
		unsupported(s.Pos(), "a phase with an outer variable", "write for it := range g.Items()")
	}
	// An item's variables do not outlast the phase, whatever loop that is in.
	loops := f.loops
	t.phase, f.shared, f.loops = true, false, -1
	f.at(s.Pos())
	f.Phase(func() {
		f.round(t, s.Body, func() {
			if s.Key == nil {
				return
			}
			var coordinates []*kir.Instr
			for d := range f.kernel.Dims {
				coordinates = append(coordinates, f.Query(kir.Item, d))
			}
			if to := f.destinations([]ast.Expr{s.Key}); to[0].fresh != nil {
				f.define(to[0].fresh, f.assemble(s.Pos(), to[0].fresh.Type(), coordinates))
			}
		})
	})
	f.shared, f.loops = true, loops
}
