package reduction

import (
	"reflect"
	"strings"

	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/raw"
)

// A reducer is a Var or an Array. On the host each block of a kernel's range has
// its own, which gathers values in a batch so that Combine calls nothing.
type reducer interface {
	describe() (slot, error)
	// begin starts a block, whose result belongs in cells.
	begin(op *operator.Operator, cells operator.Cells)
	end()
}

// A slot describes one of a kernel's reducers.
type slot struct {
	op    *operator.Operator
	elem  reflect.Type
	name  string // of the operator's type
	array bool
	// compensated is set for an array of sums of floats, whose cells have residues while they are filled.
	compensated bool
}

// cellSize returns the bytes of scratch that a cell takes.
func (s *slot) cellSize() int { return s.op.CellSize() + bit(s.compensated)*s.op.Size }

func slotOf[T, Op any](array bool) (slot, error) {
	op, err := operatorOf[T, Op]()
	name, _, _ := strings.Cut(reflect.TypeFor[Op]().Name(), "[")
	return slot{op, reflect.TypeFor[T](), name, array, array && err == nil && op.Kahan != nil}, err
}

// A Var is what a kernel reduces values of type T into, with the operator Op.
// Sluice supplies it. It is good only during the call of the kernel, and on that
// goroutine.
type Var[T, Op any] struct {
	n     uint8 // wraps when the batch is full
	batch [operator.Batch]T
	tree  operator.Tree
	cell  operator.Cells
}

// Combine adds a value to the reduction.
func (r *Var[T, Op]) Combine(value T) {
	r.batch[r.n] = value
	if r.n++; r.n == 0 {
		r.flush()
	}
}

//go:noinline
func (r *Var[T, Op]) flush() {
	if r.cell.Values != nil {
		r.tree.Add(raw.Bytes(r.batch[:]))
	}
}

func (*Var[T, Op]) describe() (slot, error) { return slotOf[T, Op](false) }

func (r *Var[T, Op]) begin(op *operator.Operator, cell operator.Cells) {
	r.tree.Reset(op)
	r.cell = cell
}

func (r *Var[T, Op]) end() {
	r.tree.Add(raw.Bytes(r.batch[:r.n]))
	r.tree.Deliver(r.cell, false)
	r.n, r.cell = 0, operator.Cells{}
}

// An Array is like a [Var], but is a separate reduction for each element of its
// result.
type Array[T, Op any] struct {
	n      uint8 // wraps when the batch is full
	at     [operator.Batch]int
	batch  [operator.Batch]T
	values []T // of cells
	cells  operator.Cells
}

// Len returns the number of elements.
func (r *Array[T, Op]) Len() int { return len(r.values) }

// Combine adds a value to the reduction for element k. If there is no such
// element, the command fails with kernel.ErrIndex.
func (r *Array[T, Op]) Combine(k int, value T) {
	r.at[r.n], r.batch[r.n] = k, value
	if r.n++; r.n == 0 {
		r.flush(operator.Batch)
	}
}

func (r *Array[T, Op]) flush(n int) {
	for _, k := range r.at[:n] {
		_ = r.values[k] // panics, as the kernel's own indexing would have
	}
	r.cells.Scatter(r.at[:n], raw.Bytes(r.batch[:n]))
}

func (*Array[T, Op]) describe() (slot, error) { return slotOf[T, Op](true) }

func (r *Array[T, Op]) begin(_ *operator.Operator, cells operator.Cells) {
	cells.Clear()
	r.cells, r.values = cells, raw.Slice[T](cells.Values)
}

func (r *Array[T, Op]) end() {
	r.flush(int(r.n))
	r.n, r.cells, r.values = 0, operator.Cells{}, nil
}

// reducersIn returns the fields of *r if they are all reducers, or else r itself
// if it is one.
func reducersIn[R any](r *R) (list []reducer) {
	if v := reflect.ValueOf(r).Elem(); v.Kind() == reflect.Struct {
		for _, f := range v.Fields() {
			if field, ok := reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Interface().(reducer); ok {
				list = append(list, field)
			}
		}
		if len(list) == v.NumField() {
			return list
		}
	}
	if whole, ok := any(r).(reducer); ok {
		return []reducer{whole}
	}
	return nil
}
