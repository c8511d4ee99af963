package deps

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/region"
)

// A model is a graph of numbered nodes, which knows the ancestors of each if it is asked to.
type model struct {
	Frontier[int]
	exact     bool
	ancestors []*big.Int
	complete  map[int]bool
	current   int
	edges     int
}

func (m *model) newNode() int {
	m.ancestors = append(m.ancestors, new(big.Int))
	return len(m.ancestors) - 1
}

func (m *model) link(from, to int) {
	if m.edges++; m.exact {
		m.ancestors[to].SetBit(m.ancestors[to], from, 1).Or(m.ancestors[to], m.ancestors[from])
	}
}

func (m *model) Edge(from int, _ Hazard, _ interval.Span) { m.link(from, m.current) }
func (m *model) Forgettable(node int) bool                { return m.complete[node] }

func (m *model) Join(nodes []int) int {
	join := m.newNode()
	for _, node := range nodes {
		m.link(node, join)
	}
	return join
}

type access struct {
	rect   region.Rect
	effect Effect
}

func (m *model) add(accesses ...access) int {
	m.current = m.newNode()
	for _, a := range accesses {
		m.Conflicts(new(a.rect.Box()), a.effect, m)
	}
	for _, a := range accesses {
		m.Record(new(a.rect.Box()), a.effect, m.current, m)
	}
	return m.current
}

func read(r region.Rect) access  { return access{r, Reads} }
func write(r region.Rect) access { return access{r, Writes} }
func span(lo, hi int) region.Rect {
	return region.Of(interval.Span{Lo: lo, Hi: hi})
}

func conflict(ours, theirs []access) bool {
	for _, a := range ours {
		for _, b := range theirs {
			if (a.effect | b.effect).writes() && a.rect.Overlaps(b.rect) {
				return true
			}
		}
	}
	return false
}

// randomAccess favours small rectangles, or else a few large ones would cover all the rest.
func randomAccess(r *rand.Rand, writes float64) access {
	const pitch = 24
	rect := region.Rows(r.IntN(pitch*pitch), 1+r.IntN(2), 1+r.IntN(2), pitch)
	switch r.IntN(24) {
	case 0:
		rect = span(r.IntN(3)*100, 300+r.IntN(3)*150)
	case 1:
		rect = region.Rows(r.IntN(pitch), 1+r.IntN(pitch), pitch, pitch)
	case 2:
		rect = region.Rows(r.IntN(50), 3, 1+r.IntN(15), 31)
	case 3, 4, 5:
		return read(span(100, 300))
	}
	if r.Float64() < writes {
		return access{rect, Writes | Effect(r.IntN(2))}
	}
	return read(rect)
}

// randomTile seldom leaves a grid of tiles, so that a frontier is tiled and untiled by turns.
func randomTile(r *rand.Rand, writes float64) access {
	const pitch = 24
	a := randomAccess(r, writes)
	if r.IntN(100) > 0 {
		a.rect = region.Rows(r.IntN(8)*3*pitch+r.IntN(8)*3, 3, 3, pitch)
	}
	return a
}

func TestACommandFollowsExactlyItsConflictsAndTheirs(t *testing.T) {
	t.Run("anywhere", func(t *testing.T) { checkConflicts(t, randomAccess, 4) })
	t.Run("mostly on tiles", func(t *testing.T) { checkConflicts(t, randomTile, 2) })
}

// checkConflicts runs random programs, in which one command completes for so many that are added.
func checkConflicts(t *testing.T, randomAccess func(*rand.Rand, float64) access, added int) {
	rapid.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		m, writes := &model{exact: true, complete: map[int]bool{}}, r.Float64()
		type command struct {
			node     int
			accesses []access
			want     *big.Int
		}
		var commands []command
		for finished := 0; len(commands) < 300; {
			c := command{accesses: []access{randomAccess(r, writes), randomAccess(r, writes)}[:1+r.IntN(2)], want: new(big.Int)}
			c.node = m.add(c.accesses...)
			for _, earlier := range commands {
				if conflict(c.accesses, earlier.accesses) {
					c.want.SetBit(c.want, earlier.node, 1).Or(c.want, earlier.want)
				}
			}
			commands = append(commands, c)
			for _, earlier := range commands[finished:] {
				if got, want := m.ancestors[c.node].Bit(earlier.node), c.want.Bit(earlier.node); got != want {
					t.Fatalf("%+v follows %+v: got %d, want %d", c.accesses, earlier.accesses, got, want)
				}
			}
			if r.IntN(added) == 0 {
				m.complete[commands[finished].node] = true
				finished++
			}
		}
	})
}

