package ptxsim_test

import (
	"fmt"
	"strings"
	"testing"
)

// results gives the bits that each piece of code leaves in the destination of
// its last instruction.
var results = []struct {
	code string
	want uint64
}{
	{"mov.b32 %r, %s1", poison32},
	{"mov.u32 %r, 010", 8},
	{"mov.u32 %r, %dynamic_smem_size", 8},
	{"mov.f32 %f, 0f3F800000; mov.b32 %r, %f", 0x3f800000},
	{"mov.b32 %r, -2; mov.b64 %x, {%r, 1}", 0x1fffffffe},
	{"mov.b64 %y, 0x500000003; mov.b64 {%s0, %s1}, %y; sub.s32 %r, %s1, %s0", 2},
	{"mov.pred %q, 1; and.pred %p, %q, !%q", 0},
	{"mov.pred %q, 0; not.pred %q, %q; xor.pred %p, %q, 1", 0},
	{"mov.pred %q, 0; selp.b32 %r, 1, 2, %q", 2},

	{"add.u32 %r, -1, 1; setp.eq.b32 %p, %r, 0", 1},
	{"mul.lo.s32 %r, -3, 5", 0xfffffff1},
	{"mul.hi.s32 %r, -3, 5", 0xffffffff},
	{"mul.hi.u32 %r, -3, 5", 4},
	{"mul.hi.s64 %x, -3, 5", 1<<64 - 1},
	{"mul.hi.s64 %x, -3, -5", 0},
	{"mul.hi.u64 %x, -3, 5", 4},
	{"mul.wide.s32 %x, 0xffffffff, 2", 1<<64 - 2},
	{"mad.wide.u32 %x, -1, 2, 3", 0x200000001},
	{"mad.lo.s64 %x, 3, 4, -2", 10},
	{"div.s32 %r, -7, 2", 0xfffffffd},
	{"rem.s32 %r, -7, 2", 0xffffffff},
	{"div.u32 %r, 0x80000000, -1", 0},
	{"div.s32 %r, 0x80000000, -1", poison32},
	{"rem.u64 %x, 1, 0", poison64},
	{"min.s32 %r, 0xffffffff, 1", 0xffffffff},
	{"max.u64 %x, -1, 1", 1<<64 - 1},
	{"neg.s32 %r, 1", 0xffffffff},
	{"abs.s64 %x, -4", 4},
	{"abs.s32 %r, 0x80000000", 0x80000000},
	{"shl.b32 %r, 1, 32", 0},
	{"shl.b64 %x, 1, 65", 0},
	{"shr.b32 %r, -1, 31", 1},
	{"shr.u32 %r, -1, 33", 0},
	{"shr.s32 %r, 0x80000000, 99", 0xffffffff},
	{"popc.b32 %r, -1", 32},
	{"clz.b32 %r, 0", 32},
	{"clz.b64 %r, 1", 63},
	{"mov.b32 %r, 260; bfe.u32 %r, 0xabcd, %r, 8", 0xbc},
	{"bfe.s32 %r, 0xabcd, 4, 8", 0xffffffbc},
	{"bfe.s32 %r, -1, 4, 0", 0},
	{"bfe.s32 %r, 0x80000000, 28, 8", 0xfffffff8},
	{"bfe.u64 %x, -1, 60, 200", 15},
	{"setp.lt.s32 %p, -1, 0", 1},
	{"setp.lo.u32 %p, -1, 0", 0},
	{"setp.hs.u64 %p, -1, -1", 1},

	{"add.rn.f32 %f, 0f4B800000, 0f3F800000", 0x4b800000},
	{"sub.rn.f64 %d, 0d3FF0000000000000, 0d4000000000000000", 0xbff0000000000000},
	{"mul.rn.f32 %f, 0f00000003, 0f3F000000", 2},
	{"div.rn.f32 %f, 0f3F800000, 0f40400000", 0x3eaaaaab},
	{"rcp.rn.f32 %f, 0f80000000", 0xff800000},
	{"sqrt.rn.f32 %f, 0f40000000", 0x3fb504f3},
	// These products lie halfway between two floats, and the tiny addend decides.
	{"fma.rn.f32 %f, 0f3F800800, 0f3F800800, 0f00000001", 0x3f801001},
	{"fma.rn.f32 %f, 0f3F800800, 0f3F801800, 0f80000001", 0x3f802001},
	{"fma.rn.f32 %f, 0f7F800000, 0f3F800000, 0f3F800000", 0x7f800000},
	{"fma.rn.f64 %d, 0d3FF0000000000001, 0d3FF0000000000001, 0dBFF0000000000002", 0x3970000000000000},
	{"neg.f32 %f, 0f00000000", 0x80000000},
	{"abs.f64 %d, 0dBFF0000000000000", 0x3ff0000000000000},
	{"copysign.f32 %f, 0fBF800000, 0f40000000", 0xc0000000},
	{"min.f32 %f, 0f7FC00000, 0f40000000", 0x40000000},
	{"min.f32 %f, 0f00000000, 0f80000000", 0x80000000},
	{"max.f32 %f, 0f80000000, 0f00000000", 0},

	{"cvt.s8.u32 %r, 0x180", 0xffffff80},
	{"cvt.u16.s8 %r, 0x80", 0xff80},
	{"mov.b32 %r, -1; cvt.u64.s32 %x, %r", 1<<64 - 1},
	{"mov.b32 %r, -1; cvt.s64.u16 %x, %r", 0xffff},
	{"cvt.rn.f32.u64 %f, 0x8000008000000001", 0x5f000001},
	{"cvt.rn.f32.s64 %f, -0x4000004000000001", 0xde800001},
	{"cvt.rn.f64.s64 %d, 0x8000000000000000", 0xc3e0000000000000},
	{"cvt.rzi.s32.f32 %r, 0fBFC00000", 0xffffffff},
	{"cvt.rzi.s32.f32 %r, 0f4F000000", 0x7fffffff},
	{"cvt.rzi.s8.f32 %r, 0fFF800000", 0xffffff80},
	{"cvt.rzi.u32.f32 %r, 0fBFC00000", 0},
	{"cvt.rzi.u64.f32 %x, 0f5F000000", 1 << 63},
	{"cvt.rzi.u64.f32 %x, 0f5F800000", 1<<64 - 1},
	{"cvt.rzi.s32.f32 %r, 0f7FC00000", 0},
	{"cvt.rzi.u64.f32 %x, 0f7FC00000", 1 << 63},
	{"cvt.rzi.s32.f64 %r, 0d7FF8000000000000", 1 << 31},
	{"cvt.rni.f32.f32 %f, 0f40200000", 0x40000000},
	{"cvt.rmi.f32.f32 %f, 0fBF000000", 0xbf800000},
	{"cvt.rpi.f32.f32 %f, 0fBF000000", 0x80000000},
	{"cvt.f64.f32 %d, 0f00000001", 0x36a0000000000000},
	{"cvt.rn.f32.f64 %f, 0d47F0000000000000", 0x7f800000},

	{"ld.param.s8 %r, [pair+7]", 0xffffff88},
	{"mov.u64 %y, pair; ld.param.u16 %r, [%y+6]", 0x8807},
	{"ld.const.s32 %x, [primes+8]", 1<<64 - 5},
	{"mov.u32 %r, primes+16; ld.const.u32 %r, [%r+-4]", 0},
	{"mov.u64 %y, ones; ld.global.nc.f64 %d, [%y+8]", 0x3ff0000000000000},
	{"ld.shared.b64 %x, [dynamic]", poison64},
	{"ld.local.b64 %x, [stack+8]", poison64},
	{"st.local.v4.u8 [stack], {1, 2, 3, 4}; ld.local.b32 %r, [stack]", 0x04030201},
	{"st.global.cs.u64 [%out], 0x500000003; ld.volatile.global.v2.u32 {%s0, %s1}, [%out]; sub.s32 %r, %s1, %s0", 2},
	{"atom.relaxed.gpu.global.add.u64 %y, [%out], 5; red.global.xor.b64 [%out], 1; membar.gl; ld.global.u64 %x, [%out]", 4},
	{"st.global.f32 [%out], 0f00000001; red.global.add.f32 [%out], 0f00800000; ld.global.b32 %r, [%out]", 0x00800000},
	{"red.global.min.s32 [%out], -1; fence.sc.gpu; atom.global.exch.b32 %r, [%out], 7", 0xffffffff},
	{"st.shared.b32 [word], -1; atom.shared.cas.b32 %r, [word], -1, 9; atom.shared.cas.b32 %r, [word], 8, 7; ld.shared.b32 %r, [word]", 9},

	{"mov.b32 %r, 0; $L: .pragma \"nounroll\"; add.s32 %r, %r, 3; setp.lt.s32 %p, %r, 10; @%p bra $L; mov.b32 %r, %r", 12},
	{"mov.b32 %r, 1; { .reg .b32 %r; mov.b32 %r, 2; } mov.b32 %s0, %r; mov.b32 %r, %s0", 1},
	{"call (%r, %p), inner, (2, 3); mov.b32 %r, %r", 5},
	{"call (%r, %p), inner, (2, 3); @%p call (%r, %p), inner, (3, 2); mov.b32 %r, %r", poison32},
	{"mov.b32 %r, 1; mov.pred %p, 0; @%p call (%r, %p), inner, (2, 3); mov.b32 %r, %r", 1},
}

