package compiled

import (
	"maps"
	"math/bits"

	"github.com/sluice/sluice/internal/kir"
)

// A Survey says what the items of one launch do, as far as fusing it depends on that.
type Survey struct {
	Fallible bool  // some check may fail
	Uses     []Use // by argument

	offsets map[*kir.Instr]int // as for kir.Part
}

// A Use says what the items of a launch do with a global memory. An item's own element is the one at
// its index in an image or a window, and in a buffer the one at its place in the range, counted row by row.
type Use struct {
	Own bool // each item has its own element, and touches no other
	// Defines says that there are no other elements, and that no item leaves its own unwritten
	// or reads it first.
	Defines bool
}

// Survey examines a launch of a kernel that has no work-groups.
func (c *Call) Survey() *Survey {
	k := c.Kernel
	s := &Survey{Uses: make([]Use, len(k.Args)), offsets: make(map[*kir.Instr]int)}
	checks := 0
	for in := range kir.Walk(k.Body) {
		if in.Op.Checks() {
			checks++
		}
	}
	s.Fallible = bits.OnesCount64(uint64(k.proof().run(c))) < checks

	solver := solver{c, make(map[*kir.Instr]*linear)}
	for arg, m := range k.Args {
		if !m.Space.Global() {
			continue
		}
		strides, enough, exact := c.layout(arg)
		own := enough && !kir.Contains(k.Body, func(in *kir.Instr) (other bool) {
			if in.Mem == m && in.Accessed() != kir.Void {
				offset, ok := solver.offset(in, strides)
				s.offsets[in], other = offset, !ok
			}
			return other
		})
		defines := own && exact && (m.Access == kir.Overwrite || s.fills(k.Body, &k.slots[arg], map[int]bool{}))
		s.Uses[arg] = Use{own, defines}
	}
	return s
}

// layout returns how many elements apart the own elements of neighbouring items are, in each
// dimension. It also reports whether each item has one, and whether there are no others.
func (c *Call) layout(arg int) (strides [3]int, enough, exact bool) {
	x, y, z := c.Size[0], c.Size[1], c.Size[2]
	if c.Kernel.Args[arg].Space == kir.Buffer {
		n := c.Dim(arg, kir.Length)
		return [3]int{1, x, x * y}, n >= x*y*z, n == x*y*z
	}
	dims := c.dims(arg)
	width, height, depth := dims[kir.Width], dims[kir.Height], dims[kir.Depth]
	return [3]int{1, dims[kir.Pitch], dims[kir.SlicePitch]}, width >= x && height >= y && depth >= z, c.Size == [3]int{width, height, depth}
}

// fills reports whether some code writes all of an item's own element before it can read any,
// given the offsets that have been written already.
func (s *Survey) fills(list []*kir.Instr, arg *slot, written map[int]bool) bool {
	reads := func(in *kir.Instr) bool { return in.Op == kir.Load && in.Mem == arg.Memory }
	for i, in := range list {
		switch {
		case in.Op == kir.Store && in.Mem == arg.Memory:
			if written[s.offsets[in]] = true; len(written) == arg.scalars {
				return true
			}
		case in.Op == kir.Block && s.fills(in.Body, arg, maps.Clone(written)),
			in.Op == kir.If && s.fills(in.Body, arg, maps.Clone(written)) && s.fills(in.Else, arg, maps.Clone(written)):
			return true
		case in.Escapes(), kir.Contains(list[i:i+1], reads):
			return false
		}
	}
	return false
}

// A linear is a constant plus a multiple of the item's index in each dimension. Like the
// kernel's own arithmetic, it wraps.
type linear struct {
	constant int64
	times    [3]int64
}

func (l *linear) isConstant() bool { return l.times == [3]int64{} }

// plus returns l + factor*other.
func (l linear) plus(factor int64, other *linear) *linear {
	l.constant += factor * other.constant
	for d := range l.times {
		l.times[d] += factor * other.times[d]
	}
	return &l
}

// A solver finds the values that are linear in one launch.
type solver struct {
	*Call
	known map[*kir.Instr]*linear
}

// offset returns where in the item's own element an access is, if it is there.
func (s solver) offset(access *kir.Instr, strides [3]int) (bytes int, ok bool) {
	index, size := s.solve(access.Args[0]), access.Accessed().Size()
	each := int64(access.Mem.Size / size)
	if index == nil || index.constant < 0 || index.constant >= each {
		return 0, false
	}
	for d, n := range s.Size {
		if n > 1 && index.times[d] != int64(strides[d])*each {
			return 0, false
		}
	}
	return int(index.constant) * size, true
}

// solve returns a value as a linear, or nil.
func (s solver) solve(in *kir.Instr) *linear {
	l, ok := s.known[in]
	if !ok {
		l = s.derive(in)
		s.known[in] = l
	}
	return l
}

func (s solver) derive(in *kir.Instr) *linear {
	if in.Op == kir.ID {
		l := new(linear)
		l.times[in.Aux] = 1
		return l
	}
	var args [3]*linear
	var bounds [3]kir.Interval
	constant := true
	if in.Op.Computes() {
		for i, arg := range in.Args {
			if args[i] = s.solve(arg); args[i] == nil {
				return nil
			}
			bounds[i], constant = kir.Interval{Lo: args[i].constant, Hi: args[i].constant}, constant && args[i].isConstant()
		}
	}
	switch x, y := args[0], args[1]; {
	case in.Op == kir.For:
	case constant:
		if b := newStep(s.Kernel.Kernel, in).bound(s.Call, bounds); b.Lo == b.Hi && !in.Type.IsFloat() {
			return &linear{constant: b.Lo}
		}
	case in.Type != kir.I64:
	case in.Op == kir.Add:
		return x.plus(1, y)
	case in.Op == kir.Sub:
		return x.plus(-1, y)
	case in.Op == kir.Mul && x.isConstant():
		return linear{}.plus(x.constant, y)
	case in.Op == kir.Mul && y.isConstant():
		return linear{}.plus(y.constant, x)
	case in.Op == kir.Shl && y.isConstant():
		return linear{}.plus(1<<uint64(y.constant), x)
	}
	return nil
}
