package reduction

import (
	"math"
	"reflect"
	"slices"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction/internal/operator"
)

// Moments summarises some numbers. The zero Moments is that of none, and
// Moments{Count: 1, Mean: v} that of v alone.
type Moments[T Float] struct {
	Count int
	Mean  T
	// Variance is the mean squared distance from Mean. For that of a sample,
	// multiply it by Count / (Count - 1).
	Variance T
}

// MeanVariance returns a command that puts the moments of x in result. With
// [Accumulate] they are those of x and of all that result stood for.
func MeanVariance[T Float](x Input[T], result *buffer.Buffer[Moments[T]], options ...Option) queue.Group {
	return func(h *queue.Handler) { meanVariance(h, x, result, options) }
}

// pool is the operator on Moments. It never subtracts one large sum of squares
// from another, so a mean far from zero does not swamp the variance. And it orders
// its steps so that none overflows unless its result does.
type pool[T Float] struct{}

func (pool[T]) Identity() Moments[T] { return Moments[T]{} }

func (pool[T]) Combine(a, b Moments[T]) Moments[T] {
	if a.Count < b.Count {
		a, b = b, a
	}
	if b.Count == 0 {
		return a
	}
	n := a.Count + b.Count
	share, gap := T(b.Count)/T(n), b.Mean-a.Mean
	drift := b.Variance - a.Variance
	if math.IsInf(float64(a.Variance), 0) {
		drift = 0
	}
	//nolint:unconvert // the conversions forbid a fused multiply and add
	return Moments[T]{
		n, a.Mean + T((T(b.Mean/2)-T(a.Mean/2))*(2*share)),
		a.Variance + (T(drift*share) + T(T(gap*share)*T(gap*(1-share)))),
	}
}

func (pool[T]) OpenCL() string {
	return `typedef struct { long count; number mean, variance; } element;
element combine(element first, element second) {
	const element a = first.count < second.count ? second : first, b = first.count < second.count ? first : second;
	if (b.count == 0) return a;
	const long n = a.count + b.count;
	const number share = (number)b.count / (number)n, gap = b.mean - a.mean;
	const number drift = isinf(a.variance) ? 0 : b.variance - a.variance;
	const element c = {n, a.mean + (b.mean / 2 - a.mean / 2) * (2 * share), a.variance + (drift * share + gap * share * (gap * (1 - share)))};
	return c;
}`
}

func (pool[T]) ir() func() ([]kir.Field, *kir.Func) {
	return operator.IR(reflect.TypeFor[Moments[T]](), func(b *kir.Builder, first, second []*kir.Instr) []*kir.Instr {
		pick := func(condition *kir.Instr, x, y []*kir.Instr) (z []*kir.Instr) {
			for i := range x {
				z = append(z, b.Op(kir.Select, condition, x[i], y[i]))
			}
			return z
		}
		swap, t := b.Op(kir.Lt, first[0], second[0]), first[1].Type
		x, y := pick(swap, second, first), pick(swap, first, second)
		n := b.Op(kir.Add, x[0], y[0])
		share, gap := b.Op(kir.Div, b.Convert(t, y[0]), b.Convert(t, n)), b.Op(kir.Sub, y[1], x[1])
		number := func(v float64) *kir.Instr { return b.Const(t, t.FloatBits(v)) }
		times := func(x, y *kir.Instr) *kir.Instr { return b.Op(kir.Mul, x, y) }
		half := b.Op(kir.Sub, times(y[1], number(0.5)), times(x[1], number(0.5)))
		drift := b.Op(kir.Select, b.Op(kir.Eq, x[2], number(math.Inf(1))), number(0), b.Op(kir.Sub, y[2], x[2]))
		spread := times(times(gap, share), times(gap, b.Op(kir.Sub, number(1), share)))
		pooled := []*kir.Instr{
			n, b.Op(kir.Add, x[1], times(half, times(number(2), share))), b.Op(kir.Add, x[2], b.Op(kir.Add, times(drift, share), spread)),
		}
		return pick(b.OpInt(kir.Eq, y[0], 0), x, pooled)
	})
}

const momentsSource = `
#pragma sluice reducer(r, r_t)
kernel void reduce(SLUICE_INPUT(x), SLUICE_REDUCERS, SLUICE_TAIL) {
	SLUICE_BEGIN
		const r_t one = {1, SLUICE_AT(number, x), 0};
		r_combine(r, one);
	SLUICE_END
}`

// momentsOf takes a run that is short enough to stay in cache.
func momentsOf[T Float](run []T) Moments[T] {
	mean, variance := scaledMoments(run, 1)
	if math.IsNaN(variance) || math.IsInf(variance, 0) { // perhaps only a step on the way has overflowed
		const scale = 0x1p-600
		mean, variance = scaledMoments(run, scale)
		mean, variance = mean/scale, variance/scale/scale
	}
	return Moments[T]{len(run), T(mean), T(variance)}
}

// scaledMoments takes two passes. The second also measures the rounding error in the first one's mean.
func scaledMoments[T Float](run []T, scale float64) (mean, variance float64) {
	var sum, gaps, squares float64
	for _, v := range run {
		sum += float64(float64(v) * scale)
	}
	n := float64(len(run))
	mean = sum / n
	for _, v := range run {
		gap := float64(float64(v)*scale) - mean
		gaps += gap
		squares += float64(gap * gap)
	}
	if math.IsNaN(gaps) { // an infinite mean stays so
		return mean, gaps
	}
	off := gaps / n
	return mean + off, max(squares/n-float64(off*off), 0)
}

type momentsDef[T Float] struct {
	readyMade[T, input, Var[Moments[T], pool[T]]]
}

func newMomentsDef[T Float]() *momentsDef[T] {
	one := func(it *item) { it.combine(it.Int(1), it.number(0), it.Const(it.numbers, 0)) }
	return &momentsDef[T]{newReadyMade[T](typedef[T]()+momentsSource, one, func(x *input, r *Var[Moments[T], pool[T]], c queue.Chunk) {
		for run := range slices.Chunk(row[T](x, c), 1024) {
			r.Combine(momentsOf(run))
		}
	})}
}

func meanVariance[T Float](h *queue.Handler, x Input[T], result *buffer.Buffer[Moments[T]], options []Option) {
	in, e := layOut[T](read(h, "MeanVariance", x))
	cached(newMomentsDef[T]).launch(h, e, in, operands{x: in}, Into(h, result, options...))
}
