package translate

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/kir"
)

// order makes the calls and the logical operations in some expressions, from left to
// right. Go's compiler does those before it reads any other operand, and so must we
// to give the same result for "a + change(&a)".
func (f *frame) order(list ...ast.Expr) {
	for _, e := range list {
		ast.Inspect(e, func(node ast.Node) bool {
			e, _ := node.(ast.Expr)
			if tv := f.info.Types[e]; tv.Value != nil || tv.IsType() {
				return false
			}
			switch e := e.(type) {
			case *ast.FuncLit:
				return false
			case *ast.CallExpr:
				if !f.info.Types[e.Fun].IsType() {
					f.calls[e] = f.call(e)
					return false
				}
			case *ast.BinaryExpr:
				if e.Op == token.LAND || e.Op == token.LOR {
					result := f.shortCircuit(e.Op, f.evaluate(e.X), func() *kir.Instr { return f.evaluate(e.Y) })
					f.calls[e] = []operand{direct(f.typeOf(e), result)}
					return false
				}
			}
			return true
		})
	}
}

// evaluate translates a whole expression whose value is a number or a bool.
func (f *frame) evaluate(e ast.Expr) *kir.Instr {
	f.order(e)
	return f.scalar(f.expr(e))
}

// values reads a list of expressions that has been ordered. It may be one call with
// several results.
func (f *frame) values(list []ast.Expr) (values []operand) {
	for _, e := range list {
		if _, several := f.info.TypeOf(e).(*types.Tuple); several {
			if !isCall(e) {
				unsupported(e.Pos(), "a map, channel or interface", "use arrays, buffers and concrete types")
			}
			return f.calls[ast.Unparen(e)]
		}
		values = append(values, f.read(f.expr(e)))
	}
	return values
}

// expr translates an expression that has been ordered.
func (f *frame) expr(e ast.Expr) operand {
	if k := f.info.Types[e].Value; k != nil {
		return f.constant(e.Pos(), f.typeOf(e), k)
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return f.expr(e.X)
	case *ast.Ident:
		return f.ident(e)
	case *ast.SelectorExpr:
		return f.selector(e)
	case *ast.IndexExpr:
		return f.index(e)
	case *ast.SliceExpr:
		return f.slice(e)
	case *ast.StarExpr:
		return f.indirect(e.Pos(), f.expr(e.X))
	case *ast.UnaryExpr:
		return f.unary(e)
	case *ast.BinaryExpr:
		return f.binary(e)
	case *ast.CallExpr:
		if f.info.Types[e.Fun].IsType() {
			return f.conversion(e)
		}
		return f.calls[e][0]
	case *ast.CompositeLit:
		return f.composite(e)
	case *ast.TypeAssertExpr:
		unsupported(e.Pos(), "a type assertion", "use concrete types")
	}
	unsupported(e.Pos(), "a function value", "declare the function at package level, and call it by name")
	return operand{}
}

// integer translates an index or a bound.
func (f *frame) integer(e ast.Expr) *kir.Instr { return f.Convert(kir.I64, f.scalar(f.expr(e))) }

func (f *frame) ident(e *ast.Ident) operand {
	switch obj := f.info.Uses[e].(type) {
	case *types.Var:
		if f.vars[obj] == nil {
			return f.global(e, obj)
		}
		return f.lookup(obj)
	case *types.Nil:
		unsupported(e.Pos(), "nil", "use an empty slice, and test its length")
	}
	unsupported(e.Pos(), "a function value", "call "+e.Name+" by name")
	return operand{}
}

func (f *frame) selector(e *ast.SelectorExpr) operand {
	s := f.info.Selections[e]
	if s == nil || s.Kind() != types.FieldVal {
		return f.ident(e.Sel)
	}
	path, last := s.Index()[:len(s.Index())-1], s.Index()[len(s.Index())-1]
	x := f.implicit(e.Pos(), f.fields(e.Pos(), f.expr(e.X), path))
	if isShaped(x.typ) {
		return f.extent(e.Sel, f.read(x))
	}
	return f.field(x, last)
}

// fields selects a field, through any embedded structs.
func (f *frame) fields(pos token.Pos, x operand, path []int) operand {
	for _, i := range path {
		x = f.field(f.implicit(pos, x), i)
	}
	return x
}

// implicit follows x if it is a pointer.
func (f *frame) implicit(pos token.Pos, x operand) operand {
	if _, ok := x.typ.Underlying().(*types.Pointer); ok {
		return f.indirect(pos, x)
	}
	return x
}

func (f *frame) indirect(pos token.Pos, p operand) operand {
	if kindOf(p.typ) == source.Reducer {
		unsupported(pos, "looking inside a reducer", "call its methods")
	}
	return operand{typ: p.typ.Underlying().(*types.Pointer).Elem(), mode: inMemory, parts: f.read(p).parts}
}

func (f *frame) address(pos token.Pos, x operand) operand {
	if checkStorable(pos, x.typ); x.mode != inMemory || x.hold != aliased && !f.isGlobal(x) {
		unsupported(pos, "this use of &", "put the value in a variable, and take the address of that")
	}
	return direct(types.NewPointer(x.typ), x.parts...)
}

// sequence translates an array, a slice, or a pointer to an array.
func (f *frame) sequence(e ast.Expr) operand {
	x := f.expr(e)
	checkType(e.Pos(), x.typ)
	return f.read(f.implicit(e.Pos(), x))
}

func (f *frame) index(e *ast.IndexExpr) operand {
	x, i := f.sequence(e.X), f.integer(e.Index)
	f.check(e.Lbrack, kir.CheckIndex, i, f.length(x))
	return f.element(x, i)
}

func (f *frame) slice(e *ast.SliceExpr) operand {
	x := f.sequence(e.X)
	length, capacity := f.length(x), f.length(x)
	if refers(x.typ) {
		capacity = x.parts[3]
	} else {
		f.address(e.Pos(), x)
	}
	low, high, most := f.Int(0), length, capacity
	if e.Low != nil {
		low = f.integer(e.Low)
	}
	if e.High != nil {
		high = f.integer(e.High)
	}
	if e.Max != nil {
		most = f.integer(e.Max)
		f.check(e.Lbrack, kir.CheckSlice, most, capacity)
	}
	if e.High != nil {
		f.check(e.Lbrack, kir.CheckSlice, high, most)
	}
	if !low.Is(0) {
		f.check(e.Lbrack, kir.CheckSlice, low, high)
	}
	first := f.element(x, low)
	return direct(f.typeOf(e), first.parts[0], first.parts[1], f.Op(kir.Sub, high, low), f.Op(kir.Sub, most, low))
}
