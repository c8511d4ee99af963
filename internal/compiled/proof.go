package compiled

import (
	"encoding/binary"
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// Checks has a bit for each of a proof's checks.
type Checks uint64

// A proof finds the checks that cannot fail in a launch, by interval arithmetic on its
// range and its arguments.
type proof struct {
	checks []*kir.Instr
	tests  [][2]uint8 // the steps that give the operands of each
	steps  []step
}

// A step bounds one value from those of earlier steps.
type step struct {
	*kir.Instr
	from [3]uint8
	arg  int // that it reads
}

func newStep(k *kir.Kernel, in *kir.Instr) *step {
	return &step{Instr: in, arg: slices.Index(k.Args, in.Mem)}
}

const maxSteps = 128

func newProof(k *kir.Kernel) *proof {
	p, steps := new(proof), make(map[*kir.Instr]uint8)
	var add func(in *kir.Instr, depth int) (uint8, bool)
	add = func(in *kir.Instr, depth int) (_ uint8, ok bool) {
		if i, ok := steps[in]; ok || depth > maxSteps {
			return i, ok
		}
		s := newStep(k, in)
		if in.Op.Computes() && !in.Args[0].Type.IsFloat() || in.Op == kir.For {
			for i, arg := range in.Args {
				if s.from[i], ok = add(arg, depth+1); !ok {
					return 0, false
				}
			}
		}
		if len(p.steps) == maxSteps {
			return 0, false
		}
		steps[in], p.steps = uint8(len(p.steps)), append(p.steps, *s)
		return steps[in], true
	}
	for in := range kir.Walk(k.Body) {
		if in.Op.Checks() && len(p.checks) < 64 {
			x, okX := add(in.Args[0], 0)
			if y, okY := add(in.Args[len(in.Args)-1], 0); okX && okY {
				p.checks, p.tests = append(p.checks, in), append(p.tests, [2]uint8{x, y})
			}
		}
	}
	return p
}

func (p *proof) run(c *Call) (proven Checks) {
	var values [maxSteps]kir.Interval
	for i := range p.steps {
		s := &p.steps[i]
		values[i] = s.bound(c, [3]kir.Interval{values[s.from[0]], values[s.from[1]], values[s.from[2]]})
	}
	for i, test := range p.tests {
		if kir.Passes(p.checks[i].Op, values[test[0]], values[test[1]]) {
			proven |= 1 << i
		}
	}
	return proven
}

func (s *step) bound(c *Call, from [3]kir.Interval) kir.Interval {
	exactly := func(n int64) kir.Interval { return kir.Interval{Lo: n, Hi: n} }
	switch {
	case s.Type.IsFloat():
	case s.Op == kir.Const:
		return exactly(int64(s.Aux))
	case s.Op == kir.ID:
		return kir.Interval{Hi: max(int64(c.Size[s.Aux])-1, 0)}
	case s.Op == kir.Item:
		return kir.Interval{Hi: int64(c.Kernel.Group[s.Aux]) - 1}
	case s.Op == kir.Size:
		return exactly(int64(c.Size[s.Aux]))
	case s.Op == kir.Dim && s.Mem.Space.Global() && s.Aux != kir.Origin:
		return exactly(int64(c.Dim(s.arg, int(s.Aux))))
	case s.Op == kir.Load && s.Mem.Space == kir.Value && s.Args[0].Op == kir.Const && s.Harmless():
		var bits [8]byte
		copy(bits[:s.Type.Size()], c.Bytes(s.arg)[int(s.Args[0].Aux)*s.Type.Size():])
		return exactly(int64(s.Type.Wrap(binary.LittleEndian.Uint64(bits[:]))))
	case s.Op == kir.For && (s.Type != kir.U64 || from[0].Lo >= 0 && from[1].Lo >= 0):
		return kir.Interval{Lo: from[0].Lo, Hi: max(from[1].Hi, from[0].Lo+1) - 1}
	case s.Op.Computes():
		return kir.Bound(s.Instr, from)
	}
	return kir.Whole(s.Type)
}
