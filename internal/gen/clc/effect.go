package clc

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"strings"

	"github.com/sluice/sluice/internal/gen/source"
)

// atomic translates the functions and methods of sync/atomic.
func (f *function) atomic(e *ast.CallExpr, name string, args []value) []value {
	pointer, ok := args[0].typ.Underlying().(*types.Pointer)
	if !ok || scalarOf(pointer.Elem()).name == "" {
		unsupported(e.Pos(), "this atomic type", "use 32-bit or 64-bit integers")
	}
	for _, suffix := range []string{"Int32", "Int64", "Uint32", "Uint64", "Uintptr"} {
		name = strings.TrimSuffix(name, suffix)
	}
	for i := range args {
		args[i] = f.pin(e.Pos(), args[i])
	}
	place := f.indirect(e.Pos(), args[0])
	switch {
	case place.home.space == private:
		unsupported(e.Pos(), "an atomic operation on one item's variable", "use plain operators")
	case name == "Load" && place.home.readOnly != "":
		return []value{place}
	}
	f.write(e.Pos(), place)
	f.mutates(e)
	old := f.temp(e.Pos(), computed(place.typ, "%s", f.atomicCall(name, scalarOf(place.typ), args)))
	switch name {
	case "Store":
		return nil
	case "CompareAndSwap":
		return []value{f.compare(e.Pos(), token.EQL, old, args[1])}
	case "Add":
		old = f.arithmetic(e.Pos(), token.ADD, old, args[1])
	}
	old.typ = f.typeOf(e)
	return []value{old}
}

// atomicCall returns a call that does an operation and gives the old value.
func (f *function) atomicCall(name string, s scalar, args []value) string {
	prefix := "atomic_"
	if s.bits == 64 {
		prefix = "atom_"
		f.current.needs |= atomics64
	}
	switch op := map[string]string{"And": "&", "Or": "|"}[name]; {
	case name == "Load":
		return fmt.Sprintf("%sadd(%s, (%s)0)", prefix, list(args...), s.name)
	case op != "" && s.bits == 64: // these would need a further extension
		const code = "(volatile %s T *p, T a) { T old = 0, was; while ((was = atom_cmpxchg(p, old, old %s a)) != old) old = was; return old; }"
		in, t := args[0].to.space, args[1].typ
		return f.helperNeeding(atomics64, fmt.Sprintf("%s_%s", strings.ToLower(name), in), fmt.Sprintf(code, in, op), t, args...).c
	}
	builtin := map[string]string{"Add": "add", "And": "and", "Or": "or", "Store": "xchg", "Swap": "xchg", "CompareAndSwap": "cmpxchg"}[name]
	return fmt.Sprintf("%s%s(%s)", prefix, builtin, list(args...))
}

// The bytes of a statement in package wire's format.
const (
	numberSize = 9
	textSize   = 5 // and the text
)

// print translates the methods of a stream.Printer.
func (f *function) print(e *ast.CallExpr, method string, stream value) {
	if e.Ellipsis.IsValid() {
		unsupported(e.Ellipsis, "printing a slice", "list the operands")
	}
	f.note(e.Pos(), writesShared)
	var operands []string
	statement, size := f.fresh("line"), 1
	for _, arg := range e.Args {
		if k := f.info.Types[arg].Value; k != nil && k.Kind() == constant.String {
			text := constant.StringVal(k)
			operands, size = append(operands, fmt.Sprintf("sluice_text(&%s, %s);", statement, quote(text))), size+textSize+len(text)
			continue
		}
		for _, v := range f.exprs([]ast.Expr{arg}) {
			operands, size = append(operands, fmt.Sprintf("sluice_%s(&%s, %s);", printAs(arg.Pos(), v.typ), statement, bare(v.c))), size+numberSize
		}
	}
	f.statement = max(f.statement, size)
	f.emit("sluice_statement %s;", statement)
	f.emit("sluice_begin(&%s);", statement)
	for i, operand := range operands {
		if i > 0 && method == "Println" {
			f.emit("sluice_space(&%s);", statement)
		}
		f.emit("%s", operand)
	}
	if method == "Println" {
		f.emit("sluice_newline(&%s);", statement)
	}
	f.emit("sluice_print(%s, &%s);", stream.c, statement)
}

func printAs(pos token.Pos, t types.Type) string {
	basic, ok := t.Underlying().(*types.Basic)
	if !ok {
		unsupported(pos, "printing a "+source.Describe(t), "print its numbers one by one")
	}
	switch s := scalarOf(t); {
	case basic.Info()&types.IsBoolean != 0:
		return "bool"
	case s.float:
		return s.name
	case s.signed:
		return "long"
	}
	return "ulong"
}

// quote returns a string literal that is also safe within Go's back quotes.
func quote(text string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || strings.IndexByte("\"\\?`", c) >= 0 {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}
