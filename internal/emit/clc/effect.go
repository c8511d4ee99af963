package clc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/kir"
)

func (p *program) reducerName(m *kir.Memory) string {
	return fmt.Sprint("reducer", slices.Index(p.kernel.Reducers(), m))
}

// reducer declares the type and the operator of a reducer.
func (p *program) reducer(i int, m *kir.Memory) Reducer {
	r := Reducer{Name: p.reducerName(m), Type: fmt.Sprint("values", i), Operator: fmt.Sprint("combine", i)}
	var members, a, b, results, copies []string
	for j, field := range m.Fields {
		members = append(members, fmt.Sprintf("%s f%d;", p.stored(field.Type), j))
		a, b = append(a, fmt.Sprint("a.f", j)), append(b, fmt.Sprint("b.f", j))
		results = append(results, fmt.Sprint("&r", j))
		copies = append(copies, fmt.Sprintf("%s r%d;", p.typeName(field.Type), j))
	}
	// The scalars of a nested struct are aligned for the whole of it, which C must be told.
	for j, field := range m.Fields {
		end := m.Size
		if j+1 < len(m.Fields) {
			end = m.Fields[j+1].Offset
		}
		if gap := end - field.Offset - field.Type.Size(); gap > 0 {
			members[j] += fmt.Sprintf(" uchar gap%d[%d];", j, gap)
		}
	}
	call := fmt.Sprintf("%s(%s)", p.callee(m.Operator), strings.Join(slices.Concat(a, b, results[1:]), ", "))
	var stores strings.Builder
	for j := range m.Fields {
		fmt.Fprintf(&stores, " a.f%d = r%[1]d;", j)
	}
	p.decls = append(p.decls, fmt.Sprintf(
		"typedef struct { %s } %s;\n\nstatic inline %[2]s %s(%[2]s a, %[2]s b) {\n\t%[4]s\n\tr0 = %s;\n\t%s\n\treturn a;\n}\n",
		strings.Join(members, " "), r.Type, r.Operator, strings.Join(copies, " "), call, strings.TrimSpace(stores.String())))
	return r
}

func (f *function) combine(in *kir.Instr) {
	name, args, index := f.reducerName(in.Mem), in.Args, ""
	if in.Mem.Space == kir.ArrayReducer {
		index, args = f.bare(args[0])+", ", args[1:]
	}
	var fields []string
	for j, arg := range args {
		fields = append(fields, fmt.Sprintf(".f%d = %s", j, f.bare(arg)))
	}
	f.lines.Printf("%s_combine(%[1]s, %s(%[1]s_value){%[3]s});", name, index, strings.Join(fields, ", "))
}

// The bytes of a statement in package wire's format.
const (
	numberSize = 9
	textSize   = 5 // and the text
)

func (f *function) print(in *kir.Instr) {
	line, size := f.values.Fresh(), 1
	f.lines.Printf("sluice_statement %s;", line)
	f.lines.Printf("sluice_begin(&%s);", line)
	for i, arg := range in.Args {
		if i > 0 && in.Aux == 1 {
			f.lines.Printf("sluice_space(&%s);", line)
		}
		if arg.Op == kir.Text {
			size += textSize + len(f.kernel.Texts[arg.Aux])
			f.lines.Printf("sluice_text(&%s, %s);", line, quote(f.kernel.Texts[arg.Aux]))
			continue
		}
		as := arg.Type
		if as.IsInt() {
			as = map[bool]kir.Type{true: kir.I64, false: kir.U64}[as.IsSigned()]
		}
		size += numberSize
		f.lines.Printf("sluice_%s(&%s, %s);", f.typeName(as), line, f.bare(arg))
	}
	if in.Aux == 1 {
		f.lines.Printf("sluice_newline(&%s);", line)
	}
	f.lines.Printf("sluice_print(%s, &%s);", f.name(in.Mem), line)
	f.statement = max(f.statement, size)
}

// quote returns a string literal of C.
func quote(text string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || strings.IndexByte(`"\?`, c) >= 0 {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}
