package amd64

import (
	"slices"

	"github.com/sluice/sluice/internal/emit/spmd"
	"github.com/sluice/sluice/internal/kir"
)

// A lane that is not active never touches memory. So an access that has no masked
// instruction, or only a slow one, first asks whether all lanes are active.

// either runs whole if all lanes are active, and otherwise masked. They may give vectors.
func (c *compiler) either(whole, masked func() []reg) []reg {
	mask := c.gang.mask
	if mask == nil {
		return whole()
	}
	some, end := c.newLabel(), c.newLabel()
	c.jumpIf(c.allSet(mask).not(), some)
	results := c.clones(whole())
	c.jump(end)
	c.place(some)
	c.assignAll(results, masked())
	c.place(end)
	return results
}

func (c *compiler) load(in *kir.Instr) []reg {
	t := in.Type
	scattered := func() []reg {
		if t.Size() >= 4 {
			return c.gather(in)
		}
		return c.byLane(in)[0].vectors
	}
	switch method := c.shapes.Method(in); {
	case method == spmd.InVector && (c.gang.mask == nil || in.Mem.Space == kir.Private):
		return c.loadRun(in, nil)
	case method == spmd.InVector && c.avx512:
		return c.loadRun(in, c.activeMask(t))
	case method == spmd.InVector && t.Size() >= 4:
		m, results := c.address(in), slices.Clone(c.activeMask(t))
		for i, mask := range results {
			results[i] = c.emit(inst{form: vloadMasked, d: c.newReg(true), a: mask, mem: m.plus(i * c.vectorSize())})
		}
		return results
	case method == spmd.InVector:
		return c.either(func() []reg { return c.loadRun(in, nil) }, scattered)
	case method == spmd.Strided && c.spanOf(in) >= 16:
		return c.either(func() []reg { return c.loadStrided(in) }, scattered)
	}
	return scattered()
}

var extendingLoads = map[kir.Type]*form{kir.Bool: vpmovzxbd, kir.I8: vpmovsxbd, kir.U8: vpmovzxbd, kir.I16: vpmovsxwd, kir.U16: vpmovzxwd}

// loadRun loads consecutive elements. With AVX-512 it can have a mask.
func (c *compiler) loadRun(in *kir.Instr, mask []reg) []reg {
	f, m, results := vload, c.address(in), make([]reg, c.count(in.Type))
	if in.Type.Size() < 4 {
		f = extendingLoads[in.Type]
	}
	if mask == nil {
		c.prefetch(in, m, c.gang.width*in.Type.Size())
	}
	for i := range results {
		if at := m.plus(i * c.sizeOf(f)); mask == nil {
			results[i] = c.read(f, at)
		} else {
			results[i] = c.emit(inst{form: f.underMask(), d: c.newReg(true), mem: at, c: mask[i]})
		}
	}
	return c.fromMemory(in.Type, results)
}

// fromMemory makes masks of bools.
func (c *compiler) fromMemory(t kir.Type, x []reg) []reg {
	if t == kir.Bool {
		return c.each(vpsub[0], c.splats(t, 0), x)
	}
	return x
}

// spanOf returns the bytes from a gang's lowest element to the end of its highest.
func (c *compiler) spanOf(in *kir.Instr) int {
	stride := int(c.shapes.Shape(in.Args[0]).Stride)
	return (max(stride, -stride)*(c.gang.width-1) + 1) * in.Type.Size()
}

// loadStrided loads elements that lie a little apart. It covers them with windows that
// stay between the first and the last, and shuffles each window's into place.
func (c *compiler) loadStrided(in *kir.Instr) []reg {
	t, m, results := in.Type, c.address(in), make([]reg, c.count(in.Type))
	step, lanes := int(c.shapes.Shape(in.Args[0]).Stride)*t.Size(), c.gang.width/len(results)
	c.prefetch(in, m, c.spanOf(in))
	window, end := 16, min(0, step*(c.gang.width-1))+c.spanOf(in)
	if t.Size() >= 4 || c.avx512 && c.spanOf(in) >= c.vectorSize() {
		window = c.vectorSize()
	}
	for i := range results {
		left := make(map[int]int) // the offset of each lane that is still to be loaded
		for lane := range lanes {
			left[lane] = (i*lanes + lane) * step
		}
		for len(left) > 0 {
			start := end - window
			for _, offset := range left {
				start = min(start, offset)
			}
			from := make([]int, c.vectorSize()) // the byte of the window for each of the result, from 1
			for lane, offset := range left {
				if offset+t.Size() <= start+window {
					for b := range t.Size() {
						from[lane*c.vectorSize()/lanes+b] = offset - start + b + 1
					}
					delete(left, lane)
				}
			}
			results[i] = c.shuffleIn(results[i], m.plus(start), window, from)
		}
	}
	if t.IsSigned() {
		return c.extend(t, results)
	}
	return c.fromMemory(t, results)
}

