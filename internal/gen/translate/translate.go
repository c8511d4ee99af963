// Package translate turns Go kernels into IR that keeps Go's meaning.
//
// Every call is inlined, but for those of the math library. An array or a struct
// lies in a memory of its own, and [kir.Simplify] later makes variables of those
// that need no address. A slice or a pointer is a few integers, of which the first
// is the number of the memory that it refers to. That is nearly always a constant;
// where it is not, resolve.go makes each access a choice among the memories that it
// can reach. A struct can hold those integers too, and cell.go follows them through it.
package translate

import (
	"fmt"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"slices"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/kir"
)

// The limits of one kernel.
const (
	maxInstructions = 1 << 19 // with its calls inlined
	maxMemory       = 1 << 28 // bytes in one variable
)

// A unit is the state that all the functions of one kernel share.
type unit struct {
	source  *source.Program
	home    *types.Package
	kernel  *kir.Kernel
	library func(name string, t kir.Type) *kir.Func
	outline func(fn *source.Func, typeArgs []types.Type) *kir.Func // nil unless this is the library
	names   map[string]int                                         // how often each has been asked for
	places  map[kir.Pos]token.Pos
	inlined []*source.Func

	// instances holds each variable of which a pointer can outlive its round of a
	// loop, and how many of it may then be in use. It carries over to the next attempt.
	instances map[*types.Var]int
}

// A translator makes one function of the IR.
type translator struct {
	*unit
	*kir.Builder
	memories []*kir.Memory
	tables   map[string]*kir.Memory // by their contents
	globals  map[*types.Var]operand
	active   []*source.Func
	loops    int
	shared   bool       // the code runs once for a work-group
	group    *kir.Instr // the number of the memory that holds the kernel's Group
	references
}

func (u *unit) newTranslator(name string, group [3]int) *translator {
	return &translator{
		unit: u, Builder: kir.NewBuilder(name, group),
		tables: make(map[string]*kir.Memory), globals: make(map[*types.Var]operand),
		references: references{assigned: make(map[*kir.Instr][]*kir.Instr)},
	}
}

// Kernel translates a kernel with some type arguments. It also returns the
// functions that went into it.
func Kernel(src *source.Program, k *source.Kernel, typeArgs []types.Type) (_ *kir.Kernel, used []*source.Func, fault *source.Error) {
	defer func() { fault = refusal(recover()) }()
	instances := make(map[*types.Var]int)
	for {
		u := newUnit(src, k.Obj.Pkg(), instances)
		u.kernel.Dims, u.kernel.Unchecked = k.Dims, k.Unchecked
		if k.Group != nil {
			u.kernel.Group = [3]int(append(slices.Clone(k.Group), 1, 1))
		}
		t := u.newTranslator(instanceName(k.Obj, typeArgs), u.kernel.Group)
		if t.entry(k, typeArgs); t.settled() {
			ir := kir.Share(u.kernel.With(t.resolve()))
			ir = ir.With(kir.Simplify(&ir.Func, ir.Group))
			u.refuseRaces(ir)
			return ir, u.inlined, nil
		}
	}
}

func newUnit(src *source.Program, home *types.Package, instances map[*types.Var]int) *unit {
	return &unit{
		source: src, home: home, kernel: new(kir.Kernel), instances: instances,
		names: make(map[string]int), places: make(map[kir.Pos]token.Pos),
		library: func(name string, t kir.Type) *kir.Func { return kir.Library(name + "." + t.String()) },
	}
}

// function translates code that has parameters and results, and no effects.
func (u *unit) function(name string, build func(t *translator) []*kir.Instr) *kir.Func {
	for {
		t := u.newTranslator(name, [3]int{})
		if results := build(t); t.settled() {
			return kir.Simplify(t.resolve(results...), [3]int{})
		}
	}
}

// fresh returns a name like the one given that is not yet in use.
func (u *unit) fresh(name string) string {
	if u.names[name]++; u.names[name] > 1 {
		return fmt.Sprint(name, ".", u.names[name])
	}
	return name
}

// at gives a position to the instructions that follow. Those of the standard library
// keep that of the call, which says more, and is the same in every release of Go.
func (t *translator) at(pos token.Pos) {
	if n := len(t.active); n > 0 && t.active[n-1].IsStandard() {
		return
	}
	if t.Len() > maxInstructions {
		refuse(pos, "with its calls inlined, the kernel has more than %d operations: split it, or turn repeated calls into a loop", maxInstructions)
	}
	place := t.source.Fset.Position(pos)
	name := filepath.Base(place.Filename)
	if n := len(t.active); n > 0 && t.active[n-1].Obj.Pkg().Path() != t.home.Path() {
		name = path.Join(t.active[n-1].Obj.Pkg().Path(), name)
	}
	t.Pos = kir.Pos{File: uint16(intern(&t.kernel.Files, name)), Line: int32(place.Line), Column: uint16(place.Column)}
	t.places[t.Pos] = pos
}

func intern(list *[]string, text string) int {
	if !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
	return slices.Index(*list, text)
}

// check adds a check that fails at a position.
func (t *translator) check(pos token.Pos, op kir.Op, args ...*kir.Instr) {
	t.at(pos)
	t.Emit(kir.Instr{Op: op, Args: args})
}

// refuse abandons the kernel that is being translated.
func refuse(pos token.Pos, format string, args ...any) {
	panic(source.Errorf(pos, format, args...))
}

// unsupported abandons the kernel, and says what to write instead.
func unsupported(pos token.Pos, what, instead string) {
	refuse(pos, "%s is not supported in a kernel: %s", what, instead)
}

// refusal returns what was recovered from refuse, and resumes any other panic.
func refusal(recovered any) *source.Error {
	fault, ok := recovered.(*source.Error)
	if !ok && recovered != nil {
		panic(recovered)
	}
	return fault
}
