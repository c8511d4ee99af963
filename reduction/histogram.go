package reduction

import (
	"math"
	"math/bits"
	"reflect"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/pass"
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
	return func(h *queue.Handler) { pass.Fit(h, func() { histogram(h, x, lo, hi, counts, options) }) }
}

// A binning says which bin a value is in.
type binning[T Real] struct {
	// An integer's bin is its distance from lo times the bins, divided by span. If the product
	// could overflow, both the distance and span lose shift bits.
	span, shift uint64
	// A float's is that distance times scale.
	lo, hi, scale T
}

func (a *binning[T]) divide(bins int) error {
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

// fewBins is the most for which a float's bin can be found in 32 bits, which is much cheaper.
const fewBins = 1 << 30

// countItem is [countRow] in the IR, for up to some number of bins.
func countItem[T Real](it *item, most int64) {
	a := pass.LayoutOf(reflect.TypeFor[binning[T]]()).Load(it.Builder.Builder, it.extra, it.Int(0))
	span, shift, lo, hi, scale := a[0], a[1], a[2], a[3], a[4]
	v, bins := it.element(0)[0], it.Dim(it.reducer, kir.Length)
	last := it.OpInt(kir.Min, it.OpInt(kir.Max, it.OpInt(kir.Sub, bins, 1), 0), most)
	it.If(it.Op(kir.And, it.Op(kir.Le, lo, v), it.Op(kir.Le, v, hi)), func() {
		one := it.Const(it.reducer.Fields[0].Type, 1)
		if v.Type.IsFloat() {
			k := it.Op(kir.Mul, it.Op(kir.Sub, v, lo), scale)
			if most <= fewBins {
				k = it.Convert(kir.I32, k)
			}
			k = it.Within(kir.Interval{Hi: math.MaxInt64}, func() *kir.Instr { return it.Convert(kir.I64, k) })
			it.combine(it.Op(kir.Min, k, last), one)
			return
		}
		k, n := it.Var(it.Op(kir.Shr, it.Op(kir.Sub, it.Convert(kir.U64, v), it.Convert(kir.U64, lo)), shift)), it.Convert(kir.U64, bins)
		it.If(it.Op(kir.Ne, span, n), func() { it.Set(k, it.Op(kir.Div, it.Op(kir.Mul, it.Get(k), n), span)) }, nil)
		it.combine(it.Convert(kir.I64, it.Get(k)), one)
	}, nil)
}

func countRow[T Real, C Integer](row []T, a binning[T], counts []C) {
	for _, v := range row {
		switch bins, inside := uint64(len(counts)), v >= a.lo && v <= a.hi; {
		case !inside:
		case isFloat[T]():
			counts[min(int((v-a.lo)*a.scale), len(counts)-1)]++
		case a.span == bins:
			counts[(uint64(v)-uint64(a.lo))>>a.shift]++
		default:
			counts[(uint64(v)-uint64(a.lo))>>a.shift*bins/a.span]++
		}
	}
}

type histogramDef[T Real, C Integer] struct {
	few, many readyMade[T, binning[T], Array[C, Plus]]
}

func newHistogramDef[T Real, C Integer]() *histogramDef[T, C] {
	portable := func(c *compiled.Call, t compiled.Tile) error {
		for y := t.Y.Lo; y < t.Y.Hi; y++ {
			countRow(elements[T](c, 0, t.X.Lo, y, t.Z)[:t.X.Hi-t.X.Lo], *extraOf[binning[T]](c), raw.Slice[C](c.Cells[0].Values))
		}
		return nil
	}
	upTo := func(bins int64) readyMade[T, binning[T], Array[C, Plus]] {
		return newReadyMade[T, binning[T], Array[C, Plus]](func(it *item) { countItem[T](it, bins) },
			func(slot) func(*compiled.Call, compiled.Tile) error { return portable })
	}
	return &histogramDef[T, C]{upTo(fewBins), upTo(math.MaxInt64)}
}

func histogram[T Real, C Integer](h *queue.Handler, x Input[T], lo, hi T, counts *buffer.Buffer[C], options []Option) {
	in, t, bins := read(h, "Histogram", x).Flat(), Into(h, counts, options...), binning[T]{lo: lo, hi: hi}
	h.Fail(bins.divide(t.len))
	if d := pass.Cached(newHistogramDef[T, C]); t.len <= fewBins {
		d.few.launch(h, in, in, bins, t)
	} else {
		d.many.launch(h, in, in, bins, t)
	}
}