func TestStepsAndEdgesGrowLittleFasterThanTheAccesses(t *testing.T) {
	type shape func(i, n int) region.Rect
	var (
		element   shape = func(i, _ int) region.Rect { return span(i, i+1) }
		whole     shape = func(_, n int) region.Rect { return span(0, n) }
		growing   shape = func(i, _ int) region.Rect { return span(0, i+1) }
		shrinking shape = func(i, n int) region.Rect { return span(0, n-i) }
		suffix    shape = span
		sliding   shape = func(i, n int) region.Rect { return span(i/2, i/2+n/2) }
		row       shape = func(i, n int) region.Rect { return span(i*n, (i+1)*n) }
		column    shape = func(i, n int) region.Rect { return region.Rows(i, 1, n, n) }
		tile      shape = func(i, _ int) region.Rect { return region.Rows(i/50*64*3200+i%50*64, 64, 64, 3200) }
	)
	for name, c := range map[string][2]shape{
		"whole": {element, whole}, "growing": {element, growing}, "shrinking": {element, shrinking},
		"suffixes": {element, suffix}, "sliding": {element, sliding}, "tiles": {tile, tile},
		"rows and columns": {row, column}, "columns and rows": {column, row},
	} {
		for order, program := range map[string]func(m *model, n int){
			"writes first": func(m *model, n int) {
				repeat(n, func(i int) { m.add(write(c[0](i, n))) })
				repeat(n, func(i int) { m.add(read(c[1](i, n))) })
			},
			"reads first": func(m *model, n int) {
				repeat(n, func(i int) { m.add(read(c[1](i, n))) })
				repeat(n, func(i int) { m.add(write(c[0](i, n))) })
			},
			"in turn": func(m *model, n int) {
				repeat(n, func(i int) { m.add(write(c[0](i, n))); m.add(read(c[1](i, n))) })
			},
			"only writes": func(m *model, n int) {
				repeat(n, func(i int) { m.add(write(c[0](i, n))); m.add(write(c[1](i, n))) })
			},
		} {
			cost := func(n int) int {
				m := new(model)
				program(m, n)
				return m.steps + m.edges
			}
			if small, large := cost(1000), cost(10_000); large > 22*small {
				t.Errorf("%s, %s: %d steps for 1,000 and %d for 10,000", name, order, small, large)
			}
		}
	}
}

func TestAnAccessToATileTakesNoSearch(t *testing.T) {
	const tiles, rounds = 1000, 20
	m := &model{complete: map[int]bool{}}
	tile := func(i int) region.Rect { return region.Rows(i/50*64*3200+i%50*64, 64, 64, 3200) }
	round := func(int) { repeat(tiles, func(i int) { m.complete[m.add(write(tile(i)))] = true }) }
	m.complete[m.add(write(span(0, 1<<30)))] = true
	repeat(2, round)
	before := m.steps
	if repeat(rounds, round); m.steps-before > tiles*rounds/2 || m.root.size() != tiles {
		t.Errorf("%d steps for %d accesses, and %d records", m.steps-before, tiles*rounds, m.root.size())
	}
}

func repeat(n int, f func(int)) {
	for i := range n {
		f(i)
	}
}

func TestCompleteCommandsAreForgotten(t *testing.T) {
	m := &model{complete: map[int]bool{}}
	for i := range 10_000 {
		m.complete[m.add(read(span(i, i+10)), read(span(0, 1)), write(region.Rows(i+1, 1, 2, 1<<20)))] = true
		if m.Len() > 3*slack || m.root.size() > m.Len() {
			t.Fatalf("%d entries and %d records after %d commands", m.Len(), m.root.size(), i)
		}
	}
	if m.Sweep(m.Forgettable); m.Len() > 1 {
		t.Errorf("%d entries after a sweep", m.Len())
	}
}
