package translate

import (
	"go/ast"
	goconstant "go/constant"
	"go/token"
	"go/types"
	"iter"
	"math"
	"slices"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/kir"
)

func (f *frame) constant(pos token.Pos, typ types.Type, k goconstant.Value) operand {
	checkPlain(pos, typ)
	return f.assemble(pos, typ, f.constants(typ, k))
}

// constants returns the scalars that a constant is made of.
func (t *translator) constants(typ types.Type, k goconstant.Value) []*kir.Instr {
	if s := scalarOf(typ); s != kir.Void {
		return []*kir.Instr{t.Const(s, bitsOf(s, k))}
	}
	s := componentOf(typ)
	return []*kir.Instr{t.Const(s, bitsOf(s, goconstant.Real(k))), t.Const(s, bitsOf(s, goconstant.Imag(k)))}
}

func bitsOf(t kir.Type, k goconstant.Value) (bits uint64) {
	switch {
	case t == kir.Bool && goconstant.BoolVal(k):
		bits = 1
	case t == kir.F32:
		if x, _ := goconstant.Float32Val(goconstant.ToFloat(k)); x != 0 { // one that underflows has no sign
			bits = uint64(math.Float32bits(x))
		}
	case t == kir.F64:
		if x, _ := goconstant.Float64Val(goconstant.ToFloat(k)); x != 0 {
			bits = math.Float64bits(x)
		}
	case t.IsInt():
		n, fits := goconstant.Int64Val(goconstant.ToInt(k))
		if bits = uint64(n); !fits {
			bits, _ = goconstant.Uint64Val(goconstant.ToInt(k))
		}
	}
	return bits
}

func (f *frame) composite(e *ast.CompositeLit) operand {
	typ := f.typeOf(e)
	if isShaped(typ) {
		unsupported(e.Pos(), "a literal of type "+source.Describe(typ), "pass it as a parameter, or declare a struct of your own that holds a slice")
	} else if refers(typ) {
		unsupported(e.Pos(), "a literal of type "+source.Describe(typ), "write an array, such as [...]int{1, 2, 3}")
	}
	if checkType(e.Pos(), typ); holdsReferences(typ) {
		return f.compositeOfReferences(e, typ)
	}
	if table := f.literalTable(e, typ); table != nil {
		return f.inTable(typ, table)
	}
	x := f.zero(e.Pos(), "literal", typ)
	for offset, element := range f.leaves(e, typ, 0) {
		value := f.expr(element)
		f.write(element.Pos(), f.part(x, value.typ, offset), value)
	}
	return x
}

// compositeOfReferences translates a literal that holds some. It must leave no pointer nil.
func (f *frame) compositeOfReferences(e *ast.CompositeLit, typ types.Type) operand {
	const instead = "give it a value in the literal"
	x, given := f.zero(e.Pos(), "literal", typ), make(map[int]bool)
	s, isStruct := typ.Underlying().(*types.Struct)
	for i, element := range f.elements(e, typ) {
		if given[i] = true; isStruct {
			f.write(element.Pos(), f.field(x, i), f.expr(element))
		} else {
			f.write(element.Pos(), f.element(x, f.Int(int64(i))), f.expr(element))
		}
	}
	if isStruct {
		for i := range s.NumFields() {
			if !given[i] {
				checkZero(e.Pos(), s.Field(i).Type(), instead)
			}
		}
	} else if !f.length(x).Is(int64(len(given))) {
		checkZero(e.Pos(), typ, instead)
	}
	return x
}

// elements yields those of a literal, each with its index or the number of its field.
func (f *frame) elements(e *ast.CompositeLit, typ types.Type) iter.Seq2[int, ast.Expr] {
	return func(yield func(int, ast.Expr) bool) {
		i := 0
		for _, element := range e.Elts {
			if pair, keyed := element.(*ast.KeyValueExpr); keyed {
				if s, ok := typ.Underlying().(*types.Struct); ok {
					i = slices.IndexFunc(slices.Collect(s.Fields()), func(v *types.Var) bool { return v.Name() == pair.Key.(*ast.Ident).Name })
				} else {
					i = int(f.integer(pair.Key).Aux)
				}
				element = pair.Value
			}
			if !yield(i, element) {
				return
			}
			i++
		}
	}
}

// leaves yields the parts of a literal at some offset, and their own offsets. It
// looks into the literals that it holds.
func (f *frame) leaves(e *ast.CompositeLit, typ types.Type, base int) iter.Seq2[int, ast.Expr] {
	return func(yield func(int, ast.Expr) bool) {
		for i, element := range f.elements(e, typ) {
			offset := base
			if s, ok := typ.Underlying().(*types.Struct); ok {
				offset += int(offsetsOf(s)[i])
			} else {
				offset += i * sizeOf(elementOf(typ))
			}
			inner, nested := element.(*ast.CompositeLit)
			if !nested {
				if !yield(offset, element) {
					return
				}
				continue
			}
			for offset, element := range f.leaves(inner, f.typeOf(inner), offset) {
				if !yield(offset, element) {
					return
				}
			}
		}
	}
}
