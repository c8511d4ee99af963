package clc

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/emit/text"
	"github.com/sluice/sluice/internal/kir"
)

var typeNames = []string{
	kir.Bool: "bool", kir.I8: "char", kir.I16: "short", kir.I32: "int", kir.I64: "long",
	kir.U8: "uchar", kir.U16: "ushort", kir.U32: "uint", kir.U64: "ulong", kir.F32: "float", kir.F64: "double",
}

func (p *program) typeName(t kir.Type) string {
	p.Float64 = p.Float64 || t == kir.F64
	return typeNames[t]
}

// stored returns the name of a type in memory.
func (p *program) stored(t kir.Type) string {
	if t == kir.Bool {
		return "uchar"
	}
	return p.typeName(t)
}

// wide returns the unsigned type in which C computes with t without overflow.
func wide(t kir.Type) string {
	if t.Size() == 8 {
		return "ulong"
	}
	return "uint"
}

// operand returns an expression for a value that binds as tightly as a cast.
func (f *function) operand(in *kir.Instr) string {
	if in.Op != kir.Const {
		return f.values.Of(in)
	}
	t, suffix := in.Type, map[kir.Type]string{kir.U32: "U", kir.I64: "L", kir.U64: "UL", kir.F32: "f"}[in.Type]
	switch x := t.Float(in.Aux); {
	case t.IsFloat() && !math.IsNaN(x) && !math.IsInf(x, 0):
		f.typeName(t)
		return "(" + strconv.FormatFloat(x, 'x', -1, 64) + suffix + ")"
	case t.IsFloat(), t.IsSigned() && int64(in.Aux) == kir.Whole(t).Lo:
		return fmt.Sprintf("as_%s((%s)%#x)", f.typeName(t), typeNames[t.Unsigned()], t.Unsigned().Wrap(in.Aux))
	case t.IsSigned() && int64(in.Aux) < 0:
		return fmt.Sprintf("(%d%s)", int64(in.Aux), suffix)
	}
	return fmt.Sprint(in.Aux, suffix)
}

func (f *function) bare(in *kir.Instr) string { return text.Bare(f.operand(in)) }

func (f *function) operands(list []*kir.Instr) string {
	var parts []string
	for _, in := range list {
		parts = append(parts, f.bare(in))
	}
	return strings.Join(parts, ", ")
}

var (
	operators = map[kir.Op]string{
		kir.Add: "+", kir.Sub: "-", kir.Mul: "*", kir.Div: "/", kir.Rem: "%", kir.And: "&", kir.Or: "|", kir.Xor: "^",
		kir.Shl: "<<", kir.Shr: ">>", kir.Eq: "==", kir.Ne: "!=", kir.Lt: "<", kir.Le: "<=",
	}
	builtins = map[kir.Op]string{
		kir.Abs: "fabs", kir.Sqrt: "sqrt", kir.Floor: "floor", kir.Ceil: "ceil", kir.Trunc: "trunc", kir.RoundEven: "rint",
		kir.FMA: "fma", kir.OnesCount: "popcount", kir.LeadingZeros: "clz", kir.MulHigh: "mul_hi",
	}
)

// helper declares a small function on one type, and returns its name. In its code T is
// the type, U its [wide] type, and BITS its width.
func (p *program) helper(name, code string, t kir.Type) string {
	name += "_" + t.String()
	return p.declare(name, func() string {
		r := strings.NewReplacer("BITS", strconv.Itoa(t.Bits()), "T", p.typeName(t), "U", wide(t))
		return fmt.Sprintf("static inline %s %s%s\n", p.typeName(t), name, r.Replace(code))
	})
}

// expression returns what an instruction with a value computes.
func (f *function) expression(in *kir.Instr) string {
	t := f.typeName(in.Type)
	if name, ok := builtins[in.Op]; ok {
		f.FMA64 = f.FMA64 || in.Op == kir.FMA && in.Type == kir.F64
		return fmt.Sprintf("%s(%s)", name, f.operands(in.Args))
	}
	if code := f.helperFor(in); code != "" {
		return fmt.Sprintf("%s(%s)", f.helper(in.Op.String(), code, in.Type), f.operands(in.Args))
	}
	switch in.Op {
	case kir.ID, kir.Size, kir.Item, kir.Dim:
		return f.query(in)
	case kir.Var, kir.Get:
		return f.operand(in.Args[0])
	case kir.Load:
		return f.element(in)
	case kir.Convert:
		return f.convert(in.Type, in.Args[0])
	case kir.Bitcast:
		return fmt.Sprintf("as_%s(%s)", t, f.bare(in.Args[0]))
	case kir.Select:
		return fmt.Sprintf("((%s)(%s ? %s : %s))", t, f.operand(in.Args[0]), f.operand(in.Args[1]), f.operand(in.Args[2]))
	case kir.Neg:
		return fmt.Sprintf("(-%s)", f.operand(in.Args[0]))
	case kir.Not:
		if in.Type == kir.Bool {
			return fmt.Sprintf("(!%s)", f.operand(in.Args[0]))
		}
		return fmt.Sprintf("((%s)~%s)", t, f.operand(in.Args[0]))
	}
	if in.Op.Atomic() {
		return f.atomic(in)
	}
	result := fmt.Sprintf("(%s %s %s)", f.operand(in.Args[0]), operators[in.Op], f.operand(in.Args[1]))
	if in.Type.IsInt() && in.Type.Size() < 4 { // C has made an int of it
		return fmt.Sprintf("((%s)%s)", t, result)
	}
	return result
}

