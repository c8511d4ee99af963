package clc

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// A mathFunc is a function of package math from floats to a float.
type mathFunc struct {
	c     string // the built-in function, if there is one
	code  string // or a helper
	exact bool   // float32 arguments give a result that is a float32
}

var mathFuncs = map[string]mathFunc{
	"Abs": {c: "fabs", exact: true}, "Ceil": {c: "ceil", exact: true}, "Floor": {c: "floor", exact: true},
	"Trunc": {c: "trunc", exact: true}, "Round": {c: "round", exact: true}, "RoundToEven": {c: "rint", exact: true},
	"Copysign": {c: "copysign", exact: true}, "Mod": {c: "fmod", exact: true}, "Remainder": {c: "remainder", exact: true},
	"Sqrt": {c: "sqrt"}, "Cbrt": {c: "cbrt"}, "Hypot": {c: "hypot"}, "Pow": {c: "pow"}, "FMA": {c: "fma"},
	"Exp": {c: "exp"}, "Exp2": {c: "exp2"}, "Expm1": {c: "expm1"},
	"Log": {c: "log"}, "Log2": {c: "log2"}, "Log10": {c: "log10"}, "Log1p": {c: "log1p"}, "Logb": {c: "logb", exact: true},
	"Sin": {c: "sin"}, "Cos": {c: "cos"}, "Tan": {c: "tan"},
	"Asin": {c: "asin"}, "Acos": {c: "acos"}, "Atan": {c: "atan"}, "Atan2": {c: "atan2"},
	"Sinh": {c: "sinh"}, "Cosh": {c: "cosh"}, "Tanh": {c: "tanh"},
	"Asinh": {c: "asinh"}, "Acosh": {c: "acosh"}, "Atanh": {c: "atanh"},
	"Erf": {c: "erf"}, "Erfc": {c: "erfc"}, "Gamma": {c: "tgamma"},
	"Dim": {code: "(T a, T b) { return a - b <= 0 ? 0 : a - b; }"},
	"Max": {exact: true, code: "(T a, T b) { return a == b ? as_T(as_U(a) & as_U(b)) : a > b || isinf(a) && a > 0 || a != a && !(isinf(b) && b > 0) ? a : b; }"},
	"Min": {exact: true, code: "(T a, T b) { return a == b ? as_T(as_U(a) | as_U(b)) : a < b || isinf(a) && a < 0 || a != a && !(isinf(b) && b < 0) ? a : b; }"},
	"Inf": {exact: true}, "NaN": {exact: true},
}

var reinterpretations = map[string]string{
	"Float32bits": "uint", "Float32frombits": "float", "Float64bits": "ulong", "Float64frombits": "double",
}

func (f *function) math(e *ast.CallExpr, name string) []value {
	if _, ok := mathFuncs[name]; ok {
		return []value{f.applyMath(name, float64Type, f.exprs(e.Args))}
	}
	if to, ok := reinterpretations[name]; ok {
		f.plain(e.Pos(), f.typeOf(e))
		return []value{computed(f.typeOf(e), "as_%s(%s)", to, list(f.exprs(e.Args)...))}
	}
	switch name {
	case "Sincos":
		x := []value{f.temp(e.Pos(), f.expr(e.Args[0]))}
		return []value{f.applyMath("Sin", float64Type, x), f.applyMath("Cos", float64Type, x)}
	case "IsNaN", "Signbit":
		return []value{computed(boolType, "(%s(%s) != 0)", strings.ToLower(name), list(f.narrowest(e.Args)...))}
	case "IsInf":
		args := f.narrowest(e.Args)
		x, sign := f.pin(e.Pos(), args[0]), f.pin(e.Pos(), args[1])
		return []value{computed(boolType, "(isinf(%s) && (%[1]s > 0 ? %s >= 0 : %[2]s <= 0))", x.c, sign.c)}
	}
	unsupported(e.Pos(), "math."+name, "write it with arithmetic and the usual functions, such as Sqrt, Exp, Log, Pow, Sin and Floor")
	return nil
}

// applyMath computes one of mathFuncs in the precision of t.
func (f *function) applyMath(name string, t types.Type, args []value) value {
	ctype := f.plain(f.stmt.Pos(), t)
	switch fn := mathFuncs[name]; {
	case name == "NaN":
		return computed(t, "((%s)NAN)", ctype)
	case name == "Inf":
		return computed(t, "((%s)(%s >= 0 ? INFINITY : -INFINITY))", ctype, args[0].c)
	case fn.code != "":
		return f.helper("math_"+strings.ToLower(name), fn.code, t, args...)
	default:
		return computed(t, "%s(%s)", fn.c, list(args...))
	}
}

