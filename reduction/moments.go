package reduction

import (
	"math"
	"reflect"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction/internal/fold"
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

// Pooled is the operator on [Moments]. Given the moments of two sets of numbers, it returns those of
// both sets together.
type Pooled struct{}

// MeanVariance returns a command that puts the count, mean and population variance of x in result.
// They have the same bits on every device that rounds as Go does. With [Accumulate], result describes
// x together with the numbers that it described before.
func MeanVariance[T Float](x Input[T], result *buffer.Buffer[Moments[T]], options ...Option) queue.Group {
	return func(h *queue.Handler) {
		pass.Fit(h, func() {
			along(h, pass.Cached(newFolding[T, Moments[T], Pooled]).reducers, read(h, "MeanVariance", x), AllAxes, result, options)
		})
	}
}

// The variance of a part can overflow where that of the whole does not. So while a command is under
// way, a part's Variance is its share of the whole's: its squared distances divided by the whole's
// count. moments_ir.go has all that follows in the IR. A conversion that seems to do nothing forbids
// a fused multiply and add.

func isFinite[T Float](x T) bool { return x-x == 0 } //nolint:gocritic // it is NaN for NaN and the infinities

// join returns the share of two parts. It never subtracts one large sum of squares from another, so
// a mean far from zero does not swamp the variance. And no step overflows unless the result does.
//
//nolint:unconvert // see above
func join[T Float](a, b Moments[T], whole int) Moments[T] {
	if a.Count < b.Count {
		a, b = b, a
	}
	n := a.Count + b.Count
	share, gap := T(b.Count)/T(n), b.Mean-a.Mean
	step := T(gap * share)
	mean := a.Mean + step
	if !isFinite(gap) {
		mean = T(a.Mean*(1-share)) + T(b.Mean*share)
	}
	return Moments[T]{n, mean, a.Variance + b.Variance + T(step*T(gap*(T(a.Count)/T(whole))))}
}

// pooled is the operator. "sluice gen" finds it by this name.
//
//nolint:unconvert // see above
func pooled[T Float](a, b Moments[T]) Moments[T] {
	if a.Count == 0 {
		return b
	}
	if b.Count == 0 {
		return a
	}
	n := a.Count + b.Count
	a.Variance, b.Variance = T(a.Variance*(T(a.Count)/T(n))), T(b.Variance*(T(b.Count)/T(n)))
	return join(a, b, n)
}

const (
	// A run's sums are taken again if the variance is no more than this part of the mean square,
	// of which it then has too few bits.
	leastVariance = 1.0 / 16
	// Numbers are scaled by this if their squares overflow. It leaves room for 2^63 of them.
	downScale = 0x1p-40
)

// measure returns the share of a run, from the distances of its scaled numbers to an origin.
//
//nolint:unconvert // see above
func measure[T Float](run []T, whole int, origin, scale T) (m Moments[T], squares, spread T) {
	var sum T
	origin = T(origin * scale)
	for _, v := range run {
		d := T(v*scale) - origin
		sum, squares = sum+d, squares+T(d*d)
	}
	offset := sum / T(len(run))
	if spread = max(squares-T(sum*offset), 0); squares == T(math.Inf(1)) && isFinite(sum) {
		spread = squares
	}
	return Moments[T]{len(run), (origin + offset) / scale, spread / T(whole) / scale / scale}, squares, spread
}

// shareOf nearly always takes one pass, with the first number for its origin.
func shareOf[T Float](run []T, whole int) Moments[T] {
	m, squares, spread := measure(run, whole, run[0], 1)
	if isFinite(squares) && squares*leastVariance <= spread {
		return m
	}
	scale := T(downScale)
	if isFinite(squares) {
		scale = 1
	}
	m.Mean = run[0]
	for range 2 {
		if !isFinite(m.Mean) {
			m.Mean = 0
		}
		m, _, _ = measure(run, whole, m.Mean, scale)
	}
	return m
}

var (
	_ ownOperators[Moments[float32]] = (*Moments[float32])(nil)
	_ summary[Moments[float32]]      = (*Moments[float32])(nil)
	// The linter cannot see a use through a generic interface.
	_, _ = (*Moments[float32]).operator, (*Moments[float32]).rules
)

func (*Moments[T]) operator(_ *Moments[T], op any) *operator.Operator {
	if _, ok := op.(*Pooled); !ok {
		return nil
	}
	o := operator.Custom(pooled[T], nil, new(Moments[T]))
	o.Define(buildPooled)
	return o
}

func (*Moments[T]) rules(_ *Moments[T], op any, numbers reflect.Type) (first, later *fold.Rule, err error) {
	if _, ok := op.(*Pooled); !ok {
		return nil, nil, nil
	}
	first = &fold.Rule{IR: buildShare, Go: func(total, run []byte, r fold.Run) {
		*raw.At[Moments[T]](total, 0) = shareOf(raw.Slice[T](run), r.Total)
	}}
	first.Map, err = convert(numbers, reflect.TypeFor[T]())
	later = &fold.Rule{Map: fold.Same(pass.LayoutOf(reflect.TypeFor[Moments[T]]())), IR: buildJoins, Go: func(total, run []byte, r fold.Run) {
		parts := raw.Slice[Moments[T]](run)
		m := parts[0]
		for _, part := range parts[1:] {
			m = join(m, part, r.Total)
		}
		*raw.At[Moments[T]](total, 0) = m
	}}
	return first, later, err
}
