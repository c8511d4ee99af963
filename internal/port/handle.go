package port

import "reflect"

// A Ref names an access or scratch of one use of a pooled command. When the
// command has completed, or if the Ref is zero, it leads nowhere.
type Ref struct {
	command    *Command
	generation uint32
	index      int32 // complemented, for scratch
}

// In reports whether r belongs to the current use of c.
func (r Ref) In(c *Command) bool { return r.command == c && r.live() }

func (r Ref) live() bool { return r.command != nil && r.command.generation.Load() == r.generation }

// Index returns the position in the command's Accesses or Scratch.
func (r Ref) Index() int { return int(max(r.index, ^r.index)) }

// Leased reports whether r names scratch.
func (r Ref) Leased() bool { return r.index < 0 }

// Len returns the bytes in what a live r names, from the first to the last.
func (r Ref) Len() int {
	if r.Leased() {
		return r.Scratch().Size
	}
	return r.Access().Buffer.Span.Len()
}

// Access returns the access that r names, or nil.
func (r Ref) Access() *Access {
	if !r.live() || r.Leased() {
		return nil
	}
	return &r.command.Accesses[r.index]
}

// Data returns the memory that r names, or nil. A command that is
// still being described has none: it is not yet ordered after anything.
func (r Ref) Data() []byte {
	switch c := r.command; {
	case c == nil || c.generation.Load() != r.generation || c.open:
		return nil
	case r.Leased():
		return c.Scratch[^r.index].Data
	default:
		return c.Accesses[r.index].Data
	}
}

// Scratch returns the scratch that r names, or nil.
func (r Ref) Scratch() *Scratch {
	if !r.live() || !r.Leased() {
		return nil
	}
	return &r.command.Scratch[^r.index]
}

// A Handle is the struct under accessors, scratch and printers. Role is one of
// the types below and T is the element type; both exist only for the compiler
// and for [Inspect]. A Handle has the memory layout of its Ref.
type Handle[Role, T any] struct {
	_   [0]Role
	_   [0]T
	ref Ref
}

// The roles of a handle.
type (
	// Reads is the role of a buffer.Reader.
	Reads struct{}
	// Writes is the role of a buffer.Writer.
	Writes struct{}
	// ReadsImage is the role of a buffer.ImageReader.
	ReadsImage struct{}
	// WritesImage is the role of a buffer.ImageWriter.
	WritesImage struct{}
	// Leases is the role of a kernel.Scratch.
	Leases struct{}
	// Prints is the role of a stream.Printer.
	Prints struct{}
)

// NewHandle returns the handle for r.
func NewHandle[Role, T any](r Ref) Handle[Role, T] { return Handle[Role, T]{ref: r} }

// Ref returns what the handle names.
func (h Handle[Role, T]) Ref() Ref { return h.ref }

// Inspect returns the type arguments of a type that is defined over Handle.
func Inspect(t reflect.Type) (role, elem reflect.Type, ok bool) {
	if t.Kind() != reflect.Struct || t.NumField() != 3 || t.Field(2).Type != reflect.TypeFor[Ref]() {
		return nil, nil, false
	}
	return t.Field(0).Type.Elem(), t.Field(1).Type.Elem(), true
}
