package reduction

import (
	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/kernel"
)

// These functions are in the language of kernels. A round of their outer loops takes one phase, or
// several if there are more values than items.

// ReduceGroup returns the combination of one or more values, which the items of a work-group find
// together, and leaves anything in their place. Call it outside the phases of a Go kernel, usually
// with one of the group's arrays that has a value for each item. Every device gives the same bits.
func ReduceGroup[Op, T any](g kernel.Group, values []T) T {
	for n := len(values); n > 1; n -= n / 2 {
		for first := 0; first < n/2; first += g.Size {
			for item := range g.Items() {
				if i := first + item; i < n/2 {
					values[i] = apply[Op](values[i], values[n-n/2+i])
				}
			}
		}
	}
	return values[0]
}

// ScanGroup replaces each value by its combination with those before it, and returns the last.
// It keeps their order, so Op need not be commutative. It is called as [ReduceGroup] is.
func ScanGroup[Op, T any](g kernel.Group, values []T) T {
	for half := 1; half < len(values); half *= 2 {
		for first := 0; first < len(values); first += g.Size {
			for item := range g.Items() {
				if i := first + item; i < len(values) && i&half != 0 { // it is in the upper half of a block, and both halves are scanned
					values[i] = apply[Op](values[i&-half-1], values[i])
				}
			}
		}
	}
	return values[len(values)-1]
}

// apply combines two values. "sluice gen" finds it by this name, and puts the operator in its place.
// So its body runs only when a test calls a kernel directly.
func apply[Op, T any](a, b T) T {
	known := pass.Cached(func() *applied[T, Op] {
		op, err := operatorOf[T, Op]()
		return &applied[T, Op]{op, err}
	})
	if known.err != nil {
		panic(known.err) // the generator refuses such a kernel
	}
	known.op.Combine(raw.BytesOf(&a), raw.BytesOf(&b))
	return a
}

type applied[T, Op any] struct {
	op  *operator.Operator
	err error
}
