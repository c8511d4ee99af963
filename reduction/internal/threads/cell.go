// Package threads builds, in the IR, what a GPU's threads do for a reduction. It shares out a
// range, and combines the values, just as the OpenCL C of package reduction does.
package threads

import (
	"encoding/binary"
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
		var bits [8]byte
		if c.Identity {
			copy(bits[:f.Type.Size()], c.Empty[f.Offset:])
		}
		e = append(e, c.Const(f.Type, binary.LittleEndian.Uint64(bits[:])))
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

// across combines the cells of a work-group, which may have any size, and has its first thread
// use the total. The tree is free again afterwards.
func (c combiner) across(tree array, mine cell, use func(total cell)) {
	size := c.Int(int64(c.Tree))
	c.If(c.Op(kir.Lt, c.Me, size), func() { c.store(tree, c.Me, mine) }, nil)
	c.Barrier()
	c.Stride(size, c.Peers, size, func(base *kir.Instr) {
		at := c.Op(kir.Sub, c.Me, base)
		c.If(c.Op(kir.Lt, c.Convert(kir.U64, at), c.Convert(kir.U64, size)), func() { c.store(tree, at, c.merge(c.load(tree, at), mine)) }, nil)
		c.Barrier()
	})
	next := c.Var(c.Int(int64(c.Tree / 2)))
	c.Loop(func(loop *kir.Instr) {
		reach := c.Get(next)
		c.BreakIf(c.OpInt(kir.Eq, reach, 0), loop)
		other := c.Op(kir.Add, c.Me, reach)
		c.If(c.Op(kir.And, c.Op(kir.Lt, c.Me, reach), c.Op(kir.Lt, other, c.Peers)), func() {
			c.store(tree, c.Me, c.merge(c.load(tree, c.Me), c.load(tree, other)))
		}, nil)
		c.Barrier()
		c.Set(next, c.OpInt(kir.Shr, reach, 1))
	})
	c.If(c.OpInt(kir.Eq, c.Me, 0), func() { use(c.load(tree, c.Me)) }, nil)
}
