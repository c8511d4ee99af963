package ptxsim

import "math/bits"

// defineBits adds the instructions on untyped bits and on predicates.
func defineBits(tb table) {
	for _, t := range []scalar{pred, b32, b64} {
		binary := []scalar{t, t, t}
		tb.define("and", t, binary, func(a, b, _ uint64) uint64 { return a & b })
		tb.define("or", t, binary, func(a, b, _ uint64) uint64 { return a | b })
		tb.define("xor", t, binary, func(a, b, _ uint64) uint64 { return a ^ b })
		tb.define("not", t, binary[:2], func(a, _, _ uint64) uint64 { return ^a })
	}
	for _, t := range []scalar{b32, b64} {
		shift, count, compare := []scalar{t, t, u32}, []scalar{u32, t}, []scalar{pred, t, t}
		tb.define("shl", t, shift, func(a, b, _ uint64) uint64 { return a << uint32(b) })
		tb.define("shr", t, shift, func(a, b, _ uint64) uint64 { return t.extend(a) >> uint32(b) })
		tb.define("popc", t, count, func(a, _, _ uint64) uint64 { return uint64(bits.OnesCount64(t.extend(a))) })
		tb.define("clz", t, count, func(a, _, _ uint64) uint64 { return uint64(int(t.bits) - bits.Len64(t.extend(a))) })
		tb.define("setp.eq", t, compare, func(a, b, _ uint64) uint64 { return truth(t.extend(a^b) == 0) })
		tb.define("setp.ne", t, compare, func(a, b, _ uint64) uint64 { return truth(t.extend(a^b) != 0) })
	}
}

// defineIntegers adds the instructions on t, which is T in Go.
func defineIntegers[T int32 | int64 | uint32 | uint64](tb table, t scalar) {
	signed, least := t.kind == 's', T(1)<<(t.bits-1)
	division := func(f func(a, b T) T) evaluator {
		return func(a, b, _ uint64) uint64 {
			if T(b) == 0 || signed && T(a) == least && T(b) == ^T(0) {
				return poison
			}
			return uint64(f(T(a), T(b)))
		}
	}
	unary, binary := []scalar{t, t}, []scalar{t, t, t}
	tb.define("add", t, binary, func(a, b, _ uint64) uint64 { return a + b })
	tb.define("sub", t, binary, func(a, b, _ uint64) uint64 { return a - b })
	tb.define("mul.lo", t, binary, func(a, b, _ uint64) uint64 { return a * b })
	tb.define("mul.hi", t, binary, func(a, b, _ uint64) uint64 { return highProduct(t, uint64(T(a)), uint64(T(b))) })
	tb.define("mad.lo", t, []scalar{t, t, t, t}, func(a, b, c uint64) uint64 { return a*b + c })
	tb.define("div", t, binary, division(func(a, b T) T { return a / b }))
	tb.define("rem", t, binary, division(func(a, b T) T { return a % b }))
	tb.define("min", t, binary, func(a, b, _ uint64) uint64 { return uint64(min(T(a), T(b))) })
	tb.define("max", t, binary, func(a, b, _ uint64) uint64 { return uint64(max(T(a), T(b))) })
	tb.define("shr", t, []scalar{t, t, u32}, func(a, b, _ uint64) uint64 { return uint64(T(a) >> uint32(b)) })
	tb.define("bfe", t, []scalar{t, t, u32, u32}, func(a, b, c uint64) uint64 {
		// Shifting a first fills the part of the field that lies beyond it.
		spare := 64 - min(uint8(c), 64)
		field := uint64(T(a)>>uint8(b)) << spare
		if signed {
			return uint64(int64(field) >> spare)
		}
		return field >> spare
	})
	if signed {
		tb.define("neg", t, unary, func(a, _, _ uint64) uint64 { return -a })
		tb.define("abs", t, unary, func(a, _, _ uint64) uint64 { return uint64(max(T(a), -T(a))) })
	}
	if t.bits == 32 {
		wide := scalar{t.kind, 64}
		tb.define("mul.wide", t, []scalar{wide, t, t}, func(a, b, _ uint64) uint64 { return uint64(T(a)) * uint64(T(b)) })
		tb.define("mad.wide", t, []scalar{wide, t, t, wide}, func(a, b, c uint64) uint64 { return uint64(T(a))*uint64(T(b)) + c })
	}

	for _, c := range []struct {
		name, unsignedName string
		eval               evaluator
	}{
		{"eq", "eq", func(a, b, _ uint64) uint64 { return truth(T(a) == T(b)) }},
		{"ne", "ne", func(a, b, _ uint64) uint64 { return truth(T(a) != T(b)) }},
		{"lt", "lo", func(a, b, _ uint64) uint64 { return truth(T(a) < T(b)) }},
		{"le", "ls", func(a, b, _ uint64) uint64 { return truth(T(a) <= T(b)) }},
		{"gt", "hi", func(a, b, _ uint64) uint64 { return truth(T(a) > T(b)) }},
		{"ge", "hs", func(a, b, _ uint64) uint64 { return truth(T(a) >= T(b)) }},
	} {
		tb.define("setp."+c.name, t, []scalar{pred, t, t}, c.eval)
		if !signed {
			tb.define("setp."+c.unsignedName, t, []scalar{pred, t, t}, c.eval)
		}
	}
}

// highProduct returns the upper half of the product of two values of type t,
// which have been extended to 64 bits.
func highProduct(t scalar, a, b uint64) uint64 {
	if t.bits == 32 {
		return a * b >> 32
	}
	high, _ := bits.Mul64(a, b)
	if t.kind == 's' {
		high -= a>>63*b + b>>63*a
	}
	return high
}
