// Package pass helps the ready-made commands to run several kernels as one command.
//
// Their kernels take a command's scratch as they would a buffer, and see memory as whatever
// elements suit them. So one kernel can move data back and forth between a buffer and scratch,
// and one that sorts 32-bit keys serves every type of that size.
package pass

import (
	"cmp"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

// Open returns the command that a group is describing, or nil if it has failed.
func Open(h *queue.Handler) *port.Command { return (*port.Handler)(h).Open() }

// Fit describes a ready-made command by a plan, whose work-groups shrink if its kernels need that.
func Fit(h *queue.Handler, plan func()) {
	if c := Open(h); c != nil {
		c.Fit(plan)
	}
}

// Some drivers compile a kernel again for each size of work-group, so there are few.
const (
	LargeGroup = 256
	SmallGroup = 32
)

// Group returns the size for a work-group whose items take neighbouring elements. It is 1 on a device
// where an item had better take a block by itself, and 0 on one that runs Go. Any kernel in PTX can have a warp.
func Group(device *driver.Info) int {
	switch most := min(device.MaxGroup, device.MaxGroupDim[0]); {
	case device.RunsGo:
		return 0
	case device.Kind == driver.CPU, most < SmallGroup && device.Dialect == driver.OpenCLC:
		return 1
	case most < LargeGroup:
		return SmallGroup
	}
	return LargeGroup
}

// Begin starts a ready-made command, which fails if its group already holds one. It gives the
// command a name, unless the program has.
func Begin(h *queue.Handler, name string) {
	if c := Open(h); c != nil && c.Op != port.OpNone {
		c.Do(port.OpKernel)
	} else if c != nil {
		c.Name = cmp.Or(c.Name, name)
	}
}

// Add runs a kernel after those that the command already has.
func Add[A any](h *queue.Handler, def *kernel.Def[A], r queue.Range, args A) {
	if c := Open(h); c != nil && c.Op == port.OpKernel && len(c.Passes) > 0 {
		def.Then(h, r, args)
	} else if def.Launch(h, r, args); c != nil && c.Fusible != nil {
		c.Fusible = nil // a fused kernel would take the memory for the type that this one sees
	}
}

// Scratch gives the command n elements of it.
func Scratch[T any](h *queue.Handler, n int) port.Ref {
	return port.Handle[port.Leases, T](kernel.NewScratch[T](h, n)).Ref()
}

// Reader returns an access or scratch as the argument of a generated kernel.
func Reader[T any](r port.Ref) buffer.Reader[T] {
	return buffer.Reader[T](port.NewHandle[port.Reads, T](r))
}

// Writer is [Reader] for an argument that is written.
func Writer[T any](r port.Ref) buffer.Writer[T] {
	return buffer.Writer[T](port.NewHandle[port.Writes, T](r))
}

// Reads returns the access behind an accessor.
func Reads[T any](r buffer.Reader[T]) port.Ref { return port.Handle[port.Reads, T](r).Ref() }

// Writes returns the access behind an accessor.
func Writes[T any](w buffer.Writer[T]) port.Ref { return port.Handle[port.Writes, T](w).Ref() }

// Result is [Writes] for elements that the command may make no other use of.
func Result[T any](h *queue.Handler, w buffer.Writer[T]) port.Ref {
	if c := Open(h); c != nil {
		c.Reserve(Writes(w))
	}
	return Writes(w)
}

// An Input is a buffer or a window that a command reads. A buffer is one row.
type Input struct {
	port.Ref
	Size  [3]int // its width, height and depth
	Pitch [3]int // from an element to the next in each of those dimensions
}

// Read declares an input, which may be nil. If that fails, so has the command, and the input is empty.
func Read[T any](h *queue.Handler, x interface {
	Read(*queue.Handler) buffer.Reader[T]
},
) (in Input) {
	if x != nil {
		in.Ref = Reads(x.Read(h))
	}
	if c := Open(h); c == nil || !in.In(c) {
		h.Fail(port.Invalidf("the input is nil, or is not a buffer or a window"))
		return Input{}
	}
	size, b := max(raw.Size[T](), 1), in.Access().Buffer
	if box := b.Box; box != nil {
		return Input{in.Ref, [3]int{box.Size[0] / size, box.Size[1], box.Size[2]}, [3]int{1, box.RowPitch / size, box.SlicePitch / size}}
	}
	return Row(in.Ref, b.Span.Len()/size)
}

// Row returns an input of n elements in one row.
func Row(r port.Ref, n int) Input { return Input{r, [3]int{n, 1, 1}, [3]int{1, n, n}} }

// Len returns the number of elements.
func (in Input) Len() int { return in.Size[0] * in.Size[1] * in.Size[2] }

// Flat returns the input as one row if it has no gaps, and otherwise as it is.
func (in Input) Flat() Input {
	if in.Access() != nil && !in.Access().Buffer.Dense() {
		return in
	}
	return Row(in.Ref, in.Len())
}

// CeilDiv returns how many parts of b it takes to hold a.
func CeilDiv(a, b int) int { return a/b + min(a%b, 1) }
