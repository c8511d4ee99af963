package gen_test

import "fmt"

func (w *writer) block(statements, depth int) {
	vars, indices := len(w.vars), len(w.indices)
	for range statements {
		w.statement(depth)
	}
	w.vars, w.indices = w.vars[:vars], w.indices[:indices]
}

func (w *writer) statement(depth int) {
	t := w.pick(w.pick(numbers...), w.pick(w.out[:]...), "int")
	switch choice := w.IntN(11 + 6*min(depth, 1)); {
	case choice < 2:
		w.printf("v%d := %s\n_ = v%[1]d", len(w.vars), w.number(t, 2))
		w.vars = append(w.vars, t)
	case choice == 2:
		w.printf("%s, %s = %s, %s", w.place(t), w.place(t), w.place(t), w.number(t, 1))
	case choice == 3:
		t = w.pick(integers...)
		w.printf("%s %s= %s\n%s%s", w.place(t), w.pick("+", "-", "*", "^", "&^", "|"), w.number(t, 2), w.place(t), w.pick("++", "--"))
	case choice == 4:
		w.printf("s.Flag%s = %s", t, w.condition(2))
	case choice == 5 && len(w.loops) > 0:
		w.printf("if %s { %s = %s; %s l%d }", w.condition(1), w.place(t), w.number(t, 1), w.pick("break", "continue"), w.loops[w.IntN(len(w.loops))])
	case choice == 5:
		w.printf("if %s { %s }", w.condition(2), w.exit)
	case choice == 6 && !w.pure:
		w.effect()
	case choice == 7 && !w.pure:
		index := w.index(2)
		w.printf("i%d := %s\n_ = i%[1]d", w.name(), index)
		w.indices = append(w.indices, fmt.Sprint("i", w.names))
	case choice == 8 && !w.pure && len(w.helpers) > 0:
		h := w.helpers[w.IntN(len(w.helpers))]
		w.printf("{ r := %s(s, %s); %s = r }", h.name, w.number(h.typ, 0), w.place(h.typ))
	case choice < 11:
		w.printf("%s = %s", w.place(t), w.number(t, 3))
	default:
		w.compound(choice-11, depth-1)
	}
}

// effect writes a statement that other items see.
func (w *writer) effect() {
	if !w.reduces {
		w.printf("atomic.%s", w.pick(
			fmt.Sprintf("AddInt64(&counts[%s&3], %s)", w.index(1), w.number("int64", 1)),
			fmt.Sprintf("OrInt64(&counts[4], %s)", w.number("int64", 1)),
			fmt.Sprintf("AndInt64(&counts[5], %s)", w.number("int64", 1))))
		return
	}
	w.printf("%s", w.pick(
		fmt.Sprintf("sum.Combine(%s)", w.number("int64", 1)),
		fmt.Sprintf("span.Combine(extent{%s, %s})", w.number("int16", 1), w.number("uint64", 1)),
		fmt.Sprintf("bins.Combine(int(%s&7), %s)", w.number(w.pick(integers...), 1), w.number("int32", 1)),
		fmt.Sprintf("total.Combine(float32(%s) / 7)", w.number(w.pick(integers...), 1)),
		fmt.Sprintf("totals.Combine(%s&7, float64(%s) / 7)", w.index(1), w.number(w.pick(integers...), 1))))
}

func (w *writer) compound(choice, depth int) {
	switch choice {
	case 0, 1:
		w.printf("if %s {", w.condition(2))
		if w.block(2, depth); choice == 1 {
			w.printf("} else {")
			w.block(1, depth)
		}
	case 2:
		w.printf("switch %s & 3 {", w.number(w.pick(integers...), 1))
		for i, clause := range w.Perm(3) {
			w.printf("%s:", []string{"case 0", "case 1, 3", "default"}[clause])
			if w.block(1, depth); i < 2 && w.IntN(3) == 0 {
				w.printf("fallthrough")
			}
		}
	default:
		w.loop(depth)
	}
	w.printf("}")
}

func (w *writer) loop(depth int) {
	label, t, v, indices := w.name(), w.pick(integers...), fmt.Sprint("v", len(w.vars)), len(w.indices)
	header := w.pick(fmt.Sprintf("_, %s := range s.Of%s", v, t), fmt.Sprintf("%s := range %s %% 4", v, w.number(t, 0)))
	first := fmt.Sprintf("if %s == 99 { continue l%d }", v, label)
	if !w.pure && w.IntN(3) > 0 {
		j, from := fmt.Sprint("j", label), w.index(1)
		header = fmt.Sprintf(w.pick(
			"%s := range %[3]s", "%s := -1; %[1]s <= 1; %[1]s++", "%s := %s; %[1]s < %[2]s+%[3]s; %[1]s++",
			"%s := %s; %[1]s < min(n, %[2]s+40); %[1]s += 17", "%s := %s & 15; %[1]s > 0; %[1]s /= 2",
		)+"%.0[3]s", j, from, w.pick("c", "3", "(c + 17)", "("+w.index(0)+" & 3)"))
		t, first = "int", fmt.Sprintf("%s := %s\n%s", v, j, first)
		w.indices = append(w.indices, j, j)
	}
	w.printf("l%d: for %s {\n%s", label, header, first)
	w.vars, w.loops = append(w.vars, t), append(w.loops, label)
	w.block(3, depth)
	w.vars, w.loops, w.indices = w.vars[:len(w.vars)-1], w.loops[:len(w.loops)-1], w.indices[:indices]
}
