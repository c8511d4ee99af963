package krand

import "testing"

// These are the lines for philox4x32 with 10 rounds in Random123's kat_vectors.
func TestPhiloxGivesThePublishedAnswers(t *testing.T) {
	const ones = 0xffffffff
	for _, c := range []struct {
		counter block
		key     uint64
		want    block
	}{
		{want: block{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
		{
			block{ones, ones, ones, ones}, ones<<32 | ones,
			block{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
		},
		{
			block{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0<<32 | 0xa4093822,
			block{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1},
		},
	} {
		if got := philox(c.counter, c.key); got != c.want {
			t.Errorf("philox(%x, %x) = %x, want %x", c.counter, c.key, got, c.want)
		}
	}
}

// C++26 requires this word of std::philox4x32, with its default seed.
func TestStreamZeroIsThatOfStandardCPlusPlus(t *testing.T) {
	r := New(20111115, 0)
	for range 9999 {
		r.Uint32()
	}
	if got := r.Uint32(); got != 1955073260 {
		t.Errorf("the 10000th word is %d", got)
	}
}

func TestTheCounterHoldsAllOfTheStreamAndThePosition(t *testing.T) {
	r := New(0x1111111122222222, 0x3333333344444444)
	r.drawn = 4 * (1<<32 - 1)
	for _, counter := range []block{{1<<32 - 1, 0, 0x44444444, 0x33333333}, {0, 1, 0x44444444, 0x33333333}} {
		got := block{r.Uint32(), r.Uint32(), r.Uint32(), r.Uint32()}
		if want := philox(counter, r.seed); got != want {
			t.Errorf("at counter %x got %x, want %x", counter, got, want)
		}
	}
}

// yielding returns a Rand whose next two words make x.
func yielding(x uint64) *Rand {
	return &Rand{drawn: 2, unused: block{w0: uint32(x), w1: uint32(x >> 32)}}
}

func TestExtremeWordsGiveTheEndsOfEachRange(t *testing.T) {
	const ones = 1<<64 - 1
	for _, c := range []struct {
		name        string
		got, lo, hi float64
	}{
		{"the least Float32", float64(yielding(0).Float32()), 0, 0},
		{"the greatest Float32", float64(yielding(ones).Float32()), 1 - 0x1p-24, 1 - 0x1p-24},
		{"the least Float64", yielding(0).Float64(), 0, 0},
		{"the greatest Float64", yielding(ones).Float64(), 1 - 0x1p-53, 1 - 0x1p-53},
		{"the least NormFloat32", float64(yielding(1).NormFloat32()), -6.33797, -6.33795},
		{"the greatest NormFloat32", float64(yielding(0).NormFloat32()), 6.33795, 6.33797},
		{"the smallest NormFloat32", float64(yielding(ones).NormFloat32()), 0, 0},
		{"the least NormFloat64", yielding(1).NormFloat64(), -9.15530, -9.15528},
		{"the greatest NormFloat64", yielding(0).NormFloat64(), 9.15528, 9.15530},
		{"the smallest NormFloat64", yielding(ones).NormFloat64(), 0, 0},
	} {
		if !(c.lo <= c.got && c.got <= c.hi) {
			t.Errorf("%s is %v, want from %v to %v", c.name, c.got, c.lo, c.hi)
		}
	}
}
