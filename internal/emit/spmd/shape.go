package spmd

import (
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// A Shape says how a value differs between the lanes of a gang. Unless it is Varying,
// lane i holds the first lane's value plus i times Stride, with wrapping.
type Shape struct {
	Stride  int64
	Varying bool
	wraps   bool // it may do so within a gang
}

// Uniform reports whether all lanes hold the same value.
func (s Shape) Uniform() bool { return !s.Varying && s.Stride == 0 }

var varying = Shape{Varying: true}

// join returns the shape of what may be either of two values.
func join(a, b Shape) Shape {
	if a.Varying || b.Varying || a.Stride != b.Stride {
		return varying
	}
	return Shape{Stride: a.Stride, wraps: a.wraps || b.wraps}
}

// Shapes is what is known of the lanes of a function's gangs.
type Shapes struct {
	shapes    []Shape
	divergent []bool
	steers    []bool
}

// Shape returns that of a value or a variable.
func (s *Shapes) Shape(in *kir.Instr) Shape { return s.shapes[in.ID] }

// Divergent reports whether an instruction needs to know which lanes are active. A
// construct does if its lanes can part ways; a Break if only some lanes may leave; and a
// Set if it must spare the inactive ones.
func (s *Shapes) Divergent(in *kir.Instr) bool { return s.divergent[in.ID] }

// Steers reports whether a Select decides what a later round of a loop loads. One item
// by itself then does better to guess the choice than to wait for it.
func (s *Shapes) Steers(in *kir.Instr) bool { return s.steers[in.ID] }

func findSteering(f *kir.Func) []bool {
	indices, steers := make(map[*kir.Instr]bool), make([]bool, f.IDs)
	for in := range kir.Walk(f.Body) {
		if in.Op == kir.Load {
			markOperands(in.Args[0], indices)
		}
	}
	for in := range kir.Walk(f.Body) {
		if in.Op == kir.Set && indices[in.Args[0]] && in.Depth > in.Args[0].Depth && in.Args[1].Op == kir.Select {
			steers[in.Args[1].ID] = true
		}
	}
	return steers
}

// An analysis is the state of finding the shapes in a gang. They start as uniform, and
// grow until nothing changes.
type analysis struct {
	Shapes
	assumed  map[*kir.Instr]piece
	start    []int32 // of each instruction, in the order of a walk
	middle   []int32 // the end of its Body
	end      []int32
	lastRead []int32 // of each variable
	open     []*kir.Instr
	changed  bool
}

func newAnalysis(f *kir.Func) *analysis {
	a := &analysis{Shapes: Shapes{make([]Shape, f.IDs), make([]bool, f.IDs), findSteering(f)}}
	numbers := make([]int32, 4*f.IDs)
	a.start, a.middle, a.end, a.lastRead = numbers[:f.IDs], numbers[f.IDs:2*f.IDs], numbers[2*f.IDs:3*f.IDs], numbers[3*f.IDs:]
	a.number(f.Body, 0)
	return a
}

// Analyze returns the shapes in planned code.
func Analyze(f *kir.Func) *Shapes {
	a := newAnalysis(f)
	for in := range kir.Walk(f.Body) {
		if width, _ := Gang(in); in.Op == kir.Lanes && width > 1 {
			a.gang(in)
		}
	}
	return &a.Shapes
}

func (a *analysis) number(list []*kir.Instr, n int32) int32 {
	for _, in := range list {
		n++
		if a.start[in.ID] = n; in.Op == kir.Get {
			a.lastRead[in.Args[0].ID] = n
		}
		a.middle[in.ID] = a.number(in.Body, n)
		n = a.number(in.Else, a.middle[in.ID])
		a.end[in.ID] = n
	}
	return n
}

func (a *analysis) gang(lanes *kir.Instr) {
	a.shapes[lanes.ID] = Shape{Stride: 1}
	for first := true; first || a.changed; first = false {
		a.changed = false
		a.list(lanes.Body, first)
	}
}

func (a *analysis) list(list []*kir.Instr, first bool) {
	for _, in := range list {
		switch {
		case in.Op == kir.Var && first:
			a.shapes[in.ID] = a.Shape(in.Args[0])
		case in.Op == kir.Var:
			a.widen(in, a.Shape(in.Args[0]))
		case in.Op == kir.Set:
			a.set(in)
		case in.Op == kir.Break:
			a.leave(in)
		case in.Op == kir.Serial:
		case in.Op.Nests():
			a.diverge(in, slices.ContainsFunc(in.Args, func(arg *kir.Instr) bool { return !a.Shape(arg).Uniform() }))
			if in.Op == kir.For {
				a.shapes[in.ID] = a.Shape(in.Args[0])
				a.shapes[in.ID].wraps = true // its range holds only for the lanes that are still active
			}
			a.open = append(a.open, in)
			a.list(in.Body, first)
			a.list(in.Else, first)
			a.open = a.open[:len(a.open)-1]
		case in.Type != kir.Void:
			a.shapes[in.ID] = a.value(in)
		}
	}
}

func (a *analysis) widen(v *kir.Instr, s Shape) {
	if s = join(a.Shape(v), s); s != a.Shape(v) {
		a.shapes[v.ID], a.changed = s, true
	}
}

func (a *analysis) diverge(in *kir.Instr, does bool) {
	if does && !a.divergent[in.ID] {
		a.divergent[in.ID], a.changed = true, true
	}
}

// leave makes a Break divergent if other lanes may be waiting somewhere that it passes.
func (a *analysis) leave(in *kir.Instr) {
	between := a.open[slices.Index(a.open, in.Args[0])+1:]
	if slices.ContainsFunc(between, a.Divergent) {
		a.diverge(in, true)
		a.diverge(in.Args[0], true)
	}
}

// set makes a variable varying if a lane that misses the Set can read it afterwards.
func (a *analysis) set(in *kir.Instr) {
	v, again := in.Args[0], int32(-1)
	for _, construct := range a.open {
		id := construct.ID
		if a.start[id] < a.start[v.ID] {
			continue
		}
		rejoin := a.end[id]
		if again >= 0 {
			rejoin = again
		} else if a.start[in.ID] <= a.middle[id] {
			rejoin = a.middle[id]
		}
		if a.diverge(in, a.divergent[id] && a.lastRead[v.ID] > rejoin); again < 0 && construct.Op.Repeats() {
			again = a.start[id]
		}
	}
	if a.widen(v, a.Shape(in.Args[1])); a.Divergent(in) {
		a.widen(v, varying)
	}
}

func (a *analysis) value(in *kir.Instr) Shape {
	if p, ok := a.assumed[in]; ok {
		return Shape{Stride: p.stride}
	}
	var strides [3]int64
	wraps, uniform := false, true
	for i, arg := range in.Args {
		s := a.Shape(arg)
		if s.Varying || s.Stride != 0 && i >= len(strides) {
			return varying
		} else if s.Stride != 0 {
			strides[i], wraps, uniform = s.Stride, wraps || s.wraps, false
		}
	}
	switch {
	case in.Op == kir.Lane:
		return Shape{Stride: 1}
	case in.Op.Atomic(), in.Op == kir.Load && in.Mem.Space == kir.Private && a.assumed != nil:
		return varying
	case uniform:
		return Shape{}
	case in.Op == kir.Get:
		return Shape{Stride: strides[0], wraps: true}
	}
	stride, linear := strideOf(in, strides)
	if !linear || widens(in) && wraps {
		return varying
	}
	return Shape{Stride: stride, wraps: wraps || !steady(in)}
}

// widens reports whether in converts an integer to a larger one.
func widens(in *kir.Instr) bool {
	return in.Op == kir.Convert && in.Type.IsInt() && in.Args[0].Type.IsInt() && in.Type.Size() > in.Args[0].Type.Size()
}

// strideOf returns that of a linear function, given those of its operands. If it widens,
// the operand must not wrap around.
func strideOf(in *kir.Instr, of [3]int64) (stride int64, linear bool) {
	if !in.Type.IsInt() {
		return 0, false
	}
	switch constant := len(in.Args) == 2 && in.Args[1].Op == kir.Const; {
	case in.Op == kir.Add:
		stride = of[0] + of[1]
	case in.Op == kir.Sub:
		stride = of[0] - of[1]
	case in.Op == kir.Neg, in.Op == kir.Not:
		stride = -of[0]
	case in.Op == kir.Mul && constant:
		stride = of[0] * int64(in.Args[1].Aux)
	case in.Op == kir.Shl && constant:
		stride = of[0] << in.Args[1].Aux
	case in.Op == kir.Convert:
		stride = of[0]
	case in.Op == kir.Select && of[0] == 0 && of[1] == of[2]:
		stride = of[1]
	default:
		return 0, false
	}
	// One that does not fit the type would not survive being widened again.
	return stride, stride == int64(in.Type.Signed().Wrap(uint64(stride))) && -1<<31 <= stride && stride < 1<<31
}
