package translate

import (
	"go/ast"

	"github.com/sluice/sluice/internal/kir"
)

func (f *frame) builtin(e *ast.CallExpr, name string) operand {
	switch name {
	case "len", "cap":
		f.order(e.Args...)
		x := f.sequence(e.Args[0])
		if name == "cap" && refers(x.typ) {
			return direct(intType, x.parts[3])
		}
		return direct(intType, f.length(x))
	case "min", "max":
		args := f.scalars(e)
		for _, y := range args[1:] {
			args[0] = f.Op(map[string]kir.Op{"min": kir.Min, "max": kir.Max}[name], args[0], y)
		}
		return direct(f.typeOf(e), args[0])
	case "complex":
		return f.assemble(e.Pos(), f.typeOf(e), f.scalars(e))
	case "real":
		return direct(f.typeOf(e), f.disassemble(f.arguments(e)[0])[0])
	case "imag":
		return direct(f.typeOf(e), f.disassemble(f.arguments(e)[0])[1])
	case "make", "new", "append":
		unsupported(e.Pos(), name, "a device cannot allocate, so declare an array or pass a buffer")
	case "print", "println":
		unsupported(e.Pos(), name, "add a stream.Printer parameter")
	case "panic", "recover":
		unsupported(e.Pos(), name, "write a status to a buffer, and return")
	case "copy", "clear":
		unsupported(e.Pos(), name, "write a loop, or assign a whole array")
	}
	unsupported(e.Pos(), name, "the built-in functions are len, cap, min, max, complex, real and imag")
	return operand{}
}
