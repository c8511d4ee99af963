// Package kernel defines kernels that run on any device.
//
// The usual way is to write one Go function and let "sluice gen" derive the rest. The other is
// [Define], which takes a body in Go for the host and one in OpenCL C for OpenCL devices; such a
// kernel does not run on CUDA. Either way a launch is typed, and allocates nothing once the graph is
// warm.
package kernel

import (
	"reflect"
	"sync"

	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/hint"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/kernel/abi"
	"github.com/sluice/sluice/queue"
)

// Errors to match with [errors.Is].
var (
	// ErrBuild means that a device's driver could not compile a kernel. The text holds the compiler's log.
	ErrBuild = driver.ErrBuild
	// ErrIndex means that Go code used an index out of range, on any device.
	ErrIndex = port.ErrIndex
	// ErrDivide means that Go code divided an integer by zero, on any device.
	ErrDivide = port.ErrDivide
	// ErrShift means that Go code shifted by a negative amount, on any device.
	ErrShift = port.ErrShift
)

// A Spec describes a kernel whose arguments are the fields of the struct A.
// Fields may be added to Spec, so name those that you set.
//
// The OpenCL C kernel has one parameter for each field, in order:
//
//	buffer.Reader[T]       global const T *, or constant T *
//	buffer.Writer[T]       global T *
//	buffer.ImageReader[P]  read_only image2d_t
//	buffer.ImageWriter[P]  write_only image2d_t
//	stream.Printer         sluice_stream
//	Scratch[T]             global T *
//	Local[T]               local T *
//	any other              by value; it must hold no pointers
//
// Go's int is long, and its bool is uchar. The first launch on a device checks
// the fields against what the compiler says of the parameters.
type Spec[A any] struct {
	// Name names the kernel's commands, and its function in OpenCL.
	Name string
	// Host does a chunk of the range in Go, as for [queue.Handler.ParallelFor].
	// Chunks share the arguments, and must not change them. Without it, the
	// kernel cannot run on the host.
	Host func(args *A, chunk queue.Chunk)
	// OpenCL is a program in OpenCL C 1.2. Kernels with the same program share
	// one build. Without it, the kernel runs only on the host.
	OpenCL string

	// Generated is for "sluice gen", which sets the version of its calling
	// convention here. Leave it zero.
	Generated int
	// Program is also for "sluice gen", and takes the place of Host and OpenCL.
	// Leave it nil.
	Program *abi.Program[A]
	// Inside is for the files that the first release generated. It narrows a chunk
	// to the items for which the indices that are linear in the item's are in range.
	// Leave it nil.
	Inside func(args *A, chunk queue.Chunk) (lo, hi int)

	_ struct{}
}

// A Def is a defined kernel. It belongs to no graph or device, and is safe for
// concurrent use. Keep it in a package-level variable.
type Def[A any] struct {
	host   func(*A, queue.Chunk)
	pool   sync.Pool // of *body[A]
	inside func(*A, queue.Chunk) (lo, hi int)
	definition
}

// definition is the part of a Def that does not depend on its type.
type definition struct {
	name       string
	err        error // what is wrong with the Spec
	handles    []int // the offsets of the fields that belong to a command
	fields     []field
	valueBytes int // of those that are passed by value
	generated  bool
	hasHost    bool
	hasOpenCL  bool
	program    *compiled.Program // or nil
	needs      func() needs
	entry      port.Entry
	proven     port.Entry // the same without the checks that Spec.Inside makes, or zero
	// offsetEntries holds a *port.Entry by its source, for each way in which drivers describe the parameters.
	offsetEntries sync.Map
}

