package amd64

import "github.com/sluice/sluice/internal/kir"

// With AVX-512 the compiler picks mostly the same forms, and the encoder makes them twice as
// wide. Masks are still vectors. The one mask register in use holds a mask only from one
// instruction to the next, which the assembler adds around those that need it.

// k1 is that mask register, as the encoder numbers it.
const k1 = rcx

// The forms that only AVX-512 has.
var (
	vpmovm2    = pair{avx("vpmovm2d", unary, 0xf3, 2, 0x38, 0, 0, l), avx("vpmovm2q", unary, 0xf3, 2, 0x38, 0, 0, l|q)}
	vpmov2m    = pair{avx("vpmovd2m", unary, 0xf3, 2, 0x39, 0, 0, l), avx("vpmovq2m", unary, 0xf3, 2, 0x39, 0, 0, l|q)}
	kortest    = avx("kortestw", compare, 0, 1, 0x98, 0, 0, tests)
	kmov       = avx("kmovw", unary, 0, 1, 0x93, 0, 0, 0)
	vpternlog  = avx("vpternlogd", ternary, 0x66, 3, 0x25, 1, 32, 0)
	vinsert8   = avx("vinserti32x8", ternary, 0x66, 3, 0x3a, 1, 16, l)
	vextract8  = avx("vextracti32x8", extract, 0x66, 3, 0x3b, 1, 16, l)
	vpermb     = packed("vpermb", 2, 0x8d, 0) // b in the order a
	vsaveSmall = pair{avx("vpmovdb", store, 0xf3, 2, 0x31, 0, 8, l|acts), avx("vpmovdw", store, 0xf3, 2, 0x33, 0, 16, l|acts)}

	vpmullq = packed("vpmullq", 2, 0x40, commutes|q)
	vpsraq  = shift("vpsraq", 0x72, 4, q)
	vpsravq = packed("vpsravq", 2, 0x46, q)
	vpcmpu  = pair{avx("vpcmpud", ternary, 0x66, 3, 0x1e, 1, 32, toMask), avx("vpcmpuq", ternary, 0x66, 3, 0x1e, 1, 32, toMask|q)}

	// For signed integers of 64 bits, and then for unsigned ones.
	vpminq    = pair{packed("vpminsq", 2, 0x39, commutes|q), packed("vpminuq", 2, 0x3b, commutes|q)}
	vpmaxq    = pair{packed("vpmaxsq", 2, 0x3d, commutes|q), packed("vpmaxuq", 2, 0x3f, commutes|q)}
	vcvtqq2pd = pair{avx("vcvtqq2pd", unary, 0xf3, 1, 0xe6, 0, 32, q), avx("vcvtuqq2pd", unary, 0xf3, 1, 0x7a, 0, 32, q)}
	vcvtqq2ps = pair{avx("vcvtqq2ps", unary, 0, 1, 0x5b, 0, 32, q), avx("vcvtuqq2ps", unary, 0xf2, 1, 0x7a, 0, 32, q)}

	// By the size of the float.
	vcvtt2qq = pair{avx("vcvttps2qq", unary, 0x66, 1, 0x7a, 0, 16, l), avx("vcvttpd2qq", unary, 0x66, 1, 0x7a, 0, 32, q)}
)

// The immediates of vpcmpu.
const (
	isBelow        = 1
	isAboveOrEqual = 5
	isAbove        = 6
)

// underMask returns a form like f that spares the lanes outside a mask, and clears them in a register.
func (f form) underMask() *form {
	f.traits = f.traits&^loads | masked
	return &f
}

