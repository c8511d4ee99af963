package amd64

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/sluice/sluice/internal/kir"
)

// each does an instruction on each pair of vectors. For a unary form, x may be nil.
func (c *compiler) each(f *form, x, y []reg) []reg { return c.eachImm(f, x, y, 0) }

func (c *compiler) eachImm(f *form, x, y []reg, imm int64) []reg {
	results := make([]reg, len(y))
	for i := range results {
		a := none
		if x != nil {
			a = x[i]
		}
		results[i] = c.vecImm(f, a, y[i], imm)
	}
	return results
}

// extend extends small integers to their lanes, whatever was above them.
func (c *compiler) extend(t kir.Type, x []reg) []reg {
	switch spare := int64(32 - t.Bits()); {
	case spare <= 0:
		return x
	case t.IsSigned():
		return c.eachImm(vpsrad, nil, c.eachImm(vpsll[0], nil, x, spare), spare)
	}
	return c.each(vpand, x, c.splats(t, t.Wrap(math.MaxUint64)))
}

// vectorOp does an instruction whose result is a varying number.
func (c *compiler) vectorOp(in *kir.Instr) []reg {
	if c.avx512 {
		if results := c.direct(in); results != nil {
			return results
		}
	}
	switch {
	case in.Op == kir.Convert:
		return c.convertVectors(in)
	case in.Op == kir.Bitcast:
		return c.vectors(in.Args[0])
	case in.Type.IsFloat():
		return c.floatOp(in, 0, c.vectors)
	case in.Op == kir.Select:
		return c.selectVectors(in)
	case overflows(in):
		return c.extend(in.Type, c.integerVectors(in))
	}
	return c.integerVectors(in)
}

var (
	bitwise  = map[kir.Op]*form{kir.And: vpand, kir.Or: vpor, kir.Xor: vpxor}
	extremes = map[kir.Op]pair{kir.Min: {vpminsd, vpminud}, kir.Max: {vpmaxsd, vpmaxud}} // signed, and unsigned
)

func (c *compiler) integerVectors(in *kir.Instr) []reg {
	t, x := in.Type, c.vectors(in.Args[0])
	switch in.Op {
	case kir.Neg:
		return c.each(vpsub[size(t)], c.splats(t, 0), x)
	case kir.Not:
		return c.invert(x)
	case kir.OnesCount:
		return c.onesCount(t, x)
	case kir.LeadingZeros:
		for n := int64(1); n < int64(t.Bits()); n *= 2 {
			x = c.each(vpor, x, c.eachImm(vpsrl[size(t)], nil, x, n))
		}
		return c.each(vpsub[size(t)], c.splats(t, uint64(t.Bits())), c.onesCount(t, x))
	case kir.Shl, kir.Shr:
		return c.shiftVectors(in, x)
	case kir.Mul:
		return c.multiply(in, x)
	}
	switch y := c.vectors(in.Args[1]); in.Op {
	case kir.Add:
		return c.each(vpadd[size(t)], x, y)
	case kir.Sub:
		return c.each(vpsub[size(t)], x, y)
	case kir.Div, kir.Rem:
		return c.divide(in, x, y)
	case kir.MulHigh:
		f, odd := pair{vpmuldq, vpmuludq}[bit(!t.IsSigned())], c.highHalves
		return c.interleave(odd(c.each(f, x, y)), c.each(f, odd(x), odd(y)))
	case kir.Min, kir.Max:
		if size(t) == 0 {
			return c.each(extremes[in.Op][bit(t == kir.U32)], x, y)
		}
		smaller := c.lessThan(in.Args[0], in.Args[1])
		if in.Op == kir.Max {
			x, y = y, x
		}
		return c.blend(t, smaller, x, y)
	default:
		return c.each(bitwise[in.Op], x, y)
	}
}

func (c *compiler) highHalves(x []reg) []reg { return c.eachImm(vpsrl[1], nil, x, 32) }

// interleave returns the lower half of each 64 bits from one value, and the upper from another.
func (c *compiler) interleave(lower, upper []reg) []reg {
	if c.avx512 {
		return c.blend(kir.U64, c.splats(kir.U64, math.MaxUint32)[:len(lower)], lower, upper)
	}
	return c.eachImm(vpblendd, lower, upper, 0xaa)
}

