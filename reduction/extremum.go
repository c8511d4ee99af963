package reduction

import (
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction/internal/operator"
	"github.com/sluice/sluice/reduction/internal/vector"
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
	return func(h *queue.Handler) { locate[T, ArgMinimum](h, "ArgMin", x, result, options) }
}

// ArgMax returns a command that finds the first of the greatest elements of x.
func ArgMax[T Real](x Input[T], result *buffer.Buffer[Indexed[T]], options ...Option) queue.Group {
	return func(h *queue.Handler) { locate[T, ArgMaximum](h, "ArgMax", x, result, options) }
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

// indexed is what *T implements if T is an [Indexed].
type indexed[T any] interface {
	extremum(*T, any) *operator.Operator
}

var (
	_ indexed[Indexed[int]] = (*Indexed[int])(nil)
	_                       = (*Indexed[int]).extremum // the linter cannot see a use through a generic interface
)

// extremum returns what op is on this type, or nil. The first parameter keeps a
// type that embeds an Indexed from passing for one.
func (*Indexed[T]) extremum(_ *Indexed[T], op any) *operator.Operator {
	var order operator.Builtin
	switch op.(type) {
	case *ArgMinimum:
		order = operator.Minimum
	case *ArgMaximum:
		order = operator.Maximum
	default:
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
	o.Code = strings.NewReplacer("NUMBER", cType[T](), "SAME", equal,
		"BEST", order.Expr(kindOf[T](), 1, "a.value", "b.value")).Replace(extremumCode)
	o.IR = operator.IR(reflect.TypeFor[Indexed[T]](), func(b *kir.Builder, x, y []*kir.Instr) []*kir.Instr {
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
		bits := func(v *kir.Instr) *kir.Instr {
			return b.Emit(kir.Instr{Op: kir.Bitcast, Type: v.Type.Unsigned(), Args: []*kir.Instr{v}})
		}
		return b.Op(kir.Or, b.Op(kir.Eq, bits(v), bits(best)), b.Op(kir.Ne, v, v)) // if v is NaN, so is best
	}
	yields := b.Op(kir.Or, b.OpInt(kir.Lt, x[0], 0), b.Op(kir.Not, isBest(x[1])))
	wins := b.Op(kir.And, b.Op(kir.Le, b.Int(0), y[0]), b.Op(kir.Or, yields, b.Op(kir.And, b.Op(kir.Lt, y[0], x[0]), isBest(y[1]))))
	return []*kir.Instr{b.Op(kir.Select, wins, y[0], x[0]), b.Op(kir.Select, wins, y[1], x[1])}
}

type locateArgs struct {
	x             input `sluice:"inline"`
	width, height int
}

const locateSource = `
#pragma sluice reducer(r, r_t)
kernel void reduce(SLUICE_INPUT(x), long width, long height, SLUICE_REDUCERS, SLUICE_TAIL) {
	SLUICE_BEGIN
		const r_t found = {sluice_x + width * (sluice_y + height * sluice_z), SLUICE_AT(number, x)};
		r_combine(r, found);
	SLUICE_END
}`

type locateDef[T Real, Op any] struct {
	readyMade[T, locateArgs, Var[Indexed[T], Op]]
}

func newLocateDef[T Real, Op any]() *locateDef[T, Op] {
	bestOf := vector.Max[T]
	if _, ok := any(new(Op)).(*ArgMinimum); ok {
		bestOf = vector.Min[T]
	}
	found := func(it *item) { it.combine(it.position(), it.number(0)) }
	return &locateDef[T, Op]{newReadyMade[T](typedef[T]()+locateSource, found, func(a *locateArgs, r *Var[Indexed[T], Op], c queue.Chunk) {
		first := c.Lo + a.width*(c.Y+a.height*c.Z)
		for run := range slices.Chunk(row[T](&a.x, c), vector.MaxBytes/raw.Size[T]()) {
			best := bestOf(run)
			i := slices.Index(run, best)
			if i < 0 || best == 0 { // NaN equals nothing, and zero has two signs
				i = slices.IndexFunc(run, func(v T) bool { return same(v, best) })
			}
			r.Combine(Indexed[T]{first + i, run[i]})
			first += len(run)
		}
	})}
}

func locate[T Real, Op any](h *queue.Handler, name string, x Input[T], result *buffer.Buffer[Indexed[T]], options []Option) {
	in, e := layOut[T](read(h, name, x))
	cached(newLocateDef[T, Op]).launch(h, e, locateArgs{in, e[0], e[1]}, operands{x: in}, Into(h, result, options...))
}
