package operator

import (
	"fmt"
	"reflect"

	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/raw"
)

// Builtin names an operator that works on numbers, and part by part on the
// structs and arrays that are made of them.
type Builtin uint8

// The built-in operators, and their number.
const (
	Plus Builtin = iota
	Multiplies
	Minimum
	Maximum
	BitAnd
	BitOr
	BitXor
	Builtins
)

// String returns the name of the operator's type in package reduction.
func (b Builtin) String() string {
	return [...]string{"Plus", "Multiplies", "Minimum", "Maximum", "BitAnd", "BitOr", "BitXor"}[b]
}

// A part is one number or bool in a value.
type part struct {
	offset, size int
	kind         reflect.Kind
	scalar
}

func appendParts(parts []part, t reflect.Type, offset int) []part {
	switch t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			parts = appendParts(parts, f.Type, offset+int(f.Offset))
		}
	case reflect.Array:
		for i := range t.Len() {
			parts = appendParts(parts, t.Elem(), offset+i*int(t.Elem().Size()))
		}
	default:
		parts = append(parts, part{offset: offset, size: int(t.Size()), kind: t.Kind()})
	}
	return parts
}

// On returns the operator for a type that holds no pointers.
func (b Builtin) On(t reflect.Type) (*Operator, error) {
	size, parts := int(t.Size()), appendParts(nil, t, 0)
	o := &Operator{Layout: pass.LayoutOf(t), Identity: raw.Alloc(size)}
	for i := range parts {
		p := &parts[i]
		if p.scalar = scalars[p.kind](b); p.loop == nil {
			return nil, fmt.Errorf("%v does not apply to %v", b, p.kind)
		}
		copy(o.Identity[p.offset:], p.identity)
	}
	apply := func(cells []byte, at []int, values []byte, step int) {
		if len(at) == 0 {
			return
		}
		for i := range parts {
			p := &parts[i]
			p.loop(cells[p.offset:], size, at, values[p.offset:], step*size)
		}
	}
	o.Scatter = func(cells []byte, at []int, values []byte) { apply(cells, at, values, 1) }
	o.prepend = func(x, left []byte, step int) { apply(x, indices[:len(x)/size], left, step) }
	if o.fold = o.FoldInOrder; parts[0].size == size {
		o.fold, o.scan, o.merge = parts[0].fold, parts[0].scan, parts[0].merge
	}
	o.Code, o.Atomic = b.code(parts, size), b.atomic(parts)
	if o.Define(b.build(parts)); b == Plus {
		o.compensate(parts)
	}
	return o, nil
}
