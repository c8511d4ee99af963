package simt

import "github.com/sluice/sluice/internal/kir"

// constants holds the bits of those values and variables that are known, as some code is followed.
type constants map[*kir.Instr]uint64

func (c constants) of(in *kir.Instr) (bits uint64, ok bool) {
	if in.Op == kir.Const {
		return in.Aux, true
	}
	bits, ok = c[in]
	return bits, ok
}

// step follows one instruction. It does not enter a construct, and forgets the variables that are set there.
func (c constants) step(in *kir.Instr) {
	var bits uint64
	var ok bool
	switch {
	case in.Op.Computes():
		bits, ok = c.compute(in)
	case in.Op == kir.Get:
		bits, ok = c.of(in.Args[0])
	case in.Op == kir.Set:
		bits, ok = c.of(in.Args[1])
		in = in.Args[0]
	case in.Op.Nests():
		for inner := range kir.Walk([]*kir.Instr{in}) {
			if inner.Op == kir.Set {
				delete(c, inner.Args[0])
			}
		}
	}
	if ok {
		c[in] = bits
	} else {
		delete(c, in)
	}
}

func (c constants) compute(in *kir.Instr) (bits uint64, ok bool) {
	var args [3]uint64
	for i, arg := range in.Args {
		if args[i], ok = c.of(arg); !ok {
			return 0, false
		}
	}
	return kir.Eval(in, args)
}

// evaluate returns the bits of a value that depends on nothing but the item's index in a work-group of one row.
func evaluate(in *kir.Instr, item int, known constants) (bits uint64, ok bool) {
	if in.Op == kir.Item {
		known[in] = uint64(item)
	}
	if bits, ok = known.of(in); ok || !in.Op.Computes() || !in.Harmless() {
		return bits, ok
	}
	for _, arg := range in.Args {
		if _, ok := evaluate(arg, item, known); !ok {
			return 0, false
		}
	}
	known.step(in)
	return known.of(in)
}
