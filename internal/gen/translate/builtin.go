package translate

import (
	"go/ast"
	"go/token"
	"go/types"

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
	case "copy":
		args := f.arguments(e)
		return direct(intType, f.copy(e.Pos(), args[0], args[1]))
	case "make", "new", "append":
		unsupported(e.Pos(), name, "a device cannot allocate, so declare an array or pass a buffer")
	case "print", "println":
		unsupported(e.Pos(), name, "add a stream.Printer parameter")
	case "panic", "recover":
		unsupported(e.Pos(), name, "write a status to a buffer, and return")
	case "clear":
		unsupported(e.Pos(), name, "write a loop, or assign a whole array")
	}
	unsupported(e.Pos(), name, "the built-in functions are len, cap, min, max, copy, complex, real and imag")
	return operand{}
}

// copy copies between two slices that may overlap, and returns the number of elements.
func (t *translator) copy(pos token.Pos, to, from operand) *kir.Instr {
	n, elem := t.Op(kir.Min, t.length(to), t.length(from)), elementOf(to.typ)
	// A few elements are all read before any is written, and with no loop they can stay in registers.
	if few, ok := n.Int(); ok && few > 0 && few <= int64(maxUnrolled*alignOf(elem)/sizeOf(elem)) {
		array := func(s operand) operand {
			return operand{typ: types.NewArray(elem, few), mode: inMemory, parts: s.parts[:2]}
		}
		t.write(pos, array(to), t.snapshot(pos, array(from)))
		return n
	}
	move := func(i *kir.Instr) { t.write(pos, t.element(to, i), t.element(from, i)) }
	t.If(t.startsLater(to, from), func() {
		t.For(t.Int(0), n, func(i *kir.Instr) { move(t.Op(kir.Sub, t.OpInt(kir.Sub, n, 1), i)) })
	}, func() {
		t.For(t.Int(0), n, move)
	})
	return n
}

// startsLater returns whether one slice starts after another. If they cannot overlap, either
// answer will do. Two arguments can, since they may be views of one buffer.
func (t *translator) startsLater(x, y operand) *kir.Instr {
	if x.parts[0] == y.parts[0] {
		return t.Op(kir.Lt, y.parts[1], x.parts[1])
	}
	start := func(s operand) *kir.Instr {
		origin := t.access(kir.Instr{Op: kir.Dim, Type: kir.I64, Aux: kir.Origin}, s.parts[0])
		return t.Op(kir.Add, origin, t.OpInt(kir.Mul, s.parts[1], int64(alignOf(elementOf(s.typ)))))
	}
	isArgument := func(s operand) *kir.Instr { return t.OpInt(kir.Lt, s.parts[0], int64(len(t.kernel.Args))) }
	mayOverlap := t.Op(kir.Or, t.Op(kir.Eq, x.parts[0], y.parts[0]), t.Op(kir.And, isArgument(x), isArgument(y)))
	return t.Op(kir.And, mayOverlap, t.Op(kir.Lt, start(y), start(x)))
}
