package algorithm

import (
	"math"

	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/reduction"
)

// Kernels see a key as the unsigned integer of its size. So one kernel serves every type of
// that size, and a device that flushes denormals cannot change a key.
type unsigned interface {
	uint8 | uint16 | uint32 | uint64
}

// An order maps the bits of each key to an ordinal, which compares with other ordinals as the key
// does with other keys. Every type takes the same few steps, none of which needs a branch.
type order struct {
	bias     uint64 // the ordinal of zero
	positive uint64 // the greatest bits that count up from there; those of a negative float count down
	floor    uint64 // the least ordinal, to which NaNs are raised
	flip     uint64 // all ones, if the order is descending
}

// ascending returns the order of [cmp.Compare].
func ascending[K reduction.Real]() order {
	one, sign := K(1), uint64(1)<<(8*raw.Size[K]()-1)
	switch isFloat := one/2 != 0; {
	case isFloat:
		infinity := math.Float64bits(math.Inf(1))
		if raw.Size[K]() == 4 {
			infinity = uint64(math.Float32bits(float32(math.Inf(1))))
		}
		// +Inf gets the greatest ordinal, so positive NaNs wrap around and join the others below -Inf.
		return order{bias: ^infinity, positive: sign - 1, floor: ^infinity - infinity - 1}
	case -one < 0:
		return order{bias: sign, positive: math.MaxUint64}
	}
	return order{positive: math.MaxUint64}
}

func (o order) ofIntegers() bool { return o.positive == math.MaxUint64 }

// reversed returns the opposite order, in which the same keys are equal.
func (o order) reversed() order {
	o.flip = ^o.flip
	return o
}

// ordinal returns that of a key. The two zeros of a float get the same one.
func ordinal[U unsigned](o order, key U) U {
	if sign := ^(^U(0) >> 1); key > U(o.positive) {
		key = sign - key
	}
	return max(key+U(o.bias), U(o.floor)) ^ U(o.flip)
}

// greatest returns the key whose ordinal has all its bits set, in an ascending order.
func greatest[U unsigned](o order) U { return ^U(0) - U(o.bias) }

// A radix sort takes ordinals apart into digits of one byte.
const (
	digitBits = 8
	radix     = 1 << digitBits
)

// A place picks one digit of each ordinal.
type place struct {
	order order
	shift uint64
}

// digit returns that of a key's ordinal in a place. The mask spares a test for a long shift.
func digit[U unsigned](p place, key U) uint8 {
	return uint8(uint64(ordinal(p.order, key)) >> (p.shift & 63))
}

// integerDigit is digit in half the instructions, for an ascending order of integers.
func integerDigit[U unsigned](p place, key U) uint8 {
	return uint8(uint64(key^U(p.order.bias)) >> (p.shift & 63))
}
