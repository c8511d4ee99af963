package reduction

import (
	"slices"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/queue"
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
// from another, so a mean far from zero does not swamp the variance.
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
	//nolint:unconvert // the conversions forbid a fused multiply and add
	return Moments[T]{n, a.Mean + T(gap*share), a.Variance + T((b.Variance-a.Variance+T(gap*gap*(1-share)))*share)}
}

func (pool[T]) OpenCL() string {
	return `typedef struct { long count; number mean, variance; } element;
element combine(element first, element second) {
	const element a = first.count < second.count ? second : first, b = first.count < second.count ? first : second;
	if (b.count == 0) return a;
	const long n = a.count + b.count;
	const number share = (number)b.count / (number)n, gap = b.mean - a.mean;
	const element c = {n, a.mean + gap * share, a.variance + (b.variance - a.variance + gap * gap * (1 - share)) * share};
	return c;
}`
}

const momentsSource = `
#pragma sluice reducer(r, r_t)
kernel void reduce(SLUICE_INPUT(x), SLUICE_REDUCERS, SLUICE_TAIL) {
	SLUICE_BEGIN
		const r_t one = {1, SLUICE_AT(number, x), 0};
		r_combine(r, one);
	SLUICE_END
}`

// momentsOf takes two passes over a run that is short enough to stay in cache.
func momentsOf[T Float](run []T) Moments[T] {
	var sum, squares float64
	for _, v := range run {
		sum += float64(v)
	}
	n := float64(len(run))
	mean := sum / n
	for _, v := range run {
		gap := float64(v) - mean
		squares += float64(gap * gap)
	}
	return Moments[T]{len(run), T(mean), T(squares / n)}
}

type momentsDef[T Float] struct {
	*Def[input, Var[Moments[T], pool[T]]]
}

func newMomentsDef[T Float]() *momentsDef[T] {
	return &momentsDef[T]{readyMade(typedef[T]()+momentsSource, func(x *input, r *Var[Moments[T], pool[T]], c queue.Chunk) {
		for run := range slices.Chunk(row[T](x, c), 1024) {
			r.Combine(momentsOf(run))
		}
	})}
}

func meanVariance[T Float](h *queue.Handler, x Input[T], result *buffer.Buffer[Moments[T]], options []Option) {
	in, e := layOut[T](read(h, "MeanVariance", x))
	cached(newMomentsDef[T]).Launch(h, e.span(), in, Into(h, result, options...))
}
