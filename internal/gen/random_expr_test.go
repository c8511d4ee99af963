package gen_test

import (
	"fmt"
	"slices"
	"strings"
)

// index returns a small int, of the kinds that indices are made of.
func (w *writer) index(depth int) string {
	x := w.pick(w.indices...)
	if depth == 0 {
		return x
	}
	x = w.index(w.IntN(depth))
	return fmt.Sprintf(w.pick(
		"%s", "(%s + 1)", "(%s - 2)", "(%s + c)", "(%s + w)", "(%s + %s)", "(%s - %s)", "(2 * %s)", "(3*%s + 2)", "(4*%s + 1)", "(n - 1 - %s)",
		"min(%s, n-1)", "max(%s, 0)", "min(max(%s-1, 0), w-1)", "clamp(%s, w)", "wrap(%s+c, n)", "(%s %% w)", "(%s / w)", "(%s %% (c + 1))",
		"(%s / 3)", "(%s %% 40)", "(%s & 63)", "(%s >> 5)", "int(uint8(%s))", "int(int32(%s) + int32(c))", "int(int8(%s) + 100)", "int(uint32(%s))",
	)+"%.0[2]s", x, w.index(0))
}

// element returns one of an input's, or "" if none has the type.
func (w *writer) element(t string) string {
	i := slices.Index(w.in[:], t)
	if i < 0 || w.pure {
		return ""
	}
	in := fmt.Sprint("in", i)
	switch choice := w.IntN(8); {
	case choice == 0:
		return fmt.Sprintf("%s[uint(%s) %% uint(len(%[1]s))]", in, w.number(w.pick(integers...), 0))
	case choice == 1 && w.risky:
		return fmt.Sprintf("%s[%s]", in, w.index(2))
	case choice == 2 && w.risky:
		return fmt.Sprintf("%s[%s:][:c+1][c]", in, w.index(1))
	case choice < 5:
		return fmt.Sprintf("%s[%s]", in, w.pick("id", "id+1", "id+c", "2*id", "3*id+2", "n-1-id", "len(in0)-1-id", "len(in0)-1-3*id", "c", "x", "y"))
	}
	return fmt.Sprintf("%s(%s, %s)", w.pick("orZero", "nearest"), in, w.index(2))
}

func (w *writer) place(t string) string {
	if i := w.IntN(len(w.vars) + 1); i < len(w.vars) && slices.Contains(w.vars[i:], t) {
		return fmt.Sprint("v", i+slices.Index(w.vars[i:], t))
	}
	if i := slices.Index(w.out[:], t); i >= 0 && !w.pure && w.IntN(3) > 0 {
		return fmt.Sprintf("out%d[%s]", i, ownIndex(i))
	}
	if w.IntN(12) == 0 {
		return fmt.Sprintf("s.Of%s[%s&1]", t, w.place(w.pick(integers...)))
	}
	return fmt.Sprintf("s.Of%s[%d]", t, w.IntN(2))
}

// leaf returns a value of type t that is not a constant.
func (w *writer) leaf(t string) string {
	switch choice := w.IntN(8); {
	case w.pure || choice < 2:
		return w.place(t)
	case choice == 2:
		return fmt.Sprintf("%s(%s)", t, w.index(1))
	case choice == 3:
		return fmt.Sprintf("value.Of%s[%s]", t, w.pick("0", "1", "c&1", "id&1"))
	}
	if e := w.element(t); e != "" {
		return e
	}
	return w.conversion(t, w.pick(w.in[:]...), w.element)
}

// conversion converts where Go defines the result.
func (w *writer) conversion(to, from string, value func(string) string) string {
	if strings.HasPrefix(from, "float") && !strings.HasPrefix(to, "float") {
		return fmt.Sprintf("%s(tame(%s))", to, value(from))
	}
	return fmt.Sprintf("%s(%s)", to, value(from))
}

