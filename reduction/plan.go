package reduction

import (
	"math"
	"reflect"
	"slices"

	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/emit/simt"
	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/queue"
)

// A style is how a range is shared out. Each has its own OpenCL program.
type style uint8

const (
	// In the serial style each walker has a contiguous block, and is a work-group
	// of its own. It suits processors.
	serial style = iota
	// In the strided style neighbouring work-items take neighbouring indices.
	strided
	// In the grouped style the walkers are work-groups of the kernel's choosing.
	grouped
	// This is the serial style for a generated kernel on the host, which needs no program.
	onHost
	styles
)

func styleOf(info *driver.Info) style {
	if pass.Group(info) <= 1 {
		return serial
	}
	return strided
}

const (
	maxReducers = 16 // keeps a plan within the 1 KiB of arguments that all devices take

	// This many large work-groups fill a GPU's compute unit.
	groupsPerUnit = 8
	// A kernel's registers may leave room for only 6, 4 or 3 groups on a unit. With this many, a long
	// launch still has no last wave that leaves the GPU half empty.
	wholeWaves = 24

	// briefWork is the instructions that one work-group runs in less time than a second launch takes.
	briefWork = 32 << 10

	// minBlocks lets a short range of slow items use many cores.
	minBlocks = 16
	// arrayBudget is the scratch that the copies of a command's arrays may take.
	arrayBudget = 32 << 20
)

// A plan shares a range among walkers and says where their results go. It depends
// only on the range, the results' sizes and the device, and never on the number of
// workers: that is why a reduction repeats. Its twin is in cl/walk.cl.
type plan struct {
	size  [3]int // of the range
	space [3]int // what is walked: the range, or its work-groups
	step  [3]int // from a walker's index to its next
	// Every walker visits each indices, and the first extra walkers one more.
	each, extra int
	keep        int // is 1 if the one cell holds a value already; see [launch.makeDirect]
	depth       int // in PTX, how many items of a row a thread takes at a time
	// Each reducer has copies of len cells, at offset in the scratch.
	cells [maxReducers]struct{ offset, len, copies int }
}

// block returns the items of a serial walker.
func (p *plan) block(i int) (lo, hi int) {
	return i*p.each + min(i, p.extra), (i+1)*p.each + min(i+1, p.extra)
}

// cellsOf returns a block's copy of the cells of the i-th reducer. Any residues follow all the values.
func (p *plan) cellsOf(i int, s *slot, partials []byte, block int) operator.Cells {
	c := &p.cells[i]
	cells := s.op.Cells(partials[c.offset:], c.copies*c.len).Slice(block*c.len, c.len)
	if s.compensated {
		cells.Residues = partials[c.offset+(c.copies+block)*len(cells.Values):][:len(cells.Values)]
	}
	return cells
}

// A launch is a plan, and what the host needs to carry it out.
type launch struct {
	plan
	kernel  *compiled.Kernel // if it is generated
	style   style
	groups  int
	group   [3]int
	scratch int
}

func (l *launch) groupSize() int { return l.group[0] * l.group[1] * l.group[2] }

// shape returns the range to launch.
func (l *launch) shape(info *driver.Info) queue.Range {
	if info.RunsGo {
		return queue.Range1(l.groups)
	}
	x, y, z := l.group[0], l.group[1], l.group[2]
	return queue.Range3(l.groups*x, y, z).InGroups(x, y, z)
}

// makeDirect changes the plan so that the result is the walk's one cell, and reports whether it could.
// There is then no scratch and no last pass.
func (l *launch) makeDirect(slots []slot, t *Target) bool {
	if l.kernel == nil || l.groups != 1 || len(slots) != 1 || slots[0].array || slots[0].op.Identity == nil {
		return false
	}
	l.keep = bit(t.keep)
	return true
}

// firstOffset is where a plan has the offset of the first reducer's cells.
var firstOffset = func() int {
	cells, _ := reflect.TypeFor[plan]().FieldByName("cells")
	return int(cells.Offset)
}()

// placeResult has the plan of a direct launch on a device say where the result is, since the kernel is
// given the whole allocation that it lies in. The plan is the argument before that.
func placeResult(c *port.Command, result port.Ref) {
	if len(c.Launches) == 0 || c.Target.Info.RunsGo {
		return
	}
	args := c.Launches[len(c.Launches)-1].Args
	if i := slices.IndexFunc(args, func(a port.Arg) bool { return a.Kind == port.StoreArg && a.N == int64(result.Index()) }); i > 0 {
		args[i-1].Kind, args[i-1].N, args[i-1].Size = port.PlacedArg, args[i].N, firstOffset
	}
}

// private reports whether each work-item needs its own copy of the cells.
func (s *slot) private(st style) bool { return s.array && (st == serial || s.op.Atomic == "") }

