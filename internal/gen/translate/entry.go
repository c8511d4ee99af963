package translate

import (
	"cmp"
	"fmt"
	"go/types"
	"strings"
	"unicode"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/kir"
)

// entry declares a kernel's arguments, and inlines its body.
func (t *translator) entry(k *source.Kernel, typeArgs []types.Type) {
	if err := k.Check(); err != nil {
		panic(err)
	}
	t.at(k.Decl.Pos())
	t.shared = k.Group != nil
	binding := bind(k.Obj.Signature().TypeParams(), typeArgs)
	var args []operand
	for _, p := range k.Params {
		args = append(args, t.parameter(p, binding))
	}
	if k.Index != nil {
		args = append([]operand{t.index(k)}, args...)
	}
	t.inline(k.Decl.Pos(), k.Func, typeArgs, args)
}

// index returns the kernel's first argument.
func (t *translator) index(k *source.Kernel) operand {
	var coordinates []*kir.Instr
	for d := range k.Dims {
		coordinates = append(coordinates, t.Query(kir.ID, d))
	}
	for d := range k.Group {
		coordinates = append(coordinates, t.Query(kir.Size, d))
	}
	for _, n := range k.Group {
		coordinates = append(coordinates, t.Int(int64(n)))
	}
	index := t.assemble(k.Index.Pos(), k.Index.Type(), coordinates)
	if k.Group != nil {
		t.group = index.parts[0]
	}
	return index
}

var accesses = map[string]kir.Access{"Read": kir.Read, "Write": kir.Write, "ReadWrite": kir.Write, "Overwrite": kir.Overwrite}

// parameter adds an argument to the kernel, and returns the Go value that it makes.
func (t *translator) parameter(p source.Param, binding binding) operand {
	typ, elem := binding.apply(p.Type()), p.Type()
	switch {
	case p.Elem != nil:
		elem = p.Elem
	case p.Role.Kind == source.Printer:
		elem = types.Typ[types.Byte]
	}
	elem = binding.apply(elem)
	checkPlain(p.Pos(), elem)
	m := &kir.Memory{Name: t.fresh(cmp.Or(p.Name(), "_")), Access: accesses[p.Role.Access], Size: sizeOf(elem), Align: alignOf(elem), Layout: layoutOf(elem)}
	t.kernel.Args = append(t.kernel.Args, m)
	number := t.number(m)
	switch p.Role.Kind {
	case source.Buffer:
		m.Space = kir.Buffer
		return direct(typ, number, t.Int(0), t.Dim(m, kir.Length), t.Dim(m, kir.Length))
	case source.Image:
		m.Space = kir.Image
		return t.shapeOf(typ, number, m)
	case source.Window:
		m.Space = kir.Window
		return t.shapeOf(typ, number, m)
	case source.Printer:
		m.Space = kir.Stream
		return direct(typ, number)
	case source.Reducer:
		t.reducer(p.Pos(), m, typ, elem)
		return direct(typ, number)
	}
	return operand{typ: typ, mode: inMemory, parts: []*kir.Instr{number, t.Int(0)}, hold: constant}
}

// instanceName returns a name in ASCII for a function with its type arguments.
func instanceName(fn *types.Func, typeArgs []types.Type) string {
	name := fn.Name()
	for _, t := range typeArgs {
		name += "_" + types.TypeString(t, func(*types.Package) string { return "" })
	}
	var b strings.Builder
	for _, r := range name {
		switch {
		case r > unicode.MaxASCII:
			fmt.Fprintf(&b, "u%04x", r)
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			b.WriteRune(r)
		default:
			b.WriteByte('_')
		}
	}
	return b.String()
}
