package ptxsim

import (
	"strings"
	"sync"
)

// A form is an instruction that computes one register from its operands.
type form struct {
	eval     evaluator
	operands []scalar // the destination, and then the sources
}

// A table finds a form by its whole name, such as "mul.wide.s32".
type table map[string]form

// define adds the instruction whose name is stem followed by t.
func (tb table) define(stem string, t scalar, operands []scalar, eval evaluator) {
	tb[stem+t.String()] = form{eval, operands}
}

var forms = sync.OnceValue(func() table {
	tb := table{}
	defineMoves(tb)
	defineBits(tb)
	defineIntegers[int32](tb, s32)
	defineIntegers[int64](tb, s64)
	defineIntegers[uint32](tb, u32)
	defineIntegers[uint64](tb, u64)
	defineFloats(tb, f32)
	defineFloats(tb, f64)
	defineConversions(tb)
	return tb
})

func identity(a, _, _ uint64) uint64 { return a }

func defineMoves(tb table) {
	tb.define("mov", pred, []scalar{pred, pred}, identity)
	tb.define("cvta.to.global", u64, []scalar{u64, u64}, identity)
	for _, t := range []scalar{b16, b32, b64, u16, u32, u64, s16, s32, s64, f32, f64} {
		tb.define("mov", t, []scalar{t, t}, identity)
		tb.define("selp", t, []scalar{t, t, t, pred}, func(a, b, c uint64) uint64 {
			if c&1 != 0 {
				return a
			}
			return b
		})
	}
}

// flush returns a zero of the same sign for a denormal float32, as an atomic addition to global memory does.
func flush(bits uint64) uint64 {
	if bits&0x7f800000 == 0 {
		return bits & 0x80000000
	}
	return bits
}

// atomicUpdate returns the function that gives memory its new value, from the
// old value and the operands, or nil if PTX has no such atomic operation.
func atomicUpdate(op string, t scalar) evaluator {
	stem := strings.TrimPrefix(op, ".")
	switch {
	case t == f32 && stem == "add":
		add := forms()["add.rn.f32"].eval
		return func(old, b, _ uint64) uint64 { return flush(add(flush(old), flush(b), 0)) }
	case t.bits < 32 || !t.integral():
		return nil
	case t.kind != 'b':
		if stem == "min" || stem == "max" || stem == "add" && t != s64 {
			return forms()[stem+t.String()].eval
		}
	case stem == "and" || stem == "or" || stem == "xor":
		return forms()[stem+t.String()].eval
	case stem == "exch":
		return func(_, b, _ uint64) uint64 { return b }
	case stem == "cas":
		return func(old, b, c uint64) uint64 {
			if t.extend(old) == t.extend(b) {
				return c
			}
			return old
		}
	}
	return nil
}
