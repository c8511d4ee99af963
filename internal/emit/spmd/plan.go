package spmd

import (
	"github.com/sluice/sluice/internal/kir"
)

// A planner replaces each Lanes by a loop over the segments of its row. A segment runs as
// whole gangs and then partial ones. An item that starts no segment runs by itself.
type planner struct {
	*kir.Rewriter
	analysis *analysis
	options  Options
	choices  []Choice
}

func newPlanner(r *kir.Rewriter, f *kir.Func, options Options) *planner {
	p := &planner{Rewriter: r, analysis: newAnalysis(f), options: options}
	r.Visit = r.Inliner(func(in *kir.Instr) *kir.Instr {
		if in.Op != kir.Lanes {
			return r.Copy(in)
		}
		p.plan(in)
		return nil
	})
	return p
}

func (p *planner) plan(lanes *kir.Instr) {
	lo, hi := p.Value(lanes.Args[0]), p.Value(lanes.Args[1])
	if p.options.Narrow && rounds(lanes) < 0 {
		p.gangs(lanes, lo, hi, 1, nil)
		return
	}
	row := newRow(lanes)
	choice := p.analysis.choose(row, p.options.Lanes)
	p.choices = append(p.choices, choice)
	if !row.limited() {
		p.cover(row.measure(p.Rewriter, lo, p.Int(0)), p.Op(kir.Sub, hi, lo), choice.Width)
		return
	}
	// Each time in a row that no segment starts, twice as many items run by themselves.
	next, alone := p.Var(lo), p.Var(p.Int(1))
	p.Loop(func(label *kir.Instr) {
		start := p.Within(lanes.Range, func() *kir.Instr { return p.Get(next) })
		left := p.Op(kir.Sub, hi, start)
		s := row.measure(p.Rewriter, start, left)
		length := p.Convert(kir.I64, s.length)
		p.If(p.OpInt(kir.Ne, length, 0), func() {
			p.cover(s, length, choice.Width)
			p.Set(next, p.Op(kir.Add, start, length))
			p.Set(alone, p.Int(1))
		}, func() {
			n := p.Op(kir.Min, p.Get(alone), left)
			p.general(lanes, start, p.Op(kir.Add, start, n))
			p.Set(next, p.Op(kir.Add, start, n))
			p.Set(alone, p.Op(kir.Add, n, n))
		})
		p.BreakIf(p.Op(kir.Le, hi, p.Get(next)), label)
	})
}

// cover runs the items of a segment. If it is long, they first run up to a multiple of a vector's
// lanes. Where rows are aligned, the rest then do not straddle cache lines.
func (p *planner) cover(s *segment, length *kir.Instr, width int) {
	const long = 256
	end := p.Op(kir.Add, s.start, length)
	if width == 1 || !s.limited() || s.lanes.Range.Hi < long {
		p.span(s, s.start, length, width)
		return
	}
	next := p.Var(s.start)
	p.Loop(func(label *kir.Instr) {
		start := p.Within(s.lanes.Range, func() *kir.Instr { return p.Get(next) })
		left, short := p.Op(kir.Sub, end, start), p.OpInt(kir.And, p.Op(kir.Neg, start), int64(p.options.Lanes-1))
		length := p.Op(kir.Select, p.Op(kir.And, p.OpInt(kir.Ne, short, 0), p.Op(kir.Le, p.Int(long), left)), short, left)
		p.span(s, start, length, width)
		p.Set(next, p.Op(kir.Add, start, length))
		p.BreakIf(p.Op(kir.Eq, length, left), label)
	})
}

// span runs some items of a segment, as whole gangs and then partial ones.
func (p *planner) span(s *segment, start, length *kir.Instr, width int) {
	middle, end := p.Op(kir.Add, start, p.OpInt(kir.And, length, -int64(width))), p.Op(kir.Add, start, length)
	if p.gangs(s.lanes, start, middle, uint64(width), s); middle != end {
		p.gangs(s.lanes, middle, end, uint64(p.options.Lanes)|partial, s)
	}
}

// gangs copies a Lanes for part of its row, which may be a segment.
func (p *planner) gangs(lanes, lo, hi *kir.Instr, aux uint64, s *segment) {
	p.version(lanes, lo, hi, aux, func(counter *kir.Instr) func(*kir.Instr) *kir.Instr {
		visit := p.Inliner(p.interleave(int(aux &^ partial)))
		if s != nil {
			return s.simplify(counter, visit)
		}
		return visit
	})
}

// general copies a Lanes as it is, in as little code as can be.
func (p *planner) general(lanes, lo, hi *kir.Instr) {
	p.version(lanes, lo, hi, 1|partial, func(*kir.Instr) func(*kir.Instr) *kir.Instr { return p.Copy })
}

func (p *planner) version(lanes, lo, hi *kir.Instr, aux uint64, visit func(counter *kir.Instr) func(*kir.Instr) *kir.Instr) {
	outer := p.Visit
	p.Lanes(lo, hi, aux, func(counter *kir.Instr) {
		counter.Range = counter.Range.Meet(lanes.Range)
		p.Bind(lanes, counter)
		p.Visit = visit(counter)
		p.List(lanes.Body)
	})
	p.Visit = outer
}

// interleave returns a [kir.Rewriter.Visit] that gives the lanes of a gang their private
// memories as one, in which each scalar is followed by the same one of the next lane.
func (p *planner) interleave(width int) func(*kir.Instr) *kir.Instr {
	wide := make(map[*kir.Memory]*kir.Memory)
	return func(in *kir.Instr) *kir.Instr {
		if width == 1 || in.Mem == nil || in.Mem.Space != kir.Private {
			return p.Copy(in)
		}
		if wide[in.Mem] == nil {
			wide[in.Mem] = &kir.Memory{Name: in.Mem.Name, Space: kir.Private, Size: in.Mem.Size * width, Align: in.Mem.Align}
		}
		args := p.Values(in.Args)
		if in.Op != kir.Zero {
			lane := p.Emit(kir.Instr{Op: kir.Lane, Type: kir.I64, Aux: uint64(width)})
			args[0] = p.Op(kir.Add, lane, p.OpInt(kir.Mul, args[0], int64(width)))
		}
		return p.Emit(kir.Instr{Op: in.Op, Type: in.Type, Args: args, Mem: wide[in.Mem]})
	}
}
