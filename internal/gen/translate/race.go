package translate

import (
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// Most races cannot be found without running the kernel. This file finds the one that
// sequential Go invites, in which several items change one place, as in "sum += x[i]".
// It follows the first items of a large launch. Where it cannot tell that two of them
// get there, it lets the kernel pass.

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
	loads   map[address]*kir.Instr // the latest from each
}

type address struct {
	memory *kir.Memory
	index  *kir.Instr
}

// A crowd is the items that get to some code.
type crowd struct {
	indices [3][]uint64 // in each dimension, of those that surely do if the data lets them
	// The dimensions in which data has a say, and those in which it must have some value.
	byData, byValue sources
}

// An outcome is what is known of a condition.
type outcome int8

const (
	fails outcome = iota - 1
	either
	holds
)

func (u *unit) refuseRaces(k *kir.Kernel) {
	search := func(index kir.Op, extent [3]int, body []*kir.Instr) {
		r := raceFinder{u, index, extent, make(map[*kir.Instr]sources), make(map[address]*kir.Instr)}
		var all crowd
		for d, n := range extent {
			for i := range uint64(n) {
				all.indices[d] = append(all.indices[d], i)
			}
		}
		r.list(body, all)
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

func (r *raceFinder) list(list []*kir.Instr, c crowd) {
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
			r.loads[address{in.Mem, in.Args[0]}] = in
		case in.Op == kir.Store && in.Mem.Space != kir.Private && r.races(in, c):
			refuse(r.places[in.Pos], "the items race here, since they change one place at once: "+
				"give each an element of its own, use a reducer, ReduceGroup, sync/atomic or kernel.AtomicAdd, or pick one of them by its index with ==")
		case in.Op == kir.If:
			r.list(in.Body, r.narrow(c, in.Args[0], holds))
			r.list(in.Else, r.narrow(c, in.Args[0], fails))
		case in.Op == kir.For:
			r.list(in.Body, r.narrow(r.narrow(c, in.Args[0], either), in.Args[1], either))
		case in.Op.Nests():
			r.list(in.Body, c)
		}
		if in.Op.Nests() && in.Escapes() {
			c = r.remaining(c, in)
		}
	}
}

// remaining returns the items that get past a construct, which some leave for an outer one.
func (r *raceFinder) remaining(c crowd, in *kir.Instr) crowd {
	if in.Op == kir.If && len(in.Else) == 0 && in.Body[len(in.Body)-1].Op == kir.Break {
		return r.narrow(c, in.Args[0], fails)
	}
	for inner := range kir.Walk([]*kir.Instr{in}) {
		if inner.Op == kir.If {
			c = r.narrow(c, inner.Args[0], either)
		}
	}
	return c
}

// narrow returns the items of a crowd for which a test has an outcome.
func (r *raceFinder) narrow(c crowd, test *kir.Instr, want outcome) crowd {
	from := r.sources[test]
	switch ordering := test.Op == kir.Lt || test.Op == kir.Le; {
	case from&fromUnknown != 0:
		return crowd{}
	case test.Op == kir.Not && test.Type == kir.Bool:
		return r.narrow(c, test.Args[0], -want)
	case test.Op == kir.And && want == holds, test.Op == kir.Or && want == fails:
		return r.narrow(r.narrow(c, test.Args[0], want), test.Args[1], want)
	case from&fromMemory != 0 && !r.comparesIndex(test):
		if c.byData |= from & fromItem; !ordering {
			c.byValue |= from & fromItem
		}
		return c
	}
	for d, indices := range c.indices {
		if from&(1<<d) != 0 {
			c.indices[d] = slices.DeleteFunc(slices.Clone(indices), func(i uint64) bool {
				result, known := r.value(test, d, i, 8)
				return !known || want == either || (result != 0) != (want == holds)
			})
		}
	}
	return c
}

// comparesIndex reports whether a test may compare something that follows from the item's index alone.
func (r *raceFinder) comparesIndex(test *kir.Instr) bool {
	return test.Op == kir.And || test.Op == kir.Or || test.Op.Compares() && slices.ContainsFunc(test.Args, func(arg *kir.Instr) bool {
		return r.sources[arg]&fromItem != 0 && r.sources[arg]&fromMemory == 0
	})
}

// value evaluates a shallow expression for one value of the index in a dimension.
func (r *raceFinder) value(in *kir.Instr, dimension int, index uint64, depth int) (_ uint64, known bool) {
	const large = 1 << 20
	switch {
	case in.Op == kir.Const:
		return in.Aux, true
	case in.Op == r.index && in.Aux == uint64(dimension):
		return index, true
	case in.Op == r.index, in.Op == kir.ID:
		return 0, true
	case !in.Op.Computes() || depth == 0:
		return large, r.sources[in]&fromItem == 0 && in.Type.IsInt() && in.Type.Size() >= 4
	}
	var args [3]uint64
	for i, arg := range in.Args {
		if args[i], known = r.value(arg, dimension, index, depth-1); !known {
			return 0, false
		}
	}
	return kir.Eval(in, args)
}

func (r *raceFinder) races(store *kir.Instr, c crowd) bool {
	index, value := store.Args[0], store.Args[1]
	if r.sources[index]&fromUnknown != 0 {
		return false
	}
	var several, all sources // the dimensions in which several items reach the place, and those with several items
	for d, n := range r.extent {
		if bit := sources(1) << d; n > 1 {
			// Data is not taken to pick one item for a place that is fixed.
			if all |= bit; r.sources[index]&bit == 0 && len(c.indices[d]) > 1 && (c.byValue&bit == 0 || index.Op == kir.Const) {
				several |= bit
			}
		}
	}
	if several == 0 || r.index == kir.ID && several != all { // a range may be one item wide
		return false
	}
	old := r.loads[address{store.Mem, index}]
	if old != nil && uses(value, old, make(map[*kir.Instr]bool)) {
		return true
	}
	return r.sources[value]&several != 0 && (old != nil || c.byData&several == 0)
}

// uses reports whether a value is computed from another.
func uses(in, other *kir.Instr, seen map[*kir.Instr]bool) bool {
	if seen[in] {
		return false
	}
	seen[in] = true
	return in == other || slices.ContainsFunc(in.Args, func(arg *kir.Instr) bool { return uses(arg, other, seen) })
}
