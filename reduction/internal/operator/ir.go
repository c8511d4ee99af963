package operator

import (
	"reflect"
	"sync"

	"github.com/sluice/sluice/internal/kir"
)

// TypeOf returns the IR's type for a kind of number. For a complex number it is the type of each half.
func TypeOf(k reflect.Kind) kir.Type {
	return [...]kir.Type{
		reflect.Bool: kir.Bool, reflect.Int8: kir.I8, reflect.Uint8: kir.U8, reflect.Int16: kir.I16, reflect.Uint16: kir.U16,
		reflect.Int32: kir.I32, reflect.Uint32: kir.U32, reflect.Int64: kir.I64, reflect.Uint64: kir.U64,
		reflect.Int: kir.I64, reflect.Uint: kir.U64, reflect.Uintptr: kir.U64,
		reflect.Float32: kir.F32, reflect.Float64: kir.F64, reflect.Complex64: kir.F32, reflect.Complex128: kir.F64,
	}[k]
}

// Op returns the operation that the operator is on one scalar.
func (b Builtin) Op() kir.Op {
	return [...]kir.Op{kir.Add, kir.Mul, kir.Min, kir.Max, kir.And, kir.Or, kir.Xor}[b]
}

// IR returns an [Operator.IR] for the values of a type, given a function that builds their combination.
func IR(t reflect.Type, combine func(b *kir.Builder, x, y []*kir.Instr) []*kir.Instr) func() ([]kir.Field, *kir.Func) {
	return irOf(appendParts(nil, t, 0), combine)
}

func irOf(parts []part, combine func(b *kir.Builder, x, y []*kir.Instr) []*kir.Instr) func() ([]kir.Field, *kir.Func) {
	return sync.OnceValues(func() (fields []kir.Field, _ *kir.Func) {
		for _, p := range parts {
			t := TypeOf(p.kind)
			for offset := 0; offset < p.size; offset += t.Size() {
				fields = append(fields, kir.Field{Type: t, Offset: p.offset + offset})
			}
		}
		b := kir.NewBuilder("combine", [3]int{})
		value := func() (scalars []*kir.Instr) {
			for _, f := range fields {
				scalars = append(scalars, b.Param(f.Type, kir.Whole(f.Type)))
			}
			return scalars
		}
		return fields, b.Finish(combine(b, value(), value())...)
	})
}

func (b Builtin) ir(parts []part) func() ([]kir.Field, *kir.Func) {
	return irOf(parts, func(code *kir.Builder, x, y []*kir.Instr) (z []*kir.Instr) {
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
	})
}
