package golang

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/emit/text"
	"github.com/sluice/sluice/internal/kir"
)

var typeNames = []string{
	kir.Bool: "bool", kir.I8: "int8", kir.I16: "int16", kir.I32: "int32", kir.I64: "int64",
	kir.U8: "uint8", kir.U16: "uint16", kir.U32: "uint32", kir.U64: "uint64", kir.F32: "float32", kir.F64: "float64",
}

var (
	operators = map[kir.Op]string{
		kir.Add: "+", kir.Sub: "-", kir.Mul: "*", kir.Div: "/", kir.Rem: "%", kir.And: "&", kir.Or: "|", kir.Xor: "^",
		kir.Shl: "<<", kir.Shr: ">>", kir.Eq: "==", kir.Ne: "!=", kir.Lt: "<", kir.Le: "<=",
	}
	logical   = map[kir.Op]string{kir.And: "&&", kir.Or: "||", kir.Xor: "!="}
	functions = map[kir.Op]struct{ path, name string }{
		kir.Min: {abiPath, "Min"}, kir.Max: {abiPath, "Max"}, kir.Select: {abiPath, "Select"},
		kir.Abs: {kmathPath, "Abs"}, kir.Sqrt: {kmathPath, "Sqrt"}, kir.FMA: {kmathPath, "FMA"},
		kir.Floor: {kmathPath, "Floor"}, kir.Ceil: {kmathPath, "Ceil"},
		kir.Trunc: {kmathPath, "Trunc"}, kir.RoundEven: {kmathPath, "RoundToEven"},
	}
	atomics = map[kir.Op]string{
		kir.AtomicAdd: "Add", kir.AtomicMin: "Min", kir.AtomicMax: "Max",
		kir.AtomicAnd: "And", kir.AtomicOr: "Or", kir.AtomicSwap: "Swap", kir.AtomicCAS: "CompareAndSwap",
	}
)

// literal returns a constant, without its type if Go has a constant for it.
func (p *printer) literal(in *kir.Instr) string {
	switch t := in.Type; {
	case t == kir.Bool:
		return strconv.FormatBool(in.Aux != 0)
	case t.IsSigned():
		return strconv.FormatInt(int64(in.Aux), 10)
	case t.IsInt():
		return strconv.FormatUint(in.Aux, 10)
	}
	if x := in.Type.Float(in.Aux); !math.IsNaN(x) && !math.IsInf(x, 0) && (x != 0 || in.Aux == 0) {
		return strconv.FormatFloat(x, 'g', -1, in.Type.Bits())
	}
	return fmt.Sprintf("%s(%#x)", p.qualify("math", fmt.Sprintf("Float%dfrombits", in.Type.Bits())), in.Aux)
}

// operand returns an expression for a value that binds as tightly as a call.
func (p *printer) operand(in *kir.Instr) string {
	switch {
	case in.Op == kir.Text:
		return strconv.Quote(p.kernel.Texts[in.Aux])
	case in.Op == kir.Const && in.Type == kir.Bool:
		return p.literal(in)
	case in.Op == kir.Const:
		return fmt.Sprintf("%s(%s)", typeNames[in.Type], p.literal(in))
	}
	return p.values.Of(in)
}

func (p *printer) bare(in *kir.Instr) string { return text.Bare(p.operand(in)) }

func (p *printer) operands(list []*kir.Instr) string {
	var parts []string
	for _, in := range list {
		parts = append(parts, p.bare(in))
	}
	return strings.Join(parts, ", ")
}

// variable is operand, but gives a variable to a constant. Go refuses to compile
// some operations on constants that would fail, even if they are never reached.
func (p *printer) variable(in *kir.Instr) string {
	if in.Op != kir.Const {
		return p.operand(in)
	}
	name := p.values.Fresh()
	p.lines.Printf("%s := %s", name, p.operand(in))
	return name
}

// element returns the place that an access names.
func (p *printer) element(in *kir.Instr) string {
	t, index := in.Accessed(), in.Args[0]
	name := p.names[view{in.Mem, t}]
	if i, ok := index.Int(); ok && i >= 0 && (!in.Mem.Space.Declared() || i < int64(in.Mem.Size/t.Size())) {
		return fmt.Sprintf("%s[%d]", name, i)
	}
	return fmt.Sprintf("%s[%s]", name, text.Bare(p.variable(index)))
}

