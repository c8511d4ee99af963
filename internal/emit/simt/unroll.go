package simt

import "github.com/sluice/sluice/internal/kir"

// These bound the rounds of a loop that is unrolled, the instructions that it becomes, and those that
// a kernel may have before no more of its loops are.
const maxRounds, maxUnrolled, maxKernel = 32, 2048, 16 << 10

// unroll writes out the rounds of each short loop whose course follows from constants, if that uses the
// kernel's own arrays. Their indices are then constant, so they can be kept in registers.
func unroll(k *kir.Kernel) *kir.Kernel {
	for again := true; again; { // a phase learns of a constant only in the next pass
		r := k.Rewriter()
		again = false
		r.Visit = func(in *kir.Instr) *kir.Instr {
			switch {
			case in.Op != kir.For && in.Op != kir.Loop || r.Len() > maxKernel || !kir.Contains(in.Body, usesArray):
			case in.Op == kir.For && unrollCounted(r, in), in.Op == kir.Loop && unrollPhases(r, in):
				again = true
				return nil
			}
			return r.Copy(in)
		}
		k = k.With(r.Run(&k.Func))
	}
	return k
}

func usesArray(in *kir.Instr) bool {
	return in.Mem != nil && (in.Mem.Space == kir.Private || in.Mem.Space == kir.Local)
}

// unrollCounted reports whether it has built a For.
func unrollCounted(r *kir.Rewriter, loop *kir.Instr) bool {
	lo, loKnown := r.Value(loop.Args[0]).Int()
	hi, hiKnown := r.Value(loop.Args[1]).Int()
	if rounds := uint64(hi - lo); !loKnown || !hiKnown || lo < 0 || rounds > maxRounds || int(rounds)*kir.Count(loop.Body) > maxUnrolled {
		return false
	}
	r.Block(func(label *kir.Instr) {
		r.Label(loop, label)
		for i := lo; i < hi; i++ {
			r.Bind(loop, r.Const(loop.Type, uint64(i)))
			r.List(loop.Body)
		}
	})
	return true
}

// unrollPhases reports whether it has built a Loop around phases, such as one that halves a stride.
func unrollPhases(r *kir.Rewriter, loop *kir.Instr) bool {
	rounds, ok := countRounds(r, loop)
	if !ok || !kir.Holds(loop.Body, kir.Phase) || rounds*kir.Count(loop.Body) > maxUnrolled {
		return false
	}
	r.Block(func(label *kir.Instr) {
		r.Label(loop, label)
		for range rounds + 1 { // the last only leaves
			r.List(loop.Body)
		}
	})
	return true
}

// countRounds returns how many rounds a Loop completes before its first test ends it, if constants decide that.
func countRounds(r *kir.Rewriter, loop *kir.Instr) (rounds int, ok bool) {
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
	for ; rounds <= maxRounds; rounds++ {
		for _, in := range loop.Body {
			if known.step(in); in.Op != kir.If {
				continue
			}
			if condition, ok := known.of(in.Args[0]); ok && leaves([2][]*kir.Instr{in.Else, in.Body}[condition], loop) {
				return rounds, true
			}
		}
	}
	return 0, false
}

// leaves reports whether a list does nothing but leave a construct.
func leaves(list []*kir.Instr, construct *kir.Instr) bool {
	return len(list) == 1 && list[0].Op == kir.Break && list[0].Args[0] == construct
}
