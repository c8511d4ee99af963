package kir

import (
	"math"
	"strings"
)

// KahanSuffix ends the name of the operator of a reducer that is compensated.
const KahanSuffix = ".kahan"

// Compensated reports whether each cell of an array reducer has a residue: what rounding has so far
// kept out of its sum. The generator asks for that if the operator is Plus and there are floats,
// since any number of values may meet in one cell.
func (m *Memory) Compensated() bool {
	return m.Space == ArrayReducer && strings.HasSuffix(m.Operator.Name, KahanSuffix)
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
