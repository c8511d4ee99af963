package kir

import "slices"

// A pruner finds the instructions that a function's effects and results need.
type pruner struct {
	live    []bool
	parent  []*Instr
	serving [][]*Instr           // the Sets of a variable, or the Breaks from a construct
	stores  map[*Memory][]*Instr // to memory that the kernel declares
	work    []*Instr
}

// prune removes the rest.
func prune(f *Func) {
	p := pruner{
		live: make([]bool, f.IDs), parent: make([]*Instr, f.IDs),
		serving: make([][]*Instr, f.IDs), stores: make(map[*Memory][]*Instr),
	}
	p.survey(f.Body, nil)
	p.need(f.Results...)
	for len(p.work) > 0 {
		in := p.work[len(p.work)-1]
		p.work = p.work[:len(p.work)-1]
		p.need(in.Args...)
		p.need(p.serving[in.ID]...)
		if parent := p.parent[in.ID]; parent != nil {
			p.need(parent)
		}
		if in.Op == Load || in.Op.Atomic() {
			p.need(p.stores[in.Mem]...)
			delete(p.stores, in.Mem)
		}
	}
	f.Body = p.sweep(f.Body)
}

func (p *pruner) survey(list []*Instr, parent *Instr) {
	for _, in := range list {
		switch p.parent[in.ID] = parent; {
		case in.Op == Set || in.Op == Break:
			p.serving[in.Args[0].ID] = append(p.serving[in.Args[0].ID], in)
		case (in.Op == Store || in.Op == Zero) && in.Mem.Space.Declared():
			p.stores[in.Mem] = append(p.stores[in.Mem], in)
		case in.Op.Writes(), in.Op.Checks(), in.Op == Loop: // a loop may never end
			p.need(in)
		}
		if in.Op.Nests() {
			p.survey(in.Body, in)
			p.survey(in.Else, in)
		}
	}
}

func (p *pruner) need(list ...*Instr) {
	for _, in := range list {
		if !p.live[in.ID] {
			p.live[in.ID], p.work = true, append(p.work, in)
		}
	}
}

func (p *pruner) sweep(list []*Instr) []*Instr {
	list = slices.DeleteFunc(list, func(in *Instr) bool { return !p.live[in.ID] })
	for _, in := range list {
		if in.Op.Nests() {
			in.Body, in.Else = p.sweep(in.Body), p.sweep(in.Else)
		}
	}
	return list
}
