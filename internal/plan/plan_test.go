package plan

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"unicode"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/region"
)

// build makes a plan from words, each of which is a step's letter and then those of its
// predecessors. An edge between two capitals is pipelined.
func build(words ...string) *Plan[rune] {
	p, steps := new(Plan[rune]), map[rune]*Step[rune]{}
	for _, word := range words {
		s := &Step[rune]{Node: rune(word[0])}
		for _, before := range word[1:] {
			s.Predecessors = append(s.Predecessors, steps[before])
		}
		steps[s.Node] = s
		p.Add(s, func(from, to rune) bool { return unicode.IsUpper(from) && unicode.IsUpper(to) })
	}
	return p
}

func letters(steps []*Step[rune]) (s string) {
	for _, step := range steps {
		s += string(step.Node)
	}
	return s
}

func TestAPlanKnowsItsRootsAndSinks(t *testing.T) {
	for _, c := range []struct {
		name, roots, sinks string
		steps              []string
	}{
		{"nothing", "", "", nil},
		{"unrelated steps", "ab", "ab", []string{"a", "b"}},
		{"a chain", "a", "c", []string{"a", "ba", "cb"}},
		{"a fork", "A", "Bcd", []string{"A", "BA", "cA", "dA"}},
		{"a join", "ab", "c", []string{"a", "b", "cab"}},
		{"a diamond", "A", "D", []string{"A", "BA", "cA", "DBc"}},
		{"an edge given twice", "a", "b", []string{"a", "baa"}},
	} {
		p := build(c.steps...)
		sinks := letters(slices.DeleteFunc(slices.Clone(p.Steps), func(s *Step[rune]) bool { return !s.Sink() }))
		if roots := letters(p.Roots); roots != c.roots || sinks != c.sinks || p.Sinks != len(c.sinks) {
			t.Errorf("%s: roots %q and %d sinks %q, want %q and %q", c.name, roots, p.Sinks, sinks, c.roots, c.sinks)
		}
	}
}

func TestOnlyPipelinedSuccessorsFollowEarly(t *testing.T) {
	var got []string
	for _, s := range build("A", "BA", "cA", "DABc").Steps {
		got = append(got, string(s.Node)+" early:"+letters(s.Early)+" late:"+letters(s.Late))
	}
	want := []string{"A early:BD late:c", "B early:D late:", "c early: late:D", "D early: late:"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// paint raises the bytes of a rectangle to 'r' or 'w', and returns how many were already set.
func paint(picture []byte, r region.Rect, writes bool) (again int) {
	for run := range r.Runs() {
		for i := run.Lo; i < run.Hi; i++ {
			if picture[i] != '.' {
				again++
			}
			if picture[i] = max(picture[i], 'r'); writes {
				picture[i] = 'w'
			}
		}
	}
	return again
}

func TestAFootprintYieldsEachUsedByteOnceAndWhetherItIsWritten(t *testing.T) {
	const size = 256
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		got, want := bytes.Repeat([]byte("."), size), bytes.Repeat([]byte("."), size)
		var f Footprint
		for range random.IntN(10) {
			shape := [3]int{1 + random.IntN(12), 1 + random.IntN(4), 1 + random.IntN(2)}
			box, writes := region.NewBox(random.IntN(128), shape, 12+4*random.IntN(2), 64), random.IntN(2) == 0
			f.Add(size, &box, writes)
			for r := range box.Rects() {
				paint(want, r, writes)
			}
		}
		for r, written := range f.All() {
			if paint(got, r, written) > 0 {
				t.Fatalf("seed %d: %v overlaps an earlier rectangle", seed, r)
			}
		}
		if !bytes.Equal(got, want) {
			t.Fatalf("seed %d:\n got %s\nwant %s", seed, got, want)
		}
	}
}

func TestAFootprintJoinsNeighboursIntoOneRectangle(t *testing.T) {
	var f Footprint
	f.Add(100, new(region.BoxOf(interval.Span{})), true)
	for column := 2; column < 5; column++ {
		f.Add(100, new(region.Rows(column, 1, 10, 10).Box()), false)
	}
	var got []region.Rect
	for r := range f.All() {
		got = append(got, r)
	}
	if want := []region.Rect{region.Rows(2, 3, 10, 10)}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
