// Package threads builds, in the IR, what a GPU's threads do for a reduction: it shares out a
// range, and combines the values. Package reduction has the counterpart in OpenCL C.
package threads

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/sluice/sluice/internal/emit/simt"
	"github.com/sluice/sluice/internal/kir"
)

// run is how many values are combined before their total joins the others', to bound the rounding error.
const run = 128

// A Reducer is one of a kernel's, and the local memory that it may take.
type Reducer struct {
	*kir.Memory
	Empty []byte // the identity, if there is one
	Tree  int    // cells for combining those of a work-group; a power of two
	// Near is zero unless a work-group shares one copy of an array, through atomic operations.
	// Then that copy is in local memory if it has at most this many cells.
	Near int
}

// A cell is the scalars of a value, and then, if there is no identity, whether it holds one.
type cell = []*kir.Instr

// A combiner builds code for one reducer.
type combiner struct {
	*simt.Thread
	Reducer
}

func (c combiner) of(value []*kir.Instr) cell {
	if c.Identity {
		return value
	}
	return append(slices.Clip(value), c.Const(kir.Bool, 1))
}

func (c combiner) empty() (e cell) {
	for _, f := range c.Fields {
		var word [8]byte
		if c.Identity {
			copy(word[:f.Type.Size()], c.Empty[f.Offset:])
		}
		e = append(e, c.Const(f.Type, binary.LittleEndian.Uint64(word[:])))
	}
	if !c.Identity {
		e = append(e, c.Const(kir.Bool, 0))
	}
	return e
}

func (c combiner) merge(a, b cell) cell {
	if c.Identity {
		return c.Inline(c.Operator, slices.Concat(a, b)...)
	}
	n, result := len(c.Fields), c.Vars(a)
	c.If(b[n], func() {
		c.If(a[n], func() { c.SetAll(result, c.Inline(c.Operator, slices.Concat(a[:n], b[:n])...)) }, func() { c.SetAll(result, b) })
	}, nil)
	return c.GetAll(result)
}

// add merges a cell into some variables.
func (c combiner) add(vars, x cell) { c.SetAll(vars, c.merge(c.GetAll(vars), x)) }

// A column is where one scalar of each of some cells lies: at first, and then every step, in its own units.
type column struct {
	memory *kir.Memory
	typ    kir.Type
	first  *kir.Instr
	step   int64
}

// An array is cells in memory.
type array []column

// values returns values that lie as Go has them, from some byte on. They have no flags.
func (c combiner) values(m *kir.Memory, offset *kir.Instr) (a array) {
	for _, f := range c.Fields {
		size := int64(f.Type.Size())
		first := c.OpInt(kir.Add, c.OpInt(kir.Shr, offset, shifts[size]), int64(f.Offset)/size)
		a = append(a, column{m, f.Type, first, int64(c.Memory.Size) / size})
	}
	return a
}

var shifts = [...]int64{2: 1, 4: 2, 8: 3}

// scratch returns some cells of which all the values come first, and then the flags.
func (c combiner) scratch(m *kir.Memory, offset, count *kir.Instr) array {
	a := c.values(m, offset)
	if !c.Identity {
		a = append(a, column{m, kir.Bool, c.Op(kir.Add, offset, c.OpInt(kir.Mul, count, int64(c.Memory.Size))), 1})
	}
	return a
}

// local returns n new cells in local memory.
func (c combiner) local(n int) (a array) {
	for _, scalar := range c.empty() {
		t := scalar.Type
		a = append(a, column{&kir.Memory{Name: c.Name, Space: kir.Local, Size: n * t.Size(), Align: t.Size()}, t, c.Int(0), 1})
	}
	return a
}

func (c combiner) index(col column, i *kir.Instr) *kir.Instr {
	return c.Op(kir.Add, col.first, c.OpInt(kir.Mul, i, col.step))
}

func (c combiner) load(a array, i *kir.Instr) (x cell) {
	for _, col := range a {
		x = append(x, c.Load(col.typ, col.memory, c.index(col, i)))
	}
	if len(x) == len(c.Fields) {
		return c.of(x)
	}
	return x
}

func (c combiner) store(a array, i *kir.Instr, x cell) {
	for j, col := range a {
		c.Store(col.memory, c.index(col, i), x[j])
	}
}

// deliver stores a cell, or combines it with the one that is there if that is to be kept.
func (c combiner) deliver(a array, i *kir.Instr, x cell, keep *kir.Instr) {
	c.If(keep, func() { c.store(a, i, c.merge(c.load(a, i), x)) }, func() { c.store(a, i, x) })
}

// across combines the cells of a work-group, which may have any size, and has its first thread use the
// total. Each warp finds its own by shuffles, and the warps then take turns at the tree, as many as it has cells.
func (c combiner) across(tree array, mine cell, use func(total cell)) {
	warp, lane, size := c.OpInt(kir.Div, c.Me, simt.Warp), c.OpInt(kir.Rem, c.Me, simt.Warp), c.Int(int64(c.Tree))
	warps := c.OpInt(kir.Div, c.OpInt(kir.Add, c.Peers, simt.Warp-1), simt.Warp)
	ours := c.acrossWarp(mine, lane, c.OpInt(kir.Min, c.Op(kir.Sub, c.Peers, c.Op(kir.Sub, c.Me, lane)), simt.Warp))
	total, leads := c.Vars(ours), c.OpInt(kir.Eq, c.Me, 0)
	c.Stride(c.Int(1), warps, size, func(first *kir.Instr) {
		at := c.Op(kir.Sub, warp, first)
		c.If(c.Op(kir.And, c.OpInt(kir.Eq, lane, 0), c.Op(kir.Lt, c.Convert(kir.U64, at), c.Convert(kir.U64, size))), func() { c.store(tree, at, ours) }, nil)
		c.Barrier()
		c.If(leads, func() {
			c.For(c.Int(0), c.Op(kir.Min, c.Op(kir.Sub, warps, first), size), func(i *kir.Instr) { c.add(total, c.load(tree, i)) })
		}, nil)
		c.Barrier()
	})
	c.If(leads, func() { use(c.GetAll(total)) }, nil)
}

// acrossWarp returns, to its first lane, the total of a warp that has some lanes.
func (c combiner) acrossWarp(mine cell, lane, lanes *kir.Instr) cell {
	total := c.Vars(mine)
	members := c.Convert(kir.U32, c.OpInt(kir.Sub, c.Op(kir.Shl, c.Int(1), lanes), 1))
	c.For(c.Int(1), c.Int(int64(bits.Len(simt.Warp))), func(step *kir.Instr) {
		source, theirs := c.Op(kir.Add, lane, c.Op(kir.Shr, c.Int(simt.Warp), step)), c.GetAll(total)
		for i, x := range theirs {
			theirs[i] = simt.Shuffle(c.Builder, x, source, members)
		}
		c.If(c.Op(kir.Lt, source, lanes), func() { c.add(total, theirs) }, nil)
	})
	return c.GetAll(total)
}