// direct does an operation on integers of 64 bits that takes AVX2 several instructions,
// or returns nil if it is not one of those.
func (c *compiler) direct(in *kir.Instr) []reg {
	x, y := in.Args[0], in.Args[len(in.Args)-1]
	switch unsigned := bit(!x.Type.IsSigned()); {
	case in.Op == kir.Convert && in.Type == kir.I64 && x.Type == kir.F32:
		return c.widen(vcvtt2qq[0], c.vectors(x))
	case in.Op == kir.Convert && in.Type == kir.I64 && x.Type == kir.F64:
		return c.each(vcvtt2qq[1], nil, c.vectors(x))
	case !x.Type.IsInt() || size(x.Type) == 0:
		return nil
	case in.Op == kir.Convert && in.Type == kir.F32:
		return c.join(c.each(vcvtqq2ps[unsigned], nil, c.vectors(x)))
	case in.Op == kir.Convert && in.Type == kir.F64:
		return c.each(vcvtqq2pd[unsigned], nil, c.vectors(x))
	case in.Op == kir.Min:
		return c.each(vpminq[unsigned], c.vectors(x), c.vectors(y))
	case in.Op == kir.Max:
		return c.each(vpmaxq[unsigned], c.vectors(x), c.vectors(y))
	case in.Op == kir.Shr && unsigned == 0:
		return c.shiftBy(y, vpsraq, vpsravq, c.vectors(x))
	case in.Op == kir.Mul && !x.Fits(kir.U32) && !y.Fits(kir.U32) && !x.Fits(kir.I32) && !y.Fits(kir.I32):
		return c.each(vpmullq, c.vectors(x), c.vectors(y))
	}
	return nil
}

// maskOf moves the signs of a vector's lanes, of 32 bits or of 64, to the mask register.
func (a *assembler) maskOf(r reg, wide bool) {
	a.encode(vpmov2m[bit(wide)], 0, k1, none, location{reg: a.inReg(r, scratch1)}, 0)
}

// throughMask encodes an instruction that needs the mask register, and returns where its
// result is. It reports false for any other.
func (a *assembler) throughMask(d reg, in *inst, b location) (_ reg, ok bool) {
	switch f, mask := in.form, (location{reg: k1}); {
	case f.traits&toMask != 0:
		a.encode(f, 0, k1, a.inReg(in.a, scratch0), b, in.imm)
		a.encode(vpmovm2[bit(f.traits&q != 0)], 0, d, none, mask, 0)
	case f == vtestps: // which only ever asks whether some lanes of a are set, or all
		a.maskOf(in.a, false)
		a.encode(kortest, 0, k1, none, mask, 0)
	case f == vmovmskps:
		a.maskOf(in.b, false)
		a.encode(kmov, 0, d, none, mask, 0)
	case f.traits&masked != 0:
		if a.maskOf(in.c, false); f.layout == store {
			d = a.inReg(in.a, scratch0)
		}
		a.encode(f, 0, d, none, b, 0)
	case f.layout == gather:
		if in.c == none {
			a.encode(vpcmpeq[0], 0, k1, scratch1, location{reg: scratch1}, 0)
		} else {
			a.maskOf(in.c, f.size == 8)
		}
		d = a.cleared(d, b.mem.index)
		a.encode(f.underMask(), 0, d, none, b, 0)
	default:
		return d, false
	}
	return d, true
}

// ternaryLogic blends by a truth table, which can take its operands in any order.
func (a *assembler) ternaryLogic(d reg, in *inst, b location) {
	type operand struct {
		location
		column *int64 // of the table
	}
	var mask, yes, no int64
	first, second, third := operand{a.locations[in.c], &mask}, operand{b, &yes}, operand{a.locations[in.a], &no}
	if second.reg == d {
		first, second = second, first
	} else if third.reg == d {
		first, third = third, first
	}
	if second.reg == none {
		second, third = third, second
	}
	if second.reg == none {
		a.copy(location{reg: scratch1}, second.location)
		second.reg = scratch1
	}
	a.copy(location{reg: d}, first.location)
	*first.column, *second.column, *third.column = 0xf0, 0xcc, 0xaa
	a.encode(vpternlog, 0, d, second.reg, third.location, mask&yes|no&^mask)
}
