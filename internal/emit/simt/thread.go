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

// maxEach is the most items of a thread, when the launch has threads for the whole range.
const maxEach = 8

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
}

// Pointer returns an argument that is a bare address, as a stream is.
func Pointer(name string) *kir.Memory {
	return &kir.Memory{Name: name, Space: kir.Stream, Size: 1, Align: 1}
}

// Words returns an argument that is some int64, passed by value.
func Words(name string, n int) *kir.Memory {
	return &kir.Memory{Name: name, Space: kir.Value, Size: 8 * n, Align: 8}
}

// Lower returns what one thread does for a kernel, and describes that in p. Omit is as for [Prepare]. The code
// has no ID, Size, Item, Phase, Combine, Print or check. Its arguments are the kernel's, without the
// reducers; those that walk adds; the range's size; and those that [driver.PTX] describes.
//
// If walk is nil, the launch has threads for the whole range. Otherwise walk builds the code.
func Lower(k *kir.Kernel, omit func(check *kir.Instr) bool, walk func(*Thread), p *Program) *kir.Kernel {
	k = optimise(k, omit)
	t := &Thread{
		Builder: kir.NewBuilder(k.Name, k.Group), Kernel: k, program: p,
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
	lowered := k.With(cheapen(kir.Simplify(t.Finish(), k.Group)))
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
	if t.program.Each = min(t.Abreast(), maxEach); t.program.Each > 1 {
		chosen := Words("each", 1)
		t.Takes(chosen)
		each = t.Natural(chosen, 0)
	}
	at, inside := Point{t.Int(0), t.Int(0), t.Int(0)}, t.Const(kir.Bool, 1)
	for d := range t.Kernel.Dims {
		at[d] = t.Within(kir.Interval{Hi: math.MaxInt64 - 1}, func() *kir.Instr {
			if d == 0 {
				return t.First(each)
			}
			return t.Op(kir.Add, t.Op(kir.Mul, t.Group[d], t.width[d]), t.local[d])
		})
		inside = t.Op(kir.And, inside, t.Op(kir.Lt, at[d], t.Size[d]))
	}
	t.Guard(func() { t.If(inside, func() { t.Row(at, each, t.program.Each) }, nil) })
}

// First returns the thread's first item of a row, if each thread has so many. A warp's items are consecutive,
// and its lanes take them in turn. So unless each is 1, a work-group's width must be whole warps.
func (t *Thread) First(each *kir.Instr) *kir.Instr {
	lane := t.OpInt(kir.And, t.local[0], Warp-1)
	warp := t.Op(kir.Add, t.Op(kir.Mul, t.Group[0], t.width[0]), t.Op(kir.Sub, t.local[0], lane))
	return t.Op(kir.Add, t.Op(kir.Mul, warp, each), lane)
}

// Row runs each of the thread's items from the first on, as far as the range goes, and some abreast where it can.
func (t *Thread) Row(first Point, each *kir.Instr, abreast int) {
	if each.Is(1) {
		t.Run(first)
		return
	}
	at := func(x *kir.Instr, i int) Point {
		return Point{t.Within(kir.Interval{Hi: math.MaxInt64 - 1}, func() *kir.Instr { return t.OpInt(kir.Add, x, int64(i*Warp)) }), first[1], first[2]}
	}
	next, end := t.Var(first[0]), t.Op(kir.Min, t.Op(kir.Add, first[0], t.OpInt(kir.Mul, each, Warp)), t.Size[0])
	for _, n := range slices.Compact([]int{abreast, 1}) {
		t.Loop(func(loop *kir.Instr) {
			x, points := t.Within(kir.Interval{Hi: math.MaxInt64 - 1}, func() *kir.Instr { return t.Get(next) }), make([]Point, n)
			for i := range points {
				points[i] = at(x, i)
			}
			t.BreakIf(t.Op(kir.Le, end, points[n-1][0]), loop)
			t.Run(points...)
			t.Set(next, t.OpInt(kir.Add, x, int64(n*Warp)))
		})
	}
}
