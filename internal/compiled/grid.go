package compiled

import (
	"math"
	"slices"

	"github.com/sluice/sluice/internal/emit/cpu"
	"github.com/sluice/sluice/internal/kir"
)

// A Grid is a range, cut into the units that workers share. A unit is part of one row.
type Grid struct {
	Size  [3]int
	Grain int // the most items, or work-groups, in a unit
}

// The grains that keep the lanes of machine code full, and that just fill one vector.
const (
	fullGrain   = 64
	vectorGrain = 8
)

// Grid cuts a range for some workers. Few items that may each take long are cut finely.
func (k *Kernel) Grid(size [3]int, workers int) Grid {
	switch items := size[0] * size[1] * size[2]; {
	case k.Grouped(), k.Loops && items/vectorGrain < workers:
		return Grid{size, 1}
	case k.Loops && items/fullGrain < 4*workers:
		return Grid{size, vectorGrain}
	}
	return Grid{size, fullGrain}
}

func (g Grid) perRow() int { return g.Size[0]/g.Grain + min(g.Size[0]%g.Grain, 1) }

// Units returns their number.
func (g Grid) Units() int { return g.perRow() * g.Size[1] * g.Size[2] }

// tile returns the first tile of the units from lo up to hi, and how many of them it has.
// No slot of an inexact reducer gets more than its share of items from one tile.
func (k *Kernel) tile(g Grid, lo, hi int) (t Tile, units int) {
	most, rowsAtMost := math.MaxInt, math.MaxInt
	if k.rounds {
		if k.Grouped() {
			most = max(cpu.Rounds/(k.Group[1]*k.Group[2]), 1)
			rowsAtMost = most / g.Size[0]
		} else {
			most = cpu.Rounds * cpu.Slots / g.Grain
			rowsAtMost = cpu.Rounds / ((g.Size[0]-1)/cpu.Slots + 1)
		}
	}
	first, y, z, perRow := lo, 0, 0, hi
	if k.Dims > 1 {
		perRow = g.perRow()
		first, y, z = lo%perRow, lo/perRow%g.Size[1], lo/perRow/g.Size[1]
		if rows := min((hi-lo)/perRow, g.Size[1]-y, rowsAtMost); first == 0 && rows > 0 {
			return Tile{0, g.Size[0], y, y + rows, z}, rows * perRow
		}
	}
	units = min(hi-lo, perRow-first, most)
	x := first * g.Grain
	return Tile{x, x + min(g.Size[0]-x, units*g.Grain), y, y + 1, z}, units
}

// hasRounds reports whether a kernel has a reducer that limits the size of a tile.
func hasRounds(k *kir.Kernel) bool {
	return slices.ContainsFunc(k.Args, func(m *kir.Memory) bool { return m.Space == kir.VarReducer && cpu.Inexact(m) })
}
