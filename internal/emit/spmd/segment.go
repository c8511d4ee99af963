package spmd

import (
	"math/bits"
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// Many values of a row are linear in the item's index, piece by piece: "x < width" is
// true and then false, "min(x, last)" follows x and then stops, and "i % width" climbs
// and then starts again. A segment is a run of items within which each such value stays
// in one piece. Its length is worked out once, from the values at its first item.

// A piece says how a value changes from one item of a segment to the next.
type piece struct {
	stride int64
	limits bool // that holds only so far
}

// A row is the pieces in the body of a Lanes.
type row struct {
	lanes  *kir.Instr
	pieces map[*kir.Instr]piece
	order  []*kir.Instr           // the keys of pieces, as the body has them
	guards map[*kir.Instr][]guard // for each check, some that hold for any item that gets to it
}

// A guard is a condition that is the same throughout a segment, and its value.
type guard struct {
	condition *kir.Instr
	value     bool
}

const (
	maxStride = 64 // of a value that limits a segment
	minPeriod = 32 // of a value that starts again: shorter segments would not pay
)

func newRow(lanes *kir.Instr) *row {
	r := &row{lanes: lanes, pieces: make(map[*kir.Instr]piece), guards: make(map[*kir.Instr][]guard)}
	indices := make(map[*kir.Instr]bool)
	for in := range kir.Walk(lanes.Body) {
		if in.Accessed() != kir.Void {
			markOperands(in.Args[0], indices)
		}
	}
	for in := range kir.Walk(lanes.Body) {
		if p, ok := r.pieceOf(in, indices[in]); ok {
			r.pieces[in], r.order = p, append(r.order, in)
		}
	}
	r.findGuards(lanes.Body, nil)
	return r
}

func (r *row) findGuards(list []*kir.Instr, guards []guard) {
	for _, in := range list {
		switch {
		case in.Op.Checks():
			r.guards[in] = guards
		case in.Op != kir.If:
			r.findGuards(in.Body, guards)
		default:
			_, known := r.stride(in.Args[0])
			sides := [2][]guard{guards, guards}
			for i, side := range [][]*kir.Instr{in.Body, in.Else} {
				if known {
					sides[i] = append(slices.Clip(guards), guard{in.Args[0], i == 0})
				}
				r.findGuards(side, sides[i])
			}
			if leaves(in.Body) {
				guards = sides[1]
			} else if leaves(in.Else) {
				guards = sides[0]
			}
		}
	}
}

func leaves(list []*kir.Instr) bool { return len(list) > 0 && list[len(list)-1].Op == kir.Break }

func markOperands(in *kir.Instr, marked map[*kir.Instr]bool) {
	if (in.Op.Computes() || in.Op == kir.Get || in.Op == kir.Var) && !marked[in] {
		marked[in] = true
		for _, arg := range in.Args {
			markOperands(arg, marked)
		}
	}
}

// limited reports whether a segment can end before the row does.
func (r *row) limited() bool {
	for _, p := range r.pieces {
		if p.limits {
			return true
		}
	}
	return false
}

func (r *row) stride(in *kir.Instr) (_ int64, known bool) {
	switch {
	case in == r.lanes:
		return 1, true
	case in.Depth < r.lanes.Depth:
		return 0, true
	}
	p, known := r.pieces[in]
	return p.stride, known
}

// pieceOf returns that of a value or a check, if it has one. Those that make the worst of
// the other case have one only if they are part of an index, where it saves a gather.
func (r *row) pieceOf(in *kir.Instr, isIndex bool) (_ piece, ok bool) {
	args := in.Args
	if in.Op.Checks() {
		args = in.Tested()
	} else if !in.Op.Computes() {
		return piece{}, false
	}
	var s [3]int64
	for i, arg := range args {
		if s[i], ok = r.stride(arg); !ok {
			return piece{}, false
		}
	}
	moving := s[0] + s[1] + s[2]
	climbs := 0 < moving && moving <= maxStride && (moving == s[0] || moving == s[1] || moving == s[2])
	switch {
	case in.Op.Checks():
		return piece{limits: true}, s == [3]int64{} || in.Op == kir.CheckIndex && climbs && moving == s[0]
	case s == [3]int64{}:
		return piece{}, in.Harmless()
	case widens(in):
		return piece{moving, !steady(args[0])}, climbs
	}
	if stride, linear := strideOf(in, s); linear {
		return piece{stride: stride}, true
	}
	switch period := periodOf(in); {
	case !climbs:
	case in.Op.Compares():
		return piece{limits: true}, true
	case in.Op == kir.Min || in.Op == kir.Max || in.Op == kir.Select:
		return piece{moving, true}, isIndex
	case s[0] == 1 && (period < 0 || period >= minPeriod):
		if in.Op == kir.Rem || in.Op == kir.And {
			return piece{1, true}, true
		}
		return piece{limits: true}, true
	}
	return piece{}, false
}

// periodOf returns what an operation divides by: -1 if that is not a constant, and 0 if it does not.
func periodOf(in *kir.Instr) int64 {
	if len(in.Args) != 2 {
		return 0
	}
	switch n, constant := in.Args[1].Int(); {
	case (in.Op == kir.Div || in.Op == kir.Rem) && !constant:
		return -1
	case in.Op == kir.Div || in.Op == kir.Rem:
		return max(n, 0)
	case in.Op == kir.And && constant && n > 0 && bits.OnesCount64(uint64(n)+1) == 1 && n < kir.Whole(in.Type).Hi:
		return n + 1
	case in.Op == kir.Shr && constant && n < int64(in.Type.Bits())-1:
		return 1 << n
	}
	return 0
}

// A segment is the code that measures one, and the values at its first item.
type segment struct {
	*kir.Rewriter
	*row
	start  *kir.Instr
	first  map[*kir.Instr]*kir.Instr
	length *kir.Instr // a U64; zero if the first item needs the general code
}

// measure builds the code for a segment of at most some items.
func (r *row) measure(w *kir.Rewriter, start, most *kir.Instr) *segment {
	s := &segment{w, r, start, map[*kir.Instr]*kir.Instr{r.lanes: start}, w.Convert(kir.U64, most)}
	var checks []*kir.Instr
	for _, in := range r.order {
		switch {
		case in.Op.Checks():
			checks = append(checks, in)
		case r.pieces[in].limits && periodOf(in) != 0:
			s.period(in)
		default:
			var args []*kir.Instr
			for _, arg := range in.Args {
				args = append(args, s.at(arg))
			}
			if s.first[in] = w.Emit(kir.Instr{Op: in.Op, Type: in.Type, Args: args}); r.pieces[in].limits {
				s.limit(s.reach(in))
			}
		}
	}
	s.check(checks)
	return s
}

// at returns the value that an operand has at the first item.
func (s *segment) at(in *kir.Instr) *kir.Instr {
	if value := s.first[in]; value != nil {
		return value
	}
	return s.Value(in)
}

func (s *segment) limit(items *kir.Instr) { s.length = s.Op(kir.Min, s.length, items) }

func (s *segment) count(n int64) *kir.Instr { return s.Const(kir.U64, uint64(n)) }

// distance returns how far a value lies below another, going upwards.
func (s *segment) distance(from, to *kir.Instr) *kir.Instr {
	return s.Convert(kir.U64, s.Convert(from.Type.Unsigned(), s.Op(kir.Sub, to, from)))
}

// through returns how many items it takes x to get past a value that is not below it.
func (s *segment) through(x, last *kir.Instr) *kir.Instr {
	stride, _ := s.stride(x)
	return s.OpInt(kir.Add, s.OpInt(kir.Div, s.distance(s.at(x), last), stride), 1)
}

// until returns how many items it takes x to reach a value that is above it.
func (s *segment) until(x, end *kir.Instr) *kir.Instr { return s.through(x, s.OpInt(kir.Sub, end, 1)) }

// unwrapped returns for how many items x does not wrap around.
func (s *segment) unwrapped(x *kir.Instr) *kir.Instr {
	if steady(x) {
		return s.count(-1)
	}
	greatest := kir.Whole(x.Type).Hi
	if x.Type == kir.U64 {
		greatest = -1
	}
	return s.through(x, s.Const(x.Type, uint64(greatest)))
}

// reach returns how many items stay in the first one's piece of a value.
func (s *segment) reach(in *kir.Instr) *kir.Instr {
	if in.Op == kir.Convert {
		return s.unwrapped(in.Args[0])
	}
	n := len(in.Args)
	x, other, swapped := in.Args[n-2], in.Args[n-1], false
	if stride, _ := s.stride(x); stride == 0 {
		x, other, swapped = other, x, true
	}
	from, to, none := s.at(x), s.at(other), s.count(0)
	switch {
	case in.Op == kir.Select && swapped:
		return s.Op(kir.Select, s.at(in.Args[0]), none, s.count(-1))
	case in.Op == kir.Select:
		return s.Op(kir.Select, s.at(in.Args[0]), s.count(-1), none)
	case in.Op == kir.Min:
		return s.Op(kir.Select, s.Op(kir.Le, from, to), s.through(x, to), none)
	case in.Op == kir.Max:
		return s.Op(kir.Select, s.Op(kir.Le, to, from), s.unwrapped(x), none)
	case in.Op == kir.Eq || in.Op == kir.Ne:
		return s.Op(kir.Select, s.Op(kir.Eq, from, to), s.count(1), s.until(x, to))
	case (in.Op == kir.Lt) != swapped:
		return s.Op(kir.Select, s.Op(kir.Lt, from, to), s.until(x, to), s.unwrapped(x))
	}
	return s.Op(kir.Select, s.Op(kir.Le, from, to), s.through(x, to), s.unwrapped(x))
}

// period handles a quotient or a remainder, of a value that must not be negative.
func (s *segment) period(in *kir.Instr) {
	x, zero := s.at(in.Args[0]), s.Const(in.Type, 0)
	divisor := s.Const(in.Type, uint64(periodOf(in)))
	if periodOf(in) < 0 {
		divisor = s.at(in.Args[1])
	}
	sound := s.Op(kir.And, s.Op(kir.Le, zero, x), s.Op(kir.Lt, zero, divisor))
	divisor = s.OpInt(kir.Max, divisor, 1)
	quotient := s.Op(kir.Div, x, divisor)
	rest := s.Op(kir.Sub, x, s.Op(kir.Mul, quotient, divisor))
	if s.first[in] = quotient; s.pieces[in].stride != 0 {
		s.first[in] = rest
	}
	s.limit(s.Op(kir.Select, sound, s.distance(rest, divisor), s.count(0)))
	s.limit(s.unwrapped(in.Args[0]))
}

// check makes the items of a segment all pass each check, or all be kept from it. Any other
// item is left to the general code.
func (s *segment) check(checks []*kir.Instr) {
	length := s.Var(s.length)
	for len(checks) > 0 {
		guards, reached := s.guards[checks[0]], s.Const(kir.Bool, 1)
		for _, g := range guards {
			holds := s.at(g.condition)
			if !g.value {
				holds = s.Op(kir.Not, holds)
			}
			reached = s.Op(kir.And, reached, holds)
		}
		n := 1
		for n < len(checks) && slices.Equal(s.guards[checks[n]], guards) {
			n++
		}
		s.If(reached, func() {
			for _, in := range checks[:n] {
				s.Set(length, s.Op(kir.Min, s.Get(length), s.passing(in)))
			}
		}, nil)
		checks = checks[n:]
	}
	s.length = s.Get(length)
}

// passing returns how many items pass a check, from the first on.
func (s *segment) passing(in *kir.Instr) *kir.Instr {
	x := s.at(in.Args[0])
	var passes *kir.Instr
	switch zero := s.Const(x.Type, 0); in.Op {
	case kir.CheckIndex:
		index, length := s.Convert(kir.U64, x), s.Convert(kir.U64, s.at(in.Args[1]))
		if stride, _ := s.stride(in.Args[0]); stride != 0 {
			room := s.Op(kir.Sub, s.Op(kir.Max, index, length), index)
			return s.OpInt(kir.Div, s.OpInt(kir.Add, room, stride-1), stride)
		}
		passes = s.Op(kir.Lt, index, length)
	case kir.CheckSlice:
		passes = s.Op(kir.Le, s.Convert(kir.U64, x), s.Convert(kir.U64, s.at(in.Args[1])))
	case kir.CheckDivide:
		passes = s.Op(kir.Ne, x, zero)
	default:
		passes = s.Op(kir.Le, zero, x)
	}
	return s.Op(kir.Select, passes, s.count(-1), s.count(0))
}

// simplify returns a [kir.Rewriter.Visit] for the items of the segment, given their counter.
func (s *segment) simplify(counter *kir.Instr, next func(*kir.Instr) *kir.Instr) func(*kir.Instr) *kir.Instr {
	return func(in *kir.Instr) *kir.Instr {
		switch p, ok := s.pieces[in]; {
		case !ok, p.stride != 0 && !p.limits && !widens(in):
			return next(in)
		case in.Op.Checks():
			return nil
		case p.stride == 0:
			return s.first[in]
		default:
			scaled := func(x *kir.Instr) *kir.Instr { return s.OpInt(kir.Mul, s.Convert(in.Type, x), p.stride) }
			origin, step := s.Op(kir.Sub, s.first[in], scaled(s.start)), scaled(counter)
			return s.Within(in.Range, func() *kir.Instr { return s.Op(kir.Add, step, origin) })
		}
	}
}
