package translate

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/kir"
)

// call translates a call, and returns its results.
func (f *frame) call(e *ast.CallExpr) []operand {
	switch callee := typeutil.Callee(f.info, e).(type) {
	case *types.Builtin:
		return []operand{f.builtin(e, callee.Name())}
	case *types.Func:
		if callee.Signature().Recv() != nil {
			return f.method(e, callee)
		}
		return f.function(e, callee)
	}
	unsupported(e.Pos(), "calling a function value", "declare the function at package level, and call it by name")
	return nil
}

// arguments reads those of a call.
func (f *frame) arguments(e *ast.CallExpr) []operand {
	f.order(e.Args...)
	args := f.values(e.Args)
	f.at(e.Pos())
	return args
}

// scalars reads the arguments of a call that takes only numbers.
func (f *frame) scalars(e *ast.CallExpr) (list []*kir.Instr) {
	for _, arg := range f.arguments(e) {
		list = append(list, arg.parts[0])
	}
	return list
}

// results gives the results of a call their Go types.
func (f *frame) results(e *ast.CallExpr, values ...*kir.Instr) (list []operand) {
	tuple, several := f.info.TypeOf(e).(*types.Tuple)
	if !several {
		return []operand{direct(f.typeOf(e), values[0])}
	}
	for i := range tuple.Len() {
		list = append(list, direct(f.binding.apply(tuple.At(i).Type()), values[i]))
	}
	return list
}

func (f *frame) function(e *ast.CallExpr, fn *types.Func) []operand {
	switch path := fn.Pkg().Path(); {
	case path == "math":
		return f.results(e, f.math(e, fn.Name())...)
	case source.Name(fn) == "math/bits.Mul64":
		args := f.scalars(e)
		return f.results(e, f.Op(kir.MulHigh, args...), f.Op(kir.Mul, args...))
	case path == "math/bits" && !source.IsPortable(fn):
		return f.results(e, f.bits(e, fn.Name()))
	case path == "sync/atomic":
		return f.atomic(e, fn.Name(), f.arguments(e))
	case floatAtomics[source.Name(fn)] != kir.Nop:
		return f.floatAtomic(e, floatAtomics[source.Name(fn)])
	case source.Name(fn) == "reduction.ReduceGroup", source.Name(fn) == "reduction.ScanGroup":
		return f.collective(e, fn)
	case source.Name(fn) == "reduction.apply":
		return f.applyOperator(e)
	case path == kmathPath && fn.Exported():
		args := f.scalars(e)
		return f.results(e, f.applyMath(fn.Name(), args[0].Type, args)...)
	}
	callee, typeArgs := f.declarationOf(e, fn), f.binding.applyAll(f.info.Instances[calleeName(e.Fun)].TypeArgs)
	if f.outline != nil && outlined(callee) {
		args := f.scalars(e)
		return f.results(e, f.Call(f.outline(callee, typeArgs), args...)...)
	}
	return f.inline(e.Pos(), callee, typeArgs, f.arguments(e))
}

func calleeName(e ast.Expr) *ast.Ident {
	switch e := ast.Unparen(e).(type) {
	case *ast.IndexExpr:
		return calleeName(e.X)
	case *ast.IndexListExpr:
		return calleeName(e.X)
	case *ast.SelectorExpr:
		return e.Sel
	default:
		return e.(*ast.Ident)
	}
}

func (f *frame) declarationOf(e *ast.CallExpr, fn *types.Func) *source.Func {
	callee := f.source.Callee(fn)
	switch {
	case callee == nil:
		unsupported(e.Pos(), "calling "+fn.FullName(),
			"call your own Go functions, or those of math, math/bits, math/cmplx, encoding/binary and sync/atomic that the manual lists; "+
				"get random numbers from krand, and print with a stream.Printer")
	case fn.Signature().Variadic():
		unsupported(e.Pos(), "calling a variadic function", "give "+fn.Name()+" an array or a slice")
	}
	return callee
}

func (f *frame) method(e *ast.CallExpr, declared *types.Func) []operand {
	selector := ast.Unparen(e.Fun).(*ast.SelectorExpr)
	if f.info.Selections[selector].Kind() != types.MethodVal {
		unsupported(e.Pos(), "a method expression", "call the method on a value")
	}
	f.order(selector.X)
	f.order(e.Args...)
	x := f.expr(selector.X)
	checkType(selector.X.Pos(), x.typ)
	// The method of a type parameter is known only now.
	obj, path, _ := types.LookupFieldOrMethod(x.typ, true, declared.Pkg(), declared.Name())
	fn := obj.(*types.Func)
	if x = f.fields(e.Pos(), x, path[:len(path)-1]); kindOf(x.typ) == source.Reducer {
		return f.reduce(e, f.scalar(x), f.values(e.Args))
	}
	switch x = f.implicit(e.Pos(), x); kindOf(x.typ) {
	case source.Image, source.Window:
		return f.shaped(e, fn.Name(), f.read(x), f.values(e.Args))
	case source.Printer:
		f.print(e, declared.Name() == "Println", f.scalar(x))
		return nil
	case source.Group:
		unsupported(e.Pos(), "this use of Items", "range over it")
	}
	typeArgs := slices.Collect(types.Unalias(x.typ).(*types.Named).TypeArgs().Types())
	if _, ok := fn.Signature().Recv().Type().(*types.Pointer); ok {
		x = f.address(e.Pos(), x)
	}
	args := append([]operand{f.read(x)}, f.values(e.Args)...)
	if fn.Pkg().Path() == "sync/atomic" {
		return f.atomic(e, fn.Name(), args)
	}
	return f.inline(e.Pos(), f.declarationOf(e, fn), typeArgs, args)
}
