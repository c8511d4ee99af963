package clc

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"math"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/gen/source"
)

// A value is a translated expression.
type value struct {
	c     string // has no effects, cannot fail, and binds as tightly as a cast
	typ   types.Type
	known constant.Value // if it is a constant
	limit int64          // if it is not zero, the value is an index below it
	fixed bool           // c is a constant or a temporary

	to    memory     // where it leads, if its type refers
	home  memory     // where it lies, if it can be assigned to
	root  *types.Var // the variable that it is part of, if any
	owner *types.Var // a variable that lives no longer than home, or than to if its type refers
}

func computed(t types.Type, format string, args ...any) value {
	return value{c: fmt.Sprintf(format, args...), typ: t}
}

// bare returns c without parentheses around the whole of it.
func bare(c string) string {
	depth := 0
	for i, r := range c {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 {
			if i > 0 && i == len(c)-1 {
				return c[1:i]
			}
			break
		}
	}
	return c
}

// list returns values as the arguments of a call.
func list(values ...value) string {
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = bare(v.c)
	}
	return strings.Join(parts, ", ")
}

func (f *function) typeOf(e ast.Expr) types.Type {
	return f.binding.apply(types.Default(f.info.TypeOf(e)))
}

func (f *function) typeOfValue(pos token.Pos, v value) string { return f.ctype(pos, v.typ, v.to) }

// temp evaluates v now.
func (f *function) temp(pos token.Pos, v value) value {
	if v.fixed {
		return v
	}
	name := f.fresh("t")
	f.emit("%s = %s;", declaration(f.typeOfValue(pos, v), name), bare(v.c))
	return value{c: name, typ: v.typ, fixed: true, to: v.to, owner: v.owner}
}

// pin returns v in a form that is cheap to repeat and that nothing in this
// statement can change, so that a check of it holds until it is used.
func (f *function) pin(pos token.Pos, v value) value {
	if v.root != nil && v.home.space == private && !strings.Contains(v.c, "[") {
		if use := f.uses[v.root]; use&source.Addressed == 0 && (use&source.Assigned == 0 || !f.snapshot) {
			return v
		}
	}
	return f.temp(pos, v)
}

// ordered evaluates a call or a logical operation now, if a later call in the
// statement could change its operands.
func (f *function) ordered(e ast.Expr, v value) value {
	if e.End() < f.mutations[f.stmt] {
		return f.temp(e.Pos(), v)
	}
	return v
}

// mutates records that a call changes memory.
func (f *function) mutates(call *ast.CallExpr) {
	if f.mutations[f.stmt] < call.End() {
		f.mutations[f.stmt], f.again = call.End(), true
	}
}

// merge returns what covers both the memory that something was known to refer
// to, and some more.
func (f *function) merge(pos token.Pos, known, more memory) memory {
	if known.space != "" && more.space != "" && known.space != more.space {
		unsupported(pos, fmt.Sprintf("referring to both %s and %s memory", known.space, more.space),
			"use one variable for buffers, and another for arrays")
	}
	both := memory{cmp.Or(known.space, more.space), cmp.Or(known.readOnly, more.readOnly)}
	f.again = f.again || both != known
	return both
}

func (f *function) zero(pos token.Pos, t types.Type, to memory) value {
	if scalarOf(t).name != "" {
		return f.constant(pos, t, constant.MakeInt64(0))
	}
	if _, isPointer := t.Underlying().(*types.Pointer); isPointer || kindOf(t) == source.Printer {
		unsupported(pos, "the zero "+source.Describe(t), "give the variable a value where it is declared")
	}
	return value{c: fmt.Sprintf("((%s){0})", f.ctype(pos, t, to)), typ: t, to: to}
}

func (f *function) constant(pos token.Pos, t types.Type, k constant.Value) value {
	f.plain(pos, t)
	v := value{typ: t, known: k, fixed: true}
	switch s := scalarOf(t); {
	case k.Kind() == constant.Bool:
		v.c = k.String()
	case s.float:
		v.c = floatLiteral(k, s)
	default:
		v.known = constant.ToInt(k)
		v.c = intLiteral(v.known, s)
	}
	if v.c[0] == '-' {
		v.c = "(" + v.c + ")"
	}
	return v
}

func floatLiteral(k constant.Value, s scalar) string {
	x, _ := constant.Float64Val(k)
	suffix := ""
	if s == float {
		narrow, _ := constant.Float32Val(k)
		x, suffix = float64(narrow), "f"
	}
	if x == 0 {
		x = 0 // a constant that underflows has no sign
	}
	text := strconv.FormatFloat(x, 'g', -1, s.bits)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text + suffix
}

func intLiteral(k constant.Value, s scalar) string {
	suffix := map[string]string{"uint": "U", "long": "L", "ulong": "UL"}[s.name]
	switch n, exact := constant.Int64Val(k); {
	case exact && n == math.MinInt64:
		return "LONG_MIN"
	case exact && n == math.MinInt32 && s.bits == 32:
		return "INT_MIN"
	}
	return k.ExactString() + suffix
}
