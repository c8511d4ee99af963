// Command _asm writes the AVX2 routines of package vector, and their table. It
// is a module of its own so that no program that uses Sluice depends on avo.
package main

import (
	"fmt"
	"go/format"
	"log"
	"os"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	registers = 8 // enough to hide the latency of an addition
	rowBytes  = registers * 32
	// The processor's own prefetching stops at the end of each page.
	ahead = 4096
)

// A step combines the lanes of from into those of into, and may spoil from.
type step func(from, into reg.VecVirtual)

// A routine folds whole rows of one kind of element.
type routine struct {
	op    string
	kinds string // the reflect.Kinds that it serves, of which the first names it
	size  int
	step  step
	// flip is set if sign bits are inverted on the way in and out, which turns
	// one ordering into another.
	flip bool
	// multiply is set for a dot product.
	multiply func(...Op)
}

func (r routine) name() string { return r.op + strings.Fields(r.kinds)[0] }

func plain(instruction func(...Op)) step {
	return func(from, into reg.VecVirtual) { instruction(from, into, into) }
}

func fixed(instruction func(a, b, c Op)) step {
	return func(from, into reg.VecVirtual) { instruction(from, into, into) }
}

// floatMin is Go's min. The instruction returns its second operand for a NaN or
// two zeros, so the union of both orders keeps a NaN, and the sign of -0.
func floatMin(instruction func(...Op)) step {
	return func(from, into reg.VecVirtual) {
		other := YMM()
		instruction(into, from, other)
		instruction(from, into, into)
		VPOR(other, into, into)
	}
}

// min64 and max64 make up for instructions that AVX2 lacks.
func min64(from, into reg.VecVirtual) { pick(from, into, from, into) }
func max64(from, into reg.VecVirtual) { pick(from, into, into, from) }

func pick(from, into, lesser, greater reg.VecVirtual) {
	mask := YMM()
	VPCMPGTQ(lesser, greater, mask)
	VBLENDVPD(mask, from, into, into)
}

func routines() []routine {
	const int64s, uint64s = "Int64 Int", "Uint64 Uint Uintptr"
	list := []routine{
		{op: "sum", kinds: "Float32", size: 4, step: plain(VADDPS)},
		{op: "sum", kinds: "Float64", size: 8, step: plain(VADDPD)},
		{op: "dot", kinds: "Float32", size: 4, step: plain(VADDPS), multiply: VMULPS},
		{op: "dot", kinds: "Float64", size: 8, step: plain(VADDPD), multiply: VMULPD},
		{op: "dot", kinds: "Int16 Uint16", size: 2, step: plain(VPADDW), multiply: VPMULLW},
		{op: "dot", kinds: "Int32 Uint32", size: 4, step: plain(VPADDD), multiply: VPMULLD},
		{op: "product", kinds: "Float32", size: 4, step: plain(VMULPS)},
		{op: "product", kinds: "Float64", size: 8, step: plain(VMULPD)},
		{op: "product", kinds: "Int16 Uint16", size: 2, step: plain(VPMULLW)},
		{op: "product", kinds: "Int32 Uint32", size: 4, step: plain(VPMULLD)},
		{op: "least", kinds: "Float32", size: 4, step: floatMin(VMINPS)},
		{op: "least", kinds: "Float64", size: 8, step: floatMin(VMINPD)},
		{op: "greatest", kinds: "Float32", size: 4, step: floatMin(VMINPS), flip: true},
		{op: "greatest", kinds: "Float64", size: 8, step: floatMin(VMINPD), flip: true},
	}
	for _, t := range []struct {
		signed, unsigned     string
		size                 int
		add                  func(...Op)
		min, max, umin, umax step
	}{
		{"Int8", "Uint8", 1, VPADDB, plain(VPMINSB), plain(VPMAXSB), plain(VPMINUB), plain(VPMAXUB)},
		{"Int16", "Uint16", 2, VPADDW, plain(VPMINSW), plain(VPMAXSW), plain(VPMINUW), plain(VPMAXUW)},
		{"Int32", "Uint32", 4, VPADDD, plain(VPMINSD), plain(VPMAXSD), plain(VPMINUD), plain(VPMAXUD)},
		{int64s, uint64s, 8, VPADDQ, min64, max64, min64, max64},
	} {
		both := t.signed + " " + t.unsigned
		list = append(list,
			routine{op: "sum", kinds: both, size: t.size, step: plain(t.add)},
			routine{op: "and", kinds: both, size: t.size, step: fixed(VPAND)},
			routine{op: "or", kinds: both, size: t.size, step: fixed(VPOR)},
			routine{op: "xor", kinds: both, size: t.size, step: fixed(VPXOR)},
			routine{op: "least", kinds: t.signed, size: t.size, step: t.min},
			routine{op: "greatest", kinds: t.signed, size: t.size, step: t.max},
			routine{op: "least", kinds: t.unsigned, size: t.size, step: t.umin, flip: t.size == 8},
			routine{op: "greatest", kinds: t.unsigned, size: t.size, step: t.umax, flip: t.size == 8},
		)
	}
	return list
}

