package kir

import (
	"maps"
	"slices"
)

// Simplify returns f in the simplest form that it can find, with variables in
// place of the memory that needs no address.
func Simplify(f *Func, group [3]int) *Func {
	const rounds = 12 // far more than real kernels take
	for range rounds {
		before := Count(f.Body)
		r := NewRewriter(f, NewBuilder(f.Name, group))
		promoted := r.Promote(f)
		if f = r.Run(f); !promoted && Count(f.Body) == before && !Contains(f.Body, IsCopy) {
			break
		}
	}
	return f
}

// IsCopy reports whether in is a conversion that changes nothing, which another pass would remove.
func IsCopy(in *Instr) bool { return in.Op == Convert && in.Type == in.Args[0].Type }

// maxPromoted is the most variables that one memory is turned into.
const maxPromoted = 256

// A candidate is a private or local memory that may become variables.
type candidate struct {
	first *Instr // its first access, which is where the variables are declared
	open  *bool  // the list that holds first is still being surveyed
	phase bool   // first is in a phase
	types map[int64]Type
	vars  map[int64]*Instr // like types, by offset
	kept  bool
}

type promoter map[*Memory]*candidate

// Promote sets r.Visit to replace by variables each memory of f that is accessed
// only at constant indices. It reports whether there is any.
func (r *Rewriter) Promote(f *Func) bool {
	p := make(promoter)
	p.survey(f.Body, false)
	maps.DeleteFunc(p, func(_ *Memory, c *candidate) bool { return c.kept || len(c.types) > maxPromoted })
	r.Visit = func(in *Instr) *Instr {
		if c := p[in.Mem]; c != nil {
			return c.replace(r, in)
		}
		return r.Copy(in)
	}
	return len(p) > 0
}

func (p promoter) survey(list []*Instr, inPhase bool) {
	open := true
	defer func() { open = false }()
	for _, in := range list {
		if in.Op.Nests() {
			p.survey(in.Body, inPhase || in.Op == Phase || in.Op == Lanes)
			p.survey(in.Else, inPhase)
		}
		if in.Mem == nil || in.Mem.Space != Private && in.Mem.Space != Local {
			continue
		}
		c := p[in.Mem]
		if c == nil {
			c = &candidate{first: in, open: &open, phase: inPhase, types: make(map[int64]Type)}
			p[in.Mem] = c
		}
		shared := inPhase && in.Op.Writes() && (in.Mem.Space == Local || !c.phase)
		c.kept = c.kept || shared || !*c.open || in.Op.Atomic() || in.Op != Zero && in.Args[0].Op != Const
		if !c.kept && in.Op != Zero {
			c.types[offsetOf(in)] = in.Accessed()
		}
	}
}

// offsetOf returns that of a Load or a Store at a constant index.
func offsetOf(in *Instr) int64 { return int64(in.Args[0].Aux) * int64(in.Accessed().Size()) }

func (c *candidate) replace(r *Rewriter, in *Instr) *Instr {
	if in == c.first || in.Op == Zero {
		if in == c.first {
			c.vars = make(map[int64]*Instr)
		}
		for _, offset := range slices.Sorted(maps.Keys(c.types)) {
			if zero := r.Const(c.types[offset], 0); in == c.first {
				c.vars[offset] = r.Var(zero)
			} else {
				r.Set(c.vars[offset], zero)
			}
		}
	}
	if in.Op == Zero {
		return nil
	}
	offset := offsetOf(in)
	if in.Op == Load {
		return r.Get(c.vars[offset])
	}
	r.Set(c.vars[offset], r.Value(in.Args[1]))
	return nil
}
