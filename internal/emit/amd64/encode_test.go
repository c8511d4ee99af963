package amd64

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// allForms returns each form that has operands and is one instruction.
func allForms() []*form {
	forms := []*form{
		save8, save16, movzx8, movzx16, movsx8, movsx16, movsxd, lea, prefetch, jumpTo, setcc,
		vcvtss2sd, vcvtsd2ss, vcvtps2pd, vcvtpd2ps, vcvtdq2ps, vcvtdq2pd, vcvttps2dq, vcvttpd2dq,
		vpsrad, vpsravd, vpand, vpandn, vpor, vpxor, vpmulld, vpmuludq, vpmuldq, vpminsd, vpminud, vpmaxsd, vpmaxud,
		vpaddb, vpsadbw, vpshufb, vpermd, vpblendd, vshufps, vpermq, vinsert, vextract, vtestps, vmovmskps,
		vpmovsxbd, vpmovsxwd, vpmovsxdq, vpmovzxbd, vpmovzxwd, vpmovzxdq, vload, vsave, vsaveStream, vsave16, vloadTwice, vloadMasked, vsaveMasked,
	}
	pairs := []pair{
		load, save, add, or, and, sub, xor, imul, cmov, cmp, test, addImm, orImm, andImm, xorImm, cmpImm, imulImm,
		shlImm, shrImm, sarImm, not, neg, mulWide, imulWide, div, idiv, popcnt, tzcnt, lzcnt, shlx, shrx, sarx, blsr,
		xadd, cmpxchg, xchg, atomicLoad, vucomis, vpadd, vpsub, vpcmpeq, vpcmpgt, vpsllv, vpsrlv, vpsll, vpsrl,
		vblendv, vbroadcast, vloadFloat, vsaveFloat, vfromInt, vtoInt,
	}
	for _, f := range []family{vadd, vmul, vsub, vmin, vdiv, vmax, vcmp, vsqrt, vround, vcvtsi2s, vcvtts2si, vgather, vfma[0][0], vfma[0][1], vfma[1][0], vfma[1][1]} {
		pairs = append(pairs, f[:]...)
	}
	for _, p := range pairs {
		forms = append(forms, p[:]...)
	}
	return forms
}

// disassemble returns objdump's line for each instruction.
func disassemble(t *testing.T, code []byte) (lines []string) {
	t.Helper()
	if _, err := exec.LookPath("objdump"); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs objdump")
	}
	path := filepath.Join(t.TempDir(), "code")
	if err := os.WriteFile(path, code, 0o666); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("objdump", "-D", "-b", "binary", "-m", "i386:x86-64", "-M", "intel", "--no-show-raw-insn", path).Output()
	if err != nil {
		t.Skip("objdump cannot read x86-64:", err)
	}
	for _, match := range regexp.MustCompile(`(?m)^ *[0-9a-f]+:\t(?:rex |lock )?(.*)$`).FindAllStringSubmatch(string(out), -1) {
		lines = append(lines, strings.Join(strings.Fields(match[1]), " "))
	}
	return lines
}

var (
	generalNames = strings.Fields("ax cx dx bx sp bp si di 8 9 10 11 12 13 14 15")
	registers    = regexp.MustCompile(`\b(?:[xyz]mm|[erk]?)(ax|cx|dx|bx|sp|bp|si|di|cl|sil|\d+)[dwb]?\b`)
	sizeNames    = map[int]string{1: "BYTE", 2: "WORD", 4: "DWORD", 8: "QWORD", 16: "XMMWORD", 32: "YMMWORD", 64: "ZMMWORD"}
)

// numbered replaces the name of each register by its number.
func numbered(text string) string {
	return registers.ReplaceAllStringFunc(text, func(name string) string {
		stem := strings.NewReplacer("cl", "cx", "sil", "si").Replace(registers.FindStringSubmatch(name)[1])
		if i := slices.Index(generalNames, stem); i >= 0 {
			return fmt.Sprint(i)
		}
		return stem
	})
}

// A trial is the operands to try a form with.
type trial struct {
	middle, extra reg
	rm            location
	text          string // of rm
	imm           int64
}

