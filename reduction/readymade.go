package reduction

import (
	"reflect"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/internal/stale"
	"github.com/sluice/sluice/kernel/abi"
	"github.com/sluice/sluice/queue"
)

// A readyMade is a kernel with the reducer R, whose items each take an element of type T from one
// input or two. It is just like one that "sluice gen" makes, and so can close a fused kernel.
type readyMade[T, E, R any] struct {
	row, box *Def[itemArgs[T, E], R] // for one row, and for a box with gaps
	err      error
}

type itemArgs[T, E any] struct {
	x, y    buffer.Reader[T]
	pitches [2][3]int
	extra   E // whatever else the kernel needs
}

// noExtra is the E of a kernel that needs nothing else. An argument must have a size.
type noExtra = bool

// newReadyMade is given what an item does in the IR, and a function that returns the portable Go.
func newReadyMade[T, E, R any](body func(*item), portable func(slot) func(*compiled.Call, compiled.Tile) error) readyMade[T, E, R] {
	rs, err := newReducers[R]()
	if err != nil {
		return readyMade[T, E, R]{err: err}
	}
	result := rs.slots[0]
	define := func(dims int) *Def[itemArgs[T, E], R] {
		build := func() *kir.Kernel {
			a := new(itemArgs[T, E])
			b := pass.NewBuilder("reduce", dims, 0, a)
			it := &item{
				Builder: b, dims: dims, elem: pass.LayoutOf(reflect.TypeFor[T]()), reducer: result.memory(),
				inputs: [...]*kir.Memory{b.Memory(&a.x), b.Memory(&a.y)}, pitches: b.Memory(&a.pitches), extra: b.Memory(&a.extra),
			}
			b.Takes(it.reducer)
			body(it)
			return b.Kernel()
		}
		program := compiled.Built(build, reflect.TypeFor[itemArgs[T, E]](), portable(result))
		return Define(Spec[itemArgs[T, E], R]{Name: "reduce", Program: (*abi.Program[itemArgs[T, E]])(program)})
	}
	return readyMade[T, E, R]{row: define(1), box: define(3)}
}

// memory returns the reducer in the IR. Its operator must have some.
func (s *slot) memory() *kir.Memory {
	m := &kir.Memory{
		Name: "result", Space: kir.VarReducer, Size: s.op.Size, Align: s.elem.Align(), Layout: stale.Layout(s.elem) + ":" + s.name,
		Fields: s.op.Fields, Operator: s.op.IR(), Identity: s.op.Identity != nil,
	}
	if s.array {
		m.Space = kir.ArrayReducer
	}
	return m
}

// launch is given two inputs of one size, which may be the same.
func (d *readyMade[T, E, R]) launch(h *queue.Handler, x, y pass.Input, extra E, t Target) {
	args := itemArgs[T, E]{pass.Reader[T](x.Ref), pass.Reader[T](y.Ref), [...][3]int{x.Pitch, y.Pitch}, extra}
	switch {
	case d.err != nil:
		h.Fail(d.err)
	case x.Size[1] == 1 && x.Size[2] == 1:
		d.row.Launch(h, queue.Range1(x.Size[0]), args, t)
	default:
		d.box.Launch(h, queue.Range3(x.Size[0], x.Size[1], x.Size[2]), args, t)
	}
}

// An item builds what a ready-made kernel does at one index.
type item struct {
	*pass.Builder
	dims                    int
	elem                    pass.Layout
	inputs                  [2]*kir.Memory
	pitches, extra, reducer *kir.Memory
}

// element returns that of the first or the second input.
func (it *item) element(input int) []*kir.Instr {
	index := it.Query(kir.ID, 0)
	for d := 1; d < it.dims; d++ {
		index = it.Linear(index, it.Query(kir.ID, d), it.Load(kir.I64, it.pitches, it.Int(int64(3*input+d))))
	}
	return it.elem.Load(it.Builder.Builder, it.inputs[input], index)
}

func (it *item) combine(operands ...*kir.Instr) {
	it.Emit(kir.Instr{Op: kir.Combine, Mem: it.reducer, Args: operands})
}

// elements is [item.element] for portable Go. It returns all from that one on.
func elements[T any](c *compiled.Call, input, x, y, z int) []T {
	const pitchesArg = 2
	pitch := raw.At[[2][3]int](c.Bytes(pitchesArg), 0)[input]
	return raw.Slice[T](c.Bytes(input))[x+y*pitch[1]+z*pitch[2]:]
}

// extraOf returns the last argument in portable Go.
func extraOf[E any](c *compiled.Call) *E {
	const extraArg = 3
	return raw.At[E](c.Bytes(extraArg), 0)
}
