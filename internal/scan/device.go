package scan

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/pass"
)

const (
	// localBytes holds a tile of 256 times 15 float32 and its totals, and leaves room for other work-groups.
	localBytes = 17 << 10
	// maxEach is odd, so that the runs of neighbouring items start in different banks of local memory.
	maxEach = 15
	// rake is how many totals one item scans, on the levels above the first.
	rake = 16
	// alone is the elements in a tile for a work-group of one.
	alone = 256
)

func inGroups(op *operator.Operator, group int) *Scanner {
	fit := localBytes / op.Size
	for group > 1 && group*4 > fit {
		group /= 2
	}
	each := min((fit/group-2)|1, maxEach)
	if group == 1 {
		each = min(fit, alone)
	}
	s := &Scanner{op: op, tile: group * each}
	define := func(name string, build func(t *tile, each int64)) pass.Spec[args] {
		return pass.Spec[args]{Name: name, Dims: 1, Group: group, Build: func(b *pass.Builder, a *args) {
			build(&tile{Builder: b, args: a, op: op, group: int64(group)}, int64(each))
		}}
	}
	s.totals, s.scan = pass.Define(define("totals", (*tile).storeTotal)), pass.Define(define("scan", (*tile).storeScan))
	return s
}

// A tile builds what a work-group does. It keeps its elements in local memory, so that neighbouring
// items load and store neighbouring elements, while each scans a run of them.
type tile struct {
	*pass.Builder
	*args
	op     *operator.Operator
	group  int64
	start  *kir.Instr // in the input
	last   *kir.Instr // the index in the tile of its last element
	levels []level
}

// A level is the elements, or the totals of the runs of the level below.
type level struct {
	columns   []*kir.Memory // for each scalar
	runs, run int64         // their number and length
}

func (t *tile) addLevel(runs, run int64) *level {
	l := level{runs: runs, run: run}
	for i, f := range t.op.Fields {
		size := f.Type.Size()
		l.columns = append(l.columns, &kir.Memory{Name: fmt.Sprint("level", len(t.levels), "_", i), Space: kir.Local, Size: int(runs*run) * size, Align: size})
	}
	t.levels = append(t.levels, l)
	return &l
}

func (t *tile) get(l *level, i *kir.Instr) (value []*kir.Instr) {
	for j, m := range l.columns {
		value = append(value, t.Load(t.op.Fields[j].Type, m, i))
	}
	return value
}

func (t *tile) set(l *level, i *kir.Instr, value []*kir.Instr) {
	for j, m := range l.columns {
		t.Store(m, i, value[j])
	}
}

// eachElement builds a phase in which the items take turns at the elements.
func (t *tile) eachElement(body func(i *kir.Instr)) {
	t.Phase(func() {
		t.For(t.Int(0), t.Int(t.levels[0].run), func(turn *kir.Instr) {
			body(t.Linear(t.Query(kir.Item, 0), turn, t.Int(t.group)))
		})
	})
}

// load fills the first level. The last element stands in for those beyond it, which nothing needs.
func (t *tile) load(id *kir.Instr, each int64) {
	t.start = t.OpInt(kir.Mul, id, t.group*each)
	t.last = t.OpInt(kir.Min, t.OpInt(kir.Max, t.OpInt(kir.Sub, t.Op(kir.Sub, t.Natural(&t.n), t.start), 1), 0), t.group*each)
	l := t.addLevel(t.group, each)
	t.eachElement(func(i *kir.Instr) {
		t.set(l, i, t.op.Load(t.Builder.Builder, t.Memory(&t.x), t.Op(kir.Add, t.start, t.Op(kir.Min, i, t.last))))
	})
}

