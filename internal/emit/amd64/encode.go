package amd64

import (
	bytes "encoding/binary"
	"math/bits"
)

// An encoder turns forms, whose operands are the processor's own, into bytes.
type encoder struct {
	code   []byte
	fixups []fixup
	avx512 bool
}

// vectorSize returns the bytes in a vector.
func (e *encoder) vectorSize() int { return 32 << bit(e.avx512) }

// sizeOf returns the bytes that a form's operand takes in memory.
func (e *encoder) sizeOf(f *form) int { return int(f.size) << bit(e.avx512 && f.traits&(l|fixed) == l) }

// A fixup is four bytes that are to hold the distance to a label, or to a constant.
type fixup struct {
	at, from int32 // the bytes, and the end of their instruction
	label    label
	pooled   int32 // the offset of the constant, if there is no label
}

func (e *encoder) int32(n int32) { e.code = bytes.LittleEndian.AppendUint32(e.code, uint32(n)) }

var (
	escapes  = [][]byte{nil, {0x0f}, {0x0f, 0x38}, {0x0f, 0x3a}}
	prefixes = map[byte]byte{0x66: 1, 0xf3: 2, 0xf2: 3} // as VEX has them
)

func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}

// encode adds an instruction. Middle is the register in ModRM's reg field, or none for the
// form's digit; extra is that in VEX's vvvv; and rm is that in ModRM's r/m, or memory.
func (e *encoder) encode(f *form, c cond, middle, extra reg, rm location, imm int64) {
	field, base, index := f.digit, rm.reg, rm.mem.index
	if middle != none {
		field = middle.number()
	}
	if base == none {
		base = rm.mem.base
	}
	high := func(r reg) byte { return r.number() >> 3 & 1 }
	rxb, wide, unit := high(middle)<<2|high(index)<<1|high(base), bit(f.traits&w != 0), 1
	switch {
	case e.avx512 && (f.traits&(l|toMask) != 0 || max(middle, extra, base) >= ymm0+16):
		e.evex(f, rxb, middle, extra, rm)
		unit = e.sizeOf(f)
	case f.traits&vex != 0:
		last := ^extra.number()&15<<3 | bit(f.traits&l != 0)<<2 | prefixes[f.prefix]
		if rxb&3 == 0 && wide == 0 && f.escape == 1 {
			e.code = append(e.code, 0xc5, ^rxb>>2<<7|last)
		} else {
			e.code = append(e.code, 0xc4, ^rxb<<5|f.escape, wide<<7|last)
		}
	default:
		if f.prefix != 0 {
			e.code = append(e.code, f.prefix)
		}
		if rxb != 0 || wide != 0 || f.traits&byteReg != 0 {
			e.code = append(e.code, 0x40|wide<<3|rxb)
		}
		e.code = append(e.code, escapes[f.escape]...)
	}
	opcode, immSize := f.opcode, f.imm
	if f.traits&decides != 0 {
		opcode += byte(c)
	}
	if immSize == 4 && imm == int64(int8(imm)) { // each such form has a twin for a small immediate
		opcode, immSize = opcode+2, 1
	}
	if e.code = append(e.code, opcode); f.layout == bare || f.layout == branch {
		return
	}
	e.operand(field&7<<3, rm, int32(unit), int32(immSize))
	switch immSize {
	case 1:
		e.code = append(e.code, byte(imm))
	case 4:
		e.int32(int32(imm))
	}
}

// evex adds the prefix of AVX-512, which has a fifth bit for each vector register.
func (e *encoder) evex(f *form, rxb byte, middle, extra reg, rm location) {
	fifth := func(r reg) byte { return r.number() >> 4 }
	last := bit(f.traits&l != 0)<<6 | (1^fifth(max(extra, rm.mem.index)))<<3
	if f.traits&masked != 0 {
		last |= bit(f.layout == unary)<<7 | k1.number()
	}
	e.code = append(e.code, 0x62, ^((rxb|fifth(rm.reg)<<1)<<1|fifth(middle))<<4|f.escape,
		bit(f.traits&(w|q) != 0)<<7|^extra.number()&15<<3|1<<2|prefixes[f.prefix], last)
}

// operand adds ModRM, and SIB and a displacement if they are needed. A short displacement
// counts in some unit.
func (e *encoder) operand(field byte, rm location, unit, immSize int32) {
	const viaSIB, viaRIP = 4, 5
	m := rm.mem
	switch {
	case rm.reg != none:
		e.code = append(e.code, 0xc0|field|rm.reg.number()&7)
		return
	case m.pooled:
		e.code = append(e.code, field|viaRIP)
		at := int32(len(e.code))
		e.fixups = append(e.fixups, fixup{at: at, from: at + 4 + immSize, pooled: m.disp})
		e.int32(0)
		return
	}
	base, mod := m.base.number()&7, byte(0x80)
	switch {
	case m.disp == 0 && base != viaRIP:
		mod = 0
	case m.disp == int32(int8(m.disp/unit))*unit:
		mod = 0x40
	}
	switch {
	case m.index != none:
		e.code = append(e.code, mod|field|viaSIB, byte(bits.TrailingZeros8(m.scale))<<6|m.index.number()&7<<3|base)
	case base == viaSIB:
		e.code = append(e.code, mod|field|viaSIB, viaSIB<<3|base)
	default:
		e.code = append(e.code, mod|field|base)
	}
	if mod == 0x40 {
		e.code = append(e.code, byte(m.disp/unit))
	} else if mod != 0 {
		e.int32(m.disp)
	}
}

// refer ends an instruction with the distance to a label.
func (e *encoder) refer(to label) {
	at := int32(len(e.code))
	e.fixups = append(e.fixups, fixup{at: at, from: at + 4, label: to})
	e.int32(0)
}

// constant loads an integer. It leaves the flags alone.
func (e *encoder) constant(d reg, n int64) {
	rex, low := 0x40|d.number()>>3, d.number()&7
	switch {
	case n == int64(uint32(n)):
		e.code = append(e.code, rex, 0xb8+low)
		e.int32(int32(n))
	case n == int64(int32(n)):
		e.code = append(e.code, rex|8, 0xc7, 0xc0+low)
		e.int32(int32(n))
	default:
		e.code = bytes.LittleEndian.AppendUint64(append(e.code, rex|8, 0xb8+low), uint64(n))
	}
}

// align pads the code with as few instructions as it can, which do nothing.
func (e *encoder) align(to int) {
	nops := []string{
		1: "\x90", 2: "\x66\x90", 3: "\x0f\x1f\x00", 4: "\x0f\x1f\x40\x00", 5: "\x0f\x1f\x44\x00\x00",
		6: "\x66\x0f\x1f\x44\x00\x00", 7: "\x0f\x1f\x80\x00\x00\x00\x00", 8: "\x0f\x1f\x84\x00\x00\x00\x00\x00",
	}
	for len(e.code)%to != 0 {
		e.code = append(e.code, nops[min(to-len(e.code)%to, 8)]...)
	}
}