// wrap returns what converts a wider integer to t, given in parentheses. NVIDIA's assembler
// negates the least integer of 16 bits wrongly, so there the compiler is kept from narrowing
// any arithmetic to that width.
func (p *program) wrap(t kir.Type) string {
	if t.Size() != 2 {
		return "(" + p.typeName(t) + ")"
	}
	return p.helper("wrap", "(uint a) {\n#ifdef __NV_CL_C_VERSION\nasm(\"\" : \"+r\"(a));\n#endif\nreturn a;\n}", t)
}

// helperFor returns the code of a helper for an operation that C's own would get wrong.
func (p *program) helperFor(in *kir.Instr) string {
	t := in.Type
	switch {
	case in.Op == kir.Min && t.IsFloat(): // NaN wins, and -0 is less than 0
		return "(T a, T b) { return a == b ? (signbit(b) ? b : a) : a < b || a != a ? a : b; }"
	case in.Op == kir.Max && t.IsFloat():
		return "(T a, T b) { return a == b ? (signbit(b) ? a : b) : a > b || a != a ? a : b; }"
	case !t.IsInt():
		return ""
	}
	switch in.Op {
	case kir.Min:
		return "(T a, T b) { return a < b ? a : b; }"
	case kir.Max:
		return "(T a, T b) { return a > b ? a : b; }"
	case kir.Neg:
		return fmt.Sprintf("(T a) { return %s(-(U)a); }", p.wrap(t))
	case kir.Add, kir.Sub, kir.Mul:
		if t != kir.U32 && t != kir.U64 { // overflow is undefined in the others
			return fmt.Sprintf("(T a, T b) { return %s((U)a %s (U)b); }", p.wrap(t), operators[in.Op])
		}
	case kir.Shl:
		return "(T a, T n) { return (U)n < BITS ? (T)((U)a << n) : 0; }"
	case kir.Shr:
		if t.IsSigned() {
			return "(T a, T n) { return a >> ((U)n < BITS ? n : BITS - 1); }"
		}
		return "(T a, T n) { return n < BITS ? a >> n : 0; }"
	case kir.Div, kir.Rem:
		if t.IsSigned() && in.Args[1].Range.Has(-1) { // the least integer has no negative
			// Some compilers divide before they choose, so it is the divisor that is chosen.
			if in.Op == kir.Rem {
				return "(T a, T b) { return a % (b == -1 ? 1 : b); }"
			}
			return fmt.Sprintf("(T a, T b) { return (b == -1 ? %s(-(U)a) : a) / (b == -1 ? 1 : b); }", p.wrap(t))
		}
	}
	return ""
}

// convert saturates a float that is out of an integer's range. Go leaves open only the
// result, but C the whole program.
func (f *function) convert(to kir.Type, x *kir.Instr) string {
	name := f.typeName(to)
	switch {
	case x.Type.IsInt() && to.Size() == 2 && x.Type.Size() > 2:
		return fmt.Sprintf("%s(%s)", f.wrap(to), f.bare(x))
	case !x.Type.IsFloat() || to.IsFloat():
		return fmt.Sprintf("((%s)%s)", name, f.operand(x))
	case to.Size() == 8 || to == kir.I32:
		return fmt.Sprintf("convert_%s_sat(%s)", name, f.bare(x))
	case to == kir.U32:
		return fmt.Sprintf("((uint)convert_long_sat(%s))", f.bare(x))
	}
	return fmt.Sprintf("((%s)convert_int_sat(%s))", name, f.bare(x))
}

func (f *function) query(in *kir.Instr) string {
	switch reduces := len(f.kernel.Reducers()) > 0; {
	case in.Op == kir.ID:
		return f.id(int(in.Aux))
	case in.Op == kir.Item: // the remainder changes nothing, but lets the compiler drop checks
		return fmt.Sprintf("((long)(get_local_id(%d) %% %d))", in.Aux, f.kernel.Group[in.Aux])
	case in.Op == kir.Size && reduces:
		return fmt.Sprintf("(sluice_size(%d) / %d)", in.Aux, max(f.kernel.Group[in.Aux], 1))
	case in.Op == kir.Size:
		return fmt.Sprint("size", in.Aux)
	case in.Aux == kir.Origin:
		return fmt.Sprintf("(%s_offset * %d)", f.name(in.Mem), in.Mem.Size)
	case in.Mem.Space == kir.ArrayReducer:
		return f.reducerName(in.Mem) + "->len"
	}
	return fmt.Sprint(f.name(in.Mem), "_", in.Aux)
}

// id returns the index of the item, or of the work-group, in a dimension.
func (f *function) id(dimension int) string {
	switch reduces := len(f.kernel.Reducers()) > 0; {
	case reduces && f.kernel.Grouped():
		return fmt.Sprintf("sluice_group(%d)", dimension)
	case reduces:
		return "sluice_" + "xyz"[dimension:dimension+1]
	case f.kernel.Grouped():
		return fmt.Sprintf("((long)get_group_id(%d))", dimension)
	}
	return fmt.Sprintf("((long)get_global_id(%d))", dimension)
}