// shuffleIn adds some bytes of a window to a vector, which may be none.
func (c *compiler) shuffleIn(into reg, m mem, window int, from []int) reg {
	order, taken, words := make([]byte, len(from)), make([]byte, len(from)), int64(0)
	for i, b := range from {
		if order[i] = byte(b - 1); b > 0 { // otherwise the top bit asks vpshufb for zero
			taken[i], words = 0xff, words|1<<(i/4)
		}
	}
	var part reg
	switch {
	case window < len(from):
		part = c.vec(vpshufb, c.read(vloadTwice, m), c.constantVector(order))
	case c.avx512:
		if part = c.vec(vpermb, c.constantVector(order), c.read(vload, m)); into == none {
			into = c.splat(kir.U32, 0)
		}
		return c.blend(kir.U32, []reg{c.constantVector(taken)}, []reg{part}, []reg{into})[0]
	default:
		part = c.vec(vpermd, c.table(kir.U32, func(i int) uint64 { return uint64(from[4*i] / 4) }), c.read(vload, m))
	}
	switch {
	case into == none:
		return part
	case window < len(from):
		return c.vec(vpor, into, part)
	}
	return c.vecImm(vpblendd, into, part, words)
}

// narrowIndex returns an integer of at most 32 bits that is equal to a varying one, or nil.
func narrowIndex(in *kir.Instr) *kir.Instr {
	if in.Op == kir.Convert && in.Args[0].Type.IsInt() && size(in.Args[0].Type) == 0 && in.Args[0].Fits(kir.I32) {
		return in.Args[0]
	}
	return nil
}

func (c *compiler) gather(in *kir.Instr) []reg {
	t := in.Type
	m, index := c.origin(in)
	if narrow := narrowIndex(index); narrow != nil {
		index = narrow
	}
	halves := func(x []reg) (list []reg) {
		for _, r := range x {
			list = append(list, r, c.upperHalf(r))
		}
		return list
	}
	indices, masks := c.vectors(index), make([]reg, c.count(kir.U64))
	if c.gang.mask != nil {
		if masks = c.activeMask(t); size(t) < size(index.Type) {
			masks = halves(masks)
		}
	}
	if size(index.Type) < size(t) {
		indices = halves(indices)
	}
	results := make([]reg, len(indices))
	for i := range results {
		m.index = c.pin(indices[i])
		results[i] = c.emit(inst{form: vgather[size(index.Type)][size(t)], d: c.newReg(true), mem: m, c: masks[i]})
	}
	if size(t) < size(index.Type) {
		return c.join(results)
	}
	return results
}

func (c *compiler) store(in *kir.Instr) {
	t := in.Accessed()
	if c.shapes.Method(in) != spmd.InVector {
		c.byLane(in)
		return
	}
	m, x := c.address(in), c.vectors(in.Args[1])
	if t == kir.Bool {
		x = c.eachImm(vpsrl[0], nil, x, 31)
	}
	if c.streamed[in.Mem] && c.gang.mask == nil && t.Size() >= 4 && len(x)*c.vectorSize() >= cacheLine {
		c.stream(m, x)
		return
	}
	step := min(c.vectorLanes()*t.Size(), c.vectorSize())
	if c.avx512 {
		f := [...]*form{1: vsaveSmall[0], 2: vsaveSmall[1], 4: vsave, 8: vsave}[t.Size()]
		mask := make([]reg, len(x))
		if c.gang.mask != nil {
			f, mask = f.underMask(), c.activeMask(t)
		}
		for i, r := range x {
			c.emit(inst{form: f, mem: m.plus(i * step), a: r, c: mask[i]})
		}
		return
	}
	c.either(func() []reg {
		for i, r := range x {
			c.storeRun(t, m.plus(i*step), r)
		}
		return nil
	}, func() []reg {
		if t.Size() < 4 {
			c.byLane(in)
			return nil
		}
		for i, mask := range c.activeMask(t) {
			c.emit(inst{form: vsaveMasked, mem: m.plus(i * c.vectorSize()), a: x[i], c: mask})
		}
		return nil
	})
}

// storeRun stores the lanes of one vector as consecutive elements, with AVX2.
func (c *compiler) storeRun(t kir.Type, m mem, x reg) {
	bytes := t.Size()
	if bytes >= 4 {
		c.write(vsave, m, x)
		return
	}
	order := make([]byte, c.vectorSize()) // packs each half of the vector into its own start
	for i := range order {
		order[i] = byte(i%16/bytes*4+i%bytes) & 15
	}
	words := c.table(kir.U32, func(i int) uint64 { return uint64(i/bytes*4 + i%bytes) })
	c.write(pair{vsaveFloat[1], vsave16}[bytes-1], m, c.vec(vpermd, words, c.vec(vpshufb, x, c.constantVector(order))))
}
