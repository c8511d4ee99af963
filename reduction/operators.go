// Package reduction combines many values into one, or into an array, on any
// device.
//
// [Sum], [Dot], [Histogram] and the like are whole commands. To reduce inside a
// kernel, give it a [Var] or an [Array]: as a parameter of a Go kernel, through
// [ParallelFor] for a closure, or through [Define] for OpenCL C.
//
// A result replaces what its buffer held, unless [Accumulate] is given. Integers
// wrap, and a minimum or maximum treats NaN and -0 as Go's min and max do. A
// reduction gives the same bits on every run on one device, and on the host
// whatever the number of workers.
//
// # Operators
//
// An operator is a type. Besides those of this package, it can be any empty
// struct whose Combine method is associative and commutative. The other methods
// are optional:
//
//	// Combine returns the combination of two values.
//	Combine(a, b T) T
//	// Identity returns the value that Combine can ignore. Without one, a
//	// reduction has to accumulate.
//	Identity() T
//	// CombineAll sets into[at[j]] to Combine(into[at[j]], values[j]) for each j
//	// in order. It saves an indirect call for each value; "sluice gen" writes it.
//	CombineAll(into []T, at []int, values []T)
//	// From turns an element of any type E into a value, for ReduceAlong,
//	// ReduceSegments and ReduceByKey.
//	From(element E, index int) T
//	// OpenCL defines the type "element", laid out as T, and the function
//	// "element combine(element a, element b)". The ready-made commands use
//	// it on OpenCL in place of Combine.
//	OpenCL() string
//
// "sluice gen" translates Combine and From for the ready-made commands that it
// finds them in, which can then run on any device.
//
// T must hold no pointers, and take at most 1 KiB.
package reduction

import (
	"reflect"

	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/kernel/half"
)

// The types that the ready-made commands take.
type (
	// Integer is any integer type.
	Integer interface {
		~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
	}
	// Float is any floating-point type.
	Float interface{ ~float32 | ~float64 }
	// Real is any type of number that has an order.
	Real interface{ Integer | Float }
	// Number is any type of number.
	Number interface {
		Real | ~complex64 | ~complex128
	}
	// Bits is any type that has and, or and xor.
	Bits interface{ Integer | ~bool }
)

// The built-in operators. On a struct or an array they work part by part.
type (
	// Plus adds numbers. Its identity is 0.
	Plus struct{}
	// Multiplies multiplies numbers. Its identity is 1.
	Multiplies struct{}
	// Minimum is Go's min. Its identity is the greatest integer, or +Inf.
	Minimum struct{}
	// Maximum is Go's max. Its identity is the least integer, or -Inf.
	Maximum struct{}
	// BitAnd is & on integers and && on bools. Its identity is all ones, or true.
	BitAnd struct{}
	// BitOr is | on integers and || on bools. Its identity is 0, or false.
	BitOr struct{}
	// BitXor is ^ on integers and != on bools. Its identity is 0, or false.
	BitXor struct{}
)

func builtinOf[Op any]() (operator.Builtin, bool) {
	switch any((*Op)(nil)).(type) {
	case *Plus:
		return operator.Plus, true
	case *Multiplies:
		return operator.Multiplies, true
	case *Minimum:
		return operator.Minimum, true
	case *Maximum:
		return operator.Maximum, true
	case *BitAnd:
		return operator.BitAnd, true
	case *BitOr:
		return operator.BitOr, true
	case *BitXor:
		return operator.BitXor, true
	}
	return 0, false
}

// operatorOf returns the operator that Op is on T.
func operatorOf[T, Op any]() (*operator.Operator, error) {
	t, name := reflect.TypeFor[T](), reflect.TypeFor[Op]()
	if err := raw.Check(t); err != nil {
		return nil, port.Invalidf("cannot reduce: %w", err)
	}
	if t.Size() > operator.MaxSize {
		return nil, port.Invalidf("cannot reduce %v, which is larger than %d bytes: use an Array", t, operator.MaxSize)
	}
	if name.Size() != 0 {
		return nil, port.Invalidf("operator %v is not an empty struct", name)
	}
	if b, ok := builtinOf[Op](); ok {
		if isHalf(t) {
			return nil, port.Invalidf("%v does not apply to %v, which is only for storage: reduce it as float32", b, t)
		}
		o, err := b.On(t)
		if err != nil {
			return nil, port.Invalidf("cannot reduce %v: %w", t, err)
		}
		return o, nil
	}
	op := any(new(Op))
	if x, ok := any(new(T)).(ownOperators[T]); ok {
		if o := x.operator(nil, op); o != nil {
			return o, nil
		}
	}
	if c, ok := op.(combiner[T]); ok {
		return custom(c), nil
	}
	switch op.(type) {
	case *ArgMinimum, *ArgMaximum:
		return nil, port.Invalidf("%v works on a reduction.Indexed, and not on %v: make the result's elements of that type", name, t)
	case *Pooled:
		return nil, port.Invalidf("%v works on a reduction.Moments, and not on %v: make the result's elements of that type", name, t)
	}
	return nil, port.Invalidf("operator %v has no method Combine(a, b %v) %[2]v", name, t)
}

func isHalf(t reflect.Type) bool {
	return t == reflect.TypeFor[half.Float16]() || t == reflect.TypeFor[half.BFloat16]()
}

// ownOperators is what *T implements if this package has operators for T alone.
type ownOperators[T any] interface {
	// operator returns what op is on this type, or nil. The first parameter keeps a type that
	// embeds such a one from passing for it.
	operator(_ *T, op any) *operator.Operator
}

type combiner[T any] interface{ Combine(a, b T) T }

func custom[T any](op combiner[T]) *operator.Operator {
	var all func([]T, []int, []T)
	if op, ok := op.(interface{ CombineAll([]T, []int, []T) }); ok {
		all = op.CombineAll
	}
	var identity *T
	if op, ok := op.(interface{ Identity() T }); ok {
		identity = new(op.Identity())
	}
	o := operator.Custom(op.Combine, all, identity)
	if op, ok := op.(interface{ OpenCL() string }); ok {
		o.Code = "#define element $_element\n#define combine $_combine_elements\n" + op.OpenCL() + "\n" +
			wrapOperator("element", "combine") + "#undef element\n#undef combine\n"
	}
	return o
}

// wrapOperator returns the code of an operator that the user wrote in OpenCL C.
func wrapOperator(cType, function string) string {
	return "typedef " + cType + " $_t;\nstatic inline $_t $_op($_t a, $_t b) { return " + function + "(a, b); }\n"
}
