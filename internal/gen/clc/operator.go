package clc

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"strconv"
	"strings"
)

// helper calls a small function on scalars, which is declared on first use. In
// its code T is the scalar, U its wide type, and BITS its width.
func (f *function) helper(name, code string, t types.Type, args ...value) value {
	return f.helperNeeding(0, name, code, t, args...)
}

func (f *function) helperNeeding(needs extensions, name, code string, t types.Type, args ...value) value {
	s := scalarOf(t)
	name += "_" + s.name
	d := f.declare(name, name, func(d *decl) string {
		d.needs = needs
		r := strings.NewReplacer("BITS", strconv.Itoa(s.bits), "T", f.plain(token.NoPos, t), "U", s.wide())
		return fmt.Sprintf("static inline %s %s%s", s.name, d.name, r.Replace(code))
	})
	return computed(t, "%s(%s)", d.name, list(args...))
}

func (f *function) unary(e *ast.UnaryExpr) value {
	if e.Op == token.ARROW {
		unsupported(e.Pos(), "a channel", "pass data in buffers")
	}
	x := f.expr(e.X)
	switch s := scalarOf(x.typ); {
	case e.Op == token.AND:
		return f.address(e.Pos(), x)
	case e.Op == token.XOR:
		return computed(x.typ, "((%s)~%s)", s.name, x.c)
	case e.Op == token.SUB && !s.float:
		return f.helper("neg", "(T a) { return (T)-(U)a; }", x.typ, x)
	}
	return computed(x.typ, "(%s%s)", e.Op, x.c)
}

func (f *function) binary(e *ast.BinaryExpr) value {
	switch e.Op {
	case token.LAND, token.LOR:
		return f.ordered(e, f.logical(e))
	case token.EQL, token.NEQ, token.LSS, token.LEQ, token.GTR, token.GEQ:
		if f.isNarrow(e.X) && f.isNarrow(e.Y) {
			return f.compare(e.OpPos, e.Op, f.narrow(e.X), f.narrow(e.Y))
		}
		return f.compare(e.OpPos, e.Op, f.expr(e.X), f.expr(e.Y))
	}
	return f.arithmetic(e.OpPos, e.Op, f.expr(e.X), f.operand(e.Op, e.Y))
}

// operand translates the right side of an operation. A constant count of a shift
// can have any type, even a float's.
func (f *function) operand(op token.Token, e ast.Expr) value {
	if k := f.info.Types[e].Value; k != nil && (op == token.SHL || op == token.SHR) {
		return f.constant(e.Pos(), types.Typ[types.Uint64], k)
	}
	return f.expr(e)
}

func (f *function) logical(e *ast.BinaryExpr) value {
	var y value
	x := f.expr(e.X)
	before := f.capture(func() { y = f.expr(e.Y) })
	if before == nil {
		return computed(x.typ, "(%s %s %s)", x.c, e.Op, y.c)
	}
	result := f.fresh("t")
	f.emit("uchar %s = %s;", result, bare(x.c))
	if e.Op == token.LAND {
		f.emit("if (%s) {", result)
	} else {
		f.emit("if (!%s) {", result)
	}
	f.lines = append(f.lines, before...)
	f.emit("%s = %s;", result, bare(y.c))
	f.emit("}")
	return value{c: result, typ: x.typ, fixed: true}
}

func (f *function) compare(pos token.Pos, op token.Token, x, y value) value {
	switch {
	case refers(x.typ):
		unsupported(pos, "comparing pointers", "compare indices, or the values")
	case scalarOf(x.typ).name != "":
		return computed(boolType, "(%s %s %s)", x.c, op, y.c)
	case op == token.NEQ:
		return computed(boolType, "(!%s)", f.compare(pos, token.EQL, x, y).c)
	}
	name := f.plain(pos, x.typ)
	d := f.declare("equal "+name, "equal_"+name, func(d *decl) string {
		return fmt.Sprintf("static inline uchar %s(%s a, %[2]s b) {\n  %s\n}", d.name, f.plain(pos, x.typ), f.equality(pos, x.typ))
	})
	return computed(boolType, "%s(%s)", d.name, list(x, y))
}

// equality returns the statements that compare two arrays or structs, a and b.
func (f *function) equality(pos token.Pos, t types.Type) string {
	same := func(part string, t types.Type) string {
		return f.compare(pos, token.EQL, value{c: "a." + part, typ: t}, value{c: "b." + part, typ: t}).c
	}
	if array, ok := t.Underlying().(*types.Array); ok {
		return fmt.Sprintf("for (long i = 0; i < %d; i++) if (!%s) return false;\n  return true;", array.Len(), same("a[i]", array.Elem()))
	}
	s, tests := t.Underlying().(*types.Struct), []string{"true"}
	for i := range s.NumFields() {
		if s.Field(i).Name() != "_" {
			tests = append(tests, same(fieldName(s, i), s.Field(i).Type()))
		}
	}
	return "return " + strings.Join(tests, " && ") + ";"
}

