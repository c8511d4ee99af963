package amd64

// A form is an instruction of the processor: its encoding, and what it does with the
// operands d, a, b and c of an [inst]. Only b can be in memory.
type form struct {
	name   string
	layout layout
	prefix byte // 0x66, 0xf2, 0xf3, 0xf0 or none
	escape byte // 1 for 0F, 2 for 0F 38, 3 for 0F 3A
	opcode byte
	digit  byte // in ModRM's reg field, where that is no operand
	imm    byte // bytes of immediate
	size   byte // bytes that b takes in memory, with AVX2
	traits
}

// A layout says where a form has its operands.
type layout uint8

const (
	unary   layout = iota // d = op(b)
	ternary               // d = op(a, b), with VEX
	blend                 // d = b where c is set, and a elsewhere
	binary                // d = op(a, b), where the processor wants d and a to be one
	inPlace               // d = op(a), likewise
	shifted               // d = op(b), with d in VEX's vvvv and b in a register
	extract               // d = op(a), with d in ModRM's r/m
	store                 // b = a, under the mask c if there is one
	compare               // op(a, b), for the flags
	single                // op(b), with an immediate, or on rax and rdx
	fused                 // d = a*b + c
	gather                // d = the elements at b, under the mask c
	bare                  // no operands
	branch                // to a label, if a condition holds

	// These are not one instruction each.

	copying   // d = b
	constant  // d = imm
	condition // d = whether a condition holds
	address   // d = that of a label
	mark      // a label, or where a loop starts or ends
	saving    // of the registers in use, to b
	restoring
)

type traits uint16

const (
	vex      traits = 1 << iota
	w               // REX.W or VEX.W
	l               // on whole vectors: of 256 bits, or of 512 with AVX-512
	q               // EVEX.W, for elements of 64 bits
	fixed           // b is no larger with AVX-512
	toMask          // with AVX-512, it compares into a mask register
	masked          // with AVX-512, it works only on the lanes of the mask c
	commutes        // a and b
	acts            // it does more than define d
	loads           // it only reads b from memory, and could be folded into its user
	byteReg         // it names a register of 8 bits
	tests           // it sets the flags for the next instruction
	decides         // a condition is added to its opcode
)

// A pair is a form for 32 bits and one for 64.
type pair [2]*form

func legacy(name string, layout layout, escape, opcode, digit, imm byte, t traits) pair {
	return pair{
		{name, layout, 0, escape, opcode, digit, imm, 4, t},
		{name, layout, 0, escape, opcode, digit, imm, 8, t | w},
	}
}

func (p pair) with(prefix byte) pair {
	p[0].prefix, p[1].prefix = prefix, prefix
	return p
}

