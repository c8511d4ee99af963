package clc

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/sluice/sluice/internal/gen/source"
)

// call translates a call or a conversion, and returns its results.
func (f *function) call(e *ast.CallExpr) []value {
	if f.info.Types[e.Fun].IsType() {
		return []value{f.conversion(e)}
	}
	var results []value
	switch callee := typeutil.Callee(f.info, e).(type) {
	case *types.Builtin:
		results = f.builtin(e, callee.Name())
	case *types.Func:
		if callee.Signature().Recv() != nil {
			results = f.method(e, callee)
		} else {
			results = f.function(e, callee)
		}
	default:
		unsupported(e.Pos(), "calling a function value", "declare the function at package level, and call it by name")
	}
	for i, v := range results {
		results[i] = f.ordered(e, v)
	}
	return results
}

func (f *function) builtin(e *ast.CallExpr, name string) []value {
	switch name {
	case "len", "cap":
		x := f.implicit(e.Pos(), f.expr(e.Args[0]))
		if name == "cap" && refers(x.typ) {
			return []value{computed(intType, "%s.cap", x.c)}
		}
		return []value{f.length(x)}
	case "min", "max":
		args := f.exprs(e.Args)
		for _, y := range args[1:] {
			args[0] = f.extreme(name, args[0], y)
		}
		return args[:1]
	case "make", "new", "append":
		unsupported(e.Pos(), name, "a device cannot allocate, so declare an array or pass a buffer")
	case "print", "println":
		unsupported(e.Pos(), name, "add a stream.Printer parameter")
	case "panic", "recover":
		unsupported(e.Pos(), name, "write a status to a buffer, and return")
	case "copy", "clear":
		unsupported(e.Pos(), name, "write a loop, or assign a whole array")
	}
	unsupported(e.Pos(), name, "the built-in functions are len, cap, min and max")
	return nil
}

func (f *function) function(e *ast.CallExpr, fn *types.Func) []value {
	switch fn.Pkg().Path() {
	case "math":
		return f.math(e, fn.Name())
	case "math/bits":
		return []value{f.bits(e, fn.Name())}
	case "sync/atomic":
		return f.atomic(e, fn.Name(), f.exprs(e.Args))
	}
	r := f.requestFor(e, fn)
	r.typeArgs = f.binding.applyAll(f.info.Instances[calleeName(e.Fun)].TypeArgs)
	r.args = f.exprs(e.Args)
	return f.invoke(e, r)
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

func (f *function) requestFor(e *ast.CallExpr, fn *types.Func) request {
	r := request{Func: f.source.Func(fn), unchecked: f.unchecked}
	switch {
	case r.Func == nil:
		unsupported(e.Pos(), "calling "+fn.FullName(), "call math, math/bits, sync/atomic or your own Go functions, and print with a stream.Printer")
	case fn.Signature().Variadic():
		unsupported(e.Pos(), "calling a variadic function", "give "+fn.Name()+" an array or a slice")
	}
	return r
}

func (f *function) method(e *ast.CallExpr, declared *types.Func) []value {
	selector := ast.Unparen(e.Fun).(*ast.SelectorExpr)
	if f.info.Selections[selector].Kind() != types.MethodVal {
		unsupported(e.Pos(), "a method expression", "call the method on a value")
	}
	x := f.expr(selector.X)
	switch kindOf(x.typ) {
	case source.Image:
		return f.pixel(e, declared.Name(), x)
	case source.Printer:
		f.print(e, declared.Name(), x)
		return nil
	case source.Reducer:
		return f.reduce(e, declared.Name(), x)
	case source.Group:
		unsupported(e.Pos(), "this use of Items", "range over it in the body of the kernel itself")
	}
	// The method of a type parameter is known only now.
	obj, path, _ := types.LookupFieldOrMethod(x.typ, true, declared.Pkg(), declared.Name())
	fn := obj.(*types.Func)
	x = f.implicit(e.Pos(), f.fields(e.Pos(), x, path[:len(path)-1]))
	typeArgs := slices.Collect(types.Unalias(x.typ).(*types.Named).TypeArgs().Types())
	if _, ok := fn.Signature().Recv().Type().(*types.Pointer); ok {
		x = f.address(e.Pos(), x)
	}
	if fn.Pkg().Path() == "sync/atomic" {
		return f.atomic(e, fn.Name(), append([]value{x}, f.exprs(e.Args)...))
	}
	r := f.requestFor(e, fn)
	r.typeArgs, r.args = typeArgs, append([]value{x}, f.exprs(e.Args)...)
	return f.invoke(e, r)
}

// invoke calls a function that is written in Go.
func (f *function) invoke(e *ast.CallExpr, r request) []value {
	d := f.translate(e.Pos(), r)
	effects := d.fn.effects
	if !slices.ContainsFunc(r.args, func(v value) bool { return v.to.space == private }) {
		effects &^= writesPrivate
	}
	f.note(e.Pos(), effects)
	mutates := effects&(writesShared|writesPrivate) != 0
	if mutates {
		f.mutates(e)
	}
	results, args := slices.Clone(d.fn.results), r.args
	if d.fn.direct() {
		if results[0].c = fmt.Sprintf("%s(%s)", d.name, list(args...)); mutates {
			results[0] = f.temp(e.Pos(), results[0])
		}
		return results
	}
	for i := range results {
		results[i].c, results[i].fixed = f.fresh("t"), true
		f.emit("%s;", declaration(f.typeOfValue(e.Pos(), results[i]), results[i].c))
		args = append(args, value{c: "&" + results[i].c})
	}
	if !d.fn.fails {
		f.emit("%s(%s);", d.name, list(args...))
		return results
	}
	code := f.fresh("trap")
	f.emit("uint %s = %s(%s);", code, d.name, list(args...))
	f.failIf(code, code)
	return results
}

// pixel translates the methods of images.
func (f *function) pixel(e *ast.CallExpr, method string, image value) []value {
	image = f.pin(e.Pos(), image)
	args := f.exprs(e.Args)
	x, y := f.pin(e.Pos(), args[0]), f.pin(e.Pos(), args[1])
	f.check(trapIndex, "(ulong)%s >= (ulong)%s.width || (ulong)%s >= (ulong)%[2]s.height", x.c, image.c, y.c)
	_, elem := source.RoleOf(image.typ)
	place := f.referent(e.Pos(), image, elem, fmt.Sprintf("%s.p[%s + %s * %[1]s.pitch]", image.c, x.c, y.c))
	if method == "At" {
		return []value{place}
	}
	f.store(e.Pos(), place, args[2])
	return nil
}
