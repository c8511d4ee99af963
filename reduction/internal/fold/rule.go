// Package fold reduces along an axis and by segments, with the same bits on every device.
//
// An item folds a short run of elements, one after another, and stores their total. The totals are
// then folded in the same way, until one is left for each result. Neighbouring items take
// neighbouring elements wherever the shape allows, which suits the lanes of a vector and the
// threads of a GPU alike. No item waits for another, and the runs depend only on the shape.
package fold

import (
	"sync"

	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/raw"
)

// A Run is one or more elements that are evenly spaced.
type Run struct {
	Count, Step      int
	Index, IndexStep int // as the user counts them
	Total            int // the elements in all the runs for one result
}

// A Rule finds the total of a run.
type Rule struct {
	*Map
	// Go is given the values that the map has made.
	Go func(total, values []byte, r Run)
	// IR is nil if there is only the Go.
	IR func(*Code) []*kir.Instr
}

// InOrder returns the rule that applies an operator from left to right.
func InOrder(m *Map, op *operator.Operator) *Rule {
	r := &Rule{Map: m, Go: func(total, values []byte, _ Run) { op.FoldInOrder(total, values) }}
	if m.IR != nil && op.IR != nil {
		r.IR = func(c *Code) []*kir.Instr {
			total := c.Vars(c.Value(c.Int(0)))
			c.Each(1, func(i *kir.Instr) { c.SetAll(total, op.Apply(c.Builder.Builder, c.GetAll(total), c.Value(i))) })
			return c.GetAll(total)
		}
	}
	return r
}

// Code is a [Run] in the IR.
type Code struct {
	*pass.Builder
	Total *kir.Instr

	rule             *Rule
	x                *kir.Memory
	first, step      *kir.Instr
	index, indexStep *kir.Instr
	// The run has one element for each round, and another if extra holds. That keeps the loop
	// the same for neighbouring items.
	rounds, extra *kir.Instr
}

// Value returns the value of the i-th element.
func (c *Code) Value(i *kir.Instr) []*kir.Instr {
	b := c.Builder.Builder
	return c.rule.Map.IR(b, c.rule.From.Load(b, c.x, c.Linear(c.first, i, c.step)), c.Index(i))
}

// Index returns the index of the i-th element.
func (c *Code) Index(i *kir.Instr) *kir.Instr { return c.Linear(c.index, i, c.indexStep) }

// Count returns the number of elements, as an int32.
func (c *Code) Count() *kir.Instr {
	rounds := c.Convert(kir.I32, c.rounds)
	return c.Op(kir.Select, c.extra, c.OpInt(kir.Add, rounds, 1), rounds)
}

// Each builds a loop over the elements, from the first or the second on.
func (c *Code) Each(from int64, body func(i *kir.Instr)) {
	c.For(c.Int(from), c.rounds, body)
	c.If(c.extra, func() { body(c.rounds) }, nil)
}

// A workspace is the memory in which Go folds a run.
type workspace struct{ values, total []byte }

var workspaces = sync.Pool{New: func() any {
	return &workspace{raw.Alloc((longRun + 1) * operator.MaxSize), raw.Alloc(operator.MaxSize)}
}}

// fold leaves the total of a run in w.total. The run starts with element first of x.
func (w *workspace) fold(rule *Rule, x []byte, first int, r Run) {
	values := w.values[:r.Count*rule.To.Size]
	rule.Map.Go(values, x[first*rule.From.Size:], r)
	rule.Go(w.total, values, r)
}
