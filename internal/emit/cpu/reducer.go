package cpu

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

const (
	// Slots is how many neighbours in a row accumulate apart from each other. In a
	// work-group it is the group's width.
	Slots = 512
	// Rounds is the most items of a tile that may share a slot of floats. It keeps the
	// rounding error small.
	Rounds = 64

	// A slot that can take any number of values, from a loop, carries its subtotal to
	// the next of these levels after each 1<<levelBits of them.
	levels    = 4
	levelBits = 6
)

// A reducer is the memory that stands for one of a kernel's.
//
// The cells of an array are the worker's own copy of the result. Those of a single
// value are two: the caller puts the identity in the first, and finds the tile's total
// in the second. If the operator has no identity, there is a flag for each cell, which
// says whether it holds a value. An array that is compensated has its residues in place of flags.
//
// Neighbouring items accumulate a single value in separate slots, which are combined
// when the tile is done. So the order is the same however many items run side by side.
type reducer struct {
	*lowering
	*kir.Memory
	cells cells
	flags *kir.Memory

	slots    []*kir.Memory // for each field, and then for the flag if there is one
	width    *kir.Instr    // the slots in a level
	count    *kir.Memory   // of the values in each slot, if there are several levels
	identity []*kir.Instr
}

// Inexact reports whether the order in which a reducer gets its values can show.
func Inexact(m *kir.Memory) bool {
	return slices.ContainsFunc(m.Fields, func(f kir.Field) bool { return f.Type.IsFloat() })
}

// looped reports whether some loop in a list combines into m.
func looped(list []*kir.Instr, m *kir.Memory) bool {
	return kir.Contains(list, func(loop *kir.Instr) bool {
		return (loop.Op == kir.For || loop.Op == kir.Loop) &&
			kir.Contains(loop.Body, func(in *kir.Instr) bool { return in.Op == kir.Combine && in.Mem == m })
	})
}

// order returns InOrder if an item can give several values to an inexact array, since
// items that ran side by side would mix theirs.
func order(body []*kir.Instr) uint64 {
	seen := make(map[*kir.Memory]bool)
	for in := range kir.Walk(body) {
		if in.Op == kir.Combine && in.Mem.Space == kir.ArrayReducer && Inexact(in.Mem) {
			if seen[in.Mem] || looped(body, in.Mem) {
				return InOrder
			}
			seen[in.Mem] = true
		}
	}
	return 0
}

// The slots are combined into this many, then this many, and then one.
var stages = []int64{32, 8, 1}

func (l *lowering) newReducer(m *kir.Memory) *reducer {
	r := &reducer{
		lowering: l, Memory: m,
		cells: cellsOf(m, m.Name),
		flags: &kir.Memory{Name: m.Name + ":flags", Space: kir.Buffer, Access: kir.Write, Size: 1, Align: 1},
	}
	if m.Compensated() {
		r.flags.Size, r.flags.Align = m.Size, m.Align
	}
	if m.Space == kir.VarReducer {
		r.open()
	}
	return r
}

// open makes the slots, and clears those that the tile needs.
func (r *reducer) open() {
	used := r.OpInt(kir.Min, r.Op(kir.Sub, r.tile[X1], r.tile[X0]), Slots)
	if r.kernel.Grouped() {
		used = r.Int(int64(r.kernel.Group[0]))
	}
	r.width = r.OpInt(kir.And, r.OpInt(kir.Add, r.OpInt(kir.Max, used, 1), stages[0]-1), -stages[0])
	most := max(Slots, int(r.width.Aux))
	local := func(name string, t kir.Type) *kir.Memory {
		return &kir.Memory{Name: r.Name + ":" + name, Space: kir.Local, Size: most * t.Size(), Align: t.Size()}
	}
	if Inexact(r.Memory) && looped(r.kernel.Body, r.Memory) {
		r.count = local("count", kir.U32)
		r.Emit(kir.Instr{Op: kir.Zero, Mem: r.count})
		most *= levels
	}
	r.identity = r.loadCell(r.Int(0))
	for i, x := range r.identity {
		r.slots = append(r.slots, local(fmt.Sprint(i), x.Type))
	}
	r.For(r.Int(0), r.OpInt(kir.Shr, r.total(), 5), func(strip *kir.Instr) {
		r.Lanes(r.Int(0), r.Int(stages[0]), Bookkeeping, func(i *kir.Instr) {
			r.storeSlot(r.Op(kir.Add, i, r.OpInt(kir.Mul, strip, stages[0])), r.identity)
		})
	})
}

