package compiled

import (
	"math"
	"math/bits"
	"slices"

	"github.com/sluice/sluice/internal/emit/cpu"
	"github.com/sluice/sluice/internal/kir"
)

// A Grid is a range, cut into the units that workers share. A unit is part of one row.
type Grid struct {
	X, Y, Z int // the range's size
	Grain   int // the most items, or work-groups, in a unit; a power of two
}

// The grains that keep the lanes of machine code full, and that just fill one vector.
const (
	fullGrain   = 64
	vectorGrain = 8
)

// Grid cuts a range for some workers. Few items that may each take long are cut finely.
func (k *Kernel) Grid(size *[3]int, workers int) Grid {
	g := Grid{size[0], size[1], size[2], fullGrain}
	switch items := g.X * g.Y * g.Z; {
	case k.Grouped(), k.Loops && items/vectorGrain < workers:
		g.Grain = 1
	case k.Loops && items/fullGrain < 4*workers:
		g.Grain = vectorGrain
	}
	return g
}

// leastItems is the fewest items without a loop that are worth another worker.
const leastItems = 4096

// LeastUnits returns the fewest units of a grid that are worth another worker. Nothing bounds
// the work in an item that has a loop, so then one unit is.
func (k *Kernel) LeastUnits(g Grid) int {
	if k.Loops {
		return 1
	}
	return max(leastItems/(max(min(g.Grain, g.X), 1)*k.GroupItems()), 1)
}

func (g Grid) perRow() int { return (g.X-1)>>bits.TrailingZeros(uint(g.Grain)) + 1 }

// Units returns their number.
func (g Grid) Units() int { return g.perRow() * g.Y * g.Z }

// tile returns the first tile of the units from lo up to hi, and how many of them it has.
// No slot of an inexact reducer gets more than its share of items from one tile.
func (k *Kernel) tile(g Grid, lo, hi int) (t Tile, units int) {
	most, rowsAtMost := math.MaxInt, math.MaxInt
	if k.rounds {
		if k.Grouped() {
			most = max(cpu.Rounds/(k.Group[1]*k.Group[2]), 1)
			rowsAtMost = most / g.X
		} else {
			most = cpu.Rounds * cpu.Slots / g.Grain
			rowsAtMost = cpu.Rounds / ((g.X-1)/cpu.Slots + 1)
		}
	}
	first, y, z, perRow := lo, 0, 0, hi
	if k.Dims > 1 {
		perRow = g.perRow()
		first, y, z = lo%perRow, lo/perRow%g.Y, lo/perRow/g.Y
		if rows := min((hi-lo)/perRow, g.Y-y, rowsAtMost); first == 0 && rows > 0 {
			return Tile{Span{0, g.X}, Span{y, y + rows}, z}, rows * perRow
		}
	}
	units = min(hi-lo, perRow-first, most)
	x := first * g.Grain
	return Tile{Span{x, x + min(g.X-x, units*g.Grain)}, Span{y, y + 1}, z}, units
}

// hasRounds reports whether a kernel has a reducer that limits the size of a tile.
func hasRounds(k *kir.Kernel) bool {
	return slices.ContainsFunc(k.Args, func(m *kir.Memory) bool { return m.Space == kir.VarReducer && cpu.Inexact(m) })
}
