package kernel

import (
	"math"
	"reflect"

	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/queue"
)

// Scratch is memory on the command's device that the command owns until it is
// complete. It comes from a pool, and starts with any contents.
type Scratch[T any] port.Handle[port.Leases, T]

// NewScratch gives the command n elements of scratch.
func NewScratch[T any](h *queue.Handler, n int) Scratch[T] {
	c := (*port.Handler)(h).Open()
	if c == nil {
		return Scratch[T]{}
	}
	if err := raw.Check(reflect.TypeFor[T]()); err != nil {
		c.Fail(port.Invalidf("scratch element %w", err))
		return Scratch[T]{}
	}
	if n < 0 || n > math.MaxInt/raw.Size[T]() {
		c.Fail(port.Invalidf("scratch cannot have %d elements", n))
		return Scratch[T]{}
	}
	return Scratch[T](port.NewHandle[port.Leases, T](c.Lease(port.Scratch{Size: n * raw.Size[T]()})))
}

// Slice returns the elements. Call it inside the kernel, which must not keep them.
func (s Scratch[T]) Slice() []T { return raw.Slice[T](port.Handle[port.Leases, T](s).Ref().Data()) }

// Local is a number of elements of local memory, which each work-group of an
// OpenCL C kernel gets for its own.
type Local[T any] int

func (Local[T]) local() reflect.Type { return reflect.TypeFor[T]() }

// A role is what a field of the arguments is to the kernel.
type role uint8

const (
	value role = iota
	local
	reads // this and the rest are handles
	writes
	readsImage
	writesImage
	leases
	prints
)

func (r role) isHandle() bool { return r >= reads }
func (r role) isBuffer() bool { return r == reads || r == writes }
func (r role) isImage() bool  { return r == readsImage || r == writesImage }

var roles = map[reflect.Type]role{
	reflect.TypeFor[port.Reads]():       reads,
	reflect.TypeFor[port.Writes]():      writes,
	reflect.TypeFor[port.ReadsImage]():  readsImage,
	reflect.TypeFor[port.WritesImage](): writesImage,
	reflect.TypeFor[port.Leases]():      leases,
	reflect.TypeFor[port.Prints]():      prints,
}

// A field is one of a kernel's arguments.
type field struct {
	name   string
	role   role
	window bool // a generated kernel is given its shape
	offset int
	elem   reflect.Type // of a value, its own type
	size   int          // of elem
}

// fieldsOf describes the arguments struct. It is the only reflection that a
// kernel needs, and runs once.
func fieldsOf(args reflect.Type, p *compiled.Program) ([]field, error) {
	if args == reflect.TypeFor[compiled.Packed]() {
		return packedFields(p)
	}
	if args.Kind() != reflect.Struct {
		return nil, port.Invalidf("the arguments, %v, are not a struct", args)
	}
	var fields []field
	for sf := range args.Fields() {
		if sf.Tag.Get("sluice") == "inline" { // package reduction wraps a kernel's arguments
			inner, err := fieldsOf(sf.Type, p)
			if err != nil {
				return nil, err
			}
			for _, f := range inner {
				f.offset += int(sf.Offset)
				fields = append(fields, f)
			}
			continue
		}
		f := field{name: sf.Name, window: sf.Tag.Get("sluice") == "window", offset: int(sf.Offset), elem: sf.Type}
		if r, elem, ok := port.Inspect(sf.Type); ok {
			f.role, f.elem = roles[r], elem
		} else if l, ok := reflect.Zero(sf.Type).Interface().(interface{ local() reflect.Type }); ok && sf.Type.Kind() == reflect.Int {
			f.role, f.elem = local, l.local()
		}
		if err := raw.Check(f.elem); err != nil {
			return nil, port.Invalidf("argument %s: %w", f.name, err)
		}
		f.size = int(f.elem.Size())
		fields = append(fields, f)
	}
	return fields, nil
}

// arguments is the memory of an arguments struct.
type arguments []byte

func argumentsOf[A any](args *A) arguments { return raw.BytesOf(args) }

func (a arguments) ref(offset int) port.Ref { return *raw.At[port.Ref](a, offset) }

func (a arguments) count(offset int) int { return *raw.At[int](a, offset) }
