package gen_test

import "fmt"

// A groupWriter writes the body of a work-group kernel. Besides what any item has, its
// group has the arrays from and to, which change places, own, and the numbers u and shared.
type groupWriter struct {
	*writer
	size  [2]int
	outer []int // the labels in scope outside the phases
}

// groupKernel writes one, and returns the size of its groups and its first argument.
func (w *writer) groupKernel(seed uint64, params string) (size [2]int, index string) {
	g := groupWriter{writer: w, size: [][2]int{{8, 1}, {1, 1}, {5, 1}, {32, 1}, {44, 1}, {4, 3}, {16, 2}}[w.IntN(7)]}
	items := g.size[0] * g.size[1]
	if index = fmt.Sprintf("kernel.Group{ID: at.X, Count: e.size.X, Size: %d}", items); g.size[1] == 1 {
		w.printf("//sluice:kernel group=%d\nfunc k%d(g kernel.Group, %s) {\nu := g.ID", items, seed, params)
	} else {
		w.printf("//sluice:kernel group=%d,%d\nfunc k%d(g kernel.Group2, %s) {\nu := g.ID.X + g.Count.X*g.ID.Y", g.size[0], g.size[1], seed, params)
		index = fmt.Sprintf("kernel.Group2{ID: kernel.Index2{X: at.X, Y: at.Y}, Count: kernel.Index2{X: e.size.X, Y: e.size.Y}, "+
			"Size: kernel.Index2{X: %d, Y: %d}}", g.size[0], g.size[1])
	}
	w.printf("const size = %d\nvar a, b, own [size]int\nfirst := u*size\nfrom, to, mine := a[:], b[:], states[first:][:size]", items)
	w.printf("shared := mine[0].Ofint[0] & 255")
	g.phase("from[i] = mine[i].Ofint[1] & 255")
	g.block(1+w.IntN(4), 2)
	g.phase("mine[i].Ofint[1] += from[i] + 3*to[i] + 5*own[i] + 7*u + 11*shared")
	w.printf("}")
	return g.size, index
}

// phase writes one with some statements, or else with random ones.
func (g *groupWriter) phase(statements string) {
	label := g.name()
	g.printf("l%d: for it := range g.Items() {\n%s", label, map[bool]string{true: "i, x, y := it, it, 0", false: "i, x, y := it.X+g.Size.X*it.Y, it.X, it.Y"}[g.size[1] == 1])
	g.printf("if i+x+y < 0 { continue l%d }", label)
	if g.exit = fmt.Sprint("continue l", label); statements == "" {
		g.printf("id := first + i")
		g.item(1+g.IntN(3), g.IntN(2))
	}
	g.printf("%s\n}", statements)
}

func (g *groupWriter) block(statements, depth int) {
	for range statements {
		g.statement(depth)
	}
}

func (g *groupWriter) value() string {
	return g.pick("u", "shared", "first", "from[uint(u)%size]", "mine[size-1].Ofint[0]", "(u + c)")
}

func (g *groupWriter) condition() string { return fmt.Sprintf("%s%%%d == 0", g.value(), 2+g.IntN(3)) }

func (g *groupWriter) statement(depth int) {
	switch choice := g.IntN(7 + 4*min(depth, 1)); choice {
	case 0, 1, 2:
		g.phase(g.pick("", "",
			"to[i] = from[uint(i+u)%size] + i", "own[i] += from[size-1-i] + u", "if i == int(uint(u)%size) { shared += own[i] + 1 }",
			"if from[i]%2 == 0 { continue }; to[i]++", "for j := range i { to[i] += from[j] }", "if i < size/2 { to[i] += from[i+size/2] }"))
	case 3:
		g.printf("%s", g.pick("from, to = to, from", "u = 3*u + "+g.value()))
	case 4:
		if g.printf("%s += %s + 1", g.pick("shared", "mine[uint(u)%size].Ofint[0]", "to[0]"), g.value()); g.reduces {
			g.printf("sum.Combine(int64(%s))\ntotal.Combine(float32(u) / 3)", g.value())
		}
	case 5, 6:
		leave := "return"
		if n := len(g.outer); n > 0 && g.IntN(4) > 0 {
			leave = fmt.Sprintf("%s l%d", g.pick("break", "continue"), g.outer[g.IntN(n)])
		}
		g.printf("if %s { %s }", g.condition(), leave)
	default:
		g.compound(choice-7, depth-1)
	}
}

func (g *groupWriter) compound(choice, depth int) {
	switch choice {
	case 0:
		g.printf("if %s {", g.condition())
		if g.block(2, depth); g.IntN(2) == 0 {
			g.printf("} else %s {", g.pick("", "if "+g.condition()))
			g.block(1, depth)
		}
	case 1:
		g.printf("switch %s & 3 {", g.value())
		for i, clause := range g.Perm(3) {
			g.printf("%s:", []string{"case 0", "case 1", g.pick("default", "case 2")}[clause])
			g.printf("%s", g.pick("", "if "+g.condition()+" { break }"))
			if g.block(1, depth); i < 2 && g.IntN(2) == 0 {
				g.printf("fallthrough")
			}
		}
	default:
		label := g.name()
		header := g.pick("k := range 3", "k := range "+g.value()+" & 3", "k := 1; k < c; k *= 2", "k := 0; k < "+g.value()+"&3; k++")
		g.printf("l%d: for %s {\nif u += k; k == 99 { continue l%[1]d }", label, header)
		g.outer = append(g.outer, label)
		g.block(2, depth)
		g.outer = g.outer[:len(g.outer)-1]
	}
	g.printf("}")
}
