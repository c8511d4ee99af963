package simt

import (
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// distribute returns a work-group kernel in a form that every item can run.
//
// Code outside the phases must seem to run once for the group. Every item runs it, on
// its own copies of the variables, so all take the same path and meet at the same
// barriers. What it does to memory that the items share becomes a phase that only the
// first item runs. Local memory that need not be shared becomes private.
func distribute(k *kir.Kernel) *kir.Kernel {
	k = privatize(k, ownElements(k))
	for {
		shared := writtenInPhases(k)
		s := soloist{Rewriter: k.Rewriter(), kernel: k, shared: shared}
		if !s.writes(k.Body) {
			unshared := make(map[*kir.Memory]int)
			for _, m := range k.Memories() {
				if m.Space == kir.Local && !shared[m] {
					unshared[m] = m.Size
				}
			}
			return privatize(k, unshared)
		}
		s.list(k.Body)
		k = kir.Share(k.With(s.Finish()))
	}
}

// writtenInPhases returns the memories that a phase or an atomic operation writes.
func writtenInPhases(k *kir.Kernel) map[*kir.Memory]bool {
	written := make(map[*kir.Memory]bool)
	for outer := range kir.Walk(k.Body) {
		if outer.Op.Atomic() {
			written[outer.Mem] = true
		} else if outer.Op == kir.Phase {
			for in := range kir.Walk(outer.Body) {
				if in.Op.Writes() {
					written[in.Mem] = true
				}
			}
		}
	}
	return written
}

// A soloist moves what changes shared memory, outside the phases, into phases.
type soloist struct {
	*kir.Rewriter
	kernel *kir.Kernel
	shared map[*kir.Memory]bool
}

// writes reports whether code outside the phases changes shared memory.
func (s *soloist) writes(list []*kir.Instr) bool {
	return slices.ContainsFunc(list, func(in *kir.Instr) bool {
		return in.Op.Writes() && in.Mem.Space != kir.Private && (in.Mem.Space != kir.Local || s.shared[in.Mem]) ||
			in.Op != kir.Phase && (s.writes(in.Body) || s.writes(in.Else))
	})
}

func (s *soloist) list(list []*kir.Instr) {
	for len(list) > 0 {
		in, n := list[0], 1
		switch {
		case !s.writes(list[:1]):
			s.List(list[:1])
		case in.Op == kir.Zero:
			for n < len(list) && list[n].Op == kir.Zero && s.writes(list[n:n+1]) {
				n++
			}
			s.Phase(func() { s.List(list[:n]) })
		case !movable(in):
			s.Nest(in, s.list)
		default:
			for i := 1; i < len(list) && movable(list[i]); i++ {
				if s.writes(list[i : i+1]) {
					n = i + 1
				}
			}
			s.solo(list[:n])
		}
		list = list[n:]
	}
}

// movable reports whether an instruction can be part of a phase for one item.
func movable(in *kir.Instr) bool {
	return in.Op != kir.Var && in.Op != kir.Call && !kir.Holds([]*kir.Instr{in}, kir.Phase, kir.Zero) && !in.Escapes()
}

// solo gives some code to the first item. Its values come out through variables.
func (s *soloist) solo(code []*kir.Instr) {
	results := make(map[*kir.Instr]*kir.Instr)
	values := slices.DeleteFunc(slices.Clone(code), func(in *kir.Instr) bool { return in.Type == kir.Void || in.Op.Nests() })
	for _, in := range values {
		results[in] = s.Var(s.Const(in.Type, 0))
	}
	s.Phase(func() {
		index := s.Op(kir.Or, s.Op(kir.Or, s.Query(kir.Item, 0), s.Query(kir.Item, 1)), s.Query(kir.Item, 2))
		s.If(s.OpInt(kir.Eq, index, 0), func() {
			s.List(code)
			for _, in := range values {
				s.Set(results[in], s.Value(in))
			}
		}, nil)
	})
	for _, in := range values {
		s.Bind(in, s.Get(results[in]))
	}
}
