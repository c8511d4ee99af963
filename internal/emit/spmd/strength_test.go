package spmd

import (
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/internal/kir"
)

func evaluate(in *kir.Instr, param uint64) uint64 {
	switch in.Op {
	case kir.Const:
		return in.Aux
	case kir.Param:
		return param
	}
	var args [3]uint64
	for i, arg := range in.Args {
		args[i] = evaluate(arg, param)
	}
	result, _ := kir.Eval(in, args)
	return result
}

func TestDivisionByAConstantIsExact(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		typ, op := kir.I8+kir.Type(r.IntN(8)), kir.Div+kir.Op(r.IntN(2))
		values := kir.Whole(typ)
		divisor := max(2, []uint64{r.Uint64N(20), 1<<r.IntN(63) + r.Uint64N(3) - 1, r.Uint64() >> r.IntN(64)}[r.IntN(3)]&uint64(values.Hi))
		if r.IntN(2) == 0 {
			values.Lo = 0
		}
		b := kir.NewBuilder("f", [3]int{})
		x := b.Param(typ, values)
		reduced, plain := divide(b, op, x, divisor), b.Op(op, x, b.Const(typ, divisor))
		for _, n := range []uint64{0, uint64(values.Lo), uint64(values.Hi), ^uint64(0), r.Uint64(), r.Uint64() >> r.IntN(64)} {
			multiple := n - evaluate(b.Op(kir.Rem, x, b.Const(typ, divisor)), typ.Wrap(n))
			for _, n := range []uint64{typ.Wrap(n), typ.Wrap(multiple), typ.Wrap(multiple - 1)} {
				if got, want := evaluate(reduced, n), evaluate(plain, n); got != want && values.Has(int64(n)) {
					t.Fatalf("%v.%v of %d and %d is %d, want %d", op, typ, n, divisor, got, want)
				}
			}
		}
	}
}