func (c *compiler) shiftBy(count *kir.Instr, byImm, byVector *form, x []reg) []reg {
	if n, ok := count.Int(); ok {
		return c.eachImm(byImm, nil, x, n)
	}
	return c.each(byVector, x, c.vectors(count))
}

func (c *compiler) shiftVectors(in *kir.Instr, x []reg) []reg {
	t, count := in.Type, in.Args[1]
	switch {
	case in.Op == kir.Shl:
		return c.shiftBy(count, vpsll[size(t)], vpsllv[size(t)], x)
	case !t.IsSigned() || in.Args[0].Range.Lo >= 0:
		return c.shiftBy(count, vpsrl[size(t)], vpsrlv[size(t)], x)
	case size(t) == 0:
		return c.shiftBy(count, vpsrad, vpsravd, x)
	}
	negative := c.each(vpcmpgt[1], c.splats(t, 0), x)
	return c.each(vpxor, c.shiftBy(count, vpsrl[1], vpsrlv[1], c.each(vpxor, x, negative)), negative)
}

// multiply builds a product of 64 bits from those of the halves that can matter.
func (c *compiler) multiply(in *kir.Instr, x []reg) []reg {
	t, a, b := in.Type, in.Args[0], in.Args[1]
	if b.IsPowerOfTwo() {
		return c.eachImm(vpsll[size(t)], nil, x, int64(bits.TrailingZeros64(b.Aux)))
	}
	y := c.vectors(b)
	switch {
	case size(t) == 0:
		return c.each(vpmulld, x, y)
	case a.Fits(kir.I32) && b.Fits(kir.I32):
		return c.each(vpmuldq, x, y)
	}
	var cross []reg
	if !a.Fits(kir.U32) {
		cross = c.each(vpmuludq, c.highHalves(x), y)
	}
	if !b.Fits(kir.U32) {
		high := c.splats(t, b.Aux>>32)
		if b.Op != kir.Const {
			high = c.highHalves(y)
		}
		if other := c.each(vpmuludq, x, high); cross == nil {
			cross = other
		} else {
			cross = c.each(vpadd[1], cross, other)
		}
	}
	if cross == nil {
		return c.each(vpmuludq, x, y)
	}
	return c.each(vpadd[1], c.each(vpmuludq, x, y), c.eachImm(vpsll[1], nil, cross, 32))
}

// divide works in float64, whose quotient is near enough for integers of 32 bits.
func (c *compiler) divide(in *kir.Instr, x, y []reg) []reg {
	t, both := in.Type, c.each(vpor, x, y)
	if size(t) == 1 {
		x, y = c.narrow(x), c.narrow(y)
	}
	result := c.join(c.each(vcvttpd2dq, nil, c.each(vdiv[0][1], c.widen(vcvtdq2pd, x), c.widen(vcvtdq2pd, y))))
	if in.Op == kir.Rem {
		result = c.each(vpsub[0], x, c.each(vpmulld, result, y))
	}
	switch {
	case size(t) == 1:
		large := c.invert(c.each(vpcmpeq[1], c.eachImm(vpsrl[1], nil, both, 31), c.splats(t, 0)))
		return c.unless(c.narrow(large), in, c.widen(vpmovzxdq, result))
	case t == kir.U32:
		return c.unless(both, in, result)
	}
	return result
}

// onesCount looks up each half of each byte in a table.
func (c *compiler) onesCount(t kir.Type, x []reg) []reg {
	counts, nibbles := make([]reg, len(x)), c.splats(t, 0x0f0f0f0f0f0f0f0f)
	for i := range counts {
		counts[i] = c.constantVector(bytes.Repeat([]byte{0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4}, c.vectorSize()/16))
	}
	low, high := c.each(vpand, x, nibbles), c.each(vpand, c.eachImm(vpsrl[0], nil, x, 4), nibbles)
	sums := c.each(vpaddb, c.each(vpshufb, counts, low), c.each(vpshufb, counts, high))
	if size(t) == 1 {
		return c.each(vpsadbw, sums, c.splats(t, 0))
	}
	return c.eachImm(vpsrl[0], nil, c.each(vpmulld, sums, c.splats(t, 0x01010101)), 24)
}
