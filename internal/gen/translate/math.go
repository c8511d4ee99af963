package translate

import (
	"go/ast"
	"math"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/kir"
)

const kmathPath = source.Module + "kernel/kmath"

// intrinsics holds the functions of math and kmath that are operations of the IR.
var intrinsics = map[string]kir.Op{
	"Abs": kir.Abs, "Sqrt": kir.Sqrt, "FMA": kir.FMA,
	"Floor": kir.Floor, "Ceil": kir.Ceil, "Trunc": kir.Trunc, "RoundToEven": kir.RoundEven,
}

// exact lists the other functions that round nothing, given float32 arguments.
var exact = []string{
	"Round", "Copysign", "Mod", "Modf", "Remainder", "Frexp", "Logb", "Ilogb", "Max", "Min", "IsNaN", "IsInf", "Signbit",
}

// applyMath calls a function of kmath in one precision.
func (t *translator) applyMath(name string, precision kir.Type, args []*kir.Instr) []*kir.Instr {
	if op, ok := intrinsics[name]; ok {
		return []*kir.Instr{t.Op(op, args...)}
	}
	return t.Call(t.library(name, precision), args...)
}

// math translates a function of package math, which is that of kmath in float64.
func (f *frame) math(e *ast.CallExpr, name string) []*kir.Instr {
	switch name {
	case "Float32bits", "Float32frombits", "Float64bits", "Float64frombits":
		return []*kir.Instr{f.Emit(kir.Instr{Op: kir.Bitcast, Type: scalarOf(f.typeOf(e)), Args: f.scalars(e)})}
	case "NaN":
		return []*kir.Instr{f.Const(kir.F64, math.Float64bits(math.NaN()))}
	case "Inf":
		infinity := f.Const(kir.F32, kir.F32.FloatBits(math.Inf(1)))
		negative := f.OpInt(kir.Lt, f.scalars(e)[0], 0)
		return []*kir.Instr{f.Convert(kir.F64, f.Op(kir.Select, negative, f.Op(kir.Neg, infinity), infinity))}
	}
	if _, ok := intrinsics[name]; !ok && f.library(name, kir.F64) == nil {
		unsupported(e.Pos(), "math."+name, "write it with arithmetic and the usual functions, such as Sqrt, Exp, Log, Pow, Sin and Floor")
	}
	args := f.scalars(e)
	narrow := slices.Clone(args)
	for i, arg := range args {
		if arg.Type == kir.F64 {
			narrow[i] = f.Narrow(arg)
		}
	}
	delete(f.single, e)
	if !slices.Contains(narrow, nil) {
		results := f.applyMath(name, kir.F32, narrow)
		if results[0].Type == kir.F32 {
			f.single[e] = results[0]
		}
		if slices.Contains(exact, name) {
			return f.widen(results)
		}
	}
	return f.applyMath(name, kir.F64, args)
}

// widen converts to float64 those of some values that are float32.
func (t *translator) widen(values []*kir.Instr) (list []*kir.Instr) {
	for _, v := range values {
		if v.Type == kir.F32 {
			v = t.Convert(kir.F64, v)
		}
		list = append(list, v)
	}
	return list
}

// bits translates a function of math/bits.
func (f *frame) bits(e *ast.CallExpr, name string) *kir.Instr {
	base := strings.TrimRight(name, "0123456789")
	if !slices.Contains([]string{"OnesCount", "LeadingZeros", "Len", "TrailingZeros", "RotateLeft", "Reverse", "ReverseBytes"}, base) {
		unsupported(e.Pos(), "bits."+name, "compute with halves in a uint64")
	}
	args := f.scalars(e)
	x, t := args[0], args[0].Type
	width := f.Const(t, uint64(t.Bits()))
	switch base {
	case "OnesCount":
		x = f.Op(kir.OnesCount, x)
	case "LeadingZeros":
		x = f.Op(kir.LeadingZeros, x)
	case "Len":
		x = f.Op(kir.Sub, width, f.Op(kir.LeadingZeros, x))
	case "TrailingZeros":
		x = f.Op(kir.OnesCount, f.Op(kir.And, f.Op(kir.Not, x), f.OpInt(kir.Sub, x, 1)))
	case "RotateLeft":
		n := f.OpInt(kir.And, f.Convert(t, args[1]), int64(t.Bits()-1))
		x = f.Op(kir.Or, f.Op(kir.Shl, x, n), f.Op(kir.Shr, x, f.Op(kir.Sub, width, n)))
	case "Reverse":
		x = f.reverse(x, 1)
	case "ReverseBytes":
		x = f.reverse(x, 8)
	}
	return f.Convert(scalarOf(f.typeOf(e)), x)
}

// reverse puts the runs of some bits in x in the opposite order, by swapping
// neighbours, then pairs of them, and so on.
func (t *translator) reverse(x *kir.Instr, run int64) *kir.Instr {
	for ; run < int64(x.Type.Bits()); run *= 2 {
		low := t.Const(x.Type, math.MaxUint64/(1<<run+1))
		x = t.Op(kir.Or, t.OpInt(kir.Shl, t.Op(kir.And, x, low), run), t.Op(kir.And, t.OpInt(kir.Shr, x, run), low))
	}
	return x
}
