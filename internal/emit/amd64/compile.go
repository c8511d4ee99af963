package amd64

import (
	bytes "encoding/binary"
	"slices"

	"github.com/sluice/sluice/internal/emit/spmd"
	"github.com/sluice/sluice/internal/kir"
)

// A compiler picks the instructions for one function.
//
// A value that is uniform in a gang, or steps evenly through it, is kept as the first
// lane's: in a general register, or in the low end of a vector register if it is a float
// (scalar.go). A varying one takes as many vectors as the gang's lanes fill, at 32 or 64
// bits each (vector.go, convert.go). Either way an integer of fewer than 32 bits is extended
// to 32. A scalar bool is 0 or 1, and a varying one is a mask (mask.go).
//
// The other files cover memory (memory.go, access.go, stream.go), branches and loops (control.go),
// what has no vector instruction (serial.go), and AVX-512 (avx512.go).
type compiler struct {
	*listing
	shapes  *spmd.Shapes
	values  []*value // by ID
	results map[*kir.Instr][]*value
	gang    *gang // nil outside a Lanes
	lane    *lane // nil unless one lane runs at a time
	open    []*construct
}

// A value holds the registers of a value or of a variable.
type value struct {
	scalar   reg
	vectors  []reg
	wide     []reg        // of a bool, as masks of 64 bits
	halves   reg          // see [compiler.lowerHalves]
	pointers map[view]reg // to the element that it is the index of
	gang     *gang        // that it is defined in
	// The forms above that it was not born with are added here, when they are first needed.
	site **inst
}

// A gang is the state of compiling a Lanes.
type gang struct {
	width int
	mask  []reg // of the active lanes, of which there is always one; nil if all are
	// What the loop uses from outside gets new registers just before it, so that it does
	// not compete with the other loops.
	before  *inst
	imports map[*kir.Instr]*value
	bases   map[*kir.Memory]reg
	recalls map[mem]reg
	streams map[*kir.Instr]bool // see [streams]
}

func (p *program) newCompiler(f *kir.Func, shapes *spmd.Shapes) *compiler {
	return &compiler{listing: p.newListing(), shapes: shapes, values: make([]*value, f.IDs), results: make(map[*kir.Instr][]*value)}
}

func (c *compiler) list(list []*kir.Instr) {
	for _, in := range list {
		switch {
		case in.Op.Nests():
			c.construct(in)
		case in.Op == kir.Break:
			c.leave(in)
		case in.Op == kir.Var, in.Op == kir.Get:
			c.copyValue(in, in.Args[0])
		case in.Op == kir.Set:
			c.set(in)
		case in.Op.Checks():
			c.check(in)
		case in.Op == kir.Zero:
			c.zero(in.Mem)
		case in.Op == kir.Result:
			c.values[in.ID] = c.results[in.Args[0]][in.Aux]
		case c.lane != nil || c.gang == nil || c.gang.width == 1 || c.shapes.Method(in) == spmd.Once:
			c.defineScalars(in, c.scalarOp(in))
		case in.Op == kir.Load:
			c.defineVectors(in, c.load(in))
		case in.Op == kir.Store:
			c.store(in)
		case in.Op == kir.Call || c.shapes.Method(in) == spmd.ByLane:
			c.defineAll(in, c.byLane(in))
		case in.Type == kir.Bool:
			c.values[in.ID] = c.maskOp(in)
		default:
			c.defineVectors(in, c.vectorOp(in))
		}
	}
}

func (c *compiler) newValue(v value) *value {
	v.gang, v.site = c.gang, new(c.cursor)
	return &v
}

func (c *compiler) define(in *kir.Instr, r reg) { c.values[in.ID] = c.newValue(value{scalar: r}) }
func (c *compiler) defineVectors(in *kir.Instr, v []reg) {
	c.values[in.ID] = c.newValue(value{vectors: v})
}

func (c *compiler) defineScalars(in *kir.Instr, results []reg) {
	var values []*value
	for _, r := range results {
		values = append(values, c.newValue(value{scalar: r}))
	}
	c.defineAll(in, values)
}

func (c *compiler) defineAll(in *kir.Instr, results []*value) {
	if len(results) > 0 {
		c.values[in.ID] = results[0]
	}
	if in.Op == kir.Call {
		c.results[in] = results
	}
}

// value returns the registers for a value, as the current gang has them.
func (c *compiler) value(in *kir.Instr) *value {
	v, g := c.values[in.ID], c.gang
	if g == nil || v != nil && v.gang == g {
		return v
	}
	if g.imports[in] == nil {
		g.imports[in] = &value{gang: g, site: &g.before}
	}
	return g.imports[in]
}

// scalar returns the register for a value: that of the current lane if there is one, and
// otherwise that of the first.
func (c *compiler) scalar(in *kir.Instr) reg {
	if c.lane != nil && !c.shapes.Shape(in).Uniform() {
		return c.laneOf(in)
	}
	return c.firstOf(in)
}

