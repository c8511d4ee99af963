package pass

import (
	"reflect"

	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/method"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/internal/stale"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/abi"
	"github.com/sluice/sluice/queue"
)

// A Spec describes a kernel that depends on types or operators which only the running program
// knows, and so cannot be generated. Its arguments are the fields of A.
type Spec[A any] struct {
	Name  string
	Dims  int
	Group int // the items in a work-group, or zero if it has none
	// Build makes its IR, at the first launch. It is nil if the kernel can only run as Go.
	Build func(*Builder, *A)
	// Go gives the same bits where there is no machine code. It is nil for a kernel that only devices run.
	Go func(*A, queue.Chunk)
}

// Define returns the kernel.
func Define[A any](s Spec[A]) *kernel.Def[A] {
	if s.Build == nil {
		return kernel.Define(kernel.Spec[A]{Name: s.Name, Host: s.Go})
	}
	build := func() *kir.Kernel {
		args := new(A)
		b := NewBuilder(s.Name, s.Dims, s.Group, args)
		s.Build(b, args)
		return b.Kernel()
	}
	portable := func(c *compiled.Call, t compiled.Tile) error {
		for y := t.Y.Lo; y < t.Y.Hi; y++ {
			s.Go(raw.At[A](c.Args, 0), queue.Chunk{Lo: t.X.Lo, Hi: t.X.Hi, Y: y, Z: t.Z})
		}
		return nil
	}
	return kernel.Define(kernel.Spec[A]{Name: s.Name, Program: (*abi.Program[A])(compiled.Built(build, reflect.TypeFor[A](), portable))})
}

// A Builder makes the IR of a kernel. Its methods name an argument by a pointer to that field of
// the struct which it was made with.
type Builder struct {
	*kir.Builder
	kernel kir.Kernel
	args   map[uintptr]*kir.Memory
}

// NewBuilder returns a builder for a kernel that takes the fields of a struct.
func NewBuilder[A any](name string, dims, group int, args *A) *Builder {
	b := &Builder{kernel: kir.Kernel{Dims: dims}, args: map[uintptr]*kir.Memory{}}
	if group > 0 {
		b.kernel.Group = [3]int{group, 1, 1}
	}
	b.Builder = kir.NewBuilder(name, b.kernel.Group)
	for f := range reflect.TypeFor[A]().Fields() {
		m := &kir.Memory{Name: f.Name}
		if role, elem, ok := port.Inspect(f.Type); ok {
			if m.Space, f.Type = kir.Buffer, elem; role == reflect.TypeFor[port.Writes]() {
				m.Access = kir.Write
			}
		}
		m.Size, m.Align, m.Layout = int(f.Type.Size()), f.Type.Align(), stale.Layout(f.Type)
		b.args[reflect.ValueOf(args).Pointer()+f.Offset] = m
		b.Takes(m)
	}
	return b
}

// Takes adds an argument.
func (b *Builder) Takes(m *kir.Memory) { b.kernel.Args = append(b.kernel.Args, m) }

// Kernel returns what has been built.
func (b *Builder) Kernel() *kir.Kernel {
	b.kernel.Files = method.Files()
	return b.kernel.With(b.Finish())
}

// Memory returns an argument.
func (b *Builder) Memory(field any) *kir.Memory { return b.args[reflect.ValueOf(field).Pointer()] }

// Natural returns an argument that is not negative.
func (b *Builder) Natural(field *int) *kir.Instr {
	return b.Within(kir.Interval{Hi: b.MaxSize}, func() *kir.Instr { return b.Load(kir.I64, b.Memory(field), b.Int(0)) })
}

// Flag returns an argument.
func (b *Builder) Flag(field *bool) *kir.Instr { return b.Load(kir.Bool, b.Memory(field), b.Int(0)) }

// Backwards returns the index in a range of one dimension, counted from its end. A pass that reads its input
// in that order leaves the start of it in a GPU's cache, for the next.
func (b *Builder) Backwards() *kir.Instr {
	return b.Within(kir.Interval{Hi: b.MaxSize}, func() *kir.Instr { return b.OpInt(kir.Sub, b.Op(kir.Sub, b.Query(kir.Size, 0), b.Query(kir.ID, 0)), 1) })
}

// Linear returns x + y*z.
func (b *Builder) Linear(x, y, z *kir.Instr) *kir.Instr { return b.Op(kir.Add, x, b.Op(kir.Mul, y, z)) }

// Choose returns the scalars of x if a condition holds, and otherwise those of y.
func Choose(b *kir.Builder, condition *kir.Instr, x, y []*kir.Instr) (z []*kir.Instr) {
	for i := range x {
		z = append(z, b.Op(kir.Select, condition, x[i], y[i]))
	}
	return z
}