// outputs moves each kind of destination to %x.
var outputs = map[string]string{
	"%x,": "",
	"%r,": widen,
	"%f,": "mov.b32 %r, %f;" + widen,
	"%d,": "mov.b64 %x, %d;",
	"%p,": "selp.b64 %x, 1, 0, %p;",
}

func TestInstructionResults(t *testing.T) {
	for _, c := range results {
		t.Run(c.code, func(t *testing.T) {
			last := strings.Fields(c.code[strings.LastIndex(c.code, ";")+1:])
			got, err := run(t, c.code+";"+outputs[last[1]], 1)
			if err != nil || got[0] != c.want {
				t.Errorf("got %#x, %v, want %#x", got[0], err, c.want)
			}
		})
	}
}

func TestFloatComparisons(t *testing.T) {
	// The digits are the results of comparing 1 with 2, 1, 0 and NaN.
	for name, want := range map[string]uint64{
		"eq": 0b0100, "ne": 0b1010, "lt": 0b1000, "le": 0b1100, "gt": 0b0010, "ge": 0b0110, "num": 0b1110,
		"equ": 0b0101, "neu": 0b1011, "ltu": 0b1001, "leu": 0b1101, "gtu": 0b0011, "geu": 0b0111, "nan": 0b0001,
	} {
		body := "mov.b64 %x, 0;"
		for _, other := range []string{"0f40000000", "0f3F800000", "0f00000000", "0f7FC00000"} {
			body += fmt.Sprintf("setp.%s.f32 %%p, 0f3F800000, %s; shl.b64 %%x, %%x, 1; @%%p or.b64 %%x, %%x, 1;", name, other)
		}
		if got, err := run(t, body, 1); err != nil || got[0] != want {
			t.Errorf("%s: got %04b, %v, want %04b", name, got[0], err, want)
		}
	}
}