func (r routine) emit() {
	TEXT(r.name(), NOSPLIT, "func(x, y []byte) uint64")
	Pragma("noescape")
	x, left := Load(Param("x").Base(), GP64()), Load(Param("x").Len(), GP64())
	var y reg.Register
	if r.multiply != nil {
		y = Load(Param("y").Base(), GP64())
	}
	flip := r.flipper()
	load := func(i int) reg.VecVirtual {
		v := YMM()
		VMOVDQU(Mem{Base: x, Disp: 32 * i}, v)
		if y != nil {
			r.multiply(Mem{Base: y, Disp: 32 * i}, v, v)
		}
		flip(v)
		return v
	}

	var lanes [registers]reg.VecVirtual
	for i := range lanes {
		lanes[i] = load(i)
	}
	JMP(LabelRef("next"))
	Label("row")
	ADDQ(U32(rowBytes), x)
	if y != nil {
		ADDQ(U32(rowBytes), y)
	}
	for i := range lanes {
		if i%2 == 0 {
			PREFETCHT0(Mem{Base: x, Disp: ahead + 32*i})
		}
		r.step(load(i), lanes[i])
	}
	Label("next")
	SUBQ(U32(rowBytes), left)
	JG(LabelRef("row"))

	r.halve(lanes)
	flip(lanes[0])
	result := GP64()
	VMOVQ(lanes[0].AsX(), result)
	VZEROUPPER()
	Store(result, ReturnIndex(0))
	RET()
}

func (r routine) flipper() func(reg.VecVirtual) {
	if !r.flip {
		return func(reg.VecVirtual) {}
	}
	signs := YMM()
	VPCMPEQD(signs, signs, signs)
	if r.size == 4 {
		VPSLLD(U8(31), signs, signs)
	} else {
		VPSLLQ(U8(63), signs, signs)
	}
	return func(v reg.VecVirtual) { VPXOR(signs, v, v) }
}

// halve folds the upper half of the lanes into the lower until one is left.
func (r routine) halve(lanes [registers]reg.VecVirtual) {
	for n := registers / 2; n > 0; n /= 2 {
		for i := range n {
			r.step(lanes[i+n], lanes[i])
		}
	}
	for bytes := 16; bytes >= r.size; bytes /= 2 {
		upper := YMM()
		if bytes == 16 {
			VPERM2I128(U8(1), lanes[0], lanes[0], upper)
		} else {
			VPSRLDQ(U8(uint8(bytes)), lanes[0], upper)
		}
		r.step(upper, lanes[0])
	}
}

func writeTable(list []routine) error {
	var text strings.Builder
	text.WriteString("// Code generated by _asm. DO NOT EDIT.\n\n//go:build !purego\n\npackage vector\n\nimport \"reflect\"\n\nvar avx2 = table{\n")
	for _, op := range []string{"sum", "dot", "product", "least", "greatest", "and", "or", "xor"} {
		fmt.Fprintf(&text, "%s: {\n", op)
		for _, r := range list {
			for kind := range strings.FieldsSeq(r.kinds) {
				if r.op == op {
					fmt.Fprintf(&text, "reflect.%s: %s,\n", kind, r.name())
				}
			}
		}
		text.WriteString("},\n")
	}
	source, err := format.Source([]byte(text.String() + "}\n"))
	if err != nil {
		return err
	}
	return os.WriteFile("../table_amd64.go", source, 0o644)
}

func main() {
	ConstraintExpr("!purego")
	list := routines()
	for _, r := range list {
		r.emit()
	}
	Generate()
	if err := writeTable(list); err != nil {
		log.Fatal(err)
	}
}
