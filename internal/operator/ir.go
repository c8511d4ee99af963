package operator

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/pass"
)

// Op returns the operation that the operator is on one scalar.
func (b Builtin) Op() kir.Op {
	return [...]kir.Op{kir.Add, kir.Mul, kir.Min, kir.Max, kir.And, kir.Or, kir.Xor}[b]
}

// Define gives the operator its IR, which combine builds when it is first needed.
func (o *Operator) Define(combine func(b *kir.Builder, x, y []*kir.Instr) []*kir.Instr) {
	o.IR = sync.OnceValue(func() *kir.Func {
		b := kir.NewBuilder("combine", [3]int{})
		return b.Finish(combine(b, o.Params(b), o.Params(b))...)
	})
}

// Empty builds the identity, or zeros if there is none.
func (o *Operator) Empty(b *kir.Builder) []*kir.Instr {
	bytes := make([]byte, o.Size)
	copy(bytes, o.Identity)
	return o.Const(b, bytes)
}

// Apply builds the combination of two values.
func (o *Operator) Apply(b *kir.Builder, x, y []*kir.Instr) []*kir.Instr {
	if f := o.IR(); f.OpenCLC != "" {
		return b.Call(f, slices.Concat(x, y)...)
	}
	return b.Inline(o.IR(), slices.Concat(x, y)...)
}

func (b Builtin) build(parts []part) func(*kir.Builder, []*kir.Instr, []*kir.Instr) []*kir.Instr {
	return func(code *kir.Builder, x, y []*kir.Instr) (z []*kir.Instr) {
		for _, p := range parts {
			i := len(z)
			pair := func(j, k int) *kir.Instr { return code.Op(b.Op(), x[i+j], y[i+k]) }
			switch {
			case p.kind < reflect.Complex64:
				z = append(z, pair(0, 0))
			case b == Multiplies:
				z = append(z, code.Op(kir.Sub, pair(0, 0), pair(1, 1)), code.Op(kir.Add, pair(0, 1), pair(1, 0)))
			default:
				z = append(z, pair(0, 0), pair(1, 1))
			}
		}
		return z
	}
}

// InOpenCLC returns the operator with IR that calls its Code, for an OpenCL device.
func (o *Operator) InOpenCLC() *Operator {
	b := kir.NewBuilder("custom_call", [3]int{})
	x := o.Params(b)
	o.Params(b)
	f := b.Finish(x...)
	f.Outline = true
	f.OpenCLC = strings.ReplaceAll(o.Code+callCode(o.Layout), "$", "custom")
	other := *o
	other.IR = func() *kir.Func { return f }
	return &other
}

var cTypes = [...]string{
	kir.Bool: "uchar", kir.I8: "char", kir.U8: "uchar", kir.I16: "short", kir.U16: "ushort", kir.I32: "int", kir.U32: "uint",
	kir.I64: "long", kir.U64: "ulong", kir.F32: "float", kir.F64: "double",
}

// callCode returns the function that gives $_op the scalars of two values, and takes its result apart.
func callCode(l pass.Layout) string {
	var members, params, results []string
	var fill, empty strings.Builder
	for i, f := range slices.Concat(l.Fields, l.Fields) {
		stored, value := cTypes[f.Type], cTypes[f.Type]
		if f.Type == kir.Bool {
			value = "bool"
		}
		if member := fmt.Sprintf("%s of_%[1]s[%d];", stored, l.Size/f.Type.Size()); !slices.Contains(members, member) {
			members = append(members, member)
		}
		scalar := fmt.Sprintf("%c.of_%s[%d]", "ab"[i/len(l.Fields)], stored, f.Offset/f.Type.Size())
		params = append(params, fmt.Sprintf("%s p%d", value, i))
		fmt.Fprintf(&fill, "\t%s = p%d;\n", scalar, i)
		if 0 < i && i < len(l.Fields) {
			results = append(results, fmt.Sprintf("%s *r%d", value, i))
			fmt.Fprintf(&empty, "\t*r%d = %s;\n", i, scalar)
		}
	}
	first := l.Fields[0]
	return fmt.Sprintf("typedef char $_must_have_the_size_of_its_Go_type[sizeof($_t) == %d ? 1 : -1];\n"+
		"static inline %s $_call(%s) {\n\tunion { $_t value; %s } a, b;\n%s\ta.value = $_op(a.value, b.value);\n%s\treturn a.of_%[2]s[%[7]d];\n}\n",
		l.Size, cTypes[first.Type], strings.Join(append(params, results...), ", "), strings.Join(members, " "), &fill, &empty, first.Offset/first.Type.Size())
}