// expression returns what an instruction with a value computes.
func (p *printer) expression(in *kir.Instr) string {
	t := typeNames[in.Type]
	if f, ok := functions[in.Op]; ok {
		return fmt.Sprintf("%s(%s)", p.qualify(f.path, f.name), p.operands(in.Args))
	}
	switch in.Op {
	case kir.Var, kir.Get:
		return p.operand(in.Args[0])
	case kir.Load:
		return p.element(in)
	case kir.Size:
		return fmt.Sprintf("c.Size(%d)", in.Aux)
	case kir.Dim:
		return p.dimension(in)
	case kir.Convert:
		if in.Type == in.Args[0].Type {
			return p.operand(in.Args[0])
		}
		return fmt.Sprintf("%s(%s)", t, text.Bare(p.variable(in.Args[0])))
	case kir.Bitcast:
		name := map[bool]string{true: "Float%dfrombits", false: "Float%dbits"}[in.Type.IsFloat()]
		return fmt.Sprintf("%s(%s)", p.qualify("math", fmt.Sprintf(name, in.Type.Bits())), p.bare(in.Args[0]))
	case kir.OnesCount, kir.LeadingZeros:
		name := map[kir.Op]string{kir.OnesCount: "OnesCount", kir.LeadingZeros: "LeadingZeros"}[in.Op]
		return fmt.Sprintf("%s(%s%d(%s))", t, p.qualify("math/bits", name), in.Type.Bits(), p.bare(in.Args[0]))
	case kir.MulHigh: // the generator makes it only for uint64
		high := p.values.Fresh()
		p.lines.Printf("%s, _ := %s(%s)", high, p.qualify("math/bits", "Mul64"), p.operands(in.Args))
		return high
	case kir.Neg:
		return "(-" + p.operand(in.Args[0]) + ")"
	case kir.Not:
		return map[bool]string{true: "(!", false: "(^"}[in.Type == kir.Bool] + p.operand(in.Args[0]) + ")"
	}
	if in.Op.Atomic() {
		return p.atomic(in)
	}
	return p.binary(in)
}

func (p *printer) binary(in *kir.Instr) string {
	x, y, operator := p.operand(in.Args[0]), p.operand(in.Args[1]), operators[in.Op]
	switch constant := in.Args[1].Op == kir.Const; {
	case in.Type == kir.Bool && !in.Op.Compares():
		operator = logical[in.Op]
	case (in.Op == kir.Div || in.Op == kir.Rem) && constant && in.Args[1].Aux == 0:
		y = p.variable(in.Args[1])
	case constant:
		y = p.literal(in.Args[1])
	case (in.Op == kir.Shl || in.Op == kir.Shr) && in.Type.IsSigned():
		y = fmt.Sprintf("%s(%s)", typeNames[in.Type.Unsigned()], text.Bare(y))
	}
	if in.Type.IsFloat() && (in.Op == kir.Mul || in.Op == kir.Div) { // the conversion forbids fusing
		return fmt.Sprintf("%s(%s %s %s)", typeNames[in.Type], x, operator, y)
	}
	return fmt.Sprintf("(%s %s %s)", x, operator, y)
}

// dimension uses the length of a slice where it can, which lets Go drop its own checks.
func (p *printer) dimension(in *kir.Instr) string {
	if views := p.views[in.Mem]; in.Mem.Space == kir.Buffer && in.Aux == kir.Length && len(views) > 0 && views[0].Size() == in.Mem.Size {
		return fmt.Sprintf("int64(len(%s))", p.names[view{in.Mem, views[0]}])
	}
	return fmt.Sprintf("c.Dim(%d, %d)", slices.Index(p.kernel.Args, in.Mem), in.Aux)
}

func (p *printer) atomic(in *kir.Instr) string {
	if in.Type.IsFloat() {
		return fmt.Sprintf("%s(&%s, %s)", p.qualify(kernelPath, "Atomic"+atomics[in.Op]), p.element(in), p.operands(in.Args[1:]))
	}
	t := typeNames[in.Accessed()]
	function := p.qualify("sync/atomic", atomics[in.Op]+strings.ToUpper(t[:1])+t[1:])
	call := fmt.Sprintf("%s(&%s, %s)", function, p.element(in), p.operands(in.Args[1:]))
	if in.Op == kir.AtomicAdd { // Go's gives the new value
		return fmt.Sprintf("(%s - %s)", call, p.operand(in.Args[1]))
	}
	return call
}
