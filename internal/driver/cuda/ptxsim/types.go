package ptxsim

import "strconv"

// A scalar is one of PTX's fundamental types.
type scalar struct {
	kind byte // 'b', 'u', 's', 'f', or 'p' for a predicate
	bits uint8
}

var (
	pred              = scalar{'p', 1}
	b8, b16, b32, b64 = scalar{'b', 8}, scalar{'b', 16}, scalar{'b', 32}, scalar{'b', 64}
	u8, u16, u32, u64 = scalar{'u', 8}, scalar{'u', 16}, scalar{'u', 32}, scalar{'u', 64}
	s8, s16, s32, s64 = scalar{'s', 8}, scalar{'s', 16}, scalar{'s', 32}, scalar{'s', 64}
	f32, f64          = scalar{'f', 32}, scalar{'f', 64}
)

// scalars finds a type by its name, which begins with a dot.
var scalars = func() map[string]scalar {
	m := map[string]scalar{}
	for _, t := range []scalar{pred, b8, b16, b32, b64, u8, u16, u32, u64, s8, s16, s32, s64, f32, f64} {
		m[t.String()] = t
	}
	return m
}()

func (t scalar) String() string {
	if t == pred {
		return ".pred"
	}
	return "." + string(t.kind) + strconv.Itoa(int(t.bits))
}

func (t scalar) size() int { return int(t.bits / 8) }

// integral reports whether t can hold an integer or an address.
func (t scalar) integral() bool { return t.kind != 'f' && t.kind != 'p' }

// extend widens the low bits of v to 64, with their sign if t is signed.
func (t scalar) extend(v uint64) uint64 {
	spare := (64 - t.bits) & 63
	if t.kind == 's' {
		return uint64(int64(v<<spare) >> spare)
	}
	return v << spare >> spare
}

// accepts reports whether a register of type r can be an operand of type t.
// Only ld, st and cvt allow the register to be wider.
func (t scalar) accepts(r scalar, wider bool) bool {
	switch {
	case t == pred || r == pred || t.kind == 'f' && r.kind == 'f':
		return t == r
	case r.bits < t.bits || r.bits > t.bits && !wider:
		return false
	}
	return t.kind == 'b' || r.kind == 'b' || t.integral() && r.integral()
}

func truth(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
