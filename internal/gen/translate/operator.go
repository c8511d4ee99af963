package translate

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/kir"
)

func (f *frame) unary(e *ast.UnaryExpr) operand {
	if e.Op == token.ARROW {
		unsupported(e.Pos(), "a channel", "pass data in buffers")
	}
	switch x := f.expr(e.X); e.Op {
	case token.AND:
		return f.address(e.Pos(), x)
	case token.ADD:
		return f.read(x)
	case token.SUB:
		if isComplex(x.typ) {
			re, im := f.components(x, componentOf(x.typ))
			return f.complex(e.Pos(), x.typ, f.Op(kir.Neg, re), f.Op(kir.Neg, im))
		}
		return direct(x.typ, f.Op(kir.Neg, f.scalar(x)))
	default:
		return direct(x.typ, f.Op(kir.Not, f.scalar(x)))
	}
}

func (f *frame) binary(e *ast.BinaryExpr) operand {
	var result *kir.Instr
	switch e.Op {
	case token.LAND, token.LOR:
		return f.calls[e][0]
	case token.EQL:
		result = f.equal(e.OpPos, f.read(f.expr(e.X)), f.expr(e.Y))
	case token.NEQ:
		result = f.Op(kir.Not, f.equal(e.OpPos, f.read(f.expr(e.X)), f.expr(e.Y)))
	default:
		return f.operation(e.OpPos, e.Op, f.typeOf(e), f.read(f.expr(e.X)), f.second(e.Op, e.Y))
	}
	return direct(f.typeOf(e), result)
}

// operation applies an operator to two numbers that have been read, for a result of type typ.
func (t *translator) operation(pos token.Pos, op token.Token, typ types.Type, x, y operand) operand {
	if isComplex(typ) {
		return t.complexArithmetic(pos, op, x, y)
	}
	return direct(typ, t.arithmetic(pos, op, x.parts[0], y.parts[0]))
}

// second reads the right side of an operation. A constant count of a shift can
// have any type, even a float's.
func (f *frame) second(op token.Token, e ast.Expr) operand {
	if k := f.info.Types[e].Value; k != nil && (op == token.SHL || op == token.SHR) {
		return f.constant(e.Pos(), types.Typ[types.Uint64], k)
	}
	return f.read(f.expr(e))
}

// shortCircuit is && or ||.
func (t *translator) shortCircuit(op token.Token, x *kir.Instr, y func() *kir.Instr) *kir.Instr {
	result := t.Var(x)
	if op == token.LOR {
		x = t.Op(kir.Not, x)
	}
	t.If(x, func() { t.Set(result, y()) }, nil)
	return t.Get(result)
}

func (t *translator) equal(pos token.Pos, x, y operand) *kir.Instr {
	if refers(x.typ) {
		unsupported(pos, "comparing pointers", "compare indices, or the values")
	}
	if scalarOf(x.typ) != kir.Void {
		return t.Op(kir.Eq, t.scalar(x), t.scalar(y))
	}
	same := t.Var(t.Const(kir.Bool, 1))
	t.pairs(x, y, false, func(x, y operand) { t.Set(same, t.Op(kir.And, t.equal(pos, x, y), t.Get(same))) })
	return t.Get(same)
}

var operators = map[token.Token]kir.Op{
	token.ADD: kir.Add, token.SUB: kir.Sub, token.MUL: kir.Mul, token.QUO: kir.Div, token.REM: kir.Rem,
	token.AND: kir.And, token.AND_NOT: kir.And, token.OR: kir.Or, token.XOR: kir.Xor, token.SHL: kir.Shl, token.SHR: kir.Shr,
	token.LSS: kir.Lt, token.LEQ: kir.Le, token.GTR: kir.Lt, token.GEQ: kir.Le,
}

func (t *translator) arithmetic(pos token.Pos, op token.Token, x, y *kir.Instr) *kir.Instr {
	switch t.at(pos); op {
	case token.GTR, token.GEQ:
		x, y = y, x
	case token.AND_NOT:
		y = t.Op(kir.Not, y)
	case token.QUO, token.REM:
		if y.Type.IsInt() {
			t.check(pos, kir.CheckDivide, y)
		}
	case token.SHL, token.SHR:
		if y.Type.IsSigned() {
			t.check(pos, kir.CheckShift, y)
		}
		if y = t.Convert(y.Type.Unsigned(), y); y.Type.Size() > x.Type.Size() {
			y = t.OpInt(kir.Min, y, int64(x.Type.Bits()))
		}
		y = t.Convert(x.Type, y)
	}
	return t.Op(operators[op], x, y)
}

func (f *frame) conversion(e *ast.CallExpr) operand {
	typ, arg := f.typeOf(e), e.Args[0]
	if k := f.info.Types[arg].Value; k != nil {
		return f.constant(e.Pos(), typ, k)
	}
	x := f.read(f.expr(arg))
	checkType(e.Pos(), typ)
	switch to := scalarOf(typ); {
	case to == kir.F32 && f.single[ast.Unparen(arg)] != nil:
		return direct(typ, f.single[ast.Unparen(arg)])
	case to != kir.Void:
		f.at(e.Pos())
		return direct(typ, f.Convert(to, x.parts[0]))
	case isComplex(typ):
		re, im := f.components(x, componentOf(typ))
		return f.complex(e.Pos(), typ, re, im)
	case isShaped(typ) != isShaped(x.typ):
		unsupported(e.Pos(), "converting "+source.Describe(x.typ)+" to "+source.Describe(typ), "make it a field of a struct")
	case referenceParts(typ) != referenceParts(x.typ):
		unsupported(e.Pos(), "converting a slice to an array", "copy the elements in a loop")
	}
	x.typ = typ
	return x
}
