package reduction

import (
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction/internal/fold"
)

// Indexed is a value and where it was found. A negative Index means that there
// is none.
type Indexed[T Real] struct {
	Index int
	Value T
}

// The operators on [Indexed]. They pick the value that [Minimum] or [Maximum]
// would, with the lowest index that has it. Their identity has the index -1.
type (
	// ArgMinimum picks the least value.
	ArgMinimum struct{}
	// ArgMaximum picks the greatest value.
	ArgMaximum struct{}
)

// ArgMin returns a command that finds the first of the least elements of x.
func ArgMin[T Real](x Input[T], result *buffer.Buffer[Indexed[T]], options ...Option) queue.Group {
	return func(h *queue.Handler) { pass.Fit(h, func() { locate[T, ArgMinimum](h, "ArgMin", x, result, options) }) }
}

// ArgMax returns a command that finds the first of the greatest elements of x.
func ArgMax[T Real](x Input[T], result *buffer.Buffer[Indexed[T]], options ...Option) queue.Group {
	return func(h *queue.Handler) { pass.Fit(h, func() { locate[T, ArgMaximum](h, "ArgMax", x, result, options) }) }
}

// same reports whether min and max cannot tell a from b.
func same[T Real](a, b T) bool {
	if T(1)/2 == 0 { // integers need no float64, which a device may lack
		return a == b
	}
	if a == b {
		return a != 0 || math.Signbit(float64(a)) == math.Signbit(float64(b))
	}
	return math.IsNaN(float64(a)) && math.IsNaN(float64(b))
}

// holder returns the one of a and b that has the value best, or the first if both do.
func holder[T Real](a, b Indexed[T], best T) Indexed[T] {
	if b.Index >= 0 && (a.Index < 0 || !same(a.Value, best) || b.Index < a.Index && same(b.Value, best)) {
		return b
	}
	return a
}

// argMinimum and argMaximum are the operators. "sluice gen" finds them by these names.
func argMinimum[T Real](a, b Indexed[T]) Indexed[T] { return holder(a, b, min(a.Value, b.Value)) }
func argMaximum[T Real](a, b Indexed[T]) Indexed[T] { return holder(a, b, max(a.Value, b.Value)) }

const extremumCode = `
typedef struct { long index; NUMBER value; } $_t;
static inline bool $_same(NUMBER a, NUMBER b) { return SAME; }
static inline $_t $_op($_t a, $_t b) {
	const NUMBER best = BEST;
	return b.index >= 0 && (a.index < 0 || !$_same(a.value, best) || (b.index < a.index && $_same(b.value, best))) ? b : a;
}
`

var (
	_ ownOperators[Indexed[int]] = (*Indexed[int])(nil)
	_ summary[Indexed[int]]      = (*Indexed[int])(nil)
	// The linter cannot see a use through a generic interface.
	_, _ = (*Indexed[int]).operator, (*Indexed[int]).rules
)

// orderOf returns what an operator on Indexed compares by.
func orderOf(op any) (_ operator.Builtin, ok bool) {
	switch op.(type) {
	case *ArgMinimum:
		return operator.Minimum, true
	case *ArgMaximum:
		return operator.Maximum, true
	}
	return 0, false
}

func (*Indexed[T]) operator(_ *Indexed[T], op any) *operator.Operator {
	order, ok := orderOf(op)
	if !ok {
		return nil
	}
	combine := func(a, b Indexed[T]) Indexed[T] {
		if order == operator.Minimum {
			return argMinimum(a, b)
		}
		return argMaximum(a, b)
	}
	o := operator.Custom(combine, func(into []Indexed[T], at []int, values []Indexed[T]) {
		for j, k := range at {
			into[k] = combine(into[k], values[j])
		}
	}, &Indexed[T]{Index: -1})
	equal := "a == b"
	if isFloat[T]() {
		equal = "a == b ? signbit(a) == signbit(b) : isnan(a) && isnan(b)"
	}
	kind := reflect.TypeFor[T]().Kind()
	o.Code = strings.NewReplacer("NUMBER", operator.CType(kind), "SAME", equal,
		"BEST", order.Expr(kind, 1, "a.value", "b.value")).Replace(extremumCode)
	o.Define(func(b *kir.Builder, x, y []*kir.Instr) []*kir.Instr {
		return buildHolder(b, x, y, b.Op(order.Op(), x[1], y[1]))
	})
	return o
}

