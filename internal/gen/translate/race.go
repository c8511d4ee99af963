package translate

import (
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// Most races cannot be found without running the kernel. This file finds the one that
// sequential Go invites, in which several items change one place, as in "sum += x[i]".
// Where it cannot tell that two items get there, it lets the kernel pass.

// sources is a set of things that a value follows from. The three lowest bits are
// the dimensions of the item's index.
type sources uint8

const (
	fromMemory  sources = 1 << (3 + iota) // what is loaded from a buffer or from local memory
	fromUnknown                           // a variable, private memory or an atomic operation
	fromItem    = fromMemory - 1
)

// A raceFinder searches the code that each item runs: a phase, or a whole kernel.
type raceFinder struct {
	*unit
	index   kir.Op // Item or ID
	extent  [3]int // how many values of the index to try in each dimension
	sources map[*kir.Instr]sources
	loads   []*kir.Instr
}

func (u *unit) refuseRaces(k *kir.Kernel) {
	search := func(index kir.Op, extent [3]int, body []*kir.Instr) {
		r := raceFinder{unit: u, index: index, extent: extent, sources: make(map[*kir.Instr]sources)}
		r.list(body, nil)
	}
	if !k.Grouped() && k.Dims > 0 {
		extent := [3]int{1, 1, 1}
		copy(extent[:k.Dims], []int{4, 4, 4})
		search(kir.ID, extent, k.Body)
	}
	for in := range kir.Walk(k.Body) {
		if in.Op == kir.Phase {
			search(kir.Item, k.Group, in.Body)
		}
	}
}

// list searches code that is reached only as some conditions decide.
func (r *raceFinder) list(list, guards []*kir.Instr) {
	for _, in := range list {
		for _, arg := range in.Args {
			r.sources[in] |= r.sources[arg]
		}
		switch {
		case in.Op == r.index:
			r.sources[in] = 1 << in.Aux
		case in.Op == kir.Var, in.Op.Atomic(), in.Op == kir.Load && in.Mem.Space == kir.Private:
			r.sources[in] |= fromUnknown
		case in.Op == kir.Load && in.Mem.Space != kir.Value:
			r.sources[in] |= fromMemory
			r.loads = append(r.loads, in)
		case in.Op == kir.Store && in.Mem.Space != kir.Private && r.races(in, guards):
			refuse(r.places[in.Pos], "the items race here, since they change one place at once: "+
				"give each an element of its own, use a reducer or sync/atomic, or let only one of them do it")
		case in.Op == kir.If, in.Op == kir.For:
			inner := append(slices.Clip(guards), in.Args...)
			r.list(in.Body, inner)
			r.list(in.Else, inner)
		case in.Op.Nests():
			r.list(in.Body, guards)
		}
		if in.Op.Nests() && in.Escapes() {
			for inner := range kir.Walk([]*kir.Instr{in}) {
				if inner.Op == kir.If {
					guards = append(slices.Clip(guards), inner.Args[0])
				}
			}
		}
	}
}

func (r *raceFinder) races(store *kir.Instr, guards []*kir.Instr) bool {
	index, value := store.Args[0], store.Args[1]
	var tests []*kir.Instr
	for _, guard := range guards {
		tests = appendTests(tests, guard)
	}
	if r.sources[index]&fromUnknown != 0 || slices.ContainsFunc(tests, func(t *kir.Instr) bool { return r.sources[t]&fromUnknown != 0 }) {
		return false
	}
	var several, all sources // the dimensions in which several items reach the place, and those with several items
	for d, n := range r.extent {
		if bit := sources(1) << d; n > 1 {
			if all |= bit; r.sources[index]&bit == 0 && !r.singlesOut(tests, d, index.Op == kir.Const) {
				several |= bit
			}
		}
	}
	if several == 0 || r.index == kir.ID && several != all { // a range may be one item wide
		return false
	}
	old := slices.IndexFunc(r.loads, func(load *kir.Instr) bool { return load.Mem == store.Mem && load.Args[0] == index })
	if old >= 0 && uses(value, r.loads[old], make(map[*kir.Instr]bool)) {
		return true
	}
	chosenByData := slices.ContainsFunc(tests, func(t *kir.Instr) bool { return r.sources[t]&fromMemory != 0 && r.sources[t]&several != 0 })
	return r.sources[value]&several != 0 && (old >= 0 || !chosenByData)
}

// appendTests appends the comparisons and other values that a condition is made of.
func appendTests(tests []*kir.Instr, in *kir.Instr) []*kir.Instr {
	switch {
	case slices.Contains(tests, in):
		return tests
	case in.Type == kir.Bool && (in.Op == kir.And || in.Op == kir.Or || in.Op == kir.Not):
		for _, arg := range in.Args {
			tests = appendTests(tests, arg)
		}
		return tests
	}
	return append(tests, in)
}

// singlesOut reports whether some tests may let only one item through in a dimension.
// One of data is not taken to, if the place is fixed.
func (r *raceFinder) singlesOut(tests []*kir.Instr, dimension int, fixed bool) bool {
	bounds := 0
	for _, test := range tests {
		switch s := r.sources[test]; {
		case s&(1<<dimension) == 0, s&fromMemory != 0 && fixed && !r.comparesIndex(test):
		case test.Op != kir.Lt && test.Op != kir.Le:
			return true
		default:
			if bounds++; bounds == 2 || r.nearEdge(test, dimension) {
				return true
			}
		}
	}
	return false
}

// comparesIndex reports whether one side of a test follows from the item's index alone.
func (r *raceFinder) comparesIndex(test *kir.Instr) bool {
	return test.Op.Compares() && slices.ContainsFunc(test.Args, func(arg *kir.Instr) bool {
		return r.sources[arg]&fromItem != 0 && r.sources[arg]&fromMemory == 0
	})
}

// nearEdge reports whether a test of constants and the index is true, or false, for
// only one of its values.
func (r *raceFinder) nearEdge(test *kir.Instr, dimension int) bool {
	passed := 0
	for i := range r.extent[dimension] {
		result, known := r.value(test, uint64(i), 8)
		if !known {
			return false
		}
		passed += int(result)
	}
	return passed == 1 || passed == r.extent[dimension]-1
}

// value evaluates a shallow expression for one value of the index.
func (r *raceFinder) value(in *kir.Instr, index uint64, depth int) (_ uint64, known bool) {
	switch {
	case in.Op == kir.Const:
		return in.Aux, true
	case in.Op == r.index:
		return index, true
	case !in.Op.Computes() || depth == 0:
		return 0, false
	}
	var args [3]uint64
	for i, arg := range in.Args {
		if args[i], known = r.value(arg, index, depth-1); !known {
			return 0, false
		}
	}
	return kir.Eval(in, args)
}

// uses reports whether a value is computed from another.
func uses(in, other *kir.Instr, seen map[*kir.Instr]bool) bool {
	if seen[in] {
		return false
	}
	seen[in] = true
	return in == other || slices.ContainsFunc(in.Args, func(arg *kir.Instr) bool { return uses(arg, other, seen) })
}
