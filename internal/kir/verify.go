package kir

import (
	"fmt"
	"slices"
)

// Verify returns an error unless the kernel is well formed: each operand is in
// scope and has the right type, and each memory is used as its space allows.
func (k *Kernel) Verify() error {
	if k.Dims > 3 || k.Grouped() && (k.Dims == 0 || slices.Contains(k.Group[:], 0)) {
		return fmt.Errorf("kernel %s has a malformed range", k.Name)
	}
	for _, m := range slices.Concat(k.Args, k.Memories()) {
		if !m.wellFormed() {
			return fmt.Errorf("memory %s is malformed", m.Name)
		}
		if m.Operator != nil {
			if err := verify(nil, m.Operator); err != nil {
				return err
			}
		}
	}
	return verify(k, &k.Func)
}

func (m *Memory) wellFormed() bool {
	if !slices.Contains([]int{1, 2, 4, 8}, m.Align) || m.Size <= 0 || m.Size%m.Align != 0 {
		return false
	}
	for i, f := range m.Fields {
		params := m.Operator.Params
		if len(params) != 2*len(m.Fields) || params[i].Type != f.Type || params[len(m.Fields)+i].Type != f.Type ||
			f.Type == Void || f.Offset%f.Type.Size() != 0 || f.Offset+f.Type.Size() > m.Size {
			return false
		}
	}
	return m.Space != Table || len(m.Data)*m.Align == m.Size &&
		!slices.ContainsFunc(m.Data, func(in *Instr) bool { return in.Op != Const || in.Type != m.Data[0].Type })
}

type verifier struct {
	kernel  *Kernel // nil in a function
	visible []bool  // by ID
	open    []*Instr
}

func verify(k *Kernel, f *Func) error {
	v := verifier{kernel: k, visible: make([]bool, f.IDs)}
	bad := v.list(f.Body)
	for _, r := range f.Results {
		if bad == nil && !r.Op.Floats() && !slices.Contains(f.Body, r) {
			bad = r
		}
	}
	if bad != nil {
		return fmt.Errorf("%s has a malformed %v", f.Name, bad.Op)
	}
	return nil
}

// list returns the first instruction that is malformed, or nil.
func (v *verifier) list(list []*Instr) *Instr {
	for _, in := range list {
		inScope := !slices.ContainsFunc(in.Args, func(arg *Instr) bool { return !arg.Op.Floats() && !v.visible[arg.ID] })
		if !inScope || !v.placed(in) || !v.typed(in) {
			return in
		}
		if v.visible[in.ID] = true; in.Op.Nests() {
			v.open = append(v.open, in)
			for _, inner := range [][]*Instr{in.Body, in.Else} {
				if bad := v.list(inner); bad != nil {
					return bad
				}
			}
			v.open, v.visible[in.ID] = v.open[:len(v.open)-1], false
		}
	}
	for _, in := range list {
		v.visible[in.ID] = false
	}
	return nil
}

// placed reports whether an instruction may stand where it does.
func (v *verifier) placed(in *Instr) bool {
	phase := slices.IndexFunc(v.open, func(outer *Instr) bool { return outer.Op == Phase })
	for i, arg := range in.Args {
		isVariable, isLabel := i == 0 && (in.Op == Get || in.Op == Set), in.Op == Break
		if (arg.Op == Var) != isVariable || arg.Type == Void && !isLabel && (arg.Op != Text || in.Op != Print) {
			return false
		}
	}
	switch {
	case in.Op == Break:
		return len(in.Args) == 1 && slices.Index(v.open, in.Args[0]) > phase
	case v.kernel == nil:
		return !in.Op.Checks() && in.Op != Phase && (in.Op < ID || in.Op > Dim) &&
			(in.Mem == nil || in.Mem.Space == Private || in.Mem.Space == Table)
	case in.Op == Phase:
		return v.kernel.Grouped() && phase < 0
	case in.Op == Item:
		return phase >= 0
	case in.Op.Checks():
		return int(in.Pos.File) < len(v.kernel.Files)
	}
	return !slices.ContainsFunc(in.Args, func(arg *Instr) bool { return arg.Op == Text && arg.Aux >= uint64(len(v.kernel.Texts)) })
}

