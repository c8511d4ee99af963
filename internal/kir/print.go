package kir

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// version is the latest of the text. Generated files depend on each version for good.
const version = 2

// version returns the earliest that can express the kernel, so that its text changes only if it must.
func (k *Kernel) version() int {
	later := func(in *Instr) bool { return in.Op.Atomic() && in.Type.IsFloat() || in.Op == Dim && in.Aux == Origin }
	if slices.ContainsFunc(k.Args, func(m *Memory) bool { return m.Space == Window }) || Contains(k.Body, later) {
		return 2
	}
	return 1
}

// String returns the kernel's text. It holds no back quote.
func (k *Kernel) String() string {
	var p printer
	p.printf("kir %d\n", k.version())
	for _, file := range k.Files {
		p.printf("file %s\n", quote(file))
	}
	for _, text := range k.Texts {
		p.printf("text %s\n", quote(text))
	}
	for _, m := range k.Reducers() {
		p.function(m.Operator)
	}
	p.printf("kernel %s %d", k.Name, k.Dims)
	if k.Grouped() {
		p.printf(" group %d %d %d", k.Group[0], k.Group[1], k.Group[2])
	}
	if k.Unchecked {
		p.printf(" unchecked")
	}
	p.printf("\n")
	for _, m := range k.Args {
		p.memory(m)
	}
	p.body(&k.Func)
	return p.String()
}

// String returns the function's text.
func (f *Func) String() string {
	var p printer
	p.function(f)
	return p.String()
}

func quote(text string) string { return strings.ReplaceAll(strconv.Quote(text), "`", `\x60`) }

type printer struct {
	strings.Builder
	numbers map[*Instr]int
}

func (p *printer) printf(format string, args ...any) { fmt.Fprintf(p, format, args...) }

func (p *printer) function(f *Func) {
	keyword := "func"
	if f.Outline {
		keyword = "outline"
	}
	p.printf("%s %s", keyword, f.Name)
	for _, param := range f.Params {
		p.printf(" %v", param.Type)
	}
	p.printf("\n")
	p.body(f)
}

func (p *printer) body(f *Func) {
	p.numbers = make(map[*Instr]int)
	for i, param := range f.Params {
		p.numbers[param] = i
	}
	for _, m := range f.Memories() {
		if m.Space.Declared() {
			p.memory(m)
		}
	}
	p.list(f.Body, 1)
	p.printf("return")
	p.operands(f.Results)
	p.printf("\n")
}

func (p *printer) memory(m *Memory) {
	p.printf("\t%v %s %d %d", m.Space, m.Name, m.Size, m.Align)
	if !m.Space.Declared() {
		p.printf(" %s", m.Layout)
	}
	switch {
	case m.Space.Global():
		p.printf(" %s", accessNames[m.Access])
	case m.Space.Reduces():
		p.printf(" %s %t", m.Operator.Name, m.Identity)
		for _, f := range m.Fields {
			p.printf(" %d", f.Offset)
		}
	}
	p.operands(m.Data)
	p.printf("\n")
}

func (p *printer) list(list []*Instr, depth int) {
	indent := strings.Repeat("\t", depth)
	for _, in := range list {
		p.printf("%s", indent)
		if in.Type != Void || in.Op == Block || in.Op == Loop {
			p.numbers[in] = len(p.numbers)
			p.printf("%%%d = ", p.numbers[in])
		}
		p.instruction(in)
		if !in.Op.Nests() {
			continue
		}
		if p.list(in.Body, depth+1); len(in.Else) > 0 {
			p.printf("%selse\n", indent)
			p.list(in.Else, depth+1)
		}
		p.printf("%send\n", indent)
	}
}

func (p *printer) instruction(in *Instr) {
	if p.printf("%v", in.Op); in.Type != Void {
		p.printf(".%v", in.Type)
	}
	switch {
	case in.Op.hasMem():
		p.printf(" %s", in.Mem.Name)
	case in.Op == Call:
		p.printf(" %s", in.Func.Name)
	case in.Op.Checks():
		p.printf(" %d:%d", in.Pos.File, in.Pos.Line)
	}
	if in.Op.hasAux() {
		p.printf(" %d", in.Aux)
	}
	p.operands(in.Args)
	p.printf("\n")
}

func (p *printer) operands(list []*Instr) {
	for _, in := range list {
		switch in.Op {
		case Const:
			p.printf(" %s", literal(in))
		case Text:
			p.printf(" text:%d", in.Aux)
		default:
			p.printf(" %%%d", p.numbers[in])
		}
	}
}

func literal(in *Instr) string {
	switch t := in.Type; {
	case t == I64:
		return strconv.FormatInt(int64(in.Aux), 10)
	case t.IsSigned():
		return fmt.Sprintf("%v:%d", t, int64(in.Aux))
	case !t.IsFloat():
		return fmt.Sprintf("%v:%d", t, in.Aux)
	case math.IsNaN(t.Float(in.Aux)):
		return fmt.Sprintf("%v:#%x", t, in.Aux)
	default:
		return fmt.Sprintf("%v:%s", t, strconv.FormatFloat(t.Float(in.Aux), 'g', -1, t.Bits()))
	}
}
