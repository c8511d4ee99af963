package threads

import (
	"github.com/sluice/sluice/internal/emit/simt"
	"github.com/sluice/sluice/internal/kir"
)

// each is how many neighbouring elements of a tile one thread has.
const each = 8

// A scanner builds one pass of a prefix scan. Each work-group, of at most Tree threads, has a block, which
// it takes a tile at a time. A pass takes the bytes of the input and of the output, the scratch for the
// blocks' totals, the elements in a block, and whether the scan is exclusive.
type scanner struct {
	combiner
	x, out, totals array
	n, block       *kir.Instr
	exclusive      *kir.Instr
}

func newScanner(t *simt.Thread, r Reducer) *scanner {
	x, out, totals, block, exclusive := bytes("x", kir.Read), bytes("out", kir.Write), simt.Pointer("totals"), simt.Words("block", 1), flag("exclusive")
	t.Takes(x, out, totals, block, exclusive)
	c, zero := combiner{t, r}, t.Int(0)
	return &scanner{
		combiner: c, x: c.values(x, zero), out: c.values(out, zero), totals: c.values(totals, zero),
		n: c.length(x), block: t.Natural(block, 0), exclusive: t.Load(kir.Bool, exclusive, zero),
	}
}

// ScanTotals builds the pass that totals each block.
func ScanTotals(t *simt.Thread, r Reducer) {
	s := newScanner(t, r)
	total := s.scanBlock(nil, s.empty())
	t.If(t.OpInt(kir.Eq, t.Me, 0), func() { s.store(s.totals, t.Group[0], total) }, nil)
}

// ScanCarries builds the pass in which one work-group scans the totals.
func ScanCarries(t *simt.Thread, r Reducer) {
	s := newScanner(t, r)
	s.exclusive = t.Const(kir.Bool, 0)
	s.scan(s.totals, s.totals, t.Int(0), t.Op(kir.Div, t.OpInt(kir.Sub, s.n, 1), s.block), s.empty())
}

// ScanBlocks builds the pass that scans each block after the total of those before it.
func ScanBlocks(t *simt.Thread, r Reducer) {
	s := newScanner(t, r)
	s.scanBlock(s.out, s.before(s.totals, t.Group[0], s.empty()))
}

// before returns the combination of a carry and the cell before the i-th, if there is one.
func (s *scanner) before(a array, i *kir.Instr, carry cell) cell {
	result := s.Vars(carry)
	s.If(s.OpInt(kir.Ne, i, 0), func() { s.add(result, s.load(a, s.OpInt(kir.Sub, i, 1))) }, nil)
	return s.GetAll(result)
}

func (s *scanner) scanBlock(out array, carry cell) cell {
	lo := s.Op(kir.Mul, s.Group[0], s.block)
	return s.scan(s.x, out, lo, s.Op(kir.Min, s.Op(kir.Add, lo, s.block), s.n), carry)
}

// scan takes the elements from lo up to hi, after a carry, and returns the new carry. If out is nil,
// that is all it does.
func (s *scanner) scan(x, out array, lo, hi *kir.Instr, initial cell) cell {
	carry, tree := s.Vars(initial), s.local(s.Tree)
	s.Stride(lo, hi, s.OpInt(kir.Mul, s.Peers, each), func(tile *kir.Instr) {
		first := s.Op(kir.Add, tile, s.OpInt(kir.Mul, s.Me, each))
		last := s.Op(kir.Min, s.OpInt(kir.Add, first, each), hi)
		mine := s.Vars(s.empty())
		s.For(first, last, func(i *kir.Instr) { s.add(mine, s.load(x, i)) })
		s.prefixes(tree, mine)
		before := s.before(tree, s.Me, s.GetAll(carry))
		s.add(carry, s.load(tree, s.OpInt(kir.Sub, s.Peers, 1)))
		if out != nil {
			s.SetAll(mine, s.empty())
			s.For(first, last, func(i *kir.Instr) {
				upTo := s.Vars(s.GetAll(mine))
				s.add(mine, s.load(x, i))
				s.If(s.exclusive, nil, func() { s.SetAll(upTo, s.GetAll(mine)) })
				s.store(out, i, s.merge(before, s.GetAll(upTo)))
			})
		}
		s.Barrier()
	})
	return s.GetAll(carry)
}

// prefixes leaves in each thread's cell of a tree the combination of its variables and those of the threads before it.
func (s *scanner) prefixes(tree array, mine cell) {
	s.store(tree, s.Me, s.GetAll(mine))
	s.Barrier()
	next := s.Var(s.Int(1))
	s.Loop(func(loop *kir.Instr) {
		reach := s.Get(next)
		s.BreakIf(s.Op(kir.Le, s.Peers, reach), loop)
		s.If(s.Op(kir.Le, reach, s.Me), func() { s.SetAll(mine, s.merge(s.load(tree, s.Op(kir.Sub, s.Me, reach)), s.GetAll(mine))) }, nil)
		s.Barrier()
		s.store(tree, s.Me, s.GetAll(mine))
		s.Barrier()
		s.Set(next, s.OpInt(kir.Mul, reach, 2))
	})
}
