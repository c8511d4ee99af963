package translate

import (
	"go/ast"
	goconstant "go/constant"
	"go/types"
	"strings"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/kir"
)

var atomics = map[string]kir.Op{
	"Add": kir.AtomicAdd, "And": kir.AtomicAnd, "Or": kir.AtomicOr, "Swap": kir.AtomicSwap,
	"CompareAndSwap": kir.AtomicCAS, "Load": kir.AtomicAdd, "Store": kir.AtomicSwap,
}

// atomic translates the functions and methods of sync/atomic.
func (f *frame) atomic(e *ast.CallExpr, name string, args []operand) []operand {
	pointer, ok := args[0].typ.Underlying().(*types.Pointer)
	if !ok || scalarOf(pointer.Elem()) == kir.Void {
		unsupported(e.Pos(), "this atomic type", "use 32-bit or 64-bit integers, or kernel.AtomicAdd for floats")
	}
	for _, suffix := range []string{"Int32", "Int64", "Uint32", "Uint64", "Uintptr"} {
		name = strings.TrimSuffix(name, suffix)
	}
	in := kir.Instr{Op: atomics[name], Type: scalarOf(pointer.Elem()), Args: []*kir.Instr{args[0].parts[1]}}
	for _, arg := range args[1:] {
		in.Args = append(in.Args, arg.parts[0])
	}
	if name == "Load" {
		in.Aux, in.Args = isLoad, append(in.Args, f.Const(in.Type, 0))
	}
	if in.Op == kir.AtomicCAS {
		in.Type = kir.Bool
	}
	f.at(e.Pos())
	switch old := f.access(in, args[0].parts[0]); name {
	case "Store":
		return nil
	case "Add":
		return f.results(e, f.Op(kir.Add, old, in.Args[1]))
	default:
		return f.results(e, old)
	}
}

var floatAtomics = map[string]kir.Op{"kernel.AtomicAdd": kir.AtomicAdd, "kernel.AtomicMin": kir.AtomicMin, "kernel.AtomicMax": kir.AtomicMax}

// floatAtomic translates one of the atomic functions of package kernel.
func (f *frame) floatAtomic(e *ast.CallExpr, op kir.Op) []operand {
	args := f.arguments(e)
	pointer, x := args[0].parts, args[1].parts[0]
	return f.results(e, f.access(kir.Instr{Op: op, Type: x.Type, Args: []*kir.Instr{pointer[1], x}}, pointer[0]))
}

// print translates the methods of a stream.Printer.
func (f *frame) print(e *ast.CallExpr, line bool, stream *kir.Instr) {
	if e.Ellipsis.IsValid() {
		unsupported(e.Ellipsis, "printing a slice", "list the operands")
	}
	in := kir.Instr{Op: kir.Print}
	if line {
		in.Aux = 1
	}
	for _, arg := range e.Args {
		if k := f.info.Types[arg].Value; k != nil && k.Kind() == goconstant.String {
			text := intern(&f.kernel.Texts, goconstant.StringVal(k))
			in.Args = append(in.Args, f.Emit(kir.Instr{Op: kir.Text, Aux: uint64(text)}))
			continue
		}
		for _, x := range f.values([]ast.Expr{arg}) {
			if _, ok := x.typ.Underlying().(*types.Basic); !ok || isComplex(x.typ) {
				unsupported(arg.Pos(), "printing a "+source.Describe(x.typ), "print its numbers one by one")
			}
			in.Args = append(in.Args, x.parts[0])
		}
	}
	f.at(e.Pos())
	f.access(in, stream)
}
