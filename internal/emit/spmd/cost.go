package spmd

import (
	"slices"

	"github.com/sluice/sluice/internal/emit/cpu"
	"github.com/sluice/sluice/internal/kir"
)

// A Method is how a gang does an instruction.
type Method uint8

// The methods, from the cheapest.
const (
	Once     Method = iota // for all lanes, whose values are uniform or evenly stepped
	InVector               // with vector instructions
	Strided                // by loading all the memory that the lanes span, and shuffling it
	Gather                 // by loading from each lane's address, in one instruction
	ByLane                 // for one lane after another
)

// maxSpan is the most elements from one lane's element to the next for which it pays to load all between.
const maxSpan = 4

// Method returns that for an instruction that has no Body.
func (s *Shapes) Method(in *kir.Instr) Method {
	stepped := !slices.ContainsFunc(in.Args, func(arg *kir.Instr) bool { return s.Shape(arg).Varying })
	switch {
	case in.Op.Atomic():
		return ByLane
	case in.Op == kir.Load || in.Op == kir.Store:
		return s.access(in)
	case in.Op == kir.Set:
		stepped = !s.Shape(in.Args[0]).Varying
	case in.Op.Checks():
		stepped = !slices.ContainsFunc(in.Tested(), func(arg *kir.Instr) bool { return s.Shape(arg).Varying })
	case in.Type != kir.Void:
		stepped = !s.Shape(in).Varying
	}
	switch {
	case stepped:
		return Once
	case in.Op == kir.Call && in.Func.Outline, in.Op == kir.MulHigh && in.Type.Size() == 8:
		return ByLane
	}
	return InVector
}

func (s *Shapes) access(in *kir.Instr) Method {
	index, size := s.Shape(in.Args[0]), int64(in.Accessed().Size())
	span := max(index.Stride, -index.Stride)
	switch {
	case index.Uniform() && (in.Op == kir.Load && !s.Shape(in).Varying || in.Op == kir.Store && s.Shape(in.Args[1]).Uniform()):
		return Once
	case !index.Varying && index.Stride == 1, index.Uniform() && in.Mem.Space == kir.Private:
		return InVector
	case in.Op == kir.Store:
		return ByLane
	case !index.Varying && span <= maxSpan:
		return Strided
	case size >= 4:
		return Gather
	}
	return ByLane
}

// A Choice is the width that a Lanes has been given, and why.
type Choice struct {
	Lanes   *kir.Instr
	Width   int
	Reason  string // for a width of 1
	*Shapes        // that it would have in vectors
	row     *row
}

// Settled reports whether an instruction is a check, or a value, that is worked out once for a segment.
func (c Choice) Settled(in *kir.Instr) bool {
	_, ok := c.row.pieces[in]
	return ok
}

// maxPrivate is the most bytes in the private memory of a gang.
const maxPrivate = 256 << 10

// The costs are those of so many lanes. Wider vectors cost about as much for each lane.
const costedLanes = 8

// choose picks the width for a row, given the lanes in a vector.
func (a *analysis) choose(r *row, vectorLanes int) Choice {
	lanes := r.lanes
	a.assumed = r.pieces
	a.gang(lanes)
	c := Choice{Lanes: lanes, Width: 1, Shapes: &a.Shapes, row: r}
	private := 0
	for _, m := range (&kir.Func{Body: lanes.Body}).Memories() {
		if m.Space == kir.Private {
			private += m.Size
		}
	}
	items, filled := rounds(lanes), 1.0
	if 0 < items {
		filled = min(float64(items)/float64(vectorLanes), 1)
	}
	switch scalar, vector := a.cost(r, lanes.Body, false); {
	case lanes.Aux == cpu.InOrder:
		c.Reason = "an item gives several floats to an Array, whose order must be kept"
	case kir.Contains(lanes.Body, a.waits):
		c.Reason = "its items may wait for each other in a loop of atomic operations"
	case private*vectorLanes > maxPrivate:
		c.Reason = "its arrays are too large to keep for several items"
	case vector >= scalar*costedLanes*filled:
		c.Reason = "vectors would be slower"
	default:
		c.Width = a.inFlight(lanes, 2*vectorLanes) * vectorLanes
		if a.wasteful(lanes.Body, lanes, false) {
			c.Width = min(c.Width, 16)
		} else if kir.Holds(lanes.Body, kir.Serial) {
			c.Width = min(c.Width, 32)
		}
		for c.Width > vectorLanes && (private*c.Width > maxPrivate || items >= 0 && items%int64(c.Width) != 0) {
			c.Width /= 2
		}
	}
	return c
}

