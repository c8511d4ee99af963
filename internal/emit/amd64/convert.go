package amd64

import (
	"math"

	"github.com/sluice/sluice/internal/kir"
)

// A float that is out of an integer's range converts as it does in Go on amd64, so that
// this code and the portable Go agree even there.

func (c *compiler) convertScalar(in *kir.Instr) reg {
	to, from := in.Type, in.Args[0]
	switch x := c.scalar(from); {
	case to == from.Type:
		return x
	case to == kir.F64 && from.Type == kir.F32:
		return c.vec(vcvtss2sd, x, x)
	case to == kir.F32 && from.Type == kir.F64:
		return c.vec(vcvtsd2ss, x, x)
	case to.IsFloat():
		return c.floatOfScalar(to, from, x)
	case from.Type.IsFloat():
		return c.integerOfScalar(to, from.Type, x)
	case size(to) == 1 && from.Type.Size() < 8:
		return c.widenScalar(from, x)
	case from.Fits(to):
		return x
	default:
		return c.extendScalar(to, x)
	}
}

func (c *compiler) widenScalar(from *kir.Instr, x reg) reg {
	switch {
	case from.Type.IsSigned():
		return c.int(movsxd, none, x)
	case from.Op == kir.Load: // which has cleared the upper half
		return x
	}
	return c.int(load[0], none, x)
}

func (c *compiler) floatOfScalar(to kir.Type, from *kir.Instr, x reg) reg {
	convert := func(wide int, x reg) reg { return c.vec(vcvtsi2s[size(to)][wide], c.splat(to, 0), x) }
	switch {
	case from.Type == kir.U32:
		return convert(1, c.widenScalar(from, x))
	case from.Type != kir.U64 || from.Range.Lo >= 0:
		return convert(size(from.Type), x)
	}
	// Half of it, with the bit that would be lost kept as a sticky one, rounds the same.
	half := convert(1, c.int(or[1], c.intImm(shrImm[1], x, 1), c.intImm(andImm[1], x, 1)))
	large := c.vec(vfromInt[1], none, c.intImm(sarImm[1], x, 63))
	return c.blend(to, []reg{large}, []reg{c.vec(vadd[1][size(to)], half, half)}, []reg{convert(1, x)})[0]
}

func (c *compiler) integerOfScalar(to, from kir.Type, x reg) reg {
	truncate := vcvtts2si[size(from)][bit(size(to) == 1 || to == kir.U32)]
	low := c.int(truncate, none, x)
	if to != kir.U64 {
		return c.extendScalar(to, low)
	}
	limit := c.splat(from, from.FloatBits(1<<63))
	high := c.int(or[1], c.int(truncate, none, c.vec(vsub[1][size(from)], x, limit)), c.immediate(math.MinInt64))
	c.emit(inst{form: vucomis[size(from)], a: limit, b: x})
	return c.choose(to, above, low, high)
}

// widen does an instruction that makes lanes of 64 bits from the lower half of a vector, on both halves.
func (c *compiler) widen(f *form, x []reg) (results []reg) {
	for _, r := range x {
		results = append(results, c.vec(f, none, r), c.vec(f, none, c.upperHalf(r)))
	}
	return results
}

func (c *compiler) upperHalf(r reg) reg {
	return c.vecImm(pair{vextract, vextract8}[bit(c.avx512)], r, none, 1)
}

// join makes one vector from the lower halves of each two.
func (c *compiler) join(halves []reg) (results []reg) {
	for i := 0; i < len(halves); i += 2 {
		results = append(results, c.vecImm(pair{vinsert, vinsert8}[bit(c.avx512)], halves[i], halves[i+1], 1))
	}
	return results
}

// narrow keeps the lower 32 bits of lanes of 64.
func (c *compiler) narrow(x []reg) (results []reg) {
	for i := 0; i < len(x); i += 2 {
		mixed := c.vecImm(vshufps, x[i], x[i+1], 0x88) // has two lanes from each in turn
		if c.avx512 {
			order := c.table(kir.U32, func(lane int) uint64 { return uint64(lane%8/2*4 + lane/8*2 + lane%2) })
			results = append(results, c.vec(vpermd, order, mixed))
		} else {
			results = append(results, c.vecImm(vpermq, none, mixed, 0xd8))
		}
	}
	return results
}

