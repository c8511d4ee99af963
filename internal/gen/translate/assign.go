package translate

import (
	"go/ast"
	goconstant "go/constant"
	"go/token"
	"go/types"
	"slices"
)

// A destination is the left side of an assignment: a place, a new variable, or
// neither for the blank identifier.
type destination struct {
	pos   token.Pos
	place *operand
	fresh *types.Var
}

func (f *frame) destinations(list []ast.Expr) (all []destination) {
	for _, e := range list {
		d := destination{pos: e.Pos()}
		id, _ := ast.Unparen(e).(*ast.Ident)
		if id == nil || id.Name != "_" {
			if d.fresh, _ = f.info.Defs[id].(*types.Var); d.fresh == nil {
				d.place = new(f.expr(e))
			}
		}
		all = append(all, d)
	}
	return all
}

// put assigns values to destinations. If there are several, assigning to one must
// not change the value for another.
func (f *frame) put(to []destination, values []operand) {
	if len(to) > 1 {
		for i, d := range to {
			values[i] = f.snapshot(d.pos, values[i])
		}
	}
	for i, d := range to {
		switch {
		case d.fresh != nil:
			f.define(d.fresh, values[i])
		case d.place != nil:
			f.write(d.pos, *d.place, values[i])
		}
	}
}

func (f *frame) assign(left, right []ast.Expr) {
	f.order(slices.Concat(left, right)...)
	values := f.values(right)
	f.put(f.destinations(left), values)
}

func (f *frame) assignment(s *ast.AssignStmt) {
	if s.Tok == token.ASSIGN || s.Tok == token.DEFINE {
		f.assign(s.Lhs, s.Rhs)
		return
	}
	f.order(s.Lhs[0], s.Rhs[0])
	op, place := s.Tok-token.ADD_ASSIGN+token.ADD, f.expr(s.Lhs[0])
	f.write(s.Pos(), place, f.operation(s.TokPos, op, place.typ, f.read(place), f.second(op, s.Rhs[0])))
}

func (f *frame) incDec(s *ast.IncDecStmt) {
	f.order(s.X)
	op, place := token.ADD, f.expr(s.X)
	if s.Tok == token.DEC {
		op = token.SUB
	}
	f.write(s.Pos(), place, f.operation(s.Pos(), op, place.typ, f.read(place), f.constant(s.Pos(), place.typ, goconstant.MakeInt64(1))))
}

// declaration translates that of variables. Constants and types need no code.
func (f *frame) declaration(d *ast.GenDecl) {
	for _, spec := range d.Specs {
		if _, isType := spec.(*ast.TypeSpec); isType && len(f.binding) > 0 {
			unsupported(spec.Pos(), "declaring a type inside a generic function", "declare it at package level")
		}
		if d.Tok != token.VAR {
			continue
		}
		vars := spec.(*ast.ValueSpec)
		var left []ast.Expr
		for _, name := range vars.Names {
			left = append(left, name)
			if len(vars.Values) == 0 && name.Name != "_" {
				f.defineZero(f.info.Defs[name].(*types.Var))
			}
		}
		if len(vars.Values) > 0 {
			f.assign(left, vars.Values)
		}
	}
}

func (f *frame) ret(s *ast.ReturnStmt) {
	if slices.ContainsFunc(f.targets, func(t *target) bool { return t.phase }) {
		unsupported(s.Pos(), "a return inside a phase", "use continue to end one item's part, or return after the loop")
	}
	if len(s.Results) > 0 {
		f.order(s.Results...)
		var to []destination
		for v := range f.fn.Obj.Signature().Results().Variables() {
			to = append(to, destination{pos: s.Pos(), place: new(f.lookup(v))})
		}
		f.put(to, f.values(s.Results))
	}
	f.Break(f.exit)
}
