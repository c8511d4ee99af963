package threads

import (
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// A single is a reducer with one result. Each work-group leaves one cell in the scratch.
type single struct {
	combiner
	cells      array
	keep       *kir.Instr // its cell holds a value already
	run, total cell       // variables
}

func (s *single) reduce(_ *kir.Instr, args []*kir.Instr) *kir.Instr {
	s.add(s.run, s.of(args))
	return nil
}

func (s *single) carry() {
	s.add(s.total, s.GetAll(s.run))
	s.SetAll(s.run, s.empty())
}

func (s *single) close() {
	s.across(s.local(s.Tree), s.GetAll(s.total), func(total cell) {
		s.deliver(s.cells, s.Group[0], total, s.keep)
	})
}

// A several is a reducer with many results. A work-group shares one copy of them if atomic
// operations give the same bits in any order. Otherwise each thread has its own in the scratch.
type several struct {
	combiner
	cells, near   array
	length, first *kir.Instr // of the thread's copy
	nearLength    *kir.Instr // is the length if the copy is in near, and otherwise zero
	count         *kir.Instr // of the cells in all copies, after which any residues lie
}

func openSeveral(c combiner, cells array, length, count *kir.Instr) *several {
	s := &several{combiner: c, cells: cells, length: length, count: count}
	if c.Near == 0 {
		s.length = c.Op(kir.Mul, length, c.Peers) // until the threads have cleared all their copies together
	} else {
		s.near, s.nearLength = c.local(c.Near), c.Op(kir.Select, c.OpInt(kir.Le, length, int64(c.Near)), c.OpInt(kir.Min, length, int64(c.Near)), c.Int(0))
	}
	s.first = c.Op(kir.Mul, c.Group[0], s.length)
	c.Stride(c.Me, s.length, c.Peers, func(k *kir.Instr) {
		s.at(k, func(a array, i *kir.Instr) {
			if c.store(a, i, c.empty()); c.Compensated() {
				c.store(a, c.Op(kir.Add, i, count), c.empty())
			}
		})
	})
	if c.Barrier(); c.Near == 0 {
		s.first, s.length = c.Op(kir.Add, s.first, c.Op(kir.Mul, length, c.Me)), length
	}
	return s
}

// at builds a use of cell k, wherever that lies. There is none if it is out of range, even in an unchecked kernel.
func (s *several) at(k *kir.Instr, use func(a array, i *kir.Instr)) {
	below := func(n *kir.Instr) *kir.Instr { return s.Op(kir.Lt, s.Convert(kir.U64, k), s.Convert(kir.U64, n)) }
	far := func() { s.If(below(s.length), func() { use(s.cells, s.Op(kir.Add, s.first, k)) }, nil) }
	if s.Near == 0 {
		far()
		return
	}
	s.If(below(s.nearLength), func() { use(s.near, k) }, far)
}

func (s *several) reduce(in *kir.Instr, args []*kir.Instr) *kir.Instr {
	if in.Op == kir.Dim {
		return s.length
	}
	k, value := args[0], args[1:]
	s.at(k, func(a array, i *kir.Instr) {
		switch after := s.Op(kir.Add, i, s.count); {
		case s.Compensated():
			sum, residue := s.Kahan(s.load(a, i), s.load(a, after), value)
			s.store(a, i, sum)
			s.store(a, after, residue)
		case s.Near == 0:
			s.store(a, i, s.merge(s.load(a, i), s.of(value)))
		default:
			for j, col := range a {
				s.update(col.memory, s.index(col, i), j, value)
			}
		}
	})
	return nil
}

var atomics = map[kir.Op]kir.Op{kir.Add: kir.AtomicAdd, kir.And: kir.AtomicAnd, kir.Or: kir.AtomicOr}

// update combines the j-th scalar of a value into memory, atomically. The operator works part by part.
func (s *several) update(m *kir.Memory, i *kir.Instr, j int, value []*kir.Instr) {
	t := value[j].Type
	if op, ok := atomics[s.Operator.Results[j].Op]; ok {
		s.Emit(kir.Instr{Op: op, Type: t, Mem: m, Args: []*kir.Instr{i, value[j]}})
		return
	}
	s.Loop(func(loop *kir.Instr) {
		old := s.Emit(kir.Instr{Op: kir.AtomicOr, Type: t, Mem: m, Args: []*kir.Instr{i, s.Const(t, 0)}})
		others := slices.Clone(value)
		others[j] = old
		combined := s.merge(others, value)[j]
		s.BreakIf(s.Op(kir.Eq, combined, old), loop)
		s.BreakIf(s.Emit(kir.Instr{Op: kir.AtomicCAS, Type: kir.Bool, Mem: m, Args: []*kir.Instr{i, old, combined}}), loop)
	})
}

func (*several) carry() {}

func (s *several) close() {
	if s.Near == 0 {
		return
	}
	s.Barrier()
	s.Stride(s.Me, s.nearLength, s.Peers, func(k *kir.Instr) { s.store(s.cells, s.Op(kir.Add, s.first, k), s.load(s.near, k)) })
}
