package amd64

import "slices"

// A usage is how a virtual register is used, by position in a list of instructions.
type usage struct {
	defs, uses int32
	def        int32 // the last
	// It lives from start to end. Instruction i reads at 2i, and writes at 2i+1.
	start, end int32
}

// flatten returns the instructions whose results are needed.
func (s *listing) flatten() (code []*inst) {
	uses := make([]int32, len(s.virtuals))
	for in := s.first.next; in != nil; in = in.next {
		if in.form != anchor {
			code = append(code, in)
		}
		for _, r := range in.reads() {
			uses[*r]++
		}
	}
	dropped := false
	for _, in := range slices.Backward(code) {
		if in.traits&tests == 0 { // a test goes with the instruction that follows it
			dropped = in.traits&acts == 0 && in.d >= firstVirtual && uses[in.d] == 0
		}
		if dropped {
			in.form = nil
			for _, r := range in.reads() {
				uses[*r]--
			}
		}
	}
	return compact(code)
}

func compact(code []*inst) []*inst {
	return slices.DeleteFunc(code, func(in *inst) bool { return in.form == nil })
}

// usages finds the life of each register. One that is used in a loop, and defined before
// it, lives to the loop's end.
func (s *listing) usages(code []*inst) []usage {
	all := make([]usage, len(s.virtuals))
	type loop struct {
		start int32
		used  []reg
	}
	var open []loop
	for i, in := range code {
		at := int32(2 * i)
		touch := func(r reg, at int32) {
			u := &all[r]
			if j := slices.IndexFunc(open, func(l loop) bool { return l.start > u.start }); j >= 0 && u.end < open[j].start {
				open[j].used = append(open[j].used, r)
			}
			u.end = at
		}
		for _, r := range in.reads() {
			if *r >= firstVirtual {
				all[*r].uses++
				touch(*r, at)
			}
		}
		switch last := len(open) - 1; {
		case in.d >= firstVirtual:
			u := &all[in.d]
			if u.defs++; u.defs == 1 {
				u.start = at + 1
			}
			u.def = int32(i)
			touch(in.d, at+1)
		case in.form == loopStart:
			open = append(open, loop{start: at})
		case in.form == loopEnd:
			for _, r := range open[last].used {
				all[r].end = at
			}
			open = open[:last]
		}
	}
	return all
}

// propagateCopies uses a register in place of its copy, if it keeps its value for as long as that lives.
func (s *listing) propagateCopies(code []*inst) []*inst {
	all, source := s.usages(code), make([]reg, len(s.virtuals))
	defs := make(map[reg][]int32) // of each register that has several
	for i, in := range code {
		if all[in.d].defs > 1 {
			defs[in.d] = append(defs[in.d], int32(2*i+1))
		}
	}
	for i, in := range code {
		for _, r := range in.reads() {
			if source[*r] != none {
				*r = source[*r]
			}
		}
		if in.form != move || all[in.d].defs != 1 || in.b < firstVirtual || s.virtuals[in.d].pinned {
			continue
		}
		next, _ := slices.BinarySearch(defs[in.b], int32(2*i))
		if next == len(defs[in.b]) || defs[in.b][next] > all[in.d].end {
			source[in.d], in.form = in.b, nil
		}
	}
	return compact(code)
}

// reach is how far the two passes below move a value. It spans a gang's vectors.
const reach = 24

// between reports whether the instructions in a stretch of straight code all pass a test.
func between(code []*inst, from, to int, test func(*inst) bool) bool {
	return to-from <= reach && !slices.ContainsFunc(code[from+1:to], func(in *inst) bool {
		return in.form != nil && (in.layout == mark || in.layout == branch || !test(in))
	})
}

// combine computes values straight into the variables that they are moved to, and folds
// loads into the instructions that use them.
func (s *listing) combine(code []*inst) []*inst {
	all := s.usages(code)
	sole := func(r reg) bool { return all[r].defs == 1 && all[r].uses == 1 && !s.virtuals[r].pinned }
	foldable := func(r reg, i int) bool {
		if !sole(r) {
			return false
		}
		def := code[all[r].def]
		return def.traits&loads != 0 && def.mem.exists() && def.size == code[i].size && between(code, int(all[r].def), i, func(in *inst) bool {
			return in.layout != store && (in.d == none || in.d != def.mem.base && in.d != def.mem.index)
		})
	}
	for i, in := range code {
		switch {
		case in.form == move && in.d >= firstVirtual && !s.virtuals[in.d].pinned && sole(in.b):
			def := code[all[in.b].def]
			if between(code, int(all[in.b].def), i, func(other *inst) bool { return !other.mentions(in.d) }) {
				def.d, all[in.d].def, in.form = in.d, all[in.b].def, nil
			}
		case in.mem.exists() || in.traits&acts != 0 || in.layout == shifted || in.d != none && in.d < firstVirtual:
		case in.traits&commutes != 0 && !foldable(in.b, i) && foldable(in.a, i):
			in.a, in.b = in.b, in.a
			fallthrough
		case foldable(in.b, i):
			def := code[all[in.b].def]
			in.mem, in.b, def.form = def.mem, none, nil
		}
	}
	return compact(code)
}

func (in *inst) mentions(r reg) bool {
	return in.d == r || in.a == r || in.b == r || in.c == r || in.mem.base == r || in.mem.index == r
}