// Instructions on general registers.
var (
	load    = legacy("mov", unary, 0, 0x8b, 0, 0, loads)
	save    = legacy("mov", store, 0, 0x89, 0, 0, acts)
	save8   = &form{"mov", store, 0, 0, 0x88, 0, 0, 1, acts | byteReg}
	save16  = &form{"mov", store, 0x66, 0, 0x89, 0, 0, 2, acts}
	movzx8  = &form{"movzx", unary, 0, 1, 0xb6, 0, 0, 1, byteReg}
	movzx16 = &form{"movzx", unary, 0, 1, 0xb7, 0, 0, 2, 0}
	movsx8  = &form{"movsx", unary, 0, 1, 0xbe, 0, 0, 1, byteReg}
	movsx16 = &form{"movsx", unary, 0, 1, 0xbf, 0, 0, 2, 0}
	movsxd  = &form{"movsxd", unary, 0, 0, 0x63, 0, 0, 4, w}
	lea     = &form{"lea", unary, 0, 0, 0x8d, 0, 0, 0, w}

	add  = legacy("add", binary, 0, 0x03, 0, 0, commutes)
	or   = legacy("or", binary, 0, 0x0b, 0, 0, commutes)
	and  = legacy("and", binary, 0, 0x23, 0, 0, commutes)
	sub  = legacy("sub", binary, 0, 0x2b, 0, 0, 0)
	xor  = legacy("xor", binary, 0, 0x33, 0, 0, commutes)
	imul = legacy("imul", binary, 1, 0xaf, 0, 0, commutes)
	cmov = legacy("cmov", binary, 1, 0x40, 0, 0, decides)
	cmp  = legacy("cmp", compare, 0, 0x3b, 0, 0, tests)
	test = legacy("test", compare, 0, 0x85, 0, 0, tests)

	addImm  = legacy("add", inPlace, 0, 0x81, 0, 4, 0)
	orImm   = legacy("or", inPlace, 0, 0x81, 1, 4, 0)
	andImm  = legacy("and", inPlace, 0, 0x81, 4, 4, 0)
	xorImm  = legacy("xor", inPlace, 0, 0x81, 6, 4, 0)
	cmpImm  = legacy("cmp", single, 0, 0x81, 7, 4, tests)
	imulImm = legacy("imul", unary, 0, 0x69, 0, 4, 0)
	shlImm  = legacy("shl", inPlace, 0, 0xc1, 4, 1, 0)
	shrImm  = legacy("shr", inPlace, 0, 0xc1, 5, 1, 0)
	sarImm  = legacy("sar", inPlace, 0, 0xc1, 7, 1, 0)
	not     = legacy("not", inPlace, 0, 0xf7, 2, 0, 0)
	neg     = legacy("neg", inPlace, 0, 0xf7, 3, 0, 0)

	mulWide  = legacy("mul", single, 0, 0xf7, 4, 0, acts)
	imulWide = legacy("imul", single, 0, 0xf7, 5, 0, acts)
	div      = legacy("div", single, 0, 0xf7, 6, 0, acts)
	idiv     = legacy("idiv", single, 0, 0xf7, 7, 0, acts)
	cdq      = pair{{"cdq", bare, 0, 0, 0x99, 0, 0, 0, acts}, {"cqo", bare, 0, 0, 0x99, 0, 0, 0, acts | w}}

	popcnt = legacy("popcnt", unary, 1, 0xb8, 0, 0, 0).with(0xf3)
	tzcnt  = legacy("tzcnt", unary, 1, 0xbc, 0, 0, 0).with(0xf3)
	lzcnt  = legacy("lzcnt", unary, 1, 0xbd, 0, 0, 0).with(0xf3)
	shlx   = legacy("shlx", ternary, 2, 0xf7, 0, 0, vex).with(0x66) // shifts b by a, as do the next two
	shrx   = legacy("shrx", ternary, 2, 0xf7, 0, 0, vex).with(0xf2)
	sarx   = legacy("sarx", ternary, 2, 0xf7, 0, 0, vex).with(0xf3)
	blsr   = legacy("blsr", shifted, 2, 0xf3, 1, 0, vex)

	xadd       = legacy("xadd", store, 1, 0xc1, 0, 0, acts).with(0xf0)
	cmpxchg    = legacy("cmpxchg", store, 1, 0xb1, 0, 0, acts).with(0xf0)
	atomicLoad = legacy("mov", unary, 0, 0x8b, 0, 0, acts)
	xchg       = legacy("xchg", store, 0, 0x87, 0, 0, acts)

	jump       = &form{"jmp", branch, 0, 0, 0xe9, 0, 0, 0, acts}
	jumpIf     = &form{"j", branch, 0, 1, 0x80, 0, 0, 0, acts | decides}
	prefetch   = &form{"prefetcht0", single, 0, 1, 0x18, 1, 0, 1, acts}
	sfence     = &form{"sfence", single, 0, 1, 0xae, 7, 0, 0, acts} // with rax for its operand
	jumpTo     = &form{"jmp", single, 0, 0, 0xff, 4, 0, 8, acts}
	ret        = &form{"ret", bare, 0, 0, 0xc3, 0, 0, 0, acts}
	vzeroupper = &form{"vzeroupper", bare, 0, 1, 0x77, 0, 0, 0, acts | vex}
	setcc      = &form{"set", single, 0, 1, 0x90, 0, 0, 1, decides | byteReg}
)

// Forms that the assembler expands.
var (
	move        = &form{name: "move", layout: copying}
	split       = &form{name: "split", layout: copying} // a move that starts a new live range, and so is kept
	loadImm     = &form{name: "constant", layout: constant}
	setIf       = &form{name: "condition", layout: condition}
	loadLabel   = &form{name: "address", layout: address}
	labelHere   = &form{name: "label", layout: mark, traits: acts}
	loopStart   = &form{name: "loop", layout: mark, traits: acts}
	loopEnd     = &form{name: "end", layout: mark, traits: acts}
	declaration = &form{name: "declare", layout: mark} // defines d, to start its life before the branches that set it
	anchor      = &form{name: "anchor", layout: mark}  // dropped before anything is optimised
	saveAll     = &form{name: "save", layout: saving, traits: acts}
	restoreAll  = &form{name: "restore", layout: restoring, traits: acts}
)