// operands returns what objdump should print for a form.
func (tr trial) operands(f *form, size int) string {
	middle, extra, rm := fmt.Sprint(tr.middle.number()), fmt.Sprint(tr.extra.number()), tr.text
	if tr.rm.reg == none && f.size > 0 {
		rm = sizeNames[size] + " PTR " + rm
	}
	list := map[layout][]string{
		unary: {middle, rm}, binary: {middle, rm}, compare: {middle, rm}, ternary: {middle, extra, rm}, fused: {middle, extra, rm},
		blend: {middle, extra, rm}, gather: {middle, rm, extra}, inPlace: {rm}, single: {rm}, shifted: {extra, rm}, extract: {rm, middle}, store: {rm, middle},
	}[f.layout]
	switch {
	case f == vsaveMasked:
		list = []string{rm, extra, middle}
	case f.layout == ternary && f.opcode == shlx[0].opcode && f.escape == 2:
		list = []string{middle, rm, extra}
	case f.name == "test":
		list = []string{rm, middle}
	case f.traits&masked != 0:
		list = []string{list[0] + "{1}" + strings.Repeat("{z}", int(bit(f.layout == unary))), list[1]}
	case f.layout == blend:
		return strings.Join(append(list, fmt.Sprint(byte(tr.imm)>>4)), ",")
	}
	switch f.imm {
	case 4:
		list = append(list, fmt.Sprintf("%#x", tr.imm))
	case 1:
		list = append(list, fmt.Sprintf("%#x", byte(tr.imm)))
	}
	return strings.Join(list, ",")
}

// A quiz is some encoded instructions, and what objdump should make of each.
type quiz struct {
	encoder
	want []string
}

// add encodes a form with some operands, if it can take them.
func (z *quiz) add(f *form, name string, tr trial) {
	inMemory := tr.rm.reg == none
	needsMemory := f.layout == store || f == lea || f == prefetch || f == vloadTwice || f == vloadMasked || slices.Contains(vloadFloat[:], f)
	if inMemory && (f.layout == shifted || f.size == 0 && f != lea) || !inMemory && needsMemory || f.layout == gather && tr.rm.mem.index == none {
		return
	}
	middle, extra := tr.middle, tr.extra
	if f.layout == inPlace || f.layout == single || f.layout == shifted {
		middle = none
	}
	if !slices.Contains([]layout{ternary, blend, fused, gather, shifted}, f.layout) && f != vsaveMasked || f.traits&masked != 0 {
		extra = none
	}
	if f.traits&decides != 0 {
		name += "l"
	} else if f.layout == fused {
		name = name[:len(name)-2] + "132" + name[len(name)-2:]
	}
	z.encode(f, less, middle, extra, tr.rm, tr.imm)
	z.want = append(z.want, name+" "+tr.operands(f, z.sizeOf(f)))
}

func (z *quiz) mark(t *testing.T) {
	got := disassemble(t, z.code)
	if len(got) != len(z.want) {
		t.Errorf("%d instructions were read, of %d", len(got), len(z.want))
	}
	for i := range min(len(got), len(z.want)) {
		if name, operands, _ := strings.Cut(got[i], " "); name+" "+numbered(operands) != z.want[i] {
			t.Errorf("got %s, want %s", got[i], z.want[i])
		}
	}
}

func TestEachFormIsEncodedAsObjdumpReadsIt(t *testing.T) {
	var z quiz
	for _, f := range allForms() {
		for _, tr := range []trial{
			{rcx, rdi, location{reg: rsi}, "6", 0x70},
			{r9, r12, location{reg: r15}, "15", 0x1270},
			{r13, rcx, location{mem: mem{base: rbp}}, "[5+0x0]", 0x70},
			{rsi, r8, location{mem: mem{base: r12, disp: -8}}, "[12-0x8]", 0x70},
			{r10, rbp, location{mem: mem{base: rbx, index: r11, scale: 8, disp: 0x400}}, "[3+11*8+0x400]", 0x1270},
			{rcx, r9, location{mem: mem{base: r13, index: rdi, scale: 2}}, "[13+7*2+0x0]", 0x70},
		} {
			z.add(f, f.name, tr)
		}
	}
	z.mark(t)
}

