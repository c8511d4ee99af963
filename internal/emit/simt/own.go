package simt

import (
	"maps"
	"math"

	"github.com/sluice/sluice/internal/kir"
)

// ownElements returns each local array in the shape of the group of which an item only
// ever uses its own element, and the size of that.
func ownElements(k *kir.Kernel) map[*kir.Memory]int {
	own, spread := make(map[*kir.Memory]int), make(map[*kir.Memory]bool)
	for in := range kir.Walk(k.Body) {
		if in.Accessed() != kir.Void && in.Mem.Space == kir.Local {
			own[in.Mem], spread[in.Mem] = in.Mem.Size/k.GroupItems(), spread[in.Mem] || !isOwn(k, in)
		}
	}
	maps.DeleteFunc(own, func(m *kir.Memory, _ int) bool { return spread[m] })
	return own
}

// isOwn reports whether an access to local memory is a plain one, within the item's own element.
func isOwn(k *kir.Kernel, in *kir.Instr) bool {
	size := in.Mem.Size / k.GroupItems()
	if in.Op.Atomic() || k.GroupItems() == 1 || size*k.GroupItems() != in.Mem.Size || size%in.Mem.Align != 0 {
		return false
	}
	step, want := int64(size/in.Accessed().Size()), [3]int64{}
	for d, pitch := 0, step; d < 3; d, pitch = d+1, pitch*int64(k.Group[d]) {
		if k.Group[d] > 1 {
			want[d] = pitch
		}
	}
	f := linearForm(in.Args[0])
	return f.factors == want && f.rest.Within(0, step-1)
}

// isOwnField is [isOwn] for an access to a constant place in the element.
func isOwnField(k *kir.Kernel, in *kir.Instr) bool {
	rest := linearForm(in.Args[0]).rest
	return rest.Lo == rest.Hi && isOwn(k, in)
}

// A form is a sum of multiples of the item's coordinates, and something in an interval.
type form struct {
	factors [3]int64
	rest    kir.Interval
}

// maxTerms bounds how far an index is taken apart.
const maxTerms = 8

// splits reports whether a part of an index, at some depth in it, is taken apart.
func splits(in *kir.Instr, depth int) bool {
	return depth < maxTerms && (in.Op == kir.Add || in.Op == kir.Mul && in.Args[1].Range.Within(0, math.MaxInt16) && in.Args[1].Op == kir.Const)
}

func linearForm(index *kir.Instr) form {
	var of func(in *kir.Instr, depth int) form
	of = func(in *kir.Instr, depth int) (f form) {
		switch {
		case in.Op == kir.Item:
			f.factors[in.Aux] = 1
			return f
		case !splits(in, depth):
			return form{rest: in.Range}
		}
		x, y := of(in.Args[0], depth+1), of(in.Args[1], depth+1)
		for d := range f.factors {
			if in.Op == kir.Mul {
				f.factors[d] = x.factors[d] * y.rest.Lo
			} else {
				f.factors[d] = x.factors[d] + y.factors[d]
			}
		}
		f.rest = kir.Bound(in, [3]kir.Interval{x.rest, y.rest})
		return f
	}
	return of(index, 0)
}

// withinElement builds the rest of an index's form.
func withinElement(r *kir.Rewriter, index *kir.Instr) *kir.Instr {
	var of func(in *kir.Instr, depth int) *kir.Instr
	of = func(in *kir.Instr, depth int) *kir.Instr {
		switch {
		case in.Op == kir.Item:
			return r.Int(0)
		case !splits(in, depth):
			return r.Value(in)
		}
		return r.Op(in.Op, of(in.Args[0], depth+1), of(in.Args[1], depth+1))
	}
	return of(index, 0)
}

// privatize gives each item some bytes of its own in place of local memories: all of
// one, or its own element.
func privatize(k *kir.Kernel, sizes map[*kir.Memory]int) *kir.Kernel {
	private := make(map[*kir.Memory]*kir.Memory)
	for m, size := range sizes {
		private[m] = &kir.Memory{Name: m.Name, Space: kir.Private, Size: size, Align: m.Align}
	}
	r := k.Rewriter()
	r.Visit = func(in *kir.Instr) *kir.Instr {
		m := private[in.Mem]
		if m == nil {
			return r.Copy(in)
		}
		args := r.Values(in.Args)
		if in.Op != kir.Zero && m.Size < in.Mem.Size {
			args[0] = withinElement(r, in.Args[0])
		}
		return r.Emit(kir.Instr{Op: in.Op, Type: in.Type, Args: args, Mem: m})
	}
	return k.With(r.Run(&k.Func))
}