// avx returns a form with VEX, on 256 bits unless its size is less and it is not marked so.
func avx(name string, layout layout, prefix, escape, opcode, imm, size byte, t traits) *form {
	if size == 32 {
		t |= l
	}
	return &form{name, layout, prefix, escape, opcode, 0, imm, size, t | vex}
}

// packed returns a ternary form on vectors of integers.
func packed(name string, escape, opcode byte, t traits) *form {
	return avx(name, ternary, 0x66, escape, opcode, 0, 32, t)
}

func shift(name string, opcode, digit byte, t traits) *form {
	f := avx(name, shifted, 0x66, 1, opcode, 1, 32, t)
	f.digit = digit
	return f
}

// A family is the forms of an operation on floats: on vectors of them, and then on one.
type family [2]pair

func floating(name string, opcode, imm byte, t traits) family {
	return family{
		{avx(name+"ps", ternary, 0, 1, opcode, imm, 32, t), avx(name+"pd", ternary, 0x66, 1, opcode, imm, 32, t|q)},
		{avx(name+"ss", ternary, 0xf3, 1, opcode, imm, 4, t), avx(name+"sd", ternary, 0xf2, 1, opcode, imm, 8, t|q)},
	}
}

// fusing returns the family whose opcode is given for the order 132. The assembler chooses the order.
func fusing(name string, opcode byte) family {
	return family{
		{avx(name+"ps", fused, 0x66, 2, opcode, 0, 32, commutes), avx(name+"pd", fused, 0x66, 2, opcode, 0, 32, commutes|w)},
		{avx(name+"ss", fused, 0x66, 2, opcode+1, 0, 4, commutes), avx(name+"sd", fused, 0x66, 2, opcode+1, 0, 8, commutes|w)},
	}
}

// Instructions on floats.
var (
	vadd = floating("vadd", 0x58, 0, commutes)
	vmul = floating("vmul", 0x59, 0, commutes)
	vsub = floating("vsub", 0x5c, 0, 0)
	vmin = floating("vmin", 0x5d, 0, 0) // a if a < b, and otherwise b
	vdiv = floating("vdiv", 0x5e, 0, 0)
	vmax = floating("vmax", 0x5f, 0, 0) // a if a > b, and otherwise b
	vcmp = floating("vcmp", 0xc2, 1, toMask)

	// By whether the product is negated, and then the addend.
	vfma = [2][2]family{{fusing("vfmadd", 0x98), fusing("vfmsub", 0x9a)}, {fusing("vfnmadd", 0x9c), fusing("vfnmsub", 0x9e)}}

	vsqrt = family{
		{avx("vsqrtps", unary, 0, 1, 0x51, 0, 32, 0), avx("vsqrtpd", unary, 0x66, 1, 0x51, 0, 32, q)},
		{avx("vsqrtss", ternary, 0xf3, 1, 0x51, 0, 4, 0), avx("vsqrtsd", ternary, 0xf2, 1, 0x51, 0, 8, q)},
	}
	vround = family{
		{avx("vroundps", unary, 0x66, 3, 0x08, 1, 32, 0), avx("vroundpd", unary, 0x66, 3, 0x09, 1, 32, q)},
		{avx("vroundss", ternary, 0x66, 3, 0x0a, 1, 4, 0), avx("vroundsd", ternary, 0x66, 3, 0x0b, 1, 8, q)},
	}
	vucomis = pair{avx("vucomiss", compare, 0, 1, 0x2e, 0, 4, tests), avx("vucomisd", compare, 0x66, 1, 0x2e, 0, 8, tests|q)}

	vcvtss2sd  = avx("vcvtss2sd", ternary, 0xf3, 1, 0x5a, 0, 4, 0)
	vcvtsd2ss  = avx("vcvtsd2ss", ternary, 0xf2, 1, 0x5a, 0, 8, q)
	vcvtps2pd  = avx("vcvtps2pd", unary, 0, 1, 0x5a, 0, 16, l)
	vcvtpd2ps  = avx("vcvtpd2ps", unary, 0x66, 1, 0x5a, 0, 32, q)
	vcvtdq2ps  = avx("vcvtdq2ps", unary, 0, 1, 0x5b, 0, 32, 0)
	vcvtdq2pd  = avx("vcvtdq2pd", unary, 0xf3, 1, 0xe6, 0, 16, l)
	vcvttps2dq = avx("vcvttps2dq", unary, 0xf3, 1, 0x5b, 0, 32, 0)
	vcvttpd2dq = avx("vcvttpd2dq", unary, 0x66, 1, 0xe6, 0, 32, q)

	// By the size of the float, and then of the integer.
	vcvtsi2s = [2]pair{
		{avx("vcvtsi2ss", ternary, 0xf3, 1, 0x2a, 0, 4, 0), avx("vcvtsi2ss", ternary, 0xf3, 1, 0x2a, 0, 8, w)},
		{avx("vcvtsi2sd", ternary, 0xf2, 1, 0x2a, 0, 4, 0), avx("vcvtsi2sd", ternary, 0xf2, 1, 0x2a, 0, 8, w)},
	}
	vcvtts2si = [2]pair{
		{avx("vcvttss2si", unary, 0xf3, 1, 0x2c, 0, 4, 0), avx("vcvttss2si", unary, 0xf3, 1, 0x2c, 0, 4, w)},
		{avx("vcvttsd2si", unary, 0xf2, 1, 0x2c, 0, 8, 0), avx("vcvttsd2si", unary, 0xf2, 1, 0x2c, 0, 8, w)},
	}
)

