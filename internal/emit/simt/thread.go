package simt

import (
	"math"
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// A Point is an index in each dimension.
type Point [3]*kir.Instr

// The parameters of lowered code are the hardware's registers, three of each.
const (
	ThreadIndex = 3 * iota // within its work-group
	GroupSize
	GroupIndex // within its grid
)

// maxGroup is the most threads in a work-group.
const maxGroup = 1024

// A Thread builds the code that every thread of a launch runs.
type Thread struct {
	*kir.Builder
	Kernel *kir.Kernel

	Group     Point      // the index of the thread's work-group
	Me, Peers *kir.Instr // the thread's place in the group, and the number of those
	// Size is that of the launch's range. A function that walks another range changes it.
	Size Point
	// Reduce builds a Combine, or the Dim of an array, with new operands.
	Reduce func(in *kir.Instr, args []*kir.Instr) *kir.Instr

	program      *Program
	args         []*kir.Memory
	local, width Point // the thread's index within its work-group, and the size of that
	claim, trap  *kir.Memory
	failure      failure
	readsShared  bool
}

// Pointer returns an argument that is a bare address, as a stream is.
func Pointer(name string) *kir.Memory {
	return &kir.Memory{Name: name, Space: kir.Stream, Size: 1, Align: 1}
}

// Words returns an argument that is some int64, passed by value.
func Words(name string, n int) *kir.Memory {
	return &kir.Memory{Name: name, Space: kir.Value, Size: 8 * n, Align: 8}
}

// Lower returns what one thread does for a kernel from [Prepare], and describes that in p. The code
// has no ID, Size, Item, Phase, Combine, Print or check. Its arguments are the kernel's, without the
// reducers; those that walk adds; the range's size; and those that [driver.PTX] describes.
//
// If walk is nil, the launch has threads for the whole range. Otherwise walk builds the code.
func Lower(k *kir.Kernel, walk func(*Thread), p *Program) *kir.Kernel {
	t := &Thread{
		Builder: kir.NewBuilder(k.Name, k.Group), Kernel: k, program: p, readsShared: ReadsShared(k.Body),
		args:  slices.DeleteFunc(slices.Clone(k.Args), func(m *kir.Memory) bool { return m.Space.Reduces() }),
		claim: Pointer("claim"), trap: Pointer("trap"),
	}
	tail := []*kir.Memory{Words("size0", 1), Words("size1", 1), Words("size2", 1), t.claim, t.trap, Words("origin", 3)}
	t.locate(tail[len(tail)-1])
	for d := range t.Size {
		t.Size[d] = t.Natural(tail[d], 0)
	}
	if p.Each = 1; walk == nil {
		walk = (*Thread).cover
	}
	walk(t)
	lowered := k.With(t.Finish())
	lowered.Args = slices.Concat(t.args, tail)
	return lowered
}

// locate finds where the thread is.
func (t *Thread) locate(origin *kir.Memory) {
	registers := func(lo, hi int64) (p Point) {
		for d := range p {
			p[d] = t.Convert(kir.I64, t.Param(kir.U32, kir.Interval{Lo: lo, Hi: hi}))
		}
		return p
	}
	t.local, t.width, t.Group = registers(0, maxGroup-1), registers(1, maxGroup), registers(0, math.MaxInt32)
	t.Me, t.Peers = t.Int(0), t.Int(1)
	for d, n := range t.Kernel.Group {
		if n > 0 {
			t.width[d], t.local[d].Range.Hi = t.Int(int64(n)), int64(n-1)
		}
		t.Group[d] = t.Op(kir.Add, t.Group[d], t.Natural(origin, d))
		t.Me = t.Op(kir.Add, t.Me, t.Op(kir.Mul, t.local[d], t.Peers))
		t.Peers = t.Op(kir.Mul, t.Peers, t.width[d])
	}
}

// Takes adds arguments after the kernel's own.
func (t *Thread) Takes(args ...*kir.Memory) { t.args = append(t.args, args...) }

// Natural returns a word of an argument, which is not negative.
func (t *Thread) Natural(m *kir.Memory, word int) *kir.Instr {
	return t.Within(kir.Interval{Hi: math.MaxInt64}, func() *kir.Instr { return t.Load(kir.I64, m, t.Int(int64(word))) })
}

// Barrier waits for the work-group.
func (t *Thread) Barrier() { t.vote(t.Const(kir.Bool, 0)) }

// vote waits for the work-group, and returns whether a condition holds for any of its threads.
func (t *Thread) vote(condition *kir.Instr) *kir.Instr {
	return t.Emit(kir.Instr{Op: kir.Barrier, Type: kir.Bool, Args: []*kir.Instr{condition}})
}

// Stride builds a loop from lo up to hi, in steps.
func (t *Thread) Stride(lo, hi, step *kir.Instr, body func(i *kir.Instr)) {
	next := t.Var(lo)
	t.Loop(func(loop *kir.Instr) {
		i := t.Get(next)
		t.BreakIf(t.Op(kir.Le, hi, i), loop)
		body(i)
		t.Set(next, t.Op(kir.Add, i, step))
	})
}

// cover gives the thread its items, of a range that may have been rounded up.
func (t *Thread) cover() {
	if t.Kernel.Grouped() || t.Kernel.Dims == 0 {
		t.Guard(func() { t.Run(t.Group) })
		return
	}
	each := t.Int(1)
	if t.program.Each = t.Abreast(); t.program.Each > 1 {
		chosen := Words("each", 1)
		t.Takes(chosen)
		each = t.Natural(chosen, 0)
	}
	at, inside := Point{t.Int(0), t.Int(0), t.Int(0)}, t.Const(kir.Bool, 1)
	for d := range t.Kernel.Dims {
		first := t.Op(kir.Mul, t.Group[d], t.width[d])
		if d == 0 {
			first = t.Op(kir.Mul, first, each)
		}
		at[d] = t.Within(kir.Interval{Hi: math.MaxInt64 - 1}, func() *kir.Instr { return t.Op(kir.Add, first, t.local[d]) })
		inside = t.Op(kir.And, inside, t.Op(kir.Lt, at[d], t.Size[d]))
	}
	t.Guard(func() { t.If(inside, func() { t.row(at, each) }, nil) })
}

// row runs the thread's items, which lie a work-group's width apart.
func (t *Thread) row(first Point, each *kir.Instr) {
	points := []Point{first}
	for len(points) < t.program.Each {
		next := points[len(points)-1]
		next[0] = t.Op(kir.Add, next[0], t.width[0])
		points = append(points, next)
	}
	if len(points) == 1 {
		t.Run(first)
		return
	}
	end := t.Op(kir.Min, t.Op(kir.Add, first[0], t.Op(kir.Mul, each, t.width[0])), t.Size[0])
	t.If(t.Op(kir.Lt, points[len(points)-1][0], end), func() { t.Run(points...) }, func() {
		t.Stride(first[0], end, t.width[0], func(x *kir.Instr) { t.Run(Point{x, first[1], first[2]}) })
	})
}
