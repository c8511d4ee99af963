package reduction

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/queue"
)

// Histogram returns a command that divides the values from lo to hi, both
// included, into a bin of equal width for each element of counts, and counts the
// elements of x in each. It ignores other values, and NaN. So bytes from 0 to 255
// have a bin each if counts has 256 elements.
//
// For integers the bins share the hi-lo+1 whole numbers. For floats they share the
// width hi-lo, and hi itself is in the last.
func Histogram[T Real, C Integer](x Input[T], lo, hi T, counts *buffer.Buffer[C], options ...Option) queue.Group {
	return func(h *queue.Handler) { histogram(h, x, lo, hi, counts, options) }
}

type histogramArgs[T Real] struct {
	x      input `sluice:"inline"`
	lo, hi T
	// A float's bin is its distance from lo times scale.
	scale T
	// An integer's is that distance times the bins, divided by span. If the product
	// could overflow, both the distance and span lose shift bits.
	span, shift uint64
}

func (a *histogramArgs[T]) divide(bins int) error {
	switch {
	case bins == 0:
		return port.Invalidf("a histogram needs at least one bin")
	case isFloat[T]():
		a.scale = T(bins) / (a.hi - a.lo)
		if a.scale > 0 && !math.IsInf(float64(a.scale), 0) {
			return nil
		}
	case a.lo <= a.hi:
		last := uint64(a.hi) - uint64(a.lo)
		a.shift = uint64(max(0, bits.Len64(last)+bits.Len(uint(bins))-64))
		a.span = last>>a.shift + 1
		return nil
	}
	return port.Invalidf("cannot divide the values from %v to %v into %d bins", a.lo, a.hi, bins)
}

func countFloats[T Real, C Integer](a *histogramArgs[T], r *Array[C, Plus], c queue.Chunk) {
	lo, hi, scale, counts := a.lo, a.hi, a.scale, r.values
	for _, v := range row[T](&a.x, c) {
		if v >= lo && v <= hi {
			counts[min(int((v-lo)*scale), len(counts)-1)]++
		}
	}
}

func countIntegers[T Real, C Integer](a *histogramArgs[T], r *Array[C, Plus], c queue.Chunk) {
	lo, hi, span, shift, counts := a.lo, a.hi, a.span, a.shift%64, r.values
	for _, v := range row[T](&a.x, c) {
		if v >= lo && v <= hi {
			k := (uint64(v) - uint64(lo)) >> shift
			if bins := uint64(len(counts)); span != bins {
				k = k * bins / span
			}
			counts[k]++
		}
	}
}

const histogramSource = `
#pragma sluice reducer(r, %s)
kernel void reduce(SLUICE_INPUT(x), number lo, number hi, number scale, ulong span, ulong shift, SLUICE_REDUCERS, SLUICE_TAIL) {
	SLUICE_BEGIN
		const number v = SLUICE_AT(number, x);
		if (!(v >= lo && v <= hi)) continue;
#if %d
		r_combine(r, min((long)((v - lo) * scale), r->len - 1), 1);
#else
		const ulong k = ((ulong)v - (ulong)lo) >> shift;
		r_combine(r, span == (ulong)r->len ? k : k * r->len / span, 1);
#endif
	SLUICE_END
}`

// words returns the extra operands of [countItem].
func (a *histogramArgs[T]) words() (w [extraWords]uint64) {
	*raw.At[[3]T](raw.Bytes(w[2:]), 0), w[0], w[1] = [...]T{a.lo, a.hi, a.scale}, a.span, a.shift
	return w
}

func countItem(it *item) {
	span, shift, t := it.extra(kir.U64, 0, 0), it.extra(kir.U64, 1, 0), it.numbers
	v, lo, hi, bins := it.number(0), it.extra(t, 2, 0), it.extra(t, 2, 1), it.Dim(it.reducer, kir.Length)
	it.If(it.Op(kir.And, it.Op(kir.Le, lo, v), it.Op(kir.Le, v, hi)), func() {
		one := it.Const(it.reducer.Fields[0].Type, 1)
		if t.IsFloat() {
			k := it.Convert(kir.I64, it.Op(kir.Mul, it.Op(kir.Sub, v, lo), it.extra(t, 2, 2)))
			it.combine(it.Op(kir.Min, k, it.OpInt(kir.Sub, bins, 1)), one)
			return
		}
		k, n := it.Var(it.Op(kir.Shr, it.Op(kir.Sub, it.Convert(kir.U64, v), it.Convert(kir.U64, lo)), shift)), it.Convert(kir.U64, bins)
		it.If(it.Op(kir.Ne, span, n), func() { it.Set(k, it.Op(kir.Div, it.Op(kir.Mul, it.Get(k), n), span)) }, nil)
		it.combine(it.Convert(kir.I64, it.Get(k)), one)
	}, nil)
}

type histogramDef[T Real, C Integer] struct {
	readyMade[T, histogramArgs[T], Array[C, Plus]]
}

func newHistogramDef[T Real, C Integer]() *histogramDef[T, C] {
	count := countIntegers[T, C]
	if isFloat[T]() {
		count = countFloats[T, C]
	}
	return &histogramDef[T, C]{newReadyMade[T](typedef[T]()+fmt.Sprintf(histogramSource, cType[C](), bit(isFloat[T]())), countItem, count)}
}

func histogram[T Real, C Integer](h *queue.Handler, x Input[T], lo, hi T, counts *buffer.Buffer[C], options []Option) {
	in, e := layOut[T](read(h, "Histogram", x))
	t := Into(h, counts, options...)
	args := histogramArgs[T]{x: in, lo: lo, hi: hi}
	h.Fail(args.divide(t.len))
	cached(newHistogramDef[T, C]).launch(h, e, args, operands{x: in, extra: args.words()}, t)
}
