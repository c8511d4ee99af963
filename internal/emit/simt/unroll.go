package simt

import "github.com/sluice/sluice/internal/kir"

// These bound the rounds of a loop that is unrolled, the instructions that it becomes, and those that
// all of a kernel's loops become.
const maxRounds, maxUnrolled, unrollBudget = 32, 2048, 32 << 10

// An unroller writes out the rounds of each short loop whose course follows from constants, if that uses the
// kernel's own arrays. Their indices are then constant, so they can be kept in registers.
type unroller struct {
	*kir.Rewriter
	spent int
}

func unroll(k *kir.Kernel) *kir.Kernel {
	u := new(unroller)
	for before := -1; before < u.spent; { // a phase learns of a constant only in the next pass
		before, u.Rewriter = u.spent, k.Rewriter()
		u.Visit = u.visit
		k = k.With(u.Run(&k.Func))
	}
	return k
}

func (u *unroller) visit(in *kir.Instr) *kir.Instr {
	first, rounds := u.course(in)
	size := rounds * kir.Count(in.Body)
	if size == 0 || size > maxUnrolled || u.spent+size > unrollBudget {
		return u.Copy(in)
	}
	u.spent += size
	u.Block(func(label *kir.Instr) {
		u.Label(in, label)
		for i := range int64(rounds) {
			if in.Op == kir.For {
				u.Bind(in, u.Const(in.Type, uint64(first+i)))
			}
			u.List(in.Body)
		}
	})
	return nil
}

// course returns the first counter of a loop that is worth unrolling, and how often its body starts. For
// anything else that is zero. A Loop is worth it only around phases, as when it halves a stride.
func (u *unroller) course(in *kir.Instr) (first int64, rounds int) {
	switch {
	case in.Op == kir.For && kir.Contains(in.Body, usesArray):
		lo, loKnown := u.Value(in.Args[0]).Int()
		hi, hiKnown := u.Value(in.Args[1]).Int()
		if loKnown && hiKnown && lo >= 0 && uint64(hi-lo) <= maxRounds {
			return lo, int(hi - lo)
		}
	case in.Op == kir.Loop && kir.Contains(in.Body, usesArray) && kir.Holds(in.Body, kir.Phase):
		return 0, countRounds(u.Rewriter, in)
	}
	return 0, 0
}

func usesArray(in *kir.Instr) bool {
	return in.Mem != nil && (in.Mem.Space == kir.Private || in.Mem.Space == kir.Local)
}

// countRounds returns how many rounds a Loop starts before a test of constants ends it, or else zero.
func countRounds(r *kir.Rewriter, loop *kir.Instr) int {
	known := constants{}
	for in := range kir.Walk(loop.Body) {
		for _, arg := range in.Args {
			if arg.Op == kir.Var && arg.ID < loop.ID {
				if now := r.Get(r.Value(arg)); now.Op == kir.Const {
					known[arg] = now.Aux
				}
			}
		}
	}
	for rounds := range maxRounds + 1 {
		for _, in := range loop.Body {
			known.step(in)
			if in.Op != kir.If {
				continue
			}
			if condition, ok := known.of(in.Args[0]); ok && leaves([2][]*kir.Instr{in.Else, in.Body}[condition], loop) {
				return rounds + 1
			}
		}
	}
	return 0
}

// leaves reports whether a list does nothing but leave a construct.
func leaves(list []*kir.Instr, construct *kir.Instr) bool {
	return len(list) == 1 && list[0].Op == kir.Break && list[0].Args[0] == construct
}
