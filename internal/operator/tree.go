package operator

import (
	"math/bits"
	"sync"

	"github.com/sluice/sluice/internal/raw"
)

// A Tree combines a sequence of values in pairs, then pairs of pairs, and keeps
// their order. Its rounding error grows with the logarithm of their number.
type Tree struct {
	op     *Operator
	leaves uint64
	// stack holds a subtotal for each bit that is set in leaves, largest first.
	stack []byte
}

var trees = sync.Pool{New: func() any { return new(Tree) }}

// NewTree returns an empty tree from a pool.
func (o *Operator) NewTree() *Tree {
	t := trees.Get().(*Tree)
	t.Reset(o)
	return t
}

// Release returns the tree to the pool.
func (t *Tree) Release() { trees.Put(t) }

// Reset empties the tree, and sets its operator.
func (t *Tree) Reset(o *Operator) {
	t.op, t.leaves = o, 0
	if size := 64 * o.Size; len(t.stack) < size {
		t.stack = raw.Alloc(size)
	}
}

func (t *Tree) at(depth int) []byte { return t.stack[depth*t.op.Size:][:t.op.Size] }

// Add appends any number of values.
func (t *Tree) Add(values []byte) {
	for len(values) > 0 {
		n := min(len(values), Batch*t.op.Size)
		t.op.fold(t.Next(), values[:n])
		t.Push()
		values = values[n:]
	}
}

// Next returns the place for a value that Push will append.
func (t *Tree) Next() []byte { return t.at(bits.OnesCount64(t.leaves)) }

// Push appends the value that was put in Next.
func (t *Tree) Push() {
	depth := bits.OnesCount64(t.leaves)
	t.leaves++
	t.collapse(depth, bits.OnesCount64(t.leaves)-1)
}

func (t *Tree) collapse(from, to int) {
	for depth := from; depth > to; depth-- {
		t.op.Combine(t.at(depth-1), t.at(depth))
	}
}

// Total empties the tree and returns the combination of its values, which is good
// until the next is added. With no values that is the identity, or nil.
func (t *Tree) Total() []byte {
	if t.leaves == 0 {
		return t.op.Identity
	}
	t.collapse(bits.OnesCount64(t.leaves)-1, 0)
	t.leaves = 0
	return t.at(0)
}

// Deliver empties the tree into a cell. If that is to keep what it holds, the operator must have an identity.
func (t *Tree) Deliver(cell Cells, keep bool) {
	switch total := t.Total(); {
	case keep:
		t.op.Combine(cell.Values, total)
	case total != nil:
		cell.Set(0, total)
	default:
		cell.Clear()
	}
}
