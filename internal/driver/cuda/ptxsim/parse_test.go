package ptxsim_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/driver/cuda/ptxsim"
)

func TestKernelDescribesItsLayout(t *testing.T) {
	k := parse(t, header+`
.func unused() { .local .align 4 .b8 a[100]; }
.func used() { .local .align 4 .b8 b[12]; }
.visible .entry other() .maxntid 8 { .shared .align 4 .b8 s[64]; }
.visible .entry k(.param .u8 a, .param .u32 b, .param .align 16 .b8 c[24], .param .f64 d)
.reqntid 4, 2
.minnctapersm 1
{
	.shared .align 1 .b8 s[3];
	.shared .align 8 .b8 u[8];
	.local .align 4 .b8 l[8];
	call used;
}`)
	if want := []ptxsim.Param{{0, 1}, {4, 4}, {16, 24}, {40, 8}}; !slices.Equal(k.Params, want) {
		t.Errorf("got parameters %v, want %v", k.Params, want)
	}
	if k.Shared != 16 || k.Local != 20 || k.MaxThreads != 8 || k.Required != [3]int{4, 2, 1} {
		t.Errorf("got shared %d, local %d, %d threads and block %v", k.Shared, k.Local, k.MaxThreads, k.Required)
	}
	if parse(t, header) != nil {
		t.Error("an empty module has a kernel")
	}
}

func TestBadStatementsAreRefused(t *testing.T) {
	for body, want := range map[string]string{
		"frob.b32 %r;":                         "unknown instruction",
		"add.f32 %f, %f, %f;":                  "needs .rn",
		"add.rn.ftz.f32 %f, %f, %f;":           "unknown instruction",
		"sqrt.approx.f32 %f, %f;":              "unknown instruction",
		"cvt.rn.f64.f32 %d, %f;":               "unknown instruction",
		"neg.u32 %r, %r;":                      "unknown instruction",
		"setp.lo.s32 %p, %r, %r;":              "unknown instruction",
		"ld.u32 %r, [%y];":                     "unknown instruction",
		"ld.global.v4.u64 {%x}, [%y];":         "unknown instruction",
		"ld.relaxed.global.u32 %r, [%y];":      "unknown instruction",
		"atom.global.add.s64 %x, [%y], 1;":     "unknown instruction",
		"atom.global.and.u32 %r, [%y], 1;":     "unknown instruction",
		"red.global.exch.b32 [%y], 1;":         "modifier .exch",
		"st.const.u32 [primes], 1;":            "modifier .const",
		"ld.shared.nc.u32 %r, [word];":         "modifier .nc",
		"mov.b32 %s2, 0;":                      "not a declared register",
		"add.u32 %r, %tid.x, 1;":               "not a declared register",
		"bra $nowhere;":                        "undeclared label",
		"$L: $L:":                              "declared twice",
		".reg .b32 %s1;":                       "declared twice",
		"add.s32 %r, %r, %x;":                  "has type .b64",
		"add.s32 %r, %r, %f;":                  "has type .f32",
		"shl.b64 %x, %x, %x;":                  "has type .b64",
		"ld.global.f32 %d, [%y];":              "has type .f64",
		"ld.global.u32 %h, [%y];":              "has type .b16",
		"@%r ret;":                             "has type .b32",
		"mov.u64 %x, %tid.x;":                  "has type .u32",
		"mov.f32 %f, 1;":                       "not of type .f32",
		"mov.u32 %r, 0f3F800000;":              "not of type .u32",
		"mov.f64 %d, 0f3F800000;":              "not of type .f64",
		"mov.u32 %r, 0x100000000;":             "not of type .u32",
		"mov.f32 %f, 0f3F80;":                  "malformed immediate",
		"ld.global.u32 %r, [%r];":              "cannot hold a global address",
		"mov.u32 %r, ones;":                    "cannot hold a global address",
		"ld.shared.u32 %r, [primes];":          "in const memory",
		"ld.global.u32 %r, [%y-4];":            `where "]" belongs`,
		"ld.global.u32 %r, [%y+0x80000000];":   "does not fit",
		"add.s32 %r, %r;":                      `where "," belongs`,
		"ret":                                  `where ";" belongs`,
		"bar.sync 1;":                          `where "0" belongs`,
		"call (%r), inner, (1, 2);":            "2 parameters and 2 results",
		"call (%r), outer, (1, 2);":            "too many arguments",
		"call (%x), outer, (1);":               "has type .b64",
		".local .align 3 .b8 odd[4];":          "power of two",
		".local .align 4 .b8 open[];":          "needs a length",
		".shared .align 4 .b8 excess[0xc000];": "exceeds",
	} {
		t.Run(body, func(t *testing.T) {
			_, err := ptxsim.Parse(prologue + body + epilogue)
			wantError(t, err, bodyLine+":", want)
		})
	}
}

func TestBadModulesAreRefused(t *testing.T) {
	old := strings.Replace(prologue, "sm_70", "sm_52", 1)
	for _, c := range []struct{ text, want string }{
		{"", `".version"`},
		{".version 6.0", "7.0 or later"},
		{".version 7.0\n.target sm_35", "line 2: the target"},
		{header + ".texref t;", "unknown directive"},
		{header + ".func f() { call f; }", "not defined before"},
		{header + ".func f() { bar.sync 0; }", "cannot hold a barrier"},
		{header + ".entry k() {} .entry k() {}", "declared twice"},
		{header + ".entry k() .maxntid 1 .reqntid 1 {}", "one .maxntid or .reqntid"},
		{header + ".const .b8 c[1] = {1, 2};", "too many elements"},
		{header + ".extern .shared .b8 s[4];", "no length"},
		{old + "fence.sc.gpu;", "needs sm_70"},
		{old + "red.relaxed.global.add.u32 [%y], 1;", "needs sm_70"},
		{old + "red.gpu.global.add.u32 [%y], 1;", "needs sm_60"},
	} {
		_, err := ptxsim.Parse(c.text)
		wantError(t, err, c.want)
	}
}

func TestTruncatedKernelsAreRefused(t *testing.T) {
	text := prologue + epilogue
	for n := range strings.LastIndex(text, "}") {
		if m, err := ptxsim.Parse(text[:n]); err == nil && m.Kernel("k") != nil {
			t.Fatalf("the first %d bytes make a kernel", n)
		}
	}
}
