package kir

import (
	"slices"
	"strconv"
)

// A Part is one of the kernels of a [Fusion].
type Part struct {
	*Kernel
	// Memories has what stands for each of its arguments. Parts may share one.
	Memories []*Memory
	// Offsets has, for each access to a global memory that some part may write, where in
	// the item's own element it is, in bytes.
	Offsets map[*Instr]int
	// Proven says that its checks cannot fail, and are to be left out. All parts but the
	// first must be proven.
	Proven bool
}

// A Fusion describes a kernel of which each item does that item of several others, in turn.
// Those have the same dimensions, and no work-groups, streams or atomic operations.
//
// An item holds its own element of each writable memory in variables. It loads that at most
// once, and stores it at the end, so values pass from part to part in registers.
type Fusion struct {
	Parts []Part
	// Args are those of the kernel. A memory that is not among them has one element for each
	// item, and exists only as those variables.
	Args []*Memory
	// Fresh has the writable memories whose earlier contents do not matter.
	Fresh map[*Memory]bool
}

// A held is a scalar of the item's own element, in a variable.
type held struct {
	mem      *Memory
	offset   int
	variable *Instr
	written  bool
}

type fuser struct {
	*Fusion
	*Builder
	held []*held
}

// Kernel returns the fused kernel.
func (f *Fusion) Kernel(name string) *Kernel {
	u := &fuser{Fusion: f, Builder: NewBuilder(name, [3]int{})}
	for i := range f.Parts {
		u.declare(&f.Parts[i])
	}
	for i := range f.Parts {
		u.copy(&f.Parts[i], strconv.Itoa(i)+":")
	}
	for _, h := range u.held {
		if h.written && slices.Contains(f.Args, h.mem) {
			u.Store(h.mem, u.index(h, h.variable.Type), u.Get(h.variable))
		}
	}
	first := f.Parts[0]
	return &Kernel{
		Func: *Simplify(u.Finish(), [3]int{}), Args: f.Args,
		Dims: first.Dims, Unchecked: first.Unchecked, Files: first.Files,
	}
}

// argument returns what stands for a memory, or nil if that is not an argument of the part.
func (p *Part) argument(m *Memory) *Memory {
	if i := slices.Index(p.Args, m); i >= 0 {
		return p.Memories[i]
	}
	return nil
}

// holder returns the variable for an access of a part, or nil if it goes to memory.
func (u *fuser) holder(p *Part, in *Instr) *held {
	m := p.argument(in.Mem)
	if m == nil || !m.Writable() || in.Accessed() == Void {
		return nil
	}
	offset := p.Offsets[in]
	if i := slices.IndexFunc(u.held, func(h *held) bool { return h.mem == m && h.offset == offset }); i >= 0 {
		return u.held[i]
	}
	h := &held{mem: m, offset: offset}
	u.held = append(u.held, h)
	return h
}

// declare makes the variables that a part needs.
func (u *fuser) declare(p *Part) {
	for in := range Walk(p.Body) {
		h, t := u.holder(p, in), in.Accessed()
		switch {
		case h == nil:
			continue
		case h.variable != nil:
		case u.Fresh[h.mem]:
			h.variable = u.Var(u.Const(t, 0))
		default:
			h.variable = u.Var(u.Load(t, h.mem, u.index(h, t)))
		}
		h.written = h.written || in.Op == Store
	}
}

// index returns that of a held scalar in its memory.
func (u *fuser) index(h *held, t Type) *Instr {
	element := u.Int(0)
	for d := u.Parts[0].Dims - 1; d >= 0; d-- {
		switch id := u.Query(ID, d); {
		case h.mem.Space == Buffer:
			element = u.Op(Add, u.Op(Mul, element, u.Query(Size, d)), id)
		case d == 0:
			element = u.Op(Add, element, id)
		case d == 1:
			element = u.Op(Add, element, u.Op(Mul, id, u.Dim(h.mem, Pitch)))
		case h.mem.Space == Window: // an image has only one plane
			element = u.Op(Mul, id, u.Dim(h.mem, SlicePitch))
		}
	}
	return u.OpInt(Add, u.OpInt(Mul, element, int64(h.mem.Size/t.Size())), int64(h.offset/t.Size()))
}

// copy adds the code of a part, with a prefix for the names of the memories that it declares.
func (u *fuser) copy(p *Part, prefix string) {
	r, own := NewRewriter(&p.Func, u.Builder), make(map[*Memory]*Memory)
	r.Visit = func(in *Instr) *Instr {
		m := p.argument(in.Mem)
		switch h := u.holder(p, in); {
		case in.Op.Checks() && p.Proven:
			return nil
		case in.Mem == nil:
			return r.Copy(in)
		case h != nil && in.Op == Load:
			return r.Get(h.variable)
		case h != nil:
			r.Set(h.variable, r.Value(in.Args[1]))
			return nil
		case m == nil:
			if own[in.Mem] == nil {
				own[in.Mem] = new(*in.Mem)
				own[in.Mem].Name = prefix + in.Mem.Name
			}
			m = own[in.Mem]
		case !slices.Contains(u.Args, m):
			return u.dim(m, int(in.Aux))
		}
		moved := *in
		moved.Mem = m
		return r.Copy(&moved)
	}
	r.List(p.Body)
}

// dim returns a dimension of a memory that has one element for each item.
func (u *fuser) dim(m *Memory, dimension int) *Instr {
	if dimension == Origin {
		return u.Int(0)
	}
	spanned := [...][]int{Width: {0}, Height: {1}, Pitch: {0}, Depth: {2}, SlicePitch: {0, 1}}[dimension]
	n := u.Int(1)
	for d := range u.Parts[0].Dims {
		if m.Space == Buffer || slices.Contains(spanned, d) {
			n = u.Op(Mul, n, u.Query(Size, d))
		}
	}
	return n
}