// total returns the number of slots in use.
func (r *reducer) total() *kir.Instr {
	if r.count != nil {
		return r.OpInt(kir.Mul, r.width, levels)
	}
	return r.width
}

// close combines the slots, and delivers the result.
func (r *reducer) close() {
	if r.Space != kir.VarReducer {
		return
	}
	n := r.total()
	for _, width := range stages {
		rows := r.OpInt(kir.Div, n, width)
		r.Lanes(r.Int(0), r.Int(width), Bookkeeping, func(i *kir.Instr) {
			sum := r.Vars(r.loadSlot(i))
			r.For(r.Int(1), rows, func(row *kir.Instr) {
				r.SetAll(sum, r.combine(r.GetAll(sum), r.loadSlot(r.Op(kir.Add, i, r.OpInt(kir.Mul, row, width)))))
			})
			r.storeSlot(i, r.GetAll(sum))
		})
		n = r.Int(width)
	}
	r.storeCell(r.Int(1), r.loadSlot(r.Int(0)))
}

// add combines the operands of a Combine into the reducer.
func (r *reducer) add(args []*kir.Instr) {
	if !r.Identity {
		args = append(args, r.Const(kir.Bool, 1))
	}
	if r.Space == kir.ArrayReducer {
		r.Serial(func() { r.addToCell(args[0], args[1:]) })
		return
	}
	r.storeSlot(r.slot, r.combine(r.loadSlot(r.slot), args))
	if r.count == nil {
		return
	}
	count := r.OpInt(kir.Add, r.Load(kir.U32, r.count, r.slot), 1)
	r.Store(r.count, r.slot, count)
	full := func(count *kir.Instr) *kir.Instr { return r.OpInt(kir.Eq, r.OpInt(kir.And, count, 1<<levelBits-1), 0) }
	r.If(full(count), func() {
		r.For(r.Int(1), r.Int(levels), func(level *kir.Instr) {
			upper := r.Op(kir.Add, r.slot, r.Op(kir.Mul, level, r.width))
			lower := r.Op(kir.Sub, upper, r.width)
			r.storeSlot(upper, r.combine(r.loadSlot(upper), r.loadSlot(lower)))
			r.storeSlot(lower, r.identity)
			carries := r.Op(kir.Shr, count, r.Convert(kir.U32, r.OpInt(kir.Mul, level, levelBits)))
			r.BreakIf(r.Op(kir.Not, full(carries)), level)
		})
	}, nil)
}

func (r *reducer) addToCell(i *kir.Instr, value []*kir.Instr) {
	if !r.Compensated() {
		r.storeCell(i, r.combine(r.loadCell(i), value))
		return
	}
	residues := cells{r.flags, r.Fields}
	sum, residue := r.Kahan(r.loadCell(i), residues.load(r.Builder, i), value)
	r.storeCell(i, sum)
	residues.store(r.Builder, i, residue)
}

// combine applies the operator to two values, which have flags if it has no identity.
func (r *reducer) combine(a, b []*kir.Instr) []*kir.Instr {
	n := len(r.Fields)
	if r.Identity {
		return r.Inline(r.Operator, slices.Concat(a, b)...)
	}
	result := r.Vars(a)
	r.If(b[n], func() {
		r.If(a[n], func() { r.SetAll(result, r.Inline(r.Operator, slices.Concat(a[:n], b[:n])...)) }, func() { r.SetAll(result, b) })
	}, nil)
	return r.GetAll(result)
}

func (r *reducer) loadSlot(i *kir.Instr) (value []*kir.Instr) {
	for f, m := range r.slots {
		value = append(value, r.Load(r.identity[f].Type, m, i))
	}
	return value
}

func (r *reducer) storeSlot(i *kir.Instr, value []*kir.Instr) {
	for f, m := range r.slots {
		r.Store(m, i, value[f])
	}
}

func (r *reducer) loadCell(i *kir.Instr) []*kir.Instr {
	value := r.cells.load(r.Builder, i)
	if !r.Identity {
		value = append(value, r.Load(kir.Bool, r.flags, i))
	}
	return value
}

func (r *reducer) storeCell(i *kir.Instr, value []*kir.Instr) {
	if r.cells.store(r.Builder, i, value); !r.Identity {
		r.Store(r.flags, i, value[len(r.Fields)])
	}
}