// buildHolder is [holder] in the IR.
func buildHolder(b *kir.Builder, x, y []*kir.Instr, best *kir.Instr) []*kir.Instr {
	isBest := func(v *kir.Instr) *kir.Instr {
		if !v.Type.IsFloat() {
			return b.Op(kir.Eq, v, best)
		}
		return b.Op(kir.Or, b.Op(kir.Eq, bitsOf(b, v), bitsOf(b, best)), b.Op(kir.Ne, v, v)) // if v is NaN, so is best
	}
	yields := b.Op(kir.Or, b.OpInt(kir.Lt, x[0], 0), b.Op(kir.Not, isBest(x[1])))
	wins := b.Op(kir.And, b.Op(kir.Le, b.Int(0), y[0]), b.Op(kir.Or, yields, b.Op(kir.And, b.Op(kir.Lt, y[0], x[0]), isBest(y[1]))))
	return pass.Choose(b, wins, y, x)
}

// rules needs no comparison of indices within a run, since a later element has to be strictly better.
func (*Indexed[T]) rules(_ *Indexed[T], op any, numbers reflect.Type) (first, later *fold.Rule, err error) {
	order, ok := orderOf(op)
	if !ok {
		return nil, nil, nil
	}
	bestOf := slices.Max[[]T]
	if order == operator.Minimum {
		bestOf = slices.Min[[]T]
	}
	first = &fold.Rule{
		Go: func(total, values []byte, r fold.Run) {
			run := raw.Slice[T](values)
			best := bestOf(run)
			i := slices.IndexFunc(run, func(v T) bool { return same(v, best) })
			*raw.At[Indexed[T]](total, 0) = Indexed[T]{r.Index + i*r.IndexStep, run[i]}
		},
		IR: func(c *fold.Code) []*kir.Instr {
			found := c.Vars([]*kir.Instr{c.Const(kir.I32, 0), c.Value(c.Int(0))[0]})
			c.Each(1, func(i *kir.Instr) {
				b, v := c.Builder.Builder, c.Value(i)[0]
				c.SetAll(found, pass.Choose(b, beats(b, order, v, c.Get(found[1])), []*kir.Instr{c.Convert(kir.I32, i), v}, c.GetAll(found)))
			})
			return []*kir.Instr{c.Index(c.Convert(kir.I64, c.Get(found[0]))), c.Get(found[1])}
		},
	}
	first.Map, err = convert(numbers, reflect.TypeFor[T]())
	return first, nil, err
}

// beats builds whether a number takes the place of the best so far.
func beats(b *kir.Builder, order operator.Builtin, v, best *kir.Instr) *kir.Instr {
	low, high := best, v
	if order == operator.Minimum {
		low, high = v, best
	}
	if !v.Type.IsFloat() {
		return b.Op(kir.Lt, low, high)
	}
	// If they are equal, only the sign of a zero can differ. NaN is equal to nothing, and beats any number.
	signs := b.Op(kir.Lt, b.Convert(v.Type.Signed(), bitsOf(b, low)), b.Convert(v.Type.Signed(), bitsOf(b, high)))
	better := b.Op(kir.Or, b.Op(kir.Not, b.Op(kir.Le, high, low)), b.Op(kir.And, b.Op(kir.Eq, low, high), signs))
	return b.Op(kir.And, b.Op(kir.Eq, best, best), better)
}

func bitsOf(b *kir.Builder, v *kir.Instr) *kir.Instr {
	return b.Emit(kir.Instr{Op: kir.Bitcast, Type: v.Type.Unsigned(), Args: []*kir.Instr{v}})
}

func locate[T Real, Op any](h *queue.Handler, name string, x Input[T], result *buffer.Buffer[Indexed[T]], options []Option) {
	along(h, pass.Cached(newFolding[T, Indexed[T], Op]).reducers, read(h, name, x), AllAxes, result, options)
}
