package operator

import (
	"math"
	"reflect"
	"slices"

	"github.com/sluice/sluice/internal/raw"
)

type (
	anInteger interface {
		int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64 | uintptr
	}
	aReal   interface{ anInteger | float32 | float64 }
	aNumber interface{ aReal | complex64 | complex128 }
)

// A loop combines the number at values[j*step] into the one at cells[at[j]*size].
type loop func(cells []byte, size int, at []int, values []byte, step int)

// A scalar is a built-in operator on one kind of number, or zero if that kind
// lacks it.
type scalar struct {
	identity []byte
	loop     loop
	fold     func(total, values []byte)
	scan     func(out, batch, carry []byte) // nil unless it has a faster one than loop gives
	merge    func(into, from []byte)        // likewise
}

func newScalar[T any](identity T, l loop, fold func([]T) T) scalar {
	return scalar{identity: raw.BytesOf(&identity), loop: l, fold: func(total, values []byte) {
		*raw.At[T](total, 0) = fold(raw.Slice[T](values))
	}}
}

var scalars = [...]func(Builtin) scalar{
	reflect.Bool: boolean,
	reflect.Int:  integer[int], reflect.Int8: integer[int8], reflect.Int16: integer[int16],
	reflect.Int32: integer[int32], reflect.Int64: integer[int64],
	reflect.Uint: integer[uint], reflect.Uint8: integer[uint8], reflect.Uint16: integer[uint16],
	reflect.Uint32: integer[uint32], reflect.Uint64: integer[uint64], reflect.Uintptr: integer[uintptr],
	reflect.Float32: float[float32], reflect.Float64: float[float64],
	reflect.Complex64: complexNumber[complex64, float32], reflect.Complex128: complexNumber[complex128, float64],
}

func number[T aNumber](b Builtin) scalar {
	switch b {
	case Plus:
		s := newScalar(0, plus[T], sum[T])
		s.scan, s.merge = prefixSum[T], addEach[T]
		return s
	case Multiplies:
		return newScalar(1, multiplies[T], product[T])
	}
	return scalar{}
}

// complexNumber multiplies as the IR does. Go would fuse the products, or find them in float64.
func complexNumber[T aNumber, Part float32 | float64](b Builtin) scalar {
	if b != Multiplies {
		return number[T](b)
	}
	times := func(x, y [2]Part) [2]Part {
		return [2]Part{Part(x[0]*y[0]) - Part(x[1]*y[1]), Part(x[0]*y[1]) + Part(x[1]*y[0])} //nolint:unconvert // see above
	}
	return newScalar([2]Part{1, 0}, func(cells []byte, size int, at []int, values []byte, step int) {
		for j, k := range at {
			cell := raw.At[[2]Part](cells, k*size)
			*cell = times(*cell, *raw.At[[2]Part](values, j*step))
		}
	}, func(x [][2]Part) [2]Part {
		total := x[0]
		for _, v := range x[1:] {
			total = times(total, v)
		}
		return total
	})
}

func ordered[T aReal](b Builtin, least, greatest T) scalar {
	switch b {
	case Minimum:
		return newScalar(greatest, minimum[T], slices.Min[[]T])
	case Maximum:
		return newScalar(least, maximum[T], slices.Max[[]T])
	}
	return number[T](b)
}

func float[T float32 | float64](b Builtin) scalar { return ordered(b, T(math.Inf(-1)), T(math.Inf(1))) }

func integer[T anInteger](b Builtin) scalar {
	switch b {
	case BitAnd:
		return newScalar(^T(0), bitAnd[T], allOf[T])
	case BitOr:
		return newScalar(0, bitOr[T], anyOf[T])
	case BitXor:
		return newScalar(0, bitXor[T], parity[T])
	}
	least := min(0, T(1)<<(8*raw.Size[T]()-1))
	return ordered(b, least, ^least)
}

func boolean(b Builtin) scalar {
	if b < BitAnd {
		return scalar{}
	}
	s := integer[uint8](b)
	s.identity[0] &= 1
	return s
}

// sum keeps four additions in flight.
func sum[T aNumber](x []T) T {
	var a, b, c, d T
	eights := raw.Slice[[8]T](raw.Bytes(x))
	for i := range eights {
		v := &eights[i]
		a, b, c, d = a+(v[0]+v[4]), b+(v[1]+v[5]), c+(v[2]+v[6]), d+(v[3]+v[7])
	}
	for _, v := range x[8*len(eights):] {
		a += v
	}
	return (a + b) + (c + d)
}

func product[T aNumber](x []T) T {
	total := x[0]
	for _, v := range x[1:] {
		total *= v
	}
	return total
}

func allOf[T anInteger](x []T) T {
	total := x[0]
	for _, v := range x[1:] {
		total &= v
	}
	return total
}

func anyOf[T anInteger](x []T) T {
	total := x[0]
	for _, v := range x[1:] {
		total |= v
	}
	return total
}

func parity[T anInteger](x []T) T {
	total := x[0]
	for _, v := range x[1:] {
		total ^= v
	}
	return total
}

// prefixSum takes four values at a time, so that only one addition in four waits for the last.
func prefixSum[T aNumber](result, batch, carry []byte) {
	var before, sum T
	copy(raw.BytesOf(&before), carry)
	fours := raw.Slice[[4]T](batch)
	outs := raw.Slice[[4]T](result)[:len(fours)]
	for i := range fours {
		x, out, base := &fours[i], &outs[i], before+sum
		a := x[0]
		b := a + x[1]
		c := b + x[2]
		d := c + x[3]
		out[0], out[1], out[2], out[3] = base+a, base+b, base+c, base+d
		sum += d
	}
	for x, out, i := raw.Slice[T](batch), raw.Slice[T](result), 4*len(fours); i < len(x); i++ {
		sum += x[i]
		out[i] = before + sum
	}
}

func addEach[T aNumber](into, from []byte) {
	x := raw.Slice[T](into[:len(from)])
	for i, v := range raw.Slice[T](from)[:len(x)] {
		x[i] += v
	}
}

func plus[T aNumber](cells []byte, size int, at []int, values []byte, step int) {
	for j, k := range at {
		*raw.At[T](cells, k*size) += *raw.At[T](values, j*step)
	}
}

func multiplies[T aNumber](cells []byte, size int, at []int, values []byte, step int) {
	for j, k := range at {
		*raw.At[T](cells, k*size) *= *raw.At[T](values, j*step)
	}
}

func minimum[T aReal](cells []byte, size int, at []int, values []byte, step int) {
	for j, k := range at {
		cell := raw.At[T](cells, k*size)
		*cell = min(*cell, *raw.At[T](values, j*step))
	}
}

func maximum[T aReal](cells []byte, size int, at []int, values []byte, step int) {
	for j, k := range at {
		cell := raw.At[T](cells, k*size)
		*cell = max(*cell, *raw.At[T](values, j*step))
	}
}

func bitAnd[T anInteger](cells []byte, size int, at []int, values []byte, step int) {
	for j, k := range at {
		*raw.At[T](cells, k*size) &= *raw.At[T](values, j*step)
	}
}

func bitOr[T anInteger](cells []byte, size int, at []int, values []byte, step int) {
	for j, k := range at {
		*raw.At[T](cells, k*size) |= *raw.At[T](values, j*step)
	}
}

func bitXor[T anInteger](cells []byte, size int, at []int, values []byte, step int) {
	for j, k := range at {
		*raw.At[T](cells, k*size) ^= *raw.At[T](values, j*step)
	}
}
