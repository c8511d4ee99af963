package stats

import "testing"

func TestQuantilesInterpolateSortedSamples(t *testing.T) {
	for q, want := range map[float64]float64{0: 10, 0.5: 25, 0.75: 32.5, 1: 40} {
		if got := Quantile([]float64{40, 10, 30, 20}, q); got != want {
			t.Errorf("quantile %v is %v, want %v", q, got, want)
		}
	}
}

func TestFiguresHaveThreeDigitsAndAUnit(t *testing.T) {
	for _, c := range [][2]string{
		{Time(87.46), "87.5 ns"}, {Time(1500), "1.50 µs"}, {Time(2e12), "2000 s"},
		{Bytes(0), "0 B"}, {Bytes(8), "8 B"}, {Bytes(3 << 20), "3.00 MiB"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
