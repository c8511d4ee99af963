package kmath

import (
	"math"
	"math/bits"
)

// This file reduces the arguments of the trigonometric functions.

// isModerate reports whether x is small enough for the reduction of Cody and
// Waite, with π in three parts.
func isModerate[T Float](x T) bool { return Abs(x) < pick[T](0x1p17, 0x1p36) }

// piParts returns three numbers whose sum is π. The first two are rounded down
// so that all are positive, which lets -0 keep its sign in subtractPi.
func piParts[T Float]() (hi, mid, lo T) {
	return pick[T](0x1.921fb4p1, 0x1.921fb54442d18p1),
		pick[T](0x1.4442dp-23, 0x1.1a62633145c06p-53),
		pick[T](0x1.84698ap-47, 0x1.c1cd129024e09p-106)
}

// subtractPi returns x - k·π for a moderate x that is near k·π.
func subtractPi[T Float](x, k T) T {
	hi, mid, lo := piParts[T]()
	return FMA(k, -lo, FMA(k, -mid, FMA(k, -hi, x)))
}

// nearestQuadrant returns the multiple k of 1/2 that is nearest to x/π, and a
// number t whose low bits are those of the shifted integer 2k.
func nearestQuadrant[T Float](x T) (t, k T) {
	half := unfused(shifter[T]() * 0.5)
	t = FMA(x, 1/math.Pi, half)
	return t, t - half
}

// reduceModerate returns the shifted integer t and the pair, no larger than
// about π/4, for which the moderate number a is t·π/2 + hi + lo.
func reduceModerate[T Float](a T) (t, hi, lo T) {
	t, k := nearestQuadrant(a)
	piHi, piMid, piLo := piParts[T]()
	p, pLo := twoProduct(k, -piMid)
	hi, lo = fastTwoSum(FMA(k, -piHi, a), p)
	hi, lo = fastTwoSum(hi, lo+FMA(k, -piLo, pLo))
	return t, hi, lo
}

// reduceHuge is like reduceModerate for a finite a ≥ 1, by the method of Payne
// and Hanek. Only the two low bits of t are right.
func reduceHuge[T Float](a T) (t, hi, lo T) {
	// With a = m·2^e, the bits of 2/π above 2^(1-e) add only whole turns to
	// a·2/π. The next 192 bits give it modulo 4, in fixed point, of which the
	// two bits before the point and 126 after are kept.
	m, e := unpack(a)
	w0, w1, w2 := twoOverPi(e-1), twoOverPi(e+63), twoOverPi(e+127)
	upper, lower := m*w0+mulHigh(m, w1), m*w1+mulHigh(m, w2)
	if lower < m*w1 {
		upper++
	}

	// Round to the nearest quadrant, which leaves a fraction with a sign.
	t = T(int32((upper+1<<61)>>62)) + shifter[T]()
	upper, lower = upper<<2|lower>>62, lower<<2
	sign := T(1)
	if upper>>63 != 0 {
		sign, upper, lower = -1, ^upper, ^lower
	}

	// No float is within 2^-62 of a quadrant's edge, so upper is not zero. The
	// leading bits are converted in pieces that even float32 holds exactly.
	zeros := uint32(bits.LeadingZeros64(upper)) & 63
	lead := upper<<zeros | lower>>1>>(63-zeros)
	const piece = 1<<21 - 1
	hi, lo = twoFMA(T(int32(lead>>22&piece)), 0x1p-42, unfused(T(int32(lead>>43))*0x1p-21))
	lo = FMA(T(int32(lead>>1&piece)), 0x1p-63, lo)

	unit := sign * pow2(-T(int32(zeros)))
	r, rLo := mulWide(hi*unit, lo*unit, math.Pi/2)
	hi, lo = fastTwoSum(r, FMA(hi*unit, halfPiLo[T](), rLo))
	return t, hi, lo
}

// twoOverPi returns 64 bits of 2/π, of which the first has the weight 2^-n. It
// needs -63 ≤ n ≤ 1152.
func twoOverPi(n int32) uint64 {
	// The first word is the integer part. The length makes indices easy to mask.
	words := [32]uint64{
		0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
		0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
		0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
		0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
		0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
	}
	i, shift := uint32(n+63)>>6, uint32(n+63)&63
	return words[i&31]<<shift | words[(i+1)&31]>>1>>(63-shift)
}

// mulHigh returns the upper half of the 128-bit product a·b.
func mulHigh(a, b uint64) uint64 {
	const low = 1<<32 - 1
	a1, a0, b1, b0 := a>>32, a&low, b>>32, b&low
	middle := a1*b0 + (a0*b0)>>32
	return a1*b1 + middle>>32 + (a0*b1+middle&low)>>32
}
