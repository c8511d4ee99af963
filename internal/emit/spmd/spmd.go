// Package spmd plans vector code in which each item is a lane, as ISPC does. It knows no
// instruction set, only how many lanes of 32 bits a vector has.
//
// [Vectorize] gives each Lanes loop a width, which is the number of items that run side
// by side: a gang. It splits each row into segments within which comparisons with the
// item's index come out the same, so that most checks and border cases are settled once
// for a segment. [Analyze] then tells a back end which values are the same in all lanes,
// which step evenly from lane to lane, and where lanes part ways.
package spmd

import "github.com/sluice/sluice/internal/kir"

// The Aux of a planned Lanes is its width. Its rounds are a multiple of that, unless
// it also has this flag.
const partial = 1 << 8

// Gang returns the width of a planned Lanes, and whether its last gang may be partial.
func Gang(lanes *kir.Instr) (width int, isPartial bool) {
	return int(lanes.Aux &^ partial), lanes.Aux&partial != 0
}

// A Plan is code that is ready for a back end.
type Plan struct {
	*kir.Kernel
	*Shapes
	Options
	Choices []Choice
}

// Options describe the launches that a plan is for.
type Options struct {
	MaxSize int64 // of the range and of any argument
	Lanes   int   // in a vector: 8 or 16. A wider gang keeps several in flight.
	Narrow  bool  // rows are too short to fill a vector
	// Streams says that what the kernel writes is too large to be in the cache when it is next read.
	Streams bool
}

// Vectorize plans the code that package cpu has made.
func Vectorize(k *kir.Kernel, options Options) *Plan {
	rewriter := func(f *kir.Func) *kir.Rewriter {
		r := kir.NewRewriter(f, kir.NewBuilder(f.Name, k.Group))
		r.Hoist, r.MaxSize = true, options.MaxSize
		return r
	}
	f := &k.Func
	for changed := true; changed; {
		r := rewriter(f)
		changed = r.Promote(f)
		if changed = unroll(r, f) || changed || kir.Contains(f.Body, kir.IsCopy); changed {
			f = r.Run(f)
		}
	}
	options.Narrow = options.Narrow && !k.Grouped()
	p := newPlanner(rewriter(f), f, options)
	f = p.Run(f)
	shapes := Analyze(f)
	if r := rewriter(f); r.ReduceStrength(f, func(in *kir.Instr) bool { return shapes.Shape(in).Varying }) {
		f = r.Run(f)
		shapes = Analyze(f)
	}
	return &Plan{k.With(f), shapes, options, p.choices}
}

// The limits of a loop that is replaced by copies of its body.
const (
	maxUnrolledRounds = 16
	maxUnrolledSize   = 384
	callSize          = 32
)

// unroll makes r unroll the short loops of f, and reports whether there are any. That
// makes constants of indices, so that arrays become variables and offsets are known.
func unroll(r *kir.Rewriter, f *kir.Func) bool {
	short := func(in *kir.Instr) bool { return in.Op == kir.For && unrolledSize(in) <= maxUnrolledSize }
	next := r.Visit
	r.Visit = func(in *kir.Instr) *kir.Instr {
		if !short(in) {
			return next(in)
		}
		r.Block(func(label *kir.Instr) {
			r.Label(in, label)
			for i := range rounds(in) {
				r.Bind(in, r.OpInt(kir.Add, r.Value(in.Args[0]), i))
				r.List(in.Body)
			}
		})
		return nil
	}
	return kir.Contains(f.Body, short)
}

// rounds returns how often a For runs, or -1 if that is not a constant.
func rounds(loop *kir.Instr) int64 {
	lo, hi := loop.Args[0], loop.Args[1]
	first, offsetLo := lo.Offset()
	last, offsetHi := hi.Offset()
	switch {
	case lo.Op == kir.Const && hi.Op == kir.Const && hi.Aux-lo.Aux < 1<<31:
		return int64(hi.Aux - lo.Aux)
	case first == last && steady(lo) && steady(hi) && offsetHi-offsetLo >= 0:
		return offsetHi - offsetLo
	}
	return -1
}

// steady reports whether an integer is known not to have wrapped around.
func steady(in *kir.Instr) bool {
	return in.Range != kir.Whole(in.Type) && (in.Type.IsSigned() || in.Range.Lo >= 0)
}

func unrolledSize(in *kir.Instr) int64 {
	const huge = maxUnrolledSize + 1
	size := int64(1)
	for _, list := range [][]*kir.Instr{in.Body, in.Else} {
		for _, inner := range list {
			if size += unrolledSize(inner); size >= huge {
				return huge
			}
		}
	}
	switch {
	case in.Op == kir.Call:
		return callSize
	case in.Op == kir.For && 0 <= rounds(in) && rounds(in) <= maxUnrolledRounds:
		return size * rounds(in)
	case in.Op.Repeats():
		return huge
	}
	return size
}
