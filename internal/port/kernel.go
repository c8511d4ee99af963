package port

import (
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/hint"
)

// A Pass is one run of a kernel in Go. A command's passes run one after the
// other, and each may be split among workers.
type Pass struct {
	// Body stays with the pooled command, where the next user may find it to
	// be of the right type already.
	Body    Body
	Memory  hint.Area // of the Body
	Units   int       // to split: items, work-groups or blocks
	Grain   int32     // the fewest units that are worth a worker
	Closure bool      // Body must be cleared when the command completes
}

// A Body is a kernel and its arguments.
type Body interface {
	// Run does the units from lo up to hi.
	Run(lo, hi int) error
	// Clear lets go of what the user's code captured.
	Clear()
	// Recycle returns the Body to the pool that it came from.
	Recycle()
}

// AddPass appends a pass. Its Body is that of the command's last use, or nil.
func (c *Command) AddPass(units int) *Pass {
	p := extend(&c.Passes)
	p.Units, p.Grain, p.Closure = units, 1, false
	return p
}

// Replace gives p another body, for when it has none of the right type.
func (p *Pass) Replace(body Body, memory hint.Area) {
	if p.Body != nil {
		p.Body.Recycle()
	}
	p.Body, p.Memory = body, memory
}

// extend gives a list one more element, and returns it as its last user left it.
func extend[T any](list *[]T) *T {
	n := len(*list)
	if n == cap(*list) {
		*list = append(*list, *new(T))
	}
	*list = (*list)[:n+1]
	return &(*list)[n]
}

// An Entry is a kernel in some device's dialect. Its address identifies it.
type Entry struct {
	Source, Name string
	// Check, if set, vets the compiled kernel before its first use on a device. It may put
	// questions to the device's compiler with build, which returns the error for another source.
	Check func(k Kernel, build func(source string) error) error
	// Explain, if set, returns the error for one of its traps, in place of [Traps].
	Explain func(driver.Trap) error
}

// A Launch is one run of a kernel on a device.
type Launch struct {
	Kernel        Kernel
	Dims          int
	Global, Group [3]int
	Args          []Arg
	Pass          int // the same run in Go, for a driver that runs Go
	Step          int // that it belongs to, in a [Sequence]
}

// AddLaunch appends a launch of the latest pass, with no arguments yet.
func (c *Command) AddLaunch() *Launch {
	l := extend(&c.More().Launches)
	l.Args, l.Pass = l.Args[:0], len(c.Passes)-1
	return l
}

// ArgKind is what a kernel's parameter is given.
type ArgKind uint8

// The kinds of argument.
const (
	ValueArg   ArgKind = iota // Value, which lies in the pass's Body
	WordArg                   // N, as a long
	LocalArg                  // N bytes of local memory
	ViewArg                   // a pointer to the first byte of Accesses[N]
	StoreArg                  // a pointer to the allocation that it lies in
	OffsetArg                 // its offset there in elements of Size bytes, as a long
	PlacedArg                 // Value, with that offset in bytes as the long at byte Size; a launch has at most one
	ImageArg                  // Accesses[N] as an image2d_t
	ScratchArg                // a pointer to Scratch[N]
	TrapArg                   // as driver.TrapArg
)

// An Arg is an argument of a launch.
type Arg struct {
	Kind  ArgKind
	Exact bool // an OffsetArg must be a whole number of elements, which its buffer's type does not ensure
	N     int64
	Size  int
	Value []byte
}

// Scratch is memory that a command owns from its start to its completion.
type Scratch struct {
	Size int
	Data []byte // where Go code will find it
	// A stream's scratch starts as Head, and ends up in Sink.
	Head [16]byte
	Sink Sink
}

// A Sink takes what kernels have printed.
type Sink interface {
	// Used returns how many bytes of scratch matter, given its head.
	Used(head []byte) int
	// Drain consumes those bytes. It runs the user's code, and may block.
	Drain(data []byte) error
}
