package kir

// A Memory is an argument of a kernel, or an array that the kernel declares.
//
// An access names its memory and counts in units of its own type: "load.f32 x 3"
// reads bytes 12 to 15. Each byte is only ever accessed as one type.
type Memory struct {
	Name   string // unique in the kernel, and without spaces
	Space  Space
	Access Access // of a global memory
	// Size and Align are in bytes. They are those of one element for a global
	// memory or a reducer, and of the whole otherwise.
	Size, Align int
	Layout      string // of an argument's Go type, as package stale has it

	// A reducer's values are made of Fields. Its Operator takes those of two values
	// and returns those of their combination.
	Fields   []Field
	Operator *Func
	Identity bool // the operator has one
	// The generator alone knows whether the operator is the user's, and then the function
	// that gives its identity, if that is in the language of kernels.
	Custom  bool
	Neutral *Func

	Data []*Instr // the constants in a table, which are of one type
}

// A Field is a scalar within a value.
type Field struct {
	Type   Type
	Offset int
}

// A Space is a kind of memory.
type Space uint8

// The spaces. Those before Private are supplied by a launch.
const (
	Value        Space = iota // an argument that is passed by value, and is never written
	Buffer                    // has the dimension [Length]
	Image                     // has the dimensions [Width], [Height] and [Pitch]
	Window                    // has those of an image, and also [Depth] and [SlicePitch]
	Stream                    // takes [Print]
	VarReducer                // takes [Combine]
	ArrayReducer              // takes [Combine] with an index, and has a [Length]
	Private                   // each item has its own
	Local                     // each work-group has its own
	Table                     // constant
)

var spaceNames = []string{"value", "buffer", "image", "window", "stream", "reducer", "reducers", "private", "local", "table"}

// String returns the word that declares a memory in the space.
func (s Space) String() string { return spaceNames[s] }

// Global reports whether the space is seen by all items and by the host.
func (s Space) Global() bool { return s == Buffer || s == Image || s == Window }

// Dimensions returns how many a memory in the space has, apart from its [Origin].
func (s Space) Dimensions() int {
	return [Table + 1]int{Buffer: 1, Image: 3, Window: 5, ArrayReducer: 1}[s]
}

// Reduces reports whether the space is that of a reducer.
func (s Space) Reduces() bool { return s == VarReducer || s == ArrayReducer }

// Declared reports whether the kernel declares the memory for itself.
func (s Space) Declared() bool { return s >= Private }

// Access is what a kernel may do to a global memory.
type Access uint8

// The kinds of access.
const (
	Read      Access = iota
	Write            // and read
	Overwrite        // it writes every element
)

var accessNames = []string{"read", "write", "overwrite"}

// Word returns the unsigned type that m is aligned for.
func (m *Memory) Word() Type { return UnsignedOf(m.Align) }

// Writable reports whether a kernel may store to m.
func (m *Memory) Writable() bool {
	return m.Space == Private || m.Space == Local || m.Space.Global() && m.Access != Read
}

// The dimensions of an argument, in elements. Each is the Aux of a [Dim].
const (
	Length     = 0
	Width      = 0
	Height     = 1
	Pitch      = 2 // from one row to the next
	Depth      = 3
	SlicePitch = 4 // from one plane to the next
	// Origin is the bytes before a global memory in the allocation that it lies in. It gives
	// the order of two arguments that overlap.
	Origin = 5

	MaxDimensions = 6
)
