package compiled

import (
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
)

// MaxPacked is the most bytes of parameters that a fused kernel may have on a device. With a
// reduction's plan, that is within the 1 KiB that all devices take.
const MaxPacked = 480

const (
	word        = 8
	bufferBytes = 3 * word // which is the least for a global memory
)

// PackedSize returns what an argument takes of [MaxPacked].
func PackedSize(m *kir.Memory) int {
	switch {
	case m.Space.Global():
		return (2 + m.Space.Dimensions()) * word // after its store and its offset
	case m.Space == kir.Value:
		return (m.Size + word - 1) / word * word
	}
	return 0
}

// Packed is the struct of arguments of every fused kernel. [Kernel.Fields] says what is where.
type Packed struct {
	values [MaxPacked / word]uint64
	refs   [MaxPacked / bufferBytes]port.Ref
}

// Fields calls f with each argument that is not a reducer, and its offset in the struct of arguments.
func (k *Kernel) Fields(f func(m *kir.Memory, offset int)) {
	for _, s := range k.slots {
		if !s.Space.Reduces() {
			f(s.Memory, s.offset)
		}
	}
}

// A Step is one of the launches to fuse. They have the same range, only the first may be
// fallible, and only the last may have reducers.
type Step struct {
	Call
	*Survey
	Views []*View // by argument, for its global memories
}

// A View is a global memory that one or more steps use. If any of them may write it, they
// all keep to their items' own elements, and no other view overlaps it.
type View struct {
	Written bool
	Fresh   bool // the first step to use it defines it
	// Ref is the fused command's access to it. A fresh view that nothing else will read may
	// have none. The program then has no portable Go: see [Kernel.Compiles].
	Ref port.Ref
}

func (v *View) elided() bool { return v.Ref == port.Ref{} }

// fused holds each program that has been made, by all that its code depends on. Machine code and
// devices' programs are never freed, so recording the same steps again must not make more.
var fused sync.Map

// Fuse returns a program that does what some steps do, and its arguments.
func Fuse(steps []Step) (*Program, *Packed) {
	args, offsets := pack(steps)
	key := keyOf(steps, offsets)
	p, ok := fused.Load(key)
	if !ok {
		k := fuse(steps, offsets)
		p, _ = fused.LoadOrStore(key, &Program{load: func() (*Kernel, error) { return k, nil }})
	}
	return p.(*Program), args
}

// pack returns the arguments of some steps, and where each one of each step is among them.
func pack(steps []Step) (args *Packed, offsets [][]int) {
	args = new(Packed)
	values, used := raw.BytesOf(&args.values), 0
	var views []*View
	for _, s := range steps {
		own := make([]int, len(s.Kernel.Args))
		for arg, m := range s.Kernel.Args {
			switch v := s.Views[arg]; {
			case v != nil:
				if !slices.Contains(views, v) {
					args.refs[len(views)], views = v.Ref, append(views, v)
				}
				own[arg] = len(values) + slices.Index(views, v)*raw.Size[port.Ref]()
			case m.Space == kir.Value:
				copy(values[used:], s.Bytes(arg))
				own[arg], used = used, used+PackedSize(m)
			}
		}
		offsets = append(offsets, own)
	}
	return args, offsets
}

func keyOf(steps []Step, offsets [][]int) string {
	var key []byte
	for i, s := range steps {
		key = fmt.Appendf(key, "\n%p %t %d", s.Kernel, s.Fallible, offsets[i])
		for _, v := range s.Views {
			if v != nil {
				key = fmt.Append(key, v.Written, v.Fresh, v.elided())
			}
		}
		for in := range kir.Walk(s.Kernel.Body) {
			if offset, ok := s.offsets[in]; ok {
				key = strconv.AppendInt(append(key, ' '), int64(offset), 10)
			}
		}
	}
	return string(key)
}

// fuse makes the kernel.
func fuse(steps []Step, offsets [][]int) *Kernel {
	f, shared := kir.Fusion{Fresh: make(map[*kir.Memory]bool)}, make(map[*View]*kir.Memory)
	var parts []*Kernel
	var slots []slot
	for i, s := range steps {
		part := s.Kernel.relocated(offsets[i])
		memories := make([]*kir.Memory, len(part.Args))
		for arg, slot := range part.slots[:len(part.Args)] {
			v := s.Views[arg]
			if memories[arg] = shared[v]; memories[arg] != nil {
				continue
			}
			slot.Memory = standIn(slot.Memory, v, i)
			if memories[arg] = slot.Memory; v != nil {
				shared[v], f.Fresh[slot.Memory] = slot.Memory, v.Fresh
			}
			if v == nil || !v.elided() {
				f.Args, slots = append(f.Args, slot.Memory), append(slots, slot)
			}
		}
		parts = append(parts, part)
		f.Parts = append(f.Parts, kir.Part{Kernel: part.Kernel, Memories: memories, Offsets: s.offsets, Proven: !s.Fallible})
	}
	k, last := newKernel(f.Kernel("fused")), steps[len(steps)-1].Kernel
	k.slots = slices.Concat(slots, last.slots[len(last.Args):]) // the flags of its reducers
	k.Operators, k.portable = last.Operators, inTurn(parts)
	// A reduction's plan depends on these two, so a loop counts even if it has been optimized away.
	k.Length = last.Length
	k.Loops = slices.ContainsFunc(steps, func(s Step) bool { return s.Kernel.Loops })
	for v := range shared {
		if v.elided() {
			k.elides, k.portable = true, func(*Call, Tile) error { return errNoCode }
		}
	}
	return k
}

// relocated returns the portable Go of k, for arguments that are at other offsets.
func (k *Kernel) relocated(offsets []int) *Kernel {
	moved := &Kernel{Kernel: k.Kernel, portable: k.portable, slots: slices.Clone(k.slots)}
	for arg, offset := range offsets {
		moved.slots[arg].offset = offset
	}
	return moved
}

var errNoCode = port.Unsupportedf("the host has no machine code for the fused kernel: make the queue with NoFusion")

// standIn returns the memory of a fused kernel for an argument of one of its steps.
func standIn(m *kir.Memory, v *View, step int) *kir.Memory {
	m = new(*m)
	m.Name = strconv.Itoa(step) + ":" + m.Name
	if v != nil && v.Written {
		m.Access = kir.Write
	}
	return m
}

// strip is how many items the portable Go of one step does before the next has its turn. Their
// elements then stay in the nearest cache.
const strip = 1024

// inTurn returns the portable Go of a fused kernel, which runs that of its parts. One that has
// reducers gets each tile whole, since the order in which it combines values depends on that.
func inTurn(parts []*Kernel) func(*Call, Tile) error {
	var closing []*Kernel
	if last := len(parts) - 1; len(parts[last].Reducers()) > 0 {
		parts, closing = parts[:last], parts[last:]
	}
	calls := sync.Pool{New: func() any { return new(Call) }}
	run := func(parts []*Kernel, whole *Call, t Tile) (err error) {
		c := calls.Get().(*Call)
		*c = *whole
		for i := 0; i < len(parts) && err == nil; i++ {
			c.Kernel = parts[i]
			err = c.Kernel.portable(c, t)
		}
		*c = Call{}
		calls.Put(c)
		return err
	}
	return func(c *Call, t Tile) error {
		for y := t.Y.Lo; y < t.Y.Hi; y++ {
			for x := t.X.Lo; x < t.X.Hi; x += strip {
				if err := run(parts, c, Tile{Span{x, min(x+strip, t.X.Hi)}, Span{y, y + 1}, t.Z}); err != nil {
					return err
				}
			}
		}
		return run(closing, c, t)
	}
}
