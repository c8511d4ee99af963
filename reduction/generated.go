package reduction

import (
	"math"
	"slices"

	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/emit/cpu"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/internal/stale"
	"github.com/sluice/sluice/queue"
)

// A generated kernel brings its own code for its operators, on the host too. So there it
// needs no Var or Array: each block gives it cells, and takes the total of each tile.

const (
	// leastWork is the fewest items that are worth a block, if they hold no loop. Once there
	// are ample blocks, each gets ampleWork, beside which starting it costs nothing.
	leastWork, ampleWork = 8 << 10, 64 << 10
	ampleBlocks          = 32
	// loopWork is how many such items one with a loop is taken for.
	loopWork = 64
	// maxBlocks is enough to keep any number of workers busy to the end.
	maxBlocks = 1024
)

// gridOf cuts a range in a way that does not depend on the number of workers.
func gridOf(k *compiled.Kernel, size [3]int) compiled.Grid { return k.Grid(&size, minBlocks) }

// itemsOf returns the range of a work-group kernel in items, as a device needs it.
func itemsOf(k *compiled.Kernel, r queue.Range) (queue.Range, error) {
	x, y, z := r.Size()
	groups, err := (*port.Range)(&r).Items()
	if g := k.Group; err == nil && groups <= math.MaxInt/k.GroupItems() {
		return queue.Range3(x*g[0], y*g[1], z*g[2]).InGroups(g[:]...), nil
	} else if err == nil {
		err = port.Invalidf("the work-groups have more items than an int can count")
	}
	return r, err
}

// shareUnits chooses the blocks for a generated kernel that runs in Go.
func (l *launch) shareUnits(k *compiled.Kernel, info *driver.Info, items int, slots []slot, targets []Target) {
	units, work := gridOf(k, l.size).Units(), min(items, 1<<40)*k.GroupItems()
	if k.Loops {
		work, l.groups = min(work, 1<<50)*loopWork, minBlocks
	}
	l.groups = max(l.groups, min(pass.CeilDiv(work, leastWork), ampleBlocks), work/ampleWork)
	cells, bytes := 0, 0
	for i := range slots {
		if slots[i].array {
			cells, bytes = cells+targets[i].len, bytes+targets[i].len*slots[i].cellSize()
		}
	}
	if cells > 0 {
		// Clearing and merging a copy must not outweigh filling it. If no order can
		// show, a copy for each worker will do.
		enough := info.Units
		if slices.ContainsFunc(k.Args, func(m *kir.Memory) bool { return m.Space.Reduces() && cpu.Inexact(m) }) {
			enough = minBlocks
		}
		l.groups = min(l.groups, max(work/(64*cells), min(enough, work/(4*cells)), 2), max(arrayBudget/bytes, 1))
	}
	l.groups = min(l.groups, maxBlocks, units)
	l.each, l.extra = units/l.groups, units%l.groups
}

// A tiler is what one goroutine needs to run blocks of a generated kernel.
type tiler struct {
	compiled.Runner
	trees []operator.Tree // for each Var, of the totals of a block's tiles
}

func newTiler(slots []slot) *tiler {
	t := &tiler{trees: make([]operator.Tree, len(slots))}
	t.Call = &compiled.Call{Cells: make([]compiled.Cells, len(slots))}
	for i, s := range slots {
		if !s.array {
			t.Cells[i] = compiled.Cells{Values: raw.Alloc(2 * s.op.Size), Flags: make([]byte, 2)}
			copy(t.Cells[i].Values, s.op.Identity)
		}
	}
	return t
}

// run does one or more blocks of a plan. If it fails, the tiler is not used again.
func (t *tiler) run(slots []slot, p *plan, partials []byte, blocks queue.Chunk, native bool) error {
	collect := func() {
		for i := range slots {
			if s, total := &slots[i], &t.Cells[i]; !s.array && (s.op.Identity != nil || total.Flags[1] != 0) {
				copy(t.trees[i].Next(), total.Values[s.op.Size:])
				t.trees[i].Push()
			}
		}
	}
	for block := blocks.Lo; block < blocks.Hi; block++ {
		if moved := t.begin(slots, p, partials, block); block == blocks.Lo {
			t.Start(gridOf(t.Kernel, p.size), native)
		} else if moved {
			t.Rebind()
		}
		lo, hi := p.block(block)
		if err := t.Run(lo, hi, collect); err != nil {
			return err
		}
		for i, s := range slots {
			if s.array {
				t.Cells[i] = compiled.Cells{}
			} else {
				t.trees[i].Deliver(p.cellsOf(i, &s, partials, block), p.keep != 0)
			}
		}
	}
	t.Stop()
	return nil
}

// begin empties the reducers for a block, and reports whether any has other cells than before.
func (t *tiler) begin(slots []slot, p *plan, partials []byte, block int) (moved bool) {
	for i, s := range slots {
		if !s.array {
			t.trees[i].Reset(s.op)
			continue
		}
		cells := p.cellsOf(i, &s, partials, block)
		cells.Clear()
		t.Cells[i], moved = compiled.Cells{Values: cells.Values, Flags: cells.Full}, true
		if s.compensated {
			t.Cells[i].Flags = cells.Residues
		}
	}
	return moved
}

// walkTiles is [reducers.walk] for a generated kernel.
func (rs *reducers[R]) walkTiles(k *compiled.Kernel, args []byte, p *plan, partials []byte, blocks queue.Chunk, native bool) {
	t, ok := rs.tilers.Get().(*tiler)
	if !ok {
		t = newTiler(rs.slots)
	}
	t.Kernel, t.Args, t.Size = k, args, p.size
	if err := t.run(rs.slots, p, partials, blocks, native); err != nil {
		panic(port.Fault{Err: err})
	}
	t.Args = nil
	rs.tilers.Put(t)
}

// adopt gives the reducers the custom operators of a generated program, which may be older
// than their methods. It is an error if the program was generated for other types.
func (rs *reducers[R]) adopt(program *compiled.Program) error {
	k, err := program.Load()
	if err != nil {
		return err
	}
	if !slices.EqualFunc(k.Reducers(), rs.slots, func(m *kir.Memory, s slot) bool {
		return m.Size == s.op.Size && m.Layout == stale.Layout(s.elem)+":"+s.name &&
			m.Identity == (s.op.Identity != nil) && (m.Space == kir.ArrayReducer) == s.array
	}) {
		return compiled.ErrMismatch
	}
	for i, m := range k.Reducers() {
		rs.slots[i].compensated = m.Compensated()
		if custom, ok := k.Operators[i]; ok {
			size, identity := rs.slots[i].op.Size, rs.slots[i].op.Identity
			if custom.Identity != nil {
				identity = raw.Alloc(size)
				custom.Identity(identity)
			}
			rs.slots[i].op = operator.Generated(rs.slots[i].op.Layout, custom.Merge, identity)
		}
	}
	return nil
}
