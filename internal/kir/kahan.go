package kir

import (
	"math"
	"slices"
)

// Compensated reports whether m is an array reducer that adds floats. Any number of values may meet
// in one of its cells, so each cell has a residue: what rounding has so far kept out of its sum.
func (m *Memory) Compensated() bool {
	if m.Space != ArrayReducer || !m.Identity {
		return false
	}
	n := len(m.Fields)
	for i, sum := range m.Operator.Results {
		if sum.Op != Add || !slices.Contains(sum.Args, m.Operator.Params[i]) || !slices.Contains(sum.Args, m.Operator.Params[n+i]) {
			return false
		}
	}
	return slices.ContainsFunc(m.Fields, func(f Field) bool { return f.Type.IsFloat() })
}

// Kahan adds the scalars of a value to a sum that has a residue, and returns both anew.
func (b *Builder) Kahan(sum, residue, value []*Instr) (newSum, newResidue []*Instr) {
	for i, v := range value {
		t, left := v.Type, b.Const(v.Type, 0)
		if t.IsFloat() {
			v = b.Op(Add, v, residue[i])
		}
		total := b.Op(Add, sum[i], v)
		if t.IsFloat() {
			lost := b.Op(Sub, v, b.Op(Sub, total, sum[i]))
			left = b.Op(Select, b.Op(Lt, b.Op(Abs, lost), b.Const(t, t.FloatBits(math.Inf(1)))), lost, left)
		}
		newSum, newResidue = append(newSum, total), append(newResidue, left)
	}
	return newSum, newResidue
}
