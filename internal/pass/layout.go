package pass

import (
	"encoding/binary"
	"reflect"

	"github.com/sluice/sluice/internal/kir"
)

// A Layout is how a Go type without pointers lies in memory. In the IR a value of it is a list of scalars.
type Layout struct {
	Size   int
	Fields []kir.Field
}

var scalars = [...]kir.Type{
	reflect.Bool: kir.Bool, reflect.Int8: kir.I8, reflect.Uint8: kir.U8, reflect.Int16: kir.I16, reflect.Uint16: kir.U16,
	reflect.Int32: kir.I32, reflect.Uint32: kir.U32, reflect.Int64: kir.I64, reflect.Uint64: kir.U64,
	reflect.Int: kir.I64, reflect.Uint: kir.U64, reflect.Uintptr: kir.U64,
	reflect.Float32: kir.F32, reflect.Float64: kir.F64, reflect.Complex64: kir.F32, reflect.Complex128: kir.F64,
}

// LayoutOf returns the layout of a type.
func LayoutOf(t reflect.Type) Layout { return Layout{int(t.Size()), appendFields(nil, t, 0)} }

func appendFields(fields []kir.Field, t reflect.Type, offset int) []kir.Field {
	switch t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			fields = appendFields(fields, f.Type, offset+int(f.Offset))
		}
	case reflect.Array:
		for i := range t.Len() {
			fields = appendFields(fields, t.Elem(), offset+i*int(t.Elem().Size()))
		}
	default:
		for scalar, at := scalars[t.Kind()], 0; at < int(t.Size()); at += scalar.Size() { // a complex number has two
			fields = append(fields, kir.Field{Type: scalar, Offset: offset + at})
		}
	}
	return fields
}

func (l Layout) index(b *kir.Builder, i *kir.Instr, f kir.Field) *kir.Instr {
	return b.OpInt(kir.Add, b.OpInt(kir.Mul, i, int64(l.Size/f.Type.Size())), int64(f.Offset/f.Type.Size()))
}

// Load returns the i-th value in a memory.
func (l Layout) Load(b *kir.Builder, m *kir.Memory, i *kir.Instr) (value []*kir.Instr) {
	for _, f := range l.Fields {
		value = append(value, b.Load(f.Type, m, l.index(b, i, f)))
	}
	return value
}

// Store changes the i-th value in a memory.
func (l Layout) Store(b *kir.Builder, m *kir.Memory, i *kir.Instr, value []*kir.Instr) {
	for j, f := range l.Fields {
		b.Store(m, l.index(b, i, f), value[j])
	}
}

// Const returns the value that has some bytes.
func (l Layout) Const(b *kir.Builder, bytes []byte) (value []*kir.Instr) {
	for _, f := range l.Fields {
		var bits [8]byte
		copy(bits[:f.Type.Size()], bytes[f.Offset:])
		value = append(value, b.Const(f.Type, binary.LittleEndian.Uint64(bits[:])))
	}
	return value
}

// Params adds a value to the parameters of a function.
func (l Layout) Params(b *kir.Builder) (value []*kir.Instr) {
	for _, f := range l.Fields {
		value = append(value, b.Param(f.Type, kir.Whole(f.Type)))
	}
	return value
}
