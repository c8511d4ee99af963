// Package vector folds slices of numbers, in assembly where the processor allows
// and otherwise in Go, with the same bits either way.
//
// A slice is cut into rows of 256 bytes. Each lane is folded down the rows, the
// upper half of the lanes is folded into the lower until one is left, and what
// did not fill a row follows in order. So a result depends on the elements alone,
// and not on their address. Only the payload of a NaN is left open.
package vector

import (
	"reflect"

	"github.com/sluice/sluice/internal/raw"
)

//go:generate go run -C _asm . -out ../avx2_amd64.s -stubs ../avx2_amd64.go -pkg vector

// MaxBytes is the most that one call should be given. Assembly cannot be
// preempted, and each lane of a float sum gathers rounding errors.
const MaxBytes = 16 << 10

const rowBytes = 256

// The classes of element.
type (
	// Integer has all the operators.
	Integer interface {
		~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
	}
	// Real has an order.
	Real interface{ Integer | ~float32 | ~float64 }
	// Number has sums and products.
	Number interface {
		Real | ~complex64 | ~complex128
	}
)

type op uint8

const (
	sum op = iota
	dot
	product
	least
	greatest
	and
	or
	xor
	ops
)

// A table holds routines by operator and kind of element. Each folds one or more
// whole rows, and returns the result in its low bytes. Only dot reads y.
type table [ops][reflect.Complex128 + 1]func(x, y []byte) uint64

// routines is the table that this processor can run.
var routines = new(table)

// wholeRows returns how many of n elements fill rows.
func wholeRows[T any](n int) int { return n &^ (rowBytes/raw.Size[T]() - 1) }

// assembly folds the whole rows of x, and returns how many elements that was.
// If there is no row or no routine, it returns start and zero.
func assembly[T Number](o op, start T, x, y []T) (T, int) {
	n, routine := wholeRows[T](len(x)), routines[o][reflect.TypeFor[T]().Kind()]
	if n == 0 || routine == nil {
		return start, 0
	}
	bits := routine(raw.Bytes(x[:n]), raw.Bytes(y))
	return *raw.At[T](raw.BytesOf(&bits), 0), n
}

// Sum returns the sum of x.
func Sum[T Number](x []T) T {
	total, n := assembly(sum, 0, x, nil)
	if n == 0 {
		total, n = sumRows(x)
	}
	for _, v := range x[n:] {
		total += v
	}
	return total
}

// Dot returns the sum of x[i]*y[i], with each product rounded.
func Dot[T Real](x, y []T) T {
	y = y[:len(x)]
	total, n := assembly(dot, 0, x, y)
	if n == 0 {
		total, n = dotRows(x, y)
	}
	for i := n; i < len(x); i++ {
		total += T(x[i] * y[i]) //nolint:unconvert // it forbids a fused multiply and add
	}
	return total
}

// Product returns the product of x.
func Product[T Number](x []T) T {
	total, n := assembly(product, 1, x, nil)
	if n == 0 {
		total, n = productRows(x)
	}
	for _, v := range x[n:] {
		total *= v
	}
	return total
}

// Min returns the least of x, which is not empty, as Go's min would.
func Min[T Real](x []T) T {
	total, n := assembly(least, x[0], x, nil)
	for _, v := range x[n:] {
		total = min(total, v)
	}
	return total
}

// Max returns the greatest of x, which is not empty, as Go's max would.
func Max[T Real](x []T) T {
	total, n := assembly(greatest, x[0], x, nil)
	for _, v := range x[n:] {
		total = max(total, v)
	}
	return total
}

// And returns the bits that are set in all of x.
func And[T Integer](x []T) T {
	total, n := assembly(and, ^T(0), x, nil)
	for _, v := range x[n:] {
		total &= v
	}
	return total
}

// Or returns the bits that are set in any of x.
func Or[T Integer](x []T) T {
	total, n := assembly(or, 0, x, nil)
	for _, v := range x[n:] {
		total |= v
	}
	return total
}

// Xor returns the bits that are set in an odd number of x.
func Xor[T Integer](x []T) T {
	total, n := assembly(xor, 0, x, nil)
	for _, v := range x[n:] {
		total ^= v
	}
	return total
}
