// Package half has two 16-bit floating-point formats, for storing numbers in half
// the space of a float32. Kernels and plain Go convert them to float32 to
// compute, and back to store:
//
//	y[i] = half.ToFloat16(a*x[i].Float32() + y[i].Float32())
//
// A value is a struct of the number's bits, so that it cannot be taken for an
// integer. Comparing two with == compares those bits.
//
// The results are the same on every device, including one that flushes subnormal
// float32 numbers to zero.
package half

import "math"

// These describe the bits of a float32.
const (
	sign32     = 1 << 31
	infinity32 = 0xff << 23
	quiet32    = 1 << 22 // is set in a quiet NaN
)

// isNaN reports whether the bits are those of a float32 NaN.
func isNaN(b uint32) bool { return b&^sign32 > infinity32 }

// roundShift returns b/2^n, rounded to the nearest integer and to the even one in
// a tie. When b is a float's bits, a carry out of the fraction rightly raises the
// exponent.
func roundShift(b uint32, n uint) uint32 {
	return (b + (1<<(n-1) - 1) + b>>n&1) >> n
}

// A Float16 is an IEEE 754 binary16 number. It has 11 significant bits. The
// greatest is 65504, and the least above zero is 2^-24.
type Float16 struct{ Bits uint16 }

// These describe the bits of a Float16, and how they differ from a float32's.
const (
	sign16     = 1 << 15
	infinity16 = 0x1f << 10
	narrowing  = 23 - 10 // is the difference in the bits of the fraction
	rebias     = (127 - 15) << 23
)

// ToFloat16 returns the Float16 nearest to f, and the even one in a tie. A number
// of size 65520 or more becomes an infinity. A NaN becomes a quiet NaN, with the
// same sign and as much of the payload as fits.
func ToFloat16(f float32) Float16 {
	b := math.Float32bits(f)
	magnitude := b &^ sign32
	h := min(roundShift(magnitude-rebias, narrowing), infinity16)
	if a := math.Float32frombits(magnitude); a < 0x1p-14 {
		// The result is subnormal. The last place of 1/2 is 2^-24, so the sum rounds as it must.
		h = math.Float32bits(a+0.5) - math.Float32bits(0.5)
	}
	if isNaN(b) {
		h = (b | quiet32) >> narrowing & (sign16 - 1)
	}
	return Float16{uint16(b>>16&sign16 | h)}
}

// Float32 returns the value of h, which is exact. A NaN becomes a quiet NaN, with
// the same sign and payload.
func (h Float16) Float32() float32 {
	magnitude := uint32(h.Bits &^ sign16)
	b := magnitude<<narrowing + rebias
	if magnitude < 1<<10 { // It is subnormal here, but not as a float32.
		b = math.Float32bits(float32(magnitude) * 0x1p-24)
	}
	if magnitude >= infinity16 {
		b |= infinity32
	}
	if magnitude > infinity16 {
		b |= quiet32
	}
	return math.Float32frombits(uint32(h.Bits&sign16)<<16 | b)
}

// A BFloat16 is the upper half of a float32. It has nearly the same range, and 8
// significant bits.
type BFloat16 struct{ Bits uint16 }

// ToBFloat16 returns the BFloat16 nearest to f, and the even one in a tie. A
// number that rounds to 2^128 in size becomes an infinity. A NaN becomes a quiet
// NaN, with the same sign and as much of the payload as fits.
func ToBFloat16(f float32) BFloat16 {
	b := math.Float32bits(f)
	if isNaN(b) {
		return BFloat16{uint16((b | quiet32) >> 16)}
	}
	return BFloat16{uint16(roundShift(b, 16))}
}

// Float32 returns the value of h, which is exact.
func (h BFloat16) Float32() float32 { return math.Float32frombits(uint32(h.Bits) << 16) }