// Define returns the kernel that spec describes. If spec is wrong, submitting
// the kernel says how.
func Define[A any](spec Spec[A]) *Def[A] {
	d := &Def[A]{host: spec.Host, inside: spec.Inside}
	d.pool.New = func() any { return new(body[A]) }
	d.name, d.hasHost, d.hasOpenCL = spec.Name, spec.Host != nil, spec.OpenCL != ""
	d.generated, d.program = spec.Generated != 0 || spec.Program != nil, (*compiled.Program)(spec.Program)
	d.needs = sync.OnceValue(func() needs { return needsOf(spec.OpenCL) })
	d.fields, d.err = fieldsOf(reflect.TypeFor[A](), d.program)
	if spec.Generated > convention {
		d.err = port.Invalidf("%w", kir.ErrVersion)
	}
	for _, f := range d.fields {
		if f.role.isHandle() {
			d.handles = append(d.handles, f.offset)
		} else if f.role == value {
			d.valueBytes += f.size
		}
	}
	d.entry = port.Entry{Source: program(spec.OpenCL), Name: spec.Name, Check: d.check}
	if spec.Generated == 1 {
		d.adoptLegacy(spec.OpenCL, spec.Inside != nil)
	}
	return d
}

// Launch makes the kernel the group's command, to run once for each item of r.
//
// For hand-written OpenCL C, a range without work-groups gets the largest that divide
// it. For a size with no good divisor, round it up and test the index.
func (d *Def[A]) Launch(h *queue.Handler, r queue.Range, args A) {
	if c := (*port.Handler)(h).Open(); c != nil && c.Do(port.OpKernel) {
		d.add(c, (*port.Range)(&r), &args)
	}
}

// Then adds a run of the kernel to a command that already has one. It starts
// when the one before has ended, and can use the same accessors and scratch.
func (d *Def[A]) Then(h *queue.Handler, r queue.Range, args A) {
	switch c := (*port.Handler)(h).Open(); {
	case c == nil:
	case c.Op != port.OpKernel:
		c.Fail(port.Invalidf("Then must follow the launch of a kernel"))
	default:
		d.add(c, (*port.Range)(&r), &args)
	}
}

func (d *Def[A]) add(c *port.Command, r *port.Range, args *A) {
	if d == nil || d.pool.New == nil {
		c.Fail(port.Invalidf("the kernel was not made by kernel.Define"))
		return
	}
	if c.Name == "" {
		c.Name = d.name
	}
	items, err := r.Items()
	if err != nil {
		c.Fail(err)
		return
	}
	pass := c.AddPass(items)
	b, ok := pass.Body.(*body[A])
	if !ok {
		b = d.pool.Get().(*body[A])
		pass.Replace(b, hint.Of(b))
	}
	b.def = d
	b.space = *r
	b.args = *args // all at once, they would each be copied twice
	if err := d.prepare(c, r, argumentsOf(&b.args), b, &b.run); err != nil {
		c.Fail(err)
	} else if c.Target.Fuses && d.program != nil && !d.hasHost && len(c.Passes) == 1 && len(c.Scratch) == 0 {
		d.offer(c, *r, argumentsOf(&b.args))
	}
}

// body is a kernel with its arguments, in pooled storage.
type body[A any] struct {
	def   *Def[A]
	args  A
	space port.Range
	run   run
}

func (b *body[A]) Run(lo, hi int) error {
	if b.def.host == nil {
		return b.run.do(lo, hi)
	}
	for lo < hi {
		var c queue.Chunk
		c.Lo, c.Hi, c.Y, c.Z = b.space.Row(lo, hi)
		b.def.host(&b.args, c)
		lo += c.Hi - c.Lo
	}
	return nil
}

// inside reports whether Spec.Inside holds for a whole row.
func (b *body[A]) inside(y, z int) bool {
	row := queue.Chunk{Hi: b.space.Size()[0], Y: y, Z: z}
	lo, hi := b.def.inside(&b.args, row)
	return lo == 0 && hi == row.Hi
}

// Clear has nothing to do: arguments refer to nothing but their own command.
func (*body[A]) Clear() {}

func (b *body[A]) Recycle() { b.def.pool.Put(b) }