func (c *compiler) firstOf(in *kir.Instr) reg {
	n, outer := int64(in.Aux), c.values[in.ID]
	switch {
	case in.Op == kir.Const && in.Type.IsFloat():
		return c.splat(in.Type, in.Aux)
	case in.Op == kir.Const && (c.gang == nil || c.heat.cold > 0 || n == int64(int32(n)) || in.Type.Size() < 8):
		return c.immediate(n)
	case c.heat.cold > 0 || c.gang == nil:
		return outer.scalar
	}
	v := c.value(in)
	if v.scalar == none {
		c.after(v.site, func() {
			switch {
			case in.Op == kir.Const:
				v.scalar = c.immediate(n)
			case c.virtuals[outer.scalar].home.exists():
				v.scalar = c.recall(load[1], c.virtuals[outer.scalar].home)
			default:
				v.scalar = c.emit(inst{form: split, d: c.newReg(in.Type.IsFloat()), b: outer.scalar})
			}
		})
	}
	return v.scalar
}

// count returns how many vectors a value of some type takes.
func (c *compiler) count(t kir.Type) int { return c.gang.width / c.vectorLanes() << size(t) }

// vectorLanes returns how many of 32 bits a vector has.
func (c *compiler) vectorLanes() int { return c.vectorSize() / 4 }

// size returns 1 for a type of 64 bits, and 0 for the others. It chooses from a [pair].
func size(t kir.Type) int { return t.Size() / 8 }

// vectors returns the registers for all lanes of a value.
func (c *compiler) vectors(in *kir.Instr) []reg {
	if in.Op == kir.Const {
		bits := in.Aux
		if in.Type == kir.Bool {
			bits = -bits
		}
		return c.splats(in.Type, bits)
	}
	v := c.value(in)
	if v.vectors == nil {
		c.after(v.site, func() {
			if v.wide != nil {
				v.vectors = c.narrow(v.wide)
			} else {
				v.vectors = c.spread(in, c.values[in.ID].scalar)
			}
		})
	}
	return v.vectors
}

// spread makes vectors of a value from its first lane.
func (c *compiler) spread(in *kir.Instr, first reg) []reg {
	t, stride := in.Type, c.shapes.Shape(in).Stride
	if t == kir.Bool {
		first = c.intImm(neg[0], first, 0)
	}
	if !t.IsFloat() {
		first = c.vec(vfromInt[size(t)], none, first)
	}
	all := slices.Repeat([]reg{c.vec(vbroadcast[size(t)], none, first)}, c.count(t))
	if stride == 0 {
		return all
	}
	lanes := c.gang.width / len(all)
	for i := range all {
		steps := c.table(t, func(lane int) uint64 { return uint64(int64(i*lanes+lane) * stride) })
		all[i] = c.vec(vpadd[size(t)], all[i], steps)
	}
	return c.extend(t, all)
}

// table returns a constant vector, whose lanes are as wide as a type's are.
func (c *compiler) table(t kir.Type, lane func(int) uint64) reg {
	var data [maxVector + 4]byte
	for i, width := 0, 4<<size(t); i*width < c.vectorSize(); i++ {
		bytes.LittleEndian.PutUint64(data[i*width:], lane(i))
	}
	return c.constantVector(data[:c.vectorSize()])
}

func (c *compiler) constantVector(data []byte) reg {
	m, g := c.pool(data), c.gang
	if g == nil || c.heat.cold > 0 {
		return c.recall(vload, m)
	}
	if g.recalls[m] == none {
		c.after(&g.before, func() { g.recalls[m] = c.recall(vload, m) })
	}
	return g.recalls[m]
}

// splat returns a vector with the same constant in each lane.
func (c *compiler) splat(t kir.Type, bits uint64) reg {
	return c.table(t, func(int) uint64 { return bits })
}

func (c *compiler) splats(t kir.Type, bits uint64) []reg {
	return slices.Repeat([]reg{c.splat(t, bits)}, c.count(t))
}

// copyValue gives a Var or a Get registers of its own, with the value of its operand.
func (c *compiler) copyValue(in, from *kir.Instr) {
	switch {
	case !c.shapes.Shape(in).Varying:
		c.define(in, c.clone(c.scalar(from)))
	default:
		c.defineVectors(in, c.clones(c.vectors(from)))
	}
}

func (c *compiler) clones(regs []reg) []reg {
	regs = slices.Clone(regs)
	for i, r := range regs {
		regs[i] = c.clone(r)
	}
	return regs
}

func (c *compiler) set(in *kir.Instr) {
	variable, x := c.values[in.Args[0].ID], in.Args[1]
	if variable.vectors == nil {
		c.assign(variable.scalar, c.scalar(x))
		return
	}
	values := c.vectors(x)
	if c.shapes.Divergent(in) {
		values = c.blend(x.Type, c.activeMask(x.Type), values, variable.vectors)
	}
	c.assignAll(variable.vectors, values)
}

func (c *compiler) assignAll(to, from []reg) {
	for i, r := range to {
		c.assign(r, from[i])
	}
}