func TestEachFormOfAVX512IsEncodedAsObjdumpReadsIt(t *testing.T) {
	forms := []*form{vpternlog, vinsert8, vextract8, vpermb, vpmullq, vpsraq, vpsravq, vload.underMask(), vpmovsxwd.underMask(), vsave.underMask()}
	for _, p := range []pair{vpmovm2, vpmov2m, vsaveSmall, vpcmpu, vpminq, vpmaxq, vcvtqq2pd, vcvtqq2ps, vcvtt2qq} {
		forms = append(forms, p[:]...)
	}
	replaced := []*form{vblendv[0], vblendv[1], vpblendd, vpermq, vinsert, vextract, vtestps, vmovmskps, vsave16, vloadMasked, vsaveMasked}
	for _, f := range allForms() {
		if f.layout == gather {
			forms = append(forms, f.underMask())
		} else if f.name[0] == 'v' && !slices.Contains(replaced, f) {
			forms = append(forms, f)
		}
	}
	renamed := strings.NewReplacer("vpandn", "vpandnd", "vpand", "vpandd", "vpor", "vpord", "vpxor", "vpxord", "vround", "vrndscale", "i128", "i32x4")
	z := quiz{encoder: encoder{avx512: true}}
	for _, f := range forms {
		for _, tr := range []trial{
			{ymm0 + 17, ymm0 + 3, location{reg: ymm0 + 28}, "28", 0x70},
			{ymm0 + 30, ymm0 + 25, location{reg: ymm0 + 18}, "18", 0x70},
			{ymm0 + 16, ymm0 + 9, location{mem: mem{base: r12, disp: -0x80}}, "[12-0x80]", 0x70},
			{ymm0 + 27, ymm0 + 20, location{mem: mem{base: rbx, index: r11, scale: 8, disp: 0x1c0}}, "[3+11*8+0x1c0]", 0x70},
			{ymm0 + 21, ymm0 + 1, location{mem: mem{base: rbx, index: rdi, scale: 2, disp: 2}}, "[3+7*2+0x2]", 0x70},
		} {
			// Some operands are not vectors.
			switch {
			case f.traits&toMask != 0, slices.Contains(vpmov2m[:], f):
				tr.middle = k1
			case strings.HasSuffix(f.name, "2si") && tr.rm.reg == none:
				continue
			case strings.HasSuffix(f.name, "2si"):
				tr.middle = r9
			case tr.rm.reg != none && (strings.HasPrefix(f.name, "vcvtsi2") || f.name == "vmovd" || f.name == "vmovq" || slices.Contains(vpmovm2[:], f)):
				tr.rm.reg, tr.text = rdi, "7"
			case f.layout == gather && tr.rm.mem.index == r11:
				tr.rm.mem.index, tr.text = ymm0+26, "[3+26*8+0x1c0]"
			}
			z.add(f, renamed.Replace(f.name), tr)
		}
	}
	z.avx512 = false
	z.add(kortest, kortest.name, trial{middle: k1, rm: location{reg: k1}, text: "1"})
	z.add(kmov, kmov.name, trial{middle: r9, rm: location{reg: k1}, text: "1"})
	z.mark(t)
}

func TestConstantsAndPaddingAreEncodedAsObjdumpReadsThem(t *testing.T) {
	var e encoder
	e.constant(rcx, 7)
	e.constant(r9, -2)
	e.constant(rbp, 1<<40)
	e.encode(cdq[1], 0, none, none, location{}, 0)
	e.encode(vzeroupper, 0, none, none, location{}, 0)
	want := []string{"mov ecx,0x7", "mov r9,0xfffffffffffffffe", "movabs rbp,0x10000000000", "cqo", "vzeroupper"}
	if got := disassemble(t, e.code); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for n := 1; n < 16; n++ {
		e := encoder{code: slices.Repeat([]byte{0x90}, n)}
		e.align(16)
		for _, line := range disassemble(t, e.code) {
			if len(e.code) != 16 || !strings.HasPrefix(line, "nop") && line != "xchg ax,ax" {
				t.Errorf("padding %d bytes gave %d, with %s", n, len(e.code), line)
			}
		}
	}
}