// waits reports whether a loop could be a spin lock. A lane that had won the lock would
// wait at the loop's exit for those that still want it.
func (a *analysis) waits(loop *kir.Instr) bool {
	return loop.Op.Repeats() && a.Divergent(loop) && kir.Contains(loop.Body, func(in *kir.Instr) bool { return in.Op.Atomic() })
}

// vectors returns how many a value of some type takes.
func vectors(t kir.Type) float64 { return max(float64(t.Size())/4, 1) }

// cost estimates the cycles that some code takes for one item, and for one vector of them.
// In doubt it favours the item: scalar code is never much worse than plain Go.
func (a *analysis) cost(r *row, list []*kir.Instr, masked bool) (scalar, vector float64) {
	const unknownRounds, divergence = 16, 2.5
	for _, in := range list {
		if p, ok := r.pieces[in]; ok && p.stride == 0 {
			continue
		}
		s, v := a.costOf(in, r.lanes)
		if in.Op.Nests() {
			divergent := in.Op == kir.If && a.Divergent(in)
			bodyS, bodyV := a.cost(r, in.Body, masked && !in.Op.Repeats() || divergent)
			elseS, elseV := a.cost(r, in.Else, masked || divergent)
			s, v = 0.5+bodyS+elseS, 0.5+bodyV+elseV
			switch {
			case in.Op == kir.Serial:
				v = costedLanes * (s + 0.5)
			case divergent && len(in.Body)+len(in.Else) > 1: // an item takes one side, and may guess wrong
				s, v = s*0.6+1, v+1.5
			case in.Op.Repeats() && (masked || a.Divergent(in)): // an item waits for each round, and misses the exit
				s, v = (s+2)*unknownRounds, (v+1)*unknownRounds*divergence
			case in.Op.Repeats():
				s, v = s*unknownRounds, v*unknownRounds
			}
		}
		scalar, vector = scalar+s, vector+v
	}
	return scalar, vector
}

// costOf is cost for an instruction that has no Body.
func (a *analysis) costOf(in, lanes *kir.Instr) (scalar, vector float64) {
	t := max(in.Type, in.Accessed())
	if in.Op.Compares() || in.Op.Checks() || in.Op == kir.Set {
		t = in.Args[0].Type
	}
	scalar, factor := 0.35, vectors(t)
	switch {
	case in.Op == kir.Var, in.Op == kir.Get, in.Op == kir.Set && !a.Divergent(in), in.Op == kir.Convert && t.IsInt() && in.Args[0].Type.IsInt():
		scalar = 0.1
	case in.Op == kir.Call:
		scalar = 0.5 * callSize
	case in.Op.Atomic():
		scalar = 8
	case (in.Op == kir.Div || in.Op == kir.Rem) && t.IsInt() && in.Args[1].Op == kir.Const:
		if scalar, factor = 1.5, 2; t.Size() == 8 && !in.Args[0].Fits(kir.I32) {
			factor = 1.5 * costedLanes
		}
	case in.Op == kir.Div, in.Op == kir.Rem, in.Op == kir.Sqrt:
		if scalar, factor = 4, 2*factor; t.IsInt() {
			factor *= 2
		}
	case in.Op == kir.Mul && t.IsInt() && t.Size() == 8:
		scalar, factor = 0.7, 7
	case t.IsFloat(), in.Op == kir.Store:
		scalar = 0.5
	}
	switch method := a.Method(in); {
	case method == Once:
		return scalar, scalar
	case in.Op == kir.Select && a.Steers(in):
		return 5, factor
	case method >= Gather && in.Accessed() != kir.Void && in.Depth > lanes.Depth && a.farApart(in.Args[0], in.Accessed().Size()):
		return scalar, costedLanes * 4
	case method == Strided:
		return scalar, float64(max(a.Shape(in.Args[0]).Stride, 1)) * factor
	case method == Gather:
		return scalar, 6 + 3*factor
	case method == ByLane:
		return scalar, costedLanes * (scalar + 1)
	}
	return scalar, scalar * factor * 1.2
}

