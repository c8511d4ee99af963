// Package compiled runs the kernels of calling convention 2, which generated files
// carry as IR and as portable Go. On the host it chooses between that Go and machine
// code, and for a device it supplies OpenCL C or PTX.
package compiled

import (
	"reflect"
	"sync"

	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/stale"
)

// A Program is a generated kernel. It is safe for concurrent use.
type Program struct {
	load     func() (*Kernel, error)
	reducers Reducers
	proven   Checks // for all its launches
	sources  sources
}

// A Kernel is what the text of a Program holds.
type Kernel struct {
	*kir.Kernel
	Loops     bool             // the work of an item is not bounded by the length of its code
	Length    int              // of its code, in instructions
	Operators map[int]Operator // by the position among the reducers, for those that are custom
	rounds    bool             // see [Kernel.tile]
	elides    bool             // it is fused, and has no memory for some buffer of its steps
	portable  func(*Call, Tile) error
	slots     []slot
	native    natives
	proof     func() *proof
}

// An Operator is the portable Go of one, as package abi describes it.
type Operator struct {
	Merge    func(n int64, into, from []byte)
	Identity func(into []byte)
}

// A slot says where an argument of the host's code is found.
type slot struct {
	*kir.Memory
	offset  int // in the struct of arguments
	scalars int // in an element, that have names
	reducer int // or among the cells
	flags   bool
}

// New returns the program for some IR, whose arguments are the fields of a struct.
// The text is not read until the first launch.
func New(ir string, args reflect.Type, portable func(*Call, Tile) error, operators map[int]Operator, verdict stale.Verdict) *Program {
	return &Program{load: sync.OnceValues(func() (*Kernel, error) {
		if err := verdict.Err(); err != nil {
			return nil, port.Invalidf("%w", err)
		}
		code, err := kir.Parse(ir)
		if err != nil {
			return nil, port.Invalidf("%w", err)
		}
		k := newKernel(code)
		k.Operators, k.portable = operators, portable
		return k, k.bind(args)
	})}
}

// Built returns the program for some IR that is built at its first launch. Without portable Go, it
// is only for devices.
func Built(build func() *kir.Kernel, args reflect.Type, portable func(*Call, Tile) error) *Program {
	return &Program{load: sync.OnceValues(func() (*Kernel, error) {
		k := newKernel(build())
		k.portable = portable
		return k, k.bind(args)
	})}
}

func newKernel(code *kir.Kernel) *Kernel {
	return &Kernel{
		Kernel: code, Length: kir.Count(code.Body), Loops: kir.Holds(code.Body, kir.Loop, kir.For), rounds: hasRounds(code),
		proof: sync.OnceValue(func() *proof { return newProof(code) }),
	}
}

// WithReducers returns the program with the code for its reducers, for launches that cannot
// fail some checks.
func (p *Program) WithReducers(code Reducers, proven Checks) *Program {
	return &Program{load: p.load, reducers: code, proven: proven}
}

// Load returns the kernel, or what is wrong with the generated file.
func (p *Program) Load() (*Kernel, error) {
	if p.load == nil {
		return nil, port.Invalidf("the program was not written by sluice gen")
	}
	return p.load()
}

// ErrMismatch means that a generated file does not fit the types around it.
var ErrMismatch = port.Invalidf("the kernel's types are not those that it was generated for: run go generate")

// bind finds the field for each argument.
func (k *Kernel) bind(args reflect.Type) error {
	var flags []slot
	for i, m := range k.Args {
		if m.Space.Reduces() {
			k.slots = append(k.slots, slot{Memory: m, reducer: len(flags)})
			flags = append(flags, slot{Memory: m, reducer: len(flags), flags: true})
			continue
		}
		if i -= len(flags); args.Kind() != reflect.Struct || i >= args.NumField() {
			return ErrMismatch
		}
		elem := elementOf(args.Field(i).Type, m.Space)
		if elem == nil || m.Space != kir.Stream && (int(elem.Size()) != m.Size || stale.Layout(elem) != m.Layout) {
			return ErrMismatch
		}
		k.slots = append(k.slots, slot{Memory: m, offset: int(args.Field(i).Offset), scalars: scalarsIn(elem)})
	}
	k.slots = append(k.slots, flags...)
	return nil
}

// elementOf returns the type of what a field holds, or nil if it cannot be an argument in some space.
func elementOf(field reflect.Type, space kir.Space) reflect.Type {
	role, elem, isHandle := port.Inspect(field)
	switch {
	case !isHandle && space == kir.Value:
		return field
	case (space == kir.Buffer || space == kir.Window) && (role == reflect.TypeFor[port.Reads]() || role == reflect.TypeFor[port.Writes]()),
		space == kir.Image && (role == reflect.TypeFor[port.ReadsImage]() || role == reflect.TypeFor[port.WritesImage]()),
		space == kir.Stream && role == reflect.TypeFor[port.Prints]():
		return elem
	}
	return nil
}
