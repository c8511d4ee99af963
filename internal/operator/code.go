package operator

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// CType returns OpenCL C's name for a kind of number. For a complex number it
// is the type of each half.
func CType(k reflect.Kind) string {
	return [...]string{
		reflect.Bool: "uchar", reflect.Int8: "char", reflect.Uint8: "uchar", reflect.Int16: "short", reflect.Uint16: "ushort",
		reflect.Int32: "int", reflect.Uint32: "uint", reflect.Int64: "long", reflect.Uint64: "ulong",
		reflect.Int: "long", reflect.Uint: "ulong", reflect.Uintptr: "ulong",
		reflect.Float32: "float", reflect.Float64: "double", reflect.Complex64: "float", reflect.Complex128: "double",
	}[k]
}

// Expr returns OpenCL C that applies the operator to x and y as Go would. They
// are vectors of the given width, or scalars if that is 1.
func (b Builtin) Expr(k reflect.Kind, width int, x, y string) string {
	t := CType(k)
	unsigned := "u" + strings.NewReplacer("float", "int", "double", "long").Replace(strings.TrimPrefix(t, "u"))
	var form string
	switch sign := "+*|&&|^"[b : b+1]; {
	case k >= reflect.Float32 && b <= Multiplies:
		form = "X " + sign + " Y"
	case k >= reflect.Float32:
		// Equal values may be zeros of either sign, or denormals that the device flushes. Unordered ones add up to NaN.
		form = "X < Y ? X : Y < X ? Y : X == Y ? (signbit(Y) ? Y : X) : X + Y"
		if b == Maximum {
			form = "X > Y ? X : Y > X ? Y : X == Y ? (signbit(Y) ? X : Y) : X + Y"
		}
	case b == Minimum:
		form = "min(X, Y)"
	case b == Maximum:
		form = "max(X, Y)"
	case width > 1: // only unsigned arithmetic wraps
		form = "as_T(as_U(X) " + sign + " as_U(Y))"
	case unsigned == "ulong":
		form = "(T)((ulong)X " + sign + " (ulong)Y)"
	default:
		form = "(T)((uint)X " + sign + " (uint)Y)"
	}
	if width > 1 {
		t, unsigned = t+strconv.Itoa(width), unsigned+strconv.Itoa(width)
	}
	return strings.NewReplacer("X", x, "Y", y, "T", t, "U", unsigned).Replace(form)
}

// code returns [Operator.Code]. Each field is named after its offset.
func (b Builtin) code(parts []part, size int) string {
	var fields, body strings.Builder
	end := 0
	padTo := func(offset int) {
		if offset > end {
			fmt.Fprintf(&fields, " uchar gap%d[%d];", end, offset-end)
		}
	}
	for _, p := range parts {
		padTo(p.offset)
		end = p.offset + p.size
		names := []string{fmt.Sprint("at", p.offset)}
		if p.kind >= reflect.Complex64 {
			names = append(names, fmt.Sprint("at", p.offset+p.size/2))
		}
		fmt.Fprintf(&fields, " %s %s;", CType(p.kind), strings.Join(names, ", "))
		if len(names) == 2 && b == Multiplies {
			fmt.Fprintf(&body, "\tc.%[1]s = a.%[1]s * b.%[1]s - a.%[2]s * b.%[2]s;\n", names[0], names[1])
			fmt.Fprintf(&body, "\tc.%[2]s = a.%[1]s * b.%[2]s + a.%[2]s * b.%[1]s;\n", names[0], names[1])
			continue
		}
		for _, name := range names {
			fmt.Fprintf(&body, "\tc.%s = %s;\n", name, b.Expr(p.kind, 1, "a."+name, "b."+name))
		}
	}
	padTo(size)
	return fmt.Sprintf("typedef struct {%s } $_t;\nstatic inline $_t $_op($_t a, $_t b) {\n\t$_t c = a;\n%s\treturn c;\n}\n", &fields, &body)
}

// atomic returns [Operator.Atomic]. A 64-bit part is updated as two words, which
// is sound because nobody reads it until all updates are done.
func (b Builtin) atomic(parts []part) string {
	function := [...]string{Plus: "add", Minimum: "min", Maximum: "max", BitAnd: "and", BitOr: "or", BitXor: "xor"}[b]
	var body strings.Builder
	for _, p := range parts {
		var form string
		switch {
		case function == "" || p.kind >= reflect.Float32 || p.size < 4:
			return ""
		case p.size == 4:
			form = "atomic_F(&p->N, v.N);"
		case b == Plus:
			form = "{ SPACE uint *w = (SPACE uint *)&p->N; uint low = (uint)v.N, high = (uint)((ulong)v.N >> 32);\n" +
				"\t  high += atomic_add(w, low) + low < low; if (high) atomic_add(w + 1, high); }"
		case b >= BitAnd:
			form = "{ SPACE uint *w = (SPACE uint *)&p->N; atomic_F(w, (uint)v.N); atomic_F(w + 1, (uint)((ulong)v.N >> 32)); }"
		default:
			return ""
		}
		body.WriteString("\t" + strings.NewReplacer("F", function, "N", fmt.Sprint("at", p.offset)).Replace(form) + "\n")
	}
	return body.String()
}