// farApart reports whether the lanes of an index may lie a multiple of a page apart, as the rows
// of a matrix often do. If each then walks along its row, they keep evicting each other's lines.
func (a *analysis) farApart(index *kir.Instr, size int) bool {
	if s := a.Shape(index); !s.Varying {
		return s.Stride != 0 && s.Stride*int64(size)%1024 == 0
	}
	switch index.Op {
	case kir.Mul:
		return !a.Shape(index.Args[0]).Varying && !a.Shape(index.Args[1]).Varying || index.Args[1].Op == kir.Const && a.farApart(index.Args[0], size)
	case kir.Add, kir.Sub, kir.Convert:
		return slices.ContainsFunc(index.Args, func(arg *kir.Instr) bool { return a.farApart(arg, size) })
	case kir.For, kir.Get, kir.Var:
		return a.farApart(index.Args[0], size)
	}
	return false
}

// inFlight returns the most vectors in a gang whose values would mostly stay in some registers.
// More of them hide more latency.
func (a *analysis) inFlight(lanes *kir.Instr, registers int) int {
	lastUse := make(map[*kir.Instr]int32)
	var loops []*kir.Instr
	for in := range kir.Walk(lanes.Body) {
		loops = slices.DeleteFunc(loops, func(loop *kir.Instr) bool { return a.end[loop.ID] < a.start[in.ID] })
		for _, arg := range in.Args {
			if a.Shape(arg).Varying {
				lastUse[arg] = max(lastUse[arg], a.start[in.ID])
				if i := slices.IndexFunc(loops, func(loop *kir.Instr) bool { return a.start[loop.ID] > a.start[arg.ID] }); i >= 0 && arg.Op == kir.Var {
					lastUse[arg] = a.end[loops[i].ID] + 1
				}
			}
		}
		if in.Op.Repeats() {
			loops = append(loops, in)
		}
	}
	first := a.start[lanes.ID]
	change := make([]float64, a.end[lanes.ID]-first+2)
	for value, last := range lastUse {
		change[a.start[value.ID]-first] += vectors(value.Type)
		change[last-first] -= vectors(value.Type)
	}
	var live, peak, widest float64
	for in := range kir.Walk(lanes.Body) {
		live += change[a.start[in.ID]-first]
		if peak = max(peak, live); a.Shape(in).Varying && in.Type.IsFloat() {
			widest = max(widest, vectors(in.Type))
		}
		if in.Op == kir.Call && a.Shape(in).Varying {
			peak = max(peak, live+2*vectors(in.Type))
		}
	}
	switch {
	case 4*peak <= float64(registers) && widest < 2:
		return 4
	case 4*peak <= float64(3*registers):
		return 2
	}
	return 1
}

// wasteful reports whether a wider gang would leave more lanes idle in a loop, or gain nothing in one.
func (a *analysis) wasteful(list []*kir.Instr, lanes *kir.Instr, masked bool) bool {
	return slices.ContainsFunc(list, func(in *kir.Instr) bool {
		masked := masked || in.Op.Nests() && a.Divergent(in)
		return in.Op.Repeats() && masked || in.Op == kir.Load && in.Depth > lanes.Depth && a.Method(in) >= Gather ||
			a.wasteful(in.Body, lanes, masked) || a.wasteful(in.Else, lanes, masked)
	})
}
