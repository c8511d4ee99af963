package fold

import (
	"reflect"

	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/raw"
)

// A Map turns the elements of an input into the values that are folded.
type Map struct {
	From, To pass.Layout
	// Go fills values from the elements of a run, of which x starts with the first.
	Go func(values, x []byte, r Run)
	// IR builds the value for an element. It is nil if there is only the Go.
	IR    func(b *kir.Builder, element []*kir.Instr, index *kir.Instr) []*kir.Instr
	Fails bool // the IR holds a check
}

// Same returns the map that changes nothing.
func Same(l pass.Layout) *Map {
	m, _ := convert(l, l)
	return m
}

// Convert returns the map that converts a type to another, number by number.
func Convert(from, to reflect.Type) (_ *Map, ok bool) {
	return convert(pass.LayoutOf(from), pass.LayoutOf(to))
}

func convert(from, to pass.Layout) (_ *Map, ok bool) {
	if len(from.Fields) != len(to.Fields) {
		return nil, false
	}
	loops := make([]loop, len(from.Fields))
	for i, f := range from.Fields {
		if !widens(f.Type, to.Fields[i].Type) {
			return nil, false
		}
		loops[i] = converters[f.Type](to.Fields[i].Type)
	}
	return &Map{
		From: from, To: to,
		Go: func(values, x []byte, r Run) {
			for i, each := range loops {
				each(values[to.Fields[i].Offset:], to.Size, x[from.Fields[i].Offset:], r.Step*from.Size, r.Count)
			}
		},
		IR: func(b *kir.Builder, element []*kir.Instr, _ *kir.Instr) (value []*kir.Instr) {
			for i, x := range element {
				if t := to.Fields[i].Type; t != x.Type {
					x = b.Convert(t, x)
				}
				value = append(value, x)
			}
			return value
		},
	}, true
}

// widens reports whether a scalar may become another type: one of its own sort that has all its values, or
// for an integer any float.
func widens(from, to kir.Type) bool {
	if from.IsInt() && to.IsInt() && from.IsSigned() != to.IsSigned() {
		return to.IsSigned() && from.Size() < to.Size()
	}
	return from == to || from.IsInt() && to.IsFloat() || from.Size() <= to.Size() && (from.IsInt() && to.IsInt() || from.IsFloat() && to.IsFloat())
}

// A loop converts n numbers. The steps between them are in bytes.
type loop func(to []byte, toStep int, from []byte, fromStep, n int)

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

var converters = [...]func(to kir.Type) loop{
	kir.Bool: converter[uint8], kir.I8: converter[int8], kir.I16: converter[int16], kir.I32: converter[int32], kir.I64: converter[int64],
	kir.U8: converter[uint8], kir.U16: converter[uint16], kir.U32: converter[uint32], kir.U64: converter[uint64],
	kir.F32: converter[float32], kir.F64: converter[float64],
}

func converter[From number](to kir.Type) loop {
	switch to {
	case kir.F32:
		return convertAll[From, float32]
	case kir.F64:
		return convertAll[From, float64]
	}
	// The bits of an integer do not depend on whether its new type has a sign.
	return [...]loop{1: convertAll[From, uint8], 2: convertAll[From, uint16], 4: convertAll[From, uint32], 8: convertAll[From, uint64]}[to.Size()]
}

func convertAll[From, To number](to []byte, toStep int, from []byte, fromStep, n int) {
	for i := range n {
		*raw.At[To](to, i*toStep) = To(*raw.At[From](from, i*fromStep))
	}
}

// Method returns the map of an operator's From method, given its translation if there is one.
func Method[T, A any](from func(T, int) A, translated *kir.Func) *Map {
	m := &Map{From: pass.LayoutOf(reflect.TypeFor[T]()), To: pass.LayoutOf(reflect.TypeFor[A]())}
	m.Go = func(values, x []byte, r Run) {
		for out, in, i := raw.Slice[A](values), raw.Slice[T](x), 0; i < r.Count; i++ {
			out[i] = from(in[i*r.Step], r.Index+i*r.IndexStep)
		}
	}
	if translated != nil {
		m.Fails = kir.Contains(translated.Body, func(in *kir.Instr) bool { return in.Op.Checks() })
		m.IR = func(b *kir.Builder, element []*kir.Instr, index *kir.Instr) []*kir.Instr {
			return b.Inline(translated, append(element, index)...)
		}
	}
	return m
}
