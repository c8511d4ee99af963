package threads

import (
	"slices"

	"github.com/sluice/sluice/internal/emit/simt"
	"github.com/sluice/sluice/internal/kir"
)

// The words of package reduction's plan. It ends with an offset, a length and a number of copies for
// each reducer.
const (
	planSpace = 3
	planStep  = 6
	planEach  = 9
	planExtra = 10
	planKeep  = 11
	planDepth = 12
	planCells = 13
)

// A sink is a reducer while a thread walks.
type sink interface {
	reduce(in *kir.Instr, args []*kir.Instr) *kir.Instr
	carry() // ends a run
	close()
}

// A walker builds the code for one thread's share of a range.
type walker struct {
	*simt.Thread
	plan *kir.Memory
	at   simt.Point // variables
}

// Walk builds a kernel's walk. That takes a plan with room for some reducers, and the scratch.
func Walk(t *simt.Thread, room int, reducers []Reducer) {
	w, partials := &walker{Thread: t, plan: simt.Words("plan", planCells+3*room)}, simt.Pointer("partials")
	t.Takes(w.plan, partials)
	sinks := make([]sink, len(reducers))
	for i, r := range reducers {
		c, word := combiner{t, r}, planCells+3*i
		length := w.word(word + 1)
		count := t.Op(kir.Mul, length, w.word(word+2))
		cells := c.scratch(partials, w.word(word), count)
		if r.Space == kir.VarReducer {
			sinks[i] = &single{c, cells, t.OpInt(kir.Ne, w.word(planKeep), 0), c.Vars(c.empty()), c.Vars(c.empty())}
		} else {
			sinks[i] = openSeveral(c, cells, length, count)
		}
	}
	t.Reduce = func(in *kir.Instr, args []*kir.Instr) *kir.Instr {
		return sinks[slices.IndexFunc(reducers, func(r Reducer) bool { return r.Memory == in.Mem })].reduce(in, args)
	}
	carry := func() {
		for _, s := range sinks {
			s.carry()
		}
	}
	if t.Kernel.Dims == 1 && !t.Kernel.Grouped() {
		t.Guard(func() { w.row(carry) })
	} else {
		t.Guard(func() { w.box(carry) })
	}
	for _, s := range sinks {
		s.close()
	}
}

func (w *walker) word(i int) *kir.Instr { return w.Natural(w.plan, i) }

// row walks a range of one dimension. The work-groups take turns at its tiles, in which each thread has
// as many items as the plan's depth.
func (w *walker) row(carry func()) {
	depth, threads := w.word(planDepth), w.Size[0]
	w.Size = simt.Point{w.word(planSpace), w.Int(1), w.Int(1)}
	reach := w.OpInt(kir.Mul, threads, run)
	w.Stride(w.First(depth), w.Size[0], reach, func(first *kir.Instr) {
		w.Stride(first, w.Op(kir.Min, w.Op(kir.Add, first, reach), w.Size[0]), w.Op(kir.Mul, threads, depth), func(x *kir.Instr) {
			w.Row(simt.Point{x, w.Int(0), w.Int(0)}, depth, w.Abreast())
		})
		carry()
	})
}

// box walks any other, or its work-groups, one index after another.
func (w *walker) box(carry func()) {
	count := w.start()
	w.Stride(w.Int(0), count, w.Int(run), func(done *kir.Instr) {
		w.visit(w.OpInt(kir.Min, w.Op(kir.Sub, count, done), run))
		carry()
	})
}

// start finds the first index, and returns how many there are to visit.
func (w *walker) start() (count *kir.Instr) {
	id := w.Group[0]
	if !w.Kernel.Grouped() {
		id = w.Op(kir.Add, w.Op(kir.Mul, id, w.Peers), w.Me)
	}
	rest := id
	for d := range w.at {
		w.Size[d] = w.word(planSpace + d)
		if d >= w.Kernel.Dims-1 {
			w.at[d], rest = w.Var(rest), w.Int(0)
			continue
		}
		w.at[d], rest = w.Var(w.Op(kir.Rem, rest, w.Size[d])), w.Op(kir.Div, rest, w.Size[d])
	}
	return w.Op(kir.Add, w.word(planEach), w.Op(kir.Select, w.Op(kir.Lt, id, w.word(planExtra)), w.Int(1), w.Int(0)))
}

// next returns the current index, and moves on from it.
func (w *walker) next() (p simt.Point) {
	carry := w.Int(0)
	for d, v := range w.at {
		if p[d] = w.Get(v); d >= w.Kernel.Dims {
			continue
		}
		to := w.Op(kir.Add, w.Op(kir.Add, p[d], w.word(planStep+d)), carry)
		if d < w.Kernel.Dims-1 {
			wraps := w.Op(kir.Le, w.Size[d], to)
			to, carry = w.Op(kir.Select, wraps, w.Op(kir.Sub, to, w.Size[d]), to), w.Op(kir.Select, wraps, w.Int(1), w.Int(0))
		}
		w.Set(v, to)
	}
	return p
}

// visit runs the next n indices.
func (w *walker) visit(n *kir.Instr) {
	n = w.Convert(kir.U32, n)
	if abreast := min(w.Abreast(), simt.MinAbreast); abreast > 1 {
		w.For(w.Const(kir.U32, 0), w.OpInt(kir.Div, n, int64(abreast)), func(*kir.Instr) {
			points := make([]simt.Point, abreast)
			for i := range points {
				points[i] = w.next()
			}
			w.Run(points...)
		})
		n = w.OpInt(kir.Rem, n, int64(abreast))
	}
	w.For(w.Const(kir.U32, 0), n, func(*kir.Instr) {
		if w.Run(w.next()); w.Kernel.Grouped() {
			w.Barrier() // the next group uses the same local memory
		}
	})
}