// sweepUp finds the total of each run of each level, up to a level that has only one. It may leave each run scanned, and does so for that one.
func (t *tile) sweepUp(scan bool) {
	for done := false; !done; {
		l := t.levels[len(t.levels)-1]
		var above *level
		if done = l.runs == 1; !done {
			above = t.addLevel(max(l.runs/rake, 1), min(l.runs, rake))
		}
		t.Phase(func() {
			me := t.Query(kir.Item, 0)
			t.If(t.OpInt(kir.Lt, me, l.runs), func() {
				first := t.OpInt(kir.Mul, me, l.run)
				sum := t.Vars(t.get(&l, first))
				t.For(t.Int(1), t.Int(l.run), func(i *kir.Instr) {
					i = t.Op(kir.Add, first, i)
					t.SetAll(sum, t.op.Apply(t.Builder.Builder, t.GetAll(sum), t.get(&l, i)))
					if scan || above == nil {
						t.set(&l, i, t.GetAll(sum))
					}
				})
				if above != nil {
					t.set(above, me, t.GetAll(sum))
				}
			}, nil)
		})
	}
}

func (t *tile) storeTotal(each int64) {
	id := t.Backwards()
	t.load(id, each)
	t.sweepUp(false)
	top := &t.levels[len(t.levels)-1]
	t.op.Store(t.Builder.Builder, t.Memory(&t.out), id, t.get(top, t.Int(top.run-1)))
}

// carry returns the total of the tiles before this one, or else the identity or zeros.
func (t *tile) carry() []*kir.Instr {
	b, id := t.Builder.Builder, t.Query(kir.ID, 0)
	value := t.Vars(t.op.Empty(b))
	t.If(t.OpInt(kir.Ne, id, 0), func() { t.SetAll(value, t.op.Load(b, t.Memory(&t.carries), t.OpInt(kir.Sub, id, 1))) }, nil)
	return t.GetAll(value)
}

// before returns the total of all that comes before a run of a level, and whether anything does. The level
// above must be complete.
func (t *tile) before(depth int, run *kir.Instr, carry []*kir.Instr) (_ []*kir.Instr, follows *kir.Instr) {
	total, follows := t.Vars(carry), t.OpInt(kir.Ne, t.Query(kir.ID, 0), 0)
	if depth+1 < len(t.levels) {
		t.If(t.OpInt(kir.Ne, run, 0), func() { t.SetAll(total, t.get(&t.levels[depth+1], t.OpInt(kir.Sub, run, 1))) }, nil)
		follows = t.Op(kir.Or, follows, t.OpInt(kir.Ne, run, 0))
	}
	return t.GetAll(total), follows
}

// sweepDown puts before each value of each level the total of all that precedes its run. There need be no identity.
func (t *tile) sweepDown(carry []*kir.Instr) {
	for depth, l := range slices.Backward(t.levels) {
		each := max(l.runs*l.run/t.group, 1) // the values for an item, which lie in one run
		t.Phase(func() {
			first := t.OpInt(kir.Mul, t.Query(kir.Item, 0), each)
			t.If(t.OpInt(kir.Lt, first, l.runs*l.run), func() {
				before, follows := t.before(depth, t.OpInt(kir.Div, first, l.run), carry)
				t.If(follows, func() {
					t.For(t.Int(0), t.Int(each), func(i *kir.Instr) {
						i = t.Op(kir.Add, first, i)
						t.set(&l, i, t.op.Apply(t.Builder.Builder, before, t.get(&l, i)))
					})
				}, nil)
			}, nil)
		})
	}
}

func (t *tile) storeScan(each int64) {
	carry := t.carry()
	t.load(t.Query(kir.ID, 0), each)
	t.sweepUp(true)
	t.sweepDown(carry)
	shift := t.Op(kir.Select, t.Flag(&t.exclusive), t.Int(1), t.Int(0))
	t.eachElement(func(i *kir.Instr) {
		value := pass.Choose(t.Builder.Builder, t.Op(kir.Lt, i, shift), carry, t.get(&t.levels[0], t.OpInt(kir.Max, t.Op(kir.Sub, i, shift), 0)))
		t.If(t.Op(kir.Le, i, t.last), func() { t.op.Store(t.Builder.Builder, t.Memory(&t.out), t.Op(kir.Add, t.start, i), value) }, nil)
	})
}
