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

// An order says how to compare keys, given their bits.
type order struct {
	infinity uint64 // the bits of +Inf, or zero if the keys are integers
	flip     uint64 // the bits to invert last
}

// ascending returns the order of [cmp.Compare].
func ascending[K reduction.Real]() order {
	one, size := K(1), raw.Size[K]()
	switch isFloat := one/2 != 0; {
	case isFloat && size == 4:
		return order{infinity: uint64(math.Float32bits(float32(math.Inf(1))))}
	case isFloat:
		return order{infinity: math.Float64bits(math.Inf(1))}
	case -one < 0:
		return order{flip: 1 << (8*size - 1)}
	}
	return order{}
}

// reversed returns the opposite order, in which the same keys are equal.
func (o order) reversed() order { return order{o.infinity, ^o.flip} }

// ordinal returns a number that compares with those of other keys as the keys do in an order.
func ordinal[U unsigned](o order, key U) U {
	sign := ^(^U(0) >> 1)
	if uint64(sign) >= 1<<31 && o.infinity != 0 { // No float is smaller, so other kernels lose this code.
		// A float lies its magnitude above or below the middle, where the two zeros meet.
		// Signs are hard to predict, so this negates by a mask and not by a branch.
		magnitude, negative := key&^sign, -(key / sign)
		key = sign + (magnitude ^ negative) - negative
		if magnitude > U(o.infinity) {
			key = 0
		}
	}
	return key ^ U(o.flip)
}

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
