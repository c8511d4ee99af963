package amd64

import (
	bytes "encoding/binary"
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// argument returns the words of the frame that describe one.
func (c *compiler) argument(m *kir.Memory) mem {
	return word(ArgWord + WordsPerArg*slices.Index(c.kernel.Args, m))
}

// base returns the place of the first byte of a memory.
func (c *compiler) base(m *kir.Memory) mem {
	if _, ok := c.memories[m]; !ok && m.Space == kir.Table {
		var data []byte
		for _, in := range m.Data {
			data = bytes.LittleEndian.AppendUint64(data, in.Aux)[:len(data)+m.Align]
		}
		c.memories[m] = c.pool(data)
	} else if !ok && m.Space.Declared() {
		c.memories[m] = c.reserve(max(m.Size, c.vectorSize()))
	}
	fetch := func() reg {
		if m.Space == kir.Table {
			return c.read(lea, c.memories[m])
		}
		return c.recall(load[1], c.argument(m))
	}
	switch g := c.gang; {
	case m.Space == kir.Private || m.Space == kir.Local:
		return c.memories[m]
	case g == nil || c.heat.cold > 0:
		return mem{base: fetch()}
	case g.bases[m] == none:
		c.after(&g.before, func() { g.bases[m] = fetch() })
	}
	return mem{base: c.gang.bases[m]}
}

// origin splits the index of an access. It returns the place that the terms which can be
// worked out beforehand lead to, and the rest of the index, which may be nil.
func (c *compiler) origin(in *kir.Instr) (m mem, rest *kir.Instr) {
	const maxOffset = 1 << 26
	scale := in.Accessed().Size()
	rest, offset := in.Args[0].Offset()
	if rest.Op == kir.Const {
		rest, offset = nil, int64(rest.Aux)
	}
	if offset < -maxOffset || offset > maxOffset {
		rest, offset = in.Args[0], 0
	}
	var fixed *kir.Instr
	if rest != nil && rest.Op == kir.Add && c.gang != nil && c.heat.cold == 0 {
		inner, outer := rest.Terms()
		if outer == nil && c.shapes.Shape(rest).Varying {
			inner, outer = rest.Args[0], rest.Args[1]
		}
		if outer != nil && c.shapes.Shape(inner).Uniform() && c.shapes.Shape(outer).Varying {
			inner, outer = outer, inner
		}
		if outer != nil && outer.Op != kir.Const && c.shapes.Shape(outer).Uniform() && rest.Depth == in.Depth {
			rest, fixed = inner, outer
		}
	}
	if m = c.base(in.Mem); fixed != nil {
		m = mem{base: c.pointer(in, m, fixed)}
	}
	m.scale = uint8(scale)
	return m.plus(int(offset) * scale), rest
}

// pointer returns the address of the element at a uniform index.
func (c *compiler) pointer(access *kir.Instr, base mem, index *kir.Instr) reg {
	v, key := c.value(index), view{access.Mem, access.Accessed().Size()}
	if v.pointers == nil {
		v.pointers = make(map[view]reg)
	}
	if v.pointers[key] == none {
		base.index, base.scale = c.values[index.ID].scalar, uint8(key.scale)
		c.after(v.site, func() { v.pointers[key] = c.read(lea, base) })
	}
	return v.pointers[key]
}

// A view is a memory with elements of some size.
type view struct {
	memory *kir.Memory
	scale  int
}

// address returns the place of an access, for the current lane or the first.
func (c *compiler) address(in *kir.Instr) mem {
	m, rest := c.origin(in)
	if rest != nil {
		m.index = c.scalar(rest)
	}
	return m
}

func (c *compiler) loadScalar(t kir.Type, m mem) reg {
	switch {
	case t.IsFloat():
		return c.read(vloadFloat[size(t)], m)
	case t.Size() < 4:
		return c.read(extensions[t], m)
	}
	return c.read(load[size(t)], m)
}

func (c *compiler) storeScalar(t kir.Type, m mem, r reg) {
	if t.IsFloat() {
		c.write(vsaveFloat[size(t)], m, r)
	} else {
		c.write([...]*form{1: save8, 2: save16, 4: save[0], 8: save[1]}[t.Size()], m, r)
	}
}

// zero clears a memory of the frame, for all lanes.
func (c *compiler) zero(m *kir.Memory) {
	unrolled := 8 * c.vectorSize()
	to, zeros, rest := c.base(m), c.splat(kir.U64, 0), m.Size
	fill := func(to mem, bytes int) {
		for at := 0; at < bytes; at += c.vectorSize() {
			c.write(vsave, to.plus(at), zeros)
		}
	}
	if whole := rest / unrolled * unrolled; whole > unrolled {
		at := c.clone(c.immediate(0))
		c.loop(func(top label) {
			fill(mem{base: to.base, index: at, scale: 1, disp: to.disp}, unrolled)
			c.emit(inst{form: addImm[1], d: at, a: at, imm: int64(unrolled)})
			c.compareImm(kir.I64, at, int64(whole))
			c.jumpIf(less, top)
		})
		to, rest = to.plus(whole), rest-whole
	}
	fill(to, rest)
}
