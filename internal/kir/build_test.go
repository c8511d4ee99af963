package kir

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// simplified returns the text of a function of an i64 and an f32, once it has been simplified.
func simplified(t *testing.T, body string) string {
	t.Helper()
	p := parser{text: "f i64 f32\n" + strings.ReplaceAll(body, ";", "\n")}
	p.line, p.text, _ = strings.Cut(p.text, "\n")
	f := p.function("func")
	if p.err != nil {
		t.Fatal(p.err)
	}
	f = Simplify(f, [3]int{})
	if err := verify(nil, f); err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(strings.TrimSpace(f.String()), "\n")
	return strings.ReplaceAll(strings.ReplaceAll(text, "\t", ""), "\n", ";")
}

func TestSimplify(t *testing.T) {
	for name, c := range map[string][2]string{
		"constants move outwards": {
			"%2 = add.i64 %0 3;%3 = mul.i64 %2 4;%4 = sub.i64 %3 2;return %4",
			"%2 = mul.i64 %0 4;%3 = add.i64 %2 10;return %3",
		},
		"a sum of floats is left alone": {
			"%2 = add.f32 %1 f32:0;return %2",
			"%2 = add.f32 %1 f32:0;return %2",
		},
		"memory at constant indices becomes values": {
			"private a 8 4;zero a;store a 1 %1;%2 = load.f32 a 1;%3 = load.f32 a 0;return %2 %3",
			"return %1 f32:0",
		},
		"an early exit becomes a select": {
			"%2 = var.i64 0;%3 = block;%4 = lt.bool %0 0;if %4;set %2 7;break %3;end;set %2 %0;end;%5 = get.i64 %2;return %5",
			"%2 = lt.bool %0 0;%3 = select.i64 %2 7 %0;return %3",
		},
		"a division is not done where it may not be wanted": {
			"%2 = var.i64 0;%3 = ne.bool %0 0;if %3;%4 = div.i64 9 %0;set %2 %4;end;%5 = get.i64 %2;return %5",
			"%2 = var.i64 0;%3 = ne.bool %0 0;if %3;%4 = div.i64 9 %0;set %2 %4;end;%5 = get.i64 %2;return %5",
		},
		"a variable that a loop only reads goes away": {
			"%2 = var.i64 %0;%3 = var.i64 0;%4 = for.i64 0 %0;%5 = get.i64 %2;%6 = get.i64 %3;%7 = xor.i64 %5 %6;set %3 %7;end;%8 = get.i64 %3;return %8",
			"%2 = var.i64 0;%3 = for.i64 0 %0;%4 = get.i64 %2;%5 = xor.i64 %0 %4;set %2 %5;end;%6 = get.i64 %2;return %6",
		},
		"exact operations on a widened float32 stay in float32": {
			"%2 = convert.f64 %1;%3 = abs.f64 %2;%4 = lt.bool %3 f64:0.5;return %4",
			"%2 = abs.f32 %1;%3 = lt.bool %2 f32:0.5;return %3",
		},
	} {
		if got := simplified(t, c[0]); got != c[1] {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, c[1])
		}
	}
}

// An experiment builds random integer operations, and works out their values beside the builder.
type experiment struct {
	*rand.Rand
	*Builder
	truth map[*Instr]uint64
	known []*Instr
}

func (e *experiment) bits() uint64 {
	return []uint64{e.Uint64N(5), -e.Uint64N(5), e.Uint64N(70), 1<<e.IntN(64) - e.Uint64N(2), e.Uint64() >> e.IntN(64)}[e.IntN(5)]
}

func (e *experiment) operand(t Type) (*Instr, uint64) {
	if e.IntN(3) == 0 {
		bits := t.Wrap(e.bits())
		return e.Const(t, bits), bits
	}
	x := e.known[e.IntN(len(e.known))]
	return e.Convert(t, x), t.Wrap(e.truth[x])
}

// value evaluates what the builder has made.
func (e *experiment) value(in *Instr) uint64 {
	if in.Op == Const {
		return in.Aux
	}
	if in.Op == Param {
		return e.truth[in]
	}
	var args [3]uint64
	for i, arg := range in.Args {
		args[i] = e.value(arg)
	}
	result, _ := Eval(in, args)
	return result
}

func TestFoldingKeepsValuesAndIntervalsHoldThem(t *testing.T) {
	ops := []Op{Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Min, Max, Eq, Ne, Lt, Le}
	for seed := range uint64(20000) {
		e := experiment{rand.New(rand.NewPCG(seed, 0)), NewBuilder("f", [3]int{}), make(map[*Instr]uint64), nil}
		for range 2 {
			x := int64(e.bits())
			p := e.Param(I64, Interval{min(x, x-int64(e.bits()>>1)), max(x, x+int64(e.bits()>>1))})
			e.truth[p], e.known = uint64(x), append(e.known, p)
		}
		for range 8 {
			typ, op := I8+Type(e.IntN(8)), ops[e.IntN(len(ops))]
			x, a := e.operand(typ)
			y, b := e.operand(typ)
			want, defined := Eval(&Instr{Op: op, Type: typ, Args: []*Instr{x, y}}, [3]uint64{a, b})
			if !defined {
				continue
			}
			in := e.Op(op, x, y)
			if got := e.value(in); got != want || !in.Range.Has(int64(want)) {
				t.Fatalf("seed %d: %v.%v of %d in %v and %d in %v is %d in %v, want %d", seed, op, typ, a, x.Range, b, y.Range, got, in.Range, want)
			}
			if in.Type != Bool {
				e.truth[in], e.known = want, append(e.known, in)
			}
		}
	}
}