// Instructions on vectors of integers, or of any bits.
var (
	vpadd   = pair{packed("vpaddd", 1, 0xfe, commutes), packed("vpaddq", 1, 0xd4, commutes|q)}
	vpsub   = pair{packed("vpsubd", 1, 0xfa, 0), packed("vpsubq", 1, 0xfb, q)}
	vpcmpeq = pair{packed("vpcmpeqd", 1, 0x76, commutes|toMask), packed("vpcmpeqq", 2, 0x29, commutes|q|toMask)}
	vpcmpgt = pair{packed("vpcmpgtd", 1, 0x66, toMask), packed("vpcmpgtq", 2, 0x37, q|toMask)}
	vpsllv  = pair{packed("vpsllvd", 2, 0x47, 0), packed("vpsllvq", 2, 0x47, w)}
	vpsrlv  = pair{packed("vpsrlvd", 2, 0x45, 0), packed("vpsrlvq", 2, 0x45, w)}
	vpsll   = pair{shift("vpslld", 0x72, 6, 0), shift("vpsllq", 0x73, 6, q)}
	vpsrl   = pair{shift("vpsrld", 0x72, 2, 0), shift("vpsrlq", 0x73, 2, q)}
	vpsrad  = shift("vpsrad", 0x72, 4, 0)
	vpsravd = packed("vpsravd", 2, 0x46, 0)

	vpand      = packed("vpand", 1, 0xdb, commutes)
	vpandn     = packed("vpandn", 1, 0xdf, 0) // b without a
	vpor       = packed("vpor", 1, 0xeb, commutes)
	vpxor      = packed("vpxor", 1, 0xef, commutes)
	vpmulld    = packed("vpmulld", 2, 0x40, commutes)
	vpmuludq   = packed("vpmuludq", 1, 0xf4, commutes|q)
	vpmuldq    = packed("vpmuldq", 2, 0x28, commutes|q)
	vpminsd    = packed("vpminsd", 2, 0x39, commutes)
	vpminud    = packed("vpminud", 2, 0x3b, commutes)
	vpmaxsd    = packed("vpmaxsd", 2, 0x3d, commutes)
	vpmaxud    = packed("vpmaxud", 2, 0x3f, commutes)
	vpaddb     = packed("vpaddb", 1, 0xfc, commutes)
	vpsadbw    = packed("vpsadbw", 1, 0xf6, 0)
	vpshufb    = packed("vpshufb", 2, 0x00, 0)
	vpermd     = packed("vpermd", 2, 0x36, 0) // b in the order a
	vblendv    = pair{avx("vblendvps", blend, 0x66, 3, 0x4a, 1, 32, 0), avx("vblendvpd", blend, 0x66, 3, 0x4b, 1, 32, 0)}
	vpblendd   = avx("vpblendd", ternary, 0x66, 3, 0x02, 1, 32, 0)
	vshufps    = avx("vshufps", ternary, 0, 1, 0xc6, 1, 32, 0)
	vpermq     = avx("vpermq", unary, 0x66, 3, 0x00, 1, 32, w)
	vinsert    = avx("vinserti128", ternary, 0x66, 3, 0x38, 1, 16, l)
	vextract   = avx("vextracti128", extract, 0x66, 3, 0x39, 1, 16, l)
	vtestps    = avx("vtestps", compare, 0x66, 2, 0x0e, 0, 32, tests)
	vmovmskps  = avx("vmovmskps", unary, 0, 1, 0x50, 0, 0, l)
	vbroadcast = pair{avx("vpbroadcastd", unary, 0x66, 2, 0x58, 0, 4, l|fixed), avx("vpbroadcastq", unary, 0x66, 2, 0x59, 0, 8, l|q|fixed)}

	vpmovsxbd = avx("vpmovsxbd", unary, 0x66, 2, 0x21, 0, 8, l)
	vpmovsxwd = avx("vpmovsxwd", unary, 0x66, 2, 0x23, 0, 16, l)
	vpmovsxdq = avx("vpmovsxdq", unary, 0x66, 2, 0x25, 0, 16, l)
	vpmovzxbd = avx("vpmovzxbd", unary, 0x66, 2, 0x31, 0, 8, l)
	vpmovzxwd = avx("vpmovzxwd", unary, 0x66, 2, 0x33, 0, 16, l)
	vpmovzxdq = avx("vpmovzxdq", unary, 0x66, 2, 0x35, 0, 16, l)
)

