package gen_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

var (
	seed    = flag.Uint64("random.seed", 1, "the seed of the random kernels")
	kernels = flag.Int("random.kernels", 3, "how many random kernels to try")
	binary  = flag.String("random.binary", "", "build their program at this absolute path, to run elsewhere")
)

// Floats must agree bit for bit, but for the payload of a NaN: the kernels round
// each product, and use only operations that are correctly rounded.
func TestRandomKernelsGiveWhatPlainGoGives(t *testing.T) {
	t.Parallel()
	w := writer{Rand: rand.New(rand.NewPCG(*seed, 0))}
	w.program(*kernels)
	w.compare(t, "compare.go.txt")
}

// compare runs what w has written, with a main file from testdata.
func (w *writer) compare(t *testing.T, main string) {
	t.Helper()
	dir := newModule(t, map[string]string{"main.go": read(t, "testdata", main), "kernels.go": w.String()})
	generate(t, dir)
	args := []string{"run", "."}
	if *binary != "" {
		args = []string{"build", "-o", *binary}
	}
	out, err := goCommand(t, dir, args...)
	if t.Logf("seed %d:\n%s", *seed, out); err != nil {
		t.Fatalf("%v, for:\n%s", err, w.String())
	}
}

var (
	integers = []string{"int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "int", "uint"}
	numbers  = append([]string{"float32", "float64"}, integers...)
)

// A writer writes random Go that ends, never panics, and has one meaning. Each
// function works on a state s, which has an array of four for each type.
type writer struct {
	*rand.Rand
	strings.Builder
	helpers []helper // that can be called
	vars    []string // the type of each variable in scope; v<i> is the i-th
	loops   []int    // the labels in scope
	labels  int
	exit    string // a statement that leaves the function
}

type helper struct{ name, typ string }

func (w *writer) printf(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

func (w *writer) pick(list ...string) string { return list[w.IntN(len(list))] }

func (w *writer) program(kernels int) {
	w.printf("package main\nimport (\"math\"; \"github.com/sluice/sluice/kernel\")\nvar _ = math.Pi\ntype state struct {")
	for _, i := range w.Perm(len(numbers)) {
		w.printf("Of%s [4]%[1]s\nFlag%[1]s bool", numbers[i])
	}
	w.printf("}")
	var list []string
	for k := range kernels {
		w.helpers = nil
		var helpers []helper
		for range 4 {
			helpers = append(helpers, w.helper())
		}
		w.helpers, w.vars, w.exit = helpers, nil, "return"
		w.printf("//sluice:kernel\nfunc k%d(i kernel.Index, in kernel.In[state], out kernel.Out[state]) {\nout[i] = in[i]\ns := &out[i]", k)
		w.block(24, 2)
		w.printf("}")
		list = append(list, fmt.Sprintf("{k%d, K%[1]d}", k))
	}
	w.printf("var kernels = []pair{%s}", strings.Join(list, ", "))
}

// helper writes a function that changes its own copy of its arguments.
func (w *writer) helper() helper {
	w.labels++
	t, name := w.pick(numbers...), fmt.Sprint("f", w.labels)
	w.vars, w.exit = []string{t}, "return v0"
	w.printf("func %s(s state, v0 %s) %[2]s {", name, t)
	w.block(3, 1)
	w.printf("return %s\n}", w.number(t, 2))
	return helper{name, t}
}

func (w *writer) block(statements, depth int) {
	vars := len(w.vars)
	for range statements {
		w.statement(depth)
	}
	w.vars = w.vars[:vars]
}

func (w *writer) statement(depth int) {
	t := w.pick(numbers...)
	switch choice := w.IntN(8 + 4*min(depth, 1)); choice {
	case 0:
		w.printf("v%d := %s\n_ = v%[1]d", len(w.vars), w.number(t, 2))
		w.vars = append(w.vars, t)
	case 1:
		w.printf("%s, %s = %s, %s", w.place(t), w.place(t), w.place(t), w.number(t, 1))
	case 2:
		t = w.pick(integers...)
		w.printf("%s %s= %s\n%s%s", w.place(t), w.pick("+", "-", "*", "^", "&^", "|"), w.number(t, 2), w.place(t), w.pick("++", "--"))
	case 3:
		w.printf("s.Flag%s = %s", t, w.condition(2))
	case 4:
		if n := len(w.loops); n > 0 {
			w.printf("if %s { %s l%d }", w.condition(1), w.pick("break", "continue"), w.loops[w.IntN(n)])
		} else {
			w.printf("if %s && s.Ofuint8[0]%%8 == 1 { %s }", w.condition(1), w.exit)
		}
	case 5, 6, 7:
		w.printf("%s = %s", w.place(t), w.number(t, 3))
	default:
		w.compound(choice-8, depth-1)
	}
}

func (w *writer) compound(choice, depth int) {
	switch choice {
	case 0:
		w.printf("if %s {", w.condition(2))
		w.block(2, depth)
		w.printf("} else {")
		w.block(1, depth)
	case 1:
		w.printf("switch %s & 3 {", w.number(w.pick(integers...), 1))
		for i, clause := range w.Perm(3) {
			w.printf("%s:", []string{"case 0", "case 1, 3", "default"}[clause])
			if w.block(1, depth); i < 2 && w.IntN(2) == 0 {
				w.printf("fallthrough")
			}
		}
	default:
		w.labels++
		t, v := w.pick(integers...), len(w.vars)
		header := w.pick(fmt.Sprintf("_, v%d := range s.Of%s", v, t), fmt.Sprintf("v%d := range %s %% 4", v, w.place(t)))
		w.printf("l%d: for %s {\nif v%d == 99 { continue l%[1]d }", w.labels, header, v)
		w.vars, w.loops = append(w.vars, t), append(w.loops, w.labels)
		w.block(3, depth)
		w.vars, w.loops = w.vars[:v], w.loops[:len(w.loops)-1]
	}
	w.printf("}")
}

func (w *writer) place(t string) string {
	if i := w.IntN(len(w.vars) + 1); i < len(w.vars) && w.vars[i] == t {
		return fmt.Sprint("v", i)
	}
	if w.IntN(5) == 0 {
		return fmt.Sprintf("s.Of%s[%s&3]", t, w.place(w.pick(integers...)))
	}
	return fmt.Sprintf("s.Of%s[%d]", t, w.IntN(4))
}

// number returns an expression of type t that is not a constant.
func (w *writer) number(t string, depth int) string {
	if depth == 0 {
		return w.place(t)
	}
	x, y, isFloat := w.number(t, depth-1), w.number(t, w.IntN(depth)), strings.HasPrefix(t, "float")
	constant := fmt.Sprint(1 + w.IntN(127))
	switch choice := w.IntN(10); {
	case choice == 0:
		return fmt.Sprintf("%s(%s, %s)", w.pick("min", "max"), x, y)
	case choice == 1 && isFloat:
		return fmt.Sprintf("%s(%s)", t, w.number(w.pick(numbers...), depth-1))
	case choice == 1:
		return fmt.Sprintf("%s(%s(%s))", t, w.pick("tame", "int64"), w.number(w.pick(integers...), depth-1))
	case choice == 2 && len(w.helpers) > 0:
		h := w.helpers[w.IntN(len(w.helpers))]
		return fmt.Sprintf("%s(tame(%s(*s, %s)))", t, h.name, w.place(h.typ))
	case choice == 3 && isFloat:
		return fmt.Sprintf("%s(math.%s(float64(%s)))", t, w.pick("Sqrt", "Abs", "Floor", "Ceil", "Trunc", "Round"), x)
	case isFloat:
		return fmt.Sprintf("%s(%s %s %s)", t, x, w.pick("+", "-", "*", "/", "* -"), w.pick(y, y, constant+".1"))
	case choice == 3:
		return fmt.Sprintf("%s(tame(%s))", t, w.number(w.pick("float32", "float64"), depth-1))
	case choice == 4:
		return fmt.Sprintf("(%s %s %s)", x, w.pick("<<", ">>"), w.pick(fmt.Sprint(w.IntN(70)), "(uint8("+y+") % 70)", "("+y+" & 127)", "uint64("+y+")"))
	case choice == 5:
		return fmt.Sprintf("(%s %s %s)", x, w.pick("/", "%"), w.pick("("+y+" | 1)", constant))
	case choice == 6:
		return fmt.Sprintf("(%s%s)", w.pick("-", "^"), x)
	}
	return fmt.Sprintf("(%s %s %s)", x, w.pick("+", "-", "*", "&", "|", "^", "&^"), w.pick(y, y, constant))
}

func (w *writer) condition(depth int) string {
	t := w.pick(numbers...)
	switch choice := w.IntN(6); {
	case choice == 0:
		return w.pick("", "!") + "s.Flag" + t
	case choice == 1:
		return fmt.Sprintf("(s.Of%s != [4]%[1]s{1: %s})", t, w.place(t))
	case choice < 4 && depth > 1:
		return fmt.Sprintf("(%s %s %s)", w.condition(depth-1), w.pick("&&", "||", "!="), w.condition(depth-1))
	}
	return fmt.Sprintf("(%s %s %s)", w.number(t, depth), w.pick("<", "<=", ">", ">=", "==", "!="), w.number(t, 1))
}
