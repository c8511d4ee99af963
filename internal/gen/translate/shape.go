package translate

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/kir"
)

// shapeOf returns the value of a parameter that is an image or a window.
func (t *translator) shapeOf(typ types.Type, number *kir.Instr, m *kir.Memory) operand {
	x := direct(typ, number, t.Int(0))
	for d := range kir.Window.Dimensions() {
		if d < m.Space.Dimensions() {
			x.parts = append(x.parts, t.Dim(m, d))
		} else {
			x.parts = append(x.parts, t.Int(0))
		}
	}
	return x
}

var extents = map[string]int{"Width": kir.Width, "Height": kir.Height, "Depth": kir.Depth}

// extent returns a field of an image or a window. Those that could lead between its rows are refused.
func (f *frame) extent(field *ast.Ident, x operand) operand {
	d, ok := extents[field.Name]
	switch {
	case ok:
	case kindOf(x.typ) == source.Image:
		unsupported(field.Pos(), "an image's "+field.Name, "use At and Set")
	default:
		unsupported(field.Pos(), "a window's "+field.Name, "use At, Set, Row and Plane")
	}
	return direct(intType, x.parts[2+d])
}

// shaped translates the methods of images and windows. Each index is checked against its
// own dimension.
func (f *frame) shaped(e *ast.CallExpr, method string, x operand, args []operand) []operand {
	dims := x.parts[2:]
	index := func(arg, dimension int) *kir.Instr {
		f.check(e.Lparen, kir.CheckIndex, args[arg].parts[0], dims[dimension])
		return args[arg].parts[0]
	}
	_, elem := source.RoleOf(x.typ)
	all := direct(types.NewSlice(elem), x.parts[:2]...)
	switch method {
	case "Row":
		first := f.element(all, f.Op(kir.Mul, index(0, kir.Height), dims[kir.Pitch]))
		return []operand{direct(all.typ, first.parts[0], first.parts[1], dims[kir.Width], dims[kir.Width])}
	case "Plane":
		first := f.element(all, f.Op(kir.Mul, index(0, kir.Depth), dims[kir.SlicePitch]))
		plane := direct(x.typ, slices.Concat(first.parts, dims)...)
		plane.parts[2+kir.Depth] = f.Int(1)
		return []operand{plane}
	}
	column, row := index(0, kir.Width), index(1, kir.Height)
	place := f.element(all, f.Op(kir.Add, column, f.Op(kir.Mul, row, dims[kir.Pitch])))
	if method == "At" {
		return []operand{f.snapshot(e.Pos(), place)}
	}
	f.write(e.Pos(), place, args[2])
	return nil
}
