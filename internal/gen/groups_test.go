package gen_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestRandomControlFlowAroundPhasesGivesWhatPlainGoGives(t *testing.T) {
	t.Parallel()
	w := groupWriter{writer{Rand: rand.New(rand.NewPCG(*seed, 0))}}
	w.printf("package main\nimport \"github.com/sluice/sluice/kernel\"")
	var list []string
	for k := range *kernels {
		w.kernel(k)
		list = append(list, fmt.Sprintf("{k%d, K%[1]d}", k))
	}
	w.printf("var kernels = []pair{%s}", strings.Join(list, ", "))
	w.compare(t, "groups.go.txt")
}

// A groupWriter writes random work-group kernels that end and have no races. The
// compiler cannot tell that their indices are in range.
type groupWriter struct{ writer }

func (w *groupWriter) kernel(k int) {
	w.printf("//sluice:kernel group=8%s", w.pick("", "", " unchecked"))
	w.printf("func k%d(g kernel.Group, mask int, x kernel.InOut[int]) {", k)
	w.printf("var a, b, own [8]int\nfrom, to, mine := a[:], b[:], x[g.ID*8:][:8]\nu, s := g.ID, mine[0]")
	w.printf("for i := range g.Items() { from[i] = mine[i] }")
	w.block(4, 2)
	w.printf("for i := range g.Items() { mine[i] += from[i] + 3*to[i] + 5*own[i] + 7*u + 11*s }\n}")
}

func (w *groupWriter) block(statements, depth int) {
	for range statements {
		w.statement(depth)
	}
}

func (w *groupWriter) value() string {
	return w.pick("u", "s", "g.ID", "from[u&mask]", "mine[3]", "(u + mask)")
}

func (w *groupWriter) condition() string {
	return fmt.Sprintf("%s%%%d == 0", w.value(), 2+w.IntN(3))
}

func (w *groupWriter) statement(depth int) {
	switch choice := w.IntN(6 + 5*min(depth, 1)); choice {
	case 0, 1:
		w.printf("for i := range g.Items() { %s }", w.pick(
			"to[i] = from[(i+u)&mask] + i", "own[i] += from[7-i] + u", "if i == u&7 { s += own[i] + 1 }",
			"if from[i]%2 == 0 { continue }; to[i]++", "for j := range i { to[i] += from[j] }"))
	case 2:
		w.printf("%s", w.pick("from, to = to, from", "u = 3*u + "+w.value()))
	case 3:
		w.printf("%s += %s + 1", w.pick("s", "mine[u&mask]", "to[2]"), w.value())
	case 4, 5:
		leave := "return"
		if n := len(w.loops); n > 0 && w.IntN(4) > 0 {
			leave = fmt.Sprintf("%s l%d", w.pick("break", "continue"), w.loops[w.IntN(n)])
		}
		w.printf("if %s { %s }", w.condition(), leave)
	default:
		w.compound(choice-6, depth-1)
	}
}

func (w *groupWriter) compound(choice, depth int) {
	switch choice {
	case 0, 1:
		w.printf("if %s {", w.condition())
		if w.block(2, depth); choice == 1 {
			w.printf("} else %s {", w.pick("", "if "+w.condition()))
			w.block(1, depth)
		}
	case 2:
		w.printf("switch %s & 3 {", w.value())
		for i, clause := range w.Perm(3) {
			w.printf("%s:", []string{"case 0", "case 1", w.pick("default", "case 2")}[clause])
			w.printf("%s", w.pick("", "if "+w.condition()+" { break }"))
			if w.block(1, depth); i < 2 && w.IntN(2) == 0 {
				w.printf("fallthrough")
			}
		}
	default:
		w.labels++
		header := w.pick("n := range 3", "n := range "+w.value()+" & 3", "n := 1; n < mask; n *= 2", "n := 0; n < "+w.value()+"&3; n++")
		w.printf("l%d: for %s {\nif u += n; n == 99 { continue l%[1]d }", w.labels, header)
		w.loops = append(w.loops, w.labels)
		w.block(3, depth)
		w.loops = w.loops[:len(w.loops)-1]
	}
	w.printf("}")
}
