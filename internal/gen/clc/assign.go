package clc

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"

	"github.com/sluice/sluice/internal/gen/source"
)

// variable names a variable that is private to an item.
func (f *function) variable(v *types.Var) value {
	x := value{
		c: f.locals.fresh(ascii(v.Name()) + "_"), typ: f.binding.apply(v.Type()),
		to: f.referents[v], home: memory{space: private}, root: v, owner: v,
	}
	f.vars[v] = x
	return x
}

// define declares a variable with a value.
func (f *function) define(v *types.Var, init value) {
	f.referents[v] = f.merge(v.Pos(), f.referents[v], init.to)
	if f.phases != nil && f.defineShared(v) {
		f.write(v.Pos(), f.vars[v])
		f.emit("%s = %s;", f.vars[v].c, bare(init.c))
		return
	}
	x := f.variable(v)
	if f.uses[v]&source.Changed == 0 {
		x.limit = init.limit
		f.vars[v] = x
	}
	f.emit("%s = %s;", declaration(f.typeOfValue(v.Pos(), x), x.c), bare(init.c))
}

func (f *function) defineZero(v *types.Var) {
	if !f.atGroupLevel() || !f.defineZeroInGroup(v) {
		f.define(v, f.zero(v.Pos(), f.binding.apply(v.Type()), f.referents[v]))
	}
}

// write checks and records a change to a place.
func (f *function) write(pos token.Pos, place value) {
	if place.home.readOnly != "" {
		refuse(pos, "this writes to %s", place.home.readOnly)
	}
	f.touch(pos, place)
	switch {
	case place.home.space != private:
		f.note(pos, writesShared)
	case place.root == nil:
		f.note(pos, writesPrivate)
	}
}

func (f *function) store(pos token.Pos, place, v value) {
	f.write(pos, place)
	if refers(place.typ) {
		f.redirect(pos, place.root, v)
	}
	f.emit("%s = %s;", bare(place.c), bare(v.c))
}

// redirect records that a variable now refers to what v does.
func (f *function) redirect(pos token.Pos, variable *types.Var, v value) {
	if v.to.space != global && v.to.space != "" && (v.owner == nil || !encloses(v.owner.Parent(), variable.Parent())) {
		unsupported(pos, "referring to a variable from outside its block", "declare both in the same block")
	}
	f.referents[variable] = f.merge(pos, f.referents[variable], v.to)
	x := f.vars[variable]
	x.to = f.referents[variable]
	f.vars[variable] = x
}

func encloses(outer, inner *types.Scope) bool {
	for inner != nil && inner != outer {
		inner = inner.Parent()
	}
	return inner != nil
}

// A destination is the left side of an assignment: a place, a new variable, or
// neither for the blank identifier.
type destination struct {
	pos   token.Pos
	place *value
	fresh *types.Var
}

func (f *function) destination(e ast.Expr) destination {
	d := destination{pos: e.Pos()}
	if id, ok := ast.Unparen(e).(*ast.Ident); ok {
		if id.Name == "_" {
			return d
		}
		if d.fresh, ok = f.info.Defs[id].(*types.Var); ok {
			return d
		}
	}
	d.place = new(f.expr(e))
	return d
}

func (f *function) put(d destination, v value) {
	switch {
	case d.fresh != nil:
		f.define(d.fresh, v)
	case d.place != nil:
		f.store(d.pos, *d.place, v)
	}
}

// destinations evaluates the left sides of an assignment. If there are several,
// assigning to one must not move another.
func (f *function) destinations(list []ast.Expr) []destination {
	f.snapshot = len(list) > 1
	defer func() { f.snapshot = false }()
	places := make([]destination, len(list))
	for i, e := range list {
		places[i] = f.destination(e)
	}
	return places
}

func (f *function) assign(left, right []ast.Expr) {
	places, values := f.destinations(left), f.exprs(right)
	overwrites := false
	for i, d := range places {
		if overwrites {
			values[i] = f.temp(d.pos, values[i])
		}
		overwrites = overwrites || d.place != nil
	}
	for i, d := range places {
		f.put(d, values[i])
	}
}

func (f *function) assignment(s *ast.AssignStmt) {
	if s.Tok == token.ASSIGN || s.Tok == token.DEFINE {
		f.assign(s.Lhs, s.Rhs)
		return
	}
	op := s.Tok - token.ADD_ASSIGN + token.ADD
	place := f.expr(s.Lhs[0])
	f.store(s.Pos(), place, f.arithmetic(s.TokPos, op, place, f.operand(op, s.Rhs[0])))
}

func (f *function) incDec(s *ast.IncDecStmt) {
	op := token.ADD
	if s.Tok == token.DEC {
		op = token.SUB
	}
	place := f.expr(s.X)
	f.store(s.Pos(), place, f.arithmetic(s.TokPos, op, place, f.constant(s.Pos(), place.typ, constant.MakeInt64(1))))
}

// declaration translates that of variables. Constants and types need no code.
func (f *function) declaration(d *ast.GenDecl) {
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
			f.simple(vars, func() { f.assign(left, vars.Values) })
		}
	}
}
