package kir

import (
	"math/rand/v2"
	"testing"
)

func evaluate(in *Instr, param uint64) uint64 {
	switch in.Op {
	case Const:
		return in.Aux
	case Param:
		return param
	}
	var args [3]uint64
	for i, arg := range in.Args {
		args[i] = evaluate(arg, param)
	}
	result, _ := Eval(in, args)
	return result
}

func TestDivisionByAConstantIsExact(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		typ, op := I8+Type(r.IntN(8)), Div+Op(r.IntN(2))
		values := Whole(typ)
		divisor := max(2, []uint64{r.Uint64N(20), 1<<r.IntN(63) + r.Uint64N(3) - 1, r.Uint64() >> r.IntN(64)}[r.IntN(3)]&uint64(values.Hi))
		if r.IntN(2) == 0 {
			values.Lo = 0
		}
		b := NewBuilder("f", [3]int{})
		x := b.Param(typ, values)
		reduced, plain := divide(b, op, x, divisor), b.Op(op, x, b.Const(typ, divisor))
		for _, n := range []uint64{0, uint64(values.Lo), uint64(values.Hi), ^uint64(0), r.Uint64(), r.Uint64() >> r.IntN(64)} {
			multiple := n - evaluate(b.Op(Rem, x, b.Const(typ, divisor)), typ.Wrap(n))
			for _, n := range []uint64{typ.Wrap(n), typ.Wrap(multiple), typ.Wrap(multiple - 1)} {
				if got, want := evaluate(reduced, n), evaluate(plain, n); got != want && values.Has(int64(n)) {
					t.Fatalf("%v.%v of %d and %d is %d, want %d", op, typ, n, divisor, got, want)
				}
			}
		}
	}
}
