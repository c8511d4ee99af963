package amd64

import "slices"

// The allocator gives each virtual register one place for all of its life: a register of
// the processor, or a slot in the frame. It serves those of the hottest loops first, and
// among them the ones that are used most for their length. So what is spilled is mostly
// a loop's constants, which instructions can read from memory at no cost.

var generalRegs = []reg{rcx, rsi, rdi, r8, r9, r10, r11, r15, rbp, r12, r13}

// vectorRegs returns those that can be allocated.
func (e *encoder) vectorRegs() (list []reg) {
	for r := ymm0; r < ymm0+16<<bit(e.avx512); r++ {
		if r != scratch0 && r != scratch1 {
			list = append(list, r)
		}
	}
	return list
}

// A location is a register, or else memory.
type location struct {
	reg reg
	mem mem
}

// A timeline has a bit for each position at which a register is taken.
type timeline []uint64

// span calls a function for each word that holds positions from start to end, until it returns false.
func span(start, end int32, visit func(word int32, bits uint64) bool) bool {
	for word := start / 64; word <= end/64; word++ {
		bits := ^uint64(0)
		if word == start/64 {
			bits <<= start % 64
		}
		if word == end/64 {
			bits &= ^uint64(0) >> (63 - end%64)
		}
		if !visit(word, bits) {
			return false
		}
	}
	return true
}

// take reserves the register for a life, if it is free.
func (t timeline) take(u *usage) bool {
	return span(u.start, u.end, func(word int32, bits uint64) bool { return t[word]&bits == 0 }) &&
		span(u.start, u.end, func(word int32, bits uint64) bool {
			t[word] |= bits
			return true
		})
}

// allocate returns the location of each register, and those of the processor that are in use.
func (s *listing) allocate(code []*inst) (locations []location, used []reg) {
	all, words, vectorRegs := s.usages(code), len(code)/32+1, s.vectorRegs()
	order, hints := s.rank(code, all)
	taken := make(timeline, int(firstVirtual)*words)
	locations = make([]location, len(s.virtuals))
	for r := range firstVirtual {
		locations[r].reg = r
	}
	for _, r := range order {
		try := func(candidate reg) bool {
			if candidate != none && taken[int(candidate)*words:].take(&all[r]) {
				locations[r].reg = candidate
			}
			return locations[r].reg != none
		}
		candidates := generalRegs
		if s.virtuals[r].vector {
			candidates = vectorRegs
		}
		if !try(locations[hints[r][0]].reg) && !try(locations[hints[r][1]].reg) && !slices.ContainsFunc(candidates, try) {
			continue
		}
		if !slices.Contains(used, locations[r].reg) {
			used = append(used, locations[r].reg)
		}
	}
	s.spill(code, locations)
	return locations, used
}

// rank returns the virtual registers in the order of their claims, and for each the ones
// that it would save a move to share a register with.
func (s *listing) rank(code []*inst, all []usage) (order []reg, hints [][2]reg) {
	hints = make([][2]reg, len(s.virtuals))
	depth, count := make([]uint8, len(s.virtuals)), make([]uint32, len(s.virtuals))
	for _, in := range code {
		level := uint8(0)
		if in.cold == 0 {
			level = uint8(max(int(in.depth)+64, 1))
		}
		for _, r := range [...]reg{in.d, in.a, in.b, in.c, in.mem.base, in.mem.index} {
			if level > depth[r] {
				depth[r], count[r] = level, 0
			}
			if level == depth[r] {
				count[r]++
			}
		}
		for _, from := range in.ties() {
			if in.d >= firstVirtual && from >= firstVirtual && (all[from].end == all[in.d].start-1 || in.layout == copying) {
				hints[in.d][0], hints[from][1] = from, in.d
			}
		}
	}
	var keys []uint64
	for r := firstVirtual; int(r) < len(all); r++ {
		if s.virtuals[r].pinned {
			depth[r] = 255
		}
		if u := &all[r]; u.defs > 0 {
			density := min(uint64(count[r])<<20/uint64(u.end-u.start+1), 1<<24-1)
			keys = append(keys, ^(uint64(depth[r])<<24|density)<<32|uint64(r))
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		order = append(order, reg(uint32(key)))
	}
	return order, hints
}

// ties returns the operands that an instruction needs no move for, if d is one of them.
func (in *inst) ties() [3]reg {
	switch {
	case in.layout == copying:
		return [3]reg{in.b}
	case in.layout == fused, in.layout == blend:
		return [3]reg{in.b, in.a, in.c}
	case in.layout == binary && in.traits&(commutes|decides) != 0:
		return [3]reg{in.b, in.a}
	case in.layout == binary || in.layout == inPlace:
		return [3]reg{in.a}
	}
	return [3]reg{}
}

// spill finds memory for the registers that have none of the processor's.
func (s *listing) spill(code []*inst, locations []location) {
	for _, in := range code {
		switch at, v := &locations[in.d], &s.virtuals[in.d]; {
		case in.d == none || at.reg != none || at.mem.exists():
		case v.home.exists():
			at.mem = v.home
		case in.form == split && locations[in.b].reg == none:
			at.mem = locations[in.b].mem
		case v.vector:
			at.mem = s.reserve(s.vectorSize())
		default:
			at.mem = s.reserve(8)
		}
	}
}
