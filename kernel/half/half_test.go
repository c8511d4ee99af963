package half_test

import (
	"math"
	"testing"

	"github.com/x448/float16"

	"github.com/sluice/sluice/kernel/half"
)

func TestEveryFloat16ConvertsAsTheReferenceDoes(t *testing.T) {
	for b := range 1 << 16 {
		got, want := math.Float32bits(half.Float16{Bits: uint16(b)}.Float32()), math.Float32bits(float16.Frombits(uint16(b)).Float32())
		if got != want {
			t.Fatalf("%#04x gives %#08x, want %#08x", b, got, want)
		}
	}
}

// boundaries returns each float32 that lies on or next to a number of either format, or to a
// tie between two of them. Every exponent is there, and so are infinities and NaNs.
func boundaries() (list []float32) {
	// A Float16 has 10 bits of fraction and a tie has one more, which leaves 12 that are zero.
	for b := range uint32(1 << 20) {
		list = append(list, math.Float32frombits(b<<12-1), math.Float32frombits(b<<12), math.Float32frombits(b<<12+1))
	}
	return list
}

func TestToFloat16RoundsAsTheReferenceDoes(t *testing.T) {
	for _, f := range boundaries() {
		if got, want := half.ToFloat16(f).Bits, float16.Fromfloat32(f).Bits(); got != want {
			t.Fatalf("%v (%#08x) gives %#04x, want %#04x", f, math.Float32bits(f), got, want)
		}
	}
}

func TestEveryBFloat16HasTheValueOfItsFields(t *testing.T) {
	for b := range 1 << 16 {
		exponent, fraction := b>>7&0xff, float64(b&0x7f)
		var want float64
		switch {
		case exponent == 0:
			want = math.Ldexp(fraction, -133)
		case exponent < 0xff:
			want = math.Ldexp(128+fraction, exponent-134)
		case fraction == 0:
			want = math.Inf(1)
		default:
			want = math.NaN()
		}
		f := half.BFloat16{Bits: uint16(b)}.Float32()
		got, negative := math.Abs(float64(f)), math.Float32bits(f)>>31 != 0
		if got != want && !(math.IsNaN(got) && math.IsNaN(want)) || negative != (b>>15 != 0) {
			t.Fatalf("%#04x gives %v, want the size %v", b, f, want)
		}
	}
}

func TestToBFloat16RoundsToTheNearestEven(t *testing.T) {
	for _, f := range boundaries() {
		want := uint16(math.Float32bits(f)>>16 | 0x40)
		if x := float64(f); !math.IsNaN(x) {
			_, exponent := math.Frexp(x)
			lastPlace := math.Ldexp(1, max(exponent-8, -133))
			if x = math.RoundToEven(x/lastPlace) * lastPlace; math.Abs(x) > math.MaxFloat32 {
				x = math.Copysign(math.Inf(1), x)
			}
			want = uint16(math.Float32bits(float32(x)) >> 16)
		}
		if got := half.ToBFloat16(f).Bits; got != want {
			t.Fatalf("%v (%#08x) gives %#04x, want %#04x", f, math.Float32bits(f), got, want)
		}
	}
}
