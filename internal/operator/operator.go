// Package operator holds what a reduction needs to know of an operator on one
// type: its identity, loops that apply it to many values in Go, and its code for devices.
//
// Values are bytes here. So the code that drives a reduction is compiled once,
// and pays for an indirect call by the batch and not by the element.
package operator

import (
	"reflect"
	"slices"

	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/raw"
)

// Batch is the most values that one call of Scatter or Scan's loops takes.
const Batch = 256

// MaxSize is the most bytes in a value. Larger ones would fit neither a device's
// registers nor its local memory.
const MaxSize = 1024

// An Operator is an associative operator on values of one type. It never changes
// once it is in use.
type Operator struct {
	pass.Layout
	Identity []byte // nil if there is none

	// Code defines, in OpenCL C, the type $_t and "$_t $_op($_t a, $_t b)". It is
	// empty if the operator does not know its own.
	Code string
	// Atomic is the body of a function that combines the $_t v into the one at
	// "SPACE $_t *p" with 32-bit atomics. It is empty unless that can be done, and
	// gives the same bits in any order.
	Atomic string
	// IR returns the function that takes the scalars of two values and returns those of their
	// combination. It is nil if the operator does not know its own.
	IR func() *kir.Func

	// Scatter combines each of a batch of values into the cell that at names.
	Scatter func(cells []byte, at []int, values []byte)
	// Kahan is Scatter for cells that have residues, and KahanCode defines $_kahan, which does that
	// for one value in OpenCL C. Only a sum with floats in it has them.
	Kahan     func(cells, residues []byte, at []int, values []byte)
	KahanCode string
	// prepend sets x[j] to the combination of left[j*step] and x[j], in order.
	prepend func(x, left []byte, step int)
	// fold sets total to the combination of a batch of values.
	fold func(total, values []byte)
	// scan, if set, does for one batch what Scan does.
	scan func(out, batch, carry []byte)
	// merge, if set, does for values without flags what [Cells.Merge] does.
	merge func(into, from []byte)
}

var (
	zeros   [Batch]int
	indices = func() (s [Batch]int) {
		for i := range s {
			s[i] = i
		}
		return s
	}()
)

// Custom returns the operator of a function. All, which does what Scatter does,
// and identity may be nil.
func Custom[T any](combine func(a, b T) T, all func(into []T, at []int, values []T), identity *T) *Operator {
	if all == nil {
		all = func(into []T, at []int, values []T) {
			for j, k := range at {
				into[k] = combine(into[k], values[j])
			}
		}
	}
	o := &Operator{Layout: pass.LayoutOf(reflect.TypeFor[T]())}
	if identity != nil {
		o.Identity = raw.BytesOf(identity)
	}
	o.fold = o.FoldInOrder
	o.Scatter = func(cells []byte, at []int, values []byte) { all(raw.Slice[T](cells), at, raw.Slice[T](values)) }
	o.prepend = func(xBytes, leftBytes []byte, step int) {
		x, left := raw.Slice[T](xBytes), raw.Slice[T](leftBytes)
		for j := range x {
			x[j] = combine(left[j*step], x[j])
		}
	}
	return o
}

// Generated returns the operator of a generated kernel, given its function that combines n
// values into as many others.
func Generated(layout pass.Layout, merge func(n int64, into, from []byte), identity []byte) *Operator {
	o, size := &Operator{Layout: layout, Identity: identity}, layout.Size
	o.fold = o.FoldInOrder
	o.merge = func(into, from []byte) { merge(int64(len(from)/size), into, from) }
	o.Scatter = func(cells []byte, at []int, values []byte) {
		for j, k := range at {
			merge(1, cells[k*size:][:size], values[j*size:][:size])
		}
	}
	return o
}

// FoldInOrder sets total to the combination of a batch of values, from left to right.
func (o *Operator) FoldInOrder(total, values []byte) {
	rest := values[copy(total, values[:o.Size]):]
	o.Scatter(total, zeros[:len(rest)/o.Size], rest)
}

// Combine sets a to the combination of a and b, which are one value each.
func (o *Operator) Combine(a, b []byte) { o.Scatter(a, zeros[:1], b) }

// Scan sets each value of out to the combination of carry, which may be nil, and the values of x
// up to the same place. The two are the same memory or share none.
func (o *Operator) Scan(out, x, carry []byte) {
	// A batch is combined by itself first, so that a large carry does not round
	// away each of its small values.
	for batch := range slices.Chunk(x, Batch*o.Size) {
		result := out[:len(batch)]
		if o.scan != nil {
			o.scan(result, batch, carry)
		} else {
			copy(result, batch)
			if o.prepend(result[o.Size:], result, 1); carry != nil {
				o.prepend(result, carry, 0)
			}
		}
		carry, out = result[len(result)-o.Size:], out[len(result):]
	}
}