// number returns an expression of type t that is not a constant.
func (w *writer) number(t string, depth int) string {
	if depth == 0 {
		return w.leaf(t)
	}
	x, y := w.number(t, depth-1), w.number(t, w.IntN(depth))
	switch choice := w.IntN(10); {
	case choice == 0:
		return fmt.Sprintf("%s(%s, %s)", w.pick("min", "max"), x, w.pick(y, y, "5"))
	case choice == 1:
		return w.conversion(t, w.pick(numbers...), func(t string) string { return w.number(t, depth-1) })
	case choice == 2:
		return fmt.Sprintf("choose(%s, %s, %s)", w.condition(depth-1), x, w.pick(y, y, "0"))
	case strings.HasPrefix(t, "float"):
		return w.float(t, x, y)
	}
	return w.integer(t, x, y)
}

// float rounds each product, and so gives the same bits everywhere.
func (w *writer) float(t, x, y string) string {
	switch w.IntN(12) {
	case 0, 1:
		return fmt.Sprintf("%s(math.%s(float64(%s)))", t, w.pick("Sqrt", "Abs", "Floor", "Ceil", "Trunc", "Round", "RoundToEven"), x)
	case 2:
		return fmt.Sprintf("kmath.%s(%s)", w.pick("Exp", "Log", "Sin", "Cos", "Tanh", "Atan", "Cbrt", "Erf", "Log1p"), x)
	case 3:
		return fmt.Sprintf(w.pick("kmath.FMA(%s, %s, 0.3)", "kmath.FMA(-%s, 3, -%s)", "kmath.Hypot(%s, %s)", "kmath.Mod(%s, %s)"), x, y)
	}
	return fmt.Sprintf("%s(%s %s %s)", t, x, w.pick("+", "-", "*", "/", "* -"), w.pick(y, y, "4", fmt.Sprint(w.IntN(127), ".1")))
}

func (w *writer) integer(t, x, y string) string {
	constant := fmt.Sprint(w.pick("1", "2", "7", "64", fmt.Sprint(1+w.IntN(127))))
	if w.IntN(4) == 0 && !strings.HasSuffix(t, "8") && !strings.HasSuffix(t, "16") {
		constant = fmt.Sprint(1 + w.Int32N(1<<31-1))
	}
	divisor, count := "("+y+" | 1)", "("+y+" & 127)"
	if w.risky && w.IntN(4) == 0 {
		divisor, count = "("+y+" - 9)", "("+y+" | 64)"
	}
	switch w.IntN(8) {
	case 0:
		return fmt.Sprintf("(%s %s %s)", x, w.pick("<<", ">>"), w.pick(fmt.Sprint(w.IntN(70)), "(uint8("+y+") % 70)", count, "uint64("+y+")"))
	case 1, 2:
		return fmt.Sprintf("(%s %s %s)", x, w.pick("/", "%"), w.pick(divisor, constant))
	case 3:
		return fmt.Sprintf("(%s%s)", w.pick("-", "^"), x)
	case 4:
		width, function := w.pick("8", "16", "32", "64"), w.pick("OnesCount", "LeadingZeros", "TrailingZeros", "Len", "Reverse", "RotateLeft")
		if function == "RotateLeft" {
			return fmt.Sprintf("%s(bits.RotateLeft%s(uint%[2]s(%s), int(%s)))", t, width, x, y)
		}
		return fmt.Sprintf("%s(bits.%s%s(uint%[3]s(%s)))", t, function, width, x)
	}
	return fmt.Sprintf("(%s %s %s)", x, w.pick("+", "-", "*", "&", "|", "^", "&^"), w.pick(y, y, constant))
}

func (w *writer) condition(depth int) string {
	t, relation := w.pick(numbers...), w.pick("<", "<=", ">", ">=", "==", "!=")
	switch choice := w.IntN(9); {
	case choice == 0:
		return w.pick("", "!") + "s.Flag" + t
	case choice == 1:
		return fmt.Sprintf("(s.Of%s != [2]%[1]s{1: %s})", t, w.place(t))
	case choice < 5 && depth > 1:
		return fmt.Sprintf("(%s %s %s)", w.condition(depth-1), w.pick("&&", "||", "!="), w.condition(depth-1))
	case choice < 6 && !w.pure:
		return fmt.Sprintf("(%s %s %s)", w.index(1), relation, w.pick("0", "c", "w-1", "n/2", "37", w.index(1)))
	}
	return fmt.Sprintf("(%s %s %s)", w.number(t, min(depth, 1)), relation, w.number(t, 0))
}
