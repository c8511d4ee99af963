package threads

import (
	"github.com/sluice/sluice/internal/emit/simt"
	"github.com/sluice/sluice/internal/kir"
)

func bytes(name string, access kir.Access) *kir.Memory {
	return &kir.Memory{Name: name, Space: kir.Buffer, Access: access, Size: 1, Align: 1}
}

func flag(name string) *kir.Memory {
	return &kir.Memory{Name: name, Space: kir.Value, Size: 1, Align: 1}
}

// length returns the number of values in a buffer of bytes.
func (c combiner) length(m *kir.Memory) *kir.Instr {
	return c.OpInt(kir.Div, c.Dim(m, kir.Length), int64(c.Memory.Size))
}

// Finish builds a reduction's last pass, in which a work-group folds the copies of each cell into the
// result. It takes the result's bytes, the scratch, the offset there, the number of copies, and whether
// to keep what the result held.
func Finish(t *simt.Thread, r Reducer) {
	out, partials, offset, copies, keep := bytes("out", kir.Write), simt.Pointer("partials"), simt.Words("offset", 1), simt.Words("copies", 1), flag("keep")
	t.Takes(out, partials, offset, copies, keep)
	c, n := combiner{t, r}, t.Natural(copies, 0)
	length, tree, result := c.length(out), c.local(r.Tree), c.values(out, t.Int(0))
	cells := c.scratch(partials, t.Natural(offset, 0), t.Op(kir.Mul, n, length))
	groups := t.Op(kir.Div, t.Convert(kir.U32, t.Size[0]), t.Convert(kir.U32, t.Peers))
	t.Stride(t.Group[0], length, t.Convert(kir.I64, groups), func(k *kir.Instr) {
		total, reach := c.Vars(c.empty()), t.OpInt(kir.Mul, t.Peers, run)
		t.Stride(t.Me, n, reach, func(first *kir.Instr) {
			sum := c.Vars(c.empty())
			c.gather(sum, first, t.Op(kir.Min, n, t.Op(kir.Add, first, reach)), func(i *kir.Instr) cell {
				return c.load(cells, t.Op(kir.Add, t.Op(kir.Mul, i, length), k))
			})
			c.add(total, c.GetAll(sum))
		})
		c.across(tree, c.GetAll(total), func(total cell) { c.deliver(result, k, total, t.Load(kir.Bool, keep, t.Int(0))) })
	})
}

// gather adds to a sum the thread's share of the cells from first up to end. It loads several before it needs any.
func (c combiner) gather(sum cell, first, end *kir.Instr, load func(i *kir.Instr) cell) {
	batch := min(max(simt.InFlight/c.Memory.Size, 1), simt.MaxAbreast)
	c.Stride(first, end, c.OpInt(kir.Mul, c.Peers, int64(batch)), func(first *kir.Instr) {
		indices, cells := make([]*kir.Instr, batch), make([]cell, batch)
		for i := range batch {
			indices[i] = c.Op(kir.Add, first, c.OpInt(kir.Mul, c.Peers, int64(i)))
			cells[i] = load(c.Op(kir.Min, indices[i], c.OpInt(kir.Sub, end, 1)))
		}
		for i, x := range cells {
			c.If(c.Op(kir.Lt, indices[i], end), func() { c.add(sum, x) }, nil)
		}
	})
}