// mathCall returns the name and the float arguments of a call of one of mathFuncs.
func (f *function) mathCall(e ast.Expr) (name string, floats []ast.Expr) {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	if !ok {
		return "", nil
	}
	fn := typeutil.StaticCallee(f.info, call)
	if fn == nil || fn.Pkg().Path() != "math" || mathFuncs[fn.Name()] == (mathFunc{}) {
		return "", nil
	}
	if fn.Name() == "Inf" {
		return "Inf", nil
	}
	return fn.Name(), call.Args
}

// isNarrow reports whether e is a float64 that a float32 holds exactly. Go has
// its maths only in float64, but a kernel on float32 should not need doubles.
func (f *function) isNarrow(e ast.Expr) bool {
	if scalarOf(f.typeOf(e)) != double {
		return false
	}
	if k := f.info.Types[e].Value; k != nil {
		_, exact := constant.Float32Val(k)
		return exact
	}
	if name, args := f.mathCall(e); name != "" {
		return mathFuncs[name].exact && !slices.ContainsFunc(args, func(arg ast.Expr) bool { return !f.isNarrow(arg) })
	}
	if sign, ok := ast.Unparen(e).(*ast.UnaryExpr); ok {
		return f.isNarrow(sign.X)
	}
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	return ok && f.info.Types[call.Fun].IsType() && scalarOf(f.typeOf(call.Args[0])) == float
}

// isSingle reports whether e is one function of package math on float32 values,
// whose result can be computed in float32 if it is to be rounded to that anyway.
func (f *function) isSingle(e ast.Expr) bool {
	name, args := f.mathCall(e)
	return name != "" && !slices.ContainsFunc(args, func(arg ast.Expr) bool { return !f.isNarrow(arg) })
}

// narrow translates to a float32 an expression that isNarrow or isSingle.
func (f *function) narrow(e ast.Expr) value {
	if k := f.info.Types[e].Value; k != nil {
		return f.constant(e.Pos(), float32Type, k)
	}
	if sign, ok := ast.Unparen(e).(*ast.UnaryExpr); ok {
		return computed(float32Type, "(%s%s)", sign.Op, f.narrow(sign.X).c)
	}
	call := ast.Unparen(e).(*ast.CallExpr)
	if name, _ := f.mathCall(e); name != "" {
		return f.ordered(e, f.applyMath(name, float32Type, f.narrowest(call.Args)))
	}
	return f.expr(call.Args[0])
}

// narrowest is like exprs, but uses float32 where that is exact.
func (f *function) narrowest(list []ast.Expr) (values []value) {
	for _, e := range list {
		if f.isNarrow(e) {
			values = append(values, f.narrow(e))
		} else {
			values = append(values, f.exprs([]ast.Expr{e})...)
		}
	}
	return values
}

// bitFuncs holds the functions of math/bits, without their widths, as helpers.
var bitFuncs = map[string]string{
	"OnesCount":     "(T a) { return popcount(a); }",
	"LeadingZeros":  "(T a) { return clz(a); }",
	"Len":           "(T a) { return BITS - clz(a); }",
	"TrailingZeros": "(T a) { return popcount((T)(~a & (a - 1))); }",
	"RotateLeft":    "(T a, long n) { return rotate(a, (T)(n & (BITS - 1))); }",
	"Reverse":       "(T a) { T r = 0; for (int i = 0; i < BITS; i++) r = r << 1 | (a >> i & 1); return r; }",
	"ReverseBytes":  "(T a) { T r = 0; for (int i = 0; i < BITS; i += 8) r = r << 8 | (a >> i & 255); return r; }",
}

func (f *function) bits(e *ast.CallExpr, name string) value {
	base := strings.TrimRight(name, "0123456789")
	code, ok := bitFuncs[base]
	if !ok {
		unsupported(e.Pos(), "bits."+name, "compute with halves in a uint64")
	}
	args := f.exprs(e.Args)
	return f.convert(e.Pos(), f.typeOf(e), f.helper("bits_"+strings.ToLower(base), code, args[0].typ, args...))
}
