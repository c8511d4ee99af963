package simt

import (
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// Sites numbers a program's checks from 1. A thread that fails one notes its number and what
// it tested, and goes to the end of the kernel. The first to get there writes the launch's trap:
// that number, and then eight int64 as pairs of words. Those are the two operands, the index of
// the item or work-group, and that of the item in the group.
type Sites struct {
	list    []site
	numbers map[*kir.Instr]int
}

type site struct {
	check   *kir.Instr
	inPhase bool
}

// Add returns the number of a check.
func (s *Sites) Add(check *kir.Instr, inPhase bool) int {
	if s.numbers == nil {
		s.numbers = make(map[*kir.Instr]int)
	}
	if s.numbers[check] == 0 {
		s.list = append(s.list, site{check, inPhase})
		s.numbers[check] = len(s.list)
	}
	return s.numbers[check]
}

// Len returns the number of checks.
func (s *Sites) Len() int { return len(s.list) }

// Failure returns the check that a trap names, or nil. Its operands are as in package cpu:
// those tested, and then the indices, of some dimensions.
func (s *Sites) Failure(code uint32, detail []uint32, dims int) (check *kir.Instr, operands []int64) {
	if code == 0 || int(code) > len(s.list) {
		return nil, nil
	}
	var words [8]int64
	for i := range words {
		words[i] = int64(detail[2*i]) | int64(detail[2*i+1])<<32
	}
	failed := s.list[code-1]
	operands = slices.Concat(words[:len(failed.check.Tested())], words[2:2+dims])
	if failed.inPhase {
		operands = append(operands, words[5:5+dims]...)
	}
	return failed.check, operands
}

// A failure is the variables in which a thread notes the check that it failed.
type failure struct {
	site     *kir.Instr
	operands [5]*kir.Instr // the two tested, and the index
	escape   *kir.Instr    // the block to leave
}

// Guard builds code that calls [Thread.Run]. A thread that fails a check there leaves the code
// and writes the trap. In a work-group kernel the whole group leaves, at the end of the phase.
func (t *Thread) Guard(body func()) {
	f := &t.failure
	f.site = t.Var(t.Const(kir.U32, 0))
	for i := range f.operands {
		f.operands[i] = t.Var(t.Int(0))
	}
	t.Block(func(label *kir.Instr) {
		f.escape = label
		body()
	})
	t.If(t.failed(), t.report, nil)
}

func (t *Thread) failed() *kir.Instr { return t.OpInt(kir.Ne, t.Get(t.failure.site), 0) }

// operands returns the two that a trap reports for a check.
func operands(r *kir.Rewriter, check *kir.Instr) (x, y *kir.Instr) {
	tested := r.Values(check.Tested())
	return r.Convert(kir.I64, tested[0]), r.Convert(kir.I64, tested[len(tested)-1])
}

// failing builds whether a check fails.
func failing(r *kir.Rewriter, check *kir.Instr) *kir.Instr {
	switch x, y := operands(r, check); check.Op {
	case kir.CheckIndex:
		return r.Op(kir.Le, r.Convert(kir.U64, y), r.Convert(kir.U64, x))
	case kir.CheckSlice:
		return r.Op(kir.Lt, r.Convert(kir.U64, y), r.Convert(kir.U64, x))
	case kir.CheckDivide:
		return r.OpInt(kir.Eq, r.Value(check.Args[0]), 0)
	}
	return r.OpInt(kir.Lt, r.Value(check.Args[0]), 0)
}

func (it *item) check(in *kir.Instr) {
	x, y := operands(it.Rewriter, in)
	f := &it.thread.failure
	it.If(failing(it.Rewriter, in), func() {
		it.Set(f.site, it.Const(kir.U32, uint64(it.thread.program.Sites.Add(in, it.inPhase))))
		for i, value := range [...]*kir.Instr{x, y, it.id[0], it.id[1], it.id[2]} {
			it.Set(f.operands[i], value)
		}
		it.Break(f.escape)
	}, nil)
}

func (t *Thread) report() {
	site, first := t.Get(t.failure.site), t.Int(0)
	claimed := t.Emit(kir.Instr{Op: kir.AtomicCAS, Type: kir.Bool, Mem: t.claim, Args: []*kir.Instr{first, t.Const(kir.U32, 0), site}})
	t.If(claimed, func() {
		t.Store(t.trap, first, site)
		var words []*kir.Instr
		for _, v := range t.failure.operands {
			words = append(words, t.Get(v))
		}
		for i, word := range append(words, t.local[:]...) {
			t.Store(t.trap, t.Int(int64(2*i+1)), t.Convert(kir.U32, word))
			t.Store(t.trap, t.Int(int64(2*i+2)), t.Convert(kir.U32, t.OpInt(kir.Shr, word, 32)))
		}
	}, nil)
}
