package simt

import (
	"fmt"
	"math"
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// Warp is how many consecutive threads of a work-group can read each other's registers. Each is a lane.
const Warp = 32

// Shuffle returns a value as another lane has it. All the members, which are the bits of a U32, must take part.
func Shuffle(b *kir.Builder, x, lane, members *kir.Instr) *kir.Instr {
	cast := func(t kir.Type, x *kir.Instr) *kir.Instr {
		return b.Emit(kir.Instr{Op: kir.Bitcast, Type: t, Args: []*kir.Instr{x}})
	}
	word := func(x *kir.Instr) *kir.Instr {
		return b.Emit(kir.Instr{Op: kir.Shuffle, Type: kir.U32, Args: []*kir.Instr{b.Convert(kir.U32, x), b.Convert(kir.U32, lane), members}})
	}
	switch t := x.Type; {
	case t == kir.Bool:
		return b.OpInt(kir.Ne, word(b.Op(kir.Select, x, b.Const(kir.U32, 1), b.Const(kir.U32, 0))), 0)
	case t.IsFloat():
		return cast(t, Shuffle(b, cast(t.Unsigned(), x), lane, members))
	case t.Size() == 8:
		return b.Op(kir.Or, b.Convert(t, word(x)), b.OpInt(kir.Shl, b.Convert(t, word(b.OpInt(kir.Shr, x, 32))), 32))
	}
	return b.Convert(x.Type, word(x))
}

// A shuffler changes how a work-group reads a local array that has an element for each item, and of which
// each item writes only its own. An item keeps a copy of that, and reads the copy of another in its warp by
// a shuffle, which needs no barrier. The array itself serves the other reads. Trees and scans have this form.
type shuffler struct {
	*kir.Rewriter
	kernel   *kir.Kernel
	copies   map[*kir.Memory]*kir.Memory
	shuffled map[*kir.Instr]*kir.Instr // the values of the loads that have become shuffles
}

func useShuffles(k *kir.Kernel) *kir.Kernel {
	if k.Group[0] != k.GroupItems() || k.Group[0]%Warp != 0 {
		return k
	}
	s := &shuffler{Rewriter: k.Rewriter(), kernel: k, copies: map[*kir.Memory]*kir.Memory{}, shuffled: map[*kir.Instr]*kir.Instr{}}
	for _, m := range k.Memories() {
		if m.Space == kir.Local && !kir.Contains(k.Body, func(in *kir.Instr) bool {
			return in.Mem == m && in.Op != kir.Load && in.Op != kir.Zero && !isOwnField(k, in)
		}) {
			s.copies[m] = &kir.Memory{Name: fmt.Sprint(m.Name, ":own"), Space: kir.Private, Size: m.Size / k.Group[0], Align: m.Align}
		}
	}
	s.Visit = s.visit
	for _, m := range k.Memories() {
		if own := s.copies[m]; own != nil && own.Size > 0 {
			s.Emit(kir.Instr{Op: kir.Zero, Mem: own}) // so that it can become variables
		} else {
			delete(s.copies, m)
		}
	}
	return k.With(s.Run(&k.Func))
}

func (s *shuffler) visit(in *kir.Instr) *kir.Instr {
	switch own := s.copies[in.Mem]; {
	case in.Op == kir.Phase:
		s.Phase(func() {
			s.gather(in.Body, nil)
			s.List(in.Body)
		})
		return nil
	case own == nil:
	case s.shuffled[in] != nil:
		return s.shuffled[in]
	case in.Op == kir.Zero:
		s.Emit(kir.Instr{Op: kir.Zero, Mem: own})
	case in.Op == kir.Store:
		s.Store(own, withinElement(s.Rewriter, in.Args[0]), s.Value(in.Args[1]))
	case isOwnField(s.kernel, in):
		return s.Load(in.Type, own, withinElement(s.Rewriter, in.Args[0]))
	}
	return s.Copy(in)
}

// A guard is a condition, and the value that it has on the way to some code.
type guard struct {
	condition *kir.Instr
	holds     uint64
}

// gather builds the shuffles for a phase's loads. They come first, where no lane has left the others. That
// is soon enough, since no item may write what another reads in the same phase.
func (s *shuffler) gather(list []*kir.Instr, guards []guard) {
	for _, in := range list {
		switch {
		case in.Op == kir.If:
			s.gather(in.Body, append(slices.Clip(guards), guard{in.Args[0], 1}))
			s.gather(in.Else, append(slices.Clip(guards), guard{in.Args[0], 0}))
		case in.Op.Nests():
			s.gather(in.Body, guards)
		case in.Op == kir.Load && s.copies[in.Mem] != nil:
			own := s.copies[in.Mem]
			step := int64(own.Size / in.Type.Size())
			if field, ok := s.staysInWarp(in.Args[0], step, guards); ok {
				lane := s.OpInt(kir.Rem, s.OpInt(kir.Div, s.Convert(kir.U32, s.early(in.Args[0], map[*kir.Instr]*kir.Instr{})), step), Warp)
				s.shuffled[in] = Shuffle(s.Builder, s.Load(in.Type, own, s.Int(field)), lane, s.Const(kir.U32, math.MaxUint32))
			}
		}
	}
}

// staysInWarp reports whether each item that gets past some guards reads one and the same field, of another
// lane's element. An element has step fields.
func (s *shuffler) staysInWarp(index *kir.Instr, step int64, guards []guard) (field int64, ok bool) {
	field = -1
	for item := range s.kernel.Group[0] {
		known := constants{}
		at, ok := evaluate(index, item, known)
		if !ok || step == 0 {
			return 0, false
		}
		if slices.ContainsFunc(guards, func(g guard) bool {
			value, ok := evaluate(g.condition, item, known)
			return ok && value != g.holds
		}) {
			continue
		}
		owner, part := at/uint64(step), int64(at%uint64(step))
		if owner == uint64(item) || owner/Warp != uint64(item/Warp) || field >= 0 && part != field {
			return 0, false
		}
		field = part
	}
	return field, field >= 0
}

// early builds a value that [evaluate] can find, ahead of its place.
func (s *shuffler) early(in *kir.Instr, built map[*kir.Instr]*kir.Instr) *kir.Instr {
	if built[in] == nil {
		args := make([]*kir.Instr, len(in.Args))
		for i, arg := range in.Args {
			args[i] = s.early(arg, built)
		}
		built[in] = s.Emit(kir.Instr{Op: in.Op, Type: in.Type, Aux: in.Aux, Args: args})
	}
	return built[in]
}
