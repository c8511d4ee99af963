package amd64

import (
	"github.com/sluice/sluice/internal/kir"
)

// A lane is the state of compiling code that runs for one active lane after another. That
// code is scalar, and finds its lane of each varying value in the frame.
type lane struct {
	index  reg // or none, if the loop is unrolled
	number int
	before *inst
	stored map[*kir.Instr]mem
	known  map[*kir.Instr]reg // what has been fetched for this lane, outside any branch
	nested int                // the branches and loops that are open
}

// maxUnrolledLanes bounds the instructions of the IR in all the copies for a gang's lanes.
const maxUnrolledLanes = 192

// eachLane compiles some instructions for each active lane, in order.
func (c *compiler) eachLane(instructions int, body func()) {
	g := c.gang
	if g == nil || g.width == 1 || c.lane != nil {
		body()
		return
	}
	l := &lane{before: c.anchor(), stored: make(map[*kir.Instr]mem), known: make(map[*kir.Instr]reg)}
	c.lane = l
	defer func() { c.lane = nil }()
	if g.mask == nil && c.heat.cold == 0 && instructions*g.width < maxUnrolledLanes {
		for l.number = range g.width {
			body()
			clear(l.known)
		}
		return
	}
	left := c.clone(c.activeBits())
	c.loop(func(top label) {
		l.index = c.int(tzcnt[1], none, left)
		body()
		c.emit(inst{form: blsr[1], d: left, b: left})
		c.emit(inst{form: test[1], a: left, b: left})
		c.jumpIf(notEqual, top)
	})
}

// activeBits returns an integer with a bit for each active lane.
func (c *compiler) activeBits() reg {
	if c.gang.mask == nil {
		return c.immediate(1<<c.gang.width - 1)
	}
	bits := c.int(vmovmskps, none, c.gang.mask[0])
	for i, mask := range c.gang.mask[1:] {
		bits = c.int(or[1], bits, c.intImm(shlImm[1], c.int(vmovmskps, none, mask), int64((i+1)*c.vectorLanes())))
	}
	return bits
}

// element returns the current lane's part of some vectors in memory.
func (l *lane) element(t kir.Type, vectors mem) mem {
	if vectors.index, vectors.scale = l.index, 4<<size(t); l.index == none {
		return vectors.plus(l.number * int(vectors.scale))
	}
	return vectors
}

// inLane returns the type that a lane of a vector is read and written as.
func inLane(t kir.Type) kir.Type {
	if t.Size() < 4 {
		return kir.U32
	}
	return t
}

// laneOf returns the current lane's value of one that is not uniform.
func (c *compiler) laneOf(in *kir.Instr) reg {
	r, ok := c.lane.known[in]
	if !ok {
		if r = c.fetchLane(in); c.lane.nested == 0 && c.heat.cold == 0 {
			c.lane.known[in] = r
		}
	}
	return r
}

func (c *compiler) fetchLane(in *kir.Instr) reg {
	t, l, shape := in.Type, c.lane, c.shapes.Shape(in)
	if !shape.Varying {
		return c.extendScalar(t, c.int(add[size(t)], c.firstOf(in), c.laneTimes(shape.Stride)))
	}
	if narrow := narrowIndex(in); narrow != nil && t.IsInt() && size(t) == 1 {
		return c.int(movsxd, none, c.laneOf(narrow))
	}
	if _, ok := l.stored[in]; !ok {
		vectors := c.vectors(in)
		l.stored[in] = c.reserve(len(vectors) * c.vectorSize())
		c.after(&l.before, func() {
			for i, r := range vectors {
				c.write(vsave, l.stored[in].plus(i*c.vectorSize()), r)
			}
		})
	}
	r := c.loadScalar(inLane(t), l.element(t, l.stored[in]))
	if t == kir.Bool {
		return c.intImm(andImm[0], r, 1)
	}
	return r
}

// laneTimes returns the product of the current lane's number and a constant.
func (c *compiler) laneTimes(n int64) reg {
	if c.lane.index == none {
		return c.immediate(int64(c.lane.number) * n)
	}
	return c.intImm(imulImm[1], c.lane.index, n)
}

// byLane does an instruction for each active lane, and returns its results.
func (c *compiler) byLane(in *kir.Instr) (values []*value) {
	var types []kir.Type
	if in.Op == kir.Call {
		for _, r := range in.Func.Results {
			types = append(types, r.Type)
		}
	} else if in.Type != kir.Void {
		types = append(types, in.Type)
	}
	var results []mem
	for _, t := range types {
		results = append(results, c.reserve(c.count(t)*c.vectorSize()))
	}
	instructions := 3
	if in.Op != kir.Load && in.Op != kir.Store {
		instructions = maxUnrolledLanes
	}
	c.eachLane(instructions, func() {
		for i, r := range c.scalarOp(in) {
			if types[i] == kir.Bool {
				r = c.intImm(neg[0], r, 0)
			}
			c.storeScalar(inLane(types[i]), c.lane.element(types[i], results[i]), r)
		}
	})
	for i, t := range types {
		vectors := make([]reg, c.count(t))
		for j := range vectors {
			vectors[j] = c.read(vload, results[i].plus(j*c.vectorSize()))
		}
		values = append(values, c.newValue(value{vectors: vectors}))
	}
	return values
}

// unless returns the vectors that a quick method has given for an instruction. But if the
// sign bit says that it has failed for some active lane, it does the instruction by lane.
func (c *compiler) unless(failed []reg, in *kir.Instr, quick []reg) []reg {
	results := c.clones(quick)
	c.rarelyIf(c.anyActive(failed), func() { c.assignAll(results, c.byLane(in)[0].vectors) })
	return results
}
