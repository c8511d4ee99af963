package simt

import (
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// A touch is a use of memory that other threads of the work-group can reach.
type touch struct {
	memory *kir.Memory // or nil for any buffer, since those may overlap
	writes bool
	own    bool // of the item's own element
}

func (a touch) conflicts(b touch) bool {
	return a.memory == b.memory && (a.writes || b.writes) && (!a.own || !b.own)
}

// A synchroniser puts barriers into a work-group kernel. A phase needs one before it only if it
// conflicts with what the threads have done since the last. Control flow is the same for all of them
// outside the phases, and no touch is left pending where paths part or meet.
type synchroniser struct {
	*kir.Rewriter
	kernel  *kir.Kernel
	pending []touch
}

func synchronise(k *kir.Kernel) *kir.Kernel {
	s := &synchroniser{Rewriter: k.Rewriter(), kernel: k}
	s.list(k.Body)
	return k.With(s.Finish())
}

func (s *synchroniser) list(list []*kir.Instr) {
	for i, in := range list {
		switch code := list[i : i+1]; {
		case in.Op == kir.Break:
			s.flush()
			s.List(code)
		case in.Op != kir.Phase && (kir.Holds(code, kir.Phase) || in.Escapes()):
			s.flush()
			s.Nest(in, func(inner []*kir.Instr) {
				s.list(inner)
				s.flush()
			})
		default:
			s.admit(s.touches(code))
			s.List(code)
			if in.Op == kir.Phase && kir.Contains(in.Body, func(in *kir.Instr) bool { return in.Op.Checks() }) {
				s.barrier(afterChecks)
			}
		}
	}
}

func (s *synchroniser) touches(code []*kir.Instr) (list []touch) {
	for in := range kir.Walk(code) {
		if in.Mem == nil || in.Op == kir.Dim {
			continue
		}
		t := touch{memory: in.Mem, writes: in.Op.Writes()}
		switch space := in.Mem.Space; {
		case space.Global():
			t.memory = nil
		case space == kir.Local:
			t.own = in.Op != kir.Zero && isOwn(s.kernel, in)
		case space != kir.Stream:
			continue
		}
		if !slices.Contains(list, t) {
			list = append(list, t)
		}
	}
	return list
}

// admit notes some touches, after a barrier if they need one.
func (s *synchroniser) admit(touches []touch) {
	if slices.ContainsFunc(touches, func(t touch) bool { return slices.ContainsFunc(s.pending, t.conflicts) }) {
		s.flush()
	}
	s.pending = append(s.pending, touches...)
}

func (s *synchroniser) flush() {
	if s.pending != nil {
		s.barrier(0)
	}
}

// afterChecks is the Aux of a barrier at which the group is to leave, if any of its threads has failed.
const afterChecks = 1

func (s *synchroniser) barrier(aux uint64) {
	s.Emit(kir.Instr{Op: kir.Barrier, Type: kir.Bool, Aux: aux, Args: []*kir.Instr{s.Const(kir.Bool, 0)}})
	s.pending = nil
}
