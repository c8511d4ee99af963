package kir

import "math"

// A Type is the type of a value.
type Type uint8

// The types. In memory a Bool is a byte that is 0 or 1.
const (
	Void Type = iota
	Bool
	I8
	I16
	I32
	I64
	U8
	U16
	U32
	U64
	F32
	F64
)

var (
	typeNames = []string{"void", "bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64"}
	typeSizes = []int{0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8}
)

// String returns the type's name in text.
func (t Type) String() string { return typeNames[t] }

// Size returns the bytes in a value, which is also its alignment.
func (t Type) Size() int { return typeSizes[t] }

// Bits returns the bits in a value.
func (t Type) Bits() int { return 8 * t.Size() }

// IsInt reports whether t is an integer type.
func (t Type) IsInt() bool { return I8 <= t && t <= U64 }

// IsSigned reports whether t is a signed integer type.
func (t Type) IsSigned() bool { return I8 <= t && t <= I64 }

// IsFloat reports whether t is a floating-point type.
func (t Type) IsFloat() bool { return t >= F32 }

// Unsigned returns the unsigned integer type of the same size.
func (t Type) Unsigned() Type { return UnsignedOf(t.Size()) }

// UnsignedOf returns the unsigned integer type of some bytes, or Void if there is none.
func UnsignedOf(size int) Type {
	if size > 8 {
		return Void
	}
	return [...]Type{1: U8, 2: U16, 4: U32, 8: U64}[size]
}

// Signed returns the signed integer type of the same size.
func (t Type) Signed() Type { return t.Unsigned() - U8 + I8 }

// Wrap returns the bits of a constant whose low bits are given. Those of an
// integer are extended to 64 as its type demands.
func (t Type) Wrap(bits uint64) uint64 {
	spare := 64 - t.Bits()
	switch {
	case t == Bool:
		return bits & 1
	case t.IsSigned():
		return uint64(int64(bits<<spare) >> spare)
	}
	return bits << spare >> spare
}

// Float returns the number that some bits of a floating-point type stand for.
func (t Type) Float(bits uint64) float64 {
	if t == F32 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// FloatBits returns the bits of x, rounded to a floating-point type.
func (t Type) FloatBits(x float64) uint64 {
	if t == F32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}