// takes reports whether the operands have the given types.
func (in *Instr) takes(types ...Type) bool {
	return slices.EqualFunc(in.Args, types, func(arg *Instr, t Type) bool { return arg.Type == t })
}

// typed reports whether an instruction has the operands and the type that its Op calls for.
func (v *verifier) typed(in *Instr) bool {
	t, last := in.Type, Void
	if n := len(in.Args); n > 0 {
		last = in.Args[n-1].Type
	}
	number := t.IsInt() || t.IsFloat()
	switch in.Op {
	case Add, Sub, Mul, Div, Min, Max:
		return number && in.takes(t, t)
	case Rem, Shl, Shr, For, Lanes:
		return t.IsInt() && in.takes(t, t)
	case MulHigh:
		return t.IsInt() && t.Size() >= 4 && in.takes(t, t)
	case And, Or, Xor:
		return !t.IsFloat() && in.takes(t, t)
	case Neg:
		return number && in.takes(t)
	case Not:
		return !t.IsFloat() && in.takes(t)
	case Abs, Sqrt, Floor, Ceil, Trunc, RoundEven:
		return t.IsFloat() && in.takes(t)
	case FMA:
		return t.IsFloat() && in.takes(t, t, t)
	case OnesCount, LeadingZeros:
		return t.IsInt() && !t.IsSigned() && in.takes(t)
	case Eq, Ne:
		return t == Bool && in.takes(last, last)
	case Lt, Le:
		return t == Bool && last != Bool && in.takes(last, last)
	case Select:
		return in.takes(Bool, t, t)
	case Convert:
		return in.takes(last) && (t == last || number && last != Bool)
	case Bitcast:
		return in.takes(last) && (t.IsFloat() && last == t.Unsigned() || last.IsFloat() && t == last.Unsigned())
	case ID, Size, Item, Lane:
		return t == I64 && (in.Aux < 3 || in.Op == Lane) && in.takes()
	case Call:
		return t == in.Func.Results[0].Type &&
			slices.EqualFunc(in.Args, in.Func.Params, func(a, b *Instr) bool { return a.Type == b.Type })
	case Result:
		return in.takes(last) && in.Args[0].Op == Call &&
			in.Aux < uint64(len(in.Args[0].Func.Results)) && t == in.Args[0].Func.Results[in.Aux].Type
	case Var, Get:
		return in.takes(t)
	case Set:
		return in.takes(last, last)
	case CheckIndex, CheckSlice:
		return len(in.Args) >= 2 && in.Args[0].Type == I64 && in.Args[1].Type == I64
	case CheckDivide, CheckShift:
		return len(in.Args) >= 1 && in.Args[0].Type.IsInt()
	case If:
		return in.takes(Bool)
	case Block, Loop, Phase, Serial:
		return in.takes()
	}
	return in.Op == Break || in.Op.hasMem() && in.typedAccess(last)
}

func (in *Instr) typedAccess(last Type) bool {
	switch m, t := in.Mem, in.Type; in.Op {
	case Dim:
		return t == I64 && in.takes() && (in.Aux < uint64(m.Space.Dimensions()) || in.Aux == Origin && m.Space.Global())
	case Load:
		return t != Void && in.takes(I64) && t.Size() <= m.Align && m.Space != Stream && !m.Space.Reduces()
	case Store:
		return in.takes(I64, last) && last.Size() <= m.Align && m.Writable()
	case Zero:
		return in.takes() && m.Space.Declared() && m.Writable()
	case AtomicCAS:
		return t == Bool && last.IsInt() && last.Size() >= 4 && in.takes(I64, last, last) && m.Writable()
	case AtomicAdd:
		return t.Size() >= 4 && in.takes(I64, t) && m.Writable()
	case AtomicMin, AtomicMax:
		return t.IsFloat() && in.takes(I64, t) && m.Writable()
	case Combine:
		var types []Type
		if m.Space == ArrayReducer {
			types = append(types, I64)
		}
		for _, f := range m.Fields {
			types = append(types, f.Type)
		}
		return m.Space.Reduces() && in.takes(types...)
	case Print:
		return m.Space == Stream
	default:
		return t.IsInt() && t.Size() >= 4 && in.takes(I64, t) && m.Writable()
	}
}
