package reduction

import (
	"reflect"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/stale"
	"github.com/sluice/sluice/kernel/abi"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction/internal/operator"
)

// A readyMade is the kernel of a ready-made command on elements of type T, whose items are cheap.
type readyMade[T, A, R any] struct {
	written *Def[A, R] // in Go and OpenCL C
	// These are in the IR, as a generated kernel is: for one row, and for a box with gaps.
	row, box *Def[itemArgs[T], R]
}

const extraWords = 5

// operands is what the IR of a ready-made command is given. It need not have a y.
type operands struct {
	x, y  input
	extra [extraWords]uint64
}

type itemArgs[T any] struct {
	x, y    buffer.Reader[T]
	pitches [2][2]int
	extra   [extraWords]uint64
}

func newReadyMade[T, A, R any](source string, body func(*item), host func(*A, *R, queue.Chunk)) readyMade[T, A, R] {
	written := Define(Spec[A, R]{Name: "reduce", Host: host, OpenCL: source, Generated: convention})
	written.grain = 8 << 10
	build := func(dims int) *Def[itemArgs[T], R] {
		args := reflect.TypeFor[itemArgs[T]]()
		program := compiled.Built(func() *kir.Kernel {
			rs, _ := written.reducers() // a Def has failed on any error before it loads its program
			return buildItem(args, reflect.TypeFor[T](), dims, rs.slots[0].memory(), body)
		}, args)
		return Define(Spec[itemArgs[T], R]{Name: "reduce", Program: (*abi.Program[itemArgs[T]])(program)})
	}
	return readyMade[T, A, R]{written, build(1), build(3)}
}

func (d *readyMade[T, A, R]) launch(h *queue.Handler, e extent, args A, o operands, t Target) {
	if c := open(h); c == nil || !needsIR(c) {
		d.written.Launch(h, e.span(), args, t)
		return
	}
	if o.y == (input{}) {
		o.y = o.x
	}
	typed := func(in input) buffer.Reader[T] {
		return buffer.Reader[T](port.NewHandle[port.Reads, T](readerRef(in.data)))
	}
	built := itemArgs[T]{typed(o.x), typed(o.y), [2][2]int{{o.x.rowPitch, o.x.slicePitch}, {o.y.rowPitch, o.y.slicePitch}}, o.extra}
	if e.flat() {
		d.row.Launch(h, queue.Range1(e[0]), built, t)
	} else {
		d.box.Launch(h, e.span(), built, t)
	}
}

// An item builds what a ready-made command does at one index.
type item struct {
	*kir.Builder
	kernel  *kir.Kernel
	reducer *kir.Memory
	numbers kir.Type // of the inputs, if they are numbers
}

// The arguments of its kernel, after the two inputs.
const (
	pitchesArg = 2
	extraArg   = 3
)

func buildItem(args, elem reflect.Type, dims int, reducer *kir.Memory, body func(*item)) *kir.Kernel {
	k := &kir.Kernel{Dims: dims}
	for i := range args.NumField() {
		t, space := args.Field(i).Type, kir.Value
		if i < pitchesArg {
			t, space = elem, kir.Buffer
		}
		k.Args = append(k.Args, &kir.Memory{Name: args.Field(i).Name, Space: space, Size: int(t.Size()), Align: t.Align(), Layout: stale.Layout(t)})
	}
	k.Args = append(k.Args, reducer)
	it := &item{Builder: kir.NewBuilder("reduce", k.Group), kernel: k, reducer: reducer}
	if elem.Kind() <= reflect.Float64 {
		it.numbers = operator.TypeOf(elem.Kind())
	}
	body(it)
	return k.With(it.Finish())
}

// field returns a scalar of the element of the first or the second input.
func (it *item) field(input int, f kir.Field) *kir.Instr {
	m, index, size := it.kernel.Args[input], it.Query(kir.ID, 0), f.Type.Size()
	for d := 1; d < it.kernel.Dims; d++ {
		pitch := it.Load(kir.I64, it.kernel.Args[pitchesArg], it.Int(int64(2*input+d-1)))
		index = it.Op(kir.Add, index, it.Op(kir.Mul, it.Query(kir.ID, d), pitch))
	}
	return it.Load(f.Type, m, it.OpInt(kir.Add, it.OpInt(kir.Mul, index, int64(m.Size/size)), int64(f.Offset/size)))
}

func (it *item) number(input int) *kir.Instr { return it.field(input, kir.Field{Type: it.numbers}) }

// position returns the number of elements before the item's.
func (it *item) position() *kir.Instr {
	n := it.Int(0)
	for d := it.kernel.Dims - 1; d >= 0; d-- {
		n = it.Op(kir.Add, it.Op(kir.Mul, n, it.Query(kir.Size, d)), it.Query(kir.ID, d))
	}
	return n
}

// extra returns the i-th of the values that start at a word of the extra operands.
func (it *item) extra(t kir.Type, word, i int) *kir.Instr {
	return it.Load(t, it.kernel.Args[extraArg], it.Int(int64(8*word/t.Size()+i)))
}

func (it *item) combine(operands ...*kir.Instr) {
	it.Emit(kir.Instr{Op: kir.Combine, Mem: it.reducer, Args: operands})
}