// arrange plans a launch.
func (l *launch) arrange(info *driver.Info, r *port.Range, slots []slot, targets []Target) error {
	items, err := r.Items()
	if err != nil {
		return err
	}
	l.size, l.space, l.style, l.group = r.Size(), r.Size(), styleOf(info), [3]int{1, 1, 1}
	if group, ok := r.Group(); ok {
		most := info.MaxGroupDim
		if group[0] > most[0] || group[1] > most[1] || group[2] > most[2] || group[0]*group[1]*group[2] > info.MaxGroup {
			return port.Unsupportedf("work-group %v is too large: on %s they hold at most %d items", group, info.Name, info.MaxGroup)
		}
		// A generated kernel without phases cannot tell, and its PTX walks only by items.
		if !info.RunsGo && (info.Dialect == driver.OpenCLC || l.kernel == nil || l.kernel.Grouped()) {
			l.style, l.group = grouped, group
			l.space = [3]int{l.size[0] / group[0], l.size[1] / group[1], l.size[2] / group[2]}
			items /= l.groupSize()
		}
	}
	switch {
	case items == 0:
	case l.kernel != nil && info.RunsGo:
		l.shareUnits(l.kernel, info, items, slots, targets)
	default:
		l.share(info, items, slots, targets)
	}
	for i := range slots {
		c := &l.cells[i]
		c.offset, c.len, c.copies = l.scratch, targets[i].len, l.groups
		if slots[i].private(l.style) {
			c.copies *= l.groupSize()
		}
		const align = 128
		l.scratch += pass.CeilDiv(c.copies*c.len*slots[i].cellSize(), align) * align
	}
	if l.kernel != nil && info.Kind == driver.Host {
		l.style = onHost
	}
	return nil
}

// share chooses the walkers for one or more items.
func (l *launch) share(info *driver.Info, items int, slots []slot, targets []Target) {
	var perItem, perGroup int // bytes of arrays
	for i := range slots {
		if bytes := targets[i].len * slots[i].cellSize(); slots[i].private(l.style) {
			perItem += bytes
		} else if slots[i].array {
			perGroup += bytes
		}
	}
	switch l.style {
	case serial:
		// The square root keeps both a block and the list of their results short.
		l.groups = max(minBlocks, int(math.Sqrt(float64(items))))
		if perItem > 0 { // clearing and merging a copy must not outweigh filling it
			l.groups = min(l.groups, max(minBlocks, items/perItem))
		}
		l.groups = min(l.groups, items)
	case strided:
		if l.group[0] = pass.Group(info); perItem*l.group[0] > arrayBudget/max(info.Units, 1) {
			l.group[0] = pass.SmallGroup // to reach more compute units with the copies that fit
		}
		if perItem*l.group[0] > arrayBudget {
			l.group[0] = 1
		}
		l.spread(info, items, perItem+perGroup > 0)
	default:
		l.groups = min(items, groupsPerUnit*info.Units*pass.CeilDiv(pass.LargeGroup, l.groupSize()))
	}
	if perItem+perGroup == 0 && l.isBrief(items) {
		l.groups = 1
	}
	l.groups = max(1, min(l.groups, arrayBudget/max(1, perGroup+perItem*l.groupSize())))

	walkers, stride := l.groups, l.groups
	switch l.style {
	case serial:
		stride = 1
	case strided:
		walkers *= l.group[0]
		stride = walkers
	}
	l.each, l.extra = items/walkers, items%walkers
	rows := stride / l.space[0]
	l.step = [3]int{stride % l.space[0], rows % l.space[1], rows / l.space[1]}
}

func (l *launch) isBrief(items int) bool {
	k := l.kernel
	return k != nil && !k.Loops && !k.Grouped() && items <= briefWork/max(k.Length, 1)
}

// spread chooses the work-groups of the strided style. More of them mean more copies of any arrays.
func (l *launch) spread(info *driver.Info, items int, arrays bool) {
	most := groupsPerUnit * info.Units
	if k := l.kernel; k != nil && k.Loops && items < info.Units*l.group[0] {
		l.group[0] = min(l.group[0], pass.SmallGroup) // to reach more compute units
	}
	if l.depth = 1; info.Dialect == driver.PTX && l.kernel != nil && l.kernel.Dims == 1 && !l.kernel.Loops && l.group[0] >= pass.SmallGroup {
		if !arrays && l.isBrief(items) || items >= info.Units*l.group[0]*simt.MaxAbreast {
			l.depth = simt.MaxAbreast
		}
		if !arrays && l.depth > 1 {
			most = wholeWaves * info.Units
		}
	}
	l.groups = min(pass.CeilDiv(items, l.group[0]*l.depth), most)
}
