// Package cpu turns a kernel into the code that one of the host's workers runs: loops
// over a tile of the range, with its phases as loops and its reducers as memory.
//
// Portable Go and machine code both start from that code, and so give the same bits.
// The Go is printed once and committed, while the machine code is made by whichever
// release runs it. So the order in which this package combines values, and all that
// its constants say, is part of calling convention 2 and can never change.
package cpu

import (
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// The parameters of the code are the corners of a tile: X0 up to X1 in each of the
// rows from Y0 up to Y1 of plane Z. They count work-groups if the kernel has them.
const (
	X0 = iota
	X1
	Y0
	Y1
	Z
	Params
)

// The Aux of a Lanes is zero, or one of these.
const (
	InOrder     = 1 + iota // its rounds must run one after the other
	Bookkeeping            // it works on a reducer's slots, and has none of the user's code
)

// A lowering is the state of [Lower].
type lowering struct {
	*kir.Rewriter
	kernel   *kir.Kernel
	tile     [Params]*kir.Instr
	id, item [3]*kir.Instr // item is nil outside a phase
	reducers map[*kir.Memory]*reducer
	slot     *kir.Instr // where the current item accumulates
}

// Lower returns the code for a tile. Its arguments are those of k, with a buffer in
// place of each reducer, and then a buffer of flags for each reducer: see [reducer].
// Each check has, after its own operands, the index of the item or work-group, and
// in a phase that of the item too. No size of the range or of an argument may exceed maxSize.
func Lower(k *kir.Kernel, maxSize int64) *kir.Kernel {
	l := &lowering{Rewriter: k.Rewriter(), kernel: k, reducers: make(map[*kir.Memory]*reducer)}
	l.Visit, l.MaxSize, l.Hoist = l.visit, maxSize, true
	for i := range l.tile {
		l.tile[i] = l.Param(kir.I64, kir.Interval{Hi: maxSize})
	}
	args := slices.Clone(k.Args)
	for i, m := range k.Args {
		if m.Space.Reduces() {
			r := l.newReducer(m)
			l.reducers[m], args[i] = r, r.cells.Memory
			args = append(args, r.flags)
		}
	}
	l.rows()
	for _, m := range k.Reducers() {
		l.reducers[m].close()
	}
	lowered := k.With(l.Finish())
	lowered.Args = args
	return lowered
}

func (l *lowering) rows() {
	l.id, l.slot = [3]*kir.Instr{l.Int(0), l.Int(0), l.tile[Z]}, l.Int(0)
	switch l.kernel.Dims {
	case 0:
		l.List(l.kernel.Body)
	case 1:
		l.row()
	default:
		l.For(l.tile[Y0], l.tile[Y1], func(y *kir.Instr) {
			l.id[1] = y
			l.row()
		})
	}
}

func (l *lowering) row() {
	k, lo, hi := l.kernel, l.tile[X0], l.tile[X1]
	run := func(x *kir.Instr) {
		l.id[0] = x
		l.List(k.Body)
	}
	switch {
	case k.Grouped():
		l.For(lo, hi, run)
	case !slices.ContainsFunc(k.Args, func(m *kir.Memory) bool { return m.Space == kir.VarReducer }):
		l.Lanes(lo, hi, order(k.Body), run)
	default:
		strips := l.OpInt(kir.Add, l.OpInt(kir.Div, l.OpInt(kir.Sub, l.Op(kir.Sub, hi, lo), 1), Slots), 1)
		l.For(l.Int(0), strips, func(strip *kir.Instr) {
			first := l.Op(kir.Add, lo, l.OpInt(kir.Mul, strip, Slots))
			end := l.Op(kir.Add, first, l.OpInt(kir.Min, l.Op(kir.Sub, hi, first), Slots))
			l.Lanes(l.Op(kir.Max, first, lo), l.Op(kir.Min, end, hi), order(k.Body), func(x *kir.Instr) {
				l.slot = l.Op(kir.Sub, x, first)
				run(x)
			})
		})
	}
}

func (l *lowering) phase(in *kir.Instr, dimension int) {
	size := l.Int(int64(l.kernel.Group[dimension]))
	switch {
	case dimension == 0:
		l.Pos = in.Pos
		l.Lanes(l.Int(0), size, order(in.Body), func(x *kir.Instr) {
			l.item[0], l.slot = x, x
			l.List(in.Body)
		})
		l.item[0], l.slot = nil, l.Int(0)
	case size.Is(1):
		l.item[dimension] = l.Int(0)
		l.phase(in, dimension-1)
	default:
		l.For(l.Int(0), size, func(i *kir.Instr) {
			l.item[dimension] = i
			l.phase(in, dimension-1)
		})
	}
}

func (l *lowering) visit(in *kir.Instr) *kir.Instr {
	switch r := l.reducers[in.Mem]; {
	case in.Op == kir.ID:
		return l.id[in.Aux]
	case in.Op == kir.Item:
		return l.item[in.Aux]
	case in.Op == kir.Phase:
		l.phase(in, 2)
	case in.Op.Checks():
		args := append(l.Values(in.Args), l.id[:l.kernel.Dims]...)
		if l.item[0] != nil {
			args = append(args, l.item[:l.kernel.Dims]...)
		}
		l.Emit(kir.Instr{Op: in.Op, Args: args})
	case r != nil && in.Op == kir.Dim:
		return l.Dim(r.cells.Memory, kir.Length)
	case r != nil:
		r.add(l.Values(in.Args))
	default:
		return l.Copy(in)
	}
	return nil
}
