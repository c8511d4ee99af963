package region

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/internal/interval"
)

const size = 101

func drawRect(t *rapid.T) Rect {
	pitch := rapid.SampledFrom([]int{7, 7, 7, 10, 40}).Draw(t, "pitch")
	width := rapid.IntRange(1, pitch).Draw(t, "width")
	lo := rapid.IntRange(0, size-width).Draw(t, "lo")
	return Rows(lo, width, rapid.IntRange(1, (size-width-lo)/pitch+1).Draw(t, "rows"), pitch)
}

func bytesOf(rects ...Rect) (all []int) {
	for _, r := range rects {
		for run := range r.Runs() {
			for at := run.Lo; at < run.Hi; at++ {
				all = append(all, at)
			}
		}
	}
	return all
}

func share(a, b []int) bool {
	return slices.ContainsFunc(a, func(at int) bool { return slices.Contains(b, at) })
}

func TestRectanglesOverlapOnlyIfTheyShareAByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 100 {
			if a, b := drawRect(t), drawRect(t); a.Overlaps(b) != share(bytesOf(a), bytesOf(b)) {
				t.Fatalf("%+v and %+v", a, b)
			}
		}
	})
}

func TestBoxesNameTheirBytesAndNoOthers(t *testing.T) {
	draw := func(t *rapid.T) (Box, []int) {
		small := rapid.IntRange(0, 3)
		lo, size := small.Draw(t, "lo"), [3]int{small.Draw(t, "width"), small.Draw(t, "rows"), small.Draw(t, "slices")}
		rowPitch := size[0] + small.Draw(t, "gap")
		slicePitch := size[1]*rowPitch + small.Draw(t, "gap")
		var want []int
		for i := range size[0] * size[1] * size[2] {
			want = append(want, lo+i%size[0]+i/size[0]%size[1]*rowPitch+i/size[0]/size[1]*slicePitch)
		}
		box := NewBox(lo, size, rowPitch, slicePitch)
		if got := bytesOf(slices.Collect(box.Rects())...); !slices.Equal(got, want) {
			t.Fatalf("%+v has %v, want %v", box, got, want)
		}
		return box, want
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			a, inA := draw(t)
			if b, inB := draw(t); a.Overlaps(&b) != share(inA, inB) {
				t.Fatalf("%+v and %+v", a, b)
			}
		}
	})
}

func TestAMapHoldsWhatAnArrayWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var m Map[int]
		var want [size]int
		m.Init(size, 0)
		for range 30 {
			r, floor := drawRect(t), rapid.IntRange(0, 3).Draw(t, "value")
			change := func(v int) int { return max(v, floor) % 3 }
			m.Update(r, change)
			for _, at := range bytesOf(r) {
				want[at] = change(want[at])
			}
			r = drawRect(t)
			var seen []int
			for part, value := range m.All(r) {
				for _, at := range bytesOf(part) {
					if seen = append(seen, at); want[at] != value {
						t.Fatalf("byte %d is %d, want %d", at, value, want[at])
					}
				}
			}
			if slices.Sort(seen); !slices.Equal(seen, bytesOf(r)) {
				t.Fatalf("the parts of %+v are %v", r, seen)
			}
		}
		m.Update(Of(interval.Span{Hi: size}), func(int) int { return 7 })
		if value, ok := m.Uniform(); !ok || value != 7 {
			t.Fatal("the map is still in pieces")
		}
	})
}

func TestATileIsOnePartHoweverManyRowsItHas(t *testing.T) {
	const side, tile = 1 << 14, 1 << 10
	var m Map[int]
	m.Init(side*side, 0)
	for y := 0; y < side; y += tile {
		for x := 0; x <= y; x += tile {
			r, steps := Rows(y*side+x, tile, tile, side), 0
			m.Update(r, func(int) int { steps++; return x + y + 1 })
			for range m.All(r) {
				steps++
			}
			if steps > 4 {
				t.Fatalf("the tile at (%d, %d) took %d steps", x, y, steps)
			}
		}
	}
}