func (c *compiler) convertVectors(in *kir.Instr) []reg {
	to, from := in.Type, in.Args[0]
	switch x := c.vectors(from); {
	case to == from.Type:
		return x
	case to == kir.F64 && from.Type == kir.F32:
		return c.widen(vcvtps2pd, x)
	case to == kir.F32 && from.Type == kir.F64:
		return c.join(c.each(vcvtpd2ps, nil, x))
	case to.IsFloat():
		return c.floatsOf(to, from, x)
	case from.Type.IsFloat():
		return c.integersOf(in, x)
	case size(to) > size(from.Type):
		return c.widen(pair{vpmovsxdq, vpmovzxdq}[bit(from.Type == kir.U32)], x)
	case size(to) < size(from.Type) && from.Fits(to):
		return c.narrow(x)
	case size(to) < size(from.Type):
		return c.extend(to, c.narrow(x))
	case from.Fits(to):
		return x
	default:
		return c.extend(to, x)
	}
}

// floatsOf converts integers. AVX2 can do only signed ones of 32 bits.
func (c *compiler) floatsOf(to kir.Type, from *kir.Instr, x []reg) []reg {
	switch t := from.Type; {
	case size(t) == 0 && from.Fits(kir.I32) && to == kir.F32:
		return c.each(vcvtdq2ps, nil, x)
	case size(t) == 0 && from.Fits(kir.I32):
		return c.widen(vcvtdq2pd, x)
	case t == kir.U32 && to == kir.F32: // both halves are exact, so only their sum rounds
		high := c.each(vmul[0][0], c.each(vcvtdq2ps, nil, c.eachImm(vpsrl[0], nil, x, 16)), c.splats(to, to.FloatBits(1<<16)))
		return c.each(vadd[0][0], high, c.each(vcvtdq2ps, nil, c.extend(kir.U16, x)))
	case t == kir.U32:
		return c.doublesOf(from, c.widen(vpmovzxdq, x))
	case to == kir.F64:
		return c.doublesOf(from, x)
	case !from.Range.Within(-1<<53, 1<<53) || t == kir.U64 && from.Range.Lo < 0:
		x = c.roundToOdd(t, x)
	}
	return c.join(c.each(vcvtpd2ps, nil, c.doublesOf(from, x)))
}

// doublesOf converts integers of 64 bits, by making each half the mantissa of a power of two.
func (c *compiler) doublesOf(from *kir.Instr, x []reg) []reg {
	constant := func(x float64) []reg { return c.splats(kir.F64, math.Float64bits(x)) }
	if from.Range.Within(0, 1<<52-1) {
		return c.each(vsub[0][1], c.each(vpor, x, constant(1<<52)), constant(1<<52))
	}
	bias := float64(1 << 84)
	if from.Type.IsSigned() {
		bias += 1 << 63
	}
	high := c.each(vsub[0][1], c.each(vpxor, c.highHalves(x), constant(bias)), constant(bias+1<<52))
	return c.each(vadd[0][1], high, c.interleave(x, constant(1<<52)))
}

// roundToOdd folds the bits that a float64 has no room for into a sticky one, so that going
// on to float32 rounds only once.
func (c *compiler) roundToOdd(t kir.Type, x []reg) []reg {
	low, biased := c.splats(t, 1<<11-1), x
	if t.IsSigned() {
		biased = c.each(vpadd[1], x, c.splats(t, 1<<52))
	}
	exact := c.each(vpcmpeq[1], c.eachImm(vpsrl[1], nil, biased, 53), c.splats(t, 0))
	return c.blend(t, exact, x, c.each(vpandn, low, c.each(vpor, x, c.each(vpadd[1], c.each(vpand, x, low), low))))
}

// integersOf converts floats. AVX2 can do only those that fit in a signed integer of 32 bits.
func (c *compiler) integersOf(in *kir.Instr, x []reg) []reg {
	if in.Args[0].Type == kir.F32 {
		x = c.each(vcvttps2dq, nil, x)
	} else {
		x = c.join(c.each(vcvttpd2dq, nil, x))
	}
	if size(in.Type) == 0 && in.Type != kir.U32 {
		return c.extend(in.Type, x)
	}
	failed := c.each(vpcmpeq[0], x, c.splats(kir.U32, 1<<31))
	if size(in.Type) == 1 {
		x = c.widen(vpmovsxdq, x)
	}
	return c.unless(failed, in, x)
}