// Moves to and from vector registers.
var (
	vload       = avx("vmovups", unary, 0, 1, 0x10, 0, 32, loads)
	vsave       = avx("vmovups", store, 0, 1, 0x11, 0, 32, acts)
	vsaveStream = avx("vmovntps", store, 0, 1, 0x2b, 0, 32, acts)
	vsave16     = avx("vmovups", store, 0, 1, 0x11, 0, 16, acts)
	vloadTwice  = avx("vbroadcasti128", unary, 0x66, 2, 0x5a, 0, 16, l|fixed)
	vloadFloat  = pair{avx("vmovss", unary, 0xf3, 1, 0x10, 0, 4, loads), avx("vmovsd", unary, 0xf2, 1, 0x10, 0, 8, loads|q)}
	vsaveFloat  = pair{avx("vmovss", store, 0xf3, 1, 0x11, 0, 4, acts), avx("vmovsd", store, 0xf2, 1, 0x11, 0, 8, acts|q)}
	vfromInt    = pair{avx("vmovd", unary, 0x66, 1, 0x6e, 0, 4, 0), avx("vmovq", unary, 0x66, 1, 0x6e, 0, 8, w)}
	vtoInt      = pair{avx("vmovd", extract, 0x66, 1, 0x7e, 0, 4, 0), avx("vmovq", extract, 0x66, 1, 0x7e, 0, 8, w)}
	vloadMasked = avx("vmaskmovps", ternary, 0x66, 2, 0x2c, 0, 32, 0) // under the mask a
	vsaveMasked = avx("vmaskmovps", store, 0x66, 2, 0x2e, 0, 32, acts)

	// By the size of an index, and then of an element.
	vgather = [2]pair{
		{avx("vpgatherdd", gather, 0x66, 2, 0x90, 0, 4, l|fixed), avx("vpgatherdq", gather, 0x66, 2, 0x90, 0, 8, l|w|fixed)},
		{avx("vpgatherqd", gather, 0x66, 2, 0x91, 0, 4, l|fixed), avx("vpgatherqq", gather, 0x66, 2, 0x91, 0, 8, l|w|fixed)},
	}
)

// A cond is a condition on the flags, as opcodes number them.
type cond uint8

const (
	below        cond = 2 // or carry
	aboveOrEqual cond = 3
	equal        cond = 4 // or zero
	notEqual     cond = 5
	belowOrEqual cond = 6
	above        cond = 7
	less         cond = 12
	notLess      cond = 13
	lessOrEqual  cond = 14
	greater      cond = 15
)

func (c cond) not() cond { return c ^ 1 }