var wrapping = map[token.Token]string{token.ADD: "add", token.SUB: "sub", token.MUL: "mul"}

func (f *function) arithmetic(pos token.Pos, op token.Token, x, y value) value {
	switch s := scalarOf(x.typ); {
	case s.float:
	case op == token.AND_NOT:
		return computed(x.typ, "(%s & ~%s)", x.c, y.c)
	case op == token.SHL || op == token.SHR:
		return f.shift(pos, op, x, y)
	case op == token.QUO || op == token.REM:
		return f.divide(pos, op, x, y)
	case wrapping[op] != "" && s.name != s.wide():
		// C promotes small integers to int, whose overflow is undefined.
		return f.helper(wrapping[op], fmt.Sprintf("(T a, T b) { return (T)((U)a %s (U)b); }", op), x.typ, x, y)
	}
	return computed(x.typ, "(%s %s %s)", x.c, op, y.c)
}

// shift does not reduce the count modulo the width, as OpenCL C would.
func (f *function) shift(pos token.Pos, op token.Token, x, count value) value {
	if scalarOf(count.typ).signed {
		count = f.pin(pos, count)
		f.check(trapShift, "%s < 0", count.c)
	}
	switch {
	case op == token.SHL:
		return f.helper("shl", "(T a, ulong n) { return n < BITS ? (T)((U)a << n) : 0; }", x.typ, x, count)
	case scalarOf(x.typ).signed:
		return f.helper("shr", "(T a, ulong n) { return a >> (n < BITS ? n : BITS - 1); }", x.typ, x, count)
	}
	return f.helper("shr", "(T a, ulong n) { return n < BITS ? a >> n : 0; }", x.typ, x, count)
}

// divide wraps the quotient of the least integer and -1, which C leaves undefined.
func (f *function) divide(pos token.Pos, op token.Token, x, y value) value {
	if y.known == nil || constant.Sign(y.known) == 0 {
		y = f.pin(pos, y)
		f.check(trapDivide, "%s == 0", y.c)
	}
	switch {
	case !scalarOf(x.typ).signed || y.known != nil && constant.Sign(y.known) > 0:
		return computed(x.typ, "(%s %s %s)", x.c, op, y.c)
	case op == token.QUO:
		return f.helper("div", "(T a, T b) { return b == -1 ? (T)-(U)a : a / b; }", x.typ, x, y)
	}
	return f.helper("rem", "(T a, T b) { return b == -1 ? 0 : a % b; }", x.typ, x, y)
}

// extreme is the built-in min or max. For floats NaN wins, and -0 is less than 0.
func (f *function) extreme(name string, x, y value) value {
	less, zeros := "<", "|"
	if name == "max" {
		less, zeros = ">", "&"
	}
	if !scalarOf(x.typ).float {
		return f.helper(name, fmt.Sprintf("(T a, T b) { return a %s b ? a : b; }", less), x.typ, x, y)
	}
	const code = "(T a, T b) { return a == b ? as_T(as_U(a) %s as_U(b)) : a %s b || a != a ? a : b; }"
	return f.helper(name, fmt.Sprintf(code, zeros, less), x.typ, x, y)
}

func (f *function) conversion(e *ast.CallExpr) value {
	t, arg := f.typeOf(e), e.Args[0]
	to := scalarOf(t)
	if k := f.info.Types[arg].Value; k != nil {
		return f.constant(e.Pos(), t, k)
	}
	switch {
	case to == float && f.isSingle(arg), to.name != "" && to != double && f.isNarrow(arg):
		return f.convert(e.Pos(), t, f.narrow(arg))
	case to.name != "":
		return f.convert(e.Pos(), t, f.expr(arg))
	}
	x := f.expr(arg)
	if f.ctype(e.Pos(), t, x.to) != f.typeOfValue(e.Pos(), x) {
		unsupported(e.Pos(), "converting a slice to an array", "copy the elements in a loop")
	}
	return value{c: x.c, typ: t, fixed: x.fixed, to: x.to, owner: x.owner}
}

// convert converts a scalar. Go leaves open the integer for a float that is out
// of range, but C leaves open the whole program, so we saturate.
func (f *function) convert(pos token.Pos, t types.Type, x value) value {
	name := f.plain(pos, t)
	switch from, to := scalarOf(x.typ), scalarOf(t); {
	case from == to:
		return value{c: x.c, typ: t, fixed: x.fixed, limit: x.limit}
	case !from.float || to.float:
		return computed(t, "((%s)%s)", name, x.c)
	case to.bits == 64 || to.name == "int":
		return computed(t, "convert_%s_sat(%s)", name, bare(x.c))
	case to.bits == 32:
		return computed(t, "((uint)convert_long_sat(%s))", bare(x.c))
	}
	return computed(t, "((%s)convert_int_sat(%s))", name, bare(x.c))
}
