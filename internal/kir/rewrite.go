package kir

import "slices"

// A Rewriter copies the code of one function into a Builder.
type Rewriter struct {
	*Builder
	// Visit, if set, is called for each instruction in place of [Rewriter.Copy]. It
	// returns the value that is to stand for it.
	Visit func(in *Instr) *Instr

	values  []*Instr
	labels  map[*Instr]*Instr
	nesting int
}

// NewRewriter returns a rewriter that reads f and writes to b.
func NewRewriter(f *Func, b *Builder) *Rewriter {
	if len(b.values) == 0 {
		b.values = make(map[key]entry, Count(f.Body))
	}
	return &Rewriter{Builder: b, values: make([]*Instr, f.IDs), labels: make(map[*Instr]*Instr)}
}

// Rewriter returns a rewriter that reads k and writes a new function.
func (k *Kernel) Rewriter() *Rewriter { return NewRewriter(&k.Func, NewBuilder(k.Name, k.Group)) }

// Run copies all of f, and returns the new function.
func (r *Rewriter) Run(f *Func) *Func {
	for _, p := range f.Params {
		r.Bind(p, r.Param(p.Type, p.Range))
	}
	r.List(f.Body)
	g := r.Finish(r.Values(f.Results)...)
	g.Outline = f.Outline
	return g
}

// Value returns what stands for a value of the old code.
func (r *Rewriter) Value(old *Instr) *Instr {
	if old.Op == Const || old.Op == Text {
		return r.Emit(Instr{Op: old.Op, Type: old.Type, Aux: old.Aux})
	}
	return r.values[old.ID]
}

// Values is Value for a list.
func (r *Rewriter) Values(old []*Instr) []*Instr {
	list := make([]*Instr, len(old))
	for i, in := range old {
		list[i] = r.Value(in)
	}
	return list
}

// Bind makes a value stand for one of the old code.
func (r *Rewriter) Bind(old, value *Instr) { r.values[old.ID] = value }

// Label makes a construct the one that is left in place of one of the old code.
func (r *Rewriter) Label(old, label *Instr) { r.labels[old] = label }

// List copies a list of instructions.
func (r *Rewriter) List(list []*Instr) { r.tail(list, nil) }

// maxNesting keeps a long run of early exits within what C compilers can nest.
const maxNesting = 24

// tail copies a list at whose end some blocks end too, so that leaving one of them
// there does nothing. It turns "if c { break }; rest" into "if c {} else { rest }",
// and so most blocks go away.
func (r *Rewriter) tail(list, blocks []*Instr) {
	leaves := func(list []*Instr) bool {
		last := len(list) - 1
		return last >= 0 && list[last].Op == Break && slices.Contains(blocks, list[last].Args[0])
	}
	for i, in := range list {
		if in.Pos != (Pos{}) {
			r.Pos = in.Pos
		}
		switch rest := list[i+1:]; {
		case in.Op == Nop:
		case in.Op == Break && leaves(list[:i+1]):
			return
		case in.Op == Block && len(rest) == 0:
			r.block(in, blocks)
		case in.Op != If || blocks == nil || r.nesting > maxNesting:
			if r.Visit != nil {
				r.Bind(in, r.Visit(in))
			} else {
				r.Bind(in, r.Copy(in))
			}
		case len(rest) == 0, leaves(in.Body):
			r.choose(in, in.Body, slices.Concat(in.Else, rest), blocks)
			return
		case leaves(in.Else):
			r.choose(in, slices.Concat(in.Body, rest), in.Else, blocks)
			return
		default:
			r.choose(in, in.Body, in.Else, nil)
		}
	}
}

func (r *Rewriter) choose(in *Instr, then, otherwise, blocks []*Instr) {
	r.nesting++
	r.If(r.Value(in.Args[0]), func() { r.tail(then, blocks) }, func() { r.tail(otherwise, blocks) })
	r.nesting--
}

func (r *Rewriter) block(in *Instr, outer []*Instr) {
	r.Block(func(label *Instr) {
		r.Label(in, label)
		r.tail(in.Body, append(slices.Clip(outer), in))
	})
}

// Copy copies one instruction with all that it holds, and returns its new value.
func (r *Rewriter) Copy(in *Instr) *Instr {
	if !in.Op.Nests() && in.Op != Break {
		var few [3]*Instr
		args := few[:0]
		for _, arg := range in.Args {
			args = append(args, r.Value(arg))
		}
		return r.Within(in.Range, func() *Instr {
			return r.Emit(Instr{Op: in.Op, Type: in.Type, Aux: in.Aux, Args: args, Mem: in.Mem, Func: in.Func})
		})
	}
	switch in.Op {
	case If:
		r.choose(in, in.Body, in.Else, nil)
	case Block:
		r.block(in, nil)
	case Break:
		r.Break(r.labels[in.Args[0]])
	default:
		r.Nest(in, r.List)
	}
	return nil
}

// Nest copies a construct, and leaves its lists to a function.
func (r *Rewriter) Nest(in *Instr, list func([]*Instr)) {
	body := func(label *Instr) {
		r.Label(in, label)
		r.Bind(in, label)
		list(in.Body)
	}
	switch in.Op {
	case If:
		r.If(r.Value(in.Args[0]), func() { list(in.Body) }, func() { list(in.Else) })
	case Block:
		r.Block(body)
	case Loop:
		r.Loop(body)
	case For, Lanes:
		r.count(in.Op, in.Aux, r.Value(in.Args[0]), r.Value(in.Args[1]), func(counter *Instr) {
			counter.Range = counter.Range.Meet(in.Range)
			body(counter)
		})
	case Phase:
		r.Phase(func() { list(in.Body) })
	case Serial:
		r.Serial(func() { list(in.Body) })
	}
}

// Inline copies the code of a function, and returns its results. So it does for
// those that the function calls, but for the outlined ones.
func (b *Builder) Inline(f *Func, args ...*Instr) []*Instr {
	r, own := NewRewriter(f, b), make(map[*Memory]*Memory)
	r.Visit = r.Inliner(func(in *Instr) *Instr {
		if in.Mem == nil || in.Mem.Space != Private {
			return r.Copy(in)
		}
		if own[in.Mem] == nil {
			own[in.Mem] = new(*in.Mem)
		}
		moved := *in
		moved.Mem = own[in.Mem]
		return r.Copy(&moved)
	})
	for i, p := range f.Params {
		r.Bind(p, args[i])
	}
	r.List(f.Body)
	return r.Values(f.Results)
}

// Inliner returns a [Rewriter.Visit] that inlines calls, and leaves the rest to another.
func (r *Rewriter) Inliner(visit func(*Instr) *Instr) func(*Instr) *Instr {
	results := make(map[*Instr][]*Instr)
	return func(in *Instr) *Instr {
		switch {
		case in.Op == Call && !in.Func.Outline:
			results[in] = r.Inline(in.Func, r.Values(in.Args)...)
			return results[in][0]
		case in.Op == Result && !in.Args[0].Func.Outline:
			return results[in.Args[0]][in.Aux]
		}
		return visit(in)
	}
}
